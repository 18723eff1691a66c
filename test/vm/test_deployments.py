# SPDX-License-Identifier: BSD-3-Clause

"""The recipes of doc/deployment.md, beside stock net_mlx5."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from guest_application import IN_ORDER, TESTPMD, Testpmd, install_plugin
from plugin import NAME, PROMPT, Device, until

pytestmark = pytest.mark.slow

ALL = f"--vdev={NAME},attach=all"
SMALL = ["--no-huge", "-m", "128", "--lcores=(0-1)@0"]
CRC_ERRORS = "counter add rx_crc_errors_phy 5000"
# What the SR-IOV device plugin's pods are given.
CAPABILITIES = "+net_raw,+ipc_lock"


class OpenVswitch:
    """Debian's own, run by hand. EAL is allowed a device that is not there, so it probes none."""

    def __init__(self, guest):
        self.guest = guest
        guest.check("rm -rf /run/openvswitch /run/dpdk; modprobe tun && mkdir /run/openvswitch && "
                    "ovsdb-tool create /run/openvswitch/conf.db")
        guest.start("exec ovsdb-server /run/openvswitch/conf.db -vconsole:off "
                    "--remote=punix:/run/openvswitch/db.sock")
        extra = (f"--no-huge -m 768 --legacy-mem -a 0000:00:1f.7 -d {install_plugin(guest)} "
                 f"--vdev {NAME},attach=all")
        self.control("--retry --no-wait init -- set Open_vSwitch . other_config:dpdk-init=true "
                     "other_config:per-port-memory=true other_config:pmd-maxsleep=10000 "
                     f"other_config:dpdk-extra={shlex.quote(extra)}")
        self.process = guest.start("exec /usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk 2>&1")
        self.process.expect("DPDK Enabled - initialized")
        self.control("add-br br0 -- set Bridge br0 datapath_type=netdev")

    def control(self, arguments):
        return self.guest.check(f"ovs-vsctl {arguments}")

    def add_port(self):
        self.control("add-port br0 p0 -- set Interface p0 type=dpdk options:n_rxq_desc=256 "
                     f"options:n_txq_desc=256 options:dpdk-devargs={self.guest.pci}")

    def wait_statistic(self, name, value):
        def statistics():
            text = self.control("get Interface p0 statistics")
            return {key: int(number) for key, number in re.findall(r'"?(\w+)"?=(\d+)', text)}

        until(lambda: statistics().get(name) == value,
              lambda: f"{name}={value} in {statistics()}:\n{self.process.output[-3000:]}")
        return statistics()


def test_open_vswitch_shows_a_fault_of_a_later_port_and_of_its_successor(guest):
    guest.reset()
    guest.link_up()
    switch = OpenVswitch(guest)
    telemetry = guest.telemetry()
    assert telemetry("/nicdiag/list") == []
    switch.add_port()
    assert "rx_ring_dropped" in switch.wait_statistic("diagnosed_errors", 0)
    device = Device(telemetry, f"{NAME}_{guest.pci}")
    guest.model(CRC_ERRORS)
    switch.wait_statistic("diagnosed_link_errors", 1)

    switch.control("del-port p0")
    until(lambda: device.info()["port"] == "none", device.info)
    switch.add_port()
    switch.wait_statistic("diagnosed_nic_errors", 0)
    guest.model("health syndrome 8")
    switch.wait_statistic("diagnosed_nic_errors", 1)
    assert telemetry("/nicdiag/list") == [device.name]


def link_statically(build, directory):
    """As a user would, against an installed tree."""
    def run(*command, **options):
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                              **options).stdout

    run("meson", "install", "-C", build, "--no-rebuild", "--destdir", directory / "tree")
    [archive] = directory.rglob("librte_net_nicdiag.a")
    [header] = directory.rglob("rte_pmd_nicdiag.h")
    exported = run("nm", "-g", "--defined-only", "-j", archive).split()
    assert exported and all(re.match(r"rte_pmd_nicdiag_|\w+\.o:", name) for name in exported)
    flags = run("pkg-config", "--static", "--cflags", "--libs", "libdpdk-nicdiag",
                env={**os.environ, "PKG_CONFIG_PATH": str(archive.parent / "pkgconfig")})
    program = directory / "static_application"
    run("cc", "-DALLOW_EXPERIMENTAL_API", "-s", Path(__file__).with_name("static_application.c"),
        "-o", program, f"-I{header.parent}", f"-L{archive.parent}", *shlex.split(flags))
    assert "librte_" not in run("readelf", "-d", program)
    return program


def test_a_static_program_shows_a_diagnosis_in_its_xstats(guest, build):
    program = link_statically(build, guest.share)
    guest.reset()
    guest.link_up()
    process = guest.start([*IN_ORDER, program, *SMALL, "-a", guest.pci, ALL])
    process.expect("started")

    def xstat(name):
        process.write(f"{name}\n")
        return int(process.expect(rf"{name} is (\d+)\.")[1])

    assert xstat("diagnosed_errors") == 0
    guest.model("health syndrome 8")
    until(lambda: xstat("diagnosed_nic_errors") == 1)
    process.close_input()
    assert process.wait() == 0, process.output


def test_an_unprivileged_testpmd_with_a_read_only_root_shows_a_diagnosis(guest):
    guest.reset()
    guest.link_up()
    guest.check("chmod 666 /dev/infiniband/uverbs* && rm -rf /run/dpdk && "
                "install -d -o nobody /run/dpdk")
    confine = ("mount --bind /run/dpdk /run/dpdk && for path in / /run /var/log /dev/shm /sys; do "
               'mount -o remount,bind,ro $path; done && cd / && ! touch /tmp/x && exec "$@"')
    process = guest.start([
        "unshare", "--mount", "sh", "-c", confine, "sh", "setpriv", "--reuid=nobody",
        "--regid=nogroup", "--clear-groups", f"--inh-caps={CAPABILITIES}",
        f"--ambient-caps={CAPABILITIES}", "env", "HOME=/", "RUNTIME_DIRECTORY=/run",
        *IN_ORDER, "dpdk-testpmd", *SMALL, "-a", guest.pci, "-d", install_plugin(guest), ALL,
        "--", *TESTPMD])
    process.expect(PROMPT)
    device = Device(guest.telemetry(), guest.pci)
    device.wait_xstats(diagnosed_errors=0, device_present=1)
    until(lambda: not device.counters()["port_rx_crc_errors_phy"]["stale"])
    guest.model(CRC_ERRORS)
    device.wait_xstats(diagnosed_link_errors=1)
    assert device.get("diagnose")["diagnoses"]["0"]["cause"] == "link_errors"
    process.close_input()
    assert process.wait() == 0, process.output


def test_with_only_dev_it_joins_net_mlx5s_port_and_keeps_it(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.link_up()}", eal=["-a", guest.pci],
                  own=["--rxq=16", "--txq=16", "--rxd=64", "--txd=128"])
    assert app.device.telemetry("/ethdev/list") == [0] and app.device.info()["port"] == "attach"
    # /ethdev/xstats drops what goes past 256 entries, and 16 queues take the most that any do.
    assert len(app.xstats()) == len(app.device.xstats()) and "qp_errors" in app.xstats()
    app.command("port stop 0")
    assert "now restricted" in app.command("flow isolate 0 true") and "qp_errors" in app.xstats()
    app.command("port detach 0")
    assert app.device.info()["port"] == "none"
    app.command(f"port attach {guest.pci}")
    app.command("port start 0")
    guest.model("health syndrome 8")
    app.device.wait_xstats(diagnosed_nic_errors=1)
    app.quit()
