# SPDX-License-Identifier: BSD-3-Clause

"""Counters: the model's through DevX, and mlx4's from a sysfs tree laid out as Linux does."""

import pytest
from plugin import NAME, until

FAST = "interval_ms=20"
MLX4_BASIC = """rq_num_lle sq_num_lle rq_num_lqpoe sq_num_lqpoe rq_num_lpe sq_num_lpe rq_num_wrfe
    sq_num_wrfe sq_num_mwbe sq_num_bre sq_num_rire rq_num_rire sq_num_rae rq_num_rae sq_num_roe
    sq_num_tree sq_num_rree rq_num_rnr sq_num_rnr rq_num_oos sq_num_oos""".split()
MLX4_PER_PORT_FIRMWARE = ["rq_num_dup", "sq_num_to"]
MLX4_DEVICE_ONLY = ["num_cqovf", "rq_num_udsdprd"]


def test_each_counter_has_a_meaning_and_a_scope_and_the_rest_overflow_from_xstats(testpmd):
    device = testpmd(service=False).device()
    counters, xstats = device.counters(), device.xstats()
    assert all(counter["meaning"] != "unknown" and counter["scope"]
               for counter in counters.values())
    assert {name for name in counters if counters[name]["xstat"]} == counters.keys() & xstats.keys()
    assert len(counters.keys() & xstats.keys()) <= 140
    assert {name.split("_")[0] for name in counters} >= {"vnic", "cong", "queue", "port"}
    assert counters["queue_req_remote_access_errors"]["mlx4"] == "sq_num_rae"
    assert "only the queues" in counters["queue_out_of_buffer"]["scope"]


@pytest.mark.parametrize("switch, prefix", [
    ("vnic_counters off", "vnic_"), ("congestion_counters off", "cong_")])
def test_a_counter_that_cannot_be_had_is_absent(testpmd, switch, prefix):
    device = testpmd(scenario=f"set {switch}", service=False).device()
    assert not [name for name in device.counters() if name.startswith(prefix)]
    assert f"{prefix}* are not read" in device.info()["sources"]["device_counters"]


def test_port_counters_that_are_refused_are_absent_and_listed_as_unseen(testpmd):
    device = testpmd(scenario="set register_ppcnt refused", service=False).device()
    assert "port_rx_crc_errors_phy" not in device.counters()
    assert "read of PPCNT" in device.get("diagnose")["unseen"]["port"]


def test_a_wrap_is_extended_and_a_reset_is_not_taken_for_one(testpmd):
    device = testpmd(FAST, "counter set cq_overrun 0xfffffff0\ncounter set invalid_command 1000",
                     service=False).device()
    device.model("counter add cq_overrun 0x20")
    device.wait_xstats(vnic_cq_overrun=0x100000010)
    device.model("counter set invalid_command 3")
    device.wait_xstats(vnic_invalid_command=1003, vnic_cq_overrun=0x100000010)


def test_a_command_that_starts_to_fail_is_not_retried_each_interval(testpmd):
    device = testpmd(FAST, "counter set cq_overrun 4", service=False).device()
    device.model("fail opcode=QUERY_VNIC_ENV count=forever")
    until(lambda: device.counters()["vnic_cq_overrun"]["stale"])
    assert device.xstats()["vnic_cq_overrun"] == 4
    assert device.counters()["cong_np_cnp_sent"]["stale"] == 0
    tallies = device.tallies()
    assert tallies["commands_failed"] * 10 < tallies["commands_0x826"]
    assert "QUERY_VNIC_ENV" in device.info()["sources"]["device_counters"]
    device.model("resume", "counter add cq_overrun 1")
    device.wait_xstats(vnic_cq_overrun=5, counters_stale=0)


