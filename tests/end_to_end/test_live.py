"""perfwrap watch and rebind, on jobs that run meanwhile."""

import fcntl
import os
import re
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    PYTHON,
    SOURCES,
    UNTIL_IDLE,
    Run,
    agents_of,
    fitting,
    mpirun,
    need_cluster,
    need_two_cpus,
    on_cluster,
    parsed,
    program,
    record,
    refused,
    run,
    started,
    succeed,
    wait_until,
)

ROUNDS = [PYTHON, SOURCES / "rounds.py", 0]
REBIND = [PERFWRAP, "rebind", "run", "--seconds", 2]
ONE_CPU, ALL_CPUS = [{CPUS[0]}] * 2, [set(CPUS)] * 2


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


@contextmanager
def running(*command):
    with started([PERFWRAP, "-qo", "run", *command], stdout=subprocess.PIPE) as job:
        wait_until(lambda: Path("run/spool").exists() and agents_of("run"))
        yield job


def finish(job):
    Path("stop").touch()
    output = job.communicate()[0]
    assert job.returncode == 0
    return output


def masks():
    return [os.sched_getaffinity(int(pid)) for pid in Path("pids").read_text().split()]


def look(*options):
    command = [PERFWRAP, "watch", "run", "--once", "--format", "json", *options]
    return parsed("watch", succeed(*command).stdout)


def look_when(condition, *options):
    return wait_until(lambda: condition(seen := look(*options)) and seen)


def words(text):
    return " ".join(text.split())


@contextmanager
def in_trial():
    with started([*REBIND, "--yes"], stdout=subprocess.PIPE) as rebind:
        while "Changed the masks" not in (line := rebind.stdout.readline()):
            assert line
        assert masks() == ALL_CPUS
        yield rebind


def screen_of(columns):
    """The first whole look on a terminal, without its control sequences."""
    ours, theirs = os.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 30, columns, 0, 0))
    env = {"TERM": "xterm", "LANG": "C.UTF-8"}
    with started([PERFWRAP, "watch", "run"], env, stdout=theirs) as watch:
        shown = b""
        while b"\x1b[J" not in shown:
            shown += os.read(ours, 4096)
        watch.send_signal(signal.SIGINT)
        assert watch.wait() == 0
    os.close(ours)
    os.close(theirs)
    return re.sub(r"\x1b\[[\d;]*\w", "", shown.split(b"\x1b[J")[0].decode())


def test_watch_shows_pace_roles_and_verdict_until_the_job_ends():
    with running(*ROUNDS, "crowded") as job:
        seen = look_when(lambda seen: seen["elapsed_s"] > 4, "--window", 2)
        assert seen["window_s"] < 3.5
        assert {"name": "actor", "members": 2}.items() <= seen["roles"][-1].items()
        assert seen["findings"][0]["rule"] == "binding"
        for columns in (40, 132):
            text = screen_of(columns)
            assert columns / 2 < max(len(line) for line in text.splitlines()) < columns
            assert "Both workers share CPU" in words(text)
            assert "perfwrap rebind run" in words(text)
        with started([PERFWRAP, "watch", "run"], stdout=subprocess.PIPE) as watch:
            assert "run has run for" in watch.stdout.readline()
            finish(job)
            log = fitting(watch.stdout.read())
            assert watch.wait() == 0
    assert "steps a second now" in log
    assert log.endswith("with status 0.\nNext: perfwrap report run\n")


def test_watch_counts_steps_in_a_window_of_waits_or_of_mpi_calls():
    with running(*ROUNDS, "by-clock") as job:
        seen = look_when(lambda seen: seen["elapsed_s"] > 4, "--window", 2)
        assert seen["pace"]["steps_per_s"] == pytest.approx(float(finish(job)), rel=0.05)
    Path("run").rename("first")
    with running(*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 800, 10) as job:
        seen = look_when(lambda seen: seen["elapsed_s"] > 3, "--window", 2)
        job.communicate()
    assert seen["pace"]["steps_per_s"] == pytest.approx(
        Run("run").report["pace"]["steps_per_s"], rel=0.15
    )


