# SPDX-License-Identifier: BSD-3-Clause

"""doctor's checks, on sysfs trees that the tests lay out."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

import pytest

PLUGIN = "librte_net_nicdiag.so"
# No real machine has this domain, so devlink and DevX never meet a real device.
PF0 = "fffe:3b:00.0"
PF1 = "fffe:3b:00.1"
BRIDGE = "fffe:3a:00.0"


@pytest.fixture
def private():
    """A directory that EAL trusts, which the system's temporary one is not."""
    with tempfile.TemporaryDirectory(dir=Path.home(), prefix=".nicdiag-test-") as name:
        yield Path(name).resolve()


@pytest.fixture
def plugin(build, private):
    return Path(shutil.copy(build / "drivers/net/nicdiag" / PLUGIN, private))


class Host:
    def __init__(self, tool, plugin, root):
        self.tool, self.plugin, self.root = tool, plugin, root

    def put(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def link(self, path, target):
        (self.root / target).mkdir(parents=True, exist_ok=True)
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).symlink_to(self.root / target)

    def add(self, pci, driver=None, rdma=None, pci_id="0x101d", layer="Ethernet"):
        self.link(f"bus/pci/devices/{pci}", f"devices/{BRIDGE}/{pci}")
        for name, value in {"vendor": "0x15b3", "device": pci_id, "class": "0x020000"}.items():
            self.put(f"bus/pci/devices/{pci}/{name}", value)
        if driver:
            self.link(f"bus/pci/devices/{pci}/driver", f"bus/pci/drivers/{driver}")
        if rdma:
            self.link(f"class/infiniband/{rdma}/device", f"bus/pci/devices/{pci}")
            self.put(f"class/infiniband/{rdma}/fw_ver", "22.39.1002")
            self.put(f"class/infiniband/{rdma}/ports/1/link_layer", layer)

    def run(self, *arguments):
        return subprocess.run(
            [self.tool, "doctor", "--plugin", self.plugin, *arguments], capture_output=True,
            text=True, timeout=120, env={**os.environ, "SYSFS_PATH": str(self.root)},
        )

    def report(self, *arguments):
        """The checks by subject and name, and the --vdev of each piece of advice."""
        result = self.run("--json", *arguments)
        report = json.loads(result.stdout)
        failed = any(check["status"] == "failed" for check in report["checks"])
        assert (result.returncode, report["ok"]) == (int(failed), not failed)
        for check in report["checks"]:
            assert ("remedy" in check) == (check["status"] in ("warning", "failed")), check
        checks = {(check["subject"], check["check"]): check for check in report["checks"]}
        return checks, [choice["vdev"] for choice in report["advice"]]


@pytest.fixture
def host(tool, plugin, tmp_path):
    return Host(tool, plugin, tmp_path)


def test_with_no_nic_it_says_so_and_ends_with_the_model(host):
    result = host.run()
    assert result.returncode == 1
    assert "this host has no RDMA device" in result.stdout
    assert result.stdout.endswith(" --vdev net_nicdiag0,dev=model\n")
    assert "\033" not in result.stdout
    assert host.run("--dev", "model").returncode == 0


def test_an_ethernet_port_is_attached_to_and_an_infiniband_one_is_not(host):
    host.add(PF0, "mlx5_core", "fake_0", layer="InfiniBand")
    host.add(PF1, "mlx5_core", "fake_1")
    checks, vdevs = host.report()
    assert vdevs == [f"net_nicdiag0,dev={PF0}", f"net_nicdiag1,dev={PF1}",
                     f"net_nicdiag1,attach={PF1}"]
    assert "22.39.1002" in checks["fake_0", "firmware"]["text"]
    assert "mount -t tracefs" in checks["host", "tracefs"]["remedy"]
    assert checks["fake_0", "devx"]["status"] == "warning"
    assert host.report("--dev", "fake_1")[1][-1] == f"net_nicdiag0,attach={PF1}"


def test_mlx4_has_counters_and_no_tracer(host):
    host.add(PF0, "mlx4_core", "fake_0", pci_id="0x1003")
    host.put("class/infiniband/fake_0/ports/1/hw_counters/sq_num_to", "0")
    host.put("class/infiniband/fake_0/ports/1/hw_counters/sq_num_rnr", "N/A")
    checks, vdevs = host.report()
    assert vdevs == [f"net_nicdiag0,dev={PF0}"]
    assert "1 of 2" in checks["fake_0", "counters"]["text"]
    assert not {("host", "tracefs"), ("fake_0", "tracer"), ("fake_0", "devx")} & checks.keys()


@pytest.mark.parametrize("driver, remedy", [("mlx5_core", "modprobe mlx5_ib"),
                                            (None, "modprobe mlx5_core")])
def test_a_function_without_an_rdma_device_fails_with_its_remedy(host, driver, remedy):
    host.add(PF0, driver)
    for arguments in ([], ["--dev", PF0]):
        checks, vdevs = host.report(*arguments)
        assert checks[PF0, "driver"]["status"] == "failed"
        assert remedy in checks[PF0, "driver"]["remedy"]
        assert vdevs == ["net_nicdiag0,dev=model"]


