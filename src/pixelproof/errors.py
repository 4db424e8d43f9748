"""What goes wrong without being a reason for a traceback."""


class InputError(ValueError):
    """Bad input. The message names the cause and the remedy, and needs no traceback."""


class SkippedStep(UserWarning):
    """A step failed that the model does not depend on, and the run went on without it."""
