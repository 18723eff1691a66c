# SPDX-License-Identifier: BSD-3-Clause

"""What all tests share, and the collector that makes a test of each cmocka case."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = (ROOT / os.environ.get("NICDIAG_BUILD", "build")).resolve()
PROGRAM_SECONDS = 900 if os.environ.get("NICDIAG_FULL") else 300

CASE = re.compile(
    r"\[ RUN      \] (?P<name>[^\n]+)\n(?P<output>(?:(?!\[ RUN      \]).)*?)"
    r"\[ +(?P<result>OK|FAILED|SKIPPED|ERROR) +\] (?P=name)\n",
    re.DOTALL,
)
OUTCOMES = {"OK": "passed", "SKIPPED": "skipped", "FAILED": "failed", "ERROR": "failed"}


def pytest_configure():
    """A shell's background job ignores SIGINT, and the programs that we test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("NICDIAG_FULL"):
        pytest.skip("slow: devtools/test --full runs it")


@pytest.fixture(scope="session")
def build():
    """The build directory."""
    return BUILD


@pytest.fixture(scope="session")
def tool(build):
    """The path of dpdk-nicdiag."""
    return build / "app/nicdiag/dpdk-nicdiag"


def run_program(*command, **options):
    """Runs a test program; returns its status and all that it printed."""
    runner = shlex.split(os.environ.get("NICDIAG_RUNNER", ""))
    result = subprocess.run(
        [*runner, *command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, errors="replace", timeout=PROGRAM_SECONDS, **options,
    )
    return result.returncode, result.stdout


class CmockaProgram(pytest.Item):
    """cmocka cannot list its cases, so the program runs once and each case is reported after.

    The item itself shows only when the program fails outside a case: a crash, a leak, a race.
    """

    def runtest(self):
        name = f"{self.path.parent.name}_{self.path.stem.removeprefix('test_')}"
        status, output = run_program(BUILD / "test/unit" / name, cwd=BUILD)
        outcomes = [self.report_case(case) for case in CASE.finditer(output)]
        if not outcomes or (status != 0 and "failed" not in outcomes):
            pytest.fail(f"{name} ended with status {status}:\n{output}", pytrace=False)

    def report_case(self, case):
        outcome = OUTCOMES[case["result"]]
        details = {"failed": case["output"], "skipped": (str(self.path), 0, case["name"])}
        self.ihook.pytest_runtest_logreport(report=pytest.TestReport(
            self.nodeid, (self.location[0], None, case["name"]), {}, outcome,
            details.get(outcome), "call",
        ))
        return outcome

    def reportinfo(self):
        return self.path, 0, self.path.name


class CmockaSource(pytest.File):
    def collect(self):
        yield CmockaProgram.from_parent(self, name="cmocka")


def pytest_collect_file(parent, file_path):
    if file_path.match("test/unit/*/test_*.c"):
        return CmockaSource.from_parent(parent, path=file_path)
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report):
    """A program that ends well is not one more test on top of its cases."""
    if report.passed and report.location[2].endswith(".c") and report.nodeid.endswith("::cmocka"):
        return "", "", ""
    return None
