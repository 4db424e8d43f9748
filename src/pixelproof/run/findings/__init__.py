"""The verdicts on a run. They claim what the evidence shows, and no more."""

from pixelproof.findings import Finding, ranked
from pixelproof.run.evidence import Evidence
from pixelproof.run.findings import data, gains, score, usage

# Within a level, findings keep this order. The task's own come between the two lists.
_FIRST = (
    score.verdict,
    score.beside_nested,
    data.lost_images,
    score.against_dummy,
    score.choice,
    score.no_test,
    data.divided_group,
    score.fall_on_test,
    data.leaks,
    data.shortcuts,
    data.random_split,
    data.coarse_factors,
    data.adopted_groups,
    data.corrections,
    score.repeated_test,
    data.conflicts,
    gains.stress,
    gains.stronger_model,
    gains.longer_training,
    gains.more_images,
    score.wide_interval,
)
_LAST = (gains.suspects, usage.failed_checks, usage.limits, usage.other_light, usage.unknown)


def find(evidence: Evidence) -> list[Finding]:
    first, last = ([rule(evidence) for rule in rules] for rules in (_FIRST, _LAST))
    tested = "cross-validated" if evidence.nested_result else "test"
    own = evidence.headline_result.findings(tested, evidence.headline)
    return ranked([*first, *own, *last, *own])  # the task's own replace general ones of their key
