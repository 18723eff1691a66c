# SPDX-License-Identifier: BSD-3-Clause

"""Stock Linux and stock net_mlx5 judge the model, with none of our driver in between."""

import re

import pytest
from guest_application import IN_ORDER, PROMPT, TESTPMD
from plugin import until


def test_mlx5_core_and_mlx5_ib_bind_and_leave_nothing_behind(guest):
    guest.reset()
    assert re.search(r"fw_ver:\s+22\.39\.1002", guest.check("ibv_devinfo"))
    reporters = guest.check(f"devlink health show pci/{guest.pci} reporter fw")
    assert "state healthy error 0" in reporters
    tallies = guest.tallies()
    assert (tallies["owner"], tallies["tracing"]) == ("driver", 1)
    guest.unbind()
    tallies = guest.tallies()
    assert (tallies["objects"], tallies["owned"], tallies["dma_faults"]) == (0, 0, 0)
    assert guest.kernel_faults() == ""


@pytest.mark.slow
def test_the_kernels_netdev_receives(guest):
    def udp_counts():
        names, values = re.findall(r"(?m)^Udp: (.*)", guest.check("cat /proc/net/snmp"))
        return dict(zip(names.split(), map(int, values.split())))

    guest.reset("set wire sink")
    netdev = guest.link_up()
    guest.check(f"ip address add 198.18.0.2/24 dev {netdev}")
    before = udp_counts()
    guest.model("rx frames 40 size=700 flows=8")
    until(lambda: udp_counts()["NoPorts"] == before["NoPorts"] + 40, udp_counts)
    assert udp_counts()["InErrors"] == before["InErrors"]
    assert int(guest.check(f"cat /sys/class/net/{netdev}/statistics/rx_bytes")) == 40 * 700


@pytest.mark.slow
def test_net_mlx5_receives_on_each_queue(guest):
    guest.reset("set wire sink")
    guest.link_up()
    guest.check("rm -rf /var/run/dpdk")
    testpmd = guest.start([*IN_ORDER, "dpdk-testpmd", "-m", "128", "--no-huge",
                           "--lcores=(0-1)@0", "-a", guest.pci, "--", *TESTPMD, "--rxq=2",
                           "--txq=2", "--rss-udp", "--forward-mode=rxonly", "--auto-start"])
    testpmd.expect(PROMPT)
    telemetry = guest.telemetry()
    guest.model("rx frames 64 size=300 flows=64")
    until(lambda: telemetry("/ethdev/stats,0")["ipackets"] == 64)
    stats = telemetry("/ethdev/stats,0")
    assert (stats["ibytes"], stats["ierrors"]) == (64 * 300, 0)
    assert all(stats["q_ipackets"][:2])
    testpmd.close_input()
    assert testpmd.wait() == 0, testpmd.output
