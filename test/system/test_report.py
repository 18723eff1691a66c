# SPDX-License-Identifier: BSD-3-Clause

"""report's verdicts, and its page as Chromium reads it."""

import json
import os
import re
import shutil
import signal
import subprocess
from html.parser import HTMLParser

import pytest
from plugin import PATIENCE, read_trace, trace_options, until
from viewer import MARKUP, Viewer, overwrite, saved_journal, stand_in


class Page(HTMLParser):
    """The document that Chromium builds: its elements, and the text of each section."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text, self.section = [], {"top": ""}, "top"
        self.feed(subprocess.run(
            ["chromium-headless-shell", *["--no-sandbox"] * (os.geteuid() == 0), "--disable-gpu",
             "--disable-background-networking", "--disable-component-update",
             f"--user-data-dir={path.parent}/browser", "--dump-dom", path.as_uri()],
            check=True, capture_output=True, text=True, timeout=2 * PATIENCE).stdout)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        if tag == "section":
            self.section = dict(attrs)["id"]
            self.text[self.section] = ""

    def handle_data(self, data):
        self.text[self.section] += data


@pytest.fixture
def report(tool, tmp_path):
    return Viewer(tool, "report", tmp_path, TZ="JST-9")


@pytest.mark.release
def test_the_page_in_chromium(report, tmp_path):
    folder = tmp_path / "<b>&"
    folder.mkdir()
    path = tmp_path / "report.html"
    report.run("-o", path, saved_journal(folder))
    page = Page(path)

    assert list(page.text)[1:] == ["verdict", "versions", "limits", "timeline", "errors", "health",
                                   "counters", "messages"]
    for section, phrases in {
        "top": ["model: overheating: "],
        "verdict": ["This is the software model", "Times are UTC", "peer_unreachable: ",
                    "Since 2026-12-26 04:47:46.749932", "queue_out_of_sequence", "17 in all"],
        "limits": ["never closed"],
        "versions": ["22.39.1002", "DPDK 22.11.11", "6.1.0", "/<b>&/saved.journal"],
        "timeline": ["retry_exceeded", "temperature"],
        "errors": ["30: 00000000 00008115 08000100 000000d0", "0x81 (129)",
                   "00: 00000800 00000202 00000001 06750140", MARKUP],
        "health": ["too hot", "30: 162703ea 00000212 0b000000 00100077"],
        "messages": [f"[0x80] {MARKUP}\n", "model message 11", "4 dropped"],
    }.items():
        assert [phrase for phrase in phrases if phrase not in page.text[section]] == []

    tags = {tag for tag, _ in page.elements}
    assert {"svg", "path"} <= tags and not tags & {"script", "img", "link", "iframe", "object"}
    assert all(value.startswith("#") for _, attributes in page.elements
               for name, value in attributes.items() if name in ("href", "src"))
    assert not re.search(r"url\(|@import|[^ -~\n]", path.read_text())


def causes(diagnoses):
    return [diagnosis["cause"] for diagnosis in diagnoses]


def test_a_version_1_journal_is_diagnosed_by_replay(report, tmp_path):
    verdict = report.json(saved_journal(tmp_path))["verdict"]
    assert causes(verdict["findings"]) == ["overheating", "peer_unreachable", "bad_memory_access"]
    assert (verdict["level"], verdict["headline"]) == ("fault", verdict["findings"][0]["title"])


def test_a_period_has_its_own_records_and_diagnoses(report, tmp_path):
    early = report.json("--until=2026-12-26T13:47:46", saved_journal(tmp_path))
    assert causes(early["diagnoses"]) == ["peer_unreachable"] and early["health_groups"] == []
    late = report.json("--since=1300ms", saved_journal(tmp_path))
    assert late["records"][0]["seq"] == 22 and "overheating" in late["verdict"]["headline"]


EQUIVALENT_LOG = """\
[  100.000000] mlx5: node7: got completion with error:
00000000 00000000 00000000 00000000
00000000 00000000 00000000 00000000
00000000 00000000 00000000 00000000
00000000 00008115 08000100 000000d0
[  101.000000] mlx5_core 0000:17:00.0: print_health_info:423:(pid 0): Health issue observed, \
unrecoverable hardware error, severity(2) CRITICAL:
[  101.000001] mlx5_core 0000:17:00.0: print_health_info:441:(pid 0): synd 0x8: \
unrecoverable hardware error
"""


def test_telemetry_report_and_explain_rank_alike(tool, testpmd, tmp_path):
    app = testpmd(service=False, eal=trace_options(tmp_path / "trace"))
    device = app.device()
    device.model("qp_error retry_exceeded")
    device.wait_record("diagnosis", cause="peer_unreachable")
    device.model("health syndrome 8 severity=2")
    device.wait_record("diagnosis", cause="firmware_fault")
    ranking = until(lambda: (found := causes(device.get("diagnose")["diagnoses"].values()))[0]
                    == "firmware_fault" and found)
    assert ranking == ["firmware_fault", "peer_unreachable"]

    report = Viewer(tool, "report", app.directory)
    assert causes(report.json()["verdict"]["findings"]) == ranking
    app.quit()
    assert causes(report.json(app.journal())["verdict"]["findings"]) == ranking
    (tmp_path / "log").write_text(EQUIVALENT_LOG)
    # A log alone cannot rule out the other usual causes, so explain lists them last.
    explained = Viewer(tool, "explain", tmp_path).json("log")["diagnoses"]
    assert causes(explained[:2]) == ranking
    assert all(other["confidence"] == "possible" for other in explained[2:])
    assert causes(event for event in read_trace(tmp_path / "trace", "diagnosis")
                  if event["active"]) == ranking[::-1]


def test_damage_is_not_taken_for_good_health(report, tmp_path):
    path = saved_journal(tmp_path)
    overwrite(path, 4096, bytes(path.stat().st_size - 4096))
    verdict = report.json(path)["verdict"]
    assert verdict["level"] == "unknown"
    assert "skipped 31 damaged or missing records" in verdict["limits"]
    assert "damaged journal</h1>" in report.run(path).stdout


def test_an_application_then_its_remains_then_its_successor(tool, testpmd):
    app = testpmd(service=False)
    report = Viewer(tool, "report", app.directory)
    assert report.json()["verdict"]["level"] == "clear"
    app.device().model("qp_error remote_access")
    app.device().wait_xstats(qp_errors=1)
    live = report.json()
    assert live["verdict"]["headline"].startswith("bad_memory_access: ")
    assert live["counters"]["qp_errors"]["value"] == 1
    assert "<dt>Application</dt><dd>dpdk-testpmd</dd>" in report.run().stdout

    app.kill()
    dead = report.json()
    assert (dead["state"], dead["verdict"]["headline"]) == ("crashed", live["verdict"]["headline"])
    assert "the journal itself" in report.run("-o", app.journal(), status=2).stderr

    testpmd(service=False, directory=app.directory)
    until(lambda: report.json()["verdict"]["headline"].startswith(
        "The last run had an incident: bad_memory_access"))
    assert re.search(r"nicdiag_last_run_incident{.*} 1",
                     Viewer(tool, "metrics", app.directory).run().stdout)


def test_with_no_runtime_directory_the_newest_incident_remains(tool, testpmd, tmp_path):
    app = testpmd(f"state_dir={tmp_path}/state,interval_ms=50", service=False)
    app.device().model("health syndrome 8")
    app.device().wait_record("diagnosis")
    app.quit()
    shutil.rmtree(app.runtime)
    evidence = Viewer(tool, "report", tmp_path).json()
    assert evidence["incident"] and evidence["verdict"]["headline"].startswith("firmware_fault")
    assert "firmware_fault" in Viewer(tool, "show", app.directory).run(
        f"--state-dir={tmp_path}/state").stdout


def test_a_storm_makes_a_small_report_that_leads_with_the_fault(tool, testpmd):
    app = testpmd("interval_ms=50,trace_size=16M", service=False)
    device = app.device()
    flood = f'trace 4000 text="{"<&>" * 20}"'
    device.wait_tracer("owner")
    device.model(flood)
    device.wait_xstats(fw_trace_messages=4000)
    device.model("health syndrome 8")
    device.wait_record("diagnosis")
    device.model('message "just after the fault"', flood, "event temperature count=500")
    for _ in range(1500):
        device.model("qp_error remote_op")
    device.wait_xstats(fw_trace_messages=8001)
    app.kill()
    for form in [], ["--json"]:
        text = Viewer(tool, "report", app.directory).run(*form).stdout
        assert len(text) < 1_000_000 and "just after the fault" in text
        assert "counts but does not list" in text
    assert json.loads(text)["verdict"]["headline"].startswith("firmware_fault")
    assert json.loads(text)["record_counts"]["fw"] == 8001


def test_the_hosts_report_has_the_worst_first_though_it_has_crashed(tool, testpmd):
    healthy = testpmd(service=False)
    failed = testpmd(service=False, directory=healthy.directory, eal=["--file-prefix=two"])
    failed.kill()
    report = Viewer(tool, "report", healthy.directory)
    assert report.json()["verdict"]["level"] == "clear"
    failed = testpmd(vdevs=["net_nicdiag1,dev=model"], service=False, directory=healthy.directory,
                     eal=["--file-prefix=two"])
    until(lambda: report.json()["verdict"]["level"] == "fault")
    failed.kill()
    assert [(each["info"]["name"], each["verdict"]["level"]) for each in
            report.json("--host")["devices"]] == [("net_nicdiag1", "fault"),
                                                  ("net_nicdiag0", "clear")]
    page = report.run().stdout
    assert set(re.findall('href="#(.*?)"', page)) == set(re.findall(' id="(.*?)"', page))
    assert report.json("--device=net_nicdiag0")["verdict"]["level"] == "clear"


def test_an_old_runs_graver_fault_does_not_lead_over_todays(tool, testpmd):
    old = testpmd(scenario="health syndrome 8 severity=2", service=False)
    report = Viewer(tool, "report", old.directory)
    until(lambda: report.json()["verdict"]["headline"].startswith("firmware_fault"))
    old.kill()
    new = testpmd(vdevs=["net_nicdiag1,dev=model"], service=False, directory=old.directory,
                  eal=["--file-prefix=two"])
    until(lambda: report.json()["verdict"]["headline"].startswith("bad_memory_access"))
    new.kill()
    assert [each["info"]["name"] for each in report.json()["devices"]] == ["net_nicdiag1",
                                                                           "net_nicdiag0"]


@pytest.mark.slow
def test_a_frozen_process_is_not_taken_for_a_healthy_one(tool, testpmd):
    app = testpmd(service=False)
    app.process.send_signal(signal.SIGSTOP)
    report = Viewer(tool, "report", app.directory)
    until(lambda: "Monitoring has stopped" in report.json("--timeout=500")["verdict"]["headline"])
    assert "monitoring has stopped" in Viewer(tool, "status", app.directory).run(
        app.journal(), status=2).stdout


def test_it_has_what_a_vendor_asks_for_first(report, tmp_path):
    facts = {"serial_number": "MT2201X00001", "psid": "MT_0000000359", "application": "<router>"}
    with stand_in(tmp_path, "rte", 7, {"name": "net_nicdiag0", "pci": "0000:17:00.0",
                                       "facts": facts}) as replies:
        rows = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", report.run().stdout))
        assert [rows[label] for label in ("Serial number", "PSID", "Application")] == [
            "MT2201X00001", "MT_0000000359", "&#60;router&#62;"]
        del replies["info"]["facts"]
        assert "<dt>Serial number</dt><dd>could not be read" in report.run().stdout


def test_at_a_terminal_it_writes_a_private_file(report, tmp_path):
    shown = report.at_terminal(saved_journal(tmp_path))
    assert "wrote nicdiag-report.html: overheating" in shown
    assert (tmp_path / "nicdiag-report.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments, status, words", [
    ("", 1, "name a journal"), ("absent", 2, "No such file"), ("a b", 2, "-o names the output"),
    ("--file-prefix x a", 2, "one journal or one application"),
    ("--host a", 2, "one journal or on the host"),
])
def test_refusals(report, arguments, status, words):
    assert words in report.run(*arguments.split(), status=status).stderr


def test_packet_bytes_are_left_out_unless_asked_for(tool, testpmd):
    app = testpmd("port=data", "set inline tcp_udp\nset wire sink", service=False,
                  options=["--forward-mode=txonly", "--eth-peer=0,02:ab:cd:ef:12:34"])
    app.device().model("tx error")
    app.command("start")
    app.device().wait_xstats(qp_errors=1)
    app.command("stop")
    report = Viewer(tool, "report", app.directory)
    [group] = report.json("--packet-bytes")["error_groups"]
    whole = group["first"]["wqe"]
    assert whole[60:72] == "02abcdef1234"

    for arguments in [], [app.journal()]:
        [group] = report.json(*arguments)["error_groups"]
        assert group["first"]["wqe"] == whole[:24] + "0" * 8 + whole[32:60] + "0" * 68
        assert "20: xxxxxxxx xxxxxxxx" in re.sub("<.*?>", "", report.run(*arguments).stdout)
        for form in [], ["--json"]:
            assert "cdef1234" not in report.run(*form, *arguments).stdout


CONTROL = "0000010{opcode} 0001000{segments} 00000008 "
POINTER = "00000040 00001234 00007f00 00001000 "
ETHERNET = "00000000 c0000000 00000000 "


@pytest.mark.parametrize("queue, opcode, segments, rest, shown", [
    ("sq", "a", 4, f"{ETHERNET}0012eeee {'e' * 32} {POINTER}",
     f"{ETHERNET}0012xxxx {'x' * 32} {POINTER}"),
    ("sq", "a", 4, f"{ETHERNET}00000000 80000010 {'e' * 56}",
     f"{ETHERNET}0000xxxx 80000010 {'x' * 56}"),
    ("sq", "a", 3, f"{ETHERNET}00000000 {POINTER}{'e' * 32}",
     f"{ETHERNET}0000xxxx {POINTER}{'x' * 32}"),
    ("qp", "8", 4, f"{POINTER}8000001c {'e' * 56}", f"{POINTER}8000001c {'x' * 56}"),
    ("qp", "a", 4, "0e" * 48, "x" * 96),
], ids=["headers", "data", "stale bytes", "RDMA write", "unknown layout"])
def test_only_descriptors_stay_in_a_work_request(report, tmp_path, queue, opcode, segments, rest,
                                                 shown):
    control = CONTROL.format(opcode=opcode, segments=segments)
    error = {"kind": "qp_error", "source": "cqe", "queue_type": queue, "qpn": 0x100,
             "wqe": f"{control}eeeeeeee{rest}".replace(" ", ""), "raw": "e" * 64 + "1" * 64}
    with stand_in(tmp_path, "rte", 7, {"name": "net_nicdiag0"},
                  records={"records": {"0": error, "1": {**error, "qpn": 0x101}}}):
        ours, overwritten = report.json()["records"]
    assert ours["wqe_masked"] == f"{control}xxxxxxxx{shown}".replace(" ", "")
    assert (ours["raw"], overwritten["wqe"]) == ("0" * 64 + "1" * 64, "0" * 128)


def test_it_has_the_arguments_of_the_attached_port(testpmd, tool):
    app = testpmd("attach=net_null0", before=["net_null0,size=128"], service=False)
    page = subprocess.run([tool, "report"], env=app.environment, capture_output=True, text=True)
    assert "size=128" in page.stdout
