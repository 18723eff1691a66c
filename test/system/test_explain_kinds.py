# SPDX-License-Identifier: BSD-3-Clause

"""explain reads each kind of print statement, clean and as people paste it.

The inputs follow the programs' format strings; their values are made up.
"""

import json
import re
import struct
import subprocess
import textwrap

import pytest

REQUESTER, RESPONDER = 0xd0, 0xe0


def cqe(syndrome, vendor, qpn, counter, opcode=0x0a, hw=0, side=REQUESTER):
    return bytes(0x34) + struct.pack(">4BIHBB", hw, 0, vendor, syndrome, opcode << 24 | qpn,
                                     counter, 0x5a, side)


def rows(data):
    return [(offset, data[offset:offset + 16]) for offset in range(0, len(data), 16)]


def words(data, order=">"):
    return "".join("%08x %08x %08x %08x\n" % struct.unpack(order + "4I", row)
                   for _, row in rows(data))


def linux_rows(data, prefix=""):
    return "".join(f"{prefix}{offset:08x}: {row.hex(' ')}\n" for offset, row in rows(data))


def dpdk_rows(title, data):
    lines = [f"{title} at [0x7f00aa000000], len={len(data)}\n"]
    for offset, row in rows(data):
        text = "".join(chr(byte) if 32 <= byte < 127 else "." for byte in row)
        lines.append(f"{offset:08X}: {row.hex(' ').upper()} | {text}\n")
    return "".join(lines) + "\n\n"


def wqe(index, sqn):
    return struct.pack(">II", index << 8 | 0x0a, sqn << 8 | 3).ljust(64, b"\0")


def health_block(prefix, words_of_assert, version, tail):
    lines = [f"assert_var[{i}] 0x{i + 0xa0:08x}" for i in range(words_of_assert)]
    lines += ["assert_exit_ptr 0x00801234", "assert_callra 0x00805678", f"fw_ver {version}", *tail]
    return "".join(f"{prefix}{line}\n" for line in lines)


ACCESS = cqe(0x13, 0x88, 0x1a2b, 0x77, 0x10)
PROTECTION = cqe(0x04, 0x52, 0x3c1, 0xbeef, hw=0x93)
RECEIVE = cqe(0x01, 0x67, 0x000777, 9, 0, side=RESPONDER)
KERNEL = "mlx5_core 0000:17:00.1"
NCCL = "gpu7:4242:4300 [3] transport/net_ib.cc:2001 NCCL WARN NET/IB"
UCX = "[node4:7001 :0:7001] ib_mlx5_log.c:190 "
ETHERNET = "Error cqe on cqn 0x61, ci 0x3, qn 0x3c1, opcode 0xd, syndrome 0x4, vendor syndrome 0x52"

