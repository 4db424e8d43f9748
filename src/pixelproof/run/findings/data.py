"""What in the data, or in its split, makes the score doubtful."""

from pixelproof.findings import Advice, Finding, Level
from pixelproof.run.evidence import Evidence
from pixelproof.stats.wording import counted, listed, percent, quoted

_NOTABLE_LOSS = 0.02  # of the files


def lost_images(evidence: Evidence) -> Finding | None:
    reasons, total = evidence.data.unreadable, evidence.data.images
    if not (lost := sum(reasons.values())):
        return None
    commonest, is_notable = max(reasons, key=reasons.__getitem__), lost / total >= _NOTABLE_LOSS
    advice = Advice(
        f"Recover {counted(lost, 'image')}",
        "The score says nothing of images like these. `images.csv` gives the reason for each.",
    )
    return Finding(
        key="lost images",
        level=Level.DOUBT if is_notable else Level.CONTEXT,
        section="labels",
        statement=f"{lost:,} of {counted(total, 'image')} ({percent(lost / total)}) could not be "
        f"used ({'mostly: ' * (len(reasons) > 1)}{commonest}).",
        advice=advice if is_notable else None,
    )


def divided_group(evidence: Evidence) -> Finding | None:
    if not (names := evidence.split.swallowed):
        return None
    return Finding(
        key="divided group",
        level=Level.DOUBT,
        section="split",
        statement=f"One group of alike images held most of {quoted(names)} and had to be divided.",
        explanation="The score cannot show what happens on another object, scene or day: collect "
        "separate ones.",
        advice=Advice(
            f"Collect separate examples of {quoted(names, most=2)}",
            "The test has none that are unrelated to the training images, so the score says "
            "little here. Photograph at least five different objects, scenes or days.",
        ),
    )


def leaks(evidence: Evidence) -> Finding | None:
    if evidence.split.kind == "anew":
        found = "Over half of a class's training images were related to your test images"
        statement = "The supplied split was not kept: all images were split anew by group."
        explanation = f"{found}."
    elif count := len({trained for trained, _ in evidence.leaks}):
        found = f"Your test images have relatives among {counted(count, 'training image')}"
        statement = f"Set aside as related to test images: {counted(count, 'training image')}."
        explanation = ""
    else:
        return None
    return Finding(
        key="leaks",
        level=Level.DOUBT,
        section="split",
        statement=statement,
        explanation=explanation,
        advice=Advice(
            "Fix the split that came with the data",
            f"{found}. This run kept them apart, but scores from other tools on that split may be "
            "too high.",
        ),
    )


def shortcuts(evidence: Evidence) -> Finding | None:
    metric = evidence.metric
    found = sorted(evidence.shortcuts, key=lambda c: metric.shortfall(metric.of(c.score).value))
    if not found:
        return None
    clues = listed([f"{each.clue} ({metric.text(each.score)})" for each in found])
    return Finding(
        key="shortcuts",
        level=Level.DOUBT,
        section="labels",
        statement=f"Possible shortcut: the label can be told from {clues} alone.",
        explanation="Check that this will hold for new images too.",
        advice=Advice(
            f"Check whether {found[0].clue} should give the label away",
            f"Alone it scores {metric.text(found[0].score)}, where guessing scores "
            f"{metric.number(found[0].chance)}. If that is an accident of how the images were "
            "taken, take them all in the same way.",
        ),
    )


def random_split(evidence: Evidence) -> Finding | None:
    if evidence.split.groups_from == "identical files":
        return Finding(
            key="random split",
            level=Level.DOUBT,
            section="split",
            statement="The split was random, so related images may lie on both sides and raise "
            "the score.",
            advice=Advice(
                "Train again without the random split",
                "With `--split random`, shots of one thing can be both learned and tested, so "
                "this score may reward memory.",
            ),
        )
    if not (claimed := evidence.random_split) or not evidence.metric.is_measured(claimed):
        return None
    metric, honest = evidence.metric, evidence.model.validation
    gap = metric.lead(claimed, honest)
    notable = _notable_gap(evidence)
    if gap <= notable:
        text = "A random split scores about the same for these images."
        if gap < -notable:
            text = (
                f"A random split does {metric.gap(gap)} worse here, which is likely to be chance."
            )
        return Finding(
            key="random split",
            level=Level.CONTEXT,
            section="split",
            statement=text,
            in_conclusion=False,
        )
    advice = Advice(
        "Say which images show the same thing",
        f"Ignoring related images would improve the score by {metric.gap(gap)}, and they were only "
        "guessed. If you know each image's specimen, part or day, give that to `--groups`.",
    )
    return Finding(
        key="random split",
        level=Level.DOUBT,
        section="split",
        statement=f"A random split would claim {metric.text(claimed)} where validation by groups "
        f"gives {metric.text(honest)}.",
        explanation="It tests on relatives of training images, which rewards memory.",
        advice=advice if evidence.split.groups_from == "pixels" else None,
    )


def adopted_groups(evidence: Evidence) -> Finding | None:
    if not (text := evidence.split.adopted):
        return None
    return Finding(key="adopted groups", level=Level.CONTEXT, section="split", statement=text)


def coarse_factors(evidence: Evidence) -> Finding | None:
    scores = {f"whole values of {each.factor}": each.score for each in evidence.factors}
    if evidence.subfolder_split:
        scores = {"whole subfolders": evidence.subfolder_split} | scores
    if not scores:
        return None
    metric, usual = evidence.metric, evidence.model.validation
    worst = max(scores, key=lambda name: metric.lead(usual, scores[name]))
    falls = metric.lead(usual, scores[worst]) > _notable_gap(evidence)
    advice = Advice(
        "Collect images under more conditions",
        f"With {worst} held out, the score falls from {metric.text(usual)} to "
        f"{metric.text(scores[worst])}. Expect the lower one where the model meets a new value.",
    )
    return Finding(
        key="coarse factors",
        level=Level.DOUBT if falls else Level.CONTEXT,
        section="split",
        statement=" ".join(
            f"With {name} held out, validation gives {metric.text(score)}."
            for name, score in scores.items()
        ),
        advice=advice if falls else None,
    )


def _notable_gap(evidence: Evidence) -> float:
    return evidence.metric.tolerance(evidence.model.validation, points=2, relative=0.1)


def corrections(evidence: Evidence) -> Finding | None:
    counts = evidence.corrections
    if not counts.relabelled and not counts.dropped:
        return None
    dropped = f" and {counted(counts.test_dropped, 'test image')}" if counts.test_dropped else ""
    before_the_split = bool(counts.dropped) and evidence.split.kind != "supplied"
    warning = "Any dropped image could have been tested: dropping hard ones flatters the score."
    return Finding(
        key="corrections",
        level=Level.DOUBT,
        section="labels",
        statement=f"Corrections changed {counted(counts.relabelled, 'label')} and dropped "
        f"{counted(counts.dropped, 'image')}, including "
        f"{counted(counts.test_relabelled, 'test label')}{dropped}.",
        explanation=warning if before_the_split else "",
    )


def conflicts(evidence: Evidence) -> Finding | None:
    if not (count := len(evidence.conflicts)):
        return None
    advice = Advice(
        f"Settle {counted(count, 'picture')} with two labels",
        "Copies of one picture have different labels, so at least one is wrong. Relabel or drop "
        "them below.",
    )
    return Finding(key="conflicts", level=Level.DOUBT, section="labels", advice=advice)
