# SPDX-License-Identifier: BSD-3-Clause

"""The plugin beside net_mlx5, through a rebind, without privileges, and under VFIO."""

import json
import re
import time

import pytest
from guest_application import Testpmd, install_plugin
from plugin import until

FAST = "interval_ms=200"
TXONLY = ["--forward-mode=txonly", "--burst=4"]


def wait_counters(device, **wanted):
    """Unlike the port's xstats, these can be read while net_mlx5 waits for the firmware."""
    def values():
        counters = device.counters()
        return {name: counters.get(name, {}).get("value") for name in wanted}

    until(lambda: values() == wanted, lambda: f"{wanted}, not {values()}, with {device.info()}")


def loopback(guest):
    tallies = guest.tallies()
    return tallies["local_lb"], tallies["local_lb_enables"]


def inherited_mappings(guest, app, word):
    """For each mapping of such a device, whether a forked child would get it."""
    maps = guest.check(f"cat /proc/{app.process.pid}/smaps")
    found = re.findall(rf"(?m)^[0-9a-f]+-.*{word}.*\n(?:\w+: .*\n)*?VmFlags: (.*)", maps)
    return ["dc" not in flags.split() for flags in found]


def traffic_goes_on(guest):
    sent = guest.tallies()["tx_packets"]
    until(lambda: guest.tallies()["tx_packets"] > sent + 100)


def test_the_main_job_beside_net_mlx5_with_only_attach(guest):
    guest.reset("set wire sink")
    app = Testpmd(guest, net_mlx5="", own=TXONLY, traced=True)
    device = app.device
    assert device.info()["access"] == "devx"
    threads = guest.check(f"cat /proc/{app.process.pid}/task/*/comm").split()
    assert len([name for name in threads if name.startswith("nicdiag")]) <= 4, threads

    app.command("start")
    for line in "counter set out_of_sequence 41", "counter set cq_overrun 42", "trace 3":
        guest.model(line)
    guest.model("tx error syndrome=local_protection vendor_syndrome=0x51")
    device.wait_xstats(rdma_port_out_of_sequence=41, vnic_cq_overrun=42, fw_trace_messages=3,
                       qp_errors=1, qp_errors_local_protection=1, fw_health_ok=1)
    assert device.messages() == [f"model message {n}" for n in (1, 2, 3)]
    [error] = device.errors()
    assert [error[key] for key in ("source", "side", "vendor_syndrome", "port_id", "queue_id")] == [
        "net_mlx5", "requester", 0x51, 0, 0]
    assert len(error["wqe"]) == 128
    traffic_goes_on(guest)
    app.command("stop")
    xstats = app.xstats()
    assert xstats["tx_good_packets"] > 0 and "rx_out_of_buffer" in xstats
    assert (xstats["qp_errors"], xstats["vnic_cq_overrun"]) == (1, 42)
    assert device.telemetry("/ethdev/list") == [0]

    # The kernel would wait a minute. Meanwhile, all that needs no command goes on.
    guest.model("hang")
    start = time.monotonic()
    wait_counters(device, fw_health_ok=0)
    print(f"a hang was seen after {time.monotonic() - start:.1f} s")
    assert device.health()["verdict"] == "unresponsive" and guest.tallies()["commands_hung"]
    guest.model("event temperature")
    device.wait_record("event", event_type=0x17)
    guest.model("resume")
    wait_counters(device, fw_health_ok=1, fw_health_errors=1)

    app.quit()
    assert loopback(guest) == (0, 0)
    assert len(app.trace("fw")) == 3
    assert [event["cause"] for event in app.trace("qp_error")] == ["local_protection"]
    assert [event["verdict"] for event in app.trace("health")] == ["ok", "unresponsive", "ok"]


@pytest.mark.slow
def test_a_healthy_port_costs_few_commands_and_its_context_ends_with_it(guest):
    guest.reset("set wire sink")
    app = Testpmd(guest, net_mlx5="")
    device = app.device
    wait_counters(device, fw_health_ok=1)
    start, before = time.monotonic(), guest.tallies()
    # Each reading of the hw_counters has one of these.
    until(lambda: guest.tallies()["commands_0x826"] >= before["commands_0x826"] + 6)
    rate = (guest.tallies()["commands"] - before["commands"]) / (time.monotonic() - start)
    print(f"{rate:.1f} commands a second")
    assert rate <= 20

    for line in "port stop 0", "port close 0", f"device detach {guest.pci}":
        app.command(line)
    until(lambda: "ctx 0" in guest.check("rdma resource show"))
    app.command(f"port attach {guest.pci}")
    until(lambda: device.info()["access"] == "devx" and device.health()["verdict"] == "ok")
    assert "ctx 1" in guest.check("rdma resource show")
    assert loopback(guest) == (0, 0)
    app.quit()


