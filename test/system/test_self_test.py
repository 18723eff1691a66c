# SPDX-License-Identifier: BSD-3-Clause

"""doctor --self-test finds each of the model's switches as it is set, and leaves nothing behind."""

import json
import signal
import subprocess

import pytest

WRITE = ["--write"]
TAKE = ["--write", "--take-tracer"]
CHATTY = "trace forever rate=200"
NOT_TRIED = "not tried"
AS_IT_WAS = {"tracing": 0, "owned": 0, "mtim_level": 2, "mtim_mask": 0, "objects": 0,
             "foreign_writes": 0, "live_keys_destroyed": 0, "dma_faults": 0, "counter_clears": 0}


@pytest.fixture
def command(tool, tmp_path):
    def make(*lines):
        scenario = tmp_path / "scenario"
        scenario.write_text("\n".join(lines) + "\n")
        return [tool, "doctor", "--self-test", "--dev", "model", "--scenario", scenario]
    return make


def examine(output):
    """The results by name, and the model's state, which must be as it was."""
    report = json.loads(output)
    assert "software model" in report["setting"]["model"]
    for finding in report["findings"]:
        assert finding["result"] != NOT_TRIED or finding["detail"], finding
    state = report["model_state"]
    assert {name: state[name] for name in AS_IT_WAS} == AS_IT_WAS
    return {finding["name"]: finding["result"] for finding in report["findings"]}, state


def run(command, flags, status=0):
    result = subprocess.run([*command, "--json", *flags], capture_output=True, timeout=200)
    assert result.returncode == status, result.stderr
    return examine(result.stdout)


# A line of a scenario; a finding; its result with that line, and without.
SWITCHES = [
    ("set access_register_user off", "access_register_user", "no", "yes"),
    *((f"set register_{name} refused", f"read_{name}", "no", "yes")
      for name in ("mcam", "mtrc_cap", "mtrc_conf", "mtrc_ctrl", "mtrc_stdb", "mtim", "ppcnt")),
    *((f"set {name} off", name, "no", "yes")
      for name in ("tracer", "mtim", "core_dump", "trace_to_memory", "event_cap", "vnic_counters",
                   "congestion_counters")),
    *((f"offer {event} off", f"event_{event}", "no", "yes")
      for event in ("0x26", "0x22", "0x16", "0x17")),
    ("set trc_ver 0", "trc_ver", "0", "1"),
    ("set log_max_trace_pages 3", "log_max_trace_pages", "3", "12"),
    ("set trace_clock_offset 1000000000000", "same_clock", "no", "yes"),
    ("set ownership function\nowner kernel", "ownership", "function", NOT_TRIED),
]


@pytest.mark.parametrize("line, name, changed, usual", SWITCHES)
def test_reading_finds_each_switch(command, line, name, changed, usual):
    for lines, expected in (([line], changed), ([], usual)):
        results, state = run(command(*lines), [])
        assert results[name] == expected
        assert state["register_writes"] == state["owner_requests"] == 0


@pytest.mark.parametrize("lines, flags, expected", [
    ([], WRITE, {"write_mtim": "yes", "q_counters": "yes", "write_mtrc_cap": NOT_TRIED}),
    (["set register_mtim read_only"], WRITE, {"write_mtim": "no"}),
    (["set registers refused"], TAKE, {"write_mtim": NOT_TRIED, "write_mtrc_cap": NOT_TRIED}),
    (["set registers read_only"], TAKE, {"write_mtrc_cap": "no", "granted": NOT_TRIED}),
    (["set register_mtrc_conf read_only"], TAKE, {"write_mtrc_conf": "no", "ownership": "uid"}),
    (["set register_mtrc_ctrl read_only", "set ownership function"], TAKE,
     {"write_mtrc_ctrl": "no", "ownership": "function"}),
    (["owner kernel"], TAKE, {"granted": "no"}),
    (["owner sibling", "set takeover on"], TAKE, {"granted": "no"}),
    (["owner kernel", "set ownership function"], TAKE, {"write_mtrc_cap": NOT_TRIED}),
    (["owner kernel", "set takeover on", CHATTY], TAKE,
     {"granted": "yes", "write_mtrc_conf": "yes", "write_mtrc_ctrl": "yes", "silent": "no",
      "write_core_dump": "yes", "tracer_event": "yes", "needs_arming": "no", "decodes": "yes"}),
    (["set silent on", "set access vfio", CHATTY], TAKE,
     {"silent": "yes", "decodes": "yes", "tracer_event": "yes", "partial_block": "no",
      "health_counter": "yes"}),
    (["set needs_arming on", "set register_core_dump read_only", CHATTY], TAKE,
     {"needs_arming": "yes", "write_core_dump": "no"}),
    (["set last_block torn", "wait tracing", "trace 100 unknown"], TAKE,
     {"partial_block": "yes", "decodes": "no"}),
    (["set access vfio", "health stall"], WRITE, {"health_counter": "no"}),
])
def test_writing_finds_each_switch(command, lines, flags, expected):
    results, _ = run(command(*lines), flags)
    assert {name: results[name] for name in expected} == expected
    assert results["undone"] == "yes"


def test_write_alone_leaves_the_kernel_its_tracer(command):
    _, state = run(command("owner kernel", "set takeover on"), WRITE)
    assert (state["owner"], state["owner_requests"]) == ("kernel", 0)


def test_a_device_without_devx_still_gets_its_table(command):
    results, _ = run(command("set devx off"), TAKE, status=1)
    assert results.pop("devx") == "no" and set(results.values()) == {NOT_TRIED}


def test_a_change_that_cannot_be_undone_is_reported(command):
    lines = command("when mtim_writes fail opcode=0xb0c count=forever")
    result = subprocess.run([*lines, "--json", *WRITE], capture_output=True, timeout=200)
    report = json.loads(result.stdout)
    undone = next(row["result"] for row in report["findings"] if row["name"] == "undone")
    restored = report["model_state"]["mtim_level"] == AS_IT_WAS["mtim_level"]
    assert (undone, result.returncode) == ("no", 1) or (restored and undone == "yes")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_gives_the_tracer_back(command, number):
    with subprocess.Popen([*command("set silent on"), "--json", *TAKE], stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert b"running the tracer" in process.stderr.readline()
        process.send_signal(number)
        process.send_signal(number)
        output, _ = process.communicate(timeout=200)
    results, state = examine(output)
    assert (results["undone"], state["trace_starts"], process.returncode) == ("yes", 1, -number)


def test_the_text_is_a_markdown_table(command):
    text = subprocess.check_output(command("set registers refused"), text=True, timeout=200)
    rows = [line.split(" | ") for line in text.splitlines() if line.startswith("| ")]
    assert {len(row) for row in rows} == {4}
    mcam = next(row for row in rows if row[0].strip("| ") == "read_mcam")
    assert mcam[2].strip() == "no" and "syndrome 0x" in mcam[3]


def test_a_bad_scenario_is_bad_use(command):
    result = subprocess.run(command("set nonsense on"), capture_output=True, timeout=200)
    assert result.returncode == 2 and b"nonsense" in result.stderr
