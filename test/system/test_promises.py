# SPDX-License-Identifier: BSD-3-Clause

"""Every name in promises.txt is still there. With NICDIAG_PROMISE=1, new names are added to it."""

import json
import lzma
import os
import re
import subprocess
from pathlib import Path

import pytest
from plugin import read_trace, trace_options, until

pytestmark = pytest.mark.release

TESTS = Path(__file__).resolve().parents[1]
PROMISES = TESTS / "promises.txt"
COMMANDS = ["info", "health", "diagnose", "link", "counters", "errors", "traces", "events",
            "records", "trigger_dump", "dump"]
EVERY_KIND = ["trace 1", "qp_error remote_access flushes=2", "key_violation", "srq_error",
              "tx error", "rx frames 4", "events overflow", "event port_change 1", "event module",
              "event temperature", "health syndrome 8 severity=2"]


def output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, **options).stdout


def paths(value, path=""):
    """The path of each key, with a list's items under their `kind`."""
    if isinstance(value, list):
        for item in value:
            kind = item.get("kind", "") if isinstance(item, dict) else ""
            yield from paths(item, f"{path}[{kind}]")
    elif isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}"
            if key not in ("counters", "sources", "records", "diagnoses", "facts", "unseen")\
                    or isinstance(inner, list):
                yield from paths(inner, f"{path}.{key}")


def assert_kept(**found):
    """Each argument is a sort of name, with all the names of that sort that the product has."""
    promised = set(PROMISES.read_text().splitlines())
    present = {f"{sort} {name}" for sort, names in found.items() for name in names}
    if os.environ.get("NICDIAG_PROMISE"):
        promised |= present
        PROMISES.write_text("".join(f"{line}\n" for line in sorted(promised)))
    assert {line.split()[0] for line in promised} >= set(found)
    assert sorted(line for line in promised - present if line.split()[0] in found) == []


def test_a_name_that_has_gone_is_noticed(monkeypatch):
    monkeypatch.delenv("NICDIAG_PROMISE", raising=False)
    with pytest.raises(AssertionError, match="symbol rte_pmd_nicdiag_close"):
        assert_kept(symbol=["rte_pmd_nicdiag_open"])


def test_arguments_and_symbols(plugin):
    [info] = json.loads(output("dpdk-pmdinfo.py", plugin))
    arguments = [f"{key}={word}" for key, values in re.findall(r"(\w+)=(<|\S+)", info["params"])
                 for word in values.rstrip("<").split("|")]
    symbols = re.findall(r"(\w+)@@", output("nm", "-D", "--defined-only", plugin))
    assert_kept(argument=arguments, symbol=symbols)


def test_the_tools_flags_and_json(tool, tmp_path):
    def keys(name, *arguments):
        text = output(tool, name, "--json", *arguments)
        if name == "decode":
            return paths([json.loads(line) for line in text.splitlines()], name)
        return paths(json.loads(text), name)

    journal = tmp_path / "journal"
    journal.write_bytes(lzma.decompress((TESTS / "fixtures/journal-v1.xz").read_bytes()))
    subcommands = re.findall(r"(?m)^  ([a-z]+)  ", output(tool, "--help"))
    assert_kept(
        flag=[f"{name} {flag}" for name in subcommands
              for flags in re.findall(r"(?m)^  ((?:-\w, )?--[a-z-]+)", output(tool, name, "--help"))
              for flag in flags.split(", ")],
        json=[*keys("show", journal), *keys("report", journal),
              *keys("status", journal), *keys("decode", TESTS / "fixtures/capture-v1.bin"),
              *keys("doctor", "--dev", "model", "--plugin", "/nonexistent"),
              *keys("doctor", "--self-test", "--dev", "model"), *keys("explain", "--vendor", "81"),
              *(key for log in TESTS.glob("fuzz/corpus/explain/*")
                for key in keys("explain", log))])


def test_what_a_running_plugin_offers(testpmd, tool, tmp_path):
    app = testpmd(f"port=data,interval_ms=20,capture={tmp_path}/capture", "offer 0x12",
                  service=False, eal=trace_options(tmp_path / "trace"))
    device = app.device()
    app.command("start")
    device.model(*EVERY_KIND)
    device.wait_xstats(qp_errors=4, device_events=3, device_event_gaps=1)
    until(lambda: len({record["kind"] for record in device.records()}) == 12
          and "clock_drift_ppb" in device.info())
    device.wait_record("health", synd=8)

    def run(*arguments):
        return output(tool, *arguments, env=app.environment)

    counters = device.counters()
    assert_kept(
        xstat=device.xstats(), source=device.info()["sources"],
        command=[name for name in app.telemetry("/") if name.startswith("/nicdiag/")],
        telemetry=[*(key for name in COMMANDS for key in paths(device.get(name), name)),
                   *paths(list(counters.values()), "counters"),
                   *paths(device.records(), "records")],
        metric=[f"{name} {label}".strip()
                for name, labels in re.findall(r"(?m)^(\w+)(.*)", run("metrics"))
                for label in ["", *re.findall(r'[{,](\w+)="', labels)]
                if label not in ("vdev", "device") or name == "nicdiag_qp_errors_total"],
        live_json=[*paths(json.loads(run("metrics", "--json")), "metrics"), *paths(
            [json.loads(line) for line in run("watch", "--once", "--json").splitlines()], "watch")])
    app.quit()
    assert_kept(tracepoint=[f"{event['kind']}.{field}" for event in read_trace(tmp_path / "trace")
                            for field in event if field not in ("kind", "cpu_id")])
