"""anomalib's PatchCore, with its default backbone, size and neighbours.

Usage: anomalib_script.py FOLDER, which holds train/good, test/good and test/defect. Prints the
test AUROC. The coreset keeps 1% of the patches, the quicker of the settings in PatchCore's paper.
"""

import sys
import tempfile

from anomalib.data import Folder
from anomalib.engine import Engine
from anomalib.models import Patchcore
from lightning import seed_everything
from sklearn.metrics import roc_auc_score

seed_everything(0)
images = Folder(
    name="parts",
    root=sys.argv[1],
    normal_dir="train/good",
    normal_test_dir="test/good",
    abnormal_dir="test/defect",
    val_split_mode="none",  # by default, half of the test images would only set a threshold
    num_workers=0,
)
model = Patchcore(
    coreset_sampling_ratio=0.01, post_processor=False, evaluator=False, visualizer=False
)
with tempfile.TemporaryDirectory() as results:
    engine = Engine(default_root_dir=results, limit_val_batches=0, enable_progress_bar=False)
    engine.fit(model, datamodule=images)
    batches = engine.predict(model, datamodule=images)
answers = [(int(each.gt_label), float(each.pred_score)) for batch in batches for each in batch]
print(roc_auc_score(*zip(*answers, strict=True)))
