"""What a loss curve says about its learning rate. It reads a part of a run as well as a whole."""

from collections.abc import Sequence

import numpy as np

from pixelproof.lessons.slow_training import GUESSING_LOSS, Lesson, Snapshot

_POOR_LOSS = 1.0
_LEAST_EPOCHS = 2.0  # before this, a plateau or a few bumps are normal
_RECENT = 10  # snapshots, about an epoch


def diagnose(lesson: Lesson, snapshots: Sequence[Snapshot], ending: str | None = None) -> str:
    """A fault that the curve shows and its remedy, or an empty string if it shows none.

    lesson:    the settings. They choose the wording of a remedy, never the diagnosis.
    snapshots: the run so far, from before its first step.
    ending:    how it ended, such as "diverged"; None while it goes on.
    """
    losses, last = np.array([each.loss for each in snapshots]), snapshots[-1]
    recent = losses[-_RECENT:]
    is_poor = losses[-_RECENT // 2 :].min() > _POOR_LOSS
    is_early = last.epoch < _LEAST_EPOCHS
    lower = "Lower the rate."
    if lesson.input_scale == "0 to 255":
        lower = "Large inputs make large gradients: scale them down, or lower the rate."
    if ending == "diverged":
        return f"The steps overshot further each time. {lower}"
    may_recover = is_early and ending is None and last.dead_share < 1
    remedy = "It may yet recover." if may_recover else lower
    if is_poor and last.dead_share >= max(0.5, snapshots[0].dead_share + 0.25):
        return (
            f"Long steps have switched off {last.dead_share:.0%} of a layer's ReLUs for every "
            f"digit, and no gradient passes through those. {remedy}"
        )
    if losses.max() > 2 * losses[0]:
        jump = (
            f"The steps overshot, and the loss jumped from {losses[0]:,.1f} to {losses.max():,.1f}."
        )
        return f"{jump} {remedy if is_poor else 'It has recovered.'}"
    if is_early:
        return ""
    is_smooth = (np.diff(losses) < 0).all() and losses[1] > losses[0] / 2
    if not is_smooth and np.abs(recent - GUESSING_LOSS).max() < 0.05:
        return f"The steps were too long, and the loss is stuck where guessing puts it. {lower}"
    if is_poor and (recent[1:] > 1.02 * recent[:-1]).sum() >= 2:
        return f"The loss stays high and keeps bouncing, so the steps overshoot. {lower}"
    # A curve flattens, so expect half of the last epoch's fall in each epoch that is left.
    expected = last.loss - (recent[0] - recent[-1]) * (lesson.epochs - last.epoch) / 2
    if is_smooth and losses[-1] > 0.95 * losses[0]:
        return "The loss has hardly moved, so the steps are too short: raise the rate."
    if is_smooth and expected > 0.8:
        return "The loss falls smoothly but slowly, so the steps are short: raise the rate."
    return ""
