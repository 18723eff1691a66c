# SPDX-License-Identifier: BSD-3-Clause

"""The daemon on the model. test/vm/test_guest_daemon.py has it on a device that Linux drives."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

import pytest
from plugin import PATIENCE, until

NO_PROXY = urllib.request.build_opener(urllib.request.ProxyHandler({}))
CABLE = "traffic 1000000\nat 500ms link errors 500\n"


class Host:
    """A runtime directory, a state directory and a sysfs of its own, with no device in it."""

    def __init__(self, tool, directory):
        self.tool, self.directory, self.daemons = tool, directory, []
        self.state, self.sysfs = directory / "state", directory / "sys"
        (self.sysfs / "class/infiniband").mkdir(parents=True)
        self.environment = {**os.environ, "RUNTIME_DIRECTORY": str(directory),
                            "STATE_DIRECTORY": str(self.state), "SYSFS_PATH": str(self.sysfs)}
        self.environment.pop("JOURNAL_STREAM", None)

    @property
    def log(self):
        return (self.directory / "log").read_text()

    def start(self, *options, scenario=None, **environment):
        if scenario is not None:
            (self.directory / "scenario").write_text(f"# A test's.\n{scenario}")
            options += ("--dev", "model", "--scenario", self.directory / "scenario")
        with open(self.directory / "log", "w") as log:
            self.daemons.append(subprocess.Popen(
                [self.tool, "daemon", "--listen", "127.0.0.1:0", *options], stdout=log, stderr=log,
                env={**self.environment, **environment}))
        self.url = until(lambda: re.search(r"serving (\S+)", self.log), lambda: self.log)[1]
        return self.daemons[-1]

    def run(self, *arguments):
        return subprocess.run([self.tool, *arguments], env=self.environment, text=True,
                              capture_output=True, timeout=PATIENCE)

    def scrape(self):
        with NO_PROXY.open(self.url, timeout=PATIENCE) as reply:
            return reply.read().decode()

    def add_soft_roce(self, name):
        port = self.sysfs / f"new/{name}/ports/1"
        (port / "hw_counters").mkdir(parents=True)
        (port / "link_layer").write_text("Ethernet\n")
        (port / "hw_counters/retry_exceeded_err").write_text("0\n")
        return (self.sysfs / f"new/{name}").rename(self.sysfs / f"class/infiniband/{name}")


@pytest.fixture
def host(tool):
    with tempfile.TemporaryDirectory(prefix="nicdiag-") as directory:
        made = Host(tool, Path(directory))
        yield made
        for daemon in made.daemons:
            daemon.kill()
            daemon.wait()


def test_a_fault_reaches_every_view_with_no_flags_and_outlives_a_kill(host):
    daemon = host.start(scenario=CABLE)
    until(lambda: re.search(r'(?m)^nicdiag_diagnosis_active\{.*cause="link_errors".*\} 1$',
                            host.scrape()), host.scrape)
    status = host.run("status", "--json")
    [device] = json.loads(status.stdout)["devices"]
    assert (status.returncode, device["diagnoses"][0]["cause"]) == (1, "link_errors")
    for view in ["watch", "--once"], ["show"], ["report"]:
        assert "link_errors" in host.run(*view).stdout, view
    until(lambda: "link_errors" in host.log and list(host.state.glob("*.incident")))

    daemon.kill()
    daemon.wait()
    assert "link_errors" in host.run("show").stdout
    daemon = host.start(scenario="traffic 1000000")
    until(lambda: "incident" in host.log, lambda: host.log)
    assert host.run("status").returncode == 0
    assert len(list(host.state.glob("*.incident"))) == 1
    daemon.terminate()
    assert daemon.wait(PATIENCE) == 0
    assert not list(host.directory.glob("dpdk/*/*.sock"))


def test_a_device_that_comes_and_goes_is_followed_and_raises_nothing(host):
    host.start()
    assert "rxe0" not in host.scrape()
    device = host.add_soft_roce("rxe0")
    until(lambda: 'device="rxe0"' in host.scrape(), lambda: host.log)
    device.rename(host.sysfs / "gone")
    until(lambda: "no longer watching rxe0" in host.log, lambda: host.log)
    assert "rxe0" not in host.scrape()
    assert "device_lost" not in host.log and not list(host.state.glob("*.incident"))


@pytest.mark.slow
def test_firmware_that_hangs_from_the_start_is_diagnosed(host):
    host.start(scenario="hang")
    until(lambda: 'cause="firmware_hung"' in host.scrape(), lambda: host.log)


def test_systemd_hears_of_its_life_and_journald_of_each_lines_level(host):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(host.directory / "notify"))
        systemd.settimeout(PATIENCE)
        daemon = host.start(scenario=CABLE, NOTIFY_SOCKET=str(host.directory / "notify"),
                            JOURNAL_STREAM="1:1")
        heard = iter(lambda: systemd.recv(100), None)
        assert b"READY=1" in heard and b"WATCHDOG=1" in heard
        until(lambda: re.search(r"(?m)^<3>model: .*link_errors", host.log), lambda: host.log)
        daemon.send_signal(signal.SIGINT)
        assert b"STOPPING=1" in heard
    assert daemon.wait(PATIENCE) == 0


def test_the_journals_of_ports_that_have_gone_are_bounded(host):
    host.state.mkdir()
    for age, name in enumerate(["nicdiag_b.journal", "nicdiag_a.journal.previous", "other"]):
        with open(host.state / name, "w") as file:
            file.truncate(600 << 20)
        os.utime(host.state / name, (0, 1000 - age))
    host.start(scenario="")
    assert {path.name for path in host.state.iterdir()} == {
        "nicdiag_b.journal", "nicdiag_model.journal", "other"}


@pytest.mark.parametrize("options, words", [
    (["--dev", "mlx5_9"], "mlx5_9"),
    (["--scenario", os.devnull], "--scenario needs --dev model"),
    (["--interval", "1"], "milliseconds from 10"),
    (["--thresholds", "/nonexistent"], "cannot read /nonexistent"),
    (["--state-dir", f"{os.devnull}/state"], "cannot create"),
    (["extra"], "unexpected argument"),
])
def test_bad_use_is_refused_with_its_cause(host, options, words):
    result = host.run("daemon", "--listen", "127.0.0.1:0", *options)
    assert result.returncode == 2 and words in result.stderr, result.stderr


def test_it_is_found_again_after_the_runtime_directory_is_cleared(host):
    host.start(scenario=CABLE)
    shutil.rmtree(host.directory / "dpdk")
    until(lambda: 'cause="link_errors"' in host.scrape(), host.scrape)
    assert host.run("status").returncode == 1


def test_a_second_daemon_is_refused(host):
    host.start()
    result = host.run("daemon", "--listen", "127.0.0.1:0")
    assert result.returncode == 2 and "another daemon is using it" in result.stderr


@pytest.mark.release
def test_systemd_accepts_the_unit_and_rates_it_safe(build, tool, tmp_path):
    unit = tmp_path / "nicdiag.service"
    text = (build / "app/nicdiag/dist/nicdiag.service").read_text()
    unit.write_text(re.sub(r"(?m)^ExecStart=\S+", f"ExecStart={tool}", text))
    verified = subprocess.run(["systemd-analyze", "verify", "--man=no", unit], text=True,
                              capture_output=True)
    assert verified.returncode == 0 and unit.name not in verified.stderr, verified.stderr
    rated = subprocess.run(["systemd-analyze", "security", "--offline=true", "--threshold=35",
                            unit], text=True, capture_output=True)
    assert rated.returncode == 0, rated.stdout + rated.stderr
