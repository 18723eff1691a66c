# SPDX-License-Identifier: BSD-3-Clause

"""What `meson install` delivers, used from a --destdir tree."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from pathlib import Path

import pytest
from application import PROMPT, Application, Testpmd
from plugin import NAME

pytestmark = pytest.mark.release

ROOT = Path(__file__).resolve().parents[2]
MODEL = [f"{NAME},dev=model"]


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def dpdk_flags():
    return shlex.split(run("pkg-config", "--cflags", "libdpdk"))


@pytest.fixture(scope="module")
def tree(build):
    """Not under /tmp, from where EAL loads no plugin."""
    cache = Path.home() / ".cache"
    cache.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="nicdiag-test-", dir=cache) as directory:
        run("meson", "install", "-C", build, "--no-rebuild", "--destdir", directory)
        yield Path(directory)


def installed(tree, pattern):
    [path] = tree.rglob(pattern)
    return path


@pytest.fixture(scope="module")
def drivers(tree):
    """The tree's copy of the directory whose drivers EAL loads by itself."""
    macros = run("cc", "-E", "-dM", *dpdk_flags(), "-xc", os.devnull)
    return tree / re.search(r'RTE_EAL_PMD_PATH "/(.*)"', macros)[1]


@pytest.fixture(scope="module")
def installed_tool(tree):
    return installed(tree, "bin/dpdk-nicdiag")


@pytest.fixture(scope="module")
def helps(installed_tool):
    """The options that each subcommand's --help lists."""
    names = re.findall(r"(?m)^  ([a-z]+)  ", run(installed_tool, "--help"))
    assert "explain" in names
    return {name: {"--help", *re.findall(r"(?m)^  (?:-\w, )?(--[a-z-]+)",
                                         run(installed_tool, name, "--help"))} for name in names}


def test_eal_finds_the_plugin_without_the_development_link(launch, drivers, tree, installed_tool):
    """-d DIRECTORY picks files by the same rule as EAL's own directory."""
    runtime = tree / "runtime-package"
    runtime.mkdir()
    for path in drivers.glob("*.so.*"):
        (runtime / path.name).symlink_to(path)
    app = launch(Testpmd, runtime, vdevs=MODEL)
    app.expect(PROMPT)
    app.device().wait_xstats(qp_errors_remote_access=1)
    assert "remote_access" in run(installed_tool, "show", app.journal())
    app.quit()


def test_unnamed_it_does_nothing(launch, drivers):
    def observe(plugin):
        app = launch(Testpmd, plugin, vdevs=["net_null0"])
        app.expect(PROMPT)
        process = Path(f"/proc/{app.process.pid}")
        seen = (len(list(process.glob("task/*"))), len(list(process.glob("fd/*"))),
                sorted(path.name for path in app.runtime.iterdir() if "memseg" not in path.name),
                app.telemetry("/ethdev/list"), list(app.telemetry("/ethdev/xstats,0")))
        return app, seen

    _, without = observe(None)
    app, loaded = observe(drivers)
    assert app.telemetry("/nicdiag/list") == []
    assert loaded == without
    app.quit()
    assert "nicdiag:" not in app.output


def test_the_first_of_two_copies_is_used(launch, plugin, drivers):
    app = launch(Testpmd, plugin, vdevs=MODEL, eal=["-d", drivers])
    app.expect(PROMPT)
    assert str(drivers) in Path(f"/proc/{app.process.pid}/maps").read_text()
    app.device().wait_xstats(qp_errors_remote_access=1)
    app.quit()


def test_another_dpdk_release_is_refused(launch, drivers, tmp_path):
    shim = tmp_path / "release.so"
    run("cc", "-shared", "-fPIC", "-xc", "-", "-o", shim, input="""
        unsigned int rte_version_year(void) { return 99; }
        const char *rte_version(void) { return "DPDK 99.11.0"; }""")
    options = {"environment": {"LD_PRELOAD": str(shim)}}
    app = launch(Testpmd, drivers, vdevs=["net_null0"], **options)
    app.expect(PROMPT)
    assert re.search(r"built for DPDK \d\d\.\d\d and stays off in DPDK 99\.11\.0", app.output)
    assert not [name for name in app.telemetry("/") if "nicdiag" in name]
    app.quit()


def test_the_headers_of_another_release_are_refused(tmp_path):
    (tmp_path / "VERSION").write_text("21.11.9\n")
    result = subprocess.run(["meson", "setup", f"-Ddpdk_sdk={tmp_path}", tmp_path / "build", ROOT],
                            capture_output=True, text=True)
    assert result.returncode != 0
    assert f"{tmp_path} is not the source of the installed DPDK release" in result.stdout


