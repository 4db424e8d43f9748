"""Run a command, and end its standard output with a line of its seconds and peak megabytes.

On Linux a process starts with its parent's peak memory, so that parent has to be a small one.
"""

import resource
import subprocess
import sys
import time

started = time.perf_counter()
status = subprocess.call(sys.argv[1:])
seconds = time.perf_counter() - started
print(f"\n{seconds} {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024}", end="")
sys.exit(status)
