"""compare, on real runs."""

import shutil
from pathlib import Path

import pytest
from harness import (
    CPUS,
    FIXTURES,
    PERFWRAP,
    PYTHON,
    answer,
    need_two_cpus,
    program,
    quota_of,
    record,
    said,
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


def compared(*arguments):
    result = answer("compare", *arguments)
    result["by_cause"] = {cause["cause"]: cause["seconds"] for cause in result["causes"]}
    explained_s = sum(result["by_cause"].values())
    assert explained_s + result["unexplained_s"] == pytest.approx(result["difference_s"])
    return result


def test_the_cause_comes_first_in_both_directions_from_two_files_alone():
    job = [program("pool"), "lockstep", 2, 2]
    free, crowded = record(*job), record("taskset", "-c", CPUS[0], *job)
    for name, recorded in (("a.db", free), ("b.db", crowded)):
        shutil.copy(recorded.path / "report.db", name)
        shutil.rmtree(recorded.path)
    forward, backward = compared("a.db", "b.db"), compared("b.db", "a.db")
    assert forward["causes"][0]["cause"] == backward["causes"][0]["cause"] == "binding"
    assert forward["difference_s"] == -backward["difference_s"]
    masks = {each["name"]: each["b"] for each in forward["setup"]}["Masks"]
    assert masks == f"2 on CPU {CPUS[0]}"
    text = succeed(PERFWRAP, "compare", "a.db", "b.db").stdout
    assert all(
        words in text for words in ("binding", "unexplained", "Equal work is assumed", masks)
    )
    assert max(map(len, text.splitlines())) <= 80

    same = compared("a.db", "a.db")
    assert (same["difference_s"], same["causes"], same["same"], same["setup"]) == (0, [], True, [])
    wall_s = free.report["run"]["wall_s"]
    assert compared("a.db", "a.db", "--work", "1,2")["difference_s"] == pytest.approx(-wall_s / 2)

    typed = compared("--baseline-seconds", wall_s, "--baseline-workers", 2, "b.db")
    assert typed["difference_s"] == pytest.approx(forward["difference_s"])
    assert typed["causes"][0]["cause"] == "binding"
    assert "cannot be known" in typed["warnings"][0]


def test_two_runs_of_one_job_are_the_same():
    first, second = (record(program("pool"), "fork", 1, 1).path for _ in range(2))
    assert compared(first, second)["same"]
    assert "are the same" in succeed(PERFWRAP, "compare", first, second).stdout


def test_more_workers_that_do_more_work():
    one, two = tasks(1.5, env={"MARK": 1}), tasks(1.5, 1.5, env={"MARK": 1})
    marked = compared(one.path, two.path)
    assert (marked["work_from"], marked["a"]["work"], marked["b"]["work"]) == ("marks", 150, 300)
    assert marked["causes"][0]["cause"] == "parallelism"
    assert marked["by_cause"]["parallelism"] < 0
    warnings = " ".join(compared(one.path, tasks(1.5, 1.5).path)["warnings"])
    assert all(words in warnings for words in ("is assumed", "Only A marked", "look unlike"))


def test_a_quota_and_a_straggler_are_both_found_and_charged_once():
    healthy = tasks(1.5, 1.5)
    with quota_of(0.6) as (enter, _):
        slow = tasks(2.6, 0.4, before=enter)
    assert sorted(slow.rules) == ["cpu-quota", "imbalance"], slow.text()
    quota, straggler = sorted(slow.report["findings"], key=lambda finding: finding["rule"])
    assert "on top of fixing cpu-quota" in said(straggler)
    # Without the quota it needs the long task's CPU time, and without either fault half of both's.
    busiest_s = max(worker["cpu_s"] for worker in slow.workers)
    mean_s = sum(worker["cpu_s"] for worker in slow.workers) / 2
    left_s = slow.report["run"]["wall_s"] - quota["lost_s"]
    assert left_s == pytest.approx(busiest_s, rel=0.2)
    assert 0.98 * mean_s <= left_s - straggler["lost_s"] <= 1.4 * mean_s
    assert list(compared(healthy.path, slow.path)["by_cause"])[:2] == ["cpu-quota", "imbalance"]


def test_what_differs_between_two_machines():
    """The second is a recording from the emulated machine."""
    shutil.copytree(FIXTURES / "guests/cpu-bind", "cluster")
    here = record(program("pool"), "fork", 2, 1, env={"OMP_NUM_THREADS": 3})
    result = compared(here.path, "cluster")
    setup = {each["name"]: each for each in result["setup"]}
    assert {"CPU", "Each node", "Masks", "Launcher", "Slurm request", "Workers"} <= set(setup)
    assert setup["Thread settings"]["a"] == "OMP_NUM_THREADS=3"
    assert {"binding", "parallelism"} <= set(result["by_cause"])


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
