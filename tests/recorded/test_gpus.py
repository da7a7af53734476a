"""Jobs that ran on one H100, beside 16 cores. tests/fixtures/record-gpus has their commands."""

import pytest
from harness import answer, kept, said


def on_gpu(name):
    return kept(f"gpus/{name}")


def gain(recorded, *question):
    return answer("predict", recorded.path, *question)["speedup"]["expected"]


@pytest.mark.parametrize(
    "name", ["spin", "sleep", "queue", "overlap", "actors", "with_jax", "with_cupy"]
)
def test_a_busy_gpu_sets_the_pace_however_the_job_waits_for_it(name):
    recorded = on_gpu(name)
    assert (recorded.rules, recorded.noted) == ([], ["busy-device"])
    assert gain(recorded, "--cpus", 64) < 1.05


@pytest.mark.parametrize("name", ["spin", "sleep", "queue", "with_cupy"])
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
    recorded = on_gpu("actors")
    assert "8 processes take turns" in said(recorded.about("busy-device"))
    # Only their start could be shared.
    assert gain(recorded, "--workers", 16) < 1.2


@pytest.mark.parametrize(
    ("name", "function", "advice"),
    [
        ("starved", "set_boundary", "move it"),
        ("loader", "decode", "DataLoader"),
        ("copies", "copies", "pinned"),
    ],
)
def test_an_idle_gpu(name, function, advice):
    finding = on_gpu(name).about("idle-device")
    assert finding["where"]["function"] == function
    assert advice in finding["fix"]["text"]


def test_a_gpu_that_waits_for_a_late_rank_is_not_busy():
    recorded = on_gpu("late_rank")
    assert recorded.noted == []
    assert "always rank 1, in `decode`" in recorded.about("imbalance")["summary"]
    waits = "SELECT total(waited_s) FROM wait_edges WHERE through = 'device' AND waits_for = role"
    [(all_s,)] = recorded.sql(waits.partition(" AND")[0])
    assert recorded.sql(waits)[0][0] > 0.8 * all_s > 0


@pytest.mark.parametrize("name", ["sleep", "with_cupy", "copies"])
def test_the_drivers_threads_and_an_unused_blas_pool_are_no_roles(name):
    recorded = on_gpu(name)
    assert (len(recorded.workers), recorded.sql("SELECT count(*) FROM roles")) == (1, [(1,)])


def test_what_a_thread_imports_before_its_team_works_is_not_in_the_steps():
    recorded = on_gpu("loader")
    [(start_s,)] = recorded.sql("SELECT min(start_s) FROM pace_windows")
    [(lost_s,)] = recorded.sql("SELECT lost_s FROM losses WHERE rule = 'startup'")
    assert lost_s < start_s


def test_reading_back_from_an_idle_gpu_is_no_wait_for_its_work():
    """Fixed, its loop took 0.34 s instead of 10.5 s."""
    recorded = on_gpu("burgers_flow")
    finding, wall_s = recorded.first("idle-device"), recorded.report["run"]["wall_s"]
    assert finding["where"]["function"] == "stable_timestep"
    assert finding["speedup"]["high"] > wall_s / (wall_s - 10.5 + 0.34)


def test_a_compilers_threads_are_not_told_to_share_their_work():
    assert "Compiling" in said(on_gpu("pendulum_sysid").first("startup"))


def test_compiling_for_each_shape_gains_what_padding_did():
    finding = on_gpu("pendulum_sysid").first("startup")
    assert "one shape" in finding["fix"]["text"]
    assert finding["speedup"]["low"] < 2.6 < finding["speedup"]["high"]


def test_a_loader_gets_one_number_of_workers():
    assert "idle-cores" not in on_gpu("loader").noted


def test_cythons_names_are_as_they_were_written():
    assert "calling `cupy._core.core._ndarray_base.__float__`" in said(
        on_gpu("with_cupy").about("busy-device")
    )
