"""fastai's `fine_tune`: ResNet-18 at 224 px, one frozen epoch and then five.

Usage: fastai_script.py TRAIN_FOLDER TEST_FOLDER. Prints the number of test errors.
The test images are looked at once, at the end, so no epoch spends time on them.
"""

import sys

from fastai.vision.all import (
    ImageDataLoaders,
    Resize,
    get_image_files,
    parent_label,
    set_seed,
    vision_learner,
)

SIZE = 224
RATE = 1e-2  # these weights learn too slowly at fastai's default of 0.002

train_folder, test_folder = sys.argv[1:]
set_seed(0)
loaders = ImageDataLoaders.from_path_func(
    train_folder,
    get_image_files(train_folder),
    parent_label,
    valid_pct=0,
    item_tfms=Resize(SIZE, method="squish"),
    bs=32,
)
learner = vision_learner(loaders, "resnet18.a1_in1k")
with learner.no_bar(), learner.no_logging():
    learner.fine_tune(5, RATE)
    test = loaders.test_dl(get_image_files(test_folder), with_labels=True)
    probabilities, labels = learner.get_preds(dl=test)
print(int((probabilities.argmax(1) != labels).sum()))
