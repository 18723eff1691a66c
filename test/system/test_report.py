# SPDX-License-Identifier: BSD-3-Clause

"""report's verdicts, and its page as Chromium reads it."""

import os
import re
import subprocess
from html.parser import HTMLParser

import pytest
from plugin import PATIENCE
from viewer import MARKUP, Viewer, overwrite, saved_journal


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

    assert list(page.text)[1:] == ["verdict", "versions", "timeline", "errors", "health",
                                   "counters", "messages"]
    for section, phrases in {
        "top": ["This is the software model", "Times are UTC", "Queue error retry_exceeded on"],
        "verdict": ["At 2026-12-26 04:47:46.749932", "the peer, then the fabric", "never closed"],
        "versions": ["22.39.1002", "DPDK 22.11.11", "6.1.0", "/<b>&/saved.journal"],
        "timeline": ["Queue errors", "queue_out_of_sequence", "peak 17", "temperature"],
        "errors": ["30: 00000000 00008115 08000100 000000d0", "0x81 (129)",
                   "00: 00000800 00000202 00000001 06750140", MARKUP],
        "health": ["too hot", "30: 162703ea 00000212 0b000000 00100077"],
        "messages": [f"[0x80] {MARKUP}\n", "model message 11", "4 dropped"],
    }.items():
        assert [phrase for phrase in phrases if phrase not in page.text[section]] == []

    tags = {tag for tag, _ in page.elements}
    assert {"svg", "rect"} <= tags and not tags & {"script", "img", "link", "iframe", "object"}
    assert all(value.startswith("#") for _, attributes in page.elements
               for name, value in attributes.items() if name in ("href", "src"))
    assert not re.search(r"url\(|@import|[^ -~\n]", path.read_text())


def test_the_first_fault_leads_and_counters_do_not_crowd_out_the_rest(report, tmp_path):
    verdict = report.json(saved_journal(tmp_path))["verdict"]
    assert [(finding["level"], finding["title"]) for finding in verdict["findings"]] == [
        ("fault", "Queue error retry_exceeded on qp 0x100"),
        ("fault", "Queue error local_protection on rq 0x103"),
        ("fault", "Firmware fault high_temperature (syndrome 0x10)"),
        ("warning", "Counter queue_out_of_sequence rose by 17"),
        ("warning", "Device event temperature"),
    ]
    assert (verdict["level"], verdict["headline"]) == ("fault", verdict["findings"][0]["title"])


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
    app.device().model("qp_error flushed eqe=off")
    app.device().wait_record("qp_error")
    assert "flushed on qp 0x100, with no cause seen" in report.json()["verdict"]["headline"]
    app.device().model("qp_error remote_access")
    app.device().wait_xstats(qp_errors=1)
    live = report.json()
    assert live["verdict"]["headline"] == "Queue error remote_access on qp 0x100"
    assert live["counters"]["qp_errors"]["value"] == 1
    assert "Every counter, as it is now" in report.run().stdout

    app.kill()
    dead = report.json()
    assert (dead["state"], dead["verdict"]["headline"]) == ("crashed", live["verdict"]["headline"])
    assert "the journal itself" in report.run("-o", app.journal(), status=2).stderr

    testpmd(service=False, directory=app.directory)
    verdict = report.json()["verdict"]
    assert verdict["level"] == "clear"
    assert any(f"{app.journal()}.crash" in limit for limit in verdict["limits"])


def test_at_a_terminal_it_writes_a_private_file(report, tmp_path):
    shown = report.at_terminal(saved_journal(tmp_path))
    assert "wrote nicdiag-report.html: Queue error retry_exceeded" in shown
    assert (tmp_path / "nicdiag-report.html").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("arguments, status, words", [
    ("", 1, "name a journal"), ("absent", 2, "No such file"), ("a b", 2, "-o names the output"),
    ("--device x a", 2, "one journal or one application"),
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
