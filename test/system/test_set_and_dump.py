# SPDX-License-Identifier: BSD-3-Clause

"""The two subcommands that act on a running application."""

import re

import pytest
from viewer import Viewer


def start(testpmd, scenario="", **options):
    app = testpmd(scenario=scenario, service=False, **options)
    app.device().wait_tracer("owner")
    return app


def test_set_changes_the_card_at_once(tool, testpmd):
    app = start(testpmd)
    command = Viewer(tool, "set", app.directory)
    text = command.run("trace_level=debug", "trace_mask=0x3,trace_rate=500").stdout
    assert text.endswith(" trace_level=debug trace_mask=0x3 trace_rate=500\n")
    tallies = app.device().tallies()
    assert (tallies["mtim_level"], tallies["mtim_mask"]) == (0, 3)
    assert command.json("trace_level=error")["trace_mask"] == 3
    assert "cannot be set while running" in command.run("interval_ms=50", status=1).stderr


def test_dump_prints_its_own_lines(tool, testpmd):
    app = start(testpmd)
    dump = Viewer(tool, "dump", app.directory)
    assert len(re.findall("core dump 1: ", dump.run().stdout)) == 10
    lines = [record["msg"] for record in dump.json()["records"]]
    assert (lines[0], lines[-1], len(lines)) == ("core dump 2: begin", "core dump 2: end", 10)


def test_a_refusal_is_given_with_its_reason(tool, testpmd):
    app = start(testpmd, "set register_core_dump refused\nset register_mtim refused")
    result = Viewer(tool, "dump", app.directory).run(status=1)
    assert result.stdout == "" and re.search("core.dump", result.stderr, re.IGNORECASE)
    assert "MTIM" in Viewer(tool, "set", app.directory).run("trace_level=debug", status=1).stderr


def test_with_several_devices_one_must_be_chosen(tool, testpmd):
    app = start(testpmd, before=["net_nicdiag1,dev=model,trace=off"])
    dump = Viewer(tool, "dump", app.directory)
    assert "net_nicdiag1 in dpdk-testpmd" in dump.run(status=2).stderr
    assert "cannot dump" in dump.json("--device=net_nicdiag1", status=1)["error"]
    assert app.device().tallies()["core_dumps"] == 0


@pytest.mark.parametrize("command, status, words", [
    ("set", 2, "one or more settings"), ("set trace_level=loud", 2, "debug"),
    ("set trace_level=debug", 1, "no application"), ("dump", 1, "no application"),
    ("dump mlx5_0", 2, "--device"), ("dump --wait 0", 2, "from 1 to"),
])
def test_refusals(tool, tmp_path, command, status, words):
    name, *arguments = command.split()
    assert words in Viewer(tool, name, tmp_path).run(*arguments, status=status).stderr