def test_under_vfio_a_sibling_probably_holds_the_tracer(host):
    host.add(PF0, "vfio-pci")
    assert "probably free" in host.report()[0][PF0, "tracer"]["text"]
    host.add(PF1, "mlx5_core", "fake_1")
    checks, vdevs = host.report("--dev", PF0)
    assert f"probably held by the kernel on {PF1}" in checks[PF0, "tracer"]["text"]
    assert vdevs == [f"net_nicdiag0,dev={PF0}"]


def roce_host(host):
    """Two like cards with addresses, on two NUMA nodes, beside a GPU, and all set up well."""
    for n, pci in enumerate([PF0, PF1]):
        host.add(pci, "mlx5_core", f"fake_{n}")
        port = f"class/infiniband/fake_{n}/ports/1"
        host.put(f"class/infiniband/fake_{n}/board_id", "MT_0000000359")
        host.put(f"{port}/gid_attrs/ndevs/0", f"fake{n}")
        for index, gid in (1, "fe80::1"), (3, f"::ffff:c000:020{n + 1}"):
            host.put(f"{port}/gid_attrs/types/{index}", "RoCE v2")
            host.put(f"{port}/gids/{index}", gid)
        host.put(f"class/net/fake{n}/mtu", "4200")
        for role in "np", "rp":
            for priority in range(8):
                host.put(f"class/net/fake{n}/ecn/roce_{role}/enable/{priority}",
                         str(int(priority == 3)))
        host.put(f"bus/pci/devices/{pci}/numa_node", str(n))
        host.put(f"devices/system/node/node{n}/cpulist", f"{n * 8}-{n * 8 + 7}")
        host.put(f"devices/system/node/node{n}/hugepages/hugepages-2048kB/nr_hugepages", "64")
        host.link(f"bus/pci/devices/{pci}/iommu_group", f"kernel/iommu_groups/{n}")
        host.put(f"kernel/iommu_groups/{n}/type", "identity")
    host.put("bus/pci/devices/fffe:3c:00.0/class", "0x030200")
    host.link(f"bus/pci/devices/{BRIDGE}", f"devices/{BRIDGE}")
    set_acs(host, 0)


def set_acs(host, control, size=4096):
    """AER's capability comes first, and points to that of ACS."""
    config = bytearray(4096)
    struct.pack_into("<I", config, 0x100, 0x0001 | 0x148 << 20)
    struct.pack_into("<IHH", config, 0x148, 0x000d, 0x5f, control)
    (host.root / f"devices/{BRIDGE}/config").write_bytes(config[:size])


def move_gid(host):
    host.put("class/infiniband/fake_0/ports/1/gid_attrs/types/3", "IB/RoCE v1")
    host.put("class/infiniband/fake_0/ports/1/gid_attrs/types/5", "RoCE v2")
    host.put("class/infiniband/fake_0/ports/1/gids/5", "2001:db8::1")


SETTINGS = ["acs", "numa", "iommu", "like_cards", "gids", "mtu", "ecn"]


def settings(host):
    checks = host.report()[0]
    return {name: checks["fake_0", name] for name in SETTINGS}


def test_a_host_that_is_set_up_well_gets_no_warning(host):
    roce_host(host)
    found = settings(host)
    assert {check["status"] for check in found.values()} == {"ok"}, found
    assert "index 3" in found["gids"]["text"] and "192.0.2.1" in found["gids"]["text"]
    assert "RoCE packets of 4096" in found["mtu"]["text"] and "0-7" in found["numa"]["text"]


@pytest.mark.parametrize("name, spoil, words", [
    ("acs", lambda host: set_acs(host, 0x1d), BRIDGE),
    ("iommu", lambda host: host.put("kernel/iommu_groups/0/type", "DMA-FQ"), "DMA-FQ"),
    ("numa", lambda host: host.put(f"bus/pci/devices/{PF0}/numa_node", "-1"), "does not say"),
    ("numa", lambda host: host.put(
        "devices/system/node/node0/hugepages/hugepages-2048kB/nr_hugepages", "0"), "other nodes"),
    ("like_cards", lambda host: host.put("class/infiniband/fake_1/fw_ver", "22.41.1000"),
     "22.39.1002, but 22.41.1000 on fake_1"),
    ("gids", move_gid, "is 5, but 3 on fake_1"),
    ("mtu", lambda host: host.put("class/net/fake0/mtu", "1500"), "1500, but 4200"),
    ("ecn", lambda host: host.put("class/net/fake0/ecn/roce_rp/enable/3", "0"), "off for every"),
])
def test_each_bad_setting_gets_its_own_warning(host, name, spoil, words):
    roce_host(host)
    spoil(host)
    found = settings(host)
    assert [key for key, check in found.items() if check["status"] != "ok"] == [name]
    assert found[name]["status"] == "warning" and words in found[name]["text"]


def test_acs_matters_only_with_a_gpu_and_is_not_guessed(host):
    roce_host(host)
    set_acs(host, 0x1d, size=64)
    assert "unchecked" in settings(host)["acs"]["text"]
    set_acs(host, 0x1d)
    host.put("bus/pci/devices/fffe:3c:00.0/class", "0x010802")
    assert settings(host)["acs"]["status"] == "ok"


