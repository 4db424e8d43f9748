"""PatchCore (Roth et al., 2022): stages 2 and 3 of a WideResNet-50, and a greedy coreset of 10%.

Usage: patchcore_script.py FOLDER, which holds train/good and test/CLASS. Prints the test AUROC.
Images are squeezed to 256 px and not cropped, since a defect may lie at the edge.
"""

import sys
from pathlib import Path

import timm
import torch
from sklearn.metrics import roc_auc_score
from torch.nn import functional
from torchvision import transforms
from torchvision.datasets import ImageFolder

WEIGHTS, WIDTH, KEPT, PROJECTED, NEIGHBOURS = "wide_resnet50_2.tv_in1k", 1024, 0.1, 128, 9

torch.manual_seed(0)
torch.set_grad_enabled(False)
network = timm.create_model(WEIGHTS, pretrained=True, features_only=True, out_indices=(2, 3)).eval()
normalise = transforms.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"])
prepare = transforms.Compose([transforms.Resize((256, 256)), transforms.ToTensor(), normalise])


def patches_of(images):
    """(patches, WIDTH) for each image, each averaged with its neighbours."""
    for batch, _ in torch.utils.data.DataLoader(images, batch_size=16):
        fine, coarse = (functional.avg_pool2d(each, 3, 1, 1) for each in network(batch))
        coarse = functional.interpolate(coarse, size=fine.shape[2:], mode="bilinear")
        joined = torch.cat([fine, coarse], dim=1).flatten(2).transpose(1, 2)
        yield from functional.adaptive_avg_pool1d(joined, WIDTH)


def coreset(patches):
    points = patches @ torch.randn(WIDTH, PROJECTED)
    squares, nearest, rows = points.square().sum(1), torch.full((len(points),), torch.inf), [0]
    while len(rows) < KEPT * len(points):
        distances = squares - 2 * (points @ points[rows[-1]]) + squares[rows[-1]]
        nearest = torch.minimum(nearest, distances)
        rows.append(int(nearest.argmax()))
    return patches[rows]


def score(patches, memory):
    """The largest distance, lowered where its match lies in a dense part of the memory."""
    distances, matches = torch.cdist(patches, memory).min(dim=1)
    worst = distances.argmax()
    around = (memory - memory[matches[worst]]).norm(dim=1).topk(NEIGHBOURS, largest=False).indices
    weight = 1 - (memory[around] - patches[worst]).norm(dim=1).softmax(0)[0]
    return float(weight * distances[worst])


train, test = (ImageFolder(Path(sys.argv[1]) / part, prepare) for part in ("train", "test"))
memory = coreset(torch.cat(list(patches_of(train))))
scores = [score(each, memory) for each in patches_of(test)]
print(roc_auc_score([test.classes[each] != "good" for each in test.targets], scores))
