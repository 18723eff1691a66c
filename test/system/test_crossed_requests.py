# SPDX-License-Identifier: BSD-3-Clause

"""DPDK before 26.07 can hand a telemetry request another client's parameters, or none.

That is rare, so a relay in front of stock testpmd does it here, to every other request.
"""

import contextlib
import itertools
import json
import runpy
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from viewer import Viewer

ENDPOINT = Path(__file__).resolve().parents[2] / "app/nicdiag/view/nicdiag.py"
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


@contextlib.contextmanager
def relay(app, cross):
    """Serves one client."""
    def serve():
        with listener.accept()[0] as client, contextlib.closing(app.connect()) as upstream:
            client.send(b"{}")
            while request := client.recv(1024):
                upstream.socket.send(cross(request.decode()).encode())
                client.send(upstream.socket.recv(upstream.limit))

    path = app.directory / "relay"
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        listener.bind(str(path))
        listener.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield f"--socket={path}"


def test_a_reply_names_the_parameters_that_it_answers(app):
    for params, named in [("net_nicdiag0", "net_nicdiag0"), ("", ""), ("a,\x1b", r"a,\x1b"),
                          ("x" * 900, "x" * 254)]:
        reply = app.telemetry(f"/nicdiag/health,{params}")
        assert reply["params"] + reply.get("params_2", "") == named and "params_3" not in reply


def test_the_longest_parameters_leave_room_for_a_full_page(app):
    reply = app.telemetry("/nicdiag/records,net_nicdiag0," + "\t" * 900)
    assert reply["more"] and len(reply["records"]) == reply["count"] and reply["cursor"]


@pytest.mark.parametrize("stranger", STRANGERS)
def test_watch_shows_each_record_once(tool, app, stranger):
    with relay(app, crossing([stranger, None])) as option:
        shown = Viewer(tool, "watch", app.directory).run(
            option, "--once", "--json", "--kind=fw", "--device=net_nicdiag0").stdout
    assert [entry["msg"] for entry in map(json.loads, shown.splitlines()) if "msg" in entry] == [
        f"model message {number}" for number in range(1, 301)]
    assert "params" not in shown


@pytest.mark.parametrize("stranger", STRANGERS)
def test_metrics_gives_each_device_its_own_counts(tool, app, stranger):
    with relay(app, crossing([stranger, None])) as option:
        lines = Viewer(tool, "metrics", app.directory).run(option).stdout.splitlines()
    for vdev, count in ("net_nicdiag0", 1), ("net_nicdiag1", 0):
        assert (f'nicdiag_qp_errors_total{{vdev="{vdev}",device="model",cause="remote_op"}} {count}'
                in lines)


def test_the_tool_gives_up_when_no_answer_is_its_own(tool, app):
    with relay(app, crossing([",net_nicdiag1"])) as option:
        result = Viewer(tool, "metrics", app.directory).run(option, "--device=net_nicdiag0",
                                                            status=1)
    assert "with other parameters" in result.stderr and "qp_errors" not in result.stdout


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
