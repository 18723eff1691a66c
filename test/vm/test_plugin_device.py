# SPDX-License-Identifier: BSD-3-Clause

"""The plugin beside net_mlx5, through a rebind, without privileges, and under VFIO."""

import re

import pytest
from guest_application import Testpmd, install_plugin
from plugin import until

FAST = "interval_ms=200"
TXONLY = ["--forward-mode=txonly", "--burst=4"]


def test_attached_to_a_net_mlx5_port_that_is_sending(guest):
    guest.reset("set wire sink")
    app = Testpmd(guest, FAST, net_mlx5=",max_dump_files_num=2", own=TXONLY)
    device = app.device
    app.command("start")

    def traffic_goes_on():
        sent = guest.tallies()["tx_packets"]
        until(lambda: guest.tallies()["tx_packets"] > sent + 100)

    for line in "counter set out_of_sequence 41", "counter set cq_overrun 42", "trace 3":
        guest.model(line)
    device.wait_xstats(rdma_port_out_of_sequence=41, vnic_cq_overrun=42, fw_trace_messages=3)
    xstats = app.xstats()
    assert xstats["tx_good_packets"] > 0 and "rx_out_of_buffer" in xstats
    assert (xstats["rdma_port_out_of_sequence"], xstats["vnic_cq_overrun"]) == (41, 42)
    assert device.telemetry("/ethdev/list") == [0]
    traffic_goes_on()

    guest.model("tx error syndrome=local_protection vendor_syndrome=0x51")
    device.wait_xstats(qp_errors=1, qp_errors_local_protection=1)
    [error] = device.errors()
    assert [error[key] for key in ("source", "side", "vendor_syndrome", "port_id", "queue_id")] == [
        "net_mlx5", "requester", 0x51, 0, 0]
    assert len(error["wqe"]) == 128
    traffic_goes_on()

    # What another process with a port 0 would leave: the same name, and no error on our port.
    guest.check("cd /var/log && cp dpdk_mlx5_port_0_txq_* dpdk_mlx5_port_0_txq_0_index_7_1")
    device.wait_xstats(net_mlx5_dumps_ignored=1, qp_errors=1)

    guest.model("tx error syndrome=local_length")
    device.wait_xstats(qp_errors=2, qp_errors_local_length=1)
    until(lambda: guest.model("tx error") or "max_dump_files_num"
          in device.info()["sources"]["net_mlx5"])
    assert device.xstats()["qp_errors"] == 2

    guest.model("health syndrome 0x10 ext=0x77")
    device.wait_xstats(fw_health_syndrome=0x10, fw_health_ok=0)
    device.wait_record("health", verdict="syndrome", synd=0x10, ext_synd=0x77)
    guest.model("health recover")
    traffic_goes_on()
    app.quit()


@pytest.mark.slow
def test_the_driver_is_unbound_and_bound_again(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}")
    device = app.device
    guest.model("counter set out_of_sequence 5")
    guest.model('event port_change 1 data="00 00 00 00 00 00 00 00 10"')
    device.wait_xstats(rdma_port_out_of_sequence=5)
    device.wait_record("event", event_type=9, event_subtype=1)
    guest.unbind()
    device.wait_xstats(device_present=0, fw_health_ok=0, rdma_port_out_of_sequence=5)
    assert device.health()["verdict"] == "removed"
    guest.bind()
    device.wait_tracer("kernel")
    guest.model("counter set out_of_sequence 2")
    guest.model("trace 4")
    device.wait_xstats(device_present=1, fw_health_ok=1, rdma_port_out_of_sequence=7,
                       fw_trace_messages=4, counters_stale=0)
    app.quit()


@pytest.mark.slow
def test_without_privileges_it_says_what_is_missing(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}",
                  prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    device = app.device
    assert "fw_health_syndrome" not in device.xstats()
    assert "CAP_NET_ADMIN" in device.health()["missing"]
    assert "CAP_NET_ADMIN" in device.ask("trigger_dump")["error"]
    guest.model("health syndrome 1")
    device.wait_verdict("reported")
    guest.model("health recover")
    app.quit()


@pytest.mark.slow
def test_a_secondary_process_reads_the_xstats_and_harms_nothing(guest):
    guest.reset()
    guest.hugepages(80)
    for attached in True, False:
        app = Testpmd(guest, f"dev={guest.pci}" + ",attach=net_null0" * attached, hugepages=True,
                      eal=["--no-pci", *["--vdev=net_null0"] * attached])
        guest.model("trace 6")
        app.device.wait_xstats(fw_trace_messages=6)
        output = guest.check(["dpdk-proc-info", "-d", install_plugin(guest), "--no-pci", "--",
                              "--xstats"])
        assert re.search(r"(?m)^fw_trace_messages: 6$", output), output
        guest.model("trace 1")
        app.device.wait_xstats(fw_trace_messages=7)
        app.quit()
    guest.hugepages(0)


@pytest.mark.slow
def test_under_vfio_testpmd_outlives_bad_health_and_a_hung_command(guest):
    guest.reset("set registers refused", driver="vfio-pci")
    app = Testpmd(guest, f"dev={guest.pci},{FAST}", service=True)
    device = app.device
    assert (device.info()["access"], device.info()["tracer"]) == ("vfio", "owner")
    guest.model("trace 100")
    guest.model("event temperature")
    device.wait_xstats(fw_trace_messages=100, device_events=1)

    for action, verdict in ("syndrome 1 rfr", "syndrome"), ("stall", "stalled"):
        guest.model(f"health {action}")
        device.wait_verdict(verdict)
        guest.model("health recover")
        device.wait_verdict("ok")
    guest.model("hang")
    device.wait_verdict("unresponsive")
    guest.model("event temperature")
    device.wait_xstats(device_events=2)
    app.quit()
    assert "the command thread is left behind" in app.process.output
