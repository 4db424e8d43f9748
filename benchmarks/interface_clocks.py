"""The processor time of `interfaces.py`, for a machine that has other work to do."""

from contextlib import suppress

import psutil


def processor_seconds():
    """Of this process, and of the commands and servers that it started.

    The browser is left out, since most of its work is to be asked whether the result has come.
    """
    own = psutil.Process()
    processes = [own]
    for child in own.children():
        with suppress(psutil.NoSuchProcess):
            if "run-driver" not in child.cmdline():  # Playwright's, which starts the browser
                processes += [child, *child.children(recursive=True)]
    return sum(map(_seconds, processes))


def _seconds(process):
    """With those of its children that have ended."""
    try:
        times = process.cpu_times()
    except psutil.NoSuchProcess:
        return 0
    return times.user + times.system + times.children_user + times.children_system
