# SPDX-License-Identifier: BSD-3-Clause

"""The tracer's whole life on the model, with the model's switches set both ways."""

import json
import re
import subprocess

import pytest
from plugin import read_trace, trace_options, until

FAST = "interval_ms=20"
EVENTS = pytest.mark.parametrize("events", ["on", "off"], ids=["event", "no_event"])


def numbered(first, last):
    return [f"model message {n}" for n in range(first, last + 1)]


def assert_harmless(device):
    tallies = device.tallies()
    assert [tallies[fault] for fault in ("foreign_writes", "live_keys_destroyed",
                                         "dma_faults")] == [0, 0, 0]


@pytest.mark.parametrize("switch", [
    "set trc_ver 0", "offer tracer off", "set event_cap off", "set needs_arming on",
    "set ownership function", "set log_max_trace_pages 3", "clock set 0x1fffffffff0000",
    "set access vfio\nset registers refused",
])
def test_messages_arrive_whatever_the_device_is_like(testpmd, switch):
    device = testpmd(scenario=f"{switch}\nwait tracing\ntrace 300 rate=3000").device()
    device.wait_xstats(fw_trace_messages=300, fw_trace_gaps=0)
    assert device.messages() == numbered(1, 300)
    assert device.tracer_states() == ["starting", "owner"]
    assert_harmless(device)


@pytest.mark.parametrize("switch, reason", [
    ("registers refused", "firmware refused"),
    ("registers read_only", "MTRC_CAP"),
    ("register_mtrc_stdb refused", "MTRC_STDB"),
    ("register_mtrc_conf refused", "MTRC_CONF"),
    ("access_register_user off", "regist"),
    ("tracer off", "MTRC_CAP"),
    ("trace_to_memory off", "cannot trace to memory"),
])
def test_a_refused_tracer_leaves_the_rest_working(testpmd, switch, reason):
    device = testpmd(FAST, f"set {switch}", service=False).device()
    info = device.info()
    assert info["tracer"] == "refused" and reason in info["tracer_reason"]
    assert info["sources"]["own_trace"] == info["tracer_reason"]
    refused = device.tallies()["commands_refused"]
    for count in range(1, 4):
        device.model("qp_error remote_op", "counter add cq_overrun 1")
        device.wait_xstats(qp_errors=count, vnic_cq_overrun=count)
    assert (device.tallies()["commands_refused"], device.tallies()["owned"]) == (refused, 0)
    assert "cannot dump" in device.ask("trigger_dump")["error"]


def test_the_kernel_source_needs_a_kernel(testpmd):
    info = testpmd("trace=kernel", service=False).device().info()
    assert info["tracer"] == "refused" and "give trace=own" in info["tracer_reason"]


@EVENTS
@pytest.mark.parametrize("holder", ["kernel", "sibling"])
def test_a_held_tracer_is_left_alone_until_it_is_released(testpmd, holder, events):
    device = testpmd(FAST, f"owner {holder}").device()
    until(lambda: device.tallies()["owner_requests"] >= 3)
    assert device.info()["tracer"] == "waiting" and device.tallies()["owner"] == holder
    device.model(f"owner none event={events}")
    device.wait_tracer("owner")
    device.model("trace 5")
    device.wait_xstats(fw_trace_messages=5, fw_trace_gaps=0)
    assert_harmless(device)


def test_an_event_alone_is_enough_to_win_the_tracer(testpmd):
    device = testpmd("interval_ms=3600000", "owner sibling").device()
    device.model("owner none")
    device.wait_tracer("owner")


def test_an_owner_bit_that_we_did_not_set_is_someone_elses(testpmd):
    app = testpmd(f"trace=own,{FAST}", "set ownership function\nowner kernel")
    device = app.device()
    assert device.info()["tracer"] == "waiting"
    assert "we did not ask" in device.info()["tracer_reason"]
    commands = device.tallies()["commands"]
    until(lambda: device.tallies()["commands"] > commands + 50)
    assert device.tallies()["register_writes"] == 0


