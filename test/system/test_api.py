# SPDX-License-Identifier: BSD-3-Clause

"""The C API, in an application of our own. The checks are in programs/."""

import os
import re
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from plugin import until

OWN_PORT = ["net_nicdiag0,dev=model,scenario={scenario}"]
ATTACHED = ["net_null0", OWN_PORT[0] + ",attach=net_null0"]


@pytest.fixture
def check(program, tmp_path):
    def start(name, *arguments, vdevs=OWN_PORT, **options):
        scenario = tmp_path / "scenario"
        scenario.write_text("# Nothing happens unasked.\n")
        vdevs = [vdev.format(scenario=scenario) for vdev in vdevs]
        return program("test/system/api", name, *arguments, vdevs=vdevs, lcores=1, **options)

    return start


def show(tool, app):
    return subprocess.run([tool, "show", app.journal()], check=True, capture_output=True,
                          text=True).stdout


def passes(app):
    app.quit()
    assert "[       OK ]" in app.output


@pytest.mark.parametrize("name", [
    "a_million_errors_add_up",
    "xstats_by_id_match_the_list",
    "each_kind_of_report_is_read_back",
    "a_diagnosis_is_read_and_called_back",
    "the_shared_service_lcore_can_be_stopped",
    "an_unread_standard_error_blocks_nobody",
    "a_callers_gaudi_fifo_is_watched_and_unwatched",
    "a_handle_outlives_its_device",
    "a_callback_that_hangs_stops_neither_delivery_nor_exit",
])
def test_on_our_own_port(check, name):
    passes(check(name))


@pytest.mark.parametrize("name", [
    "xstats_by_id_match_the_list", "xstats_return_after_the_driver_replaces_its_callbacks"])
def test_on_an_attached_port(check, name):
    passes(check(name, vdevs=ATTACHED))


def test_an_exit_without_cleanup_still_closes_the_device(check, tool):
    app = check("exit_without_cleanup")
    app.quit()
    shown = show(tool, app)
    assert "remote_op" in shown and "closed cleanly" in shown


@pytest.mark.slow
def test_the_end_of_a_diagnosis_is_called_back(check):
    app = check("a_diagnosis_is_read_and_called_back", "to its end", service=False)
    app.expect("PASSED", timeout=180)
    passes(app)


def test_a_program_built_on_the_released_header_runs(program):
    app = program("test/system/released", vdevs=[OWN_PORT[0].format(scenario=os.devnull)],
                  lcores=1, service=False)
    app.quit()
    assert re.search(r"(?m)^qp_error remote_op requester qpn=77 status=11 vendor=137 model=1: \w",
                     app.output)


@pytest.mark.parametrize("name, call", [
    ("exit_in_a_handler_on_the_service_lcore", "exit"),
    ("exit_in_a_handler_during_an_xstats_read", "exit"),
    ("exit_in_a_handler_during_an_xstats_read", "rte_exit"),
])
def test_exit_in_a_signal_handler_ends_and_closes_the_journal(check, tool, name, call):
    app = check(name, call)
    app.quit()
    assert "closed cleanly" in show(tool, app)


@pytest.mark.parametrize("vdevs", [OWN_PORT, ATTACHED, [OWN_PORT[0] + ",port=data"]],
                         ids=["diag", "attached", "data"])
def test_a_child_can_call_rte_exit(check, vdevs):
    """With a service core the child would wait for that, with the plugin or without."""
    passes(check("a_child_can_call_rte_exit", vdevs=vdevs, service=False))


def test_a_helper_that_outlives_the_application_holds_nothing(check, tmp_path):
    vdevs = [OWN_PORT[0] + f",journal={tmp_path}/journal,capture={tmp_path}/capture"]
    first = check("leave_a_helper_behind", vdevs=vdevs, service=False)
    first.expect("forked")
    pid = first.process.pid
    helper = Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().strip())
    first.process.kill()
    first.process.wait()
    held = [os.readlink(path) for path in helper.glob("fd/*")]
    assert held and not [path for path in held if str(tmp_path) in path or "inotify" in path]
    assert str(tmp_path) not in (helper / "maps").read_text()
    passes(check("xstats_by_id_match_the_list", vdevs=vdevs, service=False))


def test_after_daemon_a_reader_sees_that_monitoring_has_stopped(check):
    app = check("a_daemon_is_not_called_healthy", service=False)
    until(lambda: "seen to have stopped" in app.output, lambda: app.output)


def test_many_plugs_under_ten_telemetry_clients(check):
    turns = 1000 if "NICDIAG_FULL" in os.environ and "NICDIAG_PRELOAD" not in os.environ else 100
    app = check("plug_and_unplug", str(turns), vdevs=["net_null0"], service=False)
    app.expect("warm")
    clients = [app.connect() for _ in range(10)]
    cycled = threading.Event()

    def keep_asking(client):
        answered = 0
        while not cycled.wait(0.005):
            assert client("/nicdiag/list") in ([], ["net_nicdiag0"])
            for command in "info", "records", "counters", "health", "trigger_dump":
                reply = client(f"/nicdiag/{command},net_nicdiag0")
                assert "error" in reply or reply["model"] == 1
                answered += "error" not in reply
        return answered

    with ThreadPoolExecutor(len(clients)) as pool:
        answers = pool.map(keep_asking, clients)
        try:
            app.process.stdin.write(b"\n")
            app.expect("cycled", timeout=300)
        finally:
            cycled.set()
        assert sum(answers) > 0
    passes(app)
