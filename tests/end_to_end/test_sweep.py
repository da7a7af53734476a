"""sweep keeps every run that it made, whatever befalls the others."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import (
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    Run,
    answer,
    need_two_cpus,
    parsed,
    run,
    started,
    succeed,
    wait_until,
)


def sweep(workers, script, *options):
    return [
        PERFWRAP,
        "sweep",
        "-o",
        "sweep",
        "--workers",
        workers,
        *options,
        "--",
        "sh",
        "-c",
        script,
    ]


def problems(result):
    return [each["problem"] for point in result["points"] for each in point["runs"]]


def test_a_pool_scales_until_the_cores_run_out():
    need_two_cpus()
    two = ["taskset", "-c", f"{CPUS[0]},{CPUS[1]}"]
    job = [PYTHON, EXAMPLES / "rollout_pool.py", "{workers}", 160]
    result = succeed(*two, PERFWRAP, "sweep", "-o", "sweep", "--workers", "1,8", "--", *job)
    assert "[2/2] 8 workers" in result.stderr
    assert result.stdout.count("mean reward") == 2
    assert succeed(PERFWRAP, "report", "sweep").stdout in result.stdout
    assert len(Run("sweep/w8-1").workers) == 8
    curve = answer("report", "sweep")
    assert [point["workers"] for point in curve["points"]] == [1, 8]
    assert curve["limit"]["cause"] == ("too-many-workers" if len(CPUS) == 2 else "binding")


def test_rounds_alternate_and_marks_set_the_work():
    script = "echo {workers} >>order; echo noise; sleep 0.2; echo work {workers} >>$PERFWRAP_MARKS"
    result = parsed(
        "sweep", succeed(*sweep("100,1", script, "--repeat", 2, "--format", "json")).stdout
    )
    assert Path("order").read_text().split() == ["100", "1", "100", "1"]
    assert (result["work_from"], result["best_for_time"]) == ("marks", 100)
    many = result["points"][1]
    assert many["time_s"] == pytest.approx(sum(each["wall_s"] for each in many["runs"]) / 200)


def test_a_failed_point_loses_no_other():
    result = run(*sweep("1,2,3", "[ {workers} != 2 ] || exit 7"))
    assert result.returncode == 7
    assert "Left out: w2-1 (it ended with status 7)" in result.stdout
    curve = answer("report", "sweep")
    assert [point["time_s"] is None for point in curve["points"]] == [False, True, False]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interruption_loses_no_other(ending):
    script = "[ {workers} = 1 ] || { trap 'exit 0' INT TERM; touch ready; sleep 60; }"
    with started(sweep("1,2,3", script), stdout=subprocess.PIPE) as process:
        wait_until(Path("ready").exists)
        os.killpg(process.pid, ending)
        printed, _ = process.communicate(timeout=30)
    assert process.returncode == -ending
    killed = ending == signal.SIGKILL
    assert killed or "core-hours" in printed
    cut = "its end was not recorded" if killed else "it was interrupted"
    assert problems(answer("report", "sweep")) == [None, cut, "it was not run"]


def test_every_point_starts_with_the_same_signals():
    script = "exec grep -E '^Sig(Blk|Ign)' /proc/self/status >{workers}"
    succeed("nohup", *sweep("1,2", script))
    succeed("nohup", "sh", "-c", script.format(workers="plain"))
    assert Path("1").read_text() == Path("2").read_text() == Path("plain").read_text()


def test_a_command_that_cannot_run_leaves_nothing():
    result = run(PERFWRAP, "sweep", "--workers", "1,2", "--", "no-such-program", "{workers}")
    assert (result.returncode, os.listdir()) == (127, [])


def test_but_another_count_may_name_another_program():
    Path("job2").symlink_to("/bin/true")
    result = run(PERFWRAP, "sweep", "-q", "-o", "sweep", "--workers", "1,2", "./job{workers}")
    assert (result.returncode, len(result.stderr.splitlines())) == (127, 1)
    assert problems(answer("report", "sweep")) == ["it was not run", None]


def test_a_damaged_sweep():
    succeed(*sweep("1,2", ": {workers}"))
    assert "is a sweep" in run(PERFWRAP, "compare", "sweep", "sweep").stderr
    succeed("sh", "-c", "rm -r sweep/w2-1/*")
    assert problems(answer("report", "sweep")) == [None, "its recording cannot be read"]
    for text, cause in (("{", "damaged"), ('{"version": 2}', "newer")):
        Path("sweep/sweep.json").write_text(text)
        result = run(PERFWRAP, "report", "sweep")
        assert result.returncode == 125
        assert cause in result.stderr