@EVENTS
def test_ownership_is_lost_and_won_back(testpmd, events):
    device = testpmd(FAST, "wait tracing\ntrace 5").device()
    device.wait_xstats(fw_trace_messages=5)
    device.model(f"owner tool event={events}")
    device.wait_tracer("waiting")
    device.model("strings update event=off", f"owner none event={events}")
    device.wait_tracer("owner")
    device.model("trace 1")
    device.wait_xstats(fw_trace_messages=6, fw_trace_gaps=1)
    assert device.messages() == numbered(1, 5) + ["model message 6, strings 1, written for 1"]
    assert device.tracer_states() == ["starting", "owner", "waiting", "owner"]
    assert_harmless(device)


@EVENTS
@pytest.mark.parametrize("change", ["strings update", "strings update same_size", "live_patch",
                                    "live_patch same_size"])
def test_no_message_is_decoded_against_the_wrong_strings(testpmd, change, events):
    device = testpmd(scenario="wait tracing\ntrace forever rate=2000").device()
    for update in 1, 2:
        device.model(f"{change} event={events}")
        device.wait_record("fw", msg=re.compile(f"strings {update}, written for {update}$"))
    device.model("trace stop")
    device.wait_xstats(fw_trace_messages=device.tallies()["messages"], fw_trace_gaps=2)
    for record in device.records("traces", "fw"):
        assert record["unknown_string"] or re.fullmatch(
            r"model message \d+(, strings (\d), written for \2)?", record["msg"]), record
    assert device.tracer_states()[2:] == ["reloading", "owner"] * 2
    assert device.info()["fw_ver"] == ("22.39.1004" if "patch" in change else "22.39.1002")
    assert_harmless(device)


def test_an_overrun_leaves_one_gap_in_all_three_outputs(testpmd, tmp_path):
    app = testpmd("trace_size=4K", service=False, eal=trace_options(tmp_path))
    device = app.device()
    until(lambda: device.model("trace 3000") or device.xstats()["fw_trace_gaps"])
    last = device.tallies()["messages"]
    device.wait_record("fw", msg=f"model message {last}")
    records = [record for record in device.records("traces") if not record.get("unknown_string")
               and not record.get("incomplete")]
    gaps = [record["seq"] for record in records if record["kind"] == "gap"]
    expected, after_gap = 1, False
    for record in records:
        if record["kind"] == "gap":
            assert record["cause"] == "trace_overrun" and not after_gap
            after_gap = True
            continue
        number = int(record["msg"].split()[-1])
        assert number > expected if after_gap else number == expected
        expected, after_gap = number + 1, False
    assert device.xstats()["fw_trace_gaps"] == len(gaps)
    app.quit()
    assert [event["seq"] for event in read_trace(tmp_path, "gap")] == gaps


@pytest.mark.parametrize("last_block", ["unwritten", "torn"])
def test_an_unfinished_last_block_is_normal(testpmd, last_block):
    device = testpmd(FAST, f"set last_block {last_block}\nwait tracing\ntrace 25").device()
    until(device.messages)
    assert device.messages() == numbered(1, len(device.messages())) != numbered(1, 25)
    device.model("trace stop")
    device.wait_xstats(fw_trace_messages=25, fw_trace_gaps=0)
    assert device.info()["sources"]["own_trace"] == "ok"


def test_trace_rate_limits_a_flood_and_counts_what_it_drops(testpmd):
    device = testpmd("trace_rate=100", "wait tracing\ntrace 1000").device()
    gap = device.wait_record("gap", cause="trace_rate")
    device.wait_xstats(fw_trace_messages=100, fw_trace_rate_dropped=900, fw_trace_gaps=1)
    assert gap["dropped"] == 900 and device.messages() == numbered(1, 100)
    device.model("trace 1")
    device.wait_xstats(fw_trace_messages=101)


