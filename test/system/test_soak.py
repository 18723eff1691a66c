# SPDX-License-Identifier: BSD-3-Clause

"""Everything at once, in rounds. After each, the model's tallies must agree with the xstats."""

import collections
import itertools
import logging
import os
import random
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from plugin import Device, trace_options, until

SECONDS = int(os.environ.get("NICDIAG_SOAK_SECONDS", "8"))
BUFFER_MESSAGES = 40_000  # fewer than a buffer of 4M holds
OVERRUN_MESSAGES = 600_000  # more than that buffer and the stage behind it hold


def keep_asking(app, done):
    """Follows the records, whose numbers must rise, and asks all else in between."""
    device, cursor, last, replies = Device(app.connect()), "0", 0, 0
    while not done.wait(0.02):
        reply = device.get("records", cursor)
        for index in range(reply["count"]):
            assert reply["records"][str(index)]["seq"] > last
            last = reply["records"][str(index)]["seq"]
        cursor = reply["cursor"]
        assert device.counters() and device.health() and device.xstats()
        replies += 1
    return replies


class Soak:
    def __init__(self, device):
        self.device = device
        self.random = random.Random(1)
        self.asked = collections.Counter()

    def messages(self):
        count = self.random.randrange(1, BUFFER_MESSAGES // 2)
        self.device.model(f"trace {count} rate=200000 interleave={self.random.randint(1, 4)}")

    def qp_errors(self):
        count, flushes = self.random.randint(1, 20), self.random.choice([0, 5, 2000])
        self.device.model(f"qp_error retry_exceeded count={count} flushes={flushes} eqe=off")
        self.asked.update(errors=count, flushes=count * flushes)

    def packet_errors(self):
        report = self.random.choice(["cqe", "eqe", "both"])
        self.device.model(f"tx error 2 every=200 report={report}",
                          f"rx error 2 every=300 report={report}")
        self.asked.update(errors=4, packet_errors=4)

    def events(self):
        count = self.random.randint(1, 100)
        self.device.model(f"event port_change 1 count={count}")
        self.asked.update(events=count)

    def ownership(self):
        """The tracer can be taken between our check that it is ours and our arming it."""
        before = self.device.tallies()["foreign_writes"]
        self.device.model("owner tool")
        self.device.wait_tracer("waiting")
        late_arms = self.device.tallies()["foreign_writes"] - before
        assert late_arms <= 1
        self.device.model("owner none")
        self.device.wait_tracer("owner")
        self.asked.update(takeovers=1, late_arms=late_arms)

    def strings(self):
        starts = self.device.tallies()["trace_starts"]
        self.device.model("strings update")
        until(lambda: self.device.tallies()["trace_starts"] > starts)
        self.device.wait_tracer("owner")
        self.asked.update(strings_updates=1)

    def health(self):
        for action, verdict in ("syndrome 8", "syndrome"), ("recover", "ok"):
            self.device.model(f"health {action}")
            self.device.wait_verdict(verdict)
        self.asked.update(syndromes=1)

    def overrun(self):
        """Nobody can count what the device wrote over, so that must at least be marked."""
        before = self.device.xstats()
        self.device.model(f"trace {OVERRUN_MESSAGES}", "trace 1 lost")
        after = until(lambda: (xstats := self.device.xstats())["fw_trace_lost"]
                      > before["fw_trace_lost"] and xstats)
        lost = OVERRUN_MESSAGES + 1 - (after["fw_trace_messages"] - before["fw_trace_messages"])
        assert lost == 0 or after["fw_trace_gaps"] > before["fw_trace_gaps"]
        self.asked.update(overruns=lost > 0, overwritten=lost, cut_by_overruns=(
            after["fw_trace_incomplete"] - before["fw_trace_incomplete"]))

    def differences(self):
        made, seen, asked = self.device.tallies(), self.device.xstats(), self.asked
        missing = made["messages"] - asked["overwritten"] - seen["fw_trace_messages"]
        # A message that spans a change of strings comes in two parts, marked as incomplete.
        parts = seen["fw_trace_incomplete"] - asked["cut_by_overruns"]
        return {name: difference for name, difference in {
            "streams": made["streams"],
            "messages": 0 if -parts <= missing <= 0 else missing,
            "injected": asked["packet_errors"] - made["tx_injected"] - made["rx_injected"],
            "errors": asked["errors"] + asked["flushes"] - seen["qp_errors"]
            - seen["qp_errors_flushed"] - seen["qp_error_fifo_dropped"],
            "events": asked["events"] + 2 * asked["takeovers"] + asked["strings_updates"]
            - seen["device_events"] - seen["records_dropped"],
            "foreign_writes": made["foreign_writes"] - asked["late_arms"],
            "memory_faults": made["dma_faults"] + made["live_keys_destroyed"],
        }.items() if difference}

    def run_round(self, number):
        actions = [self.messages, self.qp_errors, self.packet_errors, self.events, self.ownership,
                   self.strings, self.health]
        for action in self.random.sample(actions, len(actions)):
            action()
        until(lambda: not self.differences(), lambda: f"{self.differences()} in round {number}")
        if number % 10 == 1:
            self.overrun()


def resident_mib(app):
    status = Path(f"/proc/{app.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024


def test_all_that_the_model_makes_is_delivered_or_counted(testpmd, tmp_path):
    app = testpmd("port=data,trace_size=4M,interval_ms=20", "every 5ms rx frames 4 flows=4",
                  options=["--rxq=2", "--txq=2", "--rss-udp"], eal=trace_options(tmp_path)[:2])
    soak, done, resident = Soak(app.device()), threading.Event(), []
    app.command("start tx_first")
    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(keep_asking, app, done) for _ in range(2)]
        deadline = time.monotonic() + SECONDS
        try:
            for rounds in itertools.count(1):
                soak.run_round(rounds)
                resident.append(resident_mib(app))
                if time.monotonic() > deadline:
                    break
        finally:
            done.set()
    assert all(client.result() > 0 for client in clients)
    app.command("stop")
    made, seen = soak.device.tallies(), soak.device.xstats()
    assert not soak.differences() and seen["tx_good_packets"] > 0
    app.quit()

    logging.info("%d rounds in %d s: %s", rounds, SECONDS, dict(soak.asked))
    logging.info("made: %s", {name: made[name] for name in ("messages", "tx_packets")})
    logging.info("seen: %s", {name: value for name, value in seen.items()
                              if value and name.startswith(("fw_trace", "qp_error", "device_e"))})
    logging.info("%d rounds of queries; resident %.1f MiB a tenth of the way in, %.1f at the end",
                 sum(client.result() for client in clients), resident[rounds // 10], resident[-1])
