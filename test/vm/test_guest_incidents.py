# SPDX-License-Identifier: BSD-3-Clause

"""An incident beside stock net_mlx5, with the default settings."""

import json

import pytest
from guest_application import Testpmd
from plugin import read_trace, until

pytestmark = pytest.mark.slow

MINUTE_NS = 60 * 10**9


def test_one_incident_outlives_a_flood_sigkill_restarts_and_the_runtime_directory(guest, tool):
    guest.reset()
    guest.link_up()
    guest.check("rm -rf /var/lib/nicdiag")
    guest.model("every 1s trace 1 text=\"routine %d\"")
    guest.model("every 1s counter add rx_packets_phy 1000")
    app = Testpmd(guest, net_mlx5="")
    first = app.device.wait_record("fw")

    def incidents():
        return json.loads(guest.check([tool, "incidents", "--json"]))["incidents"]

    def a_minute_has_passed():
        guest.check("sleep 2")
        return app.device.records("traces", "fw")[-1]["time_ns"] > first["time_ns"] + MINUTE_NS

    until(a_minute_has_passed, timeout=180)
    guest.model("health syndrome 1")
    app.device.wait_record("diagnosis", cause="firmware_fault")
    guest.model("trace 20000 rate=5000")
    until(lambda: app.device.xstats()["fw_trace_messages"] > 10000)
    app.kill()
    guest.model("trace stop")

    # The firmware is still sick in each of these runs, and each begins with no runtime directory.
    for restart in range(1, 4):
        app = Testpmd(guest, net_mlx5="")
        until(lambda: incidents()[0]["repeats"] >= restart)
        until(lambda: app.device.info()["facts"].get("last_run_had_incident"))
        app.kill()
    guest.check("rm -rf /var/run/dpdk")
    guest.model("health recover")

    [incident] = incidents()
    assert incident["path"].startswith("/var/lib/nicdiag/")
    report = json.loads(guest.check([tool, "report", "--json", incident["path"]]))
    assert "firmware_fault" in report["verdict"]["headline"]
    assert min(record["time_ns"] for record in report["records"]
               if record["kind"] == "counter") < incident["time_ns"] - MINUTE_NS

    trace = guest.share / "incident-trace"
    guest.check(f"rm -rf {trace}; {tool} show --ctf {trace} {incident['path']}")
    events = read_trace(trace)
    assert any(event["kind"] == "health" and event["synd"] == 1 for event in events)
    assert any(event.get("cause") == "firmware_fault" for event in events)
    assert min(event["time_ns"] for event in events
               if event.get("msg", "").startswith("routine")) < incident["time_ns"] - MINUTE_NS
