"""A CUDA GPU against the same machine's cores, and against the DINOv2 script on that GPU.

It needs onnxruntime-gpu in place of onnxruntime. Each run is one whole process.
"""

import csv
from pathlib import Path

import contenders
from contenders import BALANCED, DINOV2_SCRIPT, run_pixelproof
from harness import PIXELPROOF, Verdicts, parser, run_process, scratch
from photo_sets import laid_out

DEVICES = ("cpu", "cuda")


def cell(outcome):
    return f"{outcome.errors} in {outcome.seconds:.1f} s"


def time_training(photos, folder, *options):
    """The cells for the CPU and the GPU. Each run is left in `folder`, under its device's name."""
    given = ("--no-cache", *options, "--device")
    return [cell(run_pixelproof(photos, folder / device, *given, device)) for device in DEVICES]


def judge_prediction(run, photos, verdicts):
    command = (PIXELPROOF, "predict", run, photos, "--format", "csv", "--device")
    cpu, gpu = (run_process(*command, device) for device in DEVICES)
    labels = ([row["label"] for row in csv.DictReader(e.output.splitlines())] for e in (cpu, gpu))
    same = [a == b for a, b in zip(*labels, strict=True)]
    measured = f"{sum(same)} of {len(same)} alike, in {gpu.seconds:.1f} s against {cpu.seconds:.1f}"
    held = all(same) and "on the CPU" not in gpu.errors
    verdicts.report("predict on the GPU", measured, "the CPU's labels", held)


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--out", type=Path, default=Path("build/speed"))
    arguments, verdicts = options.parse_args(), Verdicts()
    contenders.prepare_weights([BALANCED])
    contenders.download_for_peers(contenders.DINOV2.weights)
    food, trashnet = (
        laid_out(arguments.data / "photos", name, arguments.out) for name in ("food", "trashnet")
    )
    with scratch() as folder:
        print("| Case | CPU | GPU | The script on the GPU |\n" + "|---" * 4 + "|")
        for photos in (food, trashnet):
            peer = contenders.run_contender(DINOV2_SCRIPT, photos, arguments.out)
            print("", photos.name, *time_training(photos, folder), cell(peer), "", sep=" | ")
        judge_prediction(folder / "cuda", trashnet / "test", verdicts)
        tuned = time_training(food, folder, "--models", "finetune")
        print("", "food, finetune", *tuned, "", "", sep=" | ")
    verdicts.exit()