def test_it_exports_the_functions_of_its_header_and_nothing_else(tree, drivers):
    declared = re.findall(r"(?m)^(?:\w[\w *]*?)?\b(rte_pmd_nicdiag_\w+)\(",
                          installed(tree, "rte_pmd_nicdiag.h").read_text())
    symbols = run("nm", "-D", "--defined-only", "-j", drivers / "librte_net_nicdiag.so").split()
    assert set(symbols) == {"EXPERIMENTAL", *(f"{name}@@EXPERIMENTAL" for name in declared)}


def test_pmdinfo_lists_the_arguments_that_the_plugin_takes(testpmd, drivers):
    [info] = json.loads(run("dpdk-pmdinfo.py", drivers / "librte_net_nicdiag.so"))
    app = testpmd()
    app.command("port attach net_nicdiag1,nonsense=1")
    taken = app.expect(r"the arguments are (.*)")[1].split(", ")
    assert info["name"] == "net_nicdiag"
    assert sorted(re.findall(r"(\w+)=", info["params"])) == sorted(taken)


def test_the_example_builds_with_pkg_config_alone(tree, tmp_path):
    package = installed(tree, "libdpdk-nicdiag.pc")
    prefix = tree / run("pkg-config", "--variable=prefix", package).strip().lstrip("/")
    # Only this stands in for the real installation: it goes beside DPDK's libraries.
    libraries = tree / run("pkg-config", "--variable=libdir", "libdpdk").strip().lstrip("/")
    assert package.parent == libraries / "pkgconfig"
    flags = run("pkg-config", "--cflags", "--libs", package).replace("-I/usr/local", f"-I{prefix}")
    example = tmp_path / "example"
    run("cc", "-Werror", "-DALLOW_EXPERIMENTAL_API", installed(tree, "rdma_errors.c"),
        f"-L{libraries}", f"-Wl,-rpath,{libraries}", *shlex.split(flags), "-o", example)

    app = Application(example, None, tmp_path, vdevs=MODEL, arguments=["absent", "1"],
                      eal=["--no-telemetry"])
    app.expect("cannot open the RDMA device")
    app.kill()
    assert app.journal().exists()


def test_the_tool_needs_no_dpdk(installed_tool):
    libraries = run("ldd", installed_tool)
    assert "libjansson" in libraries and "librte" not in libraries


def test_doctor_finds_the_plugin_of_its_tree(installed_tool, drivers):
    report = json.loads(run(installed_tool, "doctor", "--dev", "model", "--json"))
    [check] = [check for check in report["checks"] if check["check"] == "plugin"]
    assert str(drivers) in check["text"]


def test_the_man_page_has_the_options_of_each_subcommand(tree, helps):
    page = run("man", "--warnings", "-l", installed(tree, "dpdk-nicdiag.1"),
               stderr=subprocess.STDOUT, env={**os.environ, "MANWIDTH": "1000", "LC_ALL": "C"})
    assert "warning:" not in page
    _, *parts = re.split(r"(?m)^(   [a-z]+|[A-Z]+).*\n", page)
    sections = dict(zip(map(str.strip, parts[::2]), parts[1::2]))

    def options(title):
        own = re.findall(r"(?m)^ {7}(?:-\w, )?(--[a-z-]+)", sections[title])
        shared = re.findall(r"SELECTION|PERIOD|FILTERS|OUTPUT", sections[title])
        return set(own).union(*map(options, shared))

    assert {name: options(name) | options("DESCRIPTION")
            for name in sections if name.islower()} == helps


def test_completion_offers_what_help_lists(tree, installed_tool, helps):
    def complete(*words):
        return set(run("bash", "-c", """
            . "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
            function=$(complete -p dpdk-nicdiag | sed -E 's/.*-F (\\w+).*/\\1/')
            $function "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"
        """, installed(tree, "completions/dpdk-nicdiag"), installed_tool, *words).split())

    assert complete("") == {*helps, "--help", "--version"}
    assert {name: complete(name, "--") for name in helps} == helps
    assert complete("show", "--kind", "fw,qp") == {"fw,qp_error"}
    assert complete("show", "journal") == set()
    listed = run(installed_tool, "show", "--help")
    for option, start in ("--kind", r"KIND,\.\.\."), ("--level", "or worse:"):
        values = re.search(rf"(?s){option} .*?{start}(.*?)\n  -", listed)[1]
        assert complete("show", option, "") == set(re.findall(r"\w+", values))
