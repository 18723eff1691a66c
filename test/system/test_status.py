# SPDX-License-Identifier: BSD-3-Clause

"""status: of a running application, of a journal, and of a sample of its own."""

import re
import signal

import pytest
from plugin import until
from viewer import Viewer, daemon_and_plugin, saved_journal, stand_in


@pytest.fixture
def status(tool, tmp_path):
    return Viewer(tool, "status", tmp_path)


@pytest.fixture
def sample(status, tmp_path):
    """Runs status on a model that has had this scenario."""
    def run(scenario, *arguments, code):
        (tmp_path / "scenario").write_text(f"traffic 100000\n{scenario}")
        return status.json("--dev=model", "--scenario=scenario", *arguments, status=code)

    return run


def causes(result):
    return [diagnosis["cause"] for port in result["devices"] for diagnosis in port["diagnoses"]]


def rows(text):
    """The screen's rows by their labels, with wrapped lines joined."""
    return dict(re.findall(r"(?m)^(\S.{8}| {2}\S.{6}) (.*)", re.sub(r"\n {10}", " ", text)))


def test_one_screen_from_health_to_a_failing_cable_and_after_a_crash(tool, testpmd):
    app = testpmd("interval_ms=100", "traffic 100000", service=False)
    status = Viewer(tool, "status", app.directory)
    until(lambda: re.search(r"Traffic +Rx [\d,]{6,7} packets/s", status.run().stdout))
    screen = {label.strip(): text for label, text in rows(status.run().stdout).items()}
    assert screen["OK"] and screen["Link"].startswith("up; 100 Gb/s")
    assert "dBm" in screen["Module"] and "16 lanes" in screen["Slot"]
    assert "no packet" in screen["Lost"]
    assert screen["Watcher"] == f"net_nicdiag0 in dpdk-testpmd, pid {app.process.pid}"

    app.device().model("link errors 2000")
    app.device().wait_record("diagnosis", cause="link_errors")
    until(lambda: app.device().xstats()["rx_damaged_dropped"] > 1000)

    def check(*arguments):
        text = status.run(*arguments, status=1).stdout
        assert len(text.splitlines()) <= 30 and max(map(len, text.splitlines())) <= 100
        assert re.search(r"(?m)^FAULT +link_errors ", text) and "\n  Do  " in text
        assert re.search(r"Lost +[\d,]+, now [1-9][\d,]+/s: ", text)
        line = status.run("--line", *arguments, status=1).stdout
        assert line.startswith("FAULT: model link_errors: ") and len(line) <= 80
        [port] = status.json(*arguments, status=1)["devices"]
        assert (port["device"], port["diagnoses"][0]["where"]) == ("model", "link")
        assert isinstance(port["unseen"], dict)

    check()
    assert "\033[1;31mFAULT" in status.at_terminal()
    app.kill()
    check(app.journal())
    check()


def test_a_version_1_journal(status, tmp_path):
    result = status.json(saved_journal(tmp_path), status=1)
    assert causes(result)[0] == "overheating" and "link" in result["devices"][0]["unseen"]


def test_what_cannot_be_seen_is_not_healthy(tool, status, testpmd, tmp_path):
    assert status.run("--line", status=2).stdout.startswith("UNKNOWN: the host has no RDMA port")
    with stand_in(tmp_path, "rte", 7, {"name": "net_nicdiag0", "stopped": 1}):
        assert "monitoring has stopped" in status.run("--line", status=2).stdout
    with stand_in(tmp_path, "rte", 8, {"name": "net_nicdiag0"}, health={"verdict": "unknown"}):
        assert "neither the firmware's health" in status.run("--line", status=2).stdout

    app = testpmd(service=False)
    app.process.send_signal(signal.SIGSTOP)
    text = Viewer(tool, "status", app.directory).run("--timeout=300", status=2).stdout
    assert text.startswith("UNKNOWN: a process does not answer")
    app.kill()
    assert "nothing watches it now" in Viewer(tool, "status", app.directory).run(status=2).stdout


def test_a_port_that_two_processes_watch_appears_once(status, tmp_path):
    with daemon_and_plugin(tmp_path):
        result = status.json("--dev=17:00.0", status=1)
    [port] = result["devices"]
    assert causes(result) == ["link_errors", "rx_ring_full"]
    assert port["watchers"][0] == "the daemon, pid 12" and len(port["watchers"]) == 2


def test_a_sample_of_a_healthy_port_leaves_nothing_behind(sample, tmp_path):
    old = "counter set rx_packets_phy 9000000000000\ncounter set rx_crc_errors_phy 3\n" \
          "counter set rx_discards_phy 500000\ncounter set link_down_events_phy 7"
    result = sample(old, "--expect-ports=1", "--expect-rate=100", "--expect-width=16", code=0)
    assert (result["verdict"], causes(result)) == ("ok", [])
    assert [path.name for path in tmp_path.iterdir()] == ["scenario"]


@pytest.mark.parametrize("scenario, arguments, cause", [
    ("counter set rx_crc_errors_phy 900000", [], "link_errors"),
    ("link down", [], "link_down"),
    pytest.param("health syndrome 8", [], "firmware_fault", marks=pytest.mark.slow),
    pytest.param("link speed 25", ["--expect-rate=100"], "link_negotiation",
                 marks=pytest.mark.slow),
    pytest.param("pcie link 8", ["--expect-width=x16"], "pcie_degraded", marks=pytest.mark.slow),
])
def test_a_sample_finds_a_fault(sample, scenario, arguments, cause):
    assert causes(sample(scenario, *arguments, code=1))[0] == cause


def test_expectations_of_watched_ports(status, tmp_path):
    def port(name, pid, up, speed):
        return stand_in(tmp_path, name, pid, {"name": name, "device": name}, counters={"counters": {
            "link_up": {"value": up, "type": "gauge"},
            "link_speed": {"value": speed, "type": "gauge"}}})

    with port("fast", 1, 1, 400000), port("slow", 2, 1, 25000), port("unused", 3, 0, 0):
        assert status.run("--line").stdout == "OK: no fault on 3 ports\n"
        status.run("--expect-ports=1", "--expect-rate=400")
        status.run("--expect-ports=2")
        assert causes(status.json("--expect-rate=400", status=1)) == ["link_negotiation"]
        assert causes(status.json("--expect-ports=3", status=1)) == ["link_down"]
        assert status.run("--line", "--expect-ports=4", status=1).stdout == \
            "FAULT: device_lost: 4 ports expected, 3 found\n"
        assert "only 0 ports could be seen" in status.run("--expect-width=16", status=2).stdout


@pytest.mark.parametrize("arguments, words", [
    ("--expect-rate fast", "not a rate"), ("--expect-ports 0", "from 1 to"), ("a b", "one journal"),
    ("--scenario x", "needs --dev model"), ("absent", "No such file"),
])
def test_bad_use(status, arguments, words):
    assert words in status.run(*arguments.split(), status=2).stderr
