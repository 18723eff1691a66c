# SPDX-License-Identifier: BSD-3-Clause
"""Runs explain for the tests, and makes lines for them."""

import json
import os
import subprocess

KERNEL = "mlx5_core 0000:17:00.0"


def run(tool, *arguments, text=b""):
    data = text if isinstance(text, bytes) else text.encode()
    return subprocess.run([tool, "explain", *arguments], input=data, capture_output=True,
                          timeout=120, env={
                              **os.environ, "TZ": "UTC"
                          })


def answer(tool, text=b"", *paths):
    result = run(tool, "--json", *paths, text=text)
    assert result.returncode in (0, 1), result.stderr
    return json.loads(result.stdout)


def causes(tool, text):
    return [diagnosis["cause"] for diagnosis in answer(tool, text)["diagnoses"]]


def nccl_error(host, peer, status=12, device="mlx5_0"):
    """With no host, the line is as PyTorch repeats it."""
    start = f"{host}:410:455 [0] transport/net_ib.cc:2001 NCCL WARN " if host else ""
    return (f"{start}NET/IB: Got completion from peer {peer}<40112> with status={status} opcode=0 "
            f"len=0 vendor err {129 if status == 12 else 249} (Send) hca {device}")
