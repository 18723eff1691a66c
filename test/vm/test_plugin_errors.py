# SPDX-License-Identifier: BSD-3-Clause

"""An application's own errors: real ones on Soft-RoCE, and DevX events through the kernel."""

import json

import pytest
from guest_application import Application, Testpmd
from plugin import Device, until

# Soft-RoCE has no local length status: a receive that is too short fails as a bad request.
EXPECTED = [("remote_access", "requester"), ("local_qp_op", "responder"),
            ("retry_exceeded", "requester"), ("rnr_retry_exceeded", "requester")]


def test_the_example_provokes_four_errors_on_soft_roce(guest, build):
    guest.reset(driver=None)
    name = guest.soft_roce()
    app = Application(guest, build / "doc/examples/rdma_errors", f"dev={name},interval_ms=100",
                      [name, "1"], traced=True)
    for cause, _ in EXPECTED:
        app.process.expect(cause)
    device = app.connect()
    device.wait_xstats(qp_errors=4, qp_errors_flushed=12,
                       **{f"qp_errors_{cause}": 1 for cause, _ in EXPECTED})
    errors = device.errors()
    assert [(error["cause"], error["side"]) for error in errors] == EXPECTED
    assert [error["flushes"] for error in errors] == [3] * 4
    assert not any(error["model"] or "vendor_meaning" in error and error["vendor_meaning"]
                   != "unknown" for error in errors)

    [theirs] = json.loads(guest.check(f"rdma --json statistic show link {name}/1"))
    counters = {f"rdma_port_{key}": value for key, value in theirs.items()
                if key not in ("ifname", "ifindex", "port")}
    assert counters["rdma_port_retry_exceeded_err"] and counters["rdma_port_retry_rnr_exceeded_err"]
    device.wait_xstats(**counters)
    app.quit()
    assert [(event["cause"], event["side"]) for event in app.trace("qp_error")] == EXPECTED
    assert [event["flushes"] for event in app.trace("flushes")] == [3] * 4


@pytest.mark.slow
def test_a_failed_qp_is_found_by_a_watch_and_by_another_process(guest, build):
    guest.reset(driver=None)
    name = guest.soft_roce()
    scanner = Testpmd(guest, f"dev={name},qp_scan=100")
    other = guest.start([build / "test/vm/own_objects", "--no-huge", "-m", "64",
                         "--no-pci", "--file-prefix=other",
                         f"--vdev=net_nicdiag0,dev={name},interval_ms=100", "--", "verbs", name])
    pid, qpn = map(int, other.expect(r"pid (\d+) qp (\d+)").groups())
    other.expect(f"error qp_scan {qpn}")
    error = scanner.device.wait_record("qp_error", qpn=qpn)
    assert [error[key] for key in ("source", "pid", "owner", "qp_type", "peer_qpn")] == [
        "qp_scan", pid, "own_objects", "rc", 0x123]
    [watched] = Device(guest.telemetry("other")).errors()
    assert watched["peer"].endswith("192.0.2.1")
    other.close_input()
    assert other.wait() == 0, other.output
    assert scanner.device.xstats()["qp_errors"] == 1
    scanner.quit()


@pytest.mark.slow
def test_a_scan_says_nothing_of_connections_that_are_closed(guest):
    guest.reset(driver=None)
    name = guest.soft_roce()
    guest.check("modprobe rdma_ucm")
    scanner = Testpmd(guest, f"dev={name},qp_scan=100")
    guest.start("exec rping -s -P -a 192.0.2.1")
    until(lambda: "LISTEN" in guest.check("rdma resource show cm_id"))
    for _ in range(10):
        guest.check("rping -c -a 192.0.2.1 -C 20")
    assert scanner.device.info()["sources"]["qp_scan"] == "ok"
    assert scanner.device.xstats()["qp_errors"] == 0
    scanner.quit()


@pytest.mark.slow
def test_devx_events_arrive_through_the_kernel_until_unwatched(guest, build):
    guest.reset()
    name = guest.check(f"ls /sys/bus/pci/devices/{guest.pci}/infiniband").strip()
    app = Application(guest, build / "test/vm/own_objects", f"dev={name}",
                      ["devx", name])
    qpn, dctn = map(int, app.process.expect(r"qp (\d+) dct (\d+)").groups())
    device = app.connect()
    guest.model(f"qp_error 2 qpn={qpn} cqe=off event=0x11")
    error = device.wait_record("qp_error", qpn=qpn)
    assert (error["source"], error["event_type"]) == ("eqe", 0x11)
    for violations in 1, 2:
        until(lambda: guest.tallies()["armed_dcts"])
        guest.model(f"key_violation dctn={dctn}")
        device.wait_record("qp_error", cause="key_violation", qpn=dctn, violations=violations)

    app.process.write("\n")
    app.process.expect("unwatched the QP")
    guest.model(f"qp_error 2 qpn={qpn} cqe=off")
    guest.model(f"key_violation dctn={dctn}")
    device.wait_record("qp_error", violations=3)
    app.quit()
    assert app.process.output.count(f"error eqe {qpn}") == 1
    assert guest.tallies()["dcts"] == 0