# The text, and for each record the values that it has; None stands for a key left out.
KINDS = {
    "libmlx5, then the application": (
        "mlx5: node4: got completion with error:\n" + words(ACCESS)
        + "Completion with error at client\nFailed status 10: wr_id 0 syndrom 0x88\n",
        [dict(side="requester", syndrome=0x13, wc_status=10, vendor_syndrome=0x88, hw_syndrome=0,
              qpn=0x1a2b, wqe_opcode=0x10, wqe_counter=0x77, host="node4", raw=ACCESS.hex(),
              look_at="the peer")]),
    "libmlx5 with rows lost": (
        "mlx5: node4: got completion with error:\n" + words(PROTECTION[32:]),
        [dict(qpn=0x3c1, raw=None, vendor_meaning="the memory key had been freed or invalidated")]),
    "words with no heading": (words(RECEIVE), [dict(side="responder", wqe_opcode=None, qpn=0x777)]),
    "mlx5_ib, old": (
        "mlx5_2:dump_cqe:262:(pid 91): dump error cqe\n" + words(PROTECTION)
        + "krping: cq completion failed with wr_id 0 status 4 opcode 0 vender_err 52\n",
        [dict(ibdev="mlx5_2", vendor_syndrome=0x52, wqe_counter=0xbeef)]),
    "mlx5_ib, new": (
        "infiniband rocep3s0: dump_cqe:277:(pid 0): WC error: 10, Message: remote access error\n"
        + linux_rows(ACCESS, "cqe_dump: ")
        + "nvme nvme2: MEMREG for CQE 0x00000000c0ffee00 failed with status WR flushed (5)\n",
        [dict(ibdev="rocep3s0", qpn=0x1a2b), dict(cause="flushed", side="requester")]),
    "mlx5_ib, debug": (
        "mlx5_1:mlx5_poll_one:586:(pid 7): Requestor error cqe on cqn 0x5e:\n"
        "mlx5_1:mlx5_poll_one:588:(pid 7): syndrome 0x15, vendor syndrome 0x81\n",
        [dict(side="requester", cqn=0x5e, wc_status=12, qpn=None)]),
    "mlx5_ib's words from the wrong table": (
        "mlx5_0/1: QP 300 error: fatal error (0x88 0x0 0x11)\n",
        [dict(qpn=300, syndrome=0x13, wc_status=10, hw_syndrome=0x11, side=None)]),
    "mlx5_ib with no words": (
        "mlx5_0/1: QP 300 error: unrecognized status (0x23 0x0 0x0)\n",
        [dict(qpn=300, syndrome=None, wc_status=None, vendor_syndrome=0x23)]),
    "CQ overrun": (
        f"{KERNEL}: mlx5_eq_int:556:(pid 0): CQ error on CQN 0x51, syndrom 0x1\n",
        [dict(cause="cq_overrun", cqn=0x51, syndrome=None, qpn=None, pci="0000:17:00.1")]),
    "mlx5e Tx": (
        f"{KERNEL} ens2: {ETHERNET}\n" + linux_rows(PROTECTION)
        + "WQE DUMP: WQ size 1024 WQ cur size 0, WQE index 0x2ef, len: 128\n"
        + linux_rows(wqe(0xbeef, 0x3c1) + ACCESS) + f"{KERNEL} ens2: ERR CQE on SQ: 0x3c1\n",
        [dict(qn=0x3c1, qpn=0x3c1, netdev="ens2", wqe=wqe(0xbeef, 0x3c1).hex())]),
    "mlx5e Rx": (
        f"{KERNEL} ens2: Error cqe on cqn 0x62, ci 0x0, qn 0x44, opcode 0xe, syndrome 0x1, "
        "vendor syndrome 0x67\n" + linux_rows(RECEIVE),
        [dict(side="responder", qn=0x44, qpn=0x777, queue_type="rq")]),
    "mlx5e, old": (
        f"{KERNEL} ens2: Error cqe on cqn 0x61, ci 0x3, sqn 0x90, syndrome 0x2, vendor syndrome "
        "0x68\n", [dict(side="requester", qn=0x90, qpn=None, wc_status=2)]),
    "FreeBSD": (
        "mce1: ERR: mlx5e_dump_err_cqe:70: " + ETHERNET.upper().replace("0X", "0x") + "\n"
        + "".join(f"[{offset and hex(offset)}] {row.hex(' ')} \n"
                  for offset, row in rows(PROTECTION)),
        [dict(netdev="mce1", qn=0x3c1, hw_syndrome=0x93, raw=PROTECTION.hex())]),
    "net_mlx5 17.11": (
        "PMD: net_mlx5: unexpected CQE error 13 (0x0d) syndrome 0x04\n"
        + dpdk_rows("MLX5 Error CQE:", b"\0seen" + PROTECTION[5:])
        + dpdk_rows("MLX5 TXQ:", ACCESS), [dict(syndrome=4, qpn=0x3c1)]),
    "net_mlx5 Tx dump with an old error": (
        "Unexpected CQE error syndrome 0x04 CQN = 4 SQN = 961 wqe_counter = 48879 wq_ci = 48880 "
        "cq_ci = 6\n\n" + dpdk_rows("MLX5 Error CQ:", cqe(4, 0x51, 961, 0xbeef) + ACCESS
                                    + PROTECTION + bytes(64))
        + dpdk_rows("MLX5 Error SQ:", bytes(64) + wqe(0xbeef, 961)),
        [dict(qn=961, qpn=961, cq_size=4, cqn=None, vendor_syndrome=0x52,
              wqe=wqe(0xbeef, 961).hex())]),
    "net_mlx5 Rx line": (
        "Unexpected CQE error syndrome 0x22 CQN = 1100 RQN = 4200 wqe_counter = 3 rq_ci = 9 "
        "cq_ci = 1\n", [dict(side="responder", qn=4200, cqn=1100, wc_status=16, qpn=None)]),
    "net_mlx5's little-endian words": (
        "mlx5_net: Error cqe:\n" + words(PROTECTION, "<").upper(), [dict(qpn=0x3c1, syndrome=4)]),
    "libmlx4, then Open MPI": (
        "mlx4: local QP operation err (QPN 0400a1, WQE index 12340000, vendor syndrome 6f, "
        "opcode = 5e)\n[[1,1],2][btl_openib_component.c:3369:handle_wc] from n1 to: n2 error "
        "polling LP CQ with status LOCAL QP OPERATION ERROR status number 2 for wr_id 1c4e080 "
        "opcode 0  vendor error 111 qp_idx 3\n",
        [dict(qpn=0x400a1, wqe_counter=0x1234, side="requester", vendor="mlx4")]),
    "mlx4_en": (
        "mlx4_en: eth3: CQE error - cqn 0x8f, ci 0x12, vendor syndrome: 0x57 syndrome: 0x4\n"
        "mlx4_en: eth3: CQE completed in error - vendor syndrome:50 syndrome:4\n",
        [dict(side="requester", vendor_syndrome=0x57), dict(side="responder", vendor_syndrome=50)]),
    "Gaudi": (
        "habanalabs hl0: NIC QP error port: 2, type: 0, qpn: 31, syndrome: timer retry exceeded "
        "(0x40)\n", [dict(cause="retry_exceeded", qpn=31, wc_status=None)]),
    "UCX, two processes at once": (
        f"{UCX} Local protection on mlx5_1:1/RoCE (synd 0x4 vend 0x52 hw_synd 0/147)\n"
        f"{UCX.replace('7001', '7002')} Remote access on mlx5_1:1/IB (synd 0x13 vend 0x88 "
        f"hw_synd 0/0)\n{UCX} RC QP 0x2f0 wqe[41]: RDMA_READ s-- [rva 0x10 rkey 0x1] "
        f"[rqpn 0x2f1 dlid=3]\n{UCX.replace('7001', '7002')} DCI QP 0x2f8 wqe[2]: SEND s-e\n",
        [dict(pid=7001, hw_syndrome=0x93, qpn=0x2f0, wqe_counter=41, wqe_opcode=0x10,
              side="requester", peer_qpn=0x2f1), dict(pid=7002, qpn=0x2f8, qp_type="DCI")]),
    "UCX responder": (
        f"{UCX} Local protection error on mlx5_0:1/IB (synd 0x4 vend 0x32 hw_synd 0/146)\n"
        f"{UCX} SRQ QP 0x5150 wqe[1]: next_wqe 2 desc 0x7f00 - [byte_count 8256]\n",
        [dict(side="responder", qpn=0x5150, wqe_opcode=None)]),
    "UCX, one line": (
        f"{UCX} FATAL: Error on QP 0x99 wqe[007]: Remote QP (synd 0x14 vend 0x89) opcode SEND\n",
        [dict(qpn=0x99, wqe_counter=7, wc_status=11, wqe_opcode=None)]),
    "UCX verbs": (
        "rc_verbs_iface.c:130  send completion with error: transport retry counter exceeded "
        "[qpn 0x71 wrid 0xabvendor_err 0x81]\ndc_verbs.c:600  UCX  ERROR Send completion with "
        "error on qp 0x72: remote invalid request error syndrome 0x8a\n",
        [dict(qpn=0x71, wr_id=0xab, vendor_syndrome=0x81), dict(qpn=0x72, syndrome=0x12)]),
    "UCX event": (
        "ib_device.c:380  UCX  ERROR IB Async event on mlx5_0: local access violation work queue "
        "error on QPN 0x640\n", [dict(cause="local_access", qpn=0x640, syndrome=None)]),
    "NCCL, oldest": (
        f"{NCCL} : Got completion with error 12, opcode 1, len 0, vendor err 129\n",
        [dict(wc_status=12, syndrome=0x15, vendor_syndrome=0x81, opcode=None, host="gpu7",
              vendor_meaning="unknown")]),
    "NCCL's (Recv)": (
        f"{NCCL}: Got completion from peer 192.0.2.9<5000> with status=12 opcode=129 len=7 vendor "
        "err 129 (Recv) localGid ::ffff:192.0.2.1 remoteGids::ffff:192.0.2.9 hca mlx5_3\n",
        [dict(side="requester", peer="192.0.2.9", ibdev="mlx5_3",
              vendor_meaning="transport timeout, with the retries used up")]),
    "NCCL, newest": (
        f"{NCCL}: ncclIbTest: Got CQE with error (devIndex=0, req=0x7f00, comm=0x7f80 (send), "
        f"wr_id=2, qp_num=700)\n{NCCL}: Got completion from peer n2<5000> with "
        "status=IBV_WC_LOC_PROT_ERR(4) opcode=IBV_WC_SEND(0) reqSize=64 vendor_err=81 "
        "req_type=Send hca mlx5_0\n", [dict(qpn=700, vendor_syndrome=0x51, side=None)]),
    "NCCL on another vendor's device": (
        f"{NCCL}: Got completion from peer n2<5000> with status=12 opcode=0 len=0 vendor err 129 "
        "(Send) hca bnxt_re1\n",
        [dict(wc_status=12, syndrome=None, vendor="other", vendor_meaning="unknown",
              vendor_meaning_if_mlx5=None)]),
    "NCCL event": (
        f"{NCCL} : mlx5_3:1 async fatal event on QP (0x7f10): invalid request local work queue "
        "error\n", [dict(cause="remote_invalid_request", side="responder", ibdev="mlx5_3")]),
    "Open MPI": (
        "error polling LP CQ with status RETRY EXCEEDED ERROR status number 12 for wr_id 9a00 "
        "opcode 128  vendor error 129 qp_idx 0\n", [dict(wc_status=12, vendor_syndrome=0x81)]),
    "MVAPICH": ("[n1:mpi_rank_0][handle_cqe] Got completion with error 12, vendor code=0x81, dest "
                "rank=3\n", [dict(wc_status=12, vendor_syndrome=0x81)]),
    "perftest": (
        " Completion with error at server\n Failed status 1: wr_id 5 syndrom 0x13\n rcnt=0\n",
        [dict(side="responder", syndrome=1, vendor_syndrome=0x13)]),
    "SPDK": (
        "rdma.c:3900:nvmf_rdma_log_wc_status: *ERROR*: Error on CQ 0x55aa, (qp state 1 ibv_state "
        "6) request 0x77, type RECV, status: (1): local length error\n"
        "nvme_rdma.c:2100:nvme_rdma_log_wc_status: *ERROR*: WC error, qid 3, qp state 5, request "
        "0x77 type 1, status: (12): transport retry counter exceeded\n"
        "rdma.c:2600:poller_poll: *WARNING*: CQ error on CQ 0x55aa, Request 0x78 (5): Work "
        "Request Flushed Error\n",
        [dict(side="responder", wc_status=1), dict(wc_status=12), dict(wc_status=5, side=None)]),
    "libfabric": ("fi_cq_readerr: err: 5, prov_err: RNR retry counter exceeded (13)\n",
                  [dict(syndrome=0x16)]),
    "kernel protocols": (
        "nvme nvme0: RECV for CQE 0xffff0001 failed with status local length error (1)\n"
        "ib0: failed cm send event (status=12, wrid=5 vend_err 81)\n"
        "isert: isert_print_wc: send failure: remote access error (10) vend_err 88\n"
        "rpcrdma: Send: local protection error (4/0x53)\n",
        [dict(side="responder", wc_status=1), dict(vendor_syndrome=0x81),
         dict(vendor_syndrome=0x88), dict(wc_status=4, vendor_syndrome=0x53)]),
    "any program": (
        "Failed status transport retry counter exceeded (12) for wr_id 2\n"
        "got bad completion with status: 0xd, vendor syndrome: 0x87\n"
        "wc.status=IBV_WC_REM_OP_ERR qp_num=0x31\n",
        [dict(wc_status=12), dict(wc_status=13, syndrome=0x16), dict(wc_status=11, qpn=0x31)]),
    "a vendor syndrome that is not mlx5's": (
        "bad CQE status=12(transport retry counter exceeded) len=0 vendor_err=0x7 qp_num=0x2001\n",
        [dict(wc_status=12, syndrome=None, qpn=0x2001, vendor_meaning="unknown")]),
    "an ambiguous base": (
        "poll failed: status 12 vendor_err 81\n",
        [dict(vendor_syndrome=None, vendor_syndrome_if_hex=0x81, vendor_syndrome_if_decimal=81)]),
    "health, oldest": (
        "0000:17:00.1:poll_health:151:(pid 0): device's health compromised\n"
        + health_block("", 5, "0xa0650100", ["hw_id 0x000001ff", "irisc_index 1",
                                             "synd 0x9: firmware CRC error", "ext_sync 0x0010"]),
        [dict(synd=9, ext_synd=0x10, fw_ver=None, raw_fw_ver=0xa0650100, rfr=None, severity=None,
              chip="Connect-IB", verdict="syndrome")]),
    "health, newest": (
        f"{KERNEL}: poll_health:1:(pid 0): Fatal error 5 detected\n"
        f"{KERNEL}: Health issue observed, High temperature, severity(2) CRITICAL:\n"
        + health_block(f"{KERNEL}: print_health_info:1:(pid 0): ", 6, "28.40.1000", [
            "time 1700000000", "hw_id 0x00000218", "rfr 1", "crr 0", "severity 2 (CRITICAL)",
            "irisc_index 4", "synd 0x10: High temperature", "ext_synd 0x0001",
            "raw fw_ver 0x1c2803e8"]),
        [dict(synd=0x10, rfr=1, severity=2, fw_ver="28.40.1000", assert_var5=0xa5,
              assert_time=1700000000, raw_fw_ver=0x1c2803e8, pci="0000:17:00.1")]),
    "health of two functions at once": (
        "".join(f"mlx5_core 0000:17:00.{function}: {line}\n"
                for pair in (["assert_var[0] 0x00000001"] * 2,
                             ["synd 0x7: irisc not responding", "synd 0xff: unrecognized error"],
                             ["ext_synd 0x0007", "ext_synd 0xffff"])
                for function, line in enumerate(pair)),
        [dict(synd=7, ext_synd=7), dict(ext_synd=0xffff, verdict="all_ones")]),
    "devlink diagnose": (
        "$ devlink health diagnose pci/0000:17:00.0 reporter fw\n Syndrome: 1 Description: "
        'firmware internal error\n{"Syndrome":0}\n',
        [dict(synd=1, pci="0000:17:00.0"), dict(synd=0, verdict="ok")]),
    "devlink dump": (
        " syndrome: 8 fw_miss_counter: 3\n health buffer:\n   assert_var:\n     1 2 3 4 5 6\n"
        "   assert_exit_ptr: 100 assert_callra: 200 time: 0 hw_id: 530 rfr: 0 severity: 3 "
        "irisc_index: 2 synd: 8 ext_synd: 61 raw_fw_ver: 371983336\n dump fw traces:\n"
        "   timestamp: 900 lost: false event_id: 185 msg: first line of a dump\n"
        "   timestamp: 901 lost: true event_id: 184 msg: [000]: 00000000 00000001\n",
        [dict(synd=8, ext_synd=61, severity=3, chip="ConnectX-6 Dx", assert_var5=6, stalled=1),
         dict(timestamp=900, event_id=185, msg="first line of a dump"),
         dict(lost=1, msg="[000]: 00000000 00000001")]),
    "devlink dump in JSON": (
        json.dumps({"health buffer": {"assert_var": [1, 2, 3, 4, 5], "assert_exit_ptr": 1,
                                      "irisc_index": 0, "synd": 7, "ext_synd": 16},
                    "dump fw traces": [{"timestamp": 5, "lost": False, "event_id": 3,
                                        "msg": 'a "quoted" word'}]}, indent=4) + "\n",
        [dict(synd=7, ext_synd=16, assert_var4=5), dict(timestamp=5, msg='a "quoted" word')]),
    "devlink health show": (
        "pci/0000:17:00.0:\n  reporter fw\n    state healthy error 0 recover 0 auto_dump true\n"
        "  reporter fw_fatal\n    state error error 2 recover 1 grace_period 60000\n",
        [dict(verdict="ok"), dict(verdict="fatal", errors=2, pci="0000:17:00.0")]),
    "devlink's queues": (
        "SQs:\n  channel ix: 0 tc: 0 txq ix: 0 sqn: 138 HW state: 1 stopped: false\n"
        "  channel ix: 1 tc: 0 txq ix: 1 sqn: 142 HW state: 3 stopped: true\n",
        [dict(qn=142, queue_type="sq")]),
    "commands": (
        f"{KERNEL}: mlx5_cmd_out_err:800:(pid 5): CREATE_MKEY(0x200) op_mod(0x0) failed, status "
        "limits exceeded(0x8), syndrome (0x59c8a4), err(-12)\n"
        f"{KERNEL}: wait_func:1100:(pid 5): 2RST_QP(0x50a) timeout. Will cause a leak of a "
        "command resource\nmlx5_common: DevX create TIR failed errno=121 status=0x3 "
        "syndrome=0x1234ab\nUCX  ERROR mlx5dv_devx_obj_create(CREATE_DCT) failed on mlx5_0, "
        "syndrome 0xa22b82: Remote I/O error\nUCX  ERROR mlx5dv_devx_obj_modify(503) failed, "
        "syndrome 4bb88f: Remote I/O error\n",
        [dict(opcode=0x200, cmd_status=8, cmd_syndrome=0x59c8a4, command="CREATE_MKEY"),
         dict(opcode=0x50a, timed_out=1, cmd_status=None),
         dict(cmd_status=3, cmd_syndrome=0x1234ab, opcode=None),
         dict(opcode=0x710, cmd_status=None,
              vendor_meaning="a DC target was created in VF LAG mode"),
         dict(cmd_syndrome=0x4bb88f, opcode=0x503)]),
    "tracepoint": (
        "".join(f" kworker/u8:2-77  [001] ..... 812.00{i}: mlx5_fw: 0000:17:00.0 [0x7a0{i}] 0 "
                f"[0xb8] handling a request from gvmi 0x{i}\n" for i in range(2)),
        [dict(timestamp=0x7a00 + i, event_id=0xb8, pci="0000:17:00.0",
              msg=f"handling a request from gvmi 0x{i}") for i in range(2)]),
    "rdma statistic": (
        "link mlx5_0/1 rx_write_requests 8 out_of_buffer 3 newer_counter 1\n"
        "link mlx5_1/1 cntn 4 qp-type RC pid 99 comm server out_of_buffer 0\n    LQPN: <200>\n",
        [dict(ibdev="mlx5_0", counters=dict(rx_write_requests=8, out_of_buffer=3, newer_counter=1)),
         dict(counter_id=4, qpn=200, attention={})]),
    "rdma statistic in JSON": (
        '[{"ifname":"rxe0","port":1,"sent_pkts":5,"send_err":0}]\n',
        [dict(ibdev="rxe0", counters=dict(sent_pkts=5, send_err=0))]),
    "hw_counters": (
        "".join(f"/sys/class/infiniband/mlx4_0/ports/2/hw_counters/{line}\n"
                for line in ("lifespan:10", "sq_num_tree:7", "rq_num_oos:0")),
        [dict(port=2, counters=dict(sq_num_tree=7, rq_num_oos=0))]),
    "counters by name": (
        "==> packet_seq_err <==\n12\nnp_cnp_sent: 4\n cq_overrun = 1\n",
        [dict(counters=dict(packet_seq_err=12, np_cnp_sent=4, cq_overrun=1))]),
}


