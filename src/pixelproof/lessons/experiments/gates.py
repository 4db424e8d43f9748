"""The experiment that needs no images: logic gates."""

from pixelproof.lessons.experiments.result import Result, Settings
from pixelproof.lessons.figures.networks import gate_regions
from pixelproof.nets.logic import GATES, learn_gate, one_line_separates

_HIDDEN, _STEPS = 4, 2000


def xor(settings: Settings) -> Result:
    steps, seeds = settings.epochs or _STEPS, range(settings.seeds)
    designs = [*((gate, 0) for gate in GATES), ("XOR", _HIDDEN)]
    runs = [[learn_gate(g, hidden=h, steps=steps, seed=n) for n in seeds] for g, h in designs]
    errors = {
        design: [one.errors for one in run] for design, run in zip(designs, runs, strict=True)
    }
    learned = [gate for gate in GATES if not any(errors[gate, 0])]
    impossible = [gate for gate in GATES if not one_line_separates(gate)]
    conclusion = (
        f"One unit learned {', '.join(learned) or 'no gate'} from every seed. No straight line "
        f"separates the cases of {', '.join(impossible)}, as linear programming proves. With "
        f"{_HIDDEN} hidden units, XOR was learned from {errors['XOR', _HIDDEN].count(0)} of "
        f"{len(seeds)} seeds."
    )
    arms = [
        {"gate": gate, "hidden": hidden, "errors": counts, "separable": gate not in impossible}
        for (gate, hidden), counts in errors.items()
    ]
    rows = [
        (
            run[0].gate,
            str(run[0].hidden),
            str(run[0].parameters),
            f"{sum(one.losses[-1] for one in run) / len(run):.3f}",
            f"{sum(counts) / len(counts):.1f}",
            f"{min(counts)} to {max(counts)}",
        )
        for run, counts in zip(runs, errors.values(), strict=True)
    ]
    return Result(
        question="Which logic gates can one unit learn?",
        method=f"Sigmoid units, descent on all 4 cases; steps {steps}, seeds {len(seeds)}.",
        header=("Gate", "Hidden units", "Parameters", "Loss", "Errors", "Range"),
        rows=rows,
        conclusion=conclusion,
        measurements={"settings": {"seeds": len(seeds), "epochs": steps}, "arms": arms},
        figures={"regions": gate_regions([run[0] for run in runs])},
    )
