"""fastai's `fine_tune` with its regression head: ConvNeXt-Tiny at 224 px, 1 frozen epoch and 8.

Usage: fastai_regression.py TABLE, with the columns path, the value and split. Prints the mean
absolute error on the test rows. Images are not mirrored or turned, which would change a reading.
"""

import sys
from pathlib import Path

import pandas as pd
from fastai.vision.all import (
    ImageDataLoaders,
    RegressionBlock,
    Resize,
    aug_transforms,
    set_seed,
    vision_learner,
)

table = Path(sys.argv[1])
rows = pd.read_csv(table)
train, test = (rows[rows.split == part] for part in ("train", "test"))
values = train.iloc[:, 1]
margin = 0.05 * (values.max() - values.min())  # a sigmoid never reaches the ends of its range

set_seed(0)
loaders = ImageDataLoaders.from_df(
    train,
    table.parent,
    valid_pct=0,
    y_block=RegressionBlock(),
    item_tfms=Resize(224, method="squish"),
    batch_tfms=aug_transforms(do_flip=False, max_rotate=0, max_warp=0),
    bs=min(32, len(train)),
)
y_range = (float(values.min() - margin), float(values.max() + margin))
learner = vision_learner(loaders, "convnext_tiny.fb_in22k", y_range=y_range)
with learner.no_bar(), learner.no_logging():
    learner.fine_tune(8, 5e-3)  # the rate of its regression tutorial; 3 epochs lose to the median
    answers, truth = learner.get_preds(dl=loaders.test_dl(test, with_labels=True))
print(float((answers.flatten() - truth.flatten()).abs().mean()))