def records(tool, text):
    data = text if isinstance(text, bytes) else text.encode()
    result = subprocess.run([tool, "explain", "--json"], input=data, capture_output=True,
                            timeout=60)
    assert (result.returncode, result.stderr) == (0, b"")
    return json.loads(result.stdout)["records"]


@pytest.mark.parametrize("kind", KINDS)
def test_kind(tool, kind):
    text, expected = KINDS[kind]
    found = records(tool, text)
    assert len(found) == len(expected), found
    assert [{key: record.get(key) for key in values}
            for record, values in zip(found, expected)] == expected


def each_line(change):
    return lambda text: "\n".join(change(line) for line in text.split("\n"))


def wrapped(width):
    return each_line(lambda line: textwrap.fill(line, width, break_long_words=False,
                                                break_on_hyphens=False))


CHANGES = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "double-spaced": lambda text: text.replace("\n", "\n\n"),
    "quoted": each_line(lambda line: "> > " + line),
    "dmesg": each_line(lambda line: "[ 8812.004100] " + line),
    "dmesg -T": each_line(lambda line: "[Tue Mar  4 10:00:01 2025] " + line),
    "syslog": each_line(lambda line: "Mar  4 10:00:01 box kernel: " + line),
    "colours": each_line(lambda line: f"\x1b[1;31m{line}\x1b[0m"),
    "inline code": each_line(lambda line: f"`{line}`"),
    "Markdown escapes": lambda text: re.sub(r"([_\[\]])", r"\\\1", text),
    "HTML": each_line(lambda line: line.replace("<", "&lt;").replace(">", "&gt;") + "<br>"),
    "wrapped": wrapped(72),
    "wrapped and quoted": lambda text: each_line(lambda line: "> " + line)(wrapped(64)(text)),
    "interleaved": lambda text: text.replace("\n", "\n[ 8812.004100] usb 3-1: reset\n"),
}


