# SPDX-License-Identifier: BSD-3-Clause

"""The virtual device in stock testpmd: arguments, attach=, hot-plug and its journal."""

import json
import signal
import subprocess
from pathlib import Path

import pytest
from plugin import NAME, until

NULL = ["net_null0"]
QUIET = "dev=model,scenario=/dev/null"


def test_bad_arguments_are_refused_with_their_name_and_the_values_allowed(testpmd, tmp_path):
    app = testpmd(vdevs=NULL, service=False, environment={"SYSFS_PATH": str(tmp_path)})
    (tmp_path / "link").symlink_to(tmp_path / "target")
    (tmp_path / "bad").write_text("trace 1\nexplode\n")
    for arguments, cause in [
        ("dev=model,trace=yes", "trace=yes is not valid; give auto, kernel, own or off"),
        ("dev=model,trace_size=100K", "trace_size=100K is not valid; give a power of two"),
        ("dev=model,interval_ms=-1", "interval_ms=-1 is not valid; give milliseconds from 10"),
        ("dev=model,colour=red", "unknown argument 'colour'; the arguments are dev, rdma_port,"),
        ("dev=model,trace", "trace= needs a value: auto, kernel"),
        ("dev=model,dev=model", "dev= is given twice"),
        ("dev=model,attach=net_null0,port=data", "port= cannot go with attach="),
        ("dev=model,attach=eth9", "attach=eth9 names no port; the ports probed so far are: "
                                  "net_null0"),
        ("scenario=x", "scenario= needs dev=model"),
        ("trace=off", "dev=model needs no device"),
        ("dev=mlx5_9", "mlx5_9"),
        (f"dev=model,scenario={tmp_path}/none", "No such file"),
        (f"dev=model,scenario={tmp_path}/bad", "explode"),
        ("dev=model,journal=/nonexistent/j", "/nonexistent/j"),
        (f"dev=model,journal={tmp_path}/link", "symbolic link"),
        (f"dev=model,capture={tmp_path}/link", "symbolic link"),
    ]:
        assert cause in app.command(f"port attach {NAME},{arguments}")
        assert app.telemetry("/nicdiag/list") == []
        assert app.telemetry("/ethdev/list") == [0]
    assert not (tmp_path / "target").exists()
    app.quit()


def test_attach_adds_xstats_and_no_port(testpmd):
    app = testpmd("attach=net_null0", None, before=NULL)
    app.command("start")
    xstats = app.device().wait_xstats(fw_trace_messages=5, qp_errors=1)
    until(lambda: app.xstats()["tx_good_packets"] > 0)
    app.command("stop")
    assert app.telemetry("/ethdev/list") == [0]
    assert app.xstats().keys() == xstats.keys()
    app.command("clear port xstats 0")
    app.device().wait_xstats(fw_trace_messages=0, tx_good_packets=0)
    app.quit()


@pytest.mark.parametrize("first", ["port", "device"])
def test_the_attached_port_may_close_first_or_last(testpmd, first):
    app = testpmd("attach=net_null0", before=NULL)
    if first == "device":
        app.command(f"device detach {NAME}")
        assert "fw_trace_messages" not in app.xstats() and "rx_good_packets" in app.xstats()
    app.command("port stop 0")
    app.command("port close 0")
    if first == "port":
        app.device().model("trace 1")
        until(app.device().messages)
        app.command("port attach net_null1")
        assert "fw_trace_messages" not in app.xstats()
    app.quit()


def port_names(app):
    return {port: app.telemetry(f"/ethdev/info,{port}")["name"]
            for port in app.telemetry("/ethdev/list")}


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("arguments", ["", ",attach=net_null1", ",attach=all"])
def test_the_flag_changes_no_port_wherever_it_is_listed(testpmd, place, arguments):
    vdevs = ["net_null0", "net_null1"]
    vdevs.insert(place, f"{NAME},{QUIET}{arguments}")
    app = testpmd(vdevs=vdevs, service=False, mbufs=4096)
    assert port_names(app) == {0: "net_null0", 1: "net_null1"}
    assert ("qp_errors" in app.xstats(1)) == (arguments != "")
    if not arguments:
        assert app.device().info()["port"] == "none" and "qp_errors" in app.device().counters()
    app.quit()


