# SPDX-License-Identifier: BSD-3-Clause

"""The evidence of a fault outlives floods, crashes and restarts, and report leads with it."""

import shutil
import signal
from pathlib import Path

import pytest
from application import Testpmd
from plugin import NAME, PATIENCE, read_trace, trace_options, until
from viewer import Viewer, saved_journal


class Tool:
    """The subcommands, for the applications in one directory."""

    def __init__(self, tool, app):
        self.show, self.report, self.incidents, self.metrics = (
            Viewer(tool, name, app.directory)
            for name in ("show", "report", "incidents", "metrics"))

    def headline(self, *arguments):
        return self.report.json(*arguments)["verdict"]["headline"]

    def records(self, path, kind):
        return self.show.json("--kind", kind, path)["records"]

    def only_incident(self, *arguments):
        [incident] = self.incidents.json(*arguments)["incidents"]
        return incident


def wait_incident(directory):
    return until(lambda: next(directory.glob("*.incident"), None), f"an incident in {directory}")


def flood(device, count):
    total = device.xstats()["fw_trace_messages"] + count
    device.model(f"trace {count}")
    device.wait_xstats(fw_trace_messages=total)


def captured(tool, app):
    lines = Viewer(tool, "decode", app.directory).run("capture").stdout.splitlines()
    return [line.split(" ", 3)[3] for line in lines]


@pytest.fixture
def quiet_model(tmp_path):
    (tmp_path / "quiet").write_text("# Nothing happens unasked.")
    return f"{NAME},dev=model,scenario={tmp_path}/quiet"


def test_an_error_reported_just_before_abort(tool, program, testpmd, quiet_model):
    app = program("test/unit/incident/end_after_error", service=False, vdevs=[quiet_model])
    assert app.process.wait(PATIENCE) == -signal.SIGABRT
    app.process.returncode = 0
    run = Tool(tool, app)
    errors = run.records(app.journal(), "qp_error")
    assert sorted((error["cause"], error["qpn"], error["model"]) for error in errors) == [
        ("flushed", 0x76, 1), ("retry_exceeded", 0x77, 1)]
    assert "peer_unreachable" in run.headline()

    testpmd(directory=app.directory, service=False).expect("last run had an incident")
    incident = run.only_incident()
    assert (incident["cause"], incident["application"], incident["crashed"]) == (
        "peer_unreachable", "end_after_error", 1)
    assert run.records(incident["path"], "qp_error") == errors
    assert "peer_unreachable" in run.headline(incident["path"])


def test_one_error_then_9000_of_another_cause(tool, testpmd):
    app = testpmd(service=False)
    device, run = app.device(), Tool(tool, app)
    device.model("qp_error local_protection")
    device.wait_xstats(qp_errors=1)
    for done in range(1000, 9001, 1000):
        device.model("qp_error remote_access count=1000")
        device.wait_xstats(qp_errors=1 + done)
    app.kill()
    for path in app.journal(), wait_incident(app.runtime):
        assert run.records(path, "qp_error")[0]["cause"] == "local_protection"
        assert run.report.json(path)["diagnoses"][0]["where"] == "application"
        assert "bad_memory_access" in run.headline(path)


def test_a_dump_then_9000_messages(tool, testpmd):
    app = testpmd("trace_size=4M", service=False)
    device, run = app.device(), Tool(tool, app)
    device.wait_tracer("owner")
    device.get("trigger_dump")
    device.wait_xstats(fw_trace_messages=10)
    for _ in range(2):
        flood(device, 9000)
    device.model("health syndrome 1")
    path = wait_incident(app.runtime)
    app.kill()
    for source in app.journal(), path:
        lines = [record["msg"] for record in run.records(source, "fw")]
        assert len([line for line in lines if line.startswith("core dump 1:")]) == 10
        assert "firmware_fault" in run.headline(source)


