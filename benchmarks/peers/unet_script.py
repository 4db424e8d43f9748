"""The script that people write for masks: a U-Net on a pretrained ResNet-18, for 30 epochs.

Usage: unet_script.py FOLDER CLASSES [EPOCHS]. FOLDER has train/ and test/, each with images/ and
masks/ of class ids. Prints each class's IoU, and then their mean.
"""

import sys
from pathlib import Path

import numpy as np
import segmentation_models_pytorch as smp
import torch
from PIL import Image
from torch.nn import functional
from torch.utils.data import DataLoader
from torchvision import tv_tensors
from torchvision.transforms import v2

folder, classes = Path(sys.argv[1]), int(sys.argv[2])
epochs = int(sys.argv[3]) if sys.argv[3:] else 30
torch.manual_seed(0)
normalise = v2.Compose(
    [
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
    ]
)
augment = v2.Compose(
    [
        v2.RandomHorizontalFlip(),
        v2.RandomAffine(
            0, translate=(0.1, 0.1), scale=(0.75, 1.25), fill={tv_tensors.Mask: 255, "others": 0}
        ),
        v2.RandomCrop(256, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
        v2.ColorJitter(0.2, 0.2, 0.2),
        normalise,
    ]
)


def read(part):
    for path in sorted(folder.glob(f"{part}/images/*")):
        mask = np.array(Image.open(folder / part / "masks" / f"{path.stem}.png"))
        yield v2.functional.to_image(Image.open(path).convert("RGB")), tv_tensors.Mask(mask)


def collate(pairs):
    images, masks = zip(*(augment(*pair) for pair in pairs), strict=True)
    return torch.stack(images), torch.stack(masks).long()


model = smp.Unet("tu-resnet18", encoder_weights="imagenet", classes=classes)
model = model.to(memory_format=torch.channels_last)
loader = DataLoader(list(read("train")), batch_size=4, shuffle=True, collate_fn=collate)
optimiser = torch.optim.Adam(model.parameters(), lr=5e-4)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * len(loader), 1e-5)
dice = smp.losses.DiceLoss("multiclass", ignore_index=255)
for _ in range(epochs):
    for images, masks in loader:
        logits = model(images.contiguous(memory_format=torch.channels_last)).contiguous()
        loss = dice(logits, masks) + functional.cross_entropy(logits, masks, ignore_index=255)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()

model.eval()
confusion = torch.zeros(classes, classes)
with torch.inference_mode():
    for image, mask in read("test"):
        height, width = mask.shape
        padded = functional.pad(normalise(image), (0, -width % 32, 0, -height % 32))
        answer = model(padded[None])[0, :, :height, :width].argmax(0)
        pairs = (classes * mask.long() + answer)[mask != 255]
        confusion += torch.bincount(pairs, minlength=classes**2).reshape(classes, classes)
ious = confusion.diag() / (confusion.sum(0) + confusion.sum(1) - confusion.diag())
print(*ious.tolist(), ious.nanmean().item())
