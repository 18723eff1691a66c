# SPDX-License-Identifier: BSD-3-Clause

"""port=data through real libmlx5, beside the kernel's netdev and under VFIO."""

import re

import pytest
from guest_application import Testpmd, install_plugin
from plugin import until

pytestmark = pytest.mark.slow

DRIVERS = pytest.mark.parametrize("driver", ["mlx5_core", "vfio-pci"])


def netdev_packets(guest, netdev):
    """What the kernel's own queues have received."""
    return int(guest.check(f"cat /sys/class/net/{netdev}/statistics/rx_packets"))


def passes(guest, group, *memory):
    result = guest.run([guest.build / "test/system/port/checks", "--no-pci", "--no-telemetry",
                        *memory, "--", group, f"dev={guest.pci}"], timeout=600)
    assert result.status == 0 and "[  PASSED  ]" in result.output, result.output


@DRIVERS
def test_the_bytes_sent_come_back(guest, driver):
    guest.reset(driver=driver)
    if driver == "mlx5_core":
        guest.check(f"ip link set {guest.link_up()} mtu 9000")
    passes(guest, "traffic", "--no-huge", "-m", "64")
    assert guest.tallies()["dma_faults"] == 0


def test_packet_memory_in_hugepages_that_come_and_go(guest):
    guest.reset()
    guest.link_up()
    guest.hugepages(32)
    passes(guest, "memory", "--in-memory")
    guest.hugepages(0)


def forwards_and_heals(guest, app):
    for mode in "io", "mac", "csum":
        app.command(f"set fwd {mode}")
        before = guest.tallies()["rx_packets"]
        app.command("start tx_first")
        guest.model("rx frames 32 flows=32")
        until(lambda goal=before + 1000: guest.tallies()["rx_packets"] > goal)
        app.command("stop")
    app.command("start")
    for count, line in enumerate(["tx error report=both", "rx error", "tx fatal", "rx fatal"], 1):
        guest.model(line)
        until(lambda wanted=count: guest.model("rx frames 8 flows=8")
              or len(app.device.records(kind="recovery")) == wanted)
    before = guest.tallies()["tx_packets"]
    guest.model("rx frames 32 flows=32")
    until(lambda: guest.tallies()["tx_packets"] > before + 500)
    app.command("stop")
    assert [(error["queue_type"], error["cause"]) for error in app.device.errors()] == [
        ("sq", "local_protection"), ("rq", "local_protection"), ("sq", "queue_fatal"),
        ("rq", "queue_fatal")]


def test_testpmd_takes_the_kernels_traffic_and_gives_it_back(guest):
    guest.reset()
    netdev = guest.link_up()
    guest.check(f"ip link set {netdev} address 02:12:34:56:78:9a")
    guest.hugepages(80)
    app = Testpmd(guest, f"dev={guest.pci},port=data,interval_ms=100", hugepages=True)
    assert "02:12:34:56:78:9A" in app.process.output
    assert guest.tallies()["largest_key_page"] >= 2 << 20
    guest.check(f"ip link set {netdev} address $(ethtool -P {netdev} | cut -d' ' -f3)")
    forwards_and_heals(guest, app)
    assert netdev_packets(guest, netdev) == 0

    guest.model("rx frames 300")
    dropped = guest.tallies()["rx_out_of_buffer"]
    ours = app.device.wait_xstats(rx_missed_errors=dropped)
    assert dropped > 0 and ours["rdma_port_out_of_buffer"] == 0

    seen = guest.check(["dpdk-proc-info", "-d", install_plugin(guest), "--no-pci", "--",
                        "--stats", "--show-port"])
    assert re.search(rf"RX-packets: {ours['rx_good_packets']} .*RX-bytes: +{ours['rx_good_bytes']}",
                     seen), seen
    assert "Link up at 100 Gbps" in seen
    seen = guest.check(["dpdk-proc-info", "-d", install_plugin(guest), "--no-pci", "--",
                        "--xstats"])
    assert f"\nrx_missed_errors: {dropped}\n" in seen and "\nqp_errors: 4\n" in seen

    app.command("port config mtu 0 1600")
    until(lambda: "ip link set" in app.process.output)
    app.command("port stop 0")
    guest.model("rx frames 5")
    until(lambda: netdev_packets(guest, netdev) == 5)
    for line in "port start 0", "start":
        app.command(line)
    guest.model("rx frames 5")
    until(lambda: app.device.xstats()["tx_good_packets"] > ours["tx_good_packets"] + 100)
    assert netdev_packets(guest, netdev) == 5

    guest.model("set wire sink")
    app.kill()
    guest.model("rx frames 5")
    until(lambda: netdev_packets(guest, netdev) == 10)
    guest.check("rm -f /dev/hugepages/*")
    guest.hugepages(0)


def test_testpmd_on_four_queues_under_vfio(guest):
    guest.reset(driver="vfio-pci")
    app = Testpmd(guest, f"dev={guest.pci},port=data", own=["--rxq=4", "--txq=4", "--rss-udp"])
    forwards_and_heals(guest, app)
    xstats = app.device.xstats()
    assert all(xstats[f"rx_q{queue}_packets"] > 0 for queue in range(4))
    app.quit()
    assert guest.tallies()["flow_entries"] == 0
