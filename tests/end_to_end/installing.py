"""An ordinary user, on this system or on a bare one, who installs perfwrap and runs a job."""

import os
import re
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from harness import CPUS, ROOT, Run, conda_prefix, need, need_two_cpus, run, succeed, tool

GLIBC = r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|util))\.so\.\d+"
TWO_BUSY = "busy() { i=0; while [ $i -lt 300000 ]; do i=$((i + 1)); done; }; busy & busy & wait"
AS_NOBODY = ["setpriv", "--reuid", "nobody", "--regid", "nogroup", "--clear-groups"]
MACHINE = os.uname().machine
COMPILING_LIMIT_S = 3600


class User:
    """Has this machine's programs and libraries, and a home of their own."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.home.mkdir()
        shutil.chown(self.home, "nobody")

    def sh(self, script, before=(), **options):
        command = [*before, *AS_NOBODY, "bash", "-ec", script]
        return succeed(*command, env={"HOME": self.home, "TMPDIR": None}, cwd=self.home, **options)


class BareUser:
    """Has only BusyBox, and what a test adds under root."""

    def __init__(self, folder):
        self.root = folder
        self.home = folder / "home/a user"
        for name in ("bin", "lib64", "home/a user", "tmp"):
            (folder / name).mkdir(parents=True)
        # Arm's loader is in /lib.
        if MACHINE != "x86_64":
            (folder / "lib").symlink_to("lib64")
        for writable in (folder / "tmp", self.home):
            writable.chmod(0o1777)
        shutil.copy(shutil.which(tool("busybox")), folder / "bin")
        for applet in ("sh", "tar", "taskset", "gzip"):
            (folder / "bin" / applet).symlink_to("busybox")

    def add_glibc(self, version):
        package = f"sysroot_linux-{MACHINE.replace('x86_64', '64')}={version}"
        [sysroot] = conda_prefix(f"glibc-{version}", package).glob("*/sysroot")
        for library in (sysroot / "lib64").iterdir():
            if re.fullmatch(GLIBC, library.name):
                shutil.copy(library, self.root / "lib64")
        shutil.copy(sysroot / "usr/bin/getconf", self.root / "bin")

    def sh(self, script):
        mounts = ["--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys", "--unshare-pid"]
        box = [*AS_NOBODY, tool("bwrap"), "--bind", self.root, "/", *mounts]
        box += ["--chdir", "/home/a user"]
        can_start = run(*box, "/bin/busybox", "true").returncode == 0
        need(can_start, "bubblewrap cannot make namespaces here")
        env = {"PATH": "/bin", "HOME": "/home/a user", "TMPDIR": None}
        return succeed(*box, "/bin/sh", "-ec", script, env=env)


@contextmanager
def reachable_folder():
    """Unlike pytest's own, an ordinary user can reach it."""
    need(os.geteuid() == 0, "needs root, to become an ordinary user")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o1777)
        yield Path(name)


@cache
def release():
    """The wheel and the tarball."""
    tool("micromamba")
    paths = subprocess.check_output([ROOT / "scripts/release"], text=True).splitlines()
    return [Path(path) for path in paths]


def assert_explains_a_job(user, setup):
    """The setup is a line of shell that puts perfwrap on the PATH."""
    need_two_cpus()
    result = user.sh(f"{setup}\nperfwrap -o run taskset -c {CPUS[0]} sh -c '{TWO_BUSY}'")
    assert "[binding]" in result.stderr, result.stderr
    recorded = Run(user.home / "run", result)
    recorded.first("binding")
    assert recorded.report["run"]["complete"]


def assert_bundle_has_licences(prefix):
    index = (prefix / "share/doc/perfwrap/licences/INDEX").read_text()
    assert "no known package" not in index
    bundled = [each.name for each in prefix.glob("lib/perfwrap/bundled/*")]
    assert bundled
    assert [name for name in bundled if f"{name}: " not in index] == []