def test_a_device_follows_its_port_and_says_when_it_has_none(testpmd):
    app = testpmd("attach=net_null7,wait=1", before=NULL, service=False, mbufs=4096)
    device = app.device()
    assert app.telemetry("/nicdiag/list") == [NAME]
    for errors in 1, 2:
        until(lambda: device.info()["sources"].get("port", "ok") != "ok", device.info)
        assert device.info()["port"] == "none" and "port_id" not in device.info()
        app.command("port attach net_null7")
        device.model("qp_error remote_op")
        device.wait_xstats(qp_errors=errors)
        assert "qp_errors" not in app.xstats(0)
        for name in "net_null7", "1":
            until(lambda: app.device(name).ask("info").get("name") == NAME)
        app.command("port stop 1")
        app.command("port detach 1")
    app.quit()


def test_attach_all_gives_each_port_a_device_now_or_later(testpmd):
    app = testpmd("attach=all", before=NULL, service=False, mbufs=4096)
    app.command("port attach net_null1")
    assert app.telemetry("/nicdiag/list") == [f"{NAME}_net_null0", f"{NAME}_net_null1"]
    second = app.device(f"{NAME}_net_null1")
    second.model("qp_error retry_exceeded")
    second.wait_xstats(qp_errors=1, diagnosed_errors=1)
    assert app.xstats(0)["diagnosed_errors"] == 0
    app.command(f"device detach {NAME}")
    assert app.telemetry("/nicdiag/list") == [] and "qp_errors" not in app.xstats(1)
    app.quit()


@pytest.mark.parametrize("arguments, logged", [
    ("", None),
    (",dev=mlx5_0", "dev= cannot go with attach=all"),
    (",colour=red", "unknown argument 'colour'"),
    (",dev=model,journal=/nonexistent/j", "port 0 is not monitored"),
])
def test_attach_all_never_fails(testpmd, arguments, logged):
    app = testpmd(vdevs=NULL, service=False)
    output = app.command(f"port attach {NAME},attach=all{arguments}")
    assert "Failed" not in output and (logged in output if logged else "nicdiag:" not in output)
    assert app.telemetry("/nicdiag/list") == [] and port_names(app) == {0: "net_null0"}
    app.quit()


@pytest.mark.parametrize("place", [0, 3])
def test_a_bond_shows_its_members_diagnoses(testpmd, place):
    vdevs = ["net_null0", "net_null1", "net_bonding0,mode=1"]
    vdevs.insert(place, f"{NAME},{QUIET},attach=all")
    app = testpmd(vdevs=vdevs, service=False, mbufs=8192)
    assert "diagnosed_errors" not in app.xstats(2)
    app.command("port stop all")
    for member in 0, 1:
        # DPDK 23.11 changed the command's word.
        for word in "slave", "member":
            app.command(f"add bonding {word} {member} 2")
    app.command("port start 2")
    assert app.xstats(2)["diagnosed_errors"] == 0
    app.device("net_null0").model("health syndrome 8")
    app.device("net_null1").model("health syndrome 8")
    until(lambda: app.xstats(2)["diagnosed_nic_errors"] == 2, lambda: app.xstats(2))
    assert app.xstats(2)["diagnosed_errors"] == 2


def test_with_no_runtime_directory_the_journal_is_in_memory(testpmd, tmp_path):
    app = testpmd(scenario=None, service=False, eal=["--no-shconf", "--no-telemetry"],
                  environment={"RUNTIME_DIRECTORY": f"{tmp_path}/no/such/place"})
    until(lambda: app.xstats()["qp_errors"] == 1)
    app.expect("in memory")
    assert not list(Path("/").glob("nicdiag*"))
    app.quit()


