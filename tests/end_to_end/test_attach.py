"""perfwrap attach, on jobs that know nothing of perfwrap."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    Run,
    answer,
    children_of,
    mpirun,
    need,
    need_two_cpus,
    program,
    run,
    started,
    succeed,
    wait_until,
)


def test_a_crowded_pool_is_diagnosed_and_left_as_it_was():
    need_two_cpus()
    pin = ["sh", "-c", f"taskset -c {CPUS[0]} {program('pool')} fork 3 60; true"]
    with started(pin) as job:
        [pool] = wait_until(lambda: children_of(job.pid))
        wait_until(lambda: len(children_of(pool)) == 3)
        worker = Path("/proc", children_of(pool)[0])
        before = (worker / "maps").read_text(), os.listdir(worker / "fd")
        report = answer("attach", job.pid, "--seconds", 1.5, "-o", "run")
        assert ((worker / "maps").read_text(), os.listdir(worker / "fd")) == before
        assert job.poll() is None
    assert (report["run"]["attached_pid"], report["run"]["exit_status"]) == (job.pid, None)
    recorded = Run("run")
    assert "3 workers share CPU" in recorded.first("binding")["summary"]
    on_cpu_s = sum(worker["cpu_s"] for worker in recorded.workers)
    assert on_cpu_s <= 1.05 * report["run"]["wall_s"], "time from before the watch was counted"
    assert "not the job's" in " ".join(answer("compare", "run", "run")["warnings"])


def test_ranks_are_named_and_their_waiting_is_unknown():
    need_two_cpus()
    with started([*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 9999, 20]) as job:
        wait_until(lambda: len(children_of(job.pid)) == 2)
        report = answer("attach", job.pid, "--seconds", 1.5)
    assert [worker["name"] for worker in report["workers"]] == ["rank 0", "rank 1"]
    assert [worker["mpi_s"] for worker in report["workers"]] == [None, None]
    assert report["efficiency"] is None
    assert "imbalance" in [each["rule"] for each in report["not_judged"]]


def test_it_ends_with_the_job():
    with started([program("pool"), "fork", 1, 1]) as job:
        assert answer("attach", job.pid, "--seconds", 1000)["run"]["wall_s"] < 100


def test_ctrl_c_ends_only_the_watch():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with (
        started([program("pool"), "fork", 1, 60]) as job,
        started([PERFWRAP, "attach", job.pid, "--seconds", 1000], **pipes) as watch,
    ):
        assert "watching" in watch.stderr.readline()
        os.killpg(watch.pid, signal.SIGINT)
        assert "watched" in watch.communicate()[0]
        assert (watch.returncode, job.poll()) == (0, None)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["4194305"], "there is no process"),
        (["train.py"], "a process's number"),
        ([os.getpid(), "--seconds", "0"], "--seconds needs"),
        ([os.getpid(), "--seconds", "nan"], "--seconds needs"),
    ],
    ids=["gone", "no number", "no time", "nan"],
)
def test_bad_input_leaves_nothing(arguments, message):
    result = run(PERFWRAP, "attach", *arguments)
    assert (result.returncode, os.listdir()) == (125, [])
    assert message in result.stderr


def test_another_users_process_is_refused():
    need(os.geteuid() == 0, "needs root, to be another user")
    succeed("cp", PERFWRAP, "perfwrap")
    Path.cwd().chmod(0o755)
    result = run("./perfwrap", "attach", os.getpid(), user="nobody")
    assert result.returncode == 125
    assert "not yours" in result.stderr
