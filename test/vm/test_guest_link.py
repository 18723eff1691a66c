# SPDX-License-Identifier: BSD-3-Clause

"""Our readings against stock ethtool's and net_mlx5's, and diagnoses beside stock net_mlx5."""

import re
import time

import pytest
from guest_application import Testpmd
from link import (END_SOON, causes, history, readings, story, unseen, wait_clear, wait_first,
                  wait_readings)
from plugin import until

pytestmark = pytest.mark.slow

BUDGET = 20
# Each way of reading: the model's switches, and whether net_mlx5 runs and lends its context.
WAYS = {
    "registers": ("", True),
    "registers_refused": ("set registers refused", True),
    "no_context": ("set devx off", False),
}
COUNTERS = {
    "rx_crc_errors_phy": 1295, "rx_symbol_err_phy": 11, "rx_oversize_pkts_phy": 12,
    "rx_in_range_len_errors_phy": 13, "rx_discards_phy": 323650, "tx_discards_phy": 14,
    "tx_errors_phy": 15, "rx_pause_ctrl_phy": 16, "tx_pause_ctrl_phy": 17,
    "rx_corrected_bits_phy": 2 ** 40, "rx_pcs_symbol_err_phy": 18, "rx_err_lane_2_phy": 19,
    "rx_buffer_passed_thres_phy": 20, "tx_pause_storm_error_events": 21,
    "rx_pci_signal_integrity": 22, "outbound_pci_buffer_overflow": 23,
}
SET_COUNTERS = "\n".join(f"counter set {name} {value}" for name, value in COUNTERS.items())
# net_mlx5's names for them.
XSTATS = {
    "rx_phy_crc_errors": "rx_crc_errors_phy", "rx_phy_symbol_errors": "rx_symbol_err_phy",
    "rx_phy_discard_packets": "rx_discards_phy", "tx_phy_discard_packets": "tx_discards_phy",
    "rx_phy_in_range_len_errors": "rx_in_range_len_errors_phy", "tx_phy_errors": "tx_errors_phy",
}


def start(guest, way, arguments=""):
    switches, beside = WAYS[way]
    guest.reset(f"set wire sink\n{switches}")
    guest.netdev = guest.link_up()
    if beside:
        return Testpmd(guest, arguments, net_mlx5="")
    return Testpmd(guest, ",".join(filter(None, [f"dev={guest.pci}", arguments])))


def ours(name):
    return name if "pci_" in name else f"port_{name}"


def ethtool(guest, *options):
    text = guest.check(["ethtool", *options, guest.netdev])
    return dict(re.findall(r"(?m)^\s*(.*?)\s*: (.*?)\s*$", text))


def commands_a_second(guest, seconds=8):
    """Costly reads come every 4 s, with the vport's counters. The count begins between two."""
    first = guest.tallies()["commands_0x770"]
    until(lambda: guest.tallies()["commands_0x770"] > first)
    time.sleep(2)
    before, begun = guest.tallies(), time.monotonic()
    time.sleep(seconds)
    counts = {name: value - before.get(name, 0) for name, value in guest.tallies().items()
              if name.startswith("commands") and value != before.get(name, 0)}
    print(counts)
    return counts["commands"] / (time.monotonic() - begun)


@pytest.mark.parametrize("way", WAYS)
def test_the_readings_are_those_of_stock_ethtool(guest, way):
    app = start(guest, way, "interval_ms=250")
    device = app.device
    wait_readings(device, link_up=1, link_speed=100000, link_speed_capable=100000, link_autoneg=1,
                  card_temperature=55000, card_temperature_limit=105000)
    guest.load(f"{SET_COUNTERS}\npause received 50 priority=3\nlink speed 25\nlink fec firecode")
    until(lambda: readings(device).get("port_rx_prio3_pause_duration"), lambda: readings(device))
    guest.model("pause received 0 priority=3")
    listed = {name: int(value) for name, value in ethtool(guest, "-S").items() if value.isdigit()}
    assert listed["rx_discards_phy"] == COUNTERS["rx_discards_phy"]
    wait_readings(device, **{ours(name): listed[name] for name in [
        *COUNTERS, "link_down_events_phy", "rx_prio3_pause_duration"]})
    wait_readings(device, link_speed=int(ethtool(guest)["Speed"][:-4]), fec="Firecode",
                  port_rx_global_pause_duration=None)
    if WAYS[way][1]:
        xstats = app.xstats()
        assert {name: xstats[name] for name in XSTATS} == \
            {name: listed[other] for name, other in XSTATS.items()}
        assert len(device.xstats()) == len(xstats)

    for line, opcode in ("link down fec_mismatch", 38), ("module pull", 1024):
        guest.model(line)
        wait_readings(device, link_up=0, link_admin_up=1, link_down_reason=opcode, link_speed=None)
    wait_readings(device, module_present=0, module_temperature=None, module_part=None)
    guest.load("link up\nmodule plug cmis\nmodule temperature 61\nmodule light 432 lane=2")
    wait_readings(device, link_up=1, module_rx_power_lane2=432000)
    assert guest.tallies()["latched_flag_reads"] == 0
    module, seen = ethtool(guest, "-m"), readings(device)
    assert (seen["module_vendor"], seen["module_part"], seen["module_serial"]) == \
        (module["Vendor name"], module["Vendor PN"], module["Vendor SN"])
    for name, theirs, unit in (
            ("module_temperature", "Module temperature", 1e3),
            ("module_temperature_high_alarm", "Module temperature high alarm threshold", 1e3),
            ("module_tx_power_lane7", "Transmit avg optical power (Channel 8)", 1e6),
            ("module_bias_lane0", "Laser tx bias current (Channel 1)", 1e3),
            ("module_rx_power_low_warning", "Laser rx power low warning threshold", 1e6)):
        assert seen[name] == round(float(module[theirs].split()[0]) * unit), name

    guest.check(["ip", "link", "set", guest.netdev, "down"])
    wait_readings(device, link_up=0, link_admin_up=0)
    app.quit()


