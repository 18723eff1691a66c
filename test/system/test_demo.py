# SPDX-License-Identifier: BSD-3-Clause

"""The first command of the README."""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.release

DEMO = Path(__file__).resolve().parents[2] / "devtools/demo"


def test_the_demo_shows_a_failing_cable_in_each_output():
    result = subprocess.run([DEMO], cwd="/", stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    _, _, healthy, timeline, status, telemetry, xstats, trace, explain = re.split(
        r"(?m)^== .*\n", result.stdout)

    assert healthy.startswith("OK: ")
    assert re.search(r"(?s)crc_errors.*link_errors.*port_down.*retry_exceeded", timeline)
    assert re.findall(r"(?m)^FAULT +(\w+)", status) == ["link_errors"]
    assert re.search(r"Led to .*peer_unreachable", status) and "reseat the cable" in status
    assert json.loads(telemetry)["/nicdiag/diagnose"]["diagnoses"]["0"]["where"] == "link"
    assert {"diagnosed_link_errors: 1", "qp_errors_retry_exceeded: 1"} <= set(xstats.splitlines())
    assert re.search('pmd.net.nicdiag.diagnosis: .* cause = "link_errors"', trace)
    assert "peer_unreachable" in explain
