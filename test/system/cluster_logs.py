# SPDX-License-Identifier: BSD-3-Clause
"""Makes the logs of a job that died on many hosts, with decoys, and says who was at fault."""

import gzip
import json
import random
from dataclasses import dataclass, field
from datetime import datetime, timezone

FAILURE = 1741082401  # 2025-03-04 10:00:01 UTC
PORT, SPARE = "mlx5_core 0000:17:00.0", "mlx5_core 0000:b1:00.0"


def flap(device=f"{PORT} ens2", times=1):
    return [(8 * i + after, f"{device}: Link {state}") for i in range(times)
            for after, state in ((0, "down"), (3, "up"))]


# The kernel's lines of each fault, with their seconds after its start, and the right causes.
FAULTS = {
    "flap": (flap(), {"link_down"}),
    "flaps": (flap(times=3), {"link_flapping"}),
    "cable": ([(0, f"{PORT}: Port module event: module 0, Cable unplugged"),
               (0, f"{PORT} ens2: Link down")], {"module_absent"}),
    "firmware":
    ([(0, f"{PORT}: print_health_info:1:(pid 0): synd 0x8: unrecoverable hardware error"),
      (1, f"{PORT} ens2: Link down")], {"firmware_fault"}),
    "PCIe": ([(0, f"{PORT}: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"),
              (1, f"{PORT}: poll_health:1:(pid 0): Fatal error 1 detected")], {"pcie_errors"}),
    "silence": ([], {"peer_unreachable"}),
}


@dataclass
class Host:
    name: str
    address: str
    skew: float
    booted: float
    kernel: list = field(default_factory=list)
    job: list = field(default_factory=list)

    def nccl(self, text):
        return f"{self.name}:410:455 [0] {text}"


def date(seconds, form):
    return datetime.fromtimestamp(seconds, timezone.utc).strftime(form)


def journal(host, seconds, text, **more):
    return json.dumps({
        "__REALTIME_TIMESTAMP": str(int(seconds * 1e6)),
        "_HOSTNAME": host.name,
        "MESSAGE": text,
        **more
    })


KERNEL_FORMS = {
    "syslog": lambda host, at, text: f"{date(at, '%b %e %T')} {host.name} kernel: {text}",
    "iso": lambda host, at, text: f"{date(at, '%FT%T.%f+00:00')} {host.name} kernel: {text}",
    "journal": journal,
    "dmesg -T": lambda host, at, text: f"[{date(at, '%a %b %e %T %Y')}] {text}",
    "dmesg": lambda host, at, text: f"[{at - host.booted:12.6f}] {text}",
}
JOB_FORMS = {
    "stamped": lambda host, at, text: f"[{date(at, '%F %T')}] {text}",
    "docker": lambda host, at, text: json.dumps({
        "log": text + "\n",
        "time": date(at, "%FT%T.%fZ")
    }),
    "journal": lambda host, at, text: journal(host, at, text, _PID="410"),
    "plain": lambda host, at, text: text,
    "mpirun": lambda host, at, text: f"[1,{host.address.rpartition('.')[2]}]<stdout>:{text}",
}


