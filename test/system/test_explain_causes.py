# SPDX-License-Identifier: BSD-3-Clause
"""What explain concludes from start failures, listings, kernel lines and the output of tools.

The inputs follow the programs' format strings; their values are made up.
"""

import re
import textwrap

import pytest
from explaining import KERNEL, answer, causes, nccl_error, run


def test_every_statement_reads_its_sample(tool, tmp_path):
    page = run(tool, "--reference", "statements").stdout.decode()
    rows = re.findall(r"(?m)^\| [^|]+ \| `(\S+)` \| `(.*)` \| `?([\w ]+)`? \|$", page)
    assert len(rows) > 200
    wrong = []
    # The answer shows a limited number of events, so the samples go in batches.
    for start in range(0, len(rows), 30):
        batch = {tmp_path / f"{start + i}": row for i, row in enumerate(rows[start:start + 30])}
        for path, (_, sample, _) in batch.items():
            path.write_text(sample.replace("\\|", "|") + "\n")
        found = answer(tool, b"", *batch)
        for path, (function, sample, meaning) in batch.items():
            read = [(each.get("printed_in"), each.get("event",
                                                      each["kind"]), bool(each.get("readings")))
                    for each in found["records"] + found.get("events", [])
                    if each["file"] == str(path)]
            if not any(where == function and {
                    "readings": has_readings,
                    "by its errno": True,
                    "a queue error": name == "qp_error"
            }.get(meaning, name == meaning) for where, name, has_readings in read):
                wrong.append((sample, read))
    assert not wrong, str(wrong)


def listing(separator=": ", **counters):
    return "".join(f"     {name}{separator}{value}\n" for name, value in counters.items())


def stamped(*lines):
    return "".join(f"[{seconds:12.6f}] {line}\n" for seconds, line in lines)


def port_stats(port=0, missed=0, nombuf=0):
    return (
        f"  ######## NIC statistics for port {port}  ########\n"
        f"  RX-packets: 90000000   RX-missed: {missed}   RX-bytes:  5400000000\n  RX-errors: 0\n"
        f"  RX-nombuf:  {nombuf}\n  TX-packets: 90000000   TX-errors: 0   TX-bytes:  5400000000\n")


def ibstat(device, state, physical, rate=200):
    return (f"CA '{device}'\n\tCA type: MT4123\n\tPort 1:\n\t\tState: {state}\n\t\tPhysical state: "
            f"{physical}\n\t\tRate: {rate}\n\t\tBase lid: 7\n\t\tLink layer: InfiniBand\n")


def module(light, temperature=40):
    return (f"\tModule temperature : {temperature}.00 degrees C / 0 degrees F\n"
            + "".join(f"\tRcvr signal avg optical power(Channel {lane}) : {power} mW / -1.00 dBm\n"
                      for lane, power in enumerate(("0.8000", "0.7900", light, "0.8100"), 1))
            + "\tLaser rx power low alarm   (Chan 1) : Off\n"
            "\tModule temperature high alarm threshold : 75.00 degrees C / 167.00 degrees F\n"
            "\tLaser rx power low alarm threshold : 0.0400 mW / -13.98 dBm\n")


def mlxlink(state, opcode, raw="2E-9"):
    return (
        f"State : {state}\nPhysical state : ETH_AN_FSM_ENABLE\nSpeed : 100G\n"
        f"Status Opcode : {opcode}\nEffective Physical BER : 15E-255\nRaw Physical BER : {raw}\n")


def lspci(name, status):
    return (f"17:00.0 {name}\n\tLnkCap:\tPort #0, Speed 16GT/s, Width x16, ASPM not supported\n"
            f"\tLnkSta:\t{status}\n\tUESta:\tDLP- SDES- TLP- FCP- CmpltTO- UnsupReq+\n\n")


CARD = "Ethernet controller: Mellanox Technologies MT2892 Family [ConnectX-6 Dx]"
BOOT = [(2, f"{KERNEL}: firmware version: 22.39.1002"),
        (2.1, f"{KERNEL}: 252.048 Gb/s available PCIe bandwidth (16.0 GT/s PCIe x16 link)"),
        (2.2, "mlx5_core 0000:17:00.1: firmware version: 22.39.1002"),
        (2.5, "mlx5_core 0000:17:00.1: Port module event: module 1, Cable unplugged"),
        (6, f"{KERNEL} ens2f0: Link down"), (6.1, "mlx5_core 0000:17:00.1 ens2f1: Link down"),
        (9, f"{KERNEL} ens2f0: Link up")]
