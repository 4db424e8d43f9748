"""The script that people write: frozen timm features at 224 px and logistic regression.

Usage: timm_script.py BACKBONE TRAIN_FOLDER TEST_FOLDER. Prints the number of test errors.
"""

import sys

import numpy as np
import timm
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader
from torchvision import datasets, transforms

name, train_folder, test_folder = sys.argv[1:]
resized = {"img_size": 224} if name.startswith("vit") else {}
device, workers = ("cuda", 8) if torch.cuda.is_available() else ("cpu", 0)
model = timm.create_model(name, pretrained=True, num_classes=0, **resized).eval().to(device)
transform = transforms.Compose(
    [
        transforms.Resize((224, 224), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(model.pretrained_cfg["mean"], model.pretrained_cfg["std"]),
    ]
)


def embed(folder):
    images = datasets.ImageFolder(folder, transform)
    loader = DataLoader(images, batch_size=32, num_workers=workers)
    with torch.inference_mode():
        features = [model(batch.to(device)).cpu().numpy() for batch, _ in loader]
    return np.concatenate(features), np.array(images.targets)


head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(*embed(train_folder))
features, labels = embed(test_folder)
print((head.predict(features) != labels).sum())
