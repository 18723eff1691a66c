# SPDX-License-Identifier: BSD-3-Clause

"""The running kernel decodes the model's blocks, and `decode` reads a recording of the same."""

import random
import re
import subprocess

import pytest

TRACING = "/sys/kernel/tracing"
LINE = r"\[0x(\w+)\] (\d) \[0x(\w+)\] (.*)"
# What Linux prints as C does. It prints %llx so only if the low word has eight digits.
CONVERSIONS = ["%x", "%X", "%08x", "%.4x", "%.8x", "%#x", "%6x", "%d", "%i", "%5d", "%03d", "%u"]


@pytest.fixture
def decode_both(guest, tool, tmp_path):
    """Returns a function from a scenario to Linux's lines and ours, each split into its fields."""
    def run(scenario, count):
        def linux_lines():
            lines = re.findall(r"mlx5_fw: \S+ " + LINE, guest.check(f"cat {TRACING}/trace"))
            return len(lines) >= count and lines

        # The formats are in the strings before Linux reads them; the messages wait for a dump.
        guest.reset("wait core_dumps\n" + scenario)
        guest.until(lambda: guest.tallies()["tracing"], "Linux to start the tracer")
        guest.check(f"cd {TRACING} && : > trace && echo 1 > events/mlx5/mlx5_fw/enable")
        guest.model(f"record {tmp_path}/blocks")
        guest.check(f"devlink health dump show pci/{guest.pci} reporter fw")
        linux = guest.until(linux_lines, f"{count} lines from Linux")
        options = guest.model(f"save {tmp_path}/strings")
        ours = subprocess.run([tool, "decode", *options, tmp_path / "blocks"], check=True,
                              stdout=subprocess.PIPE, text=True, timeout=60).stdout
        return linux, re.findall(LINE, ours)

    yield run
    guest.check(f"echo 0 > {TRACING}/events/mlx5/mlx5_fw/enable")


def random_message(rng):
    text, words = rng.choice(["qp", "100%% of"]), []
    for _ in range(rng.randrange(8)):
        text += f" v={rng.choice(CONVERSIONS)}"
        words.append(rng.getrandbits(32) >> rng.choice([0, rng.randrange(33)]))
    return f'message "{text}" ' + " ".join(map(str, words))


def test_both_print_the_same_text(decode_both):
    rng = random.Random(1)
    scenario = [random_message(rng) for _ in range(300)] + [
        'message "%c at 0x%llx" 65 0x12 0x89abcdef',
        "trace 9 lost",
        'trace 400 interleave=4 text="%d of %x"',
    ]
    count = 10 + 301 + 9 + 400
    linux, ours = decode_both("\n".join(scenario), count)

    assert len(ours) == count
    assert [line[1:] for line in ours] == [line[1:] for line in linux]
    assert "A at 0x1289abcdef" in [line[3] for line in ours]
    # Linux may be whole wraps of the 7 low bits late, or one early when those bits are zero.
    times = [(int(theirs[0], 16), int(mine[0], 16)) for theirs, mine in zip(linux, ours)]
    for theirs, mine in times:
        assert theirs % 128 == mine % 128
        assert theirs >= (mine - 128 if mine % 128 == 0 else mine)
    assert any(theirs == mine for theirs, mine in times)


def test_where_linux_garbles_a_message(decode_both):
    linux, ours = decode_both('message "page %llx" 1 2\nmessage "module %s" string', 10 + 2)

    assert [line[3] for line in linux[10:]] == ["page 12", "BAD_FORMAT: module %s"]
    assert [line[3] for line in ours[10:]] == ["page 100000002", "module QSFP28"]
