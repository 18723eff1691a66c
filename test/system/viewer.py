# SPDX-License-Identifier: BSD-3-Clause

"""Runs show, watch, metrics and report, where they can find no application but the test's own."""

import json
import lzma
import os
import pty
import shutil
import subprocess
import tempfile
from pathlib import Path

from plugin import PATIENCE, until

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
# One of the messages in the saved journal, as it must be shown.
MARKUP = (r"""<script>document.title='x'</script><img src=no-such-image-x.png> &amp; """
          r"""\x1b[2J\x07\x0a\xff"q" </pre>""")


def saved_journal(directory, version=1):
    """A run on the model that has each kind of record, and was killed."""
    path = directory / "saved.journal"
    path.write_bytes(lzma.decompress((FIXTURES / f"journal-v{version}.xz").read_bytes()))
    return path


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def promtool(*arguments, text=""):
    """It is taken out of Debian 12's package, since installing that would start a server."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    program = Path(shutil.which("promtool") or cache / "nicdiag/promtool")
    if not program.exists():
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=program.parent) as work:
            subprocess.run("apt-get download prometheus && dpkg-deb --extract *.deb .", shell=True,
                           cwd=work, check=True)
            Path(work, "usr/bin/promtool").rename(program)
    result = subprocess.run([program, *arguments], input=text, capture_output=True, text=True,
                            timeout=PATIENCE)
    assert result.returncode == 0, result.stdout + result.stderr


class Viewer:
    """One subcommand. `directory` holds DPDK's runtime directory."""

    def __init__(self, tool, subcommand, directory, **environment):
        self.command = [tool, subcommand]
        self.options = {"cwd": directory, "stdin": subprocess.DEVNULL, "env": {
            **os.environ, "TZ": "UTC", "RUNTIME_DIRECTORY": str(directory), **environment}}

    def run(self, *arguments, status=0):
        result = subprocess.run([*self.command, *arguments], capture_output=True, text=True,
                                timeout=PATIENCE, **self.options)
        assert result.returncode == status, result.stderr
        return result

    def json(self, *arguments, status=0):
        return json.loads(self.run("--json", *arguments, status=status).stdout)

    def at_terminal(self, *arguments):
        """What it prints on a terminal, which must be less than the terminal holds."""
        ours, theirs = pty.openpty()
        with open(ours, "rb", buffering=0) as screen, open(theirs, "wb", buffering=0) as terminal:
            subprocess.run([*self.command, *arguments], stdout=terminal, stderr=terminal,
                           timeout=PATIENCE, **self.options)
            terminal.write(b"\0")
            shown = b""
            while not shown.endswith(b"\0"):
                shown += screen.read(4096)
        return shown[:-1].decode()

    def start(self, *arguments):
        return Running([*self.command, *arguments], self.options)


class Running:
    """In a `with` block. At its end the program must stop on SIGTERM, and with status 0."""

    def __init__(self, command, options):
        self.log = tempfile.NamedTemporaryFile(dir=options["cwd"])
        self.process = subprocess.Popen(command, stdout=self.log, stderr=self.log, **options)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        with self.log, self.process:
            self.process.kill() if failure else self.process.terminate()
            assert self.process.wait(PATIENCE) == 0 or failure, self.lines()

    def lines(self):
        return Path(self.log.name).read_text().split("\n")[:-1]

    def entries(self):
        return [json.loads(line) for line in self.lines()]

    def wait_entry(self, **fields):
        return until(lambda: next((entry for entry in self.entries()
                                   if entry.items() >= fields.items()), None),
                     lambda: f"{fields} in {self.lines()[-10:]}")