class Cluster:
    """`fault` is a key of FAULTS, or "switch" or "nothing", which have no culprit."""

    def __init__(self, seed, fault=None, size=None):
        self.random = pick = random.Random(seed)
        self.fault = fault or pick.choice(list(FAULTS))
        style = pick.choice(["node{}", "gpu-{:03}", "cn{:02}"])
        self.hosts = [
            Host(style.format(i), f"10.1.{i // 250}.{i % 250 + 1}", pick.uniform(-1, 1),
                 FAILURE - pick.uniform(1e6, 2e6))
            for i in range(size or pick.choice([4, 8, 16, 64]))
        ]
        self.culprit = pick.choice(self.hosts) if self.fault in FAULTS else None
        self.others = [host for host in self.hosts if host is not self.culprit]
        self.kernel_form, self.job_form = pick.choice(list(KERNEL_FORMS)), pick.choice(
            list(JOB_FORMS))
        self.layout = pick.choice(["folders", "files", "merged"])
        self.ring = pick.random() < 0.4
        for host in self.hosts:
            self.add_routine(host)
        self.add_failure()
        self.add_decoys()

    def add_routine(self, host):
        self.add_kernel(host, host.booted + 3, [(0, f"{PORT}: firmware version: 28.39.1002"),
                                                (0, f"{SPARE}: firmware version: 28.39.1002"),
                                                (4, f"{PORT} ens2: Link down"),
                                                (4, f"{SPARE} ens7: Link down"),
                                                (9, f"{PORT} ens2: Link up")])
        host.job.append(
            (FAILURE - 3600, host.nccl(f"NCCL INFO Bootstrap : Using ens2:{host.address}<0>")))
        host.job += [(FAILURE - 60 * i, f"step {100 - i} loss 0.{i}") for i in range(1, 5)]

    @staticmethod
    def add_kernel(host, start, lines):
        host.kernel += [(start + after, text) for after, text in lines]

    def complain(self, host, peer, at, status=12):
        error = (
            f"NET/IB: Got completion from peer {peer.address}<40112> with status={status} opcode=0 "
            f"len=0 vendor err {129 if status == 12 else 249} (Send) hca mlx5_0")
        host.job += [(at, host.nccl(f"transport/net_ib.cc:2001 NCCL WARN {error}")),
                     (at + 0.5, "Last error:"), (at + 0.5001, error)]

    def add_failure(self):
        pick, count = self.random, len(self.hosts)
        if self.culprit is None:
            for i, host in enumerate(self.hosts):
                self.complain(host, self.hosts[(i + 1) % count], FAILURE + pick.uniform(0, 4))
                if self.fault == "switch":
                    self.add_kernel(host, FAILURE - 20, flap())
            return
        self.add_kernel(self.culprit, FAILURE - pick.uniform(0.5, 30), FAULTS[self.fault][0])
        place = self.hosts.index(self.culprit)
        if self.fault != "silence":
            self.complain(self.culprit, self.hosts[(place + 1) % count],
                          FAILURE + pick.uniform(0, 2))
        # In a ring the errors spread from the neighbours; otherwise most hosts talk to the culprit.
        for step in range(1, count):
            host, distance = self.hosts[(place + step) % count], min(step, count - step)
            if distance == 1 or (not self.ring and pick.random() < 0.8):
                self.complain(host, self.culprit, FAILURE + pick.uniform(0, 2))
            else:
                nearer = self.hosts[(place + step + (1 if step > count / 2 else -1)) % count]
                self.complain(host, nearer, FAILURE + 5 + distance, pick.choice([12, 5]))

    def add_decoys(self):
        pick = self.random
        decoys = [
            (FAILURE - pick.uniform(3600, 5e5), flap(times=3)),
            (FAILURE - pick.uniform(3600, 5e5), FAULTS["firmware"][0][:1]),
            (FAILURE + pick.uniform(400, 900), flap()),
            (FAILURE - 10, [(0, "igb 0000:03:00.0 eno1: Link down")]),
            (FAILURE - 10, [(0, f"{PORT}: PCIe Bus Error: severity=Corrected, type=Physical Layer")
                            ]),
            (FAILURE - 10, [(0, f"{PORT}: Detected insufficient power on the PCIe slot (27W).")]),
        ]
        for start, lines in pick.sample(decoys, 3):
            self.add_kernel(pick.choice(self.others), start, lines)
        if self.job_form not in ("plain", "mpirun"):
            self.complain(*pick.sample(self.others, 2), FAILURE - 86400)

    def lines(self, host, kind):
        form = KERNEL_FORMS[self.kernel_form] if kind == "kernel" else JOB_FORMS[self.job_form]
        return [(at, form(host, at + host.skew, text)) for at, text in sorted(getattr(host, kind))]

    def write(self, folder):

        def save(name, lines):
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            data = "".join(f"{line}\n" for _, line in lines).encode()
            path.write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)

        if self.layout == "merged":
            label = "{}: " if self.kernel_form.startswith("dmesg") else ""
            save(
                "kernel.log",
                sorted((at, label.format(host.name) + line) for host in self.hosts
                       for at, line in self.lines(host, "kernel")))
            save("job.log", sorted(line for host in self.hosts for line in self.lines(host, "job")))
            return
        for host in self.hosts:
            names = ("{}/dmesg.gz", "{}/job.log") if self.layout == "folders" else ("kern-{}.log",
                                                                                    "{}.out")
            for name, kind in zip(names, ("kernel", "job")):
                save(name.format(host.name), self.lines(host, kind))
