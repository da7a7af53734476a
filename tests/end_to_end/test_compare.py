"""compare, on real runs."""

from pathlib import Path

import pytest
from harness import (
    PYTHON,
    compared,
    need_two_cpus,
    record,
    succeed,
)

# Its arguments are the CPU seconds of each worker's task. A second counts as 100 of work.
TASKS = """
import multiprocessing, os, sys, time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(2000))
tasks = [float(word) for word in sys.argv[1:]]
with multiprocessing.Pool(len(tasks)) as pool: pool.map(burn, tasks, 1)
if "MARK" in os.environ:
    print("work", 100 * sum(tasks), file=open(os.environ["PERFWRAP_MARKS"], "a"))
"""


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


def tasks(*seconds, **options):
    Path("tasks.py").write_text(TASKS)
    return record(PYTHON, "tasks.py", *seconds, **options)


def test_more_workers_that_do_more_work():
    one, two = tasks(1.5, env={"MARK": 1}), tasks(1.5, 1.5, env={"MARK": 1})
    marked = compared(one.path, two.path)
    assert (marked["work_from"], marked["a"]["work"], marked["b"]["work"]) == ("marks", 150, 300)
    assert marked["causes"][0]["cause"] == "parallelism"
    assert marked["by_cause"]["parallelism"] < 0
    warnings = " ".join(compared(one.path, tasks(1.5, 1.5).path)["warnings"])
    assert all(words in warnings for words in ("is assumed", "Only A marked", "look unlike"))


def test_the_blas_and_the_file_system_are_recorded():
    job = (
        "import numpy, time\nwhile time.process_time() < 1.5: numpy.ones((99, 99)) @ numpy.ones(99)"
    )
    setup = record(PYTHON, "-c", job, env={"OPENBLAS_NUM_THREADS": 1}).report["setup"]
    assert "blas" in setup["BLAS"]
    mounted = succeed("findmnt", "-no", "FSTYPE,TARGET", "-T", ".").stdout.splitlines()[-1].split()
    assert setup["File system"] == " at ".join(mounted)


@pytest.mark.full
def test_a_sleep_before_the_work_takes_no_cpu_time_with_it():
    Path("tasks.py").write_text(TASKS)
    one, two = (record("sh", "-c", f"sleep 2; {PYTHON} tasks.py {s}") for s in ("2", "1 1"))
    assert one.sql("SELECT total(spared_cpu_s) FROM losses")[0][0] < 0.5
    assert compared(one.path, two.path)["causes"][0]["cause"] == "parallelism"