@pytest.mark.slow
def test_only_this_ports_dump_files_count_and_none_is_needed(guest):
    guest.reset("set wire loopback")
    guest.check("mkdir -p /run/read-only && mount -t tmpfs -o ro none /run/read-only")
    app = Testpmd(guest, FAST, net_mlx5=",max_dump_files_num=2", own=TXONLY,
                  prefix=["env", "--chdir=/run/read-only"])
    device = app.device
    app.command("start")
    guest.model("tx error syndrome=local_length")
    device.wait_xstats(qp_errors=1)
    app.command("stop")
    app.command("set fwd rxonly")
    app.command("start")
    guest.model("rx error syndrome=local_protection")
    until(lambda: guest.model("rx frames 8") or device.xstats()["qp_errors"] == 2, device.errors)
    assert device.errors()[-1]["cause"] == "local_protection"
    assert device.errors()[-1]["side"] == "responder"

    # A twin of this process on another card would leave the same names, addresses and numbers.
    guest.check("cd /var/log && for file in dpdk_mlx5_port_0_?xq_*; do cp $file ${file}1; done")
    device.wait_xstats(net_mlx5_dumps_ignored=2, qp_errors=2)

    for line in "stop", "set fwd txonly", "start":
        app.command(line)
    guest.check("mount --bind -o ro /var/log /var/log")
    guest.model("tx error")
    device.wait_xstats(qp_errors=3, qp_errors_unknown=1)
    assert "mount a writable volume on /var/log" in device.info()["sources"]["net_mlx5"]
    guest.check("umount --lazy /var/log /run/read-only")
    until(lambda: guest.model("tx error") or "max_dump_files_num"
          in device.info()["sources"]["net_mlx5"])
    app.quit()


@pytest.mark.slow
def test_our_own_context_gives_way_to_another_programs(guest, tool):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}")
    device = app.device
    assert device.info()["access"] == "devx"
    assert set(inherited_mappings(guest, app, "uverbs")) == {False}
    other = guest.start("exec stdbuf -oL ibv_asyncwatch")
    other.expect("async event FD")
    until(lambda: device.info()["access"] == "sysfs" and loopback(guest) == (0, 1))
    assert "loopback" in device.info()["sources"]["devx"]
    assert "loopback" in guest.run([tool, "doctor", "--dev", guest.pci]).stdout

    # With no context, the kernel's own commands show that the firmware fails them all.
    guest.model("fail count=forever")
    device.wait_verdict("failing")
    guest.model("resume")
    device.wait_xstats(fw_health_ok=1, counters_stale=0)
    assert loopback(guest) == (0, 1)
    other.kill()
    guest.model("counter set cq_overrun 3")
    device.wait_xstats(vnic_cq_overrun=3)
    app.quit()


@pytest.mark.slow
def test_a_report_passes_though_the_kernels_reporter_stays_in_error(guest):
    # The kernel takes no dump without the tracer, as on a virtual function.
    guest.reset("owner tool")
    app = Testpmd(guest, f"dev={guest.pci},{FAST}")
    device = app.device
    guest.model("health syndrome 1")
    device.wait_record("health", verdict="syndrome", fw_in_error=1)
    assert "the health buffer" in device.health()["missing"]
    guest.model("health recover")
    device.wait_xstats(fw_health_ok=1, fw_health_errors=1)

    guest.model("owner none")
    until(lambda: guest.tallies()["owner"] == "driver")
    guest.model("trace 2")
    guest.model("health stall")
    device.wait_verdict("stalled")
    guest.model("health recover")
    device.wait_xstats(fw_health_ok=1, fw_health_errors=2)
    app.quit()


@pytest.mark.slow
def test_doctor_fails_on_a_diagnosis(guest, tool):
    guest.reset("counter set rx_crc_errors_phy 900000\ncounter set rx_packets_phy 90000000")
    guest.link_up()
    result = guest.run([tool, "doctor", "--json", "--dev", guest.pci])
    checks = {check["check"]: check for check in json.loads(result.stdout)["checks"]}
    assert (result.status, checks["diagnosis"]["status"]) == (1, "failed"), checks
    assert "damaged" in checks["diagnosis"]["text"] and checks["health"]["status"] == "ok"


@pytest.mark.slow
def test_a_failed_recovery_is_fatal_and_no_unbind(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}")
    guest.model("health disabled")
    app.device.wait_xstats(device_present=0)
    app.device.wait_verdict("fatal")
    app.device.wait_xstats(device_present=0, fw_health_errors=1)
    app.quit()


