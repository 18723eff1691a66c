# SPDX-License-Identifier: BSD-3-Clause

"""port=data on the model: in stock testpmd, and in the application in port/."""

import re

import pytest
from plugin import until


def once_more(*values):
    """A repeat with the other way to the device, which the sanitizers need not see."""
    return pytest.param(*values, marks=pytest.mark.release)


@pytest.mark.parametrize("group, access", [
    ("traffic", "kernel"), ("memory", "vfio"), ("control", "kernel"), ("errors", "vfio"),
    ("failures", "kernel"), once_more("control", "vfio"), once_more("errors", "kernel"),
])
def test_in_an_application_of_our_own(program, group, access):
    app = program("test/system/port/checks", group, "dev=model,interval_ms=20",
                  f"set access {access}", lcores=1, service=False)
    app.quit(timeout=600)
    assert "[  PASSED  ]" in app.output


def stop_forwarding(app):
    """Returns the totals that testpmd prints."""
    totals = app.command("stop").partition("Accumulated")[2]
    return {name: int(value) for name, value in re.findall(r"([RT]X-\w+): +(\d+)", totals)}


@pytest.mark.parametrize("queues, access", [(1, "kernel"), (4, "vfio")])
def test_testpmd_forwards_in_each_mode(testpmd, queues, access):
    app = testpmd("port=data", f"set access {access}", service=False, options=[
        f"--rxq={queues}", f"--txq={queues}", "--rss-udp", "--tx-offloads=0xe",
        "--enable-rx-cksum"])
    device = app.device()
    for mode in "io", "mac", "csum":
        app.command(f"set fwd {mode}")
        before = device.tallies()["rx_packets"]
        app.command("start tx_first")
        device.model("rx frames 64 flows=64")
        until(lambda goal=before + 5000: device.tallies()["rx_packets"] > goal)
        totals = stop_forwarding(app)
        assert totals["RX-packets"] > 4000 and totals["TX-packets"] > 4000
    xstats = app.xstats()
    assert all(xstats[f"{way}_q{queue}_packets"] > 0
               for way in ("rx", "tx") for queue in range(queues))
    assert xstats["rx_errors"] == xstats["tx_errors"] == xstats["qp_errors"] == 0
    app.quit()


def test_testpmd_goes_on_through_errors_and_a_new_shape(testpmd):
    app = testpmd("port=data", service=False)
    device = app.device()
    app.command("start")
    device.model("tx error 3 every=100 vendor_syndrome=0x51", "rx error 2 every=150 report=both",
                 "every 2ms rx frames 8 flows=8")
    device.wait_xstats(qp_errors=5, qp_errors_local_protection=5)
    until(lambda: len(device.records(kind="recovery")) == 5)
    sent = next(error for error in device.errors() if error["queue_type"] == "sq")
    assert [sent[key] for key in ("port_id", "queue_id", "vendor_syndrome", "packet_length",
                                  "packet_segments", "packet_registered")] == [0, 0, 0x51, 60, 1, 1]

    for line in "stop", "port stop 0", "port config all rxq 2", "port config all txq 2":
        app.command(line)
    assert device.tallies()["flow_entries"] == 0
    for line in "port start 0", "start":
        app.command(line)
    until(lambda: device.xstats()["tx_q1_packets"] > 1000)
    assert device.xstats()["qp_errors"] == 5
    app.quit()


def test_the_default_port_creates_no_queue_or_rule(testpmd):
    app = testpmd(service=False)
    app.command("start tx_first")
    tallies = app.device().tallies()
    assert (tallies["sqs"], tallies["rqs"], tallies["flow_entries"]) == (0, 0, 0)
    app.quit()
