"""In and through containers, for which bubblewrap stands in."""

import platform
import re
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    PYTHON,
    SOURCES,
    Run,
    conda_prefix,
    expected_profile,
    mpirun,
    need,
    program,
    record,
    record_failure,
    run,
    said,
    sandbox,
    succeed,
)

SHIM = BUILD / "lib/perfwrap/libperfwrap.so"
UNSEEN = "MPI calls and the origins of threads and masks in some workers"
LOADER = """if True:
    import torch
    images = torch.zeros(1).expand(256, 3, 512, 512)
    for batch in torch.utils.data.DataLoader(images, batch_size=32, num_workers=2, timeout=5):
        pass"""


def shm_of(megabytes):
    return sandbox("--size", megabytes << 20, "--tmpfs", "/dev/shm")


def own_pids():
    return sandbox("--unshare-pid", "--proc", "/proc")


def test_inside_a_container():
    counts = [*mpirun("openmpi", 2), program("mpi_counts_openmpi"), "messages"]
    recorded = record(*counts, before=[*own_pids(), "--size", 64 << 20, "--tmpfs", "/dev/shm"])
    assert recorded.profile() == expected_profile()
    assert recorded.report["setup"]["Shared memory"] == "64 MB"


@pytest.mark.parametrize("pids", [(), ("--unshare-pid", "--proc", "/proc")], ids=["shared", "own"])
def test_through_a_container_for_each_rank(pids):
    rank = [*sandbox(*pids), program("mpi_counts_openmpi"), "messages"]
    # Open MPI's shared memory cannot tell two ranks apart that have the same pid.
    env = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"} if pids else {}
    for _ in range(6):  # such short ranks may live between two samples
        recorded = record(*mpirun("openmpi", 2), *rank, env=env)
        assert recorded.profile() == expected_profile()
        assert len(recorded.workers) == 2
    assert recorded.report["setup"]["Container"] == "a container"


@pytest.mark.parametrize(
    ("options", "cause", "remedy"),
    [
        (("--tmpfs", SHIM.parent), "cannot see perfwrap", f"Bind {SHIM.parent} into it"),
        (("--clearenv",), "without perfwrap's variables", "Pass LD_PRELOAD"),
        (("--tmpfs", "/dev/shm", "--tmpfs", "{here}"), "nor the RUN folder", "Bind /dev/shm"),
        (("--tmpfs", "/dev/shm", "--ro-bind", "{here}", "{here}"), "to write in", "Bind /dev/shm"),
    ],
    ids=["no shim", "no variables", "no folders", "read-only"],
)
def test_what_a_container_hides_is_named(options, cause, remedy):
    options = [str(each).format(here=Path.cwd()) for each in options]
    job = f"{program('pool')} fork 2 1; echo done"
    recorded = record(*sandbox(*options), "/bin/sh", "-c", job)
    assert recorded.result.stdout == "done\n"
    assert len(recorded.workers) == 2
    assert cause in recorded.gaps[UNSEEN]
    assert remedy in recorded.gaps[UNSEEN]


def test_a_container_with_its_own_shm_is_counted_once():
    recorded = record(*shm_of(64), program("pool"), "fork", 2, 1)
    assert len(recorded.workers) == 2
    assert not [what for what in recorded.gaps if "which threads" in what]
    assert recorded.report["run"]["complete"], recorded.text()


@pytest.fixture(params=["2.12", "2.17"], ids=["CentOS 6", "CentOS 7"])
def old_glibc(request):
    need(platform.machine() == "x86_64", "that glibc is for x86-64")
    version = request.param
    [root] = conda_prefix(f"glibc-{version}", f"sysroot_linux-64={version}").glob("*/sysroot")
    return version, root, [root / "lib64/ld-linux-x86-64.so.2", "--library-path", root / "lib64"]


