"""fastai's `fine_tune`: ConvNeXt-Tiny at 224 px with `aug_transforms`, one frozen epoch and three.

Usage: fastai_script.py TRAIN_FOLDER TEST_FOLDER. Prints the number of test errors.
The test images are looked at once, at the end, so no epoch spends time on them.
"""

import sys

from fastai.vision.all import (
    ImageDataLoaders,
    Resize,
    aug_transforms,
    get_image_files,
    parent_label,
    set_seed,
    vision_learner,
)

train_folder, test_folder = sys.argv[1:]
set_seed(0)
loaders = ImageDataLoaders.from_path_func(
    train_folder,
    get_image_files(train_folder),
    parent_label,
    valid_pct=0,
    item_tfms=Resize(224, method="squish"),
    batch_tfms=aug_transforms(),
    bs=32,
)
learner = vision_learner(loaders, "convnext_tiny.fb_in22k")
with learner.no_bar(), learner.no_logging():
    learner.fine_tune(3)
    test = loaders.test_dl(get_image_files(test_folder), with_labels=True)
    probabilities, labels = learner.get_preds(dl=test)
print(int((probabilities.argmax(1) != labels).sum()))
