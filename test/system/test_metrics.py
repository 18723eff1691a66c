# SPDX-License-Identifier: BSD-3-Clause

"""metrics and the exporter's endpoint, with promtool as the judge."""

import os
import re
import runpy
import select
import signal
import socket
from contextlib import ExitStack
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace

import pytest
from plugin import PATIENCE, until
from viewer import Viewer, daemon_and_plugin, promtool

SHIPPED = Path(__file__).resolve().parents[2] / "app/nicdiag/metrics"
DEVICE = 'vdev="net_nicdiag0",device="model"'


def samples(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs), "a series is repeated"
    return {series: float(value) for series, value in pairs}


def port_of(server):
    return int(re.fullmatch(r"serving http://127.0.0.1:(\d+)/metrics", until(server.lines)[0])[1])


def request(port, method="GET", path="/metrics"):
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    connection.request(method, path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.fixture
def failed(testpmd):
    """An application whose device has had an error, and is now too hot."""
    app = testpmd("interval_ms=20", before=["net_nicdiag1,dev=model,trace=off"], service=False)
    app.device().wait_tracer("owner")
    app.device().model("trace 2", "qp_error retry_exceeded flushes=5", "health syndrome 0x10",
                       "counter set out_of_sequence 7")
    app.device().wait_xstats(fw_trace_messages=2, qp_errors_flushed=5, fw_health_syndrome=0x10,
                             queue_out_of_sequence=7)
    app.device().wait_record("diagnosis", cause="overheating")
    return app


def test_counters_and_gauges_with_device_and_cause_as_labels(tool, failed):
    metrics = Viewer(tool, "metrics", failed.directory)
    text = metrics.run().stdout
    promtool("check", "metrics", text=text)
    found = samples(text)
    assert found.items() >= {
        "nicdiag_up": 1,
        f'nicdiag_qp_errors_total{{{DEVICE},cause="retry_exceeded"}}': 1,
        f'nicdiag_qp_errors_total{{{DEVICE},cause="remote_access"}}': 0,
        f"nicdiag_qp_flushes_total{{{DEVICE}}}": 5,
        f"nicdiag_queue_out_of_sequence_total{{{DEVICE}}}": 7,
        f"nicdiag_fw_health_syndrome{{{DEVICE}}}": 0x10,
        f'nicdiag_health_verdict{{{DEVICE},verdict="syndrome"}}': 1,
        'nicdiag_health_verdict{vdev="net_nicdiag1",device="model",verdict="ok"}': 1,
    }.items()
    assert sum(value for series, value in found.items()
               if series.startswith(f"nicdiag_qp_errors_total{{{DEVICE}")) == 1
    types = dict(re.findall(r"# TYPE (\S+) (\S+)", text))
    assert all((kind == "counter") == name.endswith("_total") for name, kind in types.items())
    assert types["nicdiag_fw_health_syndrome"] == "gauge"
    [device] = metrics.json("--device=net_nicdiag0")["devices"]
    assert device["counters"]["qp_errors"]["value"] == 1

    assert re.search(f'nicdiag_diagnosis_active{{{DEVICE},cause="overheating",where=.* 1', text)

    failed.command("clear port xstats all")
    assert samples(metrics.run().stdout)[f"nicdiag_qp_flushes_total{{{DEVICE}}}"] == 5
    failed.device().model("fail count=forever")
    until(lambda: failed.device().counters()["queue_out_of_sequence"]["stale"])
    assert f"nicdiag_queue_out_of_sequence_total{{{DEVICE}}}" not in metrics.run().stdout


def test_the_textfile_is_replaced_whole_and_shows_a_dead_application(tool, testpmd):
    app = testpmd(service=False, eal=['--file-prefix=a"b\\'])
    metrics = Viewer(tool, "metrics", app.directory)
    folder = app.directory / "textfiles"
    folder.mkdir()
    path = folder / "nicdiag.prom"
    metrics.run("-o", path, '--file-prefix=a"b\\')
    promtool("check", "metrics", text=path.read_text())
    assert samples(path.read_text())[r'nicdiag_up{file_prefix="a\"b\\"}'] == 1
    assert path.stat().st_mode & 0o777 == 0o600

    app.kill()
    with path.open() as reader:
        assert "no application" in metrics.run("-o", path, "--world-readable", status=1).stderr
        assert len(samples(reader.read())) > 1
    assert samples(path.read_text()) == {"nicdiag_up": 0}
    assert path.stat().st_mode & 0o777 == 0o644 and list(folder.iterdir()) == [path]
    (folder / "link").symlink_to(path)
    assert "symbolic link" in metrics.run("-o", folder / "link", status=2).stderr


def test_serving_sends_no_firmware_command_and_outlives_the_application(tool, testpmd):
    app = testpmd("trace=off,interval_ms=3600000", service=False)
    metrics = Viewer(tool, "metrics", app.directory)
    with metrics.start("--listen=0", "--timeout=1000") as server:
        port = port_of(server)

        def is_up():
            return samples(request(port)[1])["nicdiag_up"]

        def scrapes_send_nothing():
            before = app.device().tallies()["commands"]
            return all(is_up() for _ in range(20)) and app.device().tallies()["commands"] == before

        # The plugin's own first readings may still be under way.
        until(scrapes_send_nothing)
        assert (request(port, path="/")[0], request(port, "POST")[0]) == (404, 405)
        assert "in use" in metrics.run(f"--listen={port}", status=2).stderr

        app.process.send_signal(signal.SIGSTOP)
        until(lambda: not is_up())
        app.process.send_signal(signal.SIGCONT)
        until(is_up)
        app.kill()
        assert not is_up()
        testpmd(service=False, directory=app.directory)
        until(is_up)


def test_silent_clients_make_way_for_a_scrape(tool, tmp_path):
    with Viewer(tool, "metrics", tmp_path).start("--listen=0") as server, ExitStack() as stack:
        address = "127.0.0.1", port_of(server)
        silent = [stack.enter_context(socket.create_connection(address)) for _ in range(600)]
        for client in silent[::2]:
            client.send(b"GET /met")
        assert "nicdiag_up 0" in request(address[1])[1]
        # The last of them is still there, so the scrape has not waited for their timeout.
        silent[-1].send(b"GET /metrics HTTP/1.0\r\n\r\n")
        assert b" 200 " in silent[-1].recv(100)
        silent[1].setblocking(False)
        assert silent[1].recv(1) == b"" and not select.select([silent[401]], [], [], 0)[0]


def test_applications_are_told_apart_and_a_frozen_one_hides_no_other(tool, testpmd):
    one = testpmd(service=False, eal=["--no-telemetry", "--no-shconf"])
    twin = testpmd(service=False, directory=one.directory, eal=["--no-telemetry", "--no-shconf"])
    other = testpmd(service=False, directory=one.directory, eal=["--file-prefix=two"])
    metrics = Viewer(tool, "metrics", one.directory)

    def devices(text):
        promtool("check", "metrics", text=text)
        return set(re.findall(r"nicdiag_device_is_model{(.*)} 1", text))

    both = {DEVICE, f'{DEVICE},pid="{twin.process.pid}"'}
    assert devices(metrics.run().stdout) == {*both, f'file_prefix="two",{DEVICE}'}
    other.process.send_signal(signal.SIGSTOP)
    text = until(lambda: devices(text := metrics.run("--timeout=700").stdout) == both and text)
    assert samples(text).items() >= {"nicdiag_up": 1, "nicdiag_application_up": 1,
                                     'nicdiag_application_up{file_prefix="two"}': 0}.items()


def test_a_port_that_two_processes_watch_is_counted_once(tool, tmp_path):
    with daemon_and_plugin(tmp_path):
        found = samples(Viewer(tool, "metrics", tmp_path).run().stdout)

    def values(name, label=""):
        return [value for series, value in found.items()
                if series.startswith(f"nicdiag_{name}{{") and label in series]

    assert values("port_rx_crc_errors_phy_total") == values("lost_packets_total") == [70]
    assert values("diagnosis_active", "link_errors") == [1]
    assert values("diagnosis_active", "rx_ring_full") == [1]
    assert values("diagnosed_errors") == [2]
    assert values("qp_errors_total") == [1, 2]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a socket to another user")
def test_another_users_process_is_labelled_and_never_speaks_for_the_port(tool, tmp_path):
    with daemon_and_plugin(tmp_path):
        os.chown(tmp_path / "dpdk/zz/nicdiag.12.sock", 65534, -1)
        text = Viewer(tool, "metrics", tmp_path).run().stdout
    assert re.findall(r"crc_errors_phy_total{(.*)}", text) == [
        'vdev="net_nicdiag0",device="mlx5_0"']
    assert 'nicdiag_qp_errors_total{user="nobody",vdev="mlx5_0"' in text


def test_light_and_lost_packets_are_fit_for_a_dashboard(tool, testpmd):
    app = testpmd("interval_ms=50", "module light 200 lane=2\nmodule temperature 45\n"
                  "traffic 1000\nlink errors 1000", service=False)
    metrics = Viewer(tool, "metrics", app.directory)
    wanted = {f'nicdiag_module_rx_power_watts{{{DEVICE},lane="2"}}': 0.0002,
              f"nicdiag_module_temperature_celsius{{{DEVICE}}}": 45,
              f"nicdiag_link_speed_bytes_per_second{{{DEVICE}}}": 12.5e9}
    until(lambda: samples(metrics.run().stdout).items() >= wanted.items(),
          lambda: metrics.run().stdout)
    until(lambda: samples(metrics.run().stdout).get(
        f'nicdiag_lost_packets_total{{{DEVICE},stage="rx_damaged"}}'))
    promtool("check", "metrics", text=metrics.run().stdout)


@pytest.mark.parametrize("arguments, words", [
    ("--listen 65536", "port"), ("--listen 0 --json", "do not go with"), ("file", "takes no"),
    ("-o absent/file", "No such file"),
])
def test_bad_use(tool, tmp_path, arguments, words):
    assert words in Viewer(tool, "metrics", tmp_path).run(*arguments.split(), status=2).stderr


def test_the_exporters_endpoint(failed):
    endpoint = SimpleNamespace(**runpy.run_path(str(SHIPPED / "nicdiag.py")))
    found = endpoint.metrics(SimpleNamespace(
        cmd=lambda uri, arg=None: failed.telemetry(uri if arg is None else f"{uri},{arg}")))
    assert {name for name, _, _ in found} == endpoint.info().keys()
    assert len({(name, *labels.items()) for name, _, labels in found}) == len(found)
    ours = {"vdev": "net_nicdiag0", "device": "model"}
    for sample in [("qp_errors_total", 1, {**ours, "cause": "retry_exceeded"}),
                   ("qp_flushes_total", 5, ours),
                   ("xstat_total", 7, {**ours, "name": "queue_out_of_sequence"}),
                   ("xstat_value", 0x10, {**ours, "name": "fw_health_syndrome"}),
                   ("monitoring_stopped", 0, ours),
                   ("health_verdict", 1, {**ours, "verdict": "syndrome", "model": "1"})]:
        assert sample in found
    assert "overheating" in [labels["cause"] for name, _, labels in found
                             if name == "diagnosis_active"]
