# SPDX-License-Identifier: BSD-3-Clause

"""Asks a running plugin for its link readings and its diagnoses, on the host or in the guest."""

from plugin import until

# With these thresholds a diagnosis begins as it does by default, and ends within seconds.
END_SOON = "hold_seconds=5\nwindow_seconds=8\nflap_window_seconds=8\n"


def readings(device):
    """Every reading and fact of /nicdiag/link, in one dictionary."""
    reply = device.get("link")
    return {name: value for part in ("facts", "link", "module", "pcie", "traffic")
            for name, value in reply[part].items()}


def wait_readings(device, **wanted):
    """Waits until each has that value. None stands for a reading that does not exist."""
    def differences():
        seen = readings(device)
        return {name: (seen.get(name), value) for name, value in wanted.items()
                if seen.get(name) != value}

    until(lambda: not differences(), lambda: f"{differences()} with {unseen(device)}")


def unseen(device):
    return device.get("diagnose")["unseen"]


def active(device):
    reply = device.get("diagnose")
    return [reply["diagnoses"][str(rank)] for rank in range(reply["count"])]


def causes(device):
    return [diagnosis["cause"] for diagnosis in active(device)]


def history(device):
    """The record of each beginning, change and end."""
    return device.records("events", "diagnosis")


def story(device):
    return "\n".join(f"{record['monotonic_ns'] / 1e9:.1f} {record['active']} {record['cause']}: "
                     f"{record['evidence']}; effects: {record['effects']}"
                     for record in history(device))


def wait_first(device, cause):
    """Waits until that is the first diagnosis, and returns it."""
    def probe():
        found = active(device)
        return found and found[0]["cause"] == cause and found[0]

    return until(probe, lambda: f"{cause} first in {active(device)} with {readings(device)}")


def wait_clear(device):
    until(lambda: not active(device), lambda: f"the end of {active(device)}")


def wait_polls(device, count, tally="commands_0x750"):
    """Waits until the link's state has been read that many more times."""
    first = device.tallies().get(tally, 0)
    until(lambda: device.tallies().get(tally, 0) >= first + count, f"{count} readings")
