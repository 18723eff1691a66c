# SPDX-License-Identifier: BSD-3-Clause

"""xstats, telemetry and rte_trace, held against each other and against the model."""

import json
import re
import subprocess
import time

import pytest
from plugin import PATIENCE, read_trace, trace_options, until

LONG = "0123456789" * 51
EVIDENCE = f"""
wait tracing
trace 1000
message "{LONG}"
message "<b>\\"quoted\\" \\\\ \\e[31m\\xff\\t%d" 7
trace 3 unknown
trace 2 incomplete
trace 1 lost
trace stop
qp_error remote_access vendor=0x88 flushes=5
qp_error local_length side=responder
event port_change 1
health syndrome 7
"""


@pytest.mark.parametrize("service", [True, False], ids=["lcore", "thread"])
@pytest.mark.parametrize("access", ["kernel", "vfio"])
def test_the_three_outputs_agree(testpmd, tmp_path, service, access):
    app = testpmd("interval_ms=20", f"set access {access}" + EVIDENCE, service=service,
                  eal=trace_options(tmp_path))
    device = app.device()
    xstats = device.wait_xstats(fw_trace_messages=1008, qp_errors=2, qp_errors_flushed=5,
                                device_events=1, fw_health_syndrome=7, diagnosed_nic_errors=1)
    assert device.info()["service"] == ("lcore" if service else "thread")
    assert app.xstats() == xstats
    assert {name: value for name, value in xstats.items() if name.startswith("qp_errors_")
            and value} == {"qp_errors_remote_access": 1, "qp_errors_local_length": 1,
                           "qp_errors_flushed": 5}
    assert (xstats["fw_trace_unknown_strings"], xstats["fw_trace_incomplete"],
            xstats["fw_trace_gaps"], xstats["device_is_model"]) == (3, 2, 0, 1)
    assert xstats["fw_trace_lost"] >= 1

    messages = device.messages()
    assert messages[:1000] == [f"model message {n}" for n in range(1, 1001)]
    assert messages[1000:1002] == [LONG, r'<b>"quoted" \ \x1b[31m\xff\x097']
    assert [(error["cause"], error["side"], error["flushes"]) for error in device.errors()] == [
        ("remote_access", "requester", 5), ("local_length", "responder", 0)]
    records = device.records()
    app.quit()

    events = {event["seq"]: event for event in read_trace(tmp_path)}
    traced = [record for record in records if record["kind"] not in ("reading", "notice")
              and (record["kind"] != "counter" or record["seq"] in events)]
    assert {record["kind"] for record in traced} >= {
        "fw", "qp_error", "event", "health", "tracer", "diagnosis"}
    for record in traced:
        event = events[record["seq"]]
        own = {name: value for name, value in event.items()
               if name not in ("cpu_id", "name", "counter") and value != -1}
        assert own == {name: record.get(name) for name in own}
        assert record["model"] == 1
    assert [seq for seq in events if seq <= records[-1]["seq"]] == [r["seq"] for r in traced]
    for kind, count in ("fw", 1008), ("qp_error", 2):
        assert sum(event["kind"] == kind for event in events.values()) == count


def test_the_default_scenario_shows_messages_and_an_error(testpmd):
    app = testpmd(scenario=None)
    app.device().wait_xstats(fw_trace_messages=5, qp_errors=1, qp_errors_flushed=3)
    app.expect(r"nicdiag: net_nicdiag0: \[model\] .*remote_access")
    assert "no service core" not in app.output


def test_without_a_service_core_it_says_so_once(testpmd):
    app = testpmd(scenario=None, service=False)
    app.device().wait_xstats(fw_trace_messages=5, qp_errors=1)
    app.quit()
    assert app.output.count("no service core") == 1


def test_a_reset_clears_counts_but_neither_gauges_nor_the_device(testpmd):
    app = testpmd("interval_ms=20", "counter set cq_overrun 9\nhealth syndrome 1\nwait tracing\n"
                                    "trace 10\nqp_error remote_op")
    device = app.device()
    device.wait_xstats(fw_trace_messages=10, qp_errors=1, vnic_cq_overrun=9, fw_health_syndrome=1)
    app.command("clear port xstats 0")
    device.wait_xstats(fw_trace_messages=0, qp_errors=0, vnic_cq_overrun=0, fw_health_syndrome=1,
                       device_present=1)
    device.model("trace 3", "counter add cq_overrun 2")
    device.wait_xstats(fw_trace_messages=3, vnic_cq_overrun=2)
    assert device.counters()["vnic_cq_overrun"]["value"] == 11
    assert device.tallies()["counter_clears"] == 0