@pytest.mark.slow
def test_crc_errors_then_more_routine_than_the_ring_holds(tool, testpmd):
    busy = ["rx_packets_phy", "tx_packets_phy", "rx_bytes_phy", "tx_bytes_phy"]
    app = testpmd("interval_ms=10", service=False,
                  scenario="".join(f"every 5ms counter add {name} 100\n" for name in busy))
    device, run = app.device(), Tool(tool, app)
    device.wait_record("counter")
    device.model("counter add rx_crc_errors_phy 5000")
    device.wait_record("diagnosis", cause="link_errors")
    until(lambda: not any("crc_errors" in record["name"]
                          for record in device.records("events", "counter")), timeout=4 * PATIENCE)
    app.kill()
    assert [record["delta"] for record in run.records(app.journal(), "counter")
            if "crc_errors" in record["name"]] == [5000]
    assert "link_errors" in run.headline()


def test_a_fault_and_exit_2_then_failed_probes_and_restarts(tool, program, testpmd, launch, plugin,
                                                            quiet_model):
    app = program("test/unit/incident/end_after_error", "exit", service=False, vdevs=[quiet_model])
    assert app.process.wait(PATIENCE) == 2
    app.process.returncode = 0
    for _ in range(2):
        failed = launch(Testpmd, plugin, directory=app.directory, service=False,
                        vdevs=[f"{NAME},dev=model,capture=/nonexistent/capture"])
        failed.expect("/nonexistent/capture")
        failed.kill()
        failed.process.returncode = 0
    again = testpmd(directory=app.directory, service=False)
    again.expect("last run had an incident, peer_unreachable")
    again.quit()
    quiet = testpmd(directory=app.directory, service=False)
    quiet.quit()
    assert "incident" not in quiet.output

    run = Tool(tool, app)
    for path in run.only_incident()["path"], f"{app.journal()}.fault":
        assert "peer_unreachable" in run.headline(path)


def test_after_a_crash_and_a_restart_every_output_tells_of_it(tool, testpmd, tmp_path):
    state = tmp_path / "new/state"
    app = testpmd(f"state_dir={state}", service=False)
    app.device().model("health syndrome 1")
    path = wait_incident(state)
    app.kill()
    shutil.rmtree(app.runtime)

    app = testpmd(f"state_dir={state}", directory=app.directory, service=False)
    app.expect(f"last run had an incident, firmware_fault; see dpdk-nicdiag report {path}")
    facts = app.device().info()["facts"]
    assert (facts["last_run_had_incident"], facts["last_incident"]) == ("1", str(path))
    run = Tool(tool, app)
    assert "firmware_fault" in run.headline()
    assert any("incident" in line and line.endswith(" 1")
               for line in run.metrics.run().stdout.splitlines())

    assert run.only_incident("--state-dir", state, "--device", NAME)["path"] == str(path)
    text = run.incidents.run("--state-dir", state).stdout
    assert "firmware_fault" in text and "never closed" in text and str(path) in text
    assert "no incident" in run.incidents.run(status=1).stderr
    run.incidents.run("--state-dir", state, "--device", "mlx5_9", status=1)
    assert "Not a directory" in run.incidents.run("--state-dir", path, status=2).stderr


def test_an_unclosed_run_with_no_fault_is_kept_quietly(tool, testpmd):
    app = testpmd(service=False)
    app.kill()
    again = testpmd(directory=app.directory, service=False)
    again.quit()
    assert "incident" not in again.output
    run, kept = Tool(tool, app), f"{app.journal()}.unclosed"
    assert sorted(map(str, app.runtime.glob("nicdiag_*"))) == [str(app.journal()), kept]
    assert run.show.json(kept)["info"]["pid"] == app.process.pid
    run.incidents.run(status=1)


def test_a_journal_in_memory_can_be_read_and_leaves_an_incident(tool, testpmd, tmp_path):
    # With no runtime directory, EAL would make its telemetry socket in the root directory.
    app = testpmd(f"state_dir={tmp_path}/state", service=False, scenario="health syndrome 1",
                  eal=["--no-shconf", "--no-telemetry"],
                  environment={"RUNTIME_DIRECTORY": f"{tmp_path}/no/such/place"})
    app.expect("journal is kept in memory")
    run, path = Tool(tool, app), wait_incident(tmp_path / "state")
    [journal] = [link for link in Path(f"/proc/{app.process.pid}/fd").iterdir()
                 if "nicdiag-journal" in link.resolve().name]
    assert run.show.json(journal)["state"] == "live"
    assert "firmware_fault" in run.headline(journal)
    app.kill()
    assert "firmware_fault" in run.headline(path)


