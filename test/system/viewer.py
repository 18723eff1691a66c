# SPDX-License-Identifier: BSD-3-Clause

"""Runs status, show, watch and the like, where they can find no process but the test's own."""

import json
import lzma
import os
import pty
import shutil
import socketserver
import subprocess
import tempfile
import threading
from contextlib import contextmanager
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


class WallClock:
    """The wall clock of the programs that get its `environment`."""

    def __init__(self, directory):
        self.path = directory / "clock"
        self.step(0)
        self.environment = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.path), "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1", "FAKETIME_FORCE_MONOTONIC_FIX": "0"}

    def step(self, seconds):
        draft = self.path.with_suffix(".new")
        draft.write_text(f"{seconds:+}\n")
        draft.rename(self.path)


def reply_lines(reply):
    for name, value in reply.items():
        if isinstance(value, dict):
            yield from ["{", *reply_lines(value), f"}}\t{name}"]
        else:
            yield f"{'t' if isinstance(value, str) else 'ni'[value < 0]}\t{name}\t{value}"


@contextmanager
def stand_in(directory, prefix, pid, info, **replies):
    """Answers as a process with one device would, for what the model in a process cannot be."""
    replies = {"list": {"0": info["name"]}, "info": {"pid": pid, "run": pid, **info},
               "health": {"verdict": "ok"}, "diagnose": {}, "link": {}, "counters": {},
               "records": {"run": pid}, **replies}

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            command = self.rfile.readline().decode().strip().partition(",")[0].split("/")[-1]
            self.wfile.write("\n".join([*reply_lines(replies[command]), ".\n"]).encode())

    path = directory / f"dpdk/{prefix}/nicdiag.{pid}.sock"
    path.parent.mkdir(parents=True, exist_ok=True)
    with socketserver.UnixStreamServer(str(path), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield replies
        finally:
            server.shutdown()


@contextmanager
def daemon_and_plugin(directory):
    """Both watch mlx5_0 and see its bad link. Only the plugin sees its application's full ring."""
    def answers(*diagnoses, **counters):
        return {
            "diagnose": {"diagnoses": {str(rank): {
                "cause": cause, "where": where, "level": 3, "confidence": "likely", "active": 1,
                "id": rank + 1, "summary": "so it is"} for rank, (cause, where) in
                enumerate(diagnoses)}},
            "counters": {"counters": {
                "port_rx_crc_errors_phy": {"value": 70, "type": "counter", "age_ms": 5},
                "diagnosed_errors": {"value": len(diagnoses), "type": "gauge"},
                **{name: {"value": value, "type": "counter"} for name, value in
                   {"rx_damaged_dropped": 70, **counters}.items()}}}}

    card = {"device": "mlx5_0", "pci": "0000:17:00.0", "rdma_port": 1, "facts": {}}
    link = "link_errors", "link"
    with stand_in(directory, "rte", 11, {**card, "name": "net_nicdiag0"},
                  **answers(link, ("rx_ring_full", "application"), qp_errors_remote_op=2)), \
            stand_in(directory, "zz", 12, {**card, "name": "mlx5_0", "daemon": 1},
                     **answers(link, qp_errors_remote_op=1)):
        yield


class Viewer:
    """One subcommand. `directory` holds DPDK's runtime directory."""

    def __init__(self, tool, subcommand, directory, **environment):
        self.command = [tool, subcommand]
        self.options = {"cwd": directory, "stdin": subprocess.DEVNULL, "env": {
            **os.environ, "TZ": "UTC", "RUNTIME_DIRECTORY": str(directory),
            "STATE_DIRECTORY": str(directory / "state"), **environment}}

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
