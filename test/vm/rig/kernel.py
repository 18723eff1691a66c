# SPDX-License-Identifier: BSD-3-Clause

"""Fetches the distribution's kernel into the user's cache, and packs an initramfs for it."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PACKAGE = re.compile(r"linux-image-(6\.12\.\d+[^-\s]*(?:-\d+)?-amd64)-unsigned")
ROOT_MODULES = ["9pnet_virtio", "9p", "overlay"]
# Any other module loads too, but the guest has to decompress it.
USUAL_MODULES = ["mlx5_ib", "vfio_pci", "vfio_iommu_type1", "rdma_rxe", "crc32_generic", "dummy"]


class RigError(Exception):
    """The guest cannot be had, or did not do what was asked in time."""


def call(*command: str | Path, cwd: Path | None = None, text: str = "") -> str:
    path = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    try:
        return subprocess.run(
            command, cwd=cwd, input=text, env={**os.environ, "PATH": path}, check=True,
            capture_output=True, text=True,
        ).stdout
    except FileNotFoundError as error:
        raise RigError(f"{command[0]} is missing; devtools/setup installs it") from error
    except subprocess.CalledProcessError as error:
        raise RigError(f"{command[0]} failed: {error.stderr.strip()}") from error


@dataclass(frozen=True)
class Kernel:
    root: Path
    release: str

    @property
    def image(self) -> Path:
        return self.root / f"boot/vmlinuz-{self.release}"

    @property
    def modules(self) -> Path:
        return self.root / "lib/modules" / self.release

    def module_files(self, names: list[str]) -> list[Path]:
        """The files of these modules and of those that they need, in the order to load them."""
        lines = call("modprobe", "--dirname", self.root, "--set-version", self.release,
                     "--config", os.devnull, "--show-depends", "--all", *names)
        files = re.findall(r"^insmod (.*?\.ko\S*)", lines, re.MULTILINE)
        return [Path(file) for file in dict.fromkeys(files)]


def newest(releases: list[str]) -> str:
    return max(releases, key=lambda release: [int(n) for n in re.findall(r"\d+", release)])


def download(cache: Path) -> str:
    releases = PACKAGE.findall(call("apt-cache", "pkgnames", "linux-image-6.12"))
    if not releases:
        raise RigError("apt knows no linux-image-6.12*-amd64-unsigned; add bookworm-security to "
                       "its sources, and run apt-get update")
    release = newest(releases)
    with tempfile.TemporaryDirectory(dir=cache) as name:
        work = Path(name)
        kernel = Kernel(work / "root", release)
        call("apt-get", "download", f"linux-image-{release}-unsigned", cwd=work)
        call("dpkg-deb", "--extract", next(work.glob("*.deb")), kernel.root)
        if not kernel.modules.exists():
            (kernel.root / "lib").symlink_to("usr/lib")
        call("depmod", "--basedir", kernel.root, release)
        call("xz", "--decompress", *kernel.module_files(ROOT_MODULES + USUAL_MODULES))
        call("depmod", "--basedir", kernel.root, release)
        kernel.root.rename(cache / f"linux-{release}")
    return release


def find() -> Kernel:
    """The newest kernel in the cache, which is fetched if there is none."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nicdiag"
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "kernel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        releases = [path.name.removeprefix("linux-") for path in cache.glob("linux-6.12*")]
        release = newest(releases) if releases else download(cache)
    return Kernel(cache / f"linux-{release}", release)


def pack_initramfs(kernel: Kernel, agent: Path, work: Path) -> Path:
    tree, archive = work / "initramfs", work / "initramfs.cpio"
    busybox = shutil.which("busybox")
    if busybox is None:
        raise RigError("busybox-static is missing; devtools/setup installs it")
    for folder in "bin", "modules":
        (tree / folder).mkdir(parents=True)
    shutil.copy(busybox, tree / "bin")
    for program in agent, HERE / "init", HERE / "model":
        shutil.copy(program, tree)
    for order, file in enumerate(kernel.module_files(ROOT_MODULES)):
        shutil.copy(file, tree / "modules" / f"{order:02}-{file.name}")
    (tree / "modules-path").write_text(str(kernel.modules))
    names = "\n".join(str(path.relative_to(tree)) for path in sorted(tree.rglob("*")))
    call("cpio", "--create", "--format=newc", "--owner=0:0", "--file", archive, cwd=tree,
         text=names)
    shutil.rmtree(tree)
    return archive
