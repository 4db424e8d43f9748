"""What `compare` finds, and its verdict."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pixelproof.options import as_arguments
from pixelproof.run.audit import LeftOut
from pixelproof.run.serialisation import Json, to_json
from pixelproof.stats.estimates import Difference
from pixelproof.stats.scores import Metric, Score
from pixelproof.stats.wording import counted, listed
from pixelproof.tasks import TASKS

Table = tuple[list[str], list[list[str]]]  # a header and rows
Namer = Callable[[str], str]  # is given a run's folder


@dataclass(frozen=True, kw_only=True)
class ComparedRun:
    run: str
    model: str
    training_images: int
    score: Score
    settings: dict[str, Any]  # those in which the runs differ


@dataclass(frozen=True, kw_only=True)
class Flagged:
    """What two anomaly models flag among the defects, or among the good images."""

    images: int
    first: int
    second: int
    lead: Difference  # of the first, in the share that it gets right


@dataclass(frozen=True, kw_only=True)
class RunPair:
    first: str
    second: str
    images: int = 0  # held out in both, under the same label
    score: Score | None = None  # of the first, on those
    lead: Difference | None = None  # of the first; None where they share no image
    same_groups: bool = True  # whether both runs group those images alike
    same_classes: bool = True
    defects: Flagged | None = None
    good: Flagged | None = None

    @property
    def better(self) -> str | None:
        """An anomaly model is better only on defects and good images together."""
        if not self.lead or bool(self.defects) != bool(self.good):
            return None
        leads = [self.lead]
        if self.defects and self.good and self.lead.verdict == "unclear":
            leads = [self.defects.lead, self.good.lead]
        if all(each.verdict == "unclear" for each in leads):
            return None
        if all(each.difference >= 0 for each in leads):
            return self.first
        return self.second if all(each.difference <= 0 for each in leads) else None


@dataclass(frozen=True, kw_only=True)
class RunComparison:
    task: str
    metric: str
    part: str  # "validation", "test" or "new"
    runs: list[ComparedRun]
    pairs: list[RunPair]
    left_out: list[LeftOut]
    notes: list[str]

    @property
    def shown_metric(self) -> Metric:
        return TASKS[self.task].metric.leading(self.runs[0].score)

    @property
    def remarks(self) -> list[str]:
        """The notes, after a sentence for each reason that images were left out for."""
        by_reason: dict[str, list[str]] = {}
        for each in self.left_out:
            by_reason.setdefault(each.reason, []).append(each.path)
        sentences = [
            f"Left out {counted(len(paths), 'image')} ({listed(paths, most=2)}): {reason}."
            for reason, paths in by_reason.items()
        ]
        return [*sentences, *self.notes]

    @property
    def better(self) -> str | None:
        """The run that is clearly better than every other."""
        for each in self.runs:
            if all(pair.better == each.run for pair in self._pairs_of(each.run)):
                return each.run
        return None

    def conclusion(self, name: Namer = str) -> str:
        """On the run that is ahead of most others, against each of them."""
        leads = [(pair, pair.lead.difference) for pair in self.pairs if pair.lead]
        ahead = Counter(pair.first if lead >= 0 else pair.second for pair, lead in leads)
        leader = self.better or max((each.run for each in self.runs), key=ahead.__getitem__)
        return " ".join(self._verdict(pair, name) for pair in self._pairs_of(leader))

    def to_json(self) -> Json:
        fields = to_json(self)
        for pair, shown in zip(self.pairs, fields["pairs"], strict=True):
            shown["better"] = pair.better
            shown["metric"] = self._metric_of(pair).key
            del shown["score"]
        return fields | {"better": self.better, "conclusion": self.conclusion()}

    def score_table(self, name: Namer = str) -> Table:
        metric = self.shown_metric
        rows = [
            [
                name(each.run),
                each.model,
                metric.text(each.score),
                metric.span(each.score),
                each.score.errors_text,
                f"{each.training_images:,}",
                as_arguments(each.settings),
            ]
            for each in self.runs
        ]
        part = "new images" if self.part == "new" else self.part
        more = ["95% interval", "errors", "trained on", "settings that differ"]
        return ["run", "model", part, *more], rows

    def pair_table(self, name: Namer = str) -> Table:
        def cells(pair: RunPair) -> list[str]:
            if not pair.lead:
                return ["-", "they cannot be paired"]
            metric = self._metric_of(pair)
            verdict = metric.change(pair.lead)
            if pair.defects or pair.good:  # one of several figures that the conclusion weighs
                verdict += f" in {metric.name}"
            return [metric.signed(pair.lead), verdict]

        rows = [[name(e.first), name(e.second), f"{e.images:,}", *cells(e)] for e in self.pairs]
        return ["run", "against", "shared images", "lead (95% interval)", "verdict"], rows

    def _pairs_of(self, run: str) -> list[RunPair]:
        return [pair for pair in self.pairs if run in (pair.first, pair.second)]

    def _metric_of(self, pair: RunPair) -> Metric:
        return TASKS[self.task].metric.leading(pair.score or self.runs[0].score)

    def _verdict(self, pair: RunPair, name: Namer) -> str:
        first, second = name(pair.first), name(pair.second)
        if not pair.same_classes:
            return f"{first} and {second} have different classes, so neither can be called better."
        if not pair.lead:
            return (
                f"{first} and {second} share no held-out image, so neither can be called better. "
                "Compare them on new labelled images, with --on DATA."
            )
        images = counted(pair.images, f"{self.part} image")
        counts = _counts(pair, first, second)
        if bool(pair.defects) != bool(pair.good):
            lacking = "all defects, so they cannot show which raises fewer false alarms"
            if pair.good:
                lacking = "all good, so they cannot show which finds more defects"
            return (
                f"The {images} that {first} and {second} share are {lacking}. {counts} "
                "Compare them on both kinds of image, with --on DATA."
            )
        metric = self._metric_of(pair)
        ahead, behind = (first, second) if pair.lead.difference >= 0 else (second, first)
        lead = f"{ahead} leads by {metric.gap(pair.lead.difference)} in {metric.name}"
        if not pair.lead.difference:
            lead = f"they are level in {metric.name}"
        if pair.lead.verdict != "unclear":
            verdict = f"{ahead} is better than {behind}: on {images}, {lead}."
        elif pair.better:
            winner, loser = (first, second) if pair.better == pair.first else (second, first)
            verdict = (
                f"{winner} is better than {loser} at their thresholds, although on {images} "
                f"neither has a clear lead in {metric.name}."
            )
        else:
            verdict = f"Neither {first} nor {second} is clearly better: on {images}, {lead}"
            verdict += ", which may be chance." if pair.lead.difference else "."
        return f"{verdict} {counts}".strip()


def _counts(pair: RunPair, first: str, second: str) -> str:
    sentences = []
    for each, noun, verb in (pair.defects, "defect", "catches"), (pair.good, "good image", "flags"):
        if each:
            counts = f"{first} {verb} {each.first:,} and {second} {verb} {each.second:,}"
            clear = "" if each.lead.verdict == "unclear" else ", a clear difference"
            sentences.append(f"Of {counted(each.images, noun)}, {counts}{clear}.")
    return " ".join(sentences)
