"""Whole stacks of real programs, native and Python, running and blocked."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    PERFWRAP,
    PYTHON,
    ROOT,
    Run,
    mpirun,
    need,
    need_perf,
    program,
    record,
    share_with,
    started,
    succeed,
    tool,
)
from test_stacks import VERSIONS, python

SOURCES = ROOT / "tests/programs"
CHAIN = ("main", "simulate", "step", "draw_path")
WAITS = [("doze", "sleep"), ("fetch", "read"), ("take_turn",), ("idle", "pause_directly")]
CUT = "[cut]"

pytestmark = pytest.mark.skipif(
    os.uname().machine not in {"x86_64", "aarch64"}, reason="native stacks are not unwound here"
)


def built(*options, compiler="gcc"):
    succeed(tool(compiler), *options, "-fopenmp", SOURCES / "layers.c", "-o", "layers")
    return "./layers"


def test_a_running_threads_stack_is_whole_and_names_the_users_function():
    need_perf()
    recorded = record(program("layers"), "chain")
    assert share_with(recorded.stacks(), "_start", *CHAIN) > 0.9
    assert share_with(recorded.stacks(), *CHAIN, "rand") > 0.5
    assert share_with(recorded.stacks(), CUT) < 0.02
    source = (SOURCES / "layers.c").read_text().splitlines()
    rows = recorded.sql(
        "SELECT DISTINCT a.function, a.line, a.is_inlined FROM call_paths a JOIN call_paths b "
        "ON b.caller = a.id WHERE b.function IN ('step', 'draw_path') ORDER BY a.id"
    )
    assert [(name, source[line - 1].strip(), inlined) for name, line, inlined in rows] == [
        ("simulate", "while (goes_on()) step();", 0),
        ("step", "draw_path();", 1),
    ]
    top = recorded.report["busiest_functions"][0]
    assert (top["function"], top["entry"], top["state"]) == ("draw_path", "rand", "running")
    assert f"running in draw_path (layers.c:{top['line']}), calling rand" in " ".join(
        recorded.result.stderr.split()
    )


@pytest.mark.parametrize("options", ["-O2", "-O0", "-O2 -fno-omit-frame-pointer", "-O2 -static"])
def test_blocked_threads_have_whole_stacks_without_perf(options):
    before = [program("no_peeking"), "--only-perf"]
    recorded = record(built(*options.split()), "blocked", before=before)
    blocked = recorded.stacks("blocked_s")
    for wait in WAITS:
        assert share_with(blocked, wait[0]) == pytest.approx(0.2, abs=0.05), blocked
    assert share_with(blocked, *WAITS[-1]) > 0.15
    assert share_with(blocked, CUT) == share_with(blocked, "litter") == 0
    assert recorded.report["busiest_functions"][0]["state"] == "blocked"


def test_a_stack_leads_through_a_signal_handler():
    need_perf()
    stacks = record(program("layers"), "signal").stacks()
    assert share_with(stacks, "main", "interrupted", "on_signal") > 0.9


@pytest.mark.parametrize("options", ["-O2 -g", "-O2"])
def test_an_openmp_region_has_its_parents_name(options):
    need_perf()
    stacks = record(built(*options.split()), "region").stacks()
    assert share_with(stacks, "relax") > 0.9
    assert not [name for stack in stacks for name in stack if "omp_fn" in (name or "")]


def test_fortran_has_module_and_procedure():
    need_perf()
    succeed(
        tool("gfortran"), "-O1", "-fno-inline", "-fopenmp", SOURCES / "solver.f90", "-o", "solver"
    )
    recorded = record("./solver", env={"OMP_WAIT_POLICY": "passive"})
    assert recorded.report["functions"][0]["function"] == "solver::relax"


def test_a_separate_debug_file_gives_names_and_lines_that_outlive_it():
    need_perf()
    shutil.copy(program("layers"), "layers")
    succeed(tool("objcopy"), "--only-keep-debug", "layers", "layers.debug")
    succeed("objcopy", "--strip-all", "--add-gnu-debuglink=layers.debug", "layers")
    recorded = record("./layers", "chain")
    assert share_with(recorded.stacks(), *CHAIN) > 0.8
    assert recorded.report["functions"][0]["line"] > 0
    before = recorded.stacks()
    for name in ("layers", "layers.debug"):
        Path(name).unlink()
    recorded.sql("UPDATE run SET source = 'another analysis'")
    assert Run(recorded.path).stacks() == before
    assert recorded.sql("SELECT source FROM run") != [("another analysis",)]


def test_a_stack_too_deep_to_copy_is_marked_as_cut():
    need_perf()
    recorded = record(program("layers"), "deep")
    assert share_with(recorded.stacks(), CUT, "descend", "descend") > 0.9
    assert share_with(recorded.stacks(), "main") < 0.1
    [why] = [why for what, why in recorded.gaps.items() if "outer native callers" in what]
    assert "stop in layers" in why


def test_a_garbage_stack_is_cut_and_gives_hardly_a_false_caller():
    need_perf()
    recorded = record(program("layers"), "garbage")
    stacks = recorded.stacks()
    assert recorded.report["run"]["complete"]
    assert (
        sum(s for stack, s in stacks.items() if stack[:2] == (CUT, "wreck")) > 0.7 * stacks.total()
    )


@pytest.mark.parametrize("harm", ["no table", "damaged table", "deleted"])
def test_a_bad_binary_costs_only_stacks(harm):
    need_perf()
    shutil.copy(program("layers"), "layers")
    if harm == "no table":
        succeed(tool("objcopy"), "-R", ".eh_frame", "-R", ".eh_frame_hdr", "layers")
    if harm == "damaged table":
        succeed(tool("objcopy"), "--dump-section", ".eh_frame=table", "layers")
        table = Path("table").read_bytes()
        data = Path("layers").read_bytes()
        Path("layers").write_bytes(data.replace(table, table[:40] + table[:39:-1]))
    remove = "rm layers" if harm == "deleted" else "true"
    script = f"exec 3<layers; {remove}; exec /proc/self/fd/3 chain"
    recorded = record("sh", "-c", script)
    assert recorded.report["run"]["complete"]
    assert share_with(recorded.stacks(), "rand") > 0.4
    assert (share_with(recorded.stacks(), CUT) > 0.9) == (harm != "deleted")


def test_what_a_stack_holds_never_reaches_the_disk():
    need_perf()
    recorded = record(program("layers"), "secret")
    assert share_with(recorded.stacks(), "keep_secret") > 0.9
    for path in recorded.path.rglob("*.spool"):
        data = path.read_bytes()
        frames = [b"\x28\xb5\x2f\xfd" + part for part in data.split(b"\x28\xb5\x2f\xfd")[1:]]
        unpacked = b"".join(
            subprocess.run([tool("zstd"), "-dc"], input=frame, capture_output=True).stdout
            for frame in frames
        )
        assert b"layers" in data + unpacked
        assert b"shpner" not in data + unpacked
    assert b"shpner" not in (recorded.path / "report.db").read_bytes()


@pytest.mark.parametrize("version", VERSIONS)
def test_python_and_native_frames_are_one_stack(version):
    need_perf()
    recorded = record(python(version), SOURCES / "calls_back.py")
    stacks = recorded.stacks()
    assert share_with(stacks, "<module>", "sort", "ffi_call", "compare", "deflate") > 0.7, stacks
    assert share_with(stacks, "sort", "_PyEval_EvalFrameDefault") == 0
    assert share_with(recorded.stacks("blocked_s"), "<module>", "rest") > 0.9
    top = recorded.report["functions"][0]
    assert (top["function"], top["entry"] is not None) == ("compare", True)
    classes = recorded.sql("SELECT DISTINCT class_name FROM call_paths WHERE function = 'compare'")
    assert classes == [(None if version in {"3.9", "3.10"} else "Sorter",)]


def test_a_python_stack_of_over_256_frames_is_marked_as_cut():
    code = "def descend(n): return descend(n - 1) if n else sum(range(30_000_000))\ndescend(400)"
    assert share_with(record(PYTHON, "-c", code).stacks(), CUT, "descend") > 0.8


def test_endless_recursion_leaves_room_for_what_follows():
    code = """
