# SPDX-License-Identifier: BSD-3-Clause

"""The plugin's two trace sources, under stock Linux and libmlx5."""

import re

import pytest
from guest_application import Testpmd
from plugin import until

DEV = "dev=0000:00:04.0,interval_ms=200"
INSTANCES = "ls /sys/kernel/tracing/instances"


def numbered(first, last):
    return [f"model message {n}" for n in range(first, last + 1)]


def assert_kernel_traces(guest):
    """A new run, with the default source, hears the firmware."""
    app = Testpmd(guest, DEV)
    guest.model("trace 3")
    app.device.wait_xstats(fw_trace_messages=3)
    app.quit()


def test_by_default_the_kernel_keeps_the_tracer_and_all_its_lines_arrive(guest):
    guest.reset()
    before = guest.tallies()
    app = Testpmd(guest, DEV, service=True, traced=True)
    device = app.device
    assert len(guest.check(INSTANCES).split()) == 1
    guest.model("trace 1000")
    device.wait_xstats(fw_trace_messages=1000, fw_trace_gaps=0)
    assert app.xstats()["fw_trace_messages"] == 1000
    assert device.messages() == numbered(1, 1000)
    info = device.info()
    assert (info["tracer"], info["access"], info["model"]) == ("kernel", "devx", 1)
    assert set(info["sources"].values()) == {"ok"}, info["sources"]
    app.quit()
    assert [event["msg"] for event in app.trace("fw")] == numbered(1, 1000)
    after = guest.tallies()
    assert (after["owner"], after["owner_requests"]) == ("driver", before["owner_requests"])
    assert guest.check(INSTANCES) == ""

    Testpmd(guest, DEV).kill()
    assert len(guest.check(INSTANCES).split()) == 1
    assert_kernel_traces(guest)
    assert guest.check(INSTANCES) == ""


def test_a_refusal_is_clear_and_leaves_the_rest_working(guest):
    guest.reset("set registers refused")
    app = Testpmd(guest, f"{DEV},trace=own")
    info = app.device.info()
    assert info["tracer"] == "refused"
    assert re.search("firmware refused.*status.*syndrome 0x", info["tracer_reason"])
    guest.model("counter set cq_overrun 7")
    app.device.wait_xstats(vnic_cq_overrun=7)
    app.quit()
    assert guest.tallies()["owner"] == "driver"


def test_ownership_is_contested_with_the_kernel(guest):
    guest.reset()
    app = Testpmd(guest, f"{DEV},trace=own")
    device = app.device
    assert device.info()["tracer"] == "waiting" and guest.tallies()["owner"] == "driver"
    assert guest.tallies()["foreign_writes"] == 0

    guest.model("set takeover on")
    device.wait_tracer("owner")
    guest.model("trace 100")
    device.wait_xstats(fw_trace_messages=100)
    assert device.messages() == numbered(1, 100)

    guest.model("strings update")
    until(lambda: device.tracer_states()[-2:] == ["reloading", "owner"])
    cursor = device.get("trigger_dump")["cursor"]
    guest.model("trace 1")
    device.wait_xstats(fw_trace_messages=111)
    assert {"core dump 1: begin", "core dump 1: end",
            "model message 101, strings 1, written for 1"} < set(device.messages(cursor))
    app.quit()
    assert guest.tallies()["dma_faults"] == guest.tallies()["live_keys_destroyed"] == 0


@pytest.mark.slow
def test_the_kernel_traces_again_after_we_release_a_tracer_that_it_had_lost(guest):
    guest.reset("owner tool")
    guest.model("owner none event=off")
    for ending in "quit", "kill":
        guest.model("set takeover on")
        app = Testpmd(guest, f"{DEV},trace=own")
        assert app.device.info()["tracer"] == "owner"
        getattr(app, ending)()
        until(lambda: guest.tallies()["owner"] == "driver")
        assert_kernel_traces(guest)


@pytest.mark.slow
def test_a_dump_arrives_whole_and_the_cached_one_is_saved_first(guest):
    guest.reset()
    app = Testpmd(guest, DEV)
    device = app.device
    guest.model("trace 5")
    guest.model("health syndrome 8 ext=0x1234")
    device.wait_record("health", synd=8, ext_synd=0x1234)
    device.wait_record("fw", msg="model message 1", saved_dump=1)
    guest.model("health recover")
    device.wait_xstats(fw_trace_messages=15)

    cursor = device.get("trigger_dump")["cursor"]
    outcome = until(lambda: (reply := device.get("dump"))["finished"] and reply)
    assert "refusal" not in outcome and device.messages(outcome["end"]) == []
    records = device.records("traces", "fw", cursor)
    assert [record["msg"] for record in records if record["saved_dump"]][:5] == numbered(1, 5)
    live = [record["msg"] for record in records if not record["saved_dump"]]
    assert len(live) == 10 and all(line.startswith("core dump 2: ") for line in live)
    device.wait_record("notice", text=re.compile("the saved dump has the health buffer .*081234"))
    assert guest.tallies()["resets"] == 0
    app.quit()


@pytest.mark.slow
def test_the_next_run_restores_the_trace_level_that_a_crash_left(guest):
    guest.reset()

    def mtim():
        return [guest.tallies()[name] for name in ("mtim_level", "mtim_mask")]

    before = mtim()
    app = Testpmd(guest, DEV)
    app.device.get("set", "trace_level=debug,trace_mask=0x5")
    changed = mtim()
    assert changed != before and changed[1] == 5
    app.kill()
    assert mtim() == changed
    app = Testpmd(guest, DEV)
    assert mtim() == before
    app.quit()
    assert guest.run("ls /var/lib/nicdiag/trace-filter-*").status != 0
