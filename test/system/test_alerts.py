# SPDX-License-Identifier: BSD-3-Clause

"""The alert rules, with promtool as the judge."""

import json
import re
from pathlib import Path

import pytest
from viewer import promtool

RULES = Path(__file__).resolve().parents[2] / "fleet/nicdiag-alerts.yml"
DEVICE = 'vdev="net_nicdiag0",device="model"'


def errors(cause, values):
    return {f'nicdiag_qp_errors_total{{{DEVICE},cause="{cause}"}}': values}


# A sample a minute. Unless a case says otherwise, the application has been up for a day.
STARTED = f"nicdiag_start_time_seconds{{{DEVICE}}}"
ONCE = "0x14 1x60"
# The series, a minute, and the alerts that are firing then.
ALERTS = [
    (errors("retry_exceeded", ONCE), 14, []),
    (errors("retry_exceeded", ONCE), 16, ["NicdiagPeerUnreachable"]),
    (errors("retry_exceeded", ONCE), 30, []),
    (errors("rnr_retry_exceeded", ONCE), 16, ["NicdiagPeerNotReceiving"]),
    *((errors(cause, ONCE), 16, ["NicdiagRemoteQueueError"])
      for cause in ("remote_access", "remote_op", "bad_response", "key_violation")),
    *((errors(cause, ONCE), 16, ["NicdiagLocalQueueError"])
      for cause in ("local_protection", "cq_overrun", "queue_fatal", "unknown")),
    ({**errors("mw_bind", "1x60"), STARTED: "0x60"}, 1, ["NicdiagLocalQueueError"]),
    ({**errors("mw_bind", "1x60"), STARTED: "0x60"}, 11, []),
    (errors("mw_bind", "5x14 0x60"), 16, []),
    ({f"nicdiag_qp_flushes_total{{{DEVICE}}}": "0+100x60"}, 16, []),
    *(({f'nicdiag_health_verdict{{{DEVICE},verdict="{verdict}"}}': "1x60"}, 1, alerts)
      for verdict, alerts in [("ok", []), ("unknown", []),
                              ("stalled", ["NicdiagFirmwareUnhealthy"])]),
    ({f"nicdiag_qp_error_fifo_dropped_total{{{DEVICE}}}": ONCE}, 16, ["NicdiagErrorsDropped"]),
    ({f"nicdiag_counters_stale{{{DEVICE}}}": ONCE}, 18, []),
    ({f"nicdiag_counters_stale{{{DEVICE}}}": ONCE}, 21, ["NicdiagCountersStale"]),
    ({"nicdiag_up": "1x9 0x60"}, 13, []),
    ({"nicdiag_up": "1x9 0x60"}, 16, ["NicdiagDown"]),
]


@pytest.mark.release
def test_the_alert_rules(tmp_path):
    assert {alert for _, _, alerts in ALERTS for alert in alerts} == set(
        re.findall(r"- alert: (\w+)", RULES.read_text()))
    cases = [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values}
                         for name, values in {STARTED: "-86400x60", **series}.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": f"{minute}m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]}],
    } for series, minute, alerts in ALERTS]
    path = tmp_path / "cases.yml"
    path.write_text(json.dumps({"rule_files": [str(RULES)], "tests": cases}))
    promtool("test", "rules", path)
