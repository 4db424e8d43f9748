"""Ultralytics' nano detector at its default settings, for its time alone.

Usage: ultralytics_script.py FOLDER EPOCHS. Prints the processor seconds of those epochs, without
start-up. It starts from random weights, which take as long to train as pretrained ones.
"""

import sys
import time
from pathlib import Path

from ultralytics import YOLO

folder, epochs, marks = Path(sys.argv[1]).absolute(), int(sys.argv[2]), []
model = YOLO("yolo11n.yaml")
for event in ("on_train_epoch_start", "on_fit_epoch_end"):
    model.add_callback(event, lambda trainer: marks.append(time.process_time()))
# Its plots need a font from the network, and take no part in the training.
model.train(data=folder / "data.yaml", epochs=epochs, project=folder / "runs", plots=False)
print(marks[2 * epochs - 1] - marks[0])
