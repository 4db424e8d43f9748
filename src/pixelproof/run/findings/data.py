"""What in the data, or in its split, makes the score doubtful."""

from pixelproof.findings import Advice, Finding, Level
from pixelproof.run.evidence import Evidence, FactorScore
from pixelproof.stats.wording import counted, listed, percent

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
        statement=f"Most {evidence.task.images_of(names)} are related to each other, so the score "
        "for them may be too high.",
        explanation="Their group had to be split between training and testing. For a fair test, "
        "collect images of other subjects.",
        advice=Advice(
            f"Collect independent {evidence.task.images_of(names)}",
            "All of their test images are related to training images, so the score says little "
            "here. Photograph at least five different subjects.",
        ),
    )


def leaks(evidence: Evidence) -> Finding | None:
    if evidence.split.kind == "anew":
        found = "In one class, over half of the training images were related to your test images"
        statement = "Your own split leaked, so all images were split again by group."
        explanation = f"{found}."
    elif count := len({trained for trained, _ in evidence.leaks}):
        found = f"Your test images are related to {counted(count, 'training image')}"
        images = counted(count, "training image was", "training images were")
        statement = f"{images} set aside for being related to a test image."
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
    clues = listed([f"from {each.clue} alone ({metric.text(each.score)})" for each in found])
    return Finding(
        key="shortcuts",
        level=Level.DOUBT,
        section="labels",
        statement=f"Possible shortcut: the label can be predicted {clues}.",
        explanation="The model may rely on that, and fail on new images where it no longer holds.",
        advice=Advice(
            f"Check why {found[0].clue} predicts the label",
            f"It scores {metric.text(found[0].score)} by itself, and guessing scores "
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
            statement="The split was random, so related images may be in both the training set and "
            "the test set. That can inflate the score.",
            advice=Advice(
                "Train again without the random split",
                "With `--split random`, one subject can be in both sets. The model may then score "
                "well just by recognising it.",
            ),
        )
    if not (claimed := evidence.random_split) or not evidence.metric.is_measured(claimed):
        return None
    metric, honest = evidence.metric, evidence.repeated_model.validation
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
    whose = f"the score of {evidence.stand_in}" if evidence.stand_in else "the validation score"
    advice = Advice(
        "Say which images show the same subject",
        f"The groups were guessed from the pixels, and they change the score by {metric.gap(gap)}. "
        "If you know each image's specimen, part or day, name that with `--groups`.",
    )
    return Finding(
        key="random split",
        level=Level.DOUBT,
        section="split",
        statement=f"A random split would make {whose} look better than it is: "
        f"{metric.text(claimed)} instead of {metric.text(honest)}.",
        explanation="It would test on images that are related to training images. This run kept "
        "them apart.",
        advice=advice if evidence.split.groups_from == "pixels" else None,
    )


def adopted_groups(evidence: Evidence) -> Finding | None:
    if not (text := evidence.split.adopted):
        return None
    return Finding(key="adopted groups", level=Level.CONTEXT, section="split", statement=text)


def coarse_factors(evidence: Evidence) -> Finding | None:
    """The statement is on the factor that costs the most, and the explanation on the others."""
    metric, usual = evidence.metric, evidence.repeated_model.validation
    scores = {_unseen_batch(each): each.score for each in evidence.factors}
    if evidence.subfolder_split:
        scores = {"Tested on a subfolder that it has not seen": evidence.subfolder_split} | scores
    if not scores:
        return None
    losses = {opening: metric.lead(usual, score) for opening, score in scores.items()}
    worst, *others = sorted(losses, key=losses.__getitem__, reverse=True)
    falls = losses[worst] > _notable_gap(evidence)

    def sentence(opening: str) -> str:
        return (
            f"{opening}, {evidence.stand_in or 'the model'} scores {metric.text(scores[opening])}."
        )

    advice = Advice(
        "Collect images under more conditions",
        f"{sentence(worst)} Under familiar conditions, it scores {metric.text(usual)}. Expect the "
        "worse score under new ones.",
    )
    return Finding(
        key="coarse factors",
        level=Level.DOUBT if falls else Level.CONTEXT,
        section="split",
        statement=sentence(worst),
        explanation=" ".join(map(sentence, others)),
        advice=advice if falls else None,
    )


def _unseen_batch(each: FactorScore) -> str:
    example = f", such as '{each.example}'" if each.example else ""
    batches = f"The images fall into {each.values} batches by {each.factor}{example}."
    return f"{batches} Tested on a batch that it has not seen"


def _notable_gap(evidence: Evidence) -> float:
    return evidence.metric.tolerance(evidence.model.validation, points=2, relative=0.1)


def corrections(evidence: Evidence) -> Finding | None:
    counts = evidence.corrections
    if not counts.relabelled and not counts.dropped:
        return None
    dropped = f" and dropped {counted(counts.test_dropped, 'image')}" if counts.test_dropped else ""
    before_the_split = bool(counts.dropped) and evidence.split.kind != "supplied"
    warning = "Dropping images only because they are hard inflates the score."
    return Finding(
        key="corrections",
        level=Level.DOUBT,
        section="labels",
        statement=f"Corrections changed {counted(counts.relabelled, 'label')} and dropped "
        f"{counted(counts.dropped, 'image')}. In the test set, they changed "
        f"{counted(counts.test_relabelled, 'label')}{dropped}.",
        explanation=warning if before_the_split else "",
    )


def conflicts(evidence: Evidence) -> Finding | None:
    if not (count := len(evidence.conflicts)):
        return None
    advice = Advice(
        f"Fix {counted(count, 'picture')} with two labels",
        "Copies of one picture have different labels, so at least one is wrong. Relabel or drop "
        "them below.",
    )
    return Finding(key="conflicts", level=Level.DOUBT, section="labels", advice=advice)
