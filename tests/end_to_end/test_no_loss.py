"""However the job or a part of perfwrap ends, what was seen is there and the rest is listed."""

import os
import random
import signal
import struct
import subprocess
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    PYTHON,
    Run,
    agents_of,
    children_of,
    mpirun,
    need,
    own_tmpfs_files,
    program,
    record,
    record_failure,
    run,
    started,
    succeed,
    wait_until,
)


def waiting_job():
    job = ["sh", "-c", "echo $PERFWRAP_ID; read -r line; /bin/echo done; exit 7"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return started([PERFWRAP, "-o", "run", *job], **pipes)


def test_the_job_outlives_its_agent():
    with waiting_job() as process:
        (agent,) = wait_until(lambda: agents_of("run"))
        os.kill(agent, signal.SIGKILL)
        out, err = process.communicate("\n")
    assert (out.split()[1], process.returncode) == ("done", 7)
    assert "incomplete" in err
    assert own_tmpfs_files(out) == []


def test_the_job_outlives_its_run_folder():
    with waiting_job() as process:
        wait_until(lambda: agents_of("run"))
        Path("run").rename("gone")
        out, err = process.communicate("\n")
    assert (out.split()[1], process.returncode) == ("done", 7)
    assert "analysis failed" in err


def test_the_job_and_its_recording_outlive_perfwrap():
    with waiting_job() as process:
        wait_until(lambda: agents_of("run"))
        process.kill()
        out, _ = process.communicate("\n")
    assert out.split()[1] == "done"
    wait_until(lambda: not agents_of("run"))
    assert own_tmpfs_files(out) == []
    run_info = Run("run").report["run"]
    assert (run_info["complete"], run_info["exit_status"]) == (False, None)


def test_a_full_tmpfs():
    need(run("unshare", "-rm", "true").returncode == 0, "needs user namespaces")
    script = (
        "mount -t tmpfs -o size=64m tmpfs /dev/shm && fallocate -l 64m /dev/shm/full && "
        f"{PERFWRAP} -o run sh -c 'echo fine; exit 4'"
    )
    result = run("unshare", "-rm", "sh", "-c", script)
    assert (result.stdout, result.returncode) == ("fine\n", 4)
    assert "/dev/shm: No space left" in result.stderr


@pytest.mark.parametrize("way", ["abort", "segfault", "kill", "_exit"])
def test_a_rank_that_dies_keeps_every_call(way):
    quiet_core = ["prlimit", "--core=0"]
    recorded = record_failure(
        *mpirun("openmpi", 2), program("mpi_dies_openmpi"), way, before=quiet_core
    )
    assert recorded.profile()[0, "MPI_Barrier"][0] == 1000
    in_timeline = "SELECT count(*) FROM mpi_calls WHERE rank = 0 AND function = 'MPI_Barrier'"
    assert recorded.query(in_timeline) == [(1000,)]
    assert not recorded.report["run"]["complete"]
    assert agents_of(recorded.path) == []
    assert ("Rank 0 called MPI_Abort." in " ".join(recorded.text().split())) == (way == "abort")


def test_the_victims_of_terminate_keep_their_time():
    script = """if True:
        import multiprocessing, resource, time
        def spin(_):
            while True:
                pass
        pool = multiprocessing.Pool(2)
        pool.map_async(spin, range(2), 1)
        time.sleep(1.5)
        pool.terminate()
        pool.join()
        print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))"""
    recorded = record(PYTHON, "-c", script)
    used_s = float(recorded.result.stdout)
    assert sum(worker["cpu_s"] for worker in recorded.workers) == pytest.approx(used_s, rel=0.1)


def test_workers_that_outlive_the_command_are_reported_as_far_as_they_were_seen():
    script = """if True:
        import os, time
        done, tell = os.pipe()
        for _ in range(2):
            if os.fork() == 0:
                os.setsid()
                if os.fork() == 0:
                    while time.process_time() < 0.5:
                        pass
                    os.close(tell), os.close(1), os.close(2)
                    while not os.path.exists("over"):
                        time.sleep(0.05)
                os._exit(0)
            os.wait()
        os.close(tell)
        os.read(done, 1)"""
    try:
        recorded = record(PYTHON, "-c", script)
    finally:
        Path("over").touch()
    assert not recorded.report["run"]["complete"]
    assert recorded.gaps["processes that ran on after the command had ended"] == "2 of them"
    assert [round(worker["cpu_s"], 1) for worker in recorded.workers] == [0.5, 0.5]
    assert recorded.sql("SELECT min(has_shim) FROM programs") == [(1,)]


@pytest.mark.parametrize(("left", "is_helper"), [("cat", True), (PYTHON, False)])
def test_an_idle_process_that_is_left_is_a_helper_unless_it_is_of_the_workers_kind(left, is_helper):
    os.mkfifo("input")
    job = f"{left} <input >/dev/null 2>&1 & {PYTHON} -c 'sum(range(20_000_000))'"
    with open("input", "r+b", buffering=0):
        recorded = record("sh", "-c", job)
    assert recorded.report["run"]["complete"] == is_helper
    assert ("the end of idle helpers that outlived the command" in recorded.gaps) == is_helper


def test_the_quickest_command_is_recorded_every_time():
    assert [len(record("true").workers) for _ in range(20)] == [1] * 20


def test_work_that_ends_just_after_the_command_is_part_of_the_run():
    recorded = record("sh", "-c", f"{program('pool')} fork 1 0.15 >/dev/null 2>&1 &")
    ((cpu_s, wall_s),) = recorded.sql("SELECT cpu_s, wall_s FROM run")
    assert cpu_s <= 1.2 * wall_s


def ours_below(pid):
    return [each for child in children_of(pid) for each in (int(child), *ours_below(child))]


def test_when_all_is_killed_at_most_a_second_is_lost_and_the_next_run_tidies_up():
    script = """if True:
        import os, time
        print(os.environ["PERFWRAP_ID"])
        while True:
            sum(range(100000))
            print(time.process_time(), flush=True)"""
    with started([PERFWRAP, "-o", "run", PYTHON, "-c", script], stdout=subprocess.PIPE) as process:
        run_id = process.stdout.readline()
        while (cpu_s := float(process.stdout.readline())) < 2.5:
            pass
        for pid in [process.pid, *ours_below(process.pid)]:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    recorded = Run("run")
    assert not recorded.report["run"]["complete"]
    assert recorded.workers[0]["cpu_s"] >= cpu_s - 1
    wait_until(lambda: not agents_of("run"))
    assert own_tmpfs_files(run_id)
    record("true")
    assert own_tmpfs_files(run_id) == []


def test_nothing_stays_running_after_perfwrap_alone_is_killed():
    with waiting_job() as process:
        process.stdout.readline()
        helpers = ours_below(process.pid)
        process.kill()
        process.communicate("\n")
    wait_until(lambda: not any(Path(f"/proc/{pid}/exe").exists() for pid in helpers))


@pytest.mark.parametrize("recovers", [True, False], ids=["for a while", "to the end"])
def test_an_output_disk_that_fills(recovers):
    need(run("unshare", "-rm", "true").returncode == 0, "needs user namespaces")
    job = [
        "sleep 0.5; head -c 4m /dev/zero >disk/full 2>/dev/null",
        f"for i in $(seq 200); do /bin/true $i; done; {program('pool')} fork 2 1",
        "rm disk/full" if recovers else ":",
        "echo fine; exit 4",
    ]
    script = f"""mkdir disk; mount -t tmpfs -o size=2m tmpfs disk
        {PERFWRAP} -q -o disk/run sh -c '{"; ".join(job)}'; echo $?; cp -r disk/run ."""
    result = succeed("unshare", "-rm", "sh", "-c", script)
    assert (result.stdout, result.stderr) == ("fine\n4\n", "")
    recorded = Run("run")
    assert recorded.report["run"]["complete"] == recovers
    pool_s = recorded.sql("SELECT total(cpu_s) FROM threads WHERE name = 'pool'")[0][0]
    assert not recovers or pool_s > 0.9


def test_an_output_disk_that_stalls():
    """Opening a FIFO that nobody reads hangs, as a write to a lost file server does."""
    with waiting_job() as process:
        (agent,) = wait_until(lambda: agents_of("run"))
        for file in list(Path("run/spool").iterdir()):
            file.rename(file.name)
            os.mkfifo(file)
        out, err = process.communicate("\n")
    assert (out.split()[1], process.returncode) == ("done", 7)
    assert "its disk does not answer" in err
    wait_until(lambda: not Path(f"/proc/{agent}/exe").exists())
    for file in Path().glob("*.spool"):
        file.replace(f"run/spool/{file}")
    assert not Run("run").report["run"]["complete"]


def block_starts(spool):
    at = 0
    while at < len(spool):
        yield at
        at += 16 + struct.unpack_from("<I", spool, at + 8)[0]


def test_no_single_damaged_block_loses_a_worker_or_its_calls():
    recorded = record(*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 100, 20)
    flips = random.Random(1)
    for file in recorded.path.glob("spool/*"):
        whole = file.read_bytes()
        starts = list(block_starts(whole))
        for start, end in pairwise([*starts, len(whole)]):
            damaged = bytearray(whole)
            damaged[flips.randrange(start, end)] ^= 1 << flips.randrange(8)
            file.write_bytes(damaged)
            (recorded.path / "report.db").unlink()
            again = Run(recorded.path)
            assert [worker["name"] for worker in again.workers] == ["rank 0", "rank 1"]
            assert again.profile()[0, "MPI_Allreduce"][0] >= 40
            assert not again.report["run"]["complete"]
        file.write_bytes(whole)


def is_analysing(pid):
    with suppress(FileNotFoundError, ProcessLookupError):  # the process or its file has just gone
        return any("(deleted)" in os.readlink(each) for each in Path(f"/proc/{pid}/fd").iterdir())
    return False


def test_an_analysis_that_is_killed_leaves_nothing():
    succeed(BUILD / "tests/bench/make_run", "run", 2, 8, 60, 2_000_000)
    Path("scratch").mkdir()
    with started([PERFWRAP, "report", "run"], {"TMPDIR": Path.cwd() / "scratch"}) as process:
        wait_until(lambda: is_analysing(process.pid))
        process.kill()
    assert (os.listdir("run"), os.listdir("scratch")) == (["spool"], [])
    assert len(Run("run").workers) == 16


@pytest.mark.parametrize("blow", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_during_the_analysis_leaves_the_jobs_status(blow):
    succeed(BUILD / "tests/bench/make_run", "large", 2, 8, 60, 1_000_000)
    job = "cp large/spool/node* run/spool; exit 7"
    with started([PERFWRAP, "-o", "run", "sh", "-c", job], stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(map(is_analysing, children_of(process.pid))))
        process.send_signal(blow)
        said = process.communicate()[1]
    assert process.returncode == 7
    assert ("Later: perfwrap report run" if blow == signal.SIGTERM else "Saved in run") in said


def test_an_interrupted_export_leaves_nothing():
    succeed(BUILD / "tests/bench/make_run", "run", 2, 8, 60, 1_000_000)
    with started([PERFWRAP, "export", "run", "--format", "perfetto", "-o", "t.json.gz"]) as process:
        wait_until(lambda: list(Path().glob(".perfwrap-*/trace")))
        process.terminate()
        assert (process.wait(), os.listdir()) == (-signal.SIGTERM, ["run"])


def test_the_rings_have_no_race():
    # This ThreadSanitizer cannot start under the address randomisation of newer kernels.
    succeed("setarch", "--addr-no-randomize", program("ring_race"))