DOWN, UP = f"{KERNEL} ens2f0: Link down", f"{KERNEL} ens2f0: Link up"
UNUSABLE = ("mlx5_net: probe of PCI device 0000:17:00.0 aborted after encountering an error: {}\n"
            "mlx5_common: Failed to load driver mlx5_eth\n"
            "EAL: Requested device 0000:17:00.0 cannot be used\n")

# The text, and the causes that its diagnoses start with.
FAULTS = {
    "no CAP_NET_RAW": ("mlx5_common: DevX create TIS failed errno=22 status=0 syndrome=0\n"
                       "mlx5_net: TIS allocation failure\n"
                       + UNUSABLE.format("Cannot allocate memory"), ["missing_capability"]),
    "InfiniBand mode":
    ("mlx5_net: port is not configured in Ethernet mode\n" + UNUSABLE.format("Invalid argument"),
     ["wrong_link_layer"]),
    "Open vSwitch":
    ("2025-03-04T10:00:01.100Z|00071|dpdk|ERR|mlx5_common: Verbs device not found: 0000:17:00.2\n"
     "2025-03-04T10:00:01.101Z|00072|netdev_dpdk|WARN|Error attaching device '0000:17:00.2' to "
     "DPDK\n", ["driver_missing", "missing_capability"]),
    "VPP":
    ("2025/03/04 10:00:01:100 notice dpdk mlx5_net: port 0 queue 0 empty mbuf pool\n"
     "2025/03/04 10:00:01:101 error dpdk rte_eth_dev_start[port:0, errno:-12]: Unknown error\n",
     ["rx_no_mbuf"]),
    "no huge pages": ("EAL: No free 2048 kB hugepages reported on node 0\n"
                      "EAL: FATAL: Cannot get hugepage information.\n", ["no_hugepages"]),
    "huge pages denied": ("EAL: get_seg_fd(): open '/dev/hugepages/rtemap_0' failed: Permission "
                          "denied\nEAL: Cannot init memory\n", ["missing_capability"]),
    "registering, ENOMEM":
    ("NCCL WARN Call to ibv_reg_mr_iova2 failed with error Cannot allocate memory\n",
     ["memlock_limit", "resources_exhausted"]),
    "registering, EFAULT": ("Couldn't allocate MR with error=14\nfailed to create mr\n",
                            ["gpu_memory"]),
    "creating, EPERM": ("UCX  ERROR ibv_create_qp(RAW) failed: Operation not permitted\n",
                        ["missing_capability"]),
    "a command that the kernel refused":
    ("UCX  ERROR mlx5dv_devx_obj_create(QP) failed, syndrome 0: Cannot allocate memory\n",
     ["memlock_limit"]),
    "ETIMEDOUT": ("NCCL WARN Call to ibv_modify_qp failed with error Connection timed out\n",
                  ["bad_address", "peer_unreachable"]),
    "ECONNREFUSED": ("rdma_connect failed: Connection refused\n", ["peer_not_receiving"]),
    "retries": (nccl_error("n1", "192.0.2.2") + "\n",
                ["peer_unreachable", "bad_address", "mtu_mismatch"]),
    "a bare status": ("IBV_WC_RETRY_EXC_ERR\n", ["peer_unreachable"]),
    "testpmd": (port_stats() + port_stats(1, missed=4000000), ["rx_ring_full"]),
    "an empty pool": (port_stats(missed=4000000, nombuf=900000), ["rx_no_mbuf"]),
    "ethtool, two losses": (listing(rx_packets_phy=9000000, rx_out_of_buffer=200000,
                                    rx_discards_phy=3000000),
                            ["rx_port_buffer_full", "rx_ring_full"]),
    "frames too long": (listing(rx_phy_packets=900000,
                                rx_oversize_pkts_phy=40000), ["mtu_mismatch"]),
    "Open vSwitch's statistics":
    ('statistics : {rx_bytes=640000, rx_dropped=5000, "rx_1_to_64_packets"=9, '
     "rx_missed_errors=5000, rx_packets=10000}\n", ["rx_ring_full"]),
    "VPP's counters": ("    rx frames ok          900000\n    rx no bufs             70000\n",
                       ["rx_no_mbuf"]),
    "VPP's table, as wide as a terminal":
    ("".join(f"{name:70}{counter:15}{value:15}\n"
             for name, counter, value in (("TenGigabitEthernet0/0/0  1  up  9000", "rx packets",
                                           900000), ("", "rx-miss", 70000),
                                          ("TenGigabitEthernet0/0/1  2  up  9000", "tx packets",
                                           900000))), ["rx_ring_full"]),
    "TRex's second port":
    ("      ports |       0 |       1\n ------\n   ipackets |  900000 |  900000\n"
     "   ierrors |  0 |  80000\n", ["rx_ring_full"]),
    "perfquery": ("# Port counters: Lid 7 port 1\nSymbolErrorCounter:..............65535\n"
                  "PortRcvErrors:...................4100\n", ["link_errors"]),
    "one loss of the link": (stamped(*BOOT, (9000, DOWN), (9004, UP)), ["link_down"]),
    "a loss long after the driver started": (stamped(BOOT[0], (9000, DOWN), (9004, UP)),
                                             ["link_down"]),
    "a loss with nothing before it": (DOWN + "\n", ["link_down"]),
    "flapping": (stamped((9000, DOWN), (9004, UP), (9030, DOWN), (9035, UP)), ["link_flapping"]),
    "a pulled cable": (stamped((9000, f"{KERNEL}: Port module event: module 0, Cable unplugged"),
                               (9000.1, DOWN)), ["module_absent"]),
    "IOMMU": (stamped(*BOOT,
                      (900, "DMAR: [DMA Read NO_PASID] Request device [17:00.0] fault addr "
                       "0xfe000 [fault reason 0x06] PTE Read access is not set")), ["iommu_fault"]),
    "corrected PCIe errors":
    (f"{KERNEL}: PCIe Bus Error: severity=Corrected, type=Physical Layer\n", ["pcie_errors"]),
    "no subnet manager": (ibstat("mlx5_0", "Active", "LinkUp")
                          + ibstat("mlx5_1", "Initializing", "LinkUp"), ["link_down"]),
    "the only port is down": (ibstat("mlx5_0", "Down", "Polling", 10), ["link_down"]),
    "SDR": (ibstat("mlx5_0", "Active", "LinkUp", 10), ["link_negotiation"]),
    "ibv_devinfo": ("hca_id:\tmlx5_0\n\t\tport:\t1\n\t\t\tstate:\t\t\tPORT_DOWN (1)\n",
                    ["link_down"]),
    "ethtool's reason": ("Settings for ens2:\n\tSpeed: Unknown!\n\tLink detected: no (Autoneg, FEC "
                         "mismatch during override)\n", ["link_negotiation"]),
    "a dark lane": (module("0.0120"), ["module_signal"]),
    "a hot module": (module("0.8000", 79), ["overheating"]),
    "mlxlink, no cable": (mlxlink("Polling", 1024), ["module_absent"]),
    "mlxlink, bit errors": (mlxlink("Active", 0, "4E-4"), ["link_errors"]),
    "lspci": (lspci(CARD, "Speed 16GT/s, Width x8"), ["pcie_degraded"]),
}

