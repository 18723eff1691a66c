# SPDX-License-Identifier: BSD-3-Clause

"""Fixtures that run the plugin on the model."""

import shutil
import tempfile
from pathlib import Path

import pytest
from application import PROMPT, Application, Testpmd
from plugin import NAME


@pytest.fixture(scope="session")
def plugin(build):
    """A copy that EAL will load, which refuses any path through a world-writable directory."""
    cache = Path.home() / ".cache"
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="nicdiag-test-", dir=cache) as directory:
        yield Path(shutil.copy(build / "drivers/net/nicdiag/librte_net_nicdiag.so", directory))


@pytest.fixture
def launch():
    """Starts an Application, in a directory whose path is short enough for a socket."""
    started, directories = [], []

    def start(kind, *arguments, directory=None, **options):
        if directory is None:
            directory = Path(tempfile.mkdtemp(prefix="nicdiag-"))
            directories.append(directory)
        started.append(kind(*arguments, directory, **options))
        return started[-1]

    yield start
    crashed = [app for app in started if app.process.poll() not in (None, 0, -9)]
    for app in started:
        app.kill()
        print(app.output[-6000:])
    for directory in directories:
        shutil.rmtree(directory)
    assert not crashed, f"status {crashed[0].process.returncode}"


@pytest.fixture
def testpmd(launch, plugin, tmp_path):
    """`testpmd("trace=off", scenario="...")` runs net_nicdiag0 on the model, up to the prompt.

    With `scenario=None` the model follows its default one. `vdevs` replaces the device, and the
    other options are Application's.
    """
    def start(arguments="", scenario="", vdevs=None, before=(), options=(), **rest):
        device = [NAME, "dev=model", *filter(None, [arguments])]
        if scenario is not None:
            path = Path(tempfile.mkstemp(dir=tmp_path, suffix=".scenario")[1])
            path.write_text(scenario or "# Nothing happens unasked.")
            device.append(f"scenario={path}")
        vdevs = [*before, ",".join(device)] if vdevs is None else vdevs
        app = launch(Testpmd, plugin, vdevs=vdevs, arguments=options, **rest)
        app.expect(PROMPT)
        return app

    return start


@pytest.fixture
def program(launch, build):
    """Runs one of our own DPDK programs, which are linked with the plugin."""
    def start(path, *arguments, **options):
        return launch(Application, build / path, None, arguments=arguments, **options)

    return start
