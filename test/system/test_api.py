# SPDX-License-Identifier: BSD-3-Clause

"""The C API, in an application of our own. The checks are in programs/."""

import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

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


def passes(app):
    app.quit()
    assert "[  PASSED  ] 1 test(s)" in app.output


@pytest.mark.parametrize("name", [
    "a_million_errors_add_up",
    "xstats_by_id_match_the_list",
    "each_kind_of_report_is_read_back",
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
    shown = subprocess.run([tool, "show", app.journal()], check=True, capture_output=True,
                           text=True).stdout
    assert "remote_op" in shown and "closed" in shown.splitlines()[-1]


def test_a_thousand_plugs_under_ten_telemetry_clients(check):
    turns = 100 if "NICDIAG_PRELOAD" in os.environ else 1000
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
