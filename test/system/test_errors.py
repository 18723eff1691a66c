# SPDX-License-Identifier: BSD-3-Clause

"""Queue errors from each of the model's sources, through to the outputs."""

import re

import pytest
from plugin import until

SYNDROMES = {
    0x01: "local_length", 0x02: "local_qp_op", 0x04: "local_protection", 0x06: "mw_bind",
    0x10: "bad_response", 0x11: "local_access", 0x12: "remote_invalid_request",
    0x13: "remote_access", 0x14: "remote_op", 0x15: "retry_exceeded", 0x16: "rnr_retry_exceeded",
    0x22: "remote_abort", 0x7e: "unknown",
}
ACCESS = pytest.mark.parametrize("access", ["kernel", "vfio"])


def test_every_syndrome_on_both_sides(testpmd):
    device = testpmd().device()
    made = [(syndrome, side) for syndrome in SYNDROMES for side in ("requester", "responder")]
    device.model(*(f"qp_error {syndrome} side={side} eqe=off" for syndrome, side in made))
    device.wait_xstats(qp_errors=len(made), **{f"qp_errors_{c}": 2 for c in SYNDROMES.values()})
    errors = device.errors()
    assert [(error["syndrome"], error["side"], error["cause"]) for error in errors] == [
        (syndrome, side, SYNDROMES[syndrome]) for syndrome, side in made]
    assert all(error["meaning"] and error["look_at"] and error["check"] for error in errors)


def test_a_vendor_syndrome_shows_its_evidence_or_says_unknown(testpmd):
    device = testpmd(service=False).device()
    device.model("qp_error local_protection vendor=0x52 hw=0x93 eqe=off",
                 "qp_error local_protection vendor=0x11 eqe=off")
    device.wait_xstats(qp_errors=2)
    known, unknown = device.errors()
    assert "freed" in known["vendor_meaning"] and "2017" in known["vendor_evidence"]
    assert unknown["vendor_meaning"] == "unknown"


@ACCESS
@pytest.mark.parametrize("order", ["", "eqe_first"])
def test_an_event_and_a_completion_are_one_error(testpmd, access, order):
    device = testpmd(scenario=f"set access {access}").device()
    device.model(f"qp_error retry_exceeded flushes=4 {order}")
    device.wait_xstats(qp_errors=1, qp_error_events_merged=1, qp_errors_flushed=4)
    [error] = device.errors()
    assert (error["cause"], error["source"], error["flushes"]) == ("retry_exceeded", "cqe", 4)
    folded = device.wait_record("flushes")
    assert (folded["first_seq"], folded["flushes"]) == (error["seq"], 4)


@ACCESS
def test_errors_that_are_only_events(testpmd, access):
    device = testpmd(scenario=f"set access {access}\noffer 0x12", service=False).device()
    for count, (line, queue_type, event) in enumerate([
        ("qp_error 2 cqe=off event=0x05", "qp", 0x05),
        ("qp_error 2 cqe=off event=0x10", "qp", 0x10),
        ("qp_error 2 cqe=off event=0x11", "qp", 0x11),
        ("qp_error 2 cqe=off event=0x07", "qp", 0x07),
        ("srq_error", "srq", 0x12), ("cq_error access", "cq", 0x04),
        ("cq_error overrun", "cq", 0x04),
    ], 1):
        device.model(line)
        device.wait_xstats(qp_errors=count)
        error = device.errors()[-1]
        assert (error["source"], error["queue_type"], error["event_type"]) == (
            "eqe", queue_type, event)
        assert "syndrome" not in error
    assert error["cause"] == "cq_overrun"


def test_a_storm_of_flushes_stays_under_the_first_error(testpmd):
    device = testpmd().device()
    device.model("qp_error remote_access flushes=200000")
    xstats = until(lambda: (x := device.xstats())["qp_errors_flushed"] + x["qp_error_fifo_dropped"]
                   == 200000 and x, device.xstats)
    [error] = device.errors()
    assert (error["cause"], error["flushes"]) == ("remote_access", xstats["qp_errors_flushed"])


@ACCESS
def test_a_dct_is_armed_again_after_each_key_violation(testpmd, access):
    app = testpmd(scenario=f"set access {access}")
    device = app.device()
    for count, more in enumerate([1, 5], 1):
        until(lambda: device.tallies()["armed_dcts"])
        device.model(f"key_violation {more}")
        device.wait_xstats(qp_errors_key_violation=count)
    assert [(error["queue_type"], error["violations"]) for error in device.errors()] == [
        ("dct", 1), ("dct", 6)]
    app.quit()


def test_gaudis_ten_syndromes_on_their_ports(testpmd):
    device = testpmd(service=False).device()
    syndromes = [0x05, 0x06, 0x09, 0x40, 0x41, 0x42, 0x43, 0x44, 0x45, 0x46]
    device.model(*(f"gaudi error {code} port={port}" for port, code in enumerate(syndromes)))
    device.wait_xstats(qp_errors=10, qp_errors_unknown=0)
    errors = sorted(device.errors(), key=lambda error: error["port_id"])
    assert [(error["source"], error["port_id"], error["syndrome"]) for error in errors] == [
        ("gaudi", port, code) for port, code in enumerate(syndromes)]


def test_gaudis_fifo_is_drained_when_full_and_across_the_wrap(testpmd):
    device = testpmd(scenario="gaudi error 0x40 qpn=1 count=1023").device()
    device.wait_xstats(qp_errors=1023)
    device.model("gaudi error 0x40 qpn=1024 count=500")
    device.wait_xstats(qp_errors=1523)
    assert [error["qpn"] for error in device.errors()] == list(range(1, 1524))
    assert device.tallies()["gaudi_dropped"] == 0


@pytest.mark.parametrize("lines", [
    ["gaudi producer 1024"], ["set gaudi_indices free_running", "gaudi error 0x40 count=100"]])
def test_a_gaudi_index_out_of_range_is_refused(testpmd, lines):
    device = testpmd(scenario="gaudi error 0x40 count=1000", service=False).device()
    device.wait_xstats(qp_errors=1000)
    device.model(*lines)
    device.wait_record("notice", text=re.compile("port 0: the producer index .* out of range"))
    assert device.xstats()["qp_errors"] < 1024
