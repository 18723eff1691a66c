# SPDX-License-Identifier: BSD-3-Clause

"""The model is a module apart: where it is found, and where it is not."""

import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="module")
def installed(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("destdir")
    subprocess.run(["meson", "install", "-C", build, "--no-rebuild", "--destdir", root], check=True,
                   capture_output=True)
    return root


@pytest.fixture
def tree(installed, tmp_path):
    """The installed tool and module, in a tree that the test may damage."""
    copies = []
    for name in "dpdk-nicdiag", "nicdiag-model.so":
        source = next(path for path in installed.rglob(name) if "completions" not in path.parts)
        copies.append(tmp_path / source.relative_to(installed))
        copies[-1].parent.mkdir(parents=True)
        shutil.copy(source, copies[-1])
    return copies


def self_test(tool):
    result = subprocess.run([tool, "doctor", "--dev", "model", "--self-test"], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    return result.returncode, result.stdout


def test_only_the_module_holds_the_model(installed, build):
    holders = [path for path in installed.rglob("*") if path.is_file() and not path.is_symlink()
               and b"the model has no such command" in path.read_bytes()]
    assert [path.name for path in holders] == ["nicdiag-model.so"]
    assert holders[0].parent.name == "nicdiag"
    for binary in *installed.rglob("librte_net_nicdiag.so.*"), *installed.rglob("bin/dpdk-nicdiag"):
        dynamic = subprocess.check_output(["readelf", "-d", binary], text=True)
        assert "nicdiag-model" not in dynamic and str(build) not in dynamic


def test_it_is_loaded_only_for_dev_model(testpmd, build, tool):
    app = testpmd()
    with open(f"/proc/{app.process.pid}/maps") as maps:
        assert str(build / "lib/model/nicdiag-model.so") in maps.read()
    loaded = subprocess.run([tool, "doctor"], env={**os.environ, "LD_DEBUG": "files"},
                            capture_output=True, text=True).stderr
    assert "libc.so" in loaded and "nicdiag-model" not in loaded


def test_a_destdir_tree_uses_its_own_module_and_never_the_builds(tree):
    tool, module = tree
    assert self_test(tool)[0] == 0
    module.write_text("not a library")
    status, output = self_test(tool)
    assert status != 0 and "cannot load the model" in output and str(module) in output


@pytest.mark.parametrize("level", [0, 1, 2])
def test_a_module_that_anyone_could_replace_is_refused(tree, level):
    tool, module = tree
    unsafe = [module, *module.parents][level]
    unsafe.chmod(0o777)
    status, output = self_test(tool)
    assert status != 0 and f"another user can write {unsafe}" in " ".join(output.split())
