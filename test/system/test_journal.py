# SPDX-License-Identifier: BSD-3-Clause

"""What an operator or a disk does to the journal and the capture never harms the application."""

import json
import lzma
import os
import subprocess

import pytest
from application import Testpmd
from plugin import NAME, until
from viewer import FIXTURES, Viewer

KINDS = "fw,gap,qp_error,flushes,recovery,event,health,tracer,counter,notice,diagnosis,reading"


def shown_errors(tool, app):
    """None while the file cannot be read, or holds no error."""
    result = subprocess.run([tool, "show", "--json", "--kind", "qp_error", app.journal()],
                            capture_output=True)
    shown = json.loads(result.stdout) if result.returncode == 0 else None
    return shown if shown and shown["records"] else None


@pytest.mark.parametrize("service", [True, False])
def test_monitoring_goes_on_when_the_journal_is_truncated(tool, testpmd, service):
    app = testpmd(scenario="wait tracing\ntrace forever rate=2000", service=service)
    device = app.device()
    for done, cause in enumerate(["retry_exceeded", "remote_access"], 1):
        os.truncate(app.journal(), 0)
        device.model(f"qp_error {cause}")
        shown = until(lambda: shown_errors(tool, app), "a readable journal")
        assert [record["cause"] for record in shown["records"]] == [cause]
        assert (shown["state"], shown["damaged"], shown["info"]["name"]) == ("live", 0, NAME)
        device.wait_xstats(qp_errors=done, qp_error_fifo_dropped=0)
    app.expect("journal's file was truncated")
    app.quit()
    assert shown_errors(tool, app)["state"] == "closed"


def test_the_live_journal_is_refused_as_a_capture(testpmd, tmp_path):
    journal = tmp_path / "journal"
    app = testpmd(f"journal={journal}", service=False)
    app.command(f"port attach net_nicdiag1,dev=model,capture={journal}")
    app.expect("is not a nicdiag capture")
    app.device().model("qp_error retry_exceeded")
    app.device().wait_xstats(qp_errors=1)
    app.quit()


def test_two_applications_with_one_file_prefix_each_have_a_journal(tool, launch, plugin, testpmd):
    first = testpmd(service=False, eal=["--no-shconf"])
    (first.directory / "second").mkdir()
    second = testpmd(service=False, eal=["--no-shconf"], directory=first.directory / "second",
                     environment={"RUNTIME_DIRECTORY": str(first.directory)})
    show = Viewer(tool, "show", first.directory)
    paths = until(lambda: sorted(first.runtime.glob("*.journal"))[1:] and
                  sorted(first.runtime.glob("*.journal")))
    assert {show.json(path)["info"]["pid"] for path in paths} == {first.process.pid,
                                                                  second.process.pid}
    (first.directory / "third").mkdir()
    third = launch(Testpmd, plugin, directory=first.directory / "third", service=False,
                   vdevs=[f"{NAME},dev=model,journal={paths[0]}"])
    third.expect("is in use")
    third.kill()
    third.process.returncode = 0


def test_blocks_that_the_capture_has_no_room_for_are_counted(tool, testpmd, tmp_path):
    capture = tmp_path / "small/capture"
    capture.parent.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128k", "small", capture.parent],
                      capture_output=True).returncode != 0:
        pytest.skip("a file system cannot be mounted here")
    try:
        app = testpmd(f"capture={capture},trace_size=4M", service=False)
        device = app.device()
        device.wait_tracer("owner")
        device.model("trace 20000")
        device.wait_xstats(fw_trace_messages=20000)
        app.expect("No space left on device")
        kept = whole_blocks(capture.read_bytes())
        device.wait_xstats(capture_blocks_dropped=device.tallies()["blocks"] - kept)
        app.quit()
    finally:
        subprocess.run(["umount", "--lazy", capture.parent], check=True)


def whole_blocks(capture):
    count, offset = 0, 24
    while offset + 8 <= len(capture):
        kind, length = (int.from_bytes(capture[at:at + 4], "little") for at in (offset, offset + 4))
        count += len(capture[offset + 8:offset + 8 + length]) // 256 if kind == 2 else 0
        offset += 8 + length
    return count


def test_a_version_2_journal_and_incident_always_open(tool, tmp_path):
    for name in "journal-v2", "incident-v2":
        path = tmp_path / name
        path.write_bytes(lzma.decompress((FIXTURES / f"{name}.xz").read_bytes()))
        shown = Viewer(tool, "show", tmp_path).json("--kind", KINDS, path)
        expected = [json.loads(line) for line in (FIXTURES / f"{name}.jsonl").open()]
        assert (shown["damaged"], len(shown["records"])) == (0, len(expected))
        assert [{key: record.get(key) for key in values}
                for record, values in zip(shown["records"], expected)] == expected