def test_reading_sends_no_command(testpmd):
    app = testpmd("interval_ms=3600000,trace=off")
    device = app.device()
    start, before = time.monotonic(), device.tallies()["commands"]
    for _ in range(20):
        device.xstats(), device.counters(), device.health(), device.records()
    # At any interval, one command a second checks that the firmware still answers.
    assert 0 < before <= device.tallies()["commands"] <= before + 1 + time.monotonic() - start


def test_a_cursor_gives_each_record_once_and_tells_what_was_missed(testpmd):
    device = testpmd("trace_size=2M", "wait tracing\ntrace 10").device()
    device.wait_xstats(fw_trace_messages=10)
    cursor = device.get("traces")["cursor"]
    assert device.get("traces", cursor)["count"] == 0
    device.model("trace 9000")
    device.wait_xstats(fw_trace_messages=9010)
    reply = device.get("traces", cursor)
    kept = device.messages(cursor)
    assert len(kept) >= 8192 and reply["missed"] == 9000 - len(kept) and reply["more"] == 1
    assert kept == [f"model message {n}" for n in range(9011 - len(kept), 9011)]


def test_a_cursor_tells_one_run_from_the_next(testpmd):
    first = testpmd(scenario="wait tracing\ntrace 5")
    first.device().wait_xstats(fw_trace_messages=5)
    cursor = first.device().get("traces")["cursor"]
    first.quit()
    device = testpmd(scenario="wait tracing\ntrace 2", directory=first.directory).device()
    device.wait_xstats(fw_trace_messages=2)
    reply = device.get("traces", cursor)
    assert (reply["restarted"], reply["count"]) == (1, 2)


def test_a_reply_full_of_escapes_is_never_cut(testpmd):
    text = '\\"\\\\' * 250
    device = testpmd(scenario=f'wait tracing\ntrace 100 text="{text}"').device()
    device.wait_xstats(fw_trace_messages=100)
    assert device.messages() == ['"\\' * 250] * 100


def test_bad_telemetry_arguments_get_an_error(testpmd):
    app = testpmd()
    for command, cause in [
        ("info,nosuch", "no device 'nosuch'"),
        ("info,\udcff\x1b", r"no device '\xff\x1b'"),
        ("info,net_nicdiag0,1", "takes only a device's name"),
        ("traces,net_nicdiag0,banana", "'banana' is not the cursor"),
        ("errors,net_nicdiag0,-1", "'-1' is not the cursor"),
        ("counters,net_nicdiag0,9999", "'9999' is not the 'next'"),
        ("model,net_nicdiag0,frobnicate", "frobnicate"),
        ("health," + "x" * 900, "no device 'xxx"),
    ]:
        assert cause in app.telemetry(f"/nicdiag/{command}")["error"]
    assert app.telemetry("/nicdiag/info")["name"] == "net_nicdiag0"
    assert app.telemetry("/nicdiag/info, net_nicdiag0\r\n")["name"] == "net_nicdiag0"


def test_the_stock_telemetry_client_gets_an_answer(testpmd):
    app = testpmd(scenario=None)
    app.device().wait_xstats(qp_errors=1)
    output = subprocess.run(["dpdk-telemetry.py"], input="/nicdiag/errors,net_nicdiag0\n",
                            env=app.environment, capture_output=True, text=True, check=True).stdout
    reply = json.loads(output.splitlines()[-1])["/nicdiag/errors"]
    assert reply["records"]["0"]["cause"] == "remote_access"


def test_a_storm_of_errors_does_not_fill_the_log(testpmd):
    app = testpmd(scenario="wait qps\nqp_error remote_op count=2000 eqe=off")
    app.device().wait_xstats(qp_errors=2000)
    app.quit()
    logged = len(re.findall(r"\] (?:qp_error )?remote_op on", app.output))
    suppressed = sum(map(int, re.findall(r"(\d+) more qp_error records", app.output)))
    assert logged < 30 and logged + suppressed == 2000


@pytest.mark.parametrize("drift", ["0", "5000", "5000 slow"])
def test_messages_have_wall_clock_time_and_drift_is_tracked(testpmd, drift):
    device = testpmd(scenario=f"set trace_clock_offset 999999999999\nclock drift {drift}").device()
    ppm = {"0": 0, "5000": 5000, "5000 slow": -5000}[drift]
    until(lambda: abs(int(device.info().get("clock_drift_ppb", 10**9)) / 1000 - ppm) < 200,
          device.info)
    device.model("trace 1", "trace 1 unreliable")
    device.wait_xstats(fw_trace_messages=2)
    exact, unreliable = device.records("traces")
    # The device's clock is 1,000 s off, so only a converted time can be near the arrival's.
    assert abs(exact["time_ns"] - unreliable["time_ns"]) < PATIENCE * 1e9
    assert (exact["approximate"], unreliable["approximate"]) == (0, 1)
