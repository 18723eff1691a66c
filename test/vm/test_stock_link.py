# SPDX-License-Identifier: BSD-3-Clause

"""Stock ethtool, Linux's log and net_mlx5's xstats show each fault of the model's link."""

import re

import pytest
from guest_application import IN_ORDER, PROMPT, TESTPMD
from plugin import until

pytestmark = pytest.mark.slow

# Each line makes all of its counters rise, and no counter that another line names.
RISES = {
    "link errors 500 symbol=500 corrected=9000 lane=2": [
        "rx_crc_errors_phy", "rx_symbol_err_phy", "rx_pcs_symbol_err_phy", "rx_corrected_bits_phy",
        "rx_err_lane_2_phy"],
    "drop buffer 500 priority=3": ["rx_discards_phy", "rx_prio3_discards"],
    "drop oversize 500": ["rx_oversize_pkts_phy"],
    "drop steering 500": ["rx_steer_missed_packets"],
    "drop small_buffer 500": ["rx_oversize_pkts_buffer"],
    "pause received 50": ["rx_pause_ctrl_phy", "rx_global_pause", "rx_global_pause_duration"],
    "pause sent 100 priority=5": [
        "tx_pause_ctrl_phy", "tx_prio5_pause", "tx_prio5_pause_duration",
        "tx_pause_storm_warning_events"],
    "pcie stall 60 overflow=500": [
        "outbound_pci_stalled_wr", "outbound_pci_stalled_wr_events",
        "outbound_pci_buffer_overflow"],
    "pcie errors 500": ["rx_pci_signal_integrity"],
    "counter rate rx_prio6_buf_discard 500": ["rx_prio6_buf_discard"],
    "link flap 2 down=5ms up=5ms": ["link_down_events_phy"],
}

REASONS = {
    "link down": "Autoneg, No partner detected",
    "link down fec_mismatch": "Autoneg, FEC mismatch during override",
    "link down speed_mismatch": "Autoneg, No HCD",
    "link down bad_signal": "Bad signal integrity",
    "module error high_temperature": "Overheat",
    "module pull": "No cable",
}


@pytest.fixture
def ethtool(guest):
    guest.reset("set wire sink")
    netdev = guest.link_up()
    return lambda *options: guest.check(["ethtool", *options, netdev])


def statistics(ethtool):
    return {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", ethtool("-S"))}


def test_each_fault_moves_its_own_counters(guest, ethtool):
    def risen():
        return {name for name, value in statistics(ethtool).items() if value > before.get(name, 0)}

    before = statistics(ethtool)
    others = {name for names in RISES.values() for name in names}
    for line, names in RISES.items():
        guest.model(line)
        until(lambda wanted=set(names): wanted <= risen(), risen)
        others -= set(names)
        assert not others & risen(), line
    guest.model("traffic 100000 size=500")
    until(lambda: statistics(ethtool)["tx_vport_unicast_packets"] > 0)
    seen = statistics(ethtool)
    assert seen["tx_vport_unicast_bytes"] == 500 * seen["tx_vport_unicast_packets"]
    assert seen["tx_bytes_phy"] == 504 * seen["tx_packets_phy"]


def test_the_link_its_settings_and_why_it_is_down(guest, ethtool):
    assert "Speed: 100000Mb/s" in ethtool()
    assert "Active FEC encoding: RS" in ethtool("--show-fec")
    assert re.search(r"RX:\s+on\nTX:\s+on", ethtool("-a"))
    guest.load("link speed 25\nlink fec firecode\npause received 10 priority=3")
    assert "Speed: 25000Mb/s" in ethtool()
    assert "Active FEC encoding: BaseR" in ethtool("--show-fec")
    assert re.search(r"RX:\s+off\nTX:\s+off", ethtool("-a"))
    for line, reason in REASONS.items():
        guest.model(line)
        until(lambda text=reason: f"Link detected: no ({text}" in ethtool(), ethtool)
    guest.load("link up\nmodule plug\ncard temperature 110\npcie power 25 insufficient")
    until(lambda: "Link detected: yes" in ethtool())
    until(lambda: "insufficient power on the PCIe slot (25W)" in guest.check("dmesg"))
    log = guest.check("dmesg")
    for text in "Cable error, High Temperature", "Cable unplugged", "High temperature on sensors":
        assert text in log
    assert guest.check(f"cat /sys/bus/pci/devices/{guest.pci}/hwmon/*/temp1_input") == "110000\n"


def test_each_kind_of_module(guest, ethtool):
    def module():
        return dict(re.findall(r"(?m)^\s*(.*?)\s+: (.*?)\s*$", ethtool("-m")))

    for kind, part in ("qsfp", "MODEL-QSFP28-SR4"), ("cmis", "MODEL-QSFPDD-SR8"):
        guest.load(f"module plug {kind}\nmodule temperature 72\nmodule light 20 lane=2\n"
                   "module light 600 lane=2")
        first, second = module(), module()
        assert first["Vendor PN"] == part and first["Module temperature"].startswith("72.00")
        assert [value[:6] for name, value in first.items() if name.startswith("Rcvr signal")][:4] \
            == ["0.8000", "0.8000", "0.6000", "0.8000"]
        assert first["Laser rx power low alarm threshold"].startswith("0.0500")
        flags = [[" ".join(name.replace("Channel", "Chan").split())
                  for name, value in shown.items() if value == "On"] for shown in (first, second)]
        # For CMIS, ethtool 6.1 shows the third lane's bit under channels 5 and up.
        alarm = "Laser rx power low alarm (Chan " + ("3)" if kind == "qsfp" else "")
        assert any(flag.startswith(alarm) for flag in flags[0]), first
        assert flags[1] == ["Module temperature high warning"]
    assert guest.tallies()["latched_flag_reads"] >= 4
    guest.model("module plug copper")
    assert "Copper cable unequalized" in module()["Transmitter technology"]
    guest.load("module plug sfp\nmodule light 123")
    assert module()["Vendor PN"] == "MODEL-SFP28-SR"
    assert module()["Receiver signal average optical power"].startswith("0.1230")


def test_net_mlx5_misses_packets_and_is_paused(guest):
    guest.reset("set wire sink")
    guest.link_up()
    guest.check("rm -rf /var/run/dpdk")
    testpmd = guest.start([*IN_ORDER, "dpdk-testpmd", "-m", "128", "--no-huge",
                           "--lcores=(0-1)@0", "-a", guest.pci, "--", *TESTPMD])
    testpmd.expect(PROMPT)
    telemetry = guest.telemetry()

    def xstat(name):
        return telemetry("/ethdev/xstats,0")[name]

    guest.model("rx stream 2000")
    until(lambda: xstat("rx_missed_errors") > 0)
    guest.load("rx stream off\nlink errors 500\ndrop buffer 500\npause received 100")
    assert xstat("rx_missed_errors") == guest.tallies()["rx_out_of_buffer"]
    until(lambda: xstat("rx_phy_crc_errors") > 0 and xstat("rx_phy_discard_packets") > 0)
    testpmd.write("start\n")
    until(lambda: guest.model("rx frames") or xstat("tx_good_packets") > 0)
    assert xstat("tx_unicast_packets") == 0
    guest.model("pause received off")
    until(lambda: xstat("tx_unicast_packets") == xstat("tx_good_packets") > 0)
    testpmd.close_input()
    assert testpmd.wait() == 0, testpmd.output
