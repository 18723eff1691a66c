# SPDX-License-Identifier: BSD-3-Clause

"""An endpoint for dpdk-telemetry-exporter.py, which puts dpdk_nicdiag_ before each name.

The exporter wants all names before it asks the application, so the device's counters, which
differ from one device to the next, share a metric and carry their name as a label.
"""

from typing import Any, Iterator, Optional, Protocol

Sample = tuple[str, int, dict[str, str]]

MAX_ASKS = 8
CAUSE_PREFIX = "qp_errors_"
OWN_METRICS = {
    "qp_errors_flushed": "qp_flushes_total",
    "fw_trace_messages": "fw_trace_messages_total",
    "fw_trace_gaps": "fw_trace_gaps_total",
}


class Socket(Protocol):
    def cmd(self, uri: str, arg: Optional[str] = None) -> Any:
        ...


def info() -> dict[str, tuple[str, str]]:
    return {
        "diagnosis_active": ("1 for each diagnosis that holds now.", "gauge"),
        "monitoring_stopped": ("1 if the process answers but no longer watches.", "gauge"),
        "health_verdict": ("The firmware's health; model is 1 for the software model.", "gauge"),
        "qp_errors_total": ("Queue errors, by cause.", "counter"),
        "qp_flushes_total": ("Work requests flushed from a failed or closing queue.", "counter"),
        "fw_trace_messages_total": ("Firmware messages delivered.", "counter"),
        "fw_trace_gaps_total": ("Places where firmware messages are missing.", "counter"),
        "xstat_total": ("Every other counter, by its xstat's name.", "counter"),
        "xstat_value": ("Every gauge, by its xstat's name.", "gauge"),
    }


def ask(sock: Socket, command: str, params: str) -> Any:
    """DPDK before 26.07 can give a request the parameters of another client's, or none."""
    for _ in range(MAX_ASKS):
        reply = sock.cmd(f"/nicdiag/{command}", params)
        if reply.get("params", params) == params:
            return reply
    return {"error": "each answer was to other parameters"}


def counters(sock: Socket, vdev: str) -> Iterator[tuple[str, Any]]:
    page = ask(sock, "counters", vdev)
    yield from page.get("counters", {}).items()
    while "next" in page:
        page = ask(sock, "counters", f"{vdev},{page['next']}")
        yield from page.get("counters", {}).items()


def device_samples(sock: Socket, vdev: str) -> Iterator[Sample]:
    about = ask(sock, "info", vdev)
    health = ask(sock, "health", vdev)
    verdict = ask(sock, "diagnose", vdev)
    if any("error" in reply for reply in (about, health, verdict)):  # it has just been removed
        return
    labels = {"vdev": vdev, "device": about.get("device", "")}
    model = str(about["model"])
    yield "health_verdict", 1, {**labels, "verdict": health["verdict"], "model": model}
    yield "monitoring_stopped", about["stopped"], labels
    # DPDK 23.11.0 sends an empty dictionary as an empty list.
    diagnoses = (verdict["diagnoses"] or {}).values()
    # Two diagnoses may differ only in their peer, and a repeated series would spoil the scrape.
    for cause, where in {(each["cause"], each["where"]) for each in diagnoses}:
        yield "diagnosis_active", 1, {**labels, "cause": cause, "where": where}
    for name, counter in counters(sock, vdev):
        value = int(counter["value"])
        if counter["stale"] or name == "qp_errors":
            continue
        if name in OWN_METRICS:
            yield OWN_METRICS[name], value, labels
        elif name.startswith(CAUSE_PREFIX):
            yield "qp_errors_total", value, {**labels, "cause": name.removeprefix(CAUSE_PREFIX)}
        elif counter["type"] == "gauge":
            yield "xstat_value", value, {**labels, "name": name}
        else:
            yield "xstat_total", value, {**labels, "name": name}


def metrics(sock: Socket) -> list[Sample]:
    vdevs = sock.cmd("/nicdiag/list") or []
    return [sample for vdev in vdevs for sample in device_samples(sock, vdev)]