@pytest.mark.parametrize("ending", ["quit", "kill"])
def test_a_capture_replays_what_was_delivered(testpmd, tool, tmp_path, ending):
    capture = tmp_path / "capture"
    app = testpmd(f"capture={capture}", "wait tracing\ntrace sample\ntrace 500 interleave=3")
    device = app.device()
    device.wait_xstats(fw_trace_messages=505)
    device.model("strings update")
    until(lambda: device.tracer_states()[2:] == ["reloading", "owner"])
    device.model("trace 5")
    device.wait_xstats(fw_trace_messages=510)
    delivered = [(record["timestamp"], record["msg"]) for record in device.records("traces", "fw")]

    def replay():
        text = subprocess.run([tool, "decode", capture], capture_output=True, text=True).stdout
        return [(int(ticks, 16), message) for ticks, message
                in re.findall(r"(?m)^\[0x(\w+)\] \d \[0x\w+\] (.*)$", text)]

    until(lambda: len(replay()) == 510)
    getattr(app, ending)()
    assert replay() == delivered
    assert capture.stat().st_mode & 0o777 == 0o600


def test_the_mask_and_level_are_set_only_when_given(testpmd):
    quiet = testpmd(scenario="set silent on\nwait tracing\ntrace 5", service=False).device()
    until(lambda: quiet.tallies()["messages_unheard"] == 5)
    assert (quiet.tallies()["mtim_writes"], quiet.info()["tracer"]) == (0, "owner")
    loud = testpmd("trace_mask=0x21,trace_level=debug", service=False,
                   scenario="set silent on\nwait tracing\ntrace 5 level=debug").device()
    loud.wait_xstats(fw_trace_messages=5)
    assert (loud.tallies()["mtim_mask"], loud.tallies()["mtim_level"]) == (0x21, 0)


def test_firmware_without_mtim_says_so_and_traces_all_the_same(testpmd):
    device = testpmd("trace_level=info", "set mtim off", service=False).device()
    assert "MTIM" in device.info()["sources"]["trace_mask"]
    assert device.info()["tracer"] == "owner"


def test_a_refusal_without_a_status_is_still_blamed_on_the_firmware(testpmd):
    device = testpmd(scenario="set plain_errno on\nset registers refused", service=False).device()
    device.wait_tracer("refused")
    assert re.search("firmware refused read of MCAM.*Linux 5.18", device.info()["tracer_reason"])


def test_a_dump_follows_its_cursor(testpmd):
    device = testpmd(scenario="wait tracing\ntrace 5").device()
    device.wait_xstats(fw_trace_messages=5)
    cursor = device.get("trigger_dump")["cursor"]
    outcome = until(lambda: (reply := device.get("dump"))["finished"] == 1 and reply)
    assert len(device.messages(outcome["cursor"])) == 10 and not device.messages(outcome["end"])
    device.wait_xstats(fw_trace_messages=15)
    lines = device.messages(cursor)
    assert (len(lines), lines[0], lines[-1]) == (10, "core dump 1: begin", "core dump 1: end")


def test_firmware_that_cannot_dump_says_so(testpmd):
    device = testpmd(scenario="set core_dump off", service=False).device()
    device.get("trigger_dump")
    device.wait_record("notice", text=re.compile("the dump failed"))
    assert "no core dump" in device.get("dump")["refusal"]


@pytest.mark.parametrize("arguments, dumps", [("", 0), (",auto_dump=3600", 1)])
def test_automatic_dumps_are_off_by_default_and_limited(testpmd, arguments, dumps):
    device = testpmd(FAST + arguments).device()
    for syndrome in 1, 7, 8:
        device.model(f"health syndrome {syndrome}", "trace 1")
        device.wait_xstats(fw_health_syndrome=syndrome)
    device.wait_xstats(fw_trace_messages=3 + 10 * dumps)
    assert device.tallies()["core_dumps"] == dumps


def test_the_last_words_of_hung_firmware_arrive(testpmd):
    device = testpmd(FAST).device()
    device.model("hang", "trace 5")
    device.wait_xstats(fw_trace_messages=5)
    assert device.tallies()["commands_hung"] == 1


def test_each_change_of_state_is_in_the_journal_up_to_the_close(testpmd, tool):
    app = testpmd()
    app.quit()
    shown = subprocess.run([tool, "show", "--json", app.journal()], check=True,
                           capture_output=True, text=True).stdout
    records = json.loads(shown)["records"]
    assert [record["to"] for record in records if record["kind"] == "tracer"] == [
        "starting", "owner", "off"]