def test_the_tool_needs_no_telemetry(testpmd, tool):
    app = testpmd(scenario=None, service=False, eal=["--no-telemetry"])
    until(lambda: app.xstats()["qp_errors"] == 1)
    for command in ["watch", "--once"], ["metrics"]:
        result = subprocess.run([tool, *command], env=app.environment, text=True,
                                capture_output=True)
        assert result.returncode == 0 and "remote_access" in result.stdout, result.stderr


def test_our_threads_keep_to_the_control_cpus_and_take_no_signal(testpmd):
    app = testpmd(service=False)
    statuses = {(task / "comm").read_text().strip(): dict(
        line.split(":\t") for line in (task / "status").read_text().splitlines())
        for task in Path(f"/proc/{app.process.pid}/task").iterdir()}
    [control] = [status for name, status in statuses.items() if "intr" in name]
    ours = [status for name, status in statuses.items()
            if name.startswith("nicdiag") and "model" not in name]
    assert ours
    for status in ours:
        assert status["Cpus_allowed"] == control["Cpus_allowed"]
        assert int(status["SigBlk"], 16) >> (signal.SIGTERM - 1) & 1
        assert not int(status["SigBlk"], 16) >> (signal.SIGBUS - 1) & 1


def test_one_port_carries_one_device(testpmd):
    app = testpmd("attach=net_null0", before=NULL, service=False)
    assert "already carries the xstats of net_nicdiag0" in app.command(
        "port attach net_nicdiag1,dev=model,attach=net_null0")
    assert "fw_trace_messages" in app.xstats()


def test_devices_are_plugged_and_removed_one_by_one(testpmd):
    app = testpmd(scenario="wait tracing\ntrace 7")
    for _ in range(2):
        app.command("port attach net_nicdiag1,dev=model")
        second = app.device("net_nicdiag1")
        second.wait_xstats(fw_trace_messages=5, qp_errors=1)
        assert second.info()["service"] == "lcore"
        assert app.telemetry("/nicdiag/list") == [NAME, "net_nicdiag1"]
        assert "name one of the 2 devices" in app.telemetry("/nicdiag/info")["error"]
        app.command("port stop 1")
        app.command("port detach 1")
        assert "no device" in second.ask("info")["error"]
        assert app.telemetry("/ethdev/list") == [0]
    app.device().wait_xstats(fw_trace_messages=7, qp_errors=0)
    app.quit()
    assert "no service core" not in app.output


def test_the_diag_port_survives_forwarding_and_changes_nothing(testpmd):
    app = testpmd("trace=off,port=diag", before=NULL, options=["--rxq=2", "--txq=2"], mbufs=8192)
    app.command("start")
    until(lambda: app.xstats(1)["tx_errors"] > 0)
    app.command("stop")
    tallies = app.device().tallies()
    assert (tallies["sqs"], tallies["rqs"], tallies["register_writes"]) == (0, 0, 0)
    app.quit()


def test_the_journal_outlives_sigkill_and_a_restart(testpmd, tool):
    app = testpmd(scenario=None)
    app.device().wait_xstats(fw_trace_messages=5, qp_errors=1, qp_errors_flushed=3)
    expected = [(record["seq"], record["kind"]) for record in app.device().records()
                if record["kind"] != "reading"]
    app.process.send_signal(signal.SIGKILL)
    app.process.wait()
    testpmd(directory=app.directory)
    shown = subprocess.run([tool, "show", "--json", f"{app.journal()}.crash"], check=True,
                           capture_output=True, text=True).stdout
    kept = [(record["seq"], record["kind"]) for record in json.loads(shown)["records"]]
    assert kept[:len(expected)] == expected


def test_two_processes_cannot_write_one_journal(testpmd, tmp_path):
    first = testpmd(f"journal={tmp_path}/journal", service=False)
    second = testpmd(f"journal={tmp_path}/journal", before=NULL, service=False)
    assert second.telemetry("/nicdiag/list") == []
    assert f"{tmp_path}/journal" in second.output
    first.device().model("trace 1")
    until(first.device().messages)
