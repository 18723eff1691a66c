# SPDX-License-Identifier: BSD-3-Clause

"""Runs stock testpmd, or another DPDK program, with the plugin and without hugepages."""

import json
import os
import re
import socket
import subprocess

from plugin import NAME, PATIENCE, PROMPT, Device, until


class Telemetry:
    """A client: `client("/ethdev/list")` is that command's value."""

    def __init__(self, path):
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        # With a timeout it would not wait for room in DPDK's backlog.
        self.socket.connect(str(path))
        self.socket.settimeout(PATIENCE)
        self.limit = json.loads(self.socket.recv(1024))["max_output_len"]

    def __call__(self, command):
        self.socket.send(command.encode(errors="surrogateescape"))
        return json.loads(self.socket.recv(self.limit))[command.partition(",")[0]]

    def close(self):
        self.socket.close()


class Application:
    """A program whose arguments are EAL's options, then `--` and its own.

    `directory` is its working directory, and holds its output and DPDK's runtime directory.
    """

    def __init__(self, program, plugin, directory, vdevs=(), eal=(), arguments=(), service=True,
                 lcores=2, memory=128, environment=None):
        self.directory = directory
        self.runtime = directory / "dpdk/rte"
        self.log = directory / "output"
        self.client = None
        cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))))
        self.environment = {**os.environ, "RUNTIME_DIRECTORY": str(directory),
                            **(environment or {})}
        environment = dict(self.environment)
        if preload := os.environ.get("NICDIAG_PRELOAD"):
            # Stock testpmd frees little at exit; the unit tests look for our own leaks.
            environment.update(LD_PRELOAD=preload, ASAN_OPTIONS="detect_leaks=0")
        command = [
            "stdbuf", "-oL", program, "--no-huge", "-m", str(memory), "--no-pci",
            f"--lcores=(0-{lcores - 1 + service})@({cpus})", *(["-S", str(lcores)] * service),
            *(["-d", plugin] if plugin else []), *(f"--vdev={vdev}" for vdev in vdevs), *eal,
            "--", *arguments,
        ]
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log,
                                            cwd=directory, env=environment, bufsize=0)

    @property
    def output(self):
        return self.log.read_text(errors="replace")

    def expect(self, pattern, start=0, timeout=PATIENCE):
        def search():
            ended = self.process.poll() is not None
            match = re.search(pattern, self.output[start:])
            assert match or not ended, f"status {self.process.returncode}:\n{self.output}"
            return match

        return until(search, lambda: f"{pattern!r} in:\n{self.output}", timeout)

    def connect(self):
        return Telemetry(self.runtime / "dpdk_telemetry.v2")

    def telemetry(self, command):
        self.client = self.client or self.connect()
        return self.client(command)

    def device(self, name=NAME):
        return Device(self.telemetry, name)

    def journal(self, name=NAME):
        return self.runtime / f"nicdiag_{name}.journal"

    def quit(self, timeout=PATIENCE):
        """Ends its input, and expects it to end well."""
        self.process.stdin.close()
        status = self.process.wait(timeout)
        assert status == 0, f"status {status}:\n{self.output}"

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()
        if self.client:
            self.client.close()


class Testpmd(Application):
    __test__ = False

    def __init__(self, plugin, directory, arguments=(), mbufs=2048, **options):
        super().__init__("dpdk-testpmd", plugin, directory, **options, arguments=[
            "-i", f"--total-num-mbufs={mbufs}", "--no-mlockall", "--no-lsc-interrupt",
            "--disable-link-check", *arguments])

    def command(self, line):
        """Returns what the command printed."""
        start = len(self.output)
        self.process.stdin.write(f"{line}\n".encode())
        return self.expect(rf"(?s)\n(.*){PROMPT}", start)[1]

    def xstats(self, port=0):
        text = self.command(f"show port xstats {port}")
        return {name: int(value) for name, value in re.findall(r"(?m)^(\w+): (\d+)", text)}
