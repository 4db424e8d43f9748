"""Frozen DINOv2 features at 224 px, and a logistic regression for each tag.

Usage: timm_multilabel.py FOLDER, whose labels.csv has path, tags and split. Prints the test mAP.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer, StandardScaler
from torch.utils.data import DataLoader

folder = Path(sys.argv[1])
with (folder / "labels.csv").open() as table:
    rows = list(csv.DictReader(table))
name = "vit_small_patch14_dinov2.lvd142m"
model = timm.create_model(name, pretrained=True, num_classes=0, img_size=224).eval()
transform = timm.data.create_transform(224, interpolation="bicubic", crop_pct=1, crop_mode="squash")


def load(batch):
    return torch.stack(
        [transform(Image.open(folder / row["path"]).convert("RGB")) for row in batch]
    )


with torch.inference_mode():
    batches = DataLoader(rows, batch_size=32, collate_fn=load)
    features = np.concatenate([model(batch).numpy() for batch in batches])
tags = MultiLabelBinarizer().fit_transform(row["tags"].split() for row in rows)
is_test = np.array([row["split"] == "test" for row in rows])

head = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression(max_iter=1000)))
head.fit(features[~is_test], tags[~is_test])
print(average_precision_score(tags[is_test], head.decision_function(features[is_test])))
