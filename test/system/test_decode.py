# SPDX-License-Identifier: BSD-3-Clause

"""dpdk-nicdiag decode, against an encoder and a printf that are written here."""

import json
import random
import re
import resource
import select
import struct
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
BASE = 0x800000
FIRST_ID = 0xB8
TICKS = 1 << 53
CONVERSION = re.compile(r"%([-+ #0]*)(\d*)(?:\.(\d+))?(hh|h|ll|l|)([diuoxXcs%])")


class Stream:
    """Packs events into blocks, with a timestamp within 128 ticks of every head."""

    def __init__(self, now=0x1000):
        self.events = []
        self.now = now
        self.waiting_since = None

    def timestamp(self):
        ticks = self.now % TICKS
        self.events.append((ticks & 0xFF) << 56 | 0xFF << 48 | ticks >> 8)
        self.waiting_since = None

    def wait(self, ticks):
        if self.waiting_since is not None and self.now + ticks - self.waiting_since > 127:
            self.timestamp()
        self.now += ticks

    def event(self, event_id, tmsn, tdsn, word, lost=0):
        if len(self.events) % 32 == 31:
            self.timestamp()
        if tdsn == 0 and self.waiting_since is None:
            self.waiting_since = self.now
        self.events.append(lost << 63 | self.now % 128 << 56 | event_id << 48
                           | tmsn % 8192 << 35 | tdsn << 32 | word)

    def blocks(self):
        while len(self.events) % 32:
            self.timestamp()
        return struct.pack(f">{len(self.events)}Q", *self.events)


def integer_text(flags, width, precision, bits, letter, value):
    value %= 1 << bits
    prefix = ""
    if letter in "di" and value >> (bits - 1):
        prefix, value = "-", (1 << bits) - value
    elif letter in "di":
        prefix = "+" if "+" in flags else " " if " " in flags else ""
    elif letter in "xX" and "#" in flags and value:
        prefix = "0" + letter
    digits = format(value, letter if letter in "oxX" else "d").lstrip("0")
    digits = digits.zfill(int(precision or 1))
    if letter == "o" and "#" in flags and not digits.startswith("0"):
        digits = "0" + digits
    if "0" in flags and "-" not in flags and precision is None:
        digits = digits.zfill(width - len(prefix))
    return prefix + digits


def printf(text, rng, names):
    """Chooses arguments for a format. Returns their words, and what C would print."""
    words = []

    def convert(match):
        flags, width, precision, length, letter = match.groups()
        width = int(width or 0)
        if letter == "%":
            return "%"
        if letter == "c":
            words.append(rng.randrange(32, 127))
            field = chr(words[-1])
        elif letter == "s":
            words.append(rng.choice([*names, 0x1234]))
            if words[-1] not in names:
                return "0x00001234"
            field = names[words[-1]][:precision and int(precision)]
        else:
            size = 64 if length == "ll" else 32
            value = rng.getrandbits(size) >> rng.choice([0, rng.randrange(size + 1)])
            words.extend(divmod(value, 1 << 32) if size == 64 else [value])
            bits = {"hh": 8, "h": 16}.get(length, size)
            field = integer_text(flags, width, precision, bits, letter, value)
        return field.ljust(width) if "-" in flags else field.rjust(width)

    return words, CONVERSION.sub(convert, text)


def random_format(rng):
    text, words = rng.choice(["qp", "100%% of", "init step"]), rng.randrange(8)
    while words > 0:
        letter = rng.choice("diuoxxXcs")
        length = "" if letter in "cs" else rng.choice(["", "", "l", "h", "hh", "ll"][:4 + words])
        flags = rng.choice(["", "-"] if letter in "cs" else ["", "", "0", "-", "+", " ", "#", "#0"])
        precision = "" if letter == "c" else rng.choice(["", "", "", ".0", ".4", ".8"])
        text += f" v=%{flags}{rng.choice(['', '', 2, 8, 16])}{precision}{length}{letter}"
        words -= 2 if length == "ll" else 1
    return text


