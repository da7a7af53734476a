"""Reports that the tasks of a launch make together, and reports of thousands of ranks."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    Run,
    mpirun,
    need_cluster,
    on_cluster,
    program,
    run,
    succeed,
)

# How these are cut into rows, and so rounded, follows the order in which the calls were matched.
PACKED = {"call_chunks", "stretches", "summaries"}


def tables_of(path):
    with closing(sqlite3.connect(path)) as database:
        names = database.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
        return {
            name: sorted(
                repr(
                    [float(f"{cell:.9f}") + 0 if isinstance(cell, float) else cell for cell in row]
                )
                for row in database.execute(f"SELECT * FROM {name}")
            )
            for (name,) in names
            if name not in PACKED
        }


def made_up(*shape):
    succeed(BUILD / "tests/bench/make_run", "run", *shape)


def test_tasks_on_three_nodes_give_the_report_that_one_process_does():
    need_cluster()
    counts = program("mpi_counts_openmpi")
    again = "rm run/report.db; $1 perfwrap report run >$2.txt; cp run/report.db $2.db"
    result = on_cluster(
        f"perfwrap -qo run srun -N 3 -n 4 -O --mpi=pmix {counts} messages\n"
        f"again() {{ {again}; }}; again env alone; again 'srun -N 3 --mpi=pmix' pmix\n"
        "UCX_TLS=tcp,self again 'srun -N 2 --mpi=pmi2' pmi2; again 'srun -N 2' none",
        nodes=3,
    )
    assert "rank 3" in Path("alone.txt").read_text()
    for name in ("pmix", "pmi2", "none"):
        assert Path(f"{name}.txt").read_text() == Path("alone.txt").read_text()
        assert tables_of(f"{name}.db") == tables_of("alone.db")
    assert result.stderr.count("the first works alone") == 1


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_ranks_of_mpirun_share_the_work_and_its_outcome(library):
    made_up(3, 2, 10, 20_000)
    shutil.copytree("run", "alone")
    shared = run(*mpirun(library, 3), PERFWRAP, "report", "run", "--fail-on", "imbalance")
    assert shared.returncode == 1
    assert shared.stdout == succeed(PERFWRAP, "report", "alone").stdout
    assert "works alone" not in shared.stderr
    missing = run(*mpirun(library, 2), PERFWRAP, "report", "gone")
    assert (missing.returncode, missing.stderr.count("cannot open gone")) == (125, 1)


def test_a_task_that_cannot_see_the_run_is_named():
    need_cluster()
    made_up(2, 2, 10, 1000)
    result = on_cluster(
        "srun -w node2 mount -t tmpfs tmpfs $PWD/run\n"
        "srun -N 2 --mpi=pmix perfwrap report run || echo $?",
        nodes=2,
    )
    assert result.stdout == "125\n"
    assert "a task on node2 could not do its part: it cannot read" in result.stderr


def test_a_script_in_one_task_may_ask_for_a_report_of_its_own():
    made_up(1, 2, 10, 1000)
    task = f"[ $PMI_RANK = 0 ] || {PERFWRAP} report run; true"
    assert "2 workers" in succeed(*mpirun("mpich", 2), "sh", "-c", task).stdout


def test_of_thousands_of_ranks_all_have_totals_and_the_slow_one_a_timeline():
    ranks, steps = 33 * 64, 30
    made_up(33, 64, 30, ranks * steps * 3)
    recorded = Run("run")
    slow = ranks * 2 // 3
    assert f"always rank {slow}" in recorded.first("imbalance")["summary"]
    assert "the timelines of most ranks" in recorded.gaps
    assert recorded.sql("SELECT count(*), min(calls), max(calls) FROM mpi_profile") == [
        (3 * ranks, steps, steps)
    ]
    in_detail = recorded.sql(
        "SELECT rank FROM thread_samples JOIN threads ON threads.id = thread "
        "JOIN processes ON processes.id = process GROUP BY thread HAVING count(*) > 2"
    )
    assert (slow,) in in_detail
    assert 100 < len(in_detail) < 300