@pytest.mark.parametrize("recovers", [True, False])
def test_a_blocked_disk_delays_neither_monitoring_nor_the_end(tool, program, testpmd, quiet_model,
                                                              recovers):
    app = program("test/unit/incident/on_blocked_disk", service=False,
                  vdevs=[f"{quiet_model},capture=capture"])
    app.expect("ready")
    device, run, blocked = app.device(), Tool(tool, app), app.directory / "blocked"
    device.wait_tracer("owner")
    blocked.mkdir()
    flood(device, 100)
    device.model("qp_error retry_exceeded")
    until(lambda: len(list(blocked.iterdir())) == 2, "the capture and the incident to be stuck")

    device.model("strings update")
    until(lambda: flood(device, 1) or "strings 1, written for 1" in device.messages()[-1])
    messages = device.messages()
    device.model("health syndrome 1")
    device.wait_xstats(fw_health_ok=0, fw_health_syndrome=1, monitor_running=1, counters_stale=0)
    app.expect("firmware_fault")
    if recovers:
        blocked.rename(app.directory / "unblocked")
        wait_incident(app.runtime)
    app.quit()
    if recovers:
        assert captured(tool, app) == messages
    else:
        testpmd(directory=app.directory, service=False).expect("last run had an incident")
    assert "firmware_fault" in run.headline(run.only_incident()["path"])


def test_a_capture_ends_when_too_many_strings_wait_for_the_disk(tool, program, quiet_model):
    app = program("test/unit/incident/on_blocked_disk", service=False,
                  vdevs=[f"{quiet_model},capture=capture"])
    app.expect("ready")
    device, blocked = app.device(), app.directory / "blocked"
    device.wait_tracer("owner")
    flood(device, 1)
    blocked.mkdir()
    while device.info()["sources"]["capture"] == "ok":
        assert device.tallies()["strings_updates"] < 40
        device.model("strings update")
        flood(device, 1)
    flood(device, 1)
    assert device.xstats()["capture_blocks_dropped"] > 0
    messages = device.messages()
    blocked.rename(app.directory / "unblocked")
    app.quit()
    kept = captured(tool, app)
    assert 1 < len(kept) < len(messages) and kept == messages[:len(kept)]


def test_a_ctf_trace_has_the_events_of_rte_trace(tool, testpmd, tmp_path):
    app = testpmd(service=False, eal=trace_options(tmp_path / "rte"))
    device, run = app.device(), Tool(tool, app)
    device.wait_tracer("owner")
    device.model("trace sample", "qp_error retry_exceeded flushes=3", "event module",
                 "health syndrome 1")
    device.wait_record("flushes")
    device.wait_record("diagnosis", cause="firmware_fault")
    app.quit()
    run.show.run("--ctf", tmp_path / "ctf", app.journal())
    events = read_trace(tmp_path / "ctf")
    assert {event["kind"] for event in events} >= {
        "fw", "qp_error", "flushes", "event", "health", "diagnosis", "tracer"}
    assert events == [{key: value for key, value in event.items() if key != "cpu_id"}
                      for event in read_trace(tmp_path / "rte")]
    assert "not empty" in run.show.run("--ctf", tmp_path / "ctf", app.journal(), status=2).stderr

    run.show.run("--ctf", tmp_path / "saved", "--kind", "health", Path(run.only_incident()["path"]))
    assert read_trace(tmp_path / "saved")[-1]["synd"] == 1
    run.show.run("--ctf", tmp_path / "old", saved_journal(tmp_path))
    assert read_trace(tmp_path / "old", "qp_error")[0]["cause"] == "retry_exceeded"