def lay_out(texts, base=BASE):
    """Returns a section, and its strings by address."""
    section, addresses = b"", {}
    for text in texts:
        addresses[base + len(section)] = text
        section += text.encode() + b"\0"
    return section, addresses


@pytest.fixture
def decode(tool, tmp_path):
    def run(*arguments, **options):
        return subprocess.run([tool, "decode", *arguments], cwd=tmp_path, capture_output=True,
                              text=True, timeout=60, **options)
    return run


@pytest.fixture
def sample(tmp_path):
    """Writes 60 messages in four blocks. Returns the options that decode them, and the lines."""
    section, formats = lay_out(f"step {'x' * n}=%d" for n in (1, 5, 2, 9, 4, 7))
    stream, lines = Stream(), []
    for number in range(60):
        address = list(formats)[number % len(formats)]
        stream.wait(1)
        lines.append(f"[{stream.now:#x}] 0 [0xb8] {formats[address] % number}")
        stream.event(FIRST_ID, number, 0, address)
        stream.event(FIRST_ID, number, 1, number)
    (tmp_path / "strings").write_bytes(section)
    (tmp_path / "blocks").write_bytes(stream.blocks())
    return ["--string-events", "0xb8:1", "--strings", f"{BASE:#x}:strings"], lines


def test_100000_interleaved_messages_are_exact(decode, tmp_path):
    rng = random.Random(1)
    first, formats = lay_out(random_format(rng) for _ in range(500))
    second, names = lay_out(["port", "", "a rather long name"], base=0x4000)
    addresses = list(formats)
    stream, expected, unfinished = Stream(TICKS - 1_000_000), [], {}
    while len(expected) < 100_000 or unfinished:
        event_id = FIRST_ID + rng.randrange(4)
        if event_id not in unfinished:
            stream.wait(rng.choice([0, 1, 5, 30, 200]))
            address = rng.choice(addresses)
            words, text = printf(formats[address], rng, names)
            lost = int(rng.random() < 0.02)
            line = f"[{stream.now % TICKS:#x}] {lost} [{event_id:#x}] {text}"
            events = [(len(expected), tdsn, word, lost * (tdsn == len(words)))
                      for tdsn, word in enumerate([address, *words])]
            unfinished[event_id] = line, events
        line, events = unfinished[event_id]
        for _ in range(min(len(events), rng.choice([1, 2, 8]))):
            stream.event(event_id, *events.pop(0))
        if not events:
            expected.append(unfinished.pop(event_id)[0])
    for name, data in [("first", first), ("second", second), ("blocks", stream.blocks())]:
        (tmp_path / name).write_bytes(data)

    result = decode("--string-events", "184:4", "--strings", f"{BASE}:first",
                    "--strings", "0x4000:second", "blocks")
    assert stream.now > TICKS
    assert result.returncode == 0
    assert re.fullmatch(r"dpdk-nicdiag: events with the lost bit: \d+\n", result.stderr)
    for line, wanted in zip(result.stdout.splitlines(), expected, strict=True):
        assert line == wanted


def test_json_has_the_same_messages(decode, sample):
    options, lines = sample
    records = map(json.loads, decode("--json", *options, "blocks").stdout.splitlines())
    assert lines == ["[{timestamp:#x}] {lost} [{event_id:#x}] {msg}".format(**r) for r in records]


