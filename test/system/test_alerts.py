# SPDX-License-Identifier: BSD-3-Clause

"""The alert rules, with promtool as the judge."""

import json
import re
from pathlib import Path

import pytest
from viewer import promtool

ROOT = Path(__file__).resolve().parents[2]
RULES = ROOT / "fleet/nicdiag-alerts.yml"
HOSTS = range(5)
# There is a sample each minute. Unless a case says otherwise, every host has been up for a day.
ONCE = "0x19 1x60"
BRIEFLY = "_x20 1 stale"
LASTING = "_x20 1x60"


def series(name, values, host=0, job="a", **labels):
    labels = {"job": job, "instance": f"node{host}", **labels}
    if name not in ("up", "nicdiag_up"):
        labels["device"] = "mlx5_0"
    text = ",".join(f'{key}="{value}"' for key, value in labels.items())
    return {f"{name}{{{text}}}": values}


def diagnosis(cause, values=LASTING, host=0, where="link", level="error", **labels):
    return series("nicdiag_diagnosis_active", values, host, cause=cause, where=where, level=level,
                  **labels)


def errors(cause, values=ONCE, host=0):
    return series("nicdiag_qp_errors_total", values, host, cause=cause)


def on(hosts, make):
    return {name: values for host in hosts for name, values in make(host).items()}


BYSTANDERS = on(HOSTS[1:], lambda host: diagnosis("peer_unreachable", BRIEFLY, host, "peer")
                | errors("retry_exceeded", host=host))
LINKS = on(HOSTS[:3], lambda host: diagnosis("link_down", host=host))
YOUNG = series("nicdiag_start_time_seconds", "0x80")
# The series, and the alerts that are firing in some minutes.
CASES = [
    (diagnosis("link_errors", BRIEFLY), {19: [], 20: ["Fault"], 24: ["Fault"], 27: []}),
    (diagnosis("firmware_hung", where="nic"), {21: ["FirmwareUnhealthy"]}),
    (diagnosis("module_signal", level="warning"), {22: [], 26: ["Warning"]}),
    (diagnosis("link_down", BRIEFLY, level="warning"), {21: [], 26: []}),
    (diagnosis("pcie_degraded", level="notice"), {40: []}),
    (diagnosis("module_signal", "1x19 stale", level="warning") | diagnosis("module_signal"),
     {19: ["Warning"], 20: ["Fault"]}),
    # Many hosts lose one peer.
    (BYSTANDERS, {20: [], 22: ["PeerUnreachable"], 28: []}),
    (BYSTANDERS | diagnosis("link_errors"), {22: ["Fault"], 28: ["Fault"], 40: ["Fault"]}),
    (BYSTANDERS | diagnosis("link_errors", "_x21 1x60"), {20: [], 21: ["Fault"], 22: ["Fault"]}),
    (BYSTANDERS | diagnosis("link_errors", "1x80"), {22: ["Fault", "PeerUnreachable"]}),
    (BYSTANDERS | diagnosis("link_errors", job="b"), {22: ["Fault", "PeerUnreachable"]}),
    (BYSTANDERS | diagnosis("rx_ring_full"), {22: ["Fault", "PeerUnreachable"]}),
    (diagnosis("peer_not_receiving", where="peer"), {21: ["PeerNotReceiving"]}),
    # Links fail together, or each for its own reason.
    (LINKS, {20: ["FabricFault"], 60: ["FabricFault"]}),
    (LINKS | diagnosis("link_errors", "_x50 1x30", 4), {51: ["FabricFault", "Fault"]}),
    (on(HOSTS[:3], lambda host: diagnosis("link_down", BRIEFLY, host)), {27: []}),
    (on(HOSTS[:2], lambda host: diagnosis("link_down", host=host)), {21: ["Fault"] * 2}),
    (on(HOSTS[:3], lambda host: diagnosis("link_down", f"_x{10 + 10 * host} 1x60", host)),
     {31: ["Fault"] * 3}),
    (on(HOSTS[:3], lambda host: diagnosis("link_down", "1x80", host)), {1: ["Fault"] * 3}),
    # The scrapes missed the diagnosis.
    (errors("retry_exceeded"), {19: [], 22: ["PeerUnreachable"], 35: []}),
    (errors("rnr_retry_exceeded"), {22: ["PeerNotReceiving"]}),
    (errors("remote_access"), {22: ["RemoteQueueError"]}),
    (errors("cq_overrun"), {22: ["LocalQueueError"]}),
    (errors("cq_overrun") | diagnosis("bad_request", BRIEFLY), {22: ["Fault"], 28: []}),
    (errors("mw_bind", "1x80") | YOUNG, {2: ["LocalQueueError"], 11: []}),
    (errors("mw_bind", "5x19 0x60"), {22: []}),
    (series("nicdiag_qp_flushes_total", "0+100x80"), {22: []}),
    # nicdiag itself.
    (series("nicdiag_qp_error_fifo_dropped_total", ONCE), {21: ["ErrorsDropped"]}),
    (series("nicdiag_counters_stale", ONCE), {23: [], 26: ["CountersStale"]}),
    (series("nicdiag_up", "1x19 0x60"), {23: [], 26: ["Down"]}),
    (series("nicdiag_monitoring_stopped", ONCE), {26: ["Down"]}),
    (series("nicdiag_up", "1x19 stale") | series("up", "1x19 0x60"), {26: ["Down"]}),
    (series("up", "0x80", job="another_exporter"), {26: []}),
]


@pytest.mark.release
def test_the_alert_rules(tmp_path):
    tested = {alert for _, minutes in CASES for alerts in minutes.values() for alert in alerts}
    assert tested == set(re.findall(r"- alert: Nicdiag(\w+)", RULES.read_text()))
    usual = on(HOSTS, lambda host: series("nicdiag_up", "1x80", host)
               | series("nicdiag_start_time_seconds", "-86400x80", host))
    tests = [{
        "name": f"case {number}",
        "interval": "1m",
        "input_series": [{"series": name, "values": values}
                         for name, values in (usual | given).items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": f"{minute}m",
            "exp_samples": [
                {"labels": f'{{alertname="Nicdiag{name}"}}', "value": alerts.count(name)}
                for name in set(alerts)]} for minute, alerts in minutes.items()],
    } for number, (given, minutes) in enumerate(CASES)]
    path = tmp_path / "cases.yml"
    path.write_text(json.dumps({"rule_files": [str(RULES)], "tests": tests}))
    promtool("test", "rules", path)


def test_every_alert_links_to_a_section_of_the_manual():
    rules = RULES.read_text()
    assert rules.count("runbook_url:") == rules.count("- alert:")
    links = re.findall(r"}}/(\w+\.md)#(.*)", rules)
    assert links
    for page, anchor in links:
        headings = re.findall(r"^#+ (.*)", (ROOT / "doc" / page).read_text(), re.M)
        anchor = anchor.replace("{{ $labels.cause }}", "link_errors")
        assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
