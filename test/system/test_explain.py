# SPDX-License-Identifier: BSD-3-Clause

"""explain's text form, look-ups, limits and exit statuses, and the pages that it writes."""

import json
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
NCCL = ("n1:10:11 [0] NCCL WARN NET/IB: Got completion from peer {peer}<9> with status={status} "
        "opcode=0 len=0 vendor err {vendor} (Send) hca mlx5_0\n")
RETRY = NCCL.format(peer="n2", status=12, vendor=129)
FLUSH = NCCL.format(peer="n2", status=5, vendor=249)


@pytest.fixture
def explain(tool):
    def run(*arguments, text="", status=0):
        result = subprocess.run([tool, "explain", *arguments], input=text, capture_output=True,
                                encoding="latin-1", timeout=60)
        assert result.returncode == status, result.stderr
        return result
    return run


def test_first_error_leads_and_the_rest_is_folded(explain):
    out = explain(text=FLUSH + RETRY * 3 + FLUSH * 500).stdout
    assert out.startswith("Diagnosis 1: peer_unreachable (likely)")
    lines = out[out.index("First error"):].splitlines()
    assert lines[0] == "First error, line 2: retry_exceeded (requester)"
    items = {line[2:12].strip(): line[12:] for line in lines[1:]}
    assert items["Look at"] == "the peer, then the fabric"
    assert items["Peer"] == "n2"
    assert items["Where"].startswith("host n1, mlx5_0")
    assert items["Vendor"].startswith("syndrome 0x81: transport timeout")
    assert items["Repeats"] == "3 in all, from line 2 to line 4"
    assert items["Flushes"] == "501 in all, from line 1 to line 504"
    assert len(lines) < 15


def test_flushes_alone_are_not_called_the_fault(explain):
    out = explain(text=FLUSH * 2).stdout
    assert out.startswith("No diagnosis") and "The input has only flushes" in out


def test_json_is_not_folded(explain):
    records = json.loads(explain("--json", text=RETRY * 2 + FLUSH).stdout)["records"]
    assert [(record["line"], record["wc_status"]) for record in records] == [(1, 12), (2, 12),
                                                                             (3, 5)]


def test_folding_is_bounded_and_counts_the_rest(explain):
    text = "".join(NCCL.format(peer=f"n{i}", status=12, vendor=129) for i in range(300))
    assert "44 more findings" in explain(text=text).stdout


def test_ethernet_receive_error_names_the_queue_of_the_log_line(explain):
    text = ("Error cqe on cqn 0x1, ci 0x0, qn 0x44, opcode 0xe, syndrome 0x4, vendor syndrome "
            "0x32\n00000030: 00 00 00 00 00 00 32 04 00 00 07 77 00 00 00 e0\n")
    assert "local_protection on RQ 0x44 (responder)" in explain(text=text).stdout


def test_ambiguous_base_gives_both_readings(explain):
    out = explain(text="failed: status 12 vendor_err 81\n").stdout
    assert "0x81 if it was printed in hex, 0x51 if in decimal" in out


def test_device_events_follow_the_records(explain):
    text = "mlx5_core 0000:01:00.0: Port module event[error]: module 1, Cable error, Bus stuck\n"
    answer = json.loads(explain("--json", text=text * 2).stdout)
    assert answer["records"] == []
    assert [(event["module_error"], event["count"]) for event in answer["events"]] == [(2, 2)]
    assert "management bus is stuck" in explain(text=text).stdout


@pytest.mark.parametrize("text", [
    "link mlx5_0/1 out_of_buffer 5 np_cnp_sent 9\nlink mlx5_0/1 out_of_buffer 7 np_cnp_sent 9\n",
    "2c2\n< out_of_buffer:5\n---\n> out_of_buffer:7\n",
    "-out_of_buffer 5\n+out_of_buffer 7\n",
])
def test_two_readings_show_what_rose(explain, text):
    out = explain(text=text).stdout
    assert "out_of_buffer 7 (up by 2)" in out
    assert "np_cnp_sent" not in out


