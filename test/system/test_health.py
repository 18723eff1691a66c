# SPDX-License-Identifier: BSD-3-Clause

"""Firmware health, device events, removal and hung firmware, on the model."""

import re

import pytest
from plugin import read_trace, trace_options, until

FAST = "interval_ms=20"
ACCESS = pytest.mark.parametrize("access", ["kernel", "vfio"])


def test_a_syndrome_reaches_every_output_once(testpmd, tmp_path):
    app = testpmd(FAST, eal=trace_options(tmp_path))
    device = app.device()
    device.wait_xstats(fw_health_ok=1, fw_health_syndrome=0)
    device.model("health syndrome 0x10 ext=0x1234 severity=2")
    device.wait_xstats(fw_health_ok=0, fw_health_syndrome=0x10)
    health = device.health()
    assert [health[key] for key in ("verdict", "synd", "ext_synd", "severity", "rfr")] == [
        "syndrome", 0x10, 0x1234, 2, 0]
    app.expect(re.escape(health["summary"]))
    device.model("health recover")
    device.wait_xstats(fw_health_ok=1, fw_health_syndrome=0)
    app.quit()
    assert [(event["verdict"], event["synd"]) for event in read_trace(tmp_path, "health")] == [
        ("ok", 0), ("syndrome", 0x10), ("ok", 0)]


def test_the_old_layout_and_a_reset_request(testpmd):
    device = testpmd(FAST, "health syndrome 1 layout=old rfr crr", service=False).device()
    health = device.wait_verdict("syndrome")
    assert health["rfr"] == 1 and "severity" not in health
    assert health["crr"] == 1 and "cold reset" in health["summary"]


@pytest.mark.parametrize("action, verdict", [
    ("stall", "stalled"), ("disabled", "disabled"), ("all_ones", "all_ones")])
def test_each_kind_of_death_is_told_apart(testpmd, action, verdict):
    device = testpmd(FAST, "set access vfio", service=False).device()
    device.model(f"health {action}")
    device.wait_record("health", verdict=verdict)
    device.wait_xstats(fw_health_ok=0, fw_health_syndrome=0)
    device.model("health recover")
    device.wait_xstats(fw_health_ok=1, device_present=1)


@ACCESS
def test_device_events_are_decoded(testpmd, access):
    events = {
        'port_change 1 data="00 00 00 00 00 00 00 00 10"': "down",
        'module data="00 02 00 03 00 00 06"': "hot|temperature",
        'temperature data="00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 01"': "chip",
        "general 5": "power",
        'general 8 data="00 00 00 01"': "reset",
        "0x24": "monitor",
        "0x25": "pps",
    }
    offers = "".join(f"offer {event.split()[0]}\n" for event in events)
    device = testpmd(scenario=f"set access {access}\n{offers}", service=False).device()
    device.model(*(f"event {event}" for event in events))
    device.wait_xstats(device_events=len(events))
    for record, words in zip(device.records("events", "event"), events.values(), strict=True):
        assert re.search(words, record["summary"], re.IGNORECASE), record
        assert len(record["raw"]) == 128


def test_under_vfio_only_the_events_that_the_device_has_are_asked_for(testpmd):
    device = testpmd(scenario="set access vfio\nset dct off\nset tracer off\nset event_cap off",
                     service=False).device()
    device.model("event port_change 4")
    device.wait_xstats(device_events=1)


def test_only_what_the_device_offers_is_subscribed_to(testpmd):
    device = testpmd(scenario="offer module off", service=False).device()
    device.model("event module", "event port_change 4")
    device.wait_xstats(device_events=1)
    assert [record["event_type"] for record in device.records("events", "event")] == [9]
    assert device.info()["sources"]["events"] == "ok"


def test_an_overflow_of_the_event_channel_is_a_gap(testpmd):
    device = testpmd(service=False).device()
    arm_dct = "commands_0x714"
    armed = device.tallies()[arm_dct]
    device.model("events overflow", "event port_change 1")
    until(lambda: device.tallies()[arm_dct] == armed + 1)
    device.wait_xstats(device_event_gaps=1, device_events=1, fw_trace_gaps=0)
    assert "dropped" not in device.wait_record("gap", cause="event_channel")


@ACCESS
def test_a_removed_device_keeps_its_values_and_resumes(testpmd, access):
    app = testpmd(FAST, f"set access {access}\ncounter set cq_overrun 5\nwait tracing\ntrace 3")
    device = app.device()
    device.wait_xstats(fw_trace_messages=3, vnic_cq_overrun=5)
    device.model("device remove")
    device.wait_tracer("no_device")
    device.wait_xstats(device_present=0, fw_health_ok=0, vnic_cq_overrun=5, fw_health_syndrome=0)
    assert device.health()["verdict"] == "removed"
    assert device.counters()["vnic_cq_overrun"]["stale"] == 1

    device.model("device return", "counter set cq_overrun 2")
    device.wait_tracer("owner")
    device.wait_xstats(device_present=1, fw_health_ok=1, vnic_cq_overrun=7, counters_stale=0)
    device.model("trace 1", "qp_error remote_op")
    device.wait_xstats(fw_trace_messages=4, qp_errors=1)
    app.expect("the device is back")
    app.quit()


@ACCESS
def test_hung_firmware_stops_neither_the_outputs_nor_the_exit(testpmd, access):
    app = testpmd(FAST, f"set access {access}")
    device = app.device()
    device.model("hang")
    device.wait_verdict("unresponsive")
    assert device.info()["hung_command"]
    device.model("qp_error remote_op", "health syndrome 7")
    device.wait_xstats(qp_errors=1, fw_health_syndrome=7)
    until(lambda: app.xstats()["counters_stale"] > 0)
    app.quit()
    assert "the command thread is left behind" in app.output


@ACCESS
def test_firmware_that_fails_every_command_is_a_fault_at_any_interval(testpmd, access):
    device = testpmd("interval_ms=60000", f"set access {access}", service=False).device()
    device.model("fail count=forever")
    device.wait_verdict("failing")
    device.wait_xstats(fw_health_ok=0, fw_health_errors=1)
    device.wait_record("diagnosis", cause="firmware_fault", active=1)
    device.model("resume")
    device.wait_xstats(fw_health_ok=1, fw_health_errors=1)


def test_counters_that_pass_their_old_values_across_a_reset_go_on(testpmd):
    names = {"rx_crc_errors_phy": "port_rx_crc_errors_phy", "cq_overrun": "vnic_cq_overrun",
             "np_cnp_sent": "cong_np_cnp_sent"}
    device = testpmd(FAST, service=False).device()
    device.model(*(f"counter set {name} 100" for name in names))
    device.wait_xstats(**dict.fromkeys(names.values(), 100))
    device.model("device reset", *(f"counter set {name} 150" for name in names))
    device.wait_xstats(**dict.fromkeys(names.values(), 250))


def test_firmware_that_hangs_at_probe_leaves_the_application_running(testpmd):
    app = testpmd(scenario="hang", before=["net_null0"], service=False)
    assert "the firmware does not answer" in app.output
    assert app.telemetry("/nicdiag/list") == []
    app.quit()