import random, time
def left(n): return random.choice((left, right))(n - 1) if n else sum(range(9999))
def right(n): return random.choice((left, right))(n - 1) if n else sum(range(9999))
def later():
    while time.thread_time() < 4: sum(range(9999))
while time.thread_time() < 3: left(240)
later()
"""
    recorded = record(PYTHON, "-c", code)
    assert share_with(recorded.stacks(), "<module>", "later") == pytest.approx(0.25, abs=0.05)
    assert sum(path.stat().st_size for path in recorded.path.rglob("*.spool")) < 700_000


def test_a_library_that_takes_anothers_place_has_its_own_name():
    need_perf()
    for name in ("first", "other"):
        source = f"void {name}(void) {{ for (volatile long i = 0; i < 1000000;) i = i + 1; }}"
        succeed(tool("cc"), "-shared", "-xc", "-", "-o", f"{name}.so", text_in=source)
    code = """
import _ctypes, ctypes, time
for name, until in (('first', 0.5), ('other', 1.5)):
    library = ctypes.CDLL(f'./{name}.so')
    while time.thread_time() < until: library[name]()
    _ctypes.dlclose(library._handle)
"""
    stacks = record(PYTHON, "-c", code).stacks()
    assert share_with(stacks, "other") == pytest.approx(2 / 3, abs=0.1)


def test_idle_threads_leave_their_samplers_to_a_busy_one():
    need_perf()
    code = """
