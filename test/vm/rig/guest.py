# SPDX-License-Identifier: BSD-3-Clause

"""Boots the guest, and drives it and its model from the host."""

import contextlib
import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Sequence, TypeVar

from . import kernel
from .channel import PATIENCE, Agent, Frame, Process, Socket, Telemetry
from .kernel import RigError

PCI = "0000:00:04.0"
DEVICE = f"/sys/bus/pci/devices/{PCI}"
MEMORY = "2G"
KERNEL_ARGUMENTS = (
    "console=ttyS0 loglevel=3 panic=-1 mitigations=off nokaslr no_timer_check tsc=reliable "
    "cryptomgr.notests init_on_alloc=0 intel_iommu=on iommu=pt "
    "vfio_iommu_type1.allow_unsafe_interrupts=1"
)
KERNEL_FAULT = re.compile(r"WARNING:|BUG:|Oops|Call Trace:|general protection fault")

Command = str | Sequence[str | Path]
T = TypeVar("T")


def shell(command: Command) -> str:
    return command if isinstance(command, str) else "exec " + shlex.join(map(str, command))


def option(value: Path) -> str:
    """A path within one of QEMU's options."""
    return str(value).replace(",", ",,")


class Guest:
    """One virtual machine. It sees the host's files; what it writes stays in its RAM, except
    under `share`, which has the same path on both sides."""

    pci = PCI

    def __init__(self, build: Path, share: Path | None = None) -> None:
        self.build = build
        self.work = Path(tempfile.mkdtemp(prefix="nicdiag-guest-"))
        self.share = (share or self.work / "share").resolve()
        self.share.mkdir(exist_ok=True)
        self.children: list[subprocess.Popen[bytes]] = []
        try:
            self.boot()
        except BaseException:
            self.close()
            raise

    def qemu_command(self, proxy: int, qtest: int, agent: int, control: int) -> list[str]:
        linux = kernel.find()
        initramfs = kernel.pack_initramfs(linux, self.build / "test/vm/guest-agent", self.work)
        files = "local,security_model=none,multidevs=remap"
        return [
            "qemu-system-x86_64", "-accel", os.environ.get("NICDIAG_ACCEL", "tcg"), "-cpu", "max",
            "-smp", "1", "-m", MEMORY, "-machine", "q35,memory-backend=ram,sata=off,smbus=off",
            "-object", f"memory-backend-memfd,id=ram,size={MEMORY},share=on",
            "-nodefaults", "-display", "none", "-no-reboot",
            "-serial", f"file:{self.work}/console",
            # QEMU looks this character device up by its name.
            "-chardev", f"socket,id=qtest,fd={qtest}", "-qtest", "chardev:qtest",
            "-qtest-log", "none",
            "-device", "intel-iommu,intremap=off",
            "-fsdev", f"{files},id=host,path=/,readonly=on",
            "-device", "virtio-9p-pci,fsdev=host,mount_tag=host,addr=01.0",
            "-device", "virtio-serial-pci,addr=02.0,max_ports=3",
            "-chardev", f"socket,id=agent,fd={agent}",
            "-device", "virtserialport,chardev=agent,nr=1",
            "-chardev", f"socket,id=control,fd={control}",
            "-device", "virtserialport,chardev=control,nr=2",
            "-fsdev", f"{files},id=share,path={option(self.share)}",
            "-device", "virtio-9p-pci,fsdev=share,mount_tag=share,addr=03.0",
            "-device", f"x-pci-proxy-dev,id=model,fd={proxy},addr=04.0",
            "-kernel", str(linux.image), "-initrd", str(initramfs), "-append", KERNEL_ARGUMENTS,
        ]

    def spawn(self, command: list[str], sockets: list[socket.socket]) -> None:
        """The child gets the sockets, and dies with this process."""
        if shutil.which(command[0]) is None:
            raise RigError(f"{command[0]} is missing; run devtools/setup, and build")
        with open(self.work / "log", "ab") as log:
            self.children.append(subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command], stdin=subprocess.DEVNULL,
                stdout=log, stderr=log, pass_fds=[end.fileno() for end in sockets],
                start_new_session=True,
            ))
        for end in sockets:
            end.close()

    def boot(self) -> None:
        proxy, qtest, agent, host, guest = (socket.socketpair() for _ in range(5))
        for_model = [proxy[0], qtest[0], host[0], guest[0]]
        for_qemu = [proxy[1], qtest[1], agent[1], guest[1]]
        self.spawn([str(self.build / "test/vm/model-pci"),
                    *(str(end.fileno()) for end in for_model)], for_model)
        self.spawn(self.qemu_command(*(end.fileno() for end in for_qemu)), for_qemu)
        host[1].settimeout(PATIENCE)
        self.control = host[1].makefile("rw", encoding="utf-8", errors="surrogateescape")
        host[1].close()
        self.agent = Agent(agent[0])
        self.agent.wait(lambda: self.agent.up, 2 * PATIENCE, lambda: f"its boot:\n{self.logs()}")
        share = shlex.quote(str(self.share))
        self.check(f"echo none > {DEVICE}/driver_override && "
                   f"mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144,cache=mmap "
                   f"share {share}")

    def halt(self) -> None:
        for child in reversed(self.children):
            child.kill()
            child.wait()
        self.children.clear()

    def close(self) -> None:
        self.halt()
        shutil.rmtree(self.work)

    def logs(self) -> str:
        """The end of the console, and of what QEMU and the model printed."""
        files = [self.work / "console", self.work / "log"]
        return "".join(file.read_text(errors="replace")[-4000:] for file in files if file.exists())

    def start(self, command: Command,
              sink: Callable[[Frame, bytes], None] | None = None) -> Process:
        return Process(self.agent, shell(command), sink)

    def run(self, command: Command, stdin: str | bytes = "", timeout: float = PATIENCE) -> Process:
        """Returns the finished process, with its status and output."""
        process = self.start(command)
        process.write(stdin)
        process.close_input()
        process.wait(timeout)
        return process

    def check(self, command: Command, stdin: str | bytes = "", timeout: float = PATIENCE) -> str:
        """Returns the standard output of a command that must succeed."""
        process = self.run(command, stdin, timeout)
        if process.status != 0:
            raise RigError(f"status {process.status} from {process.describe()}")
        return process.stdout

    def connect(self, path: str) -> Socket:
        return Socket(self.agent, path)

    def telemetry(self, prefix: str = "rte") -> Telemetry:
        """Connects to a DPDK application as soon as it listens."""
        def attempt() -> Telemetry | None:
            with contextlib.suppress(FileNotFoundError, ConnectionRefusedError):
                return Telemetry(self.agent, f"/var/run/dpdk/{prefix}/dpdk_telemetry.v2")
            return None

        return self.until(attempt, "the telemetry socket")

    @staticmethod
    def until(probe: Callable[[], T | None], what: str = "a condition",
              timeout: float = PATIENCE) -> T:
        """Returns the first true value of the probe."""
        deadline = time.monotonic() + timeout
        while not (value := probe()):
            if time.monotonic() > deadline:
                raise RigError(f"{timeout} s went by while waiting for {what}")
            time.sleep(0.1)
        return value

    def model(self, line: str) -> list[str]:
        """Runs a line of a scenario, or a request of control.c; returns the answer's lines."""
        if "\n" in line:
            raise RigError("a request is one line; load() takes several")
        print(line, file=self.control, flush=True)
        answer: list[str] = []
        while (text := self.control.readline()) != "ok\n":
            if not text or text.startswith("error: "):
                raise RigError(f"`{line}`: {text.strip() or 'the model has stopped'}")
            answer.append(text.rstrip("\n"))
        return answer

    def load(self, scenario: str | Path) -> None:
        """Adds a scenario: its text, or its file."""
        if isinstance(scenario, str):
            (self.work / "scenario").write_text(scenario)
            scenario = self.work / "scenario"
        self.model(f"load {scenario.resolve()}")

    def tallies(self) -> dict[str, int | str]:
        pairs = (line.split(" ", 1) for line in self.model("tallies"))
        return {name: int(value) if value.isdigit() else value for name, value in pairs}

    def bind(self, driver: str = "mlx5_core") -> None:
        """With mlx5_core, returns once there is an RDMA device too."""
        modules = {"mlx5_core": "mlx5_ib", "vfio-pci": "vfio_pci vfio_iommu_type1"}[driver]
        self.check(f"modprobe --all {modules} && echo {driver} > {DEVICE}/driver_override && "
                   f"echo {PCI} > /sys/bus/pci/drivers/{driver}/bind")

    def unbind(self, timeout: float = PATIENCE) -> None:
        self.check(f"[ ! -e {DEVICE}/driver ] || echo {PCI} > {DEVICE}/driver/unbind",
                   timeout=timeout)

    def end_processes(self, timeout: float = PATIENCE) -> None:
        """Kills what start() has left running, and closes the sockets."""
        with self.agent.changed:
            channels = list(self.agent.channels.values())
        for channel in channels:
            channel.kill()
        self.agent.wait(lambda: not self.agent.channels, timeout, lambda: "killed programs to end")

    def reset(self, scenario: str | Path = "", driver: str | None = "mlx5_core") -> None:
        """Starts afresh: no programs, a new model that runs the scenario, and the driver bound.

        A guest that the last test has wedged is booted again.
        """
        try:
            self.model("resume")
            self.end_processes(timeout=30)
            self.unbind(timeout=30)
            self.model("renew")
        except (RigError, OSError):
            self.halt()
            self.boot()
        self.load(scenario)
        if driver is not None:
            self.bind(driver)

    def link_up(self) -> str:
        """Brings the model's netdev up, and returns its name."""
        name = self.check(f"ls {DEVICE}/net").strip()
        self.check(f"echo 1 > /proc/sys/net/ipv6/conf/{name}/disable_ipv6 && ip link set {name} up")
        return name

    def hugepages(self, count: int) -> None:
        """Reserves that many pages of 2 MiB, at /dev/hugepages."""
        self.check(f"echo {count} > /proc/sys/vm/nr_hugepages")

    def soft_roce(self) -> str:
        """Makes a Soft-RoCE device on a dummy link, at 192.0.2.1 (GID 1), and returns its name."""
        self.check("[ -e /sys/class/infiniband/rxe0 ] || { "
                   "modprobe --all crc32_generic rdma_rxe && ip link add rxe-link type dummy && "
                   "ip address add 192.0.2.1/24 dev rxe-link && ip link set rxe-link up && "
                   "rdma link add rxe0 type rxe netdev rxe-link; }")
        return "rxe0"

    def kernel_faults(self) -> str:
        """The kernel's log since the last call, if it has a warning or worse; else nothing."""
        log = self.check("dmesg --read-clear")
        return log if KERNEL_FAULT.search(log) else ""