def mlx4_tree(root, per_port):
    """Returns the device's directory. Each counter's value is 1 more than its index."""
    function = root / "devices/pci0000:00/0000:03:00.0"
    device = function / "infiniband/mlx4_0"
    names = MLX4_BASIC + MLX4_PER_PORT_FIRMWARE * per_port
    files = {"fw_ver": "2.42.5000", "board_id": "MT_1090120019", "hw_counters/lifespan": 10,
             "../../vendor": "0x15b3", "../../device": "0x1003"}
    files |= {f"hw_counters/{name}": i for i, name in enumerate(names + MLX4_DEVICE_ONLY, 1)}
    for port in 1, 2:
        files[f"ports/{port}/link_layer"] = "InfiniBand"
        if per_port:
            files[f"ports/{port}/hw_counters/lifespan"] = 10
            files |= {f"ports/{port}/hw_counters/{name}": 100 * port + i
                      for i, name in enumerate(names, 1)}
    for path, text in files.items():
        (device / path).parent.mkdir(parents=True, exist_ok=True)
        (device / path).write_text(f"{text}\n")
    (root / "bus/pci/drivers/mlx4_core").mkdir(parents=True)
    for link, target in [
        (root / "class/infiniband/mlx4_0", device), (device / "device", function),
        (root / "bus/pci/devices/0000:03:00.0", function),
        (function / "subsystem", root / "bus/pci"),
        (function / "driver", root / "bus/pci/drivers/mlx4_core"),
    ]:
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(target)
    return device


def run_on(testpmd, root, arguments=""):
    return testpmd(vdevs=[f"{NAME},{FAST}{arguments}"], service=False,
                   environment={"SYSFS_PATH": str(root)}).device()


def replace(path, text):
    """As sysfs, which never shows half a value."""
    path.with_name(".new").write_text(text)
    path.with_name(".new").rename(path)


@pytest.mark.parametrize("per_port", [True, False])
def test_mlx4_shows_exactly_the_counters_that_it_has(testpmd, tmp_path, per_port):
    mlx4_tree(tmp_path, per_port)
    device = run_on(testpmd, tmp_path, ",rdma_port=2")
    names = MLX4_BASIC + MLX4_PER_PORT_FIRMWARE * per_port
    expected = {f"rdma_dev_{name}": i for i, name in enumerate(names + MLX4_DEVICE_ONLY, 1)}
    expected |= {f"rdma_port_{name}": 200 + i for i, name in enumerate(names * per_port, 1)}
    xstats = device.xstats()
    assert {name: xstats[name] for name in xstats if name.startswith("rdma_")} == expected
    assert len(expected) == (25 + 23 if per_port else 23)
    assert "fw_health_syndrome" not in xstats and xstats["device_is_model"] == 0
    assert all(device.counters()[name]["meaning"] != "unknown" for name in list(expected)[::8])
    info = device.info()
    assert (info["device"], info["access"], info["tracer"]) == ("mlx4_0", "sysfs", "refused")
    assert device.health()["verdict"] == "unknown"


def test_an_odd_file_costs_only_that_counter(testpmd, tmp_path):
    counters = mlx4_tree(tmp_path, False) / "hw_counters"
    (counters / "sq_num_lle").write_text("N/A (no PMA)\n")
    (counters / "rq_num_lle").write_text(f"{2**32 - 1}\n")
    device = run_on(testpmd, tmp_path)
    assert "rdma_dev_sq_num_lle" not in device.xstats()
    replace(counters / "rq_num_lle", "1\n")
    replace(counters / "rq_num_lpe", "\n")
    device.wait_xstats(rdma_dev_rq_num_lle=2**32 + 1, rdma_dev_rq_num_lpe=5, counters_stale=1)
    assert device.counters()["rdma_dev_rq_num_lpe"]["stale"] == 1
    assert "21 of 23 counters are read" in device.info()["sources"]["hw_counters"]


def test_a_fall_of_the_failed_queues_is_no_reset(testpmd):
    device = testpmd(FAST, "counter set total_error_queues 5\ncounter set invalid_command 9",
                     service=False).device()
    device.model("counter set total_error_queues 2", "counter add invalid_command 1")
    device.wait_xstats(vnic_invalid_command=10, vnic_total_error_queues=5)
    device.model("counter add total_error_queues 1")
    device.wait_xstats(vnic_total_error_queues=6)
