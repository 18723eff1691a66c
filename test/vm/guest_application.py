# SPDX-License-Identifier: BSD-3-Clause

"""Runs stock testpmd, or one of our DPDK programs, with the plugin in the guest."""

import re
import shutil
from pathlib import Path

from plugin import NAME, PROMPT, Device, read_trace, trace_options

# Into one pipe, or an error message could arrive in the middle of the prompt that follows it.
IN_ORDER = ["sh", "-c", 'exec stdbuf -oL "$@" 2>&1', "sh"]
TESTPMD = ["-i", "--total-num-mbufs=4096", "--no-mlockall", "--disable-link-check"]


class Application:
    """`arguments` are the device's. With `traced`, trace() gives the events once it has quit.

    There is a service core only on request: spinning on the one CPU, it slows all else down.
    """

    def __init__(self, guest, program, arguments, own=(), eal=("--no-pci",), service=False,
                 traced=False, hugepages=False, prefix=()):
        self.guest = guest
        self.trace_directory = guest.share / "trace"
        shutil.rmtree(self.trace_directory, ignore_errors=True)
        self.trace_directory.mkdir()
        guest.check("rm -rf /var/run/dpdk /var/log/dpdk_*")
        self.process = guest.start([
            *prefix, *IN_ORDER, program, "-m", "128", *([] if hugepages else ["--no-huge"]),
            *eal,
            *(["--lcores=(0-2)@0", "-S", "2"] if service else ["--lcores=(0-1)@0"]),
            *(trace_options(self.trace_directory) if traced else []),
            "--vdev", ",".join(filter(None, [NAME, arguments])), "--", *own,
        ])
        self.journal = Path(f"/var/run/dpdk/rte/nicdiag_{NAME}.journal")

    def connect(self):
        self.device = Device(self.guest.telemetry())
        return self.device

    def quit(self):
        self.process.close_input()
        assert self.process.wait() == 0, self.process.output

    def kill(self):
        self.process.kill()
        self.process.wait()

    def trace(self, point=None):
        return read_trace(self.trace_directory, point)


def install_plugin(guest):
    """Copies it to where EAL will load it from, wherever the checkout is."""
    source = guest.build / "drivers/net/nicdiag/librte_net_nicdiag.so"
    guest.check(["install", "-D", source, "/run/plugin/librte_net_nicdiag.so"])
    return "/run/plugin/librte_net_nicdiag.so"


class Testpmd(Application):
    """With `net_mlx5`, the stock driver has the model as port 0, and the device attaches to it."""

    __test__ = False

    def __init__(self, guest, arguments="", net_mlx5=None, eal=("--no-pci",), own=(), **options):
        if net_mlx5 is not None:
            eal = ["-a", guest.pci + net_mlx5]
            arguments = ",".join(filter(None, [f"attach={guest.pci}", arguments]))
        super().__init__(guest, "dpdk-testpmd", arguments, [*TESTPMD, *own],
                         ["-d", install_plugin(guest), *eal], **options)
        self.process.expect(PROMPT)
        self.connect()

    def command(self, line):
        self.process.write(f"{line}\n")
        return self.process.expect(rf"(?s)\n(.*?){PROMPT}")[1]

    def xstats(self, port=0):
        text = self.command(f"show port xstats {port}")
        return {name: int(value) for name, value in re.findall(r"(?m)^(\w+): (\d+)", text)}