def test_it_tells_which_library_a_program_needs(host, tmp_path):
    def check(path):
        return host.report("--dev", "model", "--app", path)[0]["host", "app"]

    assert "the shared plugin" in check(shutil.which("dpdk-testpmd"))["text"]
    assert "neither contains DPDK" in check(shutil.which("true"))["text"]
    assert "not a 64-bit ELF" in check(__file__)["text"]
    assert "cannot read" in check(tmp_path)["text"]
    (tmp_path / "main.c").write_text(
        "int rte_eal_init(int, char **); int main(int c, char **v) { return rte_eal_init(c, v); }")
    subprocess.run(["cc", "-o", "static", "main.c", "-l:librte_eal.a",
                    "-Wl,--unresolved-symbols=ignore-all"], cwd=tmp_path, check=True)
    static = check(tmp_path / "static")
    assert static["status"] == "failed" and "pkg-config --static" in static["remedy"]


def test_a_diagnosis_is_shown_with_its_action(host):
    host.add(PF0, "mlx5_core", "fake_0", layer="InfiniBand")
    port = "class/infiniband/fake_0/ports/1"
    for name, value in {"state": "4: ACTIVE", "phys_state": "5: LinkUp",
                        "rate": "200 Gb/sec (4X HDR)"}.items():
        host.put(f"{port}/{name}", value)
    assert ("fake_0", "diagnosis") not in host.report()[0]
    for name, value in {"current_link_width": "1", "max_link_width": "16",
                        "current_link_speed": "2.5 GT/s PCIe",
                        "max_link_speed": "16.0 GT/s PCIe"}.items():
        host.put(f"bus/pci/devices/{PF0}/{name}", value)
    check = host.report()[0]["fake_0", "diagnosis"]
    assert "PCIe" in check["text"] and check["remedy"]


def test_text_from_the_device_stays_text(host):
    host.add(PF0, "mlx5_core", "fake_0")
    host.put("class/infiniband/fake_0/fw_ver", "1.2\033[2J\xff")
    assert "1.2\\x1b[2J" in host.run().stdout
    assert host.report()[0]["fake_0", "firmware"]["text"].isascii()


def test_an_unknown_device_gets_the_list(host):
    host.add(PF0, "mlx5_core", "fake_0")
    result = host.run("--dev", "eth9")
    assert result.returncode == 1 and f"fake_0 ({PF0})" in result.stderr


def test_the_plugin_matches_the_installed_dpdk(host):
    version = subprocess.check_output(["pkg-config", "--modversion", "libdpdk"], text=True)
    check = host.report("--dev", "model")[0]["host", "dpdk"]
    assert check["status"] == "ok" and version.strip() in check["text"]


@pytest.mark.parametrize("pattern, replacement, words", [
    (rb'("dpdk": ?")\d\d', rb"\g<1>19", "built for DPDK 19."),
    (rb"(librte_eal\.so\.)\d\d", rb"\g<1>99", "librte_eal.so.99"),
    (rb"(?s)(PMD_INFO_STRING=[^\0]*\0).*", rb"\1", "does not load"),
])
def test_a_plugin_that_does_not_fit_fails(host, plugin, pattern, replacement, words):
    plugin.write_bytes(re.sub(pattern, replacement, plugin.read_bytes()))
    check = host.report("--dev", "model")[0]["host", "dpdk"]
    assert check["status"] == "failed" and words in check["text"]


@pytest.mark.parametrize("spoil, words", [
    (lambda path: path.parent.chmod(0o777), "anyone can write"),
    (lambda path: path.write_text(""), "not the nicdiag plugin"),
    (lambda path: path.unlink(), "cannot find"),
])
def test_a_plugin_that_eal_would_not_take_fails(host, plugin, spoil, words):
    spoil(plugin)
    check = host.report("--dev", "model")[0]["host", "plugin"]
    assert check["status"] == "failed" and words in check["text"]


def test_the_advice_survives_a_shell(host, plugin, private):
    host.plugin = plugin.rename(private / "it's $(a) \\b\n\xe9.so")
    last = host.run("--dev", "model").stdout.splitlines()[-1]
    words = subprocess.check_output(["bash", "-c", f"printf '%s\\0' {last}"], text=True)
    advice = json.loads(host.run("--dev", "model", "--json").stdout)["advice"]
    assert words.split("\0")[:-1] == advice[0]["arguments"]


def test_the_tool_links_no_dpdk(tool):
    assert "librte_" not in subprocess.check_output(["ldd", tool], text=True)


@pytest.mark.parametrize("arguments", [
    ["--write"], ["--self-test", "--take-tracer"], ["--self-test", "--scenario", "x"],
    ["mlx5_0"], ["--nonsense"],
])
def test_bad_use(tool, arguments):
    result = subprocess.run([tool, "doctor", *arguments], capture_output=True, timeout=60)
    assert (result.returncode, result.stdout) == (2, b"") and result.stderr