@pytest.mark.slow
def test_in_a_network_namespace_the_counters_are_read_and_the_rest_is_unseen(guest, tool):
    guest.reset("counter set out_of_sequence 9")
    pod = ["unshare", "--net", "--mount", "sh", "-c", 'mount -t sysfs none /sys && exec "$@"', "sh"]
    assert guest.run([*pod, "sh", "-c", "ls /sys/class/infiniband/*/ports/1/hw_counters"]).status
    app = Testpmd(guest, f"dev={guest.pci},{FAST}", prefix=pod)
    guest.model("counter set out_of_sequence 11")
    assert "fw_health_ok" not in app.device.wait_xstats(rdma_port_out_of_sequence=11)
    assert "network namespace" in app.device.get("diagnose")["unseen"]["devlink"]
    app.quit()
    checks = json.loads(guest.run([*pod, tool, "doctor", "--json"]).stdout)["checks"]
    assert [check["status"] for check in checks if check["check"] == "counters"] == ["ok"]


@pytest.mark.slow
def test_the_driver_is_unbound_and_bound_again(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}")
    device = app.device
    guest.model("counter set out_of_sequence 5")
    guest.model("counter set np_cnp_sent 100")
    guest.model('event port_change 1 data="00 00 00 00 00 00 00 00 10"')
    device.wait_xstats(rdma_port_out_of_sequence=5, rdma_port_np_cnp_sent=100)
    device.wait_record("event", event_type=9, event_subtype=1)
    guest.unbind()
    device.wait_xstats(device_present=0, fw_health_ok=0, rdma_port_out_of_sequence=5)
    assert device.health()["verdict"] == "removed"
    guest.bind()
    device.wait_tracer("kernel")
    # The bind has made new Q counters, and has left the port's alone.
    guest.model("counter set out_of_sequence 2")
    guest.model("trace 4")
    device.wait_xstats(device_present=1, fw_health_ok=1, rdma_port_out_of_sequence=7,
                       rdma_port_np_cnp_sent=100, fw_trace_messages=4, counters_stale=0,
                       fw_health_errors=0)
    app.quit()


@pytest.mark.slow
def test_without_privileges_it_says_what_is_missing(guest):
    guest.reset()
    app = Testpmd(guest, f"dev={guest.pci},{FAST}",
                  prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    device = app.device
    assert "fw_health_syndrome" not in device.xstats()
    assert "CAP_NET_ADMIN" in device.health()["missing"]
    assert "CAP_NET_ADMIN" in device.ask("trigger_dump")["error"]
    guest.model("health syndrome 1")
    device.wait_verdict("reported")
    guest.model("health recover")
    app.quit()


@pytest.mark.slow
def test_a_secondary_process_reads_the_xstats_and_harms_nothing(guest):
    guest.reset()
    guest.hugepages(80)
    for attached in True, False:
        app = Testpmd(guest, f"dev={guest.pci}" + ",attach=net_null0" * attached, hugepages=True,
                      eal=["--no-pci", *["--vdev=net_null0"] * attached])
        guest.model("trace 6")
        app.device.wait_xstats(fw_trace_messages=6)
        output = guest.check(["dpdk-proc-info", "-d", install_plugin(guest), "--no-pci", "--",
                              "--xstats"])
        assert re.search(r"(?m)^fw_trace_messages: 6$", output), output
        guest.model("trace 1")
        app.device.wait_xstats(fw_trace_messages=7)
        app.quit()
    guest.hugepages(0)


@pytest.mark.slow
def test_under_vfio_testpmd_outlives_bad_health_and_a_hung_command(guest):
    guest.reset("set registers refused", driver="vfio-pci")
    app = Testpmd(guest, f"dev={guest.pci},{FAST}", service=True)
    device = app.device
    assert (device.info()["access"], device.info()["tracer"]) == ("vfio", "owner")
    assert set(inherited_mappings(guest, app, "vfio-device")) == {False}
    guest.model("trace 100")
    guest.model("event temperature")
    device.wait_xstats(fw_trace_messages=100, device_events=1)

    for action, verdict in ("syndrome 1 rfr", "syndrome"), ("stall", "stalled"):
        guest.model(f"health {action}")
        device.wait_verdict(verdict)
        guest.model("health recover")
        device.wait_verdict("ok")
    guest.model("hang")
    device.wait_verdict("unresponsive")
    guest.model("event temperature")
    device.wait_xstats(device_events=2)
    app.quit()
    assert "the command thread is left behind" in app.process.output
