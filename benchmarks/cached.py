"""A default run whose features are cached: where its time goes, and against another checkout."""

import json
import os
from pathlib import Path
from statistics import median

from harness import HERE, PIXELPROOF, Verdicts, parser, run_process, scratch

SETS = ("food", "trashnet")


def run_from(checkout, data, out):
    """The processor's seconds, the clock's seconds, and the evidence."""
    environment = os.environ | {"PYTHONPATH": str(checkout / "src")}
    done = run_process(PIXELPROOF, "train", data, "--out", out, environment=environment)
    return done.processor_seconds, done.seconds, json.loads((out / "evidence.json").read_bytes())


def measure(checkouts, data, folder, repeats):
    """For each checkout, the medians of its runs. They take turns, so all meet the same load."""
    runs = {checkout: [] for checkout in checkouts}
    for repeat in range(repeats):
        for number, checkout in enumerate(checkouts):
            runs[checkout].append(run_from(checkout, data, folder / f"{number}-{repeat}"))
    for checkout, own in runs.items():
        processor, clock, evidence = zip(*own, strict=True)
        stages = ", ".join(f"{name} {time:.1f}" for name, time in evidence[-1]["seconds"].items())
        chosen = evidence[-1]["models"][evidence[-1]["chosen"]]
        errors = [chosen[part]["errors"] for part in ("validation", "test")]
        print(
            f"{data.name}, {checkout}: {median(processor):.1f} s of processor time and "
            f"{median(clock):.1f} s by the clock ({stages}); {errors[0]} errors in validation and "
            f"{errors[1]} in the test",
            flush=True,
        )
        yield median(clock), errors[1]


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--against", type=Path, help="another checkout of this project")
    options.add_argument("--only", nargs="+", default=SETS, help="folders of DATA/photos")
    options.add_argument("--repeats", type=int, default=3, help="the median hides a cold cache")
    arguments, verdicts = options.parse_args(), Verdicts()
    checkouts = [HERE.parent, *filter(None, [arguments.against])]
    for name in arguments.only:
        with scratch() as folder:
            data = arguments.data / "photos" / name
            (seconds, errors), *others = measure(checkouts, data, folder, arguments.repeats)
        for their_seconds, their_errors in others:
            share = seconds / their_seconds
            verdicts.report(f"{name}, share of the other's time", f"{share:.2f}", 0.5, share <= 0.5)
            verdicts.report(f"{name}, test errors", errors, their_errors, errors <= their_errors)
    verdicts.exit()