@pytest.mark.parametrize("way", WAYS)
def test_a_healthy_busy_port_is_silent_and_cheap(guest, way):
    app = start(guest, way)
    guest.model("traffic 8000000")
    rate = commands_a_second(guest)
    assert readings(app.device)["port_rx_packets_phy"] > 0
    print(f"{way}: {rate:.1f} firmware commands a second")
    assert rate <= BUDGET
    assert not history(app.device)
    assert not {"link", "port", "module"} & unseen(app.device).keys()
    app.quit()


def test_counters_that_the_kernel_is_refused_are_unseen_and_not_asked_for_again(guest):
    guest.reset("set devx off\nmodule pull")
    guest.link_up()
    guest.model("set register_ppcnt absent")
    app = Testpmd(guest, f"dev={guest.pci},interval_ms=100")
    wait_readings(app.device, link_down_reason=1024, port_rx_crc_errors_phy=None)
    assert "refuses" in unseen(app.device)["port"]
    before = guest.tallies()
    until(lambda: guest.tallies()["commands_0x805"] > before["commands_0x805"] + 50)
    # `ethtool -S` would have asked for the vport's counters too.
    assert guest.tallies()["commands_0x770"] == before["commands_0x770"]
    assert guest.tallies()["absent_module_reads"] == 0
    app.quit()


def test_under_vfio(guest):
    guest.reset(SET_COUNTERS, driver="vfio-pci")
    app = Testpmd(guest, f"dev={guest.pci},port=data")
    wait_readings(app.device, link_up=1, module_temperature=40000, card_temperature=55000,
                  **{ours(name): value for name, value in COUNTERS.items()})
    rate = commands_a_second(guest)
    print(f"vfio: {rate:.1f} firmware commands a second")
    assert rate <= BUDGET
    assert not history(app.device)
    guest.model("link down speed_mismatch")
    wait_first(app.device, "link_negotiation")
    app.quit()


@pytest.fixture
def beside(guest):
    """Stock testpmd on net_mlx5. Diagnoses end sooner than by default, and begin as by default."""
    thresholds = guest.share / "thresholds"
    thresholds.write_text(END_SOON)
    app = start(guest, "registers", f"thresholds={thresholds}")
    wait_readings(app.device, dpdk_started=1, link_up=1)
    yield app
    print(story(app.device))
    app.quit()


def test_each_common_page_gets_its_diagnosis_and_it_ends(guest, beside):
    device = beside.device

    # The application does not poll.
    guest.model("rx stream 2000")
    assert "not polling" in wait_first(device, "rx_ring_full")["summary"]
    assert beside.xstats()["diagnosed_application_errors"] == 1
    guest.model("rx stream off")
    wait_clear(device)
    xstats = beside.xstats()
    assert 0 < xstats["rx_ring_dropped"] <= xstats["rx_missed_errors"]

    # A Tx queue fails, which net_mlx5 does not notice.
    beside.command("set fwd txonly")
    beside.command("start")
    until(lambda: guest.tallies()["tx_packets"] > 1000)
    guest.model("tx fatal")
    wait_first(device, "tx_stuck")
    for line in "stop", "port stop 0", "port start 0", "start":
        beside.command(line)
    wait_clear(device)
    beside.command("stop")

    # A bad cable, beside a port buffer that overflows.
    guest.load("counter add rx_crc_errors_phy 1295\ncounter add rx_discards_phy 323650\n"
               "link flap 2")
    until(lambda: "link_flapping" in wait_first(device, "link_errors")["effects"],
          "it among the effects")
    assert causes(device) == ["link_errors", "rx_port_buffer_full"]
    xstats = beside.xstats()
    assert (xstats["rx_damaged_dropped"], xstats["rx_port_buffer_dropped"]) == (1295, 323650)
    wait_clear(device)

    # Retries that run out after that are the link's doing, not the peer's.
    guest.load("link errors 500\nlink flap")
    wait_first(device, "link_errors")
    guest.model("counter add req_transport_retries_exceeded 1")
    until(lambda: "peer_unreachable" in wait_first(device, "link_errors")["effects"],
          "it among the effects")
    assert causes(device) == ["link_errors"]
    guest.model("link errors off")
    wait_clear(device)


def test_what_an_operator_does_to_a_port_raises_nothing(guest, beside):
    def do(*lines):
        for line in lines:
            beside.command(line)
        first = guest.tallies()["commands_0x750"]
        until(lambda: guest.tallies()["commands_0x750"] >= first + 4)

    guest.model("traffic 1000000")
    do("set fwd txonly", "start")
    do("clear port stats all", "clear port xstats all", "stop")
    do("port stop 0", "port config all rxq 2", "port config all txq 2", "port config mtu 0 9000",
       "port config mtu 0 1500", "port start 0", "start")
    do("stop", "set link-down port 0")
    do("set link-up port 0")
    do("set link-down port 0", "set link-up port 0")
    assert not history(beside.device)