HEALTHY = {
    "testpmd":
    port_stats() + port_stats(1, missed=12),
    "an old, busy port":
    listing(rx_packets_phy=9 * 10**11, tx_packets_phy=9 * 10**11, rx_crc_errors_phy=3,
            rx_discards_phy=1200, rx_corrected_bits_phy=8 * 10**8, rx_pause_ctrl_phy=5000,
            link_down_events_phy=2, np_cnp_sent=70000, rx_steer_missed_packets=900),
    "nothing rose":
    "".join("$ ethtool -S ens2\n" + listing(rx_packets_phy=packets, rx_discards_phy=5000)
            for packets in (10000, 900000)),
    "a boot with an unused port":
    stamped(*BOOT),
    "two boots":
    stamped(*BOOT, *BOOT),
    "other devices' faults":
    stamped(
        *BOOT, (900, "igb 0000:03:00.0 eno1: Link down"),
        (901, "nvme 0000:04:00.0: PCIe Bus Error: severity=Uncorrected (Fatal), type=Inaccessible"),
        (902, "pcieport 0000:00:1c.0: PCIe Bus Error: severity=Corrected, type=Physical Layer"),
        (903,
         "DMAR: [DMA Read NO_PASID] Request device [00:02.0] fault addr 0x0 [fault reason 0x06]"),
        (904, "NETDEV WATCHDOG: eno1 (igb): transmit queue 0 timed out")),
    "a DPDK start":
    "EAL: No free 1048576 kB hugepages reported on node 0\n"
    "EAL: Probe PCI driver: mlx5_pci (15b3:101d) device: 0000:17:00.0 (socket 0)\n"
    "mlx5_common: DevX read access NIC register=0X9055 failed errno=0 status=0 syndrome=0\n",
    "UCX's trials":
    "[n1:7:0] ib_md.c:500 UCX  DEBUG ibv_reg_mr(length=8) failed: Bad address\n",
    "an unused second port":
    ibstat("mlx5_0", "Active", "LinkUp") + ibstat("mlx5_1", "Down", "Disabled", 10),
    "ethtool":
    "Settings for ens2:\n\tSpeed: 25000Mb/s\n\tLink detected: yes\n",
    "a module":
    module("0.8000"),
    "mlxlink":
    mlxlink("Active", 0),
    "lspci, with an idle GPU":
    lspci(CARD, "Speed 16GT/s (ok), Width x16 (ok)")
    + lspci("3D controller: NVIDIA Corporation", "Speed 2.5GT/s (downgraded), Width x16 (ok)"),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_cause(tool, kind):
    text, expected = FAULTS[kind]
    assert causes(tool, text)[:len(expected)] == expected


@pytest.mark.parametrize("kind", HEALTHY)
def test_healthy_input_gets_no_diagnosis(tool, kind):
    assert causes(tool, HEALTHY[kind]) == []


@pytest.mark.parametrize("change", [
    lambda line: "> " + line + "\r",
    lambda line: "node7: " + line,
    lambda line: f"\x1b[1m{line}\x1b[0m\n",
    lambda line: textwrap.fill(line, 70, break_long_words=False, break_on_hyphens=False),
], ids=["quoted", "pdsh", "coloured", "wrapped"])
def test_causes_survive_pasting(tool, change):
    assert [
        kind for kind, (text, expected) in FAULTS.items()
        if causes(tool, "\n".join(map(change, text.splitlines())))[:1] != expected[:1]
    ] == []


@pytest.mark.parametrize(
    "written",
    ["1319525", "1,319,525", "1.319.525", "1 319 525", "1'319'525", "1\u202f319\u202f525"])
def test_digit_grouping(tool, written):
    (record, ) = answer(tool, f"rx_discards_phy: {written}\n")["records"]
    assert record["counters"] == {"rx_discards_phy": 1319525}


def test_a_listing_is_at_most_likely_and_names_its_port(tool):
    first = answer(tool, FAULTS["testpmd"][0])["diagnoses"][0]
    assert (first["confidence"], first["interface"], first["line"]) == ("likely", "port 1", 7)
    assert "4,000,000" in first["evidence"]


def test_a_healthy_listing_gives_no_advice(tool):
    out = run(tool, text=HEALTHY["an old, busy port"]).stdout.decode()
    assert out.startswith("No diagnosis: nothing that is listed") and "Check" not in out


def test_a_line_that_follows_any_failure_adds_no_suspects(tool):
    text = " Port number 1 state is Down\n Couldn't get context for the device\n"
    assert causes(tool, text) == ["link_down"]


def test_a_timeout_is_not_called_a_refusal(tool):
    assert "refus" not in run(tool, text=FAULTS["ETIMEDOUT"][0]).stdout.decode()


def test_no_flood_hides_a_fatal_syndrome(tool):
    flood = "".join(nccl_error("n1", f"n{i}", 1 + i % 13) + "\n" for i in range(5000))
    text = flood + f"{KERNEL}: synd 0x8: unrecoverable hardware error\n" + flood
    assert causes(tool, text)[0] == "firmware_fault"
    assert "firmware health: " in run(tool, text=text).stdout.decode()


def test_an_error_just_before_a_fault_is_not_its_effect(tool):
    text = stamped((9000, nccl_error("n1", "n2")),
                   (9001, f"{KERNEL}: synd 0x8: unrecoverable hardware error"))
    assert causes(tool, text)[:2] == ["firmware_fault", "peer_unreachable"]


def test_a_cause_takes_in_its_effect_but_not_what_came_long_after(tool):

    def log(time):
        return (f"Mar  4 10:00:01 n1 kernel: {DOWN}\nMar  4 10:00:03 n1 kernel: {UP}\n"
                f"Mar  4 {time} n1 job[7]: {nccl_error('n1', 'n2')}\n")

    (diagnosis, ) = answer(tool, log("10:00:20"))["diagnoses"]
    assert (diagnosis["cause"], diagnosis["host"]) == ("link_down", "n1")
    assert "peer_unreachable" in diagnosis["effects"]
    assert causes(tool, log("15:00:00"))[0] == "peer_unreachable"


@pytest.mark.parametrize("name, meaning", [
    ("rx_missed_errors", "rx_missed_errors"),
    ("rx_phy_discard_packets", "rx_discards_phy"),
    ("RX-nombuf", "rx_mbuf_allocation_errors"),
    ("rx_q3_errors", "rx_errors"),
    ("rx_prio5_buf_discard_packets", "rx_prio0_buf_discard"),
])
def test_an_xstat_is_looked_up_by_any_name(tool, name, meaning):
    assert [record["name"] for record in answer(tool, b"", name)["records"]] == [meaning]
