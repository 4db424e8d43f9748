"""A tuned script that fine-tunes every block of DINOv2-S.

Usage: finetuning_script.py TABLE SIZE EPOCHS. The table has the columns path, label and split.
Prints the number of test errors or, where the labels have a decimal point, the mean absolute error.
"""

import csv
import math
import sys
from pathlib import Path

import timm
import torch
from PIL import Image
from torch import nn
from torchvision.transforms import v2

table, size, epochs = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
rows = list(csv.DictReader(table.read_text().splitlines()))
torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
has_bfloat16 = device == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)

prepare = v2.Compose([v2.Resize((size, size), v2.InterpolationMode.BICUBIC), v2.PILToTensor()])
images = torch.stack([prepare(Image.open(table.parent / r["path"]).convert("RGB")) for r in rows])
is_test = torch.tensor([row["split"] == "test" for row in rows])
if is_regression := "." in rows[0]["label"]:
    labels = torch.tensor([[float(row["label"])] for row in rows])
    spread, width, criterion = labels[~is_test].std(), 1, nn.SmoothL1Loss(beta=0.1)
    labels = (labels - labels[~is_test].mean()) / spread
else:
    classes = sorted({row["label"] for row in rows})
    labels = torch.tensor([classes.index(row["label"]) for row in rows])
    width, criterion = len(classes), nn.CrossEntropyLoss()

backbone = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=size)
head = nn.Linear(2 * backbone.embed_dim, width)
nn.ModuleList([backbone, head]).to(device)
normalise = v2.Normalize(backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])
affine = v2.RandomAffine(10, (0.08, 0.08), (0.9, 1.1), interpolation=v2.InterpolationMode.BILINEAR)
augment = v2.Compose([affine, v2.ColorJitter(0.2, 0.2)])


def forward(batch):
    with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16):
        tokens = backbone.forward_features(normalise(batch.to(device) / 255))
        return head(torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)).float().cpu()


groups = [{"params": [*head.parameters()], "lr": 2e-3}]
for depth, block in enumerate([backbone.norm, *reversed(backbone.blocks)]):
    groups.append({"params": [*block.parameters()], "lr": 8e-5 * 0.88 ** max(0, depth - 1)})
optimiser = torch.optim.AdamW(groups, weight_decay=0.05, fused=True)
learning = torch.nonzero(~is_test)[:, 0]
steps = epochs * math.ceil(len(learning) / 16)
rates = [group["lr"] for group in groups]
schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, steps, pct_start=0.15)

backbone.train()
for _ in range(epochs):
    for batch in learning[torch.randperm(len(learning))].split(16):
        loss = criterion(forward(torch.stack([*map(augment, images[batch])])), labels[batch])
        backbone.zero_grad()
        head.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_([*backbone.parameters(), *head.parameters()], 1.0)
        optimiser.step()
        schedule.step()

backbone.eval()
with torch.inference_mode():
    outputs = torch.cat([forward(batch) for batch in images[is_test].split(16)])
if is_regression:
    print(float((outputs - labels[is_test]).abs().mean() * spread))
else:
    print(int((outputs.argmax(1) != labels[is_test]).sum()))