def command_built_for(old_glibc, source, *libraries):
    _, root, loader = old_glibc
    start = [root / "usr/lib64" / name for name in ("crt1.o", "crti.o")]
    end = ["lib64/libc.so.6", "usr/lib64/libc_nonshared.a", "usr/lib64/crtn.o"]
    flags = ["-nostdlib", "-Wl,--no-as-needed", "-fPIC", "-no-pie", f"-L{root}/lib64", "-o", "old"]
    succeed("cc", *flags, *start, source, *libraries, *(root / name for name in end), loader[0])
    return [*loader, "./old"]


def test_a_probe_finds_no_function_that_an_old_glibc_lacks(old_glibc):
    libraries = ["-l:libdl.so.2", "-l:libpthread.so.0"]
    probes = command_built_for(old_glibc, SOURCES / "probes_waits.c", *libraries)
    recorded = record(*probes, options=["-q"])
    assert recorded.sql("SELECT has_shim FROM programs") == [(1,)]
    assert recorded.result.stdout == succeed(*probes).stdout == "1 1, 0 0, 0 0\n"


def test_mpi_is_found_in_a_program_without_libdl(old_glibc):
    source, library = SOURCES / "other_mpi.c", Path("libother.so").absolute()
    succeed("cc", "-shared", "-nostdlib", "-DLIBRARY", "-DPROFILING", "-o", library, source)
    recorded = record(*command_built_for(old_glibc, source, library), options=["-q"])
    assert recorded.result.stdout == "162963\n"
    assert recorded.profile()[None, "MPI_Bcast"] == (3, None)


def test_a_program_with_an_old_glibc_is_recorded(old_glibc):
    version, root, loader = old_glibc
    recorded = record(*loader, root / "usr/bin/getconf", "GNU_LIBC_VERSION", options=["-q"])
    assert (recorded.result.stdout, recorded.result.stderr) == (f"glibc {version}\n", "")
    assert recorded.sql("SELECT has_shim FROM programs") == [(1,)]


@pytest.mark.parametrize("where", [pytest.param("inside", marks=pytest.mark.full), "outside"])
def test_a_data_loader_in_64_megabytes(where):
    need(run(PYTHON, "-c", "import torch").returncode == 0, "torch is not installed")
    before, within = (shm_of(64), []) if where == "inside" else ([], shm_of(64))
    recorded = record_failure(*within, PYTHON, "-c", LOADER, before=before)
    assert recorded.rules[:1] == ["small-shm"], recorded.text()
    assert "It holds only 64 MB" in said(recorded.about("small-shm"))


def test_the_same_loader_with_room():
    need(run(PYTHON, "-c", "import torch").returncode == 0, "torch is not installed")
    recorded = record(PYTHON, "-c", LOADER, before=shm_of(8192))
    assert "small-shm" not in recorded.rules + recorded.noted


def test_a_small_shm_that_nobody_needs():
    recorded = record(program("pool"), "fork", 2, 0.4, before=shm_of(64))
    assert "small-shm" not in recorded.rules + recorded.noted


@pytest.mark.parametrize(("megabytes", "most_kilobytes"), [(64, 64 * 1024 / 10), (16, 0)])
def test_our_segments_leave_a_small_shm_to_the_job(megabytes, most_kilobytes):
    ranks = " ".join(map(str, [*mpirun("openmpi", 8), program("mpi_steps_openmpi"), 50, 20]))
    job = f"{ranks} & while kill -0 $!; do du -kc /dev/shm/perfwrap* | tail -n 1; sleep 0.1; done"
    env = {"OMPI_MCA_btl_vader_backing_directory": Path.cwd()}
    result = succeed(*shm_of(megabytes), PERFWRAP, "-o", "run", "sh", "-c", job, env=env)
    assert max(map(int, re.findall(r"(\d+)\ttotal", result.stdout))) <= most_kilobytes
    assert Run("run").profile()[7, "MPI_Allreduce"][0] == 50