def values(found):
    """What a change may alter is where a record is, and what its prefix says of its origin."""
    altered = ("line", "time", "boot_ns", "log_host", "host", "pid", "pci", "netdev")
    return [{key: value for key, value in record.items() if key not in altered} for record in found]


@pytest.mark.parametrize("change", CHANGES)
def test_as_pasted(tool, change):
    # A single program's listing has no other lines inside it.
    whole = ("devlink", "counters by name") if change == "interleaved" else ()
    text = ("\n" * 120).join(text for kind, (text, _) in KINDS.items()
                             if not kind.startswith(whole))
    assert values(records(tool, CHANGES[change](text))) == values(records(tool, text))


def test_broken_by_a_terminal(tool):
    text = KINDS["NCCL's (Recv)"][0] + KINDS["mlx5e Tx"][0]
    broken = each_line(lambda line: "\n".join(re.findall(".{1,80}", line)))(text)
    assert values(records(tool, broken)) == values(records(tool, text))


def test_all_on_one_line(tool):
    text = KINDS["libmlx5, then the application"][0]
    assert values(records(tool, text.replace("\n", " "))) == values(records(tool, text))


def test_statements_across_reads(tool):
    """The input is read in pieces, which end at every point of a statement in turn."""
    text, (expected,) = KINDS["mlx5e Tx"]
    found = records(tool, (text + "x" * 16 + "\n") * 3000)
    assert len(found) == 3000
    assert all(record.items() >= expected.items() for record in found)
    assert found[-1]["line"] == 2999 * (text.count("\n") + 1) + 1
