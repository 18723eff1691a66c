# SPDX-License-Identifier: BSD-3-Clause
"""What rte_trace keeps with DPDK's default buffer, and saving it while the application runs."""

import pytest
from plugin import read_trace, until

FLOOD = 6000


def traced(directory, *more):
    return [r"--trace=pmd\.net\.nicdiag\..*", f"--trace-dir={directory}", *more]


def of_kind(events, kind):
    return [event for event in events if event["kind"] == kind]


@pytest.mark.parametrize("mode", ["overwrite", "discard"])
def test_a_flood_erases_no_fault_and_what_is_missing_is_counted(testpmd, tmp_path, mode):
    app = testpmd("trace_size=2M,interval_ms=20", service=False,
                  eal=traced(tmp_path, f"--trace-mode={mode}"))
    device = app.device()
    device.wait_tracer("owner")
    device.model("qp_error remote_op", "health syndrome 8")
    device.wait_xstats(qp_errors=1, diagnosed_nic_errors=1)
    device.model(f"trace {FLOOD}")
    device.wait_xstats(fw_trace_messages=FLOOD)
    device.model("qp_error local_length")
    device.wait_xstats(qp_errors=2)
    app.quit()

    events = read_trace(tmp_path)
    causes = [error["cause"] for error in of_kind(events, "qp_error")]
    assert causes == ["remote_op", "local_length"]
    assert 8 in [health["synd"] for health in of_kind(events, "health")]
    assert "firmware_fault" in [found["cause"] for found in of_kind(events, "diagnosis")]
    messages = [event["msg"] for event in of_kind(events, "fw")]
    [gap] = of_kind(events, "gap")
    assert gap["cause"] == "trace_buffer" and gap["dropped"] + len(messages) == FLOOD
    assert messages[0] == "model message 1"
    assert (messages[-1] == f"model message {FLOOD}") == (mode == "overwrite")


def test_only_a_counter_that_shows_trouble_is_traced(testpmd, tmp_path):
    app = testpmd("interval_ms=20", service=False, eal=traced(tmp_path))
    device = app.device()
    device.model("counter add cq_overrun 3", "counter add np_cnp_sent 0",
                 "counter add rx_write_requests 5")
    device.wait_record("counter", name="vnic_cq_overrun")
    device.wait_record("counter", name="queue_rx_write_requests")
    app.quit()
    assert [(event["counter"], event["delta"]) for event in read_trace(tmp_path, "counter")] == [
        ("vnic_cq_overrun", 3)]


def test_a_saved_trace_outlives_a_crash(testpmd, tmp_path):
    app = testpmd(scenario=None, service=False, eal=traced(tmp_path))
    app.device().wait_xstats(qp_errors=1, fw_trace_messages=5)
    directory = app.device().get("save_trace")["directory"]
    app.kill()
    assert directory.startswith(str(tmp_path))
    events = read_trace(directory)
    assert (len(of_kind(events, "fw")), len(of_kind(events, "qp_error"))) == (5, 1)


def test_a_trace_saved_during_a_flood_is_always_readable(testpmd, tmp_path):
    """The small buffer starts again thousands of times a second."""
    app = testpmd(scenario="wait qps\nqp_error remote_op\nwait tracing\ntrace forever rate=1000000",
                  eal=traced(tmp_path, "--trace-bufsz=64K"))
    device = app.device()
    until(lambda: device.xstats()["fw_trace_messages"] > 1000)
    device.wait_xstats(qp_errors=1)
    for _ in range(25):
        events = read_trace(device.get("save_trace")["directory"])
        assert of_kind(events, "fw") and len(of_kind(events, "qp_error")) == 1


def test_so_is_one_saved_while_the_application_emits_its_own_events(program, tmp_path):
    app = program("test/system/api", "emit_events_until_killed", lcores=1, service=False,
                  vdevs=["net_nicdiag0,dev=model"],
                  eal=traced(tmp_path, "--trace=lib.eal.generic", "--trace-bufsz=16K"))
    app.expect("emitting")
    app.device().wait_xstats(qp_errors=1)
    for _ in range(50):
        assert len(read_trace(app.device().get("save_trace")["directory"], "qp_error")) == 1


def test_saving_says_why_it_cannot(testpmd, tmp_path):
    assert "--trace=" in testpmd(service=False).device().ask("save_trace")["error"]
    app = testpmd(service=False, eal=traced(tmp_path / "no/parent"))
    assert "No such file" in app.device().ask("save_trace")["error"]