def test_a_job_that_is_over_or_none_gets_a_plain_answer():
    path = record("sh", "-c", "true").path
    assert "The job ended after" in succeed(PERFWRAP, "watch", path).stdout
    assert "Nothing was changed." in words(succeed(PERFWRAP, "rebind", path, "--yes").stdout)
    for verb in ("watch", "rebind"):
        assert "no RUN folder" in refused(verb, "missing")
    assert "--window takes seconds" in refused("watch", path, "--window", "soon")


@pytest.mark.full
def test_watch_says_when_a_job_was_killed_with_its_recorder():
    with running(*ROUNDS) as job:
        look_when(lambda seen: seen["pace"])
        for pid in agents_of("run"):
            os.kill(pid, signal.SIGKILL)
        with suppress(ProcessLookupError):
            os.killpg(job.pid, signal.SIGKILL)
    result = run(PERFWRAP, "watch", "run")
    assert result.returncode == 1
    assert "Nothing has been recorded since" in words(result.stdout)


def test_rebind_asks_keeps_a_gain_and_can_undo_it():
    with running(*ROUNDS, "crowded") as job:
        declined = run(*REBIND, text_in="n\n")
        assert (declined.returncode, masks()) == (125, ONE_CPU)
        assert "nothing was changed" in declined.stderr
        Path("run/requests").chmod(0o620)
        assert "only the job's owner" in run(*REBIND, "--yes").stderr
        Path("run/requests").chmod(0o600)
        with started(["taskset", "-c", CPUS[0], "sleep", 100]) as stranger:
            output = fitting(succeed(*REBIND, "--yes").stdout)
            assert os.sched_getaffinity(stranger.pid) == {CPUS[0]}
        assert "The new masks stay" in output
        assert masks() == ALL_CPUS
        assert "as they were" in succeed(*REBIND, "--undo").stdout
        assert masks() == ONE_CPU
        finish(job)
    recorded = Run("run")
    assert recorded.sql("SELECT action, threads FROM rebindings") == [
        ("tried", 3),
        ("kept", 3),
        ("undone", 3),
    ]
    assert "perfwrap rebind widened the masks of 3 threads" in words(recorded.text())


def test_rebind_takes_back_what_does_not_help_or_is_interrupted():
    with running(*ROUNDS, "crowded", "by-clock") as job:
        output = words(succeed(*REBIND, "--yes").stdout)
        assert output.endswith("That is no clear gain. The masks are as they were.")
        assert masks() == ONE_CPU
        with in_trial() as rebind:
            assert "another perfwrap rebind" in run(*REBIND, "--yes").stderr
            rebind.send_signal(signal.SIGINT)
            assert "as they were" in rebind.stdout.read()
            assert (rebind.wait(), masks()) == (-signal.SIGINT, ONE_CPU)
        with in_trial() as rebind:
            finish(job)
            assert "Nothing is left to put back" in words(rebind.stdout.read())


@pytest.mark.full
def test_the_agents_end_the_trial_of_a_rebind_that_was_killed():
    with running(*ROUNDS, "crowded") as job:
        with in_trial() as rebind:
            rebind.kill()
        wait_until(lambda: masks() == ONE_CPU)
        finish(job)


@pytest.mark.full
def test_rebind_changes_nothing_without_steps_to_measure():
    with running("taskset", "-c", CPUS[0], program("pool"), "fork", 2, 30):
        assert "no steps were found" in words(succeed(*REBIND, "--yes").stdout)
    assert Run("run").sql("SELECT * FROM rebindings") == []


def test_rebind_leaves_a_healthy_job_alone():
    with running(*ROUNDS) as job:
        assert "No mask holds the job back" in succeed(*REBIND, "--yes").stdout
        finish(job)


def test_rebind_frees_a_pool_that_srun_has_crowded():
    need_cluster()
    job = f"srun -c 1 --cpu-bind=threads {PYTHON} {SOURCES / 'rounds.py'} 0"
    Path("job.sh").write_text(f"#!/bin/bash\n#SBATCH -n 1 -c {len(CPUS)}\nperfwrap -o run {job}\n")
    result = on_cluster(
        "sbatch -o job.out job.sh; until [[ -e pids ]]; do sleep 0.1; done\n"
        f"perfwrap rebind run --yes --seconds 2; touch stop; {UNTIL_IDLE}"
    )
    assert "On node1: 3 threads from CPU" in result.stdout
    assert "The new masks stay" in result.stdout
    assert Run("run").sql("SELECT action FROM rebindings") == [("tried",), ("kept",)]
