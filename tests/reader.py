"""Follows a page of the manual as a reader would: every block of code, in order, as shown."""

import shlex
import shutil
import subprocess
import sys
from collections import deque
from pathlib import Path

from manual import blocks, fenced
from needs import require
from servers import free_port

PIXELPROOF = [sys.executable, "-c", "from pixelproof.cli.app import main; main()"]


class Reader:
    """Runs a page's blocks. Only the port is changed, since the page's own may be taken."""

    def __init__(self, page, cli, services):
        self.page, self.cli, self.services, self.port = page, cli, services, str(free_port())
        self.left = deque(fenced(page, "sh", "python"))

    def step(self):
        """Run the next block. Gives each command's result, or the names that a script defined."""
        language, code = self.left.popleft()
        if language == "python":
            exec(compile(code, self.page.name, "exec"), names := {})
            return names
        return [self._run(line) for line in code.replace("8000", self.port).splitlines()]

    def shown_header(self):
        """The columns of the table that the page asks for."""
        return blocks(self.page, "csv")[0].splitlines()[0].split(",")

    def _run(self, line):
        command, _, target = line.partition(" > ")
        program, *words = shlex.split(command, comments=True)
        if (program, words[0]) == ("pixelproof", "serve"):
            return self._start(words)
        if program == "pixelproof":
            done = self.cli(*words)
        else:
            path = sys.executable if program == "python" else shutil.which(program)
            require(path, f"{program} is not on the PATH")
            done = subprocess.run([path, *words], capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, (line, done.stderr)
        if target:
            Path(target).write_text(done.stdout, encoding="utf-8")
        return done

    def _start(self, words):
        service = subprocess.Popen([*PIXELPROOF, *words], stdout=subprocess.PIPE, text=True)
        self.services.enter_context(service)
        self.services.callback(service.terminate)
        assert service.stdout.readline().strip() == f"http://127.0.0.1:{self.port}"
        return service
