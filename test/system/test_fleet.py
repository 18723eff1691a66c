# SPDX-License-Identifier: BSD-3-Clause

"""Twenty daemons on the model, under a real Prometheus and Alertmanager. All is on loopback."""

import contextlib
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
import urllib.parse
import urllib.request
from pathlib import Path

import pytest
from plugin import until

FLEET = Path(__file__).resolve().parents[2] / "fleet"
HOSTS = [f"node{number:02}" for number in range(20)]
CULPRIT = HOSTS[13]
PATIENCE = 180
FAILING_CABLE = """
traffic 1000000
at 2s link errors 500
at 4s link flap
at 5s qp_error retry_exceeded flushes=20
"""
# The losses go on, so that the diagnosis lasts however slow the test is.
BYSTANDER = """
traffic 1000000
at 5s qp_error retry_exceeded flushes=20
at 6s counter rate req_transport_retries_exceeded 1
"""
NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def debian_program(name):
    """The command that runs it from Debian's package, since installing that would start a server.

    Alertmanager reads its templates from a fixed path, so each gets a /usr/share of its own.
    """
    if shutil.which(name):
        return [name]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    tree = cache / "nicdiag" / name
    if not tree.exists():
        tree.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=tree.parent) as work:
            subprocess.run(f"apt-get download {name} && dpkg-deb --extract *.deb .", shell=True,
                           cwd=work, check=True)
            Path(work, "usr").rename(tree)
    return ["unshare", "--map-root-user", "--mount", "sh", "-c",
            'mount --bind "$0" /usr/share && exec "$@"', tree / "share", tree / "bin" / name]


def free_addresses(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in held]


def get(address, path, **parameters):
    """Returns None while the server is starting."""
    time.sleep(0.2)
    try:
        with NO_PROXY.open(f"http://{address}{path}?{urllib.parse.urlencode(parameters)}",
                           timeout=PATIENCE) as reply:
            return json.load(reply)
    except OSError:
        return None


@pytest.fixture
def start():
    """Runs a server until the test ends. Its folder's path is short enough for a socket."""
    processes = []

    def run(name, make_command):
        folder = Path(root, name)
        folder.mkdir()
        processes.append(subprocess.Popen(
            make_command(folder), cwd=folder, stdin=subprocess.DEVNULL,
            env={**os.environ, "RUNTIME_DIRECTORY": str(folder), "NO_PROXY": "*"}))

    with tempfile.TemporaryDirectory(prefix="nicdiag-") as root:
        yield run
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def pager():
    """Alertmanager's receiver."""
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            server.pages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def written(path, content):
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def dashboard_queries():
    dashboard = json.loads((FLEET / "nicdiag-dashboard.json").read_text())
    return [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", [])]


@pytest.mark.slow
@pytest.mark.release
def test_one_failing_cable_is_one_notification(tool, start, pager):
    programs = {name: debian_program(name) for name in ("prometheus", "prometheus-alertmanager")}
    prometheus, alertmanager, *targets = free_addresses(2 + len(HOSTS))

    def query(expression):
        reply = get(prometheus, "/api/v1/query", query=expression)
        return reply["data"]["result"] if reply else []

    # With no grouping, each alert would be a notification of its own.
    start("alertmanager", lambda folder: [
        *programs["prometheus-alertmanager"], f"--web.listen-address={alertmanager}",
        "--cluster.listen-address=", f"--storage.path={folder}", "--config.file",
        written(folder / "config.yml", {
            "route": {"receiver": "pager", "group_by": ["..."], "group_wait": "1s"},
            "receivers": [{"name": "pager", "webhook_configs": [
                {"url": f"http://127.0.0.1:{pager.server_port}/"}]}]})])
    until(lambda: get(alertmanager, "/api/v2/status"), "Alertmanager")
    for host, target in sorted(zip(HOSTS, targets), key=lambda pair: pair[0] != CULPRIT):
        start(host, lambda folder: [
            tool, "daemon", "--dev", "model", "--state-dir", folder / "state", "--listen", target,
            "--scenario",
            written(folder / "scenario", FAILING_CABLE if host == CULPRIT else BYSTANDER)])
    start("prometheus", lambda folder: [
        *programs["prometheus"], f"--web.listen-address={prometheus}",
        f"--storage.tsdb.path={folder}/data", "--rules.alert.resend-delay=2s", "--config.file",
        written(folder / "config.yml", {
            "global": {"scrape_interval": "3s", "evaluation_interval": "3s"},
            "rule_files": [str(FLEET / "nicdiag-alerts.yml")],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
            "scrape_configs": [{"job_name": "fabric", "static_configs": [
                {"targets": [target], "labels": {"instance": host}}
                for host, target in zip(HOSTS, targets)]}]})])

    until(lambda: len(query('nicdiag:fault:recent{cause="peer_unreachable"}')) == len(HOSTS) - 1,
          lambda: f"the bystanders' diagnoses: {query('nicdiag_diagnosis_active')}", PATIENCE)
    until(lambda: pager.pages, "a notification", PATIENCE)
    # No other alert is even pending, so none would follow.
    until(lambda: len(query("ALERTS")) == 1, lambda: f"one alert: {query('ALERTS')}", PATIENCE)

    device = query(f'nicdiag_info{{instance="{CULPRIT}"}}')[0]["metric"]["device"]
    for expression in dashboard_queries():
        for name, value in ("$instance", CULPRIT), ("$device", device), ("$__rate_interval", "1m"):
            expression = expression.replace(name, value)
        until(lambda: query(expression), f"data for {expression}")

    (page,) = pager.pages
    (alert,) = page["alerts"]
    assert alert["annotations"]["summary"] == f"{CULPRIT} {device}: link_errors"
    assert alert["annotations"]["runbook_url"].endswith("/diagnoses.md#link_errors")


def test_the_image_builds_with_what_the_package_does():
    control = (FLEET.parent / "devtools/debian/control").read_text().split("Standards-Version")[0]
    needed = set(re.findall(r"lib[\w.-]+-dev", control)) - {"libdpdk-dev"}
    assert len(needed) > 5
    assert needed <= set((FLEET / "Containerfile").read_text().split())
