"""Run a command, and end its standard output with a line of its times and peak megabytes.

On Linux a process starts with its parent's peak memory, so that parent has to be a small one.
"""

import resource
import subprocess
import sys
import time

started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds = time.perf_counter() - started
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(f"\n{seconds} {usage.ru_utime + usage.ru_stime} {usage.ru_maxrss / 1024}", end="")
sys.exit(status)
