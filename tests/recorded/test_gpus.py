"""Jobs that ran on one H100, beside 16 cores.

spin, sleep, queue  CUDA C++ that waits for each kernel in those ways, or only in a full queue
starved             the same with `boundary`, which computes for far longer than the kernel
overlap             PyTorch; `decode` takes most of each step's CPU time, while the GPU works
loader, copies      PyTorch; a DataLoader without workers, and a large copy in each step
actors              eight processes, each of which asks a small policy about one observation
late-rank           two ranks of NCCL, of which the second decodes ten times as much
jax, cupy           large matrix products, whose result is read in each step
"""

import pytest
from harness import answer, kept, said

OF_THE_START = {"startup", "slow-io"}


def on_gpu(name):
    return kept(f"gpus/{name}")


def gain(recorded, *question):
    return answer("predict", recorded.path, *question)["speedup"]["expected"]


@pytest.mark.parametrize("name", ["spin", "sleep", "queue", "overlap", "actors", "jax", "cupy"])
def test_a_busy_gpu_sets_the_pace_however_the_job_waits_for_it(name):
    recorded = on_gpu(name)
    assert (set(recorded.rules) - OF_THE_START, recorded.noted) == (set(), ["busy-device"])
    assert gain(recorded, "--cpus", 64) < 1.05


@pytest.mark.parametrize("name", ["spin", "sleep", "queue", "cupy"])
def test_those_waits_are_for_the_device(name):
    recorded = on_gpu(name)
    [(waited_s,)] = recorded.sql("SELECT total(waited_s) FROM wait_edges WHERE through = 'device'")
    assert waited_s > 0.6 * recorded.report["run"]["wall_s"]


def test_work_that_is_hidden_behind_the_gpus_gains_nothing():
    assert gain(on_gpu("overlap"), "--faster", "decode=4") < 1.03


def test_a_function_that_waits_for_the_gpu_gains_with_it():
    assert gain(on_gpu("sleep"), "--faster", "main=2") == pytest.approx(2, rel=0.1)


def test_cudas_runtime_in_a_program_is_not_the_users_code():
    note = on_gpu("spin").about("busy-device")
    assert note["where"]["function"] == "main"
    assert "calling `cudaDeviceSynchronize`" in said(note)


def test_more_actors_on_one_gpu_gain_nothing():
    """One process alone took 5,600 steps a second, and these eight 3,400 together."""
    recorded = on_gpu("actors")
    assert "8 processes take turns" in said(recorded.about("busy-device"))
    assert gain(recorded, "--workers", 16) < 1.1


@pytest.mark.parametrize(
    ("name", "function", "advice"),
    [
        ("starved", "boundary", "move it"),
        ("loader", "decode", "DataLoader"),
        ("copies", "main", "pinned"),
    ],
)
def test_an_idle_gpu(name, function, advice):
    finding = on_gpu(name).about("idle-device")
    assert finding["where"]["function"] == function
    assert advice in finding["fix"]["text"]


def test_a_gpu_that_waits_for_a_late_rank_is_not_busy():
    recorded = on_gpu("late-rank")
    assert recorded.noted == []
    assert "always rank 1, in `decode`" in recorded.about("imbalance")["summary"]
    waits = "SELECT total(waited_s) FROM wait_edges WHERE through = 'device' AND waits_for = role"
    assert recorded.sql(waits)[0][0] == pytest.approx(4.7, rel=0.1)


@pytest.mark.parametrize("name", ["sleep", "overlap", "loader"])
def test_the_drivers_threads_and_an_unused_blas_pool_are_no_roles(name):
    recorded = on_gpu(name)
    assert (len(recorded.workers), recorded.sql("SELECT count(*) FROM roles")) == (1, [(1,)])


def test_what_a_thread_imports_before_its_team_works_is_not_in_the_steps():
    """The imports end after 7.7 s."""
    assert on_gpu("loader").about("startup")["lost_s"] < 7.7
