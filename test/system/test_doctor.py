# SPDX-License-Identifier: BSD-3-Clause

"""doctor's checks, on sysfs trees that the tests lay out."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

PLUGIN = "librte_net_nicdiag.so"
# No real machine has this domain, so devlink and DevX never meet a real device.
PF0 = "fffe:3b:00.0"
PF1 = "fffe:3b:00.1"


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
