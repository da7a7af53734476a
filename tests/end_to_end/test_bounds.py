"""The analysis's memory and report.db stay bounded however large the job, and totals stay exact."""

import os
import re
from pathlib import Path

import pytest
from harness import BUILD, PERFWRAP, PYTHON, Run, need, record, run, succeed

FOLDED_LIVES = "each short process and thread on its own"
FOLDED_MARKS = "each step and phase on its own"
COARSE = "the timeline in full detail, for --max-size"
# As in tests/bench/made_up_crowd.cpp.
LIFE_CPU_S, OWN_CPU_S = 400e-6, 20e-6
# A child's peak starts at its parent's, so the analysis is started by a small process.
PEAK_OF = """
import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_maxrss * 1024)
sys.exit(status != 0)"""
DUPLICATES = "from mpi4py import MPI\nfor _ in range(20_000): MPI.COMM_WORLD.Dup().Free()"
SHORT_LIVES = """
import os, sys, threading, time
kind, count = sys.argv[1], int(sys.argv[2])
marks = open(os.environ["PERFWRAP_MARKS"], "a")
for i in range(count):
    if kind == "processes":
        os.waitpid(os.fork() or os._exit(0), 0)
    elif kind == "threads":
        thread = threading.Thread()
        thread.start()
        thread.join()
    else:
        marks.write("step 1\\n")
        if i % 500 == 0:
            marks.flush()
            time.sleep(0.005)"""


def made_up(*shape, max_size=0):
    name = "-".join(map(str, (*shape, max_size)))
    succeed(BUILD / "tests/bench/make_run", name, *shape, max_size)
    return Path(name)


def peak_bytes(folder):
    (folder / "report.db").unlink(missing_ok=True)
    return int(succeed(PYTHON, "-S", "-c", PEAK_OF, PERFWRAP, "report", folder).stdout.split()[-1])


def one(recorded, query):
    [row] = recorded.sql(query)
    return row if len(row) > 1 else row[0]


@pytest.mark.parametrize(
    ("kind", "few"), [("processes", 800), ("threads", 3000), ("marks", 40_000)]
)
def test_ten_times_a_real_job_takes_at_most_twice_the_memory(kind, few):
    # Reading symbols takes memory too, whatever the count, and so does a burst of waits.
    options = ["--stacks", "none", "--waits", "none"]
    runs = [record(PYTHON, "-c", SHORT_LIVES, kind, n, options=options) for n in (few, 10 * few)]
    small, large = (peak_bytes(each.path) for each in runs)
    assert large <= 2 * small
    assert (FOLDED_MARKS if kind == "marks" else FOLDED_LIVES) in runs[1].gaps


