"""The 5,994-parameter CNN as a tutorial would train it: torchvision, a DataLoader and Adam.

    python benchmarks/peers/dataloader_cnn.py MNIST_FOLDER [--seed N] [--threads N]

It trains on the first 50,000 training digits until it gets 98% of the other 10,000 right, checking
every 50 steps with the clock stopped. It prints one line of JSON.
"""

import argparse
import json
import time

import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from pixelproof.data import load_idx

TARGET, TRAINING, MOST_EPOCHS, STEPS_BETWEEN_CHECKS = 0.98, 50_000, 10, 50
MEAN, STD = 0.1307, 0.3081


class Digits(Dataset):
    """What `torchvision.datasets.MNIST` does for each item, without its download folder."""

    def __init__(self, images, labels):
        self.images, self.labels = images, labels
        self.transform = transforms.Compose(
            [transforms.ToTensor(), transforms.Normalize(MEAN, STD)]
        )

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, index):
        return self.transform(Image.fromarray(self.images[index])), int(self.labels[index])


def make_network():
    return nn.Sequential(
        *(nn.Conv2d(1, 8, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(8, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(256, 10)),
    )


@torch.no_grad()
def accuracy_of(network, images, labels):
    inputs = (torch.tensor(images)[:, None] / 255 - MEAN) / STD
    answers = torch.cat([network(batch).argmax(1) for batch in inputs.split(250)])
    return (answers.numpy() == labels).mean()


def train_to_target(images, labels):
    network = make_network()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001)
    loader = DataLoader(Digits(images[:TRAINING], labels[:TRAINING]), batch_size=64, shuffle=True)
    batches = (batch for _ in range(MOST_EPOCHS) for batch in loader)
    seconds, resumed = 0.0, time.perf_counter()
    for step, (inputs, targets) in enumerate(batches, start=1):
        optimiser.zero_grad()
        nn.functional.cross_entropy(network(inputs), targets).backward()
        optimiser.step()
        if step % STEPS_BETWEEN_CHECKS == 0:
            seconds += time.perf_counter() - resumed
            accuracy = accuracy_of(network, images[TRAINING:], labels[TRAINING:])
            if accuracy >= TARGET:
                break
            resumed = time.perf_counter()
    return {"seconds": seconds, "epochs": step / len(loader), "accuracy": accuracy}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(options.seed)
    print(json.dumps(train_to_target(*load_idx(options.data)["train"])))
