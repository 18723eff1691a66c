# SPDX-License-Identifier: BSD-3-Clause
"""explain keeps hosts apart, and reads through wrappers, folders and archives."""

import bz2
import gzip
import io
import json
import lzma
import os
import subprocess
import tarfile
import zipfile

import pytest
from explaining import KERNEL, answer, nccl_error, run

RETRY = (nccl_error("n1", "n2") + "\n").encode()
MICROSECONDS = 1741082401000000  # 2025-03-04 10:00:01 UTC


def dump(syndromes, qpn):
    """The heading has no number, so only the stream ties the rows to it."""
    return [
        f"infiniband mlx5_{qpn % 8}: dump_cqe:272:(pid 7): dump error cqe",
        *(f"000000{row}0:" + " 00" * 16 for row in range(3)),
        f"00000030: 00 00 00 00 00 00 {syndromes} 08 00 {qpn >> 8:02x} {qpn & 255:02x} 07 47 67 d2"
    ]


LABELS = {
    "pdsh":
    lambda i, line: f"n{i}: {line}",
    "syslog":
    lambda i, line: f"Mar  4 10:00:01 n{i} kernel: {line}",
    "journalctl -o json":
    lambda i, line: json.dumps({
        "_HOSTNAME": f"n{i}",
        "__REALTIME_TIMESTAMP": str(MICROSECONDS),
        "MESSAGE": line
    }),
    "journalctl -o json-pretty":
    lambda i, line: json.dumps({
        "MESSAGE": line,
        "_HOSTNAME": f"n{i}"
    }, indent="\t", separators=(",", " : ")),
    "srun":
    lambda i, line: f"{i:4}: {line}",
    "mpirun":
    lambda i, line: f"[1,{i}]<stderr>:{line}",
}


@pytest.mark.parametrize("label", LABELS)
def test_interleaved_dumps_keep_their_errors(tool, label):
    dumps = [dump("88 13" if i % 2 else "81 15", i) for i in range(300)]
    # The rows come in another order than the headings.
    lines = [
        LABELS[label](i, dumps[i][row]) for row in range(5)
        for i in (range(300) if row % 2 == 0 and row < 4 else reversed(range(300)))
    ]
    records = answer(tool, "\n".join(lines))["records"]
    assert [
        (record["qpn"], record["ibdev"], record["syndrome"], "raw" in record) for record in records
    ] == [(i, f"mlx5_{i % 8}", 0x13 if i % 2 else 0x15, True) for i in range(300)]
    if label not in ("srun", "mpirun"):
        assert [record["log_host"] for record in records] == [f"n{i}" for i in range(300)]


@pytest.mark.parametrize("first, second", [("n1", "n2"), ("alpha", "beta"), ("x10c4", "x10c5")])
def test_two_hosts_counters_are_no_rise(tool, first, second):
    path = "/sys/class/infiniband/mlx5_0/ports/1/hw_counters/out_of_buffer"
    text = f"{first}: {path}:5\n{second}: {path}:70000\n"
    assert b"up by" not in run(tool, text=text).stdout
    assert [(each["cause"], each["host"])
            for each in answer(tool, text)["diagnoses"]] == [("rx_ring_full", second)]
    assert b"up by 2" in run(tool, text=text + f"{first}: {path}:7\n").stdout


@pytest.mark.parametrize("line, expected", [
    (json.dumps({
        "log": RETRY.decode(),
        "stream": "stdout",
        "time": "2025-03-04T10:00:01.5Z"
    }).replace("<", "\\u003c"), dict(host="n1", peer="n2", time="2025-03-04T10:00:01.500000Z")),
    (json.dumps({
        "MESSAGE": list(b"\x1b[31m" + RETRY),
        "_HOSTNAME": "box",
        "__MONOTONIC_TIMESTAMP": "7"
    }), dict(log_host="box", boot_ns=7000)),
    (f"2025-03-04T12:00:01+02:00 stderr F {RETRY.decode()}",
     dict(time="2025-03-04T10:00:01.000000Z")),
    (f"[1,12]<stdout>:{RETRY.decode()}", dict(host="n1", pid=410)),
    (f"3,1207,5140900,-;{KERNEL}: synd 0x8: unrecoverable hardware error\n SUBSYSTEM=pci\n",
     dict(synd=8, boot_ns=5140900000, pci="0000:17:00.0")),
    (f"[Tue Mar  4 10:00:01 2025] {KERNEL}: synd 0x8: x", dict(time="2025-03-04T10:00:01.000000")),
], ids=["Docker", "journalctl's bytes", "Kubernetes", "mpirun", "kmsg", "dmesg -T"])
def test_a_line_keeps_its_time_and_host(tool, line, expected):
    (record, ) = answer(tool, line)["records"]
    assert {key: record.get(key) for key in expected} == expected


def test_unconnected_errors_stay_with_their_hosts(tool):
    text = "".join(f"n{i}: {line}\n" for pair in zip(dump("88 13", 0), dump("68 02", 1))
                   for i, line in enumerate(pair))
    assert [(each["cause"], each["host"])
            for each in answer(tool, text)["diagnoses"][:2]] == [("bad_memory_access", "n0"),
                                                                 ("bad_request", "n1")]


def test_utf16_is_converted_and_utf8_left_whole(tool):
    text = "[0x10] 0 [0xb9] voilà ÿ\n"
    for encoding in "utf-8", "utf-16":
        (record, ) = answer(tool, text.encode(encoding))["records"]
        assert record["msg"] == r"voil\xc3\xa0 \xc3\xbf"


