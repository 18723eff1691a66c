# SPDX-License-Identifier: BSD-3-Clause

"""The first command of the README."""

import json
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.release

DEMO = Path(__file__).resolve().parents[2] / "devtools/demo"


def test_the_demo_shows_each_output():
    result = subprocess.run([DEMO], cwd="/", stdin=subprocess.DEVNULL, capture_output=True,
                            text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    _, _, xstats, telemetry, trace, explain = re.split(r"(?m)^== .*\n", result.stdout)

    assert {"fw_trace_messages: 5", "qp_errors_remote_access: 1"} <= set(xstats.splitlines())
    assert json.loads(telemetry)["/nicdiag/errors"]["records"]["0"]["cause"] == "remote_access"
    assert trace.count("pmd.net.nicdiag.fw: { msg = ") == 5
    assert 'pmd.net.nicdiag.qp_error: { cause = "remote_access"' in trace
    assert "retry_exceeded on QP 0x148" in explain
