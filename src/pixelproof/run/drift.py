"""What `drift` finds, and its verdict."""

from dataclasses import dataclass

from pixelproof.checks.drift import ANSWERS, FEWEST_GROUPS, TAIL, Change
from pixelproof.findings import Finding, Level, conclusion, ranked
from pixelproof.run.audit import LeftOut
from pixelproof.run.serialisation import Json, to_json
from pixelproof.stats.wording import amount, counted, listed, percent

_MOST_ANSWERS = 6  # rows of the table


@dataclass(frozen=True)
class ChangedImage:
    path: str
    how: str


@dataclass(frozen=True, kw_only=True)
class Drift:
    images: int
    groups: int
    training_images: int
    training_groups: int
    answers_are_shares: bool  # of the images that get each label; otherwise mean amounts
    measures: list[Change]
    most_changed: list[ChangedImage]  # one from a group, the most changed first
    unchecked: dict[str, str]  # the reason, by aspect
    left_out: list[LeftOut]
    notes: list[str]

    @property
    def changed(self) -> list[str]:
        """The aspects that have."""
        return list(dict.fromkeys(each.aspect for each in self.measures if each.how))

    @property
    def findings(self) -> list[Finding]:
        doubts = [f"Not checked: {aspect}, since {why}." for aspect, why in self.unchecked.items()]
        if self.left_out:
            first, files = self.left_out[0], counted(len(self.left_out), "file")
            doubts.append(f"{files} could not be read, such as {first.path}: {first.reason}.")
        statements = [(Level.VERDICT, self._sentence(each)) for each in self._shown if each.how]
        statements += [(Level.DOUBT, each) for each in (*doubts, *self.notes)]
        if self.changed:
            advice = (
                "To see whether the score still holds, label some of them and evaluate the run on "
                "those."
            )
            statements.append((Level.GAIN, advice))
        verdict = Finding(key="score", level=Level.VERDICT, section="", statement=self.verdict)
        others = (Finding(key=s, level=level, section="", statement=s) for level, s in statements)
        return ranked([verdict, *others])

    @property
    def is_testable(self) -> bool:
        return min(self.groups, self.training_groups) >= FEWEST_GROUPS

    @property
    def verdict(self) -> str:
        images = f"{counted(self.images, 'new image')} in {counted(self.groups, 'group')}"
        if not self.is_testable:
            trained = f"the run's {counted(self.training_groups, 'group')}"
            few = images if self.groups < FEWEST_GROUPS else trained
            return (
                f"Drift cannot be judged from {few}. That takes at least {FEWEST_GROUPS} groups, "
                "because related images count only once."
            )
        if not self.changed:
            return f"No drift: the {images} do not clearly differ from the training images."
        names = ["the mix of answers" if each == ANSWERS else each for each in self.changed]
        return f"Drift: the {images} differ from the training images in {listed(names, most=6)}."

    def rows(self) -> tuple[list[str], list[list[str]]]:
        rows = [[self._name(each), *self._figures(each), self._short(each)] for each in self._shown]
        return ["measure", "training", "new", "change"], rows

    def to_json(self) -> Json:
        first = {"drifted": bool(self.changed), "changed": self.changed}
        return first | {"conclusion": conclusion(self.findings)} | to_json(self)

    @property
    def _shown(self) -> list[Change]:
        """Of many answers, those that changed most clearly."""
        answers = [each for each in self.measures if each.aspect == ANSWERS]
        hidden = sorted(answers, key=lambda each: each.p_value)[_MOST_ANSWERS:]
        names = {each.measure for each in hidden}
        return [e for e in self.measures if e.aspect != ANSWERS or e.measure not in names]

    def _name(self, change: Change) -> str:
        if change.aspect != ANSWERS:
            return change.measure
        return f"answer '{change.measure}'" if self.answers_are_shares else f"mean {change.measure}"

    def _figures(self, change: Change) -> list[str]:
        both = change.training, change.new
        if change.aspect == ANSWERS and self.answers_are_shares:
            return [percent(round(each, 6)) for each in both]
        if change.aspect == ANSWERS:
            return [amount(each) for each in both]
        places = 0 if change.measure == "brightness" else 2
        return [f"{round(each, places) + 0.0:.{places}f}" for each in both]

    def _short(self, change: Change) -> str:
        if change.outliers:
            return f"{change.outliers:,} are {change.how}"
        return change.how or "-"

    def _sentence(self, change: Change) -> str:
        training, new = self._figures(change)
        if change.outliers:
            most = f"{1 - TAIL:.0%} of the training images"
            return f"{change.outliers:,} of them are {change.how} than {most}."
        figures = f"{new}, against {training} in training"
        if change.aspect != ANSWERS:
            return f"They are {change.how}: their {change.measure} is {figures}."
        if self.answers_are_shares:
            return f"The answer '{change.measure}' is given for {figures}."
        return f"The {self._name(change)} is {figures}."
