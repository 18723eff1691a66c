# SPDX-License-Identifier: BSD-3-Clause

"""The tool under stock Linux, as an operator would use it."""

import json
import re

import pytest
from guest_application import IN_ORDER, PROMPT, TESTPMD, install_plugin
from plugin import until

pytestmark = pytest.mark.slow


def doctor(guest, tool, *options, prefix=()):
    result = guest.run([*prefix, tool, "doctor", "--json", *options], timeout=300)
    assert result.status in (0, 1), result.output
    return result.status, json.loads(result.stdout)


def statuses(report):
    return {check["check"]: check["status"] for check in report["checks"]}


def test_from_doctors_advice_to_the_cause_in_a_report(guest, tool):
    guest.reset("set wire sink")
    guest.link_up()
    guest.check("rm -rf /var/run/dpdk /var/log/dpdk_*")
    before = guest.tallies()
    status, report = doctor(guest, tool, "--dev", guest.pci, "--plugin", install_plugin(guest))
    assert status == 0 and "failed" not in statuses(report).values(), report
    assert guest.tallies()["register_writes"] == before["register_writes"]
    [advice] = [advice for advice in report["advice"] if "attach=" in advice["vdev"]]

    testpmd = guest.start([*IN_ORDER, "dpdk-testpmd", "-m", "128", "--no-huge",
                           "--lcores=(0-1)@0", *advice["arguments"], "--", *TESTPMD,
                           "--forward-mode=txonly", "--burst=4", "--auto-start"])
    testpmd.expect(PROMPT)
    watch = guest.start([tool, "watch"])
    watch.expect("following net_nicdiag0")
    until(lambda: guest.tallies()["tx_packets"])
    [port] = json.loads(guest.run([tool, "status", "--json", "--dev", guest.pci]).stdout)["devices"]
    assert "dpdk-testpmd" in port["watchers"][0] and port["diagnoses"] == []
    guest.model("tx error syndrome=local_protection")
    watch.expect("qp_error +local_protection")
    testpmd.kill()
    assert testpmd.wait() == 128 + 9

    shown = guest.check([tool, "show"])
    assert "never closed" in shown and "local_protection" in shown
    page = guest.check([tool, "report"])
    assert page.index("local_protection") < page.index("22.39.1002")
    assert {"Application", "Netdev", "PSID", "Firmware", "Driver", "Linux", "DPDK", "Link",
            "Device arguments", "Module"} - set(re.findall(r"<dt>([\w ]+)</dt>", page)) == set()
    explained = guest.check(f"{tool} explain /var/log/dpdk_mlx5_port_0_txq_*")
    assert re.search(r"local_protection on SQ \w+ \(requester\)", explained)


def test_status_samples_a_port_that_nobody_watches(guest, tool):
    def check(*options):
        result = guest.run([tool, "status", "--line", *options])
        return result.status, result.stdout

    guest.reset()
    guest.link_up()
    guest.check("rm -rf /var/run/dpdk")
    guest.model("traffic 1000")
    before = guest.tallies()
    status, line = check("--expect-ports=1", "--expect-rate=100")
    assert status == 0 and line.startswith("OK: no fault on 1 port"), guest.run([tool, "status"])
    after = guest.tallies()
    for name in "local_lb_enables", "owner_requests", "register_writes":
        assert after[name] == before[name]
    assert check("--expect-ports=2") == (1, "FAULT: device_lost: 2 ports expected, 1 found\n")

    guest.model("counter set rx_crc_errors_phy 900000")
    status, line = check()
    assert status == 1 and " link_errors: " in line
    verdict = json.loads(guest.check([tool, "report", "--host", "--json"]))["verdict"]
    assert verdict["headline"].startswith("link_errors: ")
    guest.model("counter set rx_crc_errors_phy 0")
    guest.model("link down")
    until(lambda: " link_down: " in check()[1], lambda: guest.run([tool, "status"]))
    guest.model("link up")
    until(lambda: check()[0] == 0, lambda: guest.run([tool, "status"]))


def test_doctor_and_explain_read_the_kernels_own_account_of_sick_firmware(guest, tool):
    guest.reset()
    guest.model("health syndrome 8 ext=0x1234")
    until(lambda: "state error" in guest.check(f"devlink health show pci/{guest.pci} reporter fw"))
    status, report = doctor(guest, tool, "--dev", guest.pci)
    assert (status, statuses(report)["health"]) == (1, "failed")
    # Linux 6.12 logs the health buffer only when the counter stalls.
    guest.model("health stall")
    until(lambda: "ext_synd" in guest.check("dmesg"))
    for source in "dmesg", f"devlink health dump show pci/{guest.pci} reporter fw":
        records = json.loads(guest.check(f"{source} | {tool} explain --json"))["records"]
        health = [record for record in records if record["kind"] == "health"][-1]
        assert (health["synd"], health["ext_synd"]) == (8, 0x1234)
    guest.model("health recover")


def test_doctor_gives_a_remedy_for_each_missing_privilege(guest, tool):
    guest.reset()
    _, report = doctor(guest, tool, "--dev", guest.pci,
                       prefix=["setpriv", "--bounding-set=-all", "--inh-caps=-all"])
    assert (statuses(report)["net_admin"], statuses(report)["net_raw"]) == ("warning", "note")
    assert all(check["remedy"] for check in report["checks"]
               if check["status"] in ("warning", "failed"))


@pytest.mark.parametrize("registers, answer", [("open", "yes"), ("refused", "no")])
def test_the_self_test_finds_the_switch_through_the_kernel(guest, tool, registers, answer):
    guest.reset(f"set registers {registers}")
    before = guest.tallies()
    table = guest.check([tool, "doctor", "--self-test", "--write", "--dev", guest.pci], timeout=300)
    rows = {cells[1].strip(): cells[3].strip()
            for cells in (line.split("|") for line in table.splitlines()) if len(cells) > 4}
    assert rows["read_mtrc_cap"] == answer, table
    after = guest.tallies()
    for name in "owner", "owner_requests", "mtim_level", "mtim_mask":
        assert after[name] == before[name]
