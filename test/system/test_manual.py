# SPDX-License-Identifier: BSD-3-Clause

"""Runs the manual's `console` examples, and checks its links."""

import os
import re
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.release

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("doc/**/*.md"))]
BLOCK = re.compile(r"^( *)```console\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)
SEPARATOR = "\x1e"


def examples():
    for page in PAGES:
        text = page.read_text()
        for block in BLOCK.finditer(text):
            line = text.count("\n", 0, block.start()) + 1
            lines = [line.removeprefix(block[1]) for line in block[2].splitlines()]
            yield pytest.param(lines, id=f"{page.name}:{line}")


def steps(lines):
    """Splits an example into (command, lines shown after it)."""
    result = []
    lines = iter(lines)
    for line in lines:
        if not line.startswith("$ "):
            result[-1][1].append(line)
            continue
        command = line[2:]
        while command.endswith(("\\", "|")):
            command += "\n" + next(lines)
        document = re.search(r"(?<!<)<<-? *['\"]?(\w+)", command)
        while document and not command.endswith("\n" + document[1]):
            command += "\n" + next(lines)
        result.append((command, []))
    return result


def first_missing(shown, output):
    """The first shown line that the output lacks, taken in order. Spacing does not matter."""
    printed = (" ".join(line.split()) for line in output.splitlines())
    for line in shown:
        pieces = [piece.strip() for piece in " ".join(line.split()).split("...")]
        pattern = re.compile(".*".join(map(re.escape, pieces)))
        if any(pieces) and not any(pattern.fullmatch(candidate) for candidate in printed):
            return line
    return None


@pytest.fixture
def checkout(tmp_path, build):
    """Looks like the repository's root, but what an example writes stays out of it."""
    for entry in ROOT.iterdir():
        if entry.name != "build":
            (tmp_path / entry.name).symlink_to(entry)
    (tmp_path / "build").symlink_to(build)
    return tmp_path


@pytest.mark.parametrize("lines", examples())
def test_example(lines, checkout, tool):
    example = steps(lines)
    script = "".join(f"{command}\nprintf '{SEPARATOR}%d{SEPARATOR}' $?\n" for command, _ in example)
    output = subprocess.run(
        ["bash", "-c", script], cwd=checkout, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT, errors="replace", timeout=300,
        env={**os.environ, "PATH": f"{tool.parent}:{os.environ['PATH']}"},
    ).stdout.split(SEPARATOR)

    assert len(output) == 2 * len(example) + 1, f"the example ended early:\n{output[-1]}"
    for (command, shown), printed, status in zip(example, output[::2], output[1::2]):
        assert status == "0", f"$ {command}\n{printed}"
        assert first_missing(shown, printed) is None, f"$ {command}\n{printed}"


@pytest.mark.parametrize("shown, missing", [
    (["a  1", "...", "c ... 4"], None),
    (["a 2"], "a 2"),
    (["a"], "a"),
    (["b 2", "a 1"], "a 1"),
])
def test_a_stale_example_is_noticed(shown, missing):
    assert first_missing(shown, "a 1\nb 2\nc 3 4\n") == missing


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