import os, threading, time, zlib
noise, ran = os.urandom(100_000), threading.Semaphore(0)
def pack(seconds):
    while time.thread_time() < seconds: zlib.compress(noise)
def idle():
    pack(0.022), ran.release(), time.sleep(100)
def late(): pack(4)
for _ in range(265): threading.Thread(target=idle, daemon=True).start()
for _ in range(265): ran.acquire()
threading.Thread(target=late).start()
"""
    stacks = record(PYTHON, "-c", code).stacks()
    assert share_with(stacks, "late", "deflate") > 0.4 * share_with(stacks, "late") > 0


def test_generated_code_has_the_names_of_its_perf_map():
    need_perf()
    Path("sim.js").write_text(
        "function advance(x) { for (let i = 1e6; i--;) x = (x * 31 + i) % 9973; return x }\n"
        "function play() { let x = 1; while (process.uptime() < 1.5) x = advance(x) }\n"
        "play(); console.log(process.pid)\n"
    )
    options = ["--perf-basic-prof", "--interpreted-frames-native-stack", "--no-turbo-inlining"]
    recorded = record(tool("node"), *options, "sim.js")
    Path(f"/tmp/perf-{int(recorded.result.stdout)}.map").unlink()
    top = recorded.report["functions"][0]
    assert (top["function"], Path(top["file"]).name, top["line"]) == ("advance", "sim.js", 1)
    assert share_with(recorded.stacks(), "play", "advance") > 0.7


def test_a_ranks_stacks_lead_into_mpi():
    need_perf()
    recorded = record(*mpirun("openmpi", 2), program("mpi_waits_openmpi"), "barrier", 1, 20, 50)
    in_mpi_s = recorded.sql("SELECT total(mpi_cpu_s) FROM thread_ledger")[0][0]
    stacks = recorded.stacks()
    below_calls = [s for stack, s in stacks.items() if any("MPI" in (n or "") for n in stack)]
    assert sum(below_calls) == pytest.approx(in_mpi_s, rel=0.1)


def test_attach_reads_stacks():
    need_perf()
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    need(os.geteuid() == 0 or not yama.exists() or int(yama.read_text()) == 0, "Yama forbids it")
    with started([sys.executable, SOURCES / "tenth.py", 1, 60, 10]) as job:
        succeed(PERFWRAP, "attach", job.pid, "--seconds", 1.5, "-o", "run")
    recorded = Run("run")
    assert recorded.report["functions"][0]["function"] == "the_rest"
    assert share_with(recorded.stacks("blocked_s"), "<module>") > 0.9


def test_with_native_stacks_alone_the_interpreter_shows():
    need_perf()
    recorded = record(PYTHON, "-c", "sum(range(30_000_000))", options=["--stacks", "native"])
    assert share_with(recorded.stacks(), "Py_BytesMain", "_PyEval_EvalFrameDefault") > 0.8
