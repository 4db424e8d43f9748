"""What the run did not show, and how to use its model."""

from pixelproof.findings import Advice, Finding, Level
from pixelproof.run.evidence import Evidence
from pixelproof.stats.wording import listed


def failed_checks(evidence: Evidence) -> Finding | None:
    if not (failed := evidence.failed_checks):
        return None
    return Finding(
        key="failed checks",
        level=Level.DOUBT,
        section="methods",
        statement=f"Some checks could not be made: {listed(list(failed))}.",
        explanation="The model and its score are not affected. The errors are in evidence.json.",
    )


def limits(evidence: Evidence) -> Finding:
    light = "" if evidence.stress else "lighting, "
    return Finding(
        key="limits",
        level=Level.CONTEXT,
        section="methods",
        statement=f"Not tested: images from another camera, {light}place or time.",
        advice=Advice(
            "Try it on another day's images",
            "The score only holds for images like those in your data. Label some from where the "
            "model will be used, and score them with `pixelproof evaluate`.",
        ),
    )


def other_light(evidence: Evidence) -> Finding:
    if tried := len(evidence.stress):
        reason = f"This run simulated {tried} changes, but not a new camera, lens or background."
        advice = Advice("Keep the camera set-up as it is", reason)
    else:
        reason = (
            "This run did not try other lighting, blur or JPEG compression. Train again with "
            "`--stress`."
        )
        advice = Advice("Test it under other lighting", reason)
    return Finding(key="other light", level=Level.CONTEXT, section="trust", advice=advice)


def unknown(evidence: Evidence) -> Finding:
    advice = Advice(
        "Look at any image marked unknown",
        "`pixelproof predict` marks an image as unknown if it resembles no training image. Do not "
        "trust the answer for such an image.",
    )
    return Finding(key="unknown", level=Level.CONTEXT, section="trust", advice=advice)
