# SPDX-License-Identifier: BSD-3-Clause

"""watch follows stock testpmd through floods, stops, crashes and restarts."""

import json
import re
import signal

import pytest
from plugin import until
from viewer import Viewer, stand_in

QUICK = ["--json", "--interval=20"]
NO_NICDIAG = ["net_null0"]


def start(testpmd, **options):
    app = testpmd("interval_ms=20", service=False, **options)
    app.device().wait_tracer("owner")
    return app


def test_one_timeline_of_messages_errors_health_and_counters(tool, testpmd):
    app = start(testpmd)
    device = app.device()
    watch = Viewer(tool, "watch", app.directory)
    with watch.start(*QUICK) as running:
        running.wait_entry(event="connected")
        device.model('message "' + "long " * 90 + r'\e[2J end"')
        running.wait_entry(kind="fw", msg="long " * 90 + r"\x1b[2J end", model=1)
        device.model("qp_error remote_access flushes=3")
        running.wait_entry(kind="qp_error", cause="remote_access", vdev="net_nicdiag0")
        device.model("counter add out_of_sequence 4")
        running.wait_entry(kind="counter", name="queue_out_of_sequence", delta=4)
        device.model("health syndrome 0x10")
        running.wait_entry(kind="health", synd=0x10)
        running.wait_entry(kind="diagnosis", cause="overheating", active=1)
        device.model("traffic 1000")
        device.wait_record("counter", name="port_rx_packets_phy")
        device.model("traffic 0", 'message "last"')
        running.wait_entry(msg="last")
        assert "port_rx_packets_phy" not in [entry.get("name") for entry in running.entries()]
        order = [entry["seq"] for entry in running.entries() if entry["kind"] != "watch"]
        assert order == sorted(set(order))

    faults = "--level=error", "--kind=qp_error,health"
    title, *lines = watch.run("--once", *faults).stdout.splitlines()
    lines = [line for line in lines if " watch " not in line]
    assert "software model, not a real device" in title
    shown = Viewer(tool, "show", app.directory).run(*faults).stdout.splitlines()
    assert len(lines) == 2 and lines == shown[2:]
    assert "\033[1;31mhealth" in watch.at_terminal("--once", *faults)
    assert sum(" watch " not in line for line in watch.run("--count=3").stdout.splitlines()) == 3
    assert lines[1] in watch.run("--until=now").stdout
    assert "no record matches" in watch.run("--once", "--since=now", "--kind=fw", status=1).stderr


def test_it_loses_nothing_to_a_crash_and_follows_the_next_run(tool, testpmd):
    first = start(testpmd)
    with Viewer(tool, "watch", first.directory).start(*QUICK, "--kind=qp_error") as running:
        run = running.wait_entry(event="connected")["run"]
        # All this happens between two of its looks, so only the kept journal has the error.
        running.process.send_signal(signal.SIGSTOP)
        first.device().model("qp_error local_length")
        first.device().wait_xstats(qp_errors=1)
        first.kill()
        second = start(testpmd, directory=first.directory)
        running.process.send_signal(signal.SIGCONT)
        second.device().model("qp_error remote_op")
        assert running.wait_entry(cause="remote_op")["run"] != run
        second.quit()
        running.wait_entry(event="ended", run=running.wait_entry(cause="remote_op")["run"])
        story = [entry for entry in running.entries() if entry.get("event") not in
                 ("waiting", "source")]
    assert [entry.get("cause") or entry["event"] for entry in story] == [
        "connected", "local_length", "ended", "connected", "remote_op", "ended"]
    assert "without being closed" in story[2]["summary"] and "been closed" in story[5]["summary"]


def test_it_counts_what_it_has_missed(tool, testpmd):
    app = start(testpmd)
    watch = Viewer(tool, "watch", app.directory)
    with watch.start(*QUICK, "--kind=fw") as running:
        app.device().model("trace 1")
        running.wait_entry(msg="model message 1")
        running.process.send_signal(signal.SIGSTOP)
        for written in range(1001, 10002, 1000):
            app.device().model("trace 1000")
            app.device().wait_xstats(fw_trace_messages=written)
        running.process.send_signal(signal.SIGCONT)
        until(lambda: "model message 10001" in running.lines()[-1])
        entries = running.entries()
    missed = sum(entry.get("missed", 0) for entry in entries)
    assert missed > 0 and missed + sum(entry["kind"] == "fw" for entry in entries) == 10001
    late = watch.run("--count=1", "--kind=fw").stdout
    assert re.search(r"missed \d+ records, overwritten before watching began", late)


def test_it_waits_for_an_application_to_start_and_to_answer(tool, testpmd):
    before = testpmd(vdevs=NO_NICDIAG, service=False)
    watch = Viewer(tool, "watch", before.directory)
    assert "no application with nicdiag" in watch.run("--once", status=1).stderr
    before.quit()
    with watch.start(*QUICK, "--timeout=300") as running:
        assert "no application with nicdiag" in running.wait_entry(event="waiting")["summary"]
        app = start(testpmd, directory=before.directory)
        running.wait_entry(kind="tracer", to="owner")
        app.process.send_signal(signal.SIGSTOP)
        assert "may go unseen" in running.wait_entry(event="waiting", level=4)["summary"]
        app.process.send_signal(signal.SIGCONT)
        running.wait_entry(event="resumed")
        app.device().model("trace 1")
        running.wait_entry(msg="model message 1")
        assert [entry.get("event") for entry in running.entries()].count("connected") == 1


def test_it_follows_every_application_and_device_unless_one_is_chosen(tool, testpmd):
    one = testpmd(service=False)
    testpmd(before=["net_nicdiag1,dev=model,trace=off"], service=False, directory=one.directory,
            eal=["--file-prefix=two"])
    watch = Viewer(tool, "watch", one.directory)

    def followed(*arguments):
        lines = watch.run("--once", "--json", *arguments).stdout.splitlines()
        return {json.loads(line)["vdev"] for line in lines}

    text = watch.run("--once").stdout
    assert len(set(re.findall(r" dpdk-testpmd\[\d+\] net_nicdiag\d ", text))) == 3
    assert followed("--file-prefix=two") == {"net_nicdiag0", "net_nicdiag1"}
    assert followed("--device=net_nicdiag1") == {"net_nicdiag1"}
    assert followed("--socket", one.runtime / "dpdk_telemetry.v2") == {"net_nicdiag0"}
    assert followed("--socket", one.runtime) == {"net_nicdiag0"}
    assert " net_nicdiag1 health " in watch.run("--once", "--file-prefix=two").stdout
    refusal = watch.run("--once", "--file-prefix=rte", "--device=x", status=1).stderr
    assert "no device x, only net_nicdiag0" in refusal


def test_it_says_when_monitoring_stops_in_a_process_that_still_answers(tool, tmp_path):
    with stand_in(tmp_path, "rte", 7, {"name": "net_nicdiag0"}) as replies, \
            Viewer(tool, "watch", tmp_path).start(*QUICK) as running:
        running.wait_entry(event="connected")
        replies["info"]["stopped"] = 1
        running.wait_entry(event="stopped")
        replies["info"]["stopped"] = 0
        running.wait_entry(event="resumed")


@pytest.mark.parametrize("arguments, words", [
    ("--interval 0", "from 1 to"), ("--timeout 1s", "from 1 to"), ("--since soon", "not a time"),
    ("net_nicdiag0", "--device"), ("--socket a --file-prefix b", "not both"),
])
def test_bad_use(tool, tmp_path, arguments, words):
    assert words in Viewer(tool, "watch", tmp_path).run(*arguments.split(), status=2).stderr
