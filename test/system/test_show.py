# SPDX-License-Identifier: BSD-3-Clause

"""show: saved, live and damaged journals, and the filters that it shares with watch."""

import json
import re
import subprocess

import pytest
from plugin import until
from viewer import FIXTURES, MARKUP, Viewer, WallClock, overwrite, saved_journal

# Places in a version 1 journal, from doc/journal.md.
VERSION_AT, HEADER_SIZE, ERRORS_AT, ERROR_SLOT = 8, 4096, 4722688, 256
SAVED = range(1, 32)


@pytest.fixture
def show(tool, tmp_path):
    return Viewer(tool, "show", tmp_path)


@pytest.fixture(scope="module")
def journal(tmp_path_factory):
    return saved_journal(tmp_path_factory.mktemp("show"))


def numbers(evidence):
    return [record["seq"] for record in evidence["records"]]


def test_a_version_1_journal_always_opens(show, journal):
    evidence = show.json(journal)
    expected = [json.loads(line) for line in (FIXTURES / "journal-v1.jsonl").open()]
    found = [evidence["info"], *evidence["records"]]
    assert len(found) == len(expected)
    assert [{key: entry.get(key) for key in values}
            for entry, values in zip(found, expected)] == expected
    assert {record["kind"] for record in evidence["records"]} == {
        "fw", "gap", "qp_error", "flushes", "recovery", "event", "health", "tracer", "counter",
        "notice"}
    assert (evidence["state"], evidence["damaged"]) == ("crashed", 0)


def test_a_newer_format_is_refused_by_name(show, tmp_path):
    path = saved_journal(tmp_path)
    overwrite(path, VERSION_AT, b"\x7f")
    assert "format version 127; this nicdiag reads" in show.run(path, status=2).stderr


def test_a_printable_line_per_record(show, journal):
    text = show.run(journal).stdout
    title, run, *lines = text.splitlines()
    assert "software model, not a real device" in title and "never closed" in run
    assert [int(line.split()[2]) for line in lines] == list(SAVED)
    assert lines[7] == f"2026-12-26 04:47:46.349016       8 fw       [0x80] {MARKUP}"
    assert re.search("qp_error retry_exceeded on qp 0x100.*the peer.*100 flushes$", lines[9])
    assert re.fullmatch("[ -~\n]*", text)


def test_colour_only_on_a_terminal(tool, show, journal, tmp_path):
    assert "\033[1;31mqp_error" in show.at_terminal("--qpn=0x100", journal)
    assert "\033" not in show.at_terminal("--qpn=0x100", "--json", journal)
    plain = Viewer(tool, "show", tmp_path, NO_COLOR="1")
    assert "\033" not in plain.at_terminal("--qpn=0x100", journal)


@pytest.mark.parametrize("arguments, expected", [
    ("--kind qp_error", [10, 15]),
    ("--kind Gap,event --kind health", [1, 21, 22, 31]),
    ("--qpn 0x100", [10, 20]),
    ("--qpn 259 --kind recovery", [14]),
    ("--queue-id 0", [14, 15]),
    ("--level error", [10, 15, 22]),
    ("--since 2026-12-26T04:47:47.4 --until 2026-12-26T04:47:47", [21, 22]),
    ("--since 2026-12-26T06:47:49+02:00", [31]),
    ("--since @1798260469", [31]),
    ("--until 04:47:45", [1, 2, 3, 4, 5, 6, 7]),
    ("--since 1300ms --until 1200ms", [22]),
    ("--since 2026-12-26 --until 2026-12-26", list(SAVED)),
])
def test_filters(show, journal, arguments, expected):
    assert numbers(show.json(*arguments.split(), journal)) == expected


def test_times_are_local(tool, journal, tmp_path):
    text = Viewer(tool, "show", tmp_path, TZ="JST-9").run("--since", "13:47:49", journal).stdout
    assert "UTC+0900" in text and text.splitlines()[2].startswith("2026-12-26 13:47:49.056012~")


@pytest.mark.parametrize("arguments, status, words", [
    ("--qpn 7", 1, "none of the 31 records matches"),
    ("--kind errors", 2, "none of fw, gap"),
    ("--qpn 1c4", 2, "in decimal or after 0x"),
    ("--level loud", 2, "none of error"),
    ("--since 2026-02-30", 2, "is not a time"),
    ("--since 03/04/2026", 2, "is not a time"),
    ("--since 1s --until 2s", 2, "is later than"),
    ("--device mlx5_9", 1, "is about net_nicdiag0 on model, not mlx5_9"),
    ("--ctf trace --json", 2, "not both"),
    ("another.journal", 2, "one journal"),
])
def test_refusals(show, journal, arguments, status, words):
    assert words in show.run(*arguments.split(), journal, status=status).stderr


