# SPDX-License-Identifier: BSD-3-Clause

"""The daemon on a device that stock Linux drives."""

import json

import pytest
from guest_application import Testpmd
from plugin import until

pytestmark = pytest.mark.slow

# As the systemd unit leaves them.
CAPABILITIES = ["setpriv", "--bounding-set=-all,+net_admin,+syslog,+dac_override", "--no-new-privs"]


def start_daemon(guest, tool):
    daemon = guest.start(["sh", "-c", 'exec "$@" 2>&1', "sh", *CAPABILITIES, tool, "daemon"])
    daemon.expect("serving http://127.0.0.1:9847/metrics")
    return daemon


def status(guest, tool):
    """The exit status, and the causes in rank order."""
    result = guest.run([tool, "status", "--json"])
    return result.status, [diagnosis["cause"] for device in json.loads(result.stdout)["devices"]
                           for diagnosis in device["diagnoses"]]


def wait_status(guest, tool, *wanted):
    until(lambda: status(guest, tool) == wanted, lambda: f"{wanted}, not {status(guest, tool)}",
          120)


@pytest.fixture
def daemon(guest, tool):
    guest.reset("set wire sink")
    guest.check("rm -rf /var/run/dpdk /var/lib/nicdiag; ip link set lo up; rdma link del rxe0; :")
    guest.link_up()
    started = start_daemon(guest, tool)
    yield started
    print(started.output)


def test_it_survives_an_unbind_and_a_kill_and_status_follows_a_fault(guest, tool, daemon):
    assert status(guest, tool) == (0, [])
    guest.unbind()
    wait_status(guest, tool, 1, ["device_lost"])
    guest.bind()
    guest.link_up()
    daemon.expect("the device is back")
    daemon.kill()
    daemon.wait()

    daemon = start_daemon(guest, tool)
    daemon.expect("incident")
    assert status(guest, tool) == (0, [])
    guest.model("link errors 500")
    wait_status(guest, tool, 1, ["link_errors"])
    guest.model("link errors off")
    wait_status(guest, tool, 0, [])


def test_beside_an_application_it_changes_nothing_and_keeps_what_only_the_kernel_knows(
        guest, tool, daemon):
    testpmd = Testpmd(guest, net_mlx5="")
    until(lambda: guest.run("ls /var/run/dpdk/nicdiag-daemon/*.sock").status == 0)
    metrics = guest.check("busybox wget -q -O - http://127.0.0.1:9847/metrics")
    assert "net_nicdiag0" in metrics
    assert metrics.count("\nnicdiag_port_rx_crc_errors_phy_total{") == 1
    assert guest.tallies()["local_lb_enables"] == 0
    testpmd.quit()

    guest.check(f"echo 'DMAR: [DMA Read NO_PASID] Request device [{guest.pci[5:]}] "
                "fault addr 0x1000 [fault reason 0x06] PTE Read access is not set' >/dev/kmsg")
    daemon.expect("iommu_fault")
    assert status(guest, tool) == (1, ["iommu_fault"])

    guest.model("trace 40")
    guest.model("health syndrome 8 severity=2")
    daemon.expect("firmware_fault")
    until(lambda: "model message 12" in guest.check([tool, "show"]), "the saved dump")
    guest.check(f"devlink health dump clear pci/{guest.pci} reporter fw")
    assert "firmware_fault" in guest.check([tool, "report"])

    guest.unbind()
    guest.bind("vfio-pci")
    commands = guest.tallies()["commands"]
    daemon.expect("no longer watching")
    assert guest.tallies()["commands"] == commands
