"""Time `cnn` to 98% on MNIST against a plain DataLoader script for the same network.

    python benchmarks/networks_speed.py [MNIST_FOLDER] [--seeds N] [--threads N]

Both sides train on the CPU, on the first 50,000 training digits, and are checked on the other
10,000 with the clock stopped. The peer stops at its first check that reaches 98%. A one-cycle
schedule must know its length beforehand, so ours counts the shortest cycle that reaches 98%; the
time of a whole epoch, which needs no such search, is printed too. Imports are not timed.
The exit status is 1 if the target is missed.
"""

import argparse
import json
import platform
import statistics
import sys
import time

import torch
from harness import HERE, Verdicts, run_process

from pixelproof.data import load_idx
from pixelproof.nets.build import Network
from pixelproof.nets.designs import DIGIT_SHAPE, design
from pixelproof.nets.recipes import from_scratch
from pixelproof.nets.training import Examples, channel_statistics, fit, predict_scores

TARGET, TRAINING, MOST_RATIO = 0.98, 50_000, 1 / 5
CYCLES = (0.3, 0.4, 0.5, 0.6, 0.8, 1, 2, 3)  # in epochs
PEER = HERE / "peers" / "dataloader_cnn.py"


def one_cycle(images, labels, epochs, seed):
    """The recipe of `pixelproof train --models cnn`, on part of an epoch or on whole ones."""
    started, count = time.perf_counter(), round(TRAINING * min(epochs, 1))
    training = Examples.from_images(images[:count], labels[:count])
    mean, std = channel_statistics(training.inputs)
    network = Network(design("cnn"), DIGIT_SHAPE, mean=mean, std=std, seed=seed)
    fit(
        network,
        training,
        from_scratch(network, count, max(int(epochs), 1)),
        seed=seed,
        device="cpu",
    )
    seconds = time.perf_counter() - started
    held = Examples.from_images(images[TRAINING:], labels[TRAINING:])
    accuracy = (predict_scores(network, held.inputs).argmax(1) == held.labels).double().mean()
    return {"seconds": seconds, "epochs": epochs, "accuracy": accuracy.item()}


def shortest_cycle(images, labels, seed):
    for epochs in CYCLES:
        result = one_cycle(images, labels, epochs, seed)
        if result["accuracy"] >= TARGET:
            break
    return result


def run_peer(options, seed):
    arguments = [options.data, "--seed", str(seed), "--threads", str(options.threads)]
    return json.loads(run_process(sys.executable, PEER, *arguments).output)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", nargs="?", default="mnist")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    print(f"{platform.platform()}, torch {torch.__version__}, threads: {options.threads}")
    images, labels = load_idx(options.data)["train"]
    one_cycle(images, labels, 0.01, seed=0)  # PyTorch finishes importing in its first optimiser

    runs = {"DataLoader": [], "pixelproof": [], "whole epoch": []}
    for seed in range(options.seeds):
        runs["DataLoader"].append(run_peer(options, seed))
        runs["pixelproof"].append(shortest_cycle(images, labels, seed))
        runs["whole epoch"].append(one_cycle(images, labels, 1, seed))
        for name, (*_, last) in runs.items():
            figures = "{seconds:6.2f} s, {epochs:.2f} epochs, {accuracy:.2%}".format(**last)
            print(f"seed {seed}  {name:<12}{figures}", flush=True)

    peer, ours, whole = (statistics.mean(run["seconds"] for run in each) for each in runs.values())
    met = ours / peer <= MOST_RATIO and all(run["accuracy"] >= TARGET for run in runs["pixelproof"])
    print(f"A whole epoch takes {whole / peer:.2f} of the peer's time to {TARGET:.0%}.")
    verdicts = Verdicts()
    verdicts.report(f"Time to {TARGET:.0%}", f"{ours / peer:.2f} of the peer's", MOST_RATIO, met)
    verdicts.exit()


if __name__ == "__main__":
    main()
