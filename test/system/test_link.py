# SPDX-License-Identifier: BSD-3-Clause

"""Each scenario of the manual gets its diagnosis in stock testpmd, with default settings."""

from pathlib import Path

import pytest
from link import (END_SOON, active, history, readings, unseen, wait_clear, wait_first, wait_polls,
                  wait_readings)
from plugin import NAME, until

SCENARIOS = {path.stem: path
             for path in sorted((Path(__file__).parents[2] / "doc/scenarios").glob("*.scenario"))}
# These need a port that forwards, or fails to: testpmd's options, then its commands.
WITH_A_PORT = {
    "rx_ring_full": ([], []),
    "rx_no_mbuf": (["--total-num-mbufs=1025", "--rxd=1024"], ["start"]),
    "tx_stuck": (["--forward-mode=txonly"], ["start"]),
}
FAST = "interval_ms=100"


def begun(device):
    return {record["cause"] for record in history(device) if record["active"]}


def start_all(testpmd, tmp_path, access, arguments=""):
    """Runs every scenario at once, each on a model of its own."""
    def vdev(name, cause, port):
        path = tmp_path / cause
        path.write_text(f"set access {access}\n{SCENARIOS[cause].read_text()}")
        return f"{name},dev=model,port={port},scenario={path}{arguments}"

    plain = [cause for cause in SCENARIOS if cause not in WITH_A_PORT]
    app = testpmd(vdevs=[vdev(f"net_nicdiag_{cause}", cause, "diag") for cause in plain],
                  service=False)
    devices = {cause: app.device(f"net_nicdiag_{cause}") for cause in plain}
    for cause, (options, commands) in WITH_A_PORT.items():
        app = testpmd(vdevs=[vdev(NAME, cause, "data")], options=options, service=False)
        for command in commands:
            app.command(command)
        devices[cause] = app.device()
    return devices


def check_beginnings(devices):
    healthy = devices.pop("healthy")
    for cause, device in devices.items():
        until(lambda: cause in begun(device), lambda: f"{cause} in {history(device)}")
        first = next(record for record in history(device) if record["cause"] == cause)
        assert first["evidence"] and first["action"], first
    for cause, device in devices.items():
        # An effect may be seen a moment before its cause, but then ends as explained by it.
        last = {record["cause"]: record for record in history(device)}
        assert {record.get("explained_by", name) for name, record in last.items()} == {cause}
    assert not history(healthy)
    assert not {"link", "port", "module", "slot"} & unseen(healthy).keys()


def test_each_scenario_gets_its_own_diagnosis(testpmd, tmp_path):
    check_beginnings(start_all(testpmd, tmp_path, "kernel"))


@pytest.mark.slow
def test_under_vfio_too_and_each_ends_after_its_fault(testpmd, tmp_path):
    (tmp_path / "thresholds").write_text(END_SOON)
    devices = start_all(testpmd, tmp_path, "vfio", f",thresholds={tmp_path}/thresholds")
    check_beginnings(dict(devices))
    # That mempool stays too small.
    del devices["rx_no_mbuf"]
    for device in devices.values():
        until(lambda: device.tallies()["lines_pending"] == 0)
        wait_clear(device)
    assert not history(devices["healthy"])


def test_counts_go_on_across_a_reset_that_leaves_them_higher(testpmd):
    device = testpmd(FAST, "counter set rx_crc_errors_phy 100", service=False).device()
    device.wait_xstats(port_rx_crc_errors_phy=100)
    wait_polls(device, 5)
    device.model("device remove")
    device.wait_xstats(device_present=0)
    device.model("counter add rx_crc_errors_phy 150", "device return")
    device.wait_xstats(port_rx_crc_errors_phy=250, device_present=1)


def test_a_refused_register_is_unseen_and_the_rest_goes_on(testpmd):
    device = testpmd(FAST, "set register_mcia refused", service=False).device()
    assert "MCIA" in until(lambda: unseen(device).get("module"))
    assert "module_temperature" not in readings(device)
    device.model("link errors 1000")
    wait_first(device, "link_errors")


def test_what_is_done_to_a_port_on_purpose_raises_nothing(testpmd):
    app = testpmd(f"{FAST},port=data", "set wire sink\ntraffic 1000000", service=False,
                  options=["--forward-mode=txonly"])
    device = app.device()
    for lines in (["start"], ["clear port stats all", "clear port xstats all", "stop"],
                  ["port stop 0"], ["port config all txq 2", "port start 0", "start"],
                  ["stop", "port stop 0", "port start 0"]):
        for line in lines:
            app.command(line)
        wait_polls(device, 4)
    wait_polls(device, 30)
    wait_readings(device, dpdk_started=1, dpdk_tx_pending=0)
    assert readings(device)["dpdk_opackets"] > 0
    assert not history(device)


def test_pause_is_named_as_what_stopped_tx(testpmd):
    app = testpmd(f"{FAST},port=data", "set wire sink", service=False,
                  options=["--forward-mode=txonly"])
    device = app.device()
    app.command("start")
    until(lambda: readings(device).get("dpdk_opackets"))
    device.model("pause received 100")
    until(lambda: "tx_stuck" in wait_first(device, "paused_by_peer").get("effects", ""),
          lambda: f"{active(device)} with {readings(device)}")
    device.model("pause received off")
    wait_readings(device, dpdk_tx_pending=0)


def test_a_narrow_hop_and_its_errors_on_a_sysfs_tree(testpmd, tmp_path):
    root = tmp_path / "sys"
    path = root / "devices/pci0000:00"
    (root / "bus/pci/devices").mkdir(parents=True)
    hops = []
    for address, width in ("00:02.0", 4), ("01:00.0", 4), ("02:04.0", 16), ("03:00.0", 16):
        path /= f"0000:{address}"
        path.mkdir(parents=True)
        (root / "bus/pci/devices" / path.name).symlink_to(path)
        for name, text in {"max_link_width": 16, "max_link_speed": "16.0 GT/s PCIe",
                           "current_link_width": width, "current_link_speed": "8.0 GT/s PCIe",
                           "aer_dev_nonfatal": "TOTAL_ERR_NONFATAL 2", "numa_node": 1}.items():
            (path / name).write_text(f"{text}\n")
        hops.append(path)
    rdma = path / "infiniband/hca0"
    (rdma / "ports/1").mkdir(parents=True)
    (rdma / "device").symlink_to(path)
    for name, text in {"link_layer": "InfiniBand", "state": "4: ACTIVE",
                       "rate": "200 Gb/sec (4X HDR)"}.items():
        (rdma / "ports/1" / name).write_text(f"{text}\n")
    (root / "class/infiniband").mkdir(parents=True)
    (root / "class/infiniband/hca0").symlink_to(rdma)

    device = testpmd(vdevs=[f"{NAME},dev=hca0,{FAST}"], service=False,
                     environment={"SYSFS_PATH": str(root)}).device()
    assert "port's rate" in wait_first(device, "pcie_degraded")["summary"]
    wait_readings(device, pcie_width=4, pcie_speed=8000, pcie_limited_at="0000:01:00.0",
                  pcie_numa_node=1, pcie_aer_nonfatal=8, link_speed=200000)
    assert begun(device) <= {"pcie_degraded"}
    (hops[2] / "new").write_text("TOTAL_ERR_NONFATAL 3\n")
    (hops[2] / "new").replace(hops[2] / "aer_dev_nonfatal")
    wait_first(device, "pcie_errors")
    wait_readings(device, pcie_errors_at="0000:02:04.0")
