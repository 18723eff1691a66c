# SPDX-License-Identifier: BSD-3-Clause

"""DPDK before 26.07 can hand a telemetry request another client's parameters, or none.

That is rare, so these tests cross every other request themselves.
"""

import itertools
import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

ENDPOINT = Path(__file__).resolve().parents[2] / "app/nicdiag/metrics/nicdiag.py"
STRANGERS = ["", ",net_nicdiag1", ",net_nicdiag0,1"]


@pytest.fixture
def app(testpmd):
    started = testpmd(before=["net_nicdiag1,dev=model,trace=off,scenario=/dev/null"], service=False)
    started.device().wait_tracer("owner")
    started.device().model("trace 300", "qp_error remote_op")
    started.device().wait_xstats(fw_trace_messages=300, qp_errors=1)
    return started


def crossing(pattern):
    """Returns a function that gives a request the next of these parameters, or None for its own."""
    turns = itertools.cycle(pattern)

    def cross(request):
        stranger = next(turns)
        return request if stranger is None else request.partition(",")[0] + stranger

    return cross


def test_a_reply_names_the_parameters_that_it_answers(app):
    for params, named in [("net_nicdiag0", "net_nicdiag0"), ("", ""), ("a,\x1b", r"a,\x1b"),
                          ("x" * 900, "x" * 254)]:
        reply = app.telemetry(f"/nicdiag/health,{params}")
        assert reply["params"] + reply.get("params_2", "") == named and "params_3" not in reply


def test_the_longest_parameters_leave_room_for_a_full_page(app):
    reply = app.telemetry("/nicdiag/records,net_nicdiag0," + "\t" * 900)
    assert reply["more"] and len(reply["records"]) == reply["count"] and reply["cursor"]


@pytest.mark.parametrize("pattern, expected", [
    *(([stranger, None], {"net_nicdiag0": 1, "net_nicdiag1": 0}) for stranger in STRANGERS),
    ([",net_nicdiag1"], {"net_nicdiag1": 0}),
])
def test_the_exporters_endpoint_does_the_same(app, pattern, expected):
    cross = crossing(pattern)
    found = runpy.run_path(str(ENDPOINT))["metrics"](SimpleNamespace(
        cmd=lambda uri, arg=None: app.telemetry(cross(uri if arg is None else f"{uri},{arg}"))))
    assert {labels["vdev"]: value for _, value, labels in found
            if labels.get("cause") == "remote_op"} == expected
