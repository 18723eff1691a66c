# SPDX-License-Identifier: BSD-3-Clause

"""Asks a running plugin through telemetry, and reads its trace, on the host or in the guest."""

import os
import re
import subprocess
import time

PATIENCE = int(os.environ.get("NICDIAG_PATIENCE", "60"))
NAME = "net_nicdiag0"
ECHO_LENGTH = 254
# testpmd writes it a character at a time, so the plugin's log can land inside it.
PROMPT = r"(?:nicdiag: [^\n]*\n)*".join("testpmd> ")


def until(probe, what="a condition", timeout=PATIENCE):
    """Returns the first true value of the probe. `what` may be a function, for fresh details."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited for {what() if callable(what) else what}"
        time.sleep(0.01)
    return value


def joined(reply):
    """The reply with the pieces of each long text (KEY, KEY_2, ...) put together."""
    if not isinstance(reply, dict):
        # DPDK 23.11.0 sends an empty dictionary as an empty list.
        return {} if reply == [] else reply
    whole = {}
    for key, value in reply.items():
        stem, _, number = key.rpartition("_")
        if number.isdigit() and isinstance(whole.get(stem), str):
            whole[stem] += value
        else:
            whole[key] = joined(value)
    return whole


class Device:
    """One nicdiag device. `telemetry` takes a command and returns its value."""

    def __init__(self, telemetry, name=NAME):
        self.telemetry = telemetry
        self.name = name

    def ask(self, command, *arguments):
        """Asks again if DPDK has crossed the request with another client's."""
        params = ",".join([self.name, *arguments])

        def probe():
            reply = joined(self.telemetry(f"/nicdiag/{command},{params}"))
            return reply["params"] == params[:ECHO_LENGTH] and reply

        return until(probe, f"an answer to {command},{params}")

    def get(self, command, *arguments):
        reply = self.ask(command, *arguments)
        assert "error" not in reply, reply
        return reply

    def info(self):
        return self.get("info")

    def health(self):
        return self.get("health")

    def xstats(self):
        """A crossed request gets null."""
        return until(lambda: self.telemetry(f"/ethdev/xstats,{self.info()['port_id']}"), "xstats")

    def counters(self):
        reply = self.get("counters")
        found = reply["counters"]
        while "next" in reply:
            reply = self.get("counters", str(reply["next"]))
            found.update(reply["counters"])
        return found

    def records(self, command="records", kind=None, since="0"):
        found = []
        while True:
            reply = self.get(command, since)
            found += [reply["records"][str(i)] for i in range(reply["count"])]
            since = reply["cursor"]
            if not reply["more"]:
                return [record for record in found if kind in (None, record["kind"])]

    def cursor(self):
        reply = self.get("records")
        while reply["more"]:
            reply = self.get("records", reply["cursor"])
        return reply["cursor"]

    def messages(self, since="0"):
        return [record["msg"] for record in self.records("traces", "fw", since)]

    def errors(self):
        return self.records("errors", "qp_error")

    def tracer_states(self):
        return [record["to"] for record in self.records("events", "tracer")]

    def model(self, *lines):
        """Runs scenario lines on the model in the process."""
        for line in lines:
            self.get("model", line)

    def tallies(self):
        return self.get("model")

    def wait_xstats(self, **wanted):
        """Waits until each has exactly that value, and returns all."""
        def probe():
            xstats = self.xstats()
            return all(xstats.get(name) == value for name, value in wanted.items()) and xstats

        return until(probe, lambda: f"{wanted}, not {list(map(self.xstats().get, wanted))}, "
                                    f"with {self.info()}")

    def wait_tracer(self, state):
        until(lambda: self.info()["tracer"] == state, lambda: f"{state} in {self.info()}")

    def wait_verdict(self, verdict):
        until(lambda: self.health()["verdict"] == verdict, lambda: f"{verdict} in {self.health()}")
        return self.health()

    def wait_record(self, kind, since="0", **fields):
        """Returns the first record that has these values; a pattern is searched for."""
        def fits(record):
            return all(
                wanted.search(record.get(name, "")) if isinstance(wanted, re.Pattern)
                else record.get(name) == wanted for name, wanted in fields.items())

        return until(lambda: next(filter(fits, self.records(kind=kind, since=since)), None),
                     lambda: f"a {kind} with {fields} in {self.records(since=since)[-20:]}")


def trace_options(directory):
    """EAL's options for a trace of our tracepoints that loses nothing."""
    return [r"--trace=pmd\.net\.nicdiag\..*", f"--trace-dir={directory}", "--trace-bufsz=8M",
            "--trace-mode=discard"]


def read_trace(directory, point=None):
    """The events that babeltrace2 prints, each a dictionary with its tracepoint as `kind`."""
    text = subprocess.run(["babeltrace2", directory], check=True, capture_output=True,
                          errors="replace").stdout
    events = []
    for kind, fields in re.findall(r" pmd\.net\.nicdiag\.(\w+): (.*)", text):
        event = {"kind": kind}
        for name, quoted, number in re.findall(r'(\w+) = (?:"((?:[^"\\]|\\.)*)"|(-?\w+))', fields):
            event[name] = int(number, 0) if number else re.sub(r"\\(.)", r"\1", quoted)
        events.append(event)
    return sorted((event for event in events if point in (None, event["kind"])),
                  key=lambda event: event["seq"])