def test_other_files_are_named_for_what_they_are(show, tmp_path):
    assert "name a journal" in show.run(status=1).stderr
    assert "No such file" in show.run("absent", status=2).stderr
    assert "not a regular file" in show.run(tmp_path, status=2).stderr
    assert "not a nicdiag journal" in show.run(FIXTURES / "capture-v1.bin", status=2).stderr


def cut_short(path):
    with open(path, "r+b") as file:
        file.truncate(ERRORS_AT + ERROR_SLOT)


@pytest.mark.parametrize("spoil, kept, words", [
    (lambda path: overwrite(path, ERRORS_AT + 60, b"!"), set(SAVED) - {10},
     ["skipped 1 damaged or missing record"]),
    (lambda path: overwrite(path, 0, bytes(HEADER_SIZE)), SAVED, ["header is damaged"]),
    (cut_short, [5, 6, 7, 8, 10, *range(23, 32)], ["cut short by 4259584 bytes", "skipped 17"]),
])
def test_a_damaged_journal_gives_its_intact_records(show, tmp_path, spoil, kept, words):
    path = saved_journal(tmp_path)
    spoil(path)
    assert numbers(show.json(path)) == sorted(kept)
    result = show.run(path)
    assert all(phrase in result.stderr for phrase in words), result.stderr
    assert "software model" in result.stdout


def test_a_journal_through_its_life(tool, testpmd):
    app = testpmd(service=False)
    show = Viewer(tool, "show", app.directory)
    app.device().wait_tracer("owner")
    for written in range(1000, 9001, 1000):
        app.device().model("trace 1000")
        app.device().wait_xstats(fw_trace_messages=written)
    text = show.run("--kind", "fw").stdout
    assert "still running" in text and "808 older records had been overwritten" in text
    assert re.findall(r"model message (\d+)", text) == [str(n) for n in range(809, 9001)]

    assert "reading" not in {record["kind"] for record in show.json()["records"]}
    assert show.json("--kind=reading")["records"]

    app.device().model("qp_error remote_op")
    app.device().wait_xstats(qp_errors=1)
    app.kill()
    assert show.json("--kind", "tracer")["state"] == "crashed"
    testpmd(service=False, directory=app.directory).quit()
    text = show.run().stdout
    assert "closed cleanly" in text and f"had a fault is in {app.journal()}.crash\n" in text
    assert "model message 9000" in show.run(f"{app.journal()}.crash").stdout


def test_every_application_is_shown_unless_one_is_chosen(tool, testpmd, tmp_path):
    elsewhere = tmp_path / "caf\u00e9.journal"
    one = testpmd(service=False)
    two = testpmd(vdevs=[f"net_nicdiag1,dev=model,journal={elsewhere}"], service=False,
                  directory=one.directory, eal=["--file-prefix=two"])
    show = Viewer(tool, "show", one.directory)
    text = show.run().stdout
    assert all(f"dpdk-testpmd, pid {app.process.pid}," in text for app in (one, two))
    assert [each["info"]["name"] for each in show.json()["devices"]] == [
        "net_nicdiag0", "net_nicdiag1"]
    for choice in "--device=net_nicdiag1", "--file-prefix=two":
        evidence = show.json(choice)
        assert evidence["info"]["pid"] == two.process.pid and "missing_bytes" in evidence
    assert "choose with --device" in show.run("--ctf=trace", status=2).stderr


def test_a_trace_has_the_records_that_pass(show, journal, tmp_path):
    show.run("--ctf=trace", "--level=error", journal)
    text = subprocess.run(["babeltrace2", tmp_path / "trace"], check=True, capture_output=True,
                          text=True).stdout
    assert re.findall(r"pmd\.net\.nicdiag\.(\w+)", text) == ["qp_error", "qp_error", "health"]


@pytest.mark.release
def test_a_step_of_the_wall_clock_changes_no_order(tool, testpmd, tmp_path):
    clock = WallClock(tmp_path)
    app = testpmd(service=False, environment=clock.environment)
    device = app.device()
    show, report, watch = (Viewer(tool, name, app.directory, **clock.environment)
                           for name in ("show", "report", "watch"))
    device.model("qp_error local_protection")
    device.wait_record("diagnosis")
    with watch.start("--json", "--interval=20", "--since=now", "--kind=qp_error") as running:
        assert running.wait_entry(event="active")["diagnosis"]["cause"] == "bad_memory_access"
        clock.step(-3600)
        device.model("qp_error local_length")
        running.wait_entry(cause="local_length")
        assert "local_protection" not in [entry.get("cause") for entry in running.entries()]
    until(lambda: len(device.records(kind="diagnosis")) >= 2)
    app.kill()

    first, second = show.json("--kind=qp_error", "--since=10m", "--until=now")["records"]
    assert first["cause"] == "local_protection" and first["time_ns"] > second["time_ns"]
    assert [each["cause"] for each in report.json()["verdict"]["findings"]] == [
        "bad_memory_access", "bad_request"]