@pytest.mark.parametrize(
    ("kind", "processes", "threads"),
    [
        ("processes", 1, 1),
        ("commands", 3, 3),
        ("chain", 1, 1),
        ("ranks", 1, 1),
        ("lines", 1, 1),
        ("threads", 0, 1),
        ("streams", 0, 1),
        ("handed", 0, 1),
    ],
)
def test_short_lives_are_folded_and_all_counted(kind, processes, threads):
    turns = 40_000
    folder = made_up(kind, turns)
    assert peak_bytes(folder) <= 2 * peak_bytes(made_up(kind, turns // 10))
    recorded = Run(folder)
    assert recorded.report["run"]["complete"]
    assert "folded" in recorded.gaps[FOLDED_LIVES]
    assert one(recorded, "SELECT sum(lives) FROM processes") == 1 + processes * turns
    rows, lives, read = one(recorded, "SELECT count(*), sum(lives), sum(read_bytes) FROM threads")
    assert (lives, read) == (1 + threads * turns, 100 * threads * turns)
    assert rows < 4000
    cpu_s = pytest.approx(turns * (OWN_CPU_S + threads * LIFE_CPU_S), rel=1e-9)
    assert one(recorded, "SELECT sum(cpu_s) FROM threads") == cpu_s
    assert one(recorded, "SELECT cpu_s FROM run") == cpu_s
    if kind in {"ranks", "streams", "handed"}:
        assert recorded.profile() == {(0, "MPI_Send"): (5 * turns, 40 * turns)}
        assert recorded.query("SELECT sum(calls) FROM mpi_calls") == [(5 * turns,)]
    succeed(PERFWRAP, "export", folder, "--format", "perfetto", "-o", "trace.json")


@pytest.mark.parametrize(("kind", "workers"), [("processes", 1), ("threads", 4)])
def test_folding_changes_neither_the_workers_nor_the_findings(kind, workers):
    whole, folded = Run(made_up(kind, 2000)), Run(made_up(kind, 20_000))
    assert FOLDED_LIVES not in whole.gaps
    assert one(whole, "SELECT count(*), max(lives) FROM threads") == (2001, 1)
    assert len(whole.workers) == len(folded.workers) == workers
    assert whole.rules == folded.rules
    # The time between two lives is nobody's, and so not blocked either.
    for key in ("cpu_s", "blocked_s"):
        assert sum(each[key] for each in folded.workers) == pytest.approx(
            10 * sum(each[key] for each in whole.workers), rel=1e-3
        )


@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_short_lives_are_told_apart_though_their_ids_come_round(kind):
    """Since Linux 6.14 a pid namespace has a limit of its own."""
    release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
    need(release >= (6, 14), "needs Linux 6.14")
    few_ids = 'echo 4000 >/proc/sys/kernel/pid_max && exec "$@"'
    own_pids = [
        "unshare",
        "--map-root-user",
        "--pid",
        "--fork",
        "--mount-proc",
        "sh",
        "-c",
        few_ids,
        "-",
    ]
    need(run(*own_pids, "true").returncode == 0, "needs user namespaces")
    recorded = record(PYTHON, "-S", "-c", SHORT_LIVES, kind, 9000, before=own_pids)
    assert one(recorded, "SELECT sum(lives) FROM threads") == 9001


def test_workers_that_are_started_again_and_again_are_found_when_folded():
    script = """if True:
        import multiprocessing
        with multiprocessing.Pool(2, maxtasksperchild=1) as pool:
            pool.map(abs, range(600), 1)"""
    recorded = record(PYTHON, "-c", script, options=["--max-size", "1MB"])
    assert FOLDED_LIVES in recorded.gaps
    rows, lives = one(recorded, "SELECT count(*), sum(lives) FROM processes")
    assert rows < 600 < lives
    assert "in a new process" in recorded.about("worker-churn")["evidence"][0]
    assert "startup" not in recorded.rules


def test_children_of_processes_that_were_left_out_count_once():
    recorded = Run(made_up("orphans", 5000))
    assert one(recorded, "SELECT cpu_s FROM run") == pytest.approx(
        5000 * (OWN_CPU_S + 3 * LIFE_CPU_S)
    )
    assert one(recorded, "SELECT count(*) FROM processes WHERE parent IS NULL") == 1


def test_a_program_after_many_short_commands_keeps_its_own_row():
    loop = "for i in $(seq 400); do /bin/true $i; done; sleep 0.1; /bin/true; /bin/echo last"
    recorded = record("sh", "-c", loop, options=["--max-size", "500KB"])
    assert one(recorded, "SELECT max(lives) FROM processes") > 1
    assert one(recorded, "SELECT sum(lives) FROM processes WHERE name = 'true'") == 401
    assert one(recorded, "SELECT command, lives FROM processes WHERE name = 'echo'")[1] == 1


@pytest.mark.parametrize("kind", ["marks", "names", "lines"])
def test_many_marks_are_folded_and_all_counted(kind):
    turns = 200_000
    folder = made_up(kind, turns)
    assert peak_bytes(folder) <= 2 * peak_bytes(made_up(kind, turns // 10))
    recorded = Run(folder)
    assert FOLDED_MARKS in recorded.gaps
    rows, steps, work = one(recorded, "SELECT count(*), sum(count), sum(work) FROM steps")
    assert (steps, work, recorded.report["progress"]["work"]) == (turns, 2 * turns, 2 * turns)
    assert rows <= 50_000
    spans = 1000 if kind == "names" else turns
    for table in ("phases", "phase_spans"):
        assert one(recorded, f"SELECT sum(count) FROM {table}") == spans
    assert one(recorded, "SELECT sum(time_s) FROM phase_spans") == pytest.approx(spans * 400e-6)
    if kind == "marks":
        progress, [phase] = recorded.report["progress"], recorded.report["phases"]
        assert progress["steps"] == turns
        assert progress["step_median_s"] == pytest.approx(1e-3, rel=2e-3)
        assert 1.08e-3 < progress["step_p99_s"] < progress["step_max_s"] < 1.1e-3
        assert phase["time_s"] == pytest.approx(turns * 400e-6)


TOTALS = [
    "SELECT cpu_s, wall_s, complete FROM run",
    "SELECT sum(cpu_s), sum(mpi_s) FROM threads",
    "SELECT sum(calls), sum(time_ns), sum(bytes), sum(waiting_ns) FROM mpi_sites",
    "SELECT sum(messages), sum(waited_s) FROM mpi_matrix",
    "SELECT sum(unfolded_calls + folded_calls) FROM mpi_call_blocks",
    "SELECT sum(value) FROM thread_counters",
    "SELECT sum(cpu_s) FROM profile",
    "SELECT sum(samples), sum(weight_s) FROM stack_samples",
    "SELECT sum(working_s + mpi_cpu_s) FROM ledger",
]


@pytest.mark.parametrize("max_size", [6_000_000, 1_500_000, 400_000, 1000])
def test_a_report_stays_within_half_of_max_size_with_the_same_totals(max_size):
    shape = (2, 4, 1200, 300_000)
    full, bounded = Run(made_up(*shape)), Run(made_up(*shape, max_size=max_size))
    assert COARSE not in full.gaps
    assert "Totals are exact" in bounded.gaps[COARSE]
    least_whole_report = 160_000
    assert os.path.getsize(bounded.path / "report.db") <= max(max_size / 2, least_whole_report)
    for query in TOTALS:
        assert one(bounded, query) == pytest.approx(one(full, query), rel=1e-9), query
    assert bounded.rules == full.rules
    late = "SELECT sum(late_s) FROM stretches"
    if max_size > least_whole_report:  # below that, a lane has only two stretches
        assert one(bounded, late) == pytest.approx(one(full, late), rel=0.01)
    calls = "SELECT sum(calls), sum(time_ns) FROM mpi_calls"
    assert bounded.query(calls) == full.query(calls)
    succeed(PERFWRAP, "export", bounded.path, "--format", "perfetto", "-o", "trace.json")


@pytest.mark.parametrize("kind", ["commands", "streams", "marks", "names", "lines"])
def test_lives_and_marks_give_way_to_max_size_too(kind):
    recorded = Run(made_up(kind, 20_000, max_size=1_000_000))
    assert os.path.getsize(recorded.path / "report.db") <= 500_000
    lives = {"commands": 3, "streams": 1, "lines": 1}.get(kind, 0)
    assert one(recorded, "SELECT sum(lives) FROM threads") == 1 + 20_000 * lives
    assert one(recorded, "SELECT total(count) FROM steps") == (
        0 if kind in {"commands", "streams"} else 20_000
    )
    assert sorted(os.listdir(recorded.path)) == ["report.db", "spool"]


def test_a_long_run_gets_its_share_of_the_size_for_a_day_of_128_workers():
    """Two workers for a day, at 1/64 of the size that 128 may take."""
    recorded = Run(made_up(1, 2, 86_400, 600_000, max_size=2 * 200_000_000 // 64))
    assert os.path.getsize(recorded.path / "report.db") <= 200_000_000 / 64
    assert one(recorded, "SELECT sum(calls) FROM mpi_profile") == 600_000
    assert one(recorded, "SELECT sum(unfolded_calls) FROM mpi_call_blocks") > 50_000


@pytest.mark.parametrize(
    ("job", "calls"),
    [
        ("mpirun.openmpi --oversubscribe -np 2 {bench}/mpi_cost exchange 3000000", 6_000_006),
        (f"{PYTHON} -c '{DUPLICATES}'", 40_002),
        ("for i in $(seq 3000); do /bin/true $(printf %0100x $((i * 7919)))z; done", 0),
        ('for i in $(seq 100000); do echo "step $i" >>"$PERFWRAP_MARKS"; done', 0),
    ],
    ids=["MPI calls", "communicators", "commands", "marks"],
)
def test_max_size_bounds_the_whole_folder_of_a_real_job(job, calls):
    script = job.format(bench=BUILD / "tests/bench")
    recorded = record("sh", "-c", script, options=["--max-size", "400KB"])
    assert sum(f.stat().st_size for f in recorded.path.rglob("*") if f.is_file()) <= 400 << 10
    assert any("--max-size" in what for what in recorded.gaps)
    assert one(recorded, "SELECT total(calls) FROM mpi_profile") == calls