def test_a_pipe_is_decoded_as_it_arrives(tool, sample, tmp_path):
    options, lines = sample
    with subprocess.Popen([tool, "decode", *options, "-"], cwd=tmp_path, bufsize=0,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write((tmp_path / "blocks").read_bytes()[:300])
        assert select.select([process.stdout], [], [], 60)[0]
        assert process.stdout.readline().decode() == lines[0] + "\n"
        process.stdin.write((tmp_path / "blocks").read_bytes()[300:])
        process.stdin.close()
        assert process.stdout.read().decode().splitlines() == lines[1:]
    assert process.returncode == 0


def test_unwritten_blocks_are_passed_over(decode, sample, tmp_path):
    options, lines = sample
    (tmp_path / "buffer").write_bytes((tmp_path / "blocks").read_bytes() + bytes(4096))
    result = decode(*options, "buffer")
    assert (result.returncode, result.stdout.splitlines(), result.stderr) == (0, lines, "")


def test_a_truncated_file_gives_its_whole_blocks(decode, sample, tmp_path):
    options, lines = sample
    (tmp_path / "cut").write_bytes((tmp_path / "blocks").read_bytes()[:512 + 100])
    result = decode(*options, "cut")
    assert (result.returncode, result.stdout.splitlines()) == (1, lines[:31])
    assert "cut is truncated: its last 100 bytes" in result.stderr


@pytest.mark.parametrize("base", [0, BASE - 2, BASE + 3, 0x900000])
def test_a_wrong_base_is_named_with_the_right_one(decode, sample, base):
    result = decode("--string-events", "0xb8:1", "--strings", f"{base}:strings", "blocks")
    assert len(result.stdout.splitlines()) >= 60
    assert f"at base 0x{base:x} would fit those addresses at base 0x800000" in result.stderr


def test_the_tracer_version_says_which_timestamps_are_unreliable(decode, sample, tmp_path):
    blocks = bytearray((tmp_path / "blocks").read_bytes())
    blocks[250] |= 0x80
    (tmp_path / "blocks").write_bytes(blocks)
    assert decode(*sample[0], "blocks").stderr == ""
    assert "approximate: 16" in decode(*sample[0], "--trc-ver", "0", "blocks").stderr


@pytest.mark.parametrize("arguments, status, cause", [
    ("{options} absent", 2, "cannot open absent: No such file"),
    ("{options} .", 2, "Is a directory"),
    ("{options} /dev/null", 1, "it holds no blocks"),
    ("{options} text", 1, "does not look like"),
    ("{options} capture", 2, "is a capture"),
    ("{options} blocks blocks", 2, "one file"),
    ("{options} --trc-ver 4 blocks", 2, "--trc-ver takes 0 to 3"),
    ("{options} --strings 0x800010:strings blocks", 2, "overlap"),
    ("{options} --strings 1:absent blocks", 2, "cannot open the strings absent"),
    ("{options} --strings 1:. blocks", 2, "Is a directory"),
    ("{options} --strings 0x900000:/dev/zero blocks", 2, "limit of 16 MiB"),
    ("{options} " + "--strings 1:/dev/null " * 8 + "blocks", 2, "at most 8"),
    ("{options} --strings strings blocks", 2, "BASE:FILE"),
    ("{options} --strings 0x100000000:strings blocks", 2, "32-bit BASE"),
    ("{options} --string-events 3:2 blocks", 1, "no event id is in the range"),
    ("{options} --string-events 256:1 blocks", 2, "FIRST:COUNT"),
    ("{options} --frobnicate blocks", 2, "--frobnicate"),
    ("--string-events 0xb8:1 --strings 0x800000:text blocks", 1, "must end in a NUL"),
    ("--string-events 0xb8:1 blocks", 2, "need --strings"),
    ("--strings 1:strings blocks", 2, "need --string-events"),
    ("blocks", 2, "not a capture; bare blocks need"),
    ("/dev/null", 2, "empty"),
])
def test_bad_input_is_named(decode, sample, tmp_path, arguments, status, cause):
    (tmp_path / "text").write_text("0123456789abcde\n" * 32)
    (tmp_path / "capture").symlink_to(FIXTURES / "capture-v1.bin")
    result = decode(*arguments.format(options=" ".join(sample[0])).split())
    assert result.returncode == status
    assert cause in result.stderr


def test_output_that_cannot_be_written_is_an_error(tool, sample, tmp_path):
    with open("/dev/full", "w") as full:
        result = subprocess.run([tool, "decode", *sample[0], "blocks"], cwd=tmp_path, stdout=full,
                                stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 2
    assert "No space left" in result.stderr


def test_an_endless_string_takes_bounded_time(decode, tmp_path):
    stream = Stream()
    for number in range(2000):
        stream.event(FIRST_ID, number, 0, BASE + 1001 * number)
    (tmp_path / "blocks").write_bytes(stream.blocks())
    (tmp_path / "strings").write_bytes(b"%" * ((16 << 20) - 1) + b"\0")
    result = decode("--string-events", "0xb8:1", "--strings", f"{BASE}:strings", "blocks",
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (20, 20)))
    assert result.stdout.splitlines() == ["[0x1000] 0 [0xb8] " + "%" * 511] * 2000
    assert "too long, and cut: 2000" in result.stderr


def test_help_has_examples(decode):
    result = decode("--help")
    assert result.returncode == 0
    assert "Examples:" in result.stdout


CAPTURE_V1 = [
    "[0x1a2b3c4d10] 0 [0xb8] firmware is up on port 1",
    "[0x1a2b3c4d38] 0 [0xb9] qp 0x0000a3 moved to state ERR",
    "[0x1a2b3c4d60] 1 [0xb8] page 0x100002000 mapped",
    "[0x1a2b3c4d88] 0 [0xb9] qp 0x0000a4 moved to state <missing>",
    "[0x1a2b3c9000] 0 [0xb8] <unknown string 0x00900000> 0x00000007",
    "[0x1a2b3d0000] 0 [0xb8] patched firmware is up on port 2",
]


def test_a_version_1_capture_always_opens(decode):
    result = decode(FIXTURES / "capture-v1.bin")
    assert (result.returncode, result.stdout.splitlines()) == (0, CAPTURE_V1)
    assert "the software model, not hardware" in result.stderr
    assert "gap after message 4: the device overran" in result.stderr


def test_a_capture_as_json(decode):
    with open(FIXTURES / "capture-v1.bin") as capture:
        records = list(map(json.loads, decode("--json", "-", stdin=capture).stdout.splitlines()))
    assert [r["kind"] for r in records] == "setup fw fw fw fw gap fw setup fw".split()
    assert records[0] == {"kind": "setup", "model": 1, "device": "model", "fw_ver": "22.39.1002",
                          "frequency_khz": 156250}
    assert records[4] == {"kind": "fw", "model": 1, "timestamp": 0x1A2B3C4D88, "event_id": 0xB9,
                          "approximate": 0, "lost": 0, "incomplete": 1, "unknown_string": 0,
                          "truncated": 0, "msg": "qp 0x0000a4 moved to state <missing>"}
    assert records[5] == {"kind": "gap", "model": 1, "cause": "trace_overrun"}


@pytest.mark.parametrize("change, status, count, cause", [
    (lambda data: data[:-12], 0, 6, "its writer was killed"),
    (lambda data: data[:-13], 1, 5, "is truncated"),
    (lambda data: data[:20], 2, 0, "truncated inside its header"),
    (lambda data: data[:-4] + b"\1\0\0\0", 0, 6, "reached its size limit"),
    (lambda data: data + data, 2, 6, "more after its end"),
    (lambda data: data[:16] + b"\2" + data[17:], 2, 0, "format version 2 is newer"),
])
def test_a_capture_that_is_not_whole_says_so(decode, tmp_path, change, status, count, cause):
    (tmp_path / "changed").write_bytes(change((FIXTURES / "capture-v1.bin").read_bytes()))
    result = decode("changed")
    assert (result.returncode, result.stdout.splitlines()) == (status, CAPTURE_V1[:count])
    assert cause in result.stderr