def test_prose_and_other_logs_are_not_evidence(explain):
    text = ("I get a remote access error, status unknown, see the manual\n"
            "if (got == IBV_WC_RETRY_EXC_ERR) case IBV_WC_REM_OP_ERR: IBV_WC_GENERAL_ERR = 21\n"
            '"GET /status 200" status: 12 users online; exit status 1\nstatus: fatal error\n'
            "00000030: 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 d2\n"
            "00000000 00000000 00000000 00000000\ntime 5 severity 3 (low) rfr 1 hw_id 7\n"
            "the out_of_buffer counter; req_cqe_error 12:30:01; dump_error_cqe()\n"
            'ucs_log("%s (synd 0x%x vend 0x%x)"); "Error cqe on cqn 0x%x"\n')
    result = explain("--json", text=text, status=1)
    assert json.loads(result.stdout) == {"records": [], "diagnoses": []}
    assert "recognised nothing" in result.stderr


def test_text_from_the_log_stays_text(explain):
    text = '[0x10] 0 [0xb9] a\x07b\x1b]0;title\x9b"c"\n'
    assert re.fullmatch(r"[ -~\n]*", explain(text=text).stdout)
    (record,) = json.loads(explain("--json", text=text).stdout)["records"]
    assert record["msg"] == r'a\x07b\x1b]0;title\x9b"c"'


@pytest.mark.parametrize("length, skipped", [(4 << 20, False), ((4 << 20) + 1, True),
                                             (9 << 20, True)])
def test_line_limit(explain, length, skipped):
    result = explain("--json", text=RETRY + FLUSH.rjust(length + 1, ".") + RETRY)
    lines = [record["line"] for record in json.loads(result.stdout)["records"]]
    assert lines == ([1, 3] if skipped else [1, 2, 3])
    assert ("line 2 is longer than 4 MiB" in result.stderr) == skipped


@pytest.mark.parametrize("arguments, expected", [
    (["--syndrome", "0x13"], [dict(wc_status=10, cause="remote_access")]),
    (["--status", "12"], [dict(syndrome=0x15, reading="decimal"), dict(wc_status=18)]),
    (["status", "4"], [dict(syndrome=4, reading=None)]),
    (["IBV_WC_RNR_RETRY_EXC_ERR"], [dict(wc_status=13)]),
    (["transport retry counter exceeded"], [dict(wc_status=12)]),
    (["--vendor", "81"], [dict(reading="decimal", vendor_syndrome=0x51, vendor_meaning="unknown"),
                          dict(reading="hex", vendor_syndrome=0x81)]),
    (["--health", "0x10"], [dict(meaning="the device is too hot")]),
    (["0xa22b82"], [dict(cmd_syndrome=0xa22b82)]),
    (["rdma_port_out_of_sequence"], [dict(name="out_of_sequence", mlx4="rq_num_oos")]),
])
def test_lookup(explain, arguments, expected):
    records = json.loads(explain("--json", *arguments).stdout)["records"]
    assert len(records) == len(expected)
    assert [{key: record.get(key) for key in values}
            for record, values in zip(records, expected)] == expected


def test_lookup_says_that_the_base_is_ambiguous(explain):
    out = explain("--vendor", "81").stdout
    assert out.startswith("The base is ambiguous: this is 0x51 if it was printed in decimal")


@pytest.mark.parametrize("arguments, status, words", [
    (["--vendor", "0xee"], 1, "unknown"),
    (["no-such.log"], 2, "cannot open no-such.log"),
    (["--vendor", "81", "a.log"], 2, "not both"),
    (["--reference", "x"], 2, "errors or counters"),
    (["--frobnicate"], 2, "--help"),
])
def test_failures(explain, arguments, status, words):
    assert words in explain(*arguments, status=status).stderr


@pytest.mark.parametrize("page", ["errors", "counters", "diagnoses", "statements"])
def test_reference_is_current(explain, page):
    assert explain("--reference", page).stdout == (ROOT / f"doc/{page}.md").read_text(), \
        f"run: dpdk-nicdiag explain --reference {page} > doc/{page}.md"