def test_last_error_is_no_second_error(tool):
    repeat = f"[rank3]: Last error:\n[rank3]: {nccl_error(None, 'n2')}\n".encode()
    assert len(answer(tool, RETRY + repeat + repeat)["records"]) == 1
    assert len(answer(tool, repeat + repeat)["records"]) == 1
    assert len(answer(tool, RETRY + repeat.replace(b"n2", b"n3"))["records"]) == 2


def test_the_first_error_is_the_earliest_where_clocks_tell(tool):

    def first(time):
        text = (f"Mar  4 10:00:30 n1 kernel: {KERNEL}: synd 0x1: firmware internal error\n"
                f"[2025-03-04 {time}] {KERNEL}: synd 0x8: unrecoverable hardware error\n"
                "Mar  4 10:00:31 n2 kernel: usb 1-1: reset\n")
        return run(tool, text=text).stdout.decode().split("First error, ")[1][:6]

    assert (first("10:00:01"), first("10:00:29")) == ("line 2", "line 1")


def tar(**members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def zipped(content):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("job.log", content)
    return data.getvalue()


def zstd(content):
    return subprocess.run(["zstd", "-q"], input=content, capture_output=True, check=True).stdout


@pytest.mark.parametrize("pack", [
    gzip.compress,
    lzma.compress,
    bz2.compress,
    zstd,
    zipped,
    lambda text: tar(a=b"", b=text),
    lambda text: lzma.compress(tar(a=tar(b=gzip.compress(text)))),
    lambda text: bytes(4096) + text,
], ids=["gzip", "xz", "bzip2", "zstd", "zip", "tar", "nested", "a hole"])
def test_packed_input(tool, pack):
    assert [record["wc_status"] for record in answer(tool, pack(RETRY))["records"]] == [12]


@pytest.mark.parametrize("make, words", [
    (lambda: tar(a=RETRY, b=tar(c=tar(d=tar(e=RETRY)))), "nested more than 3 deep"),
    (lambda: tar(a=RETRY, b=zstd(bytes(64 << 20)) * 100), "more than the limit"),
    (lambda: tar(a=RETRY, b=gzip.compress(os.urandom(300000))[:200000]), "truncated"),
], ids=["nested", "endless", "cut short"])
def test_what_cannot_be_read_is_named_and_the_rest_is_answered(tool, make, words):
    result = run(tool, "--json", text=make())
    assert result.returncode == 2 and words in result.stderr.decode()
    assert json.loads(result.stdout)["diagnoses"][0]["cause"] == "peer_unreachable"


def test_a_folder_skips_pipes_and_links_to_folders(tool, tmp_path):
    (tmp_path / "job.log").write_bytes(RETRY)
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to(tmp_path)
    assert [record["file"]
            for record in answer(tool, b"", tmp_path)["records"]] == [f"{tmp_path}/job.log"]


@pytest.mark.parametrize("pattern, host", [
    ("{}/dmesg.txt", "gpu-07"),
    ("dmesg-{}.log.1", "node7"),
    ("rack2/{}/var/log/kern.log", "node7"),
    ("{}_dmesg.txt", "node7"),
    ("{}.example.org.dmesg", "node7"),
    ("{}/dmesg", "alpha"),
    ("{}.log", "192.0.2.7"),
])
def test_a_path_names_the_host(tool, tmp_path, pattern, host):
    other = host[:-1] + "8"
    for name, text in (host, f"{KERNEL}: synd 0x8: unrecoverable hardware error\n"), (other,
                                                                                      "quiet\n"):
        (tmp_path / pattern.format(name)).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / pattern.format(name)).write_text(text)
    assert answer(tool, b"", tmp_path)["diagnoses"][0]["host"] == host


@pytest.mark.parametrize("line, device", [
    ("n9:1:1 [0] NCCL INFO Bootstrap : Using ens2:192.0.2.9<0>", None),
    ("n9:1:1 [0] NCCL INFO NET/IB : Using [0]mlx5_0:1/RoCE [RO]; OOB ens2:192.0.2.9<0>", None),
    ("192.0.2.9   n9 n9.example.org", None),
    ("n9:     inet 192.0.2.9/24 brd 192.0.2.255 scope global ens2\nn9: mlx5_3 port 1 ==> ens2 (Up)",
     "mlx5_3"),
    ("n9: 4: ens2    inet 192.0.2.9/24 scope global ens2\\  valid_lft forever", None),
    ("[root@n9 ~]# ip -br a\nens2  UP  192.0.2.9/24", None),
    ("n9: mlx5_3\t1\t3\t0000:0000:0000:0000:0000:ffff:c000:0209\t192.0.2.9\tv2\tens2", "mlx5_3"),
    ("root@n9:~# ibv_devinfo -v\nhca_id:\tmlx5_3\n\t\t\tGID[  3]:\t\t::ffff:192.0.2.9, RoCE v2",
     "mlx5_3"),
    ("Mar  4 10:00:01 n9 systemd-networkd[7]: ens2: DHCPv4 address 192.0.2.9/24 via 192.0.2.1",
     None),
    ("----------------\nn9\n----------------\n    inet 192.0.2.9/24 scope global ens2", None),
])
def test_an_address_leads_to_its_host(tool, line, device):
    gids = "(Send) localGid ::ffff:192.0.2.{} remoteGids::ffff:192.0.2.9"
    errors = "".join(
        nccl_error(f"n{i}", "192.0.2.9").replace("(Send)", gids.format(i)) + "\n" for i in range(3))
    first = answer(tool, errors + line + "\n")["diagnoses"][0]
    assert (first["cause"], first["host"], first.get("device")) == ("peer_unreachable", "n9",
                                                                    device)
