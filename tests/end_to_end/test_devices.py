"""Rendering is real. NVML, CUDA and NCCL are stand-ins, and of Ascend there are only settings.

tests/recorded/test_gpus.py has recordings from a real GPU.
"""

import json
from pathlib import Path

import pytest
from harness import (
    EXAMPLES,
    PROGRAMS,
    PYTHON,
    SOURCES,
    Run,
    answer,
    batch,
    need,
    need_cluster,
    need_two_cpus,
    program,
    record,
    run,
    said,
)

FEEDS = [PYTHON, SOURCES / "feeds_device.py", PROGRAMS / "stand_in/libnccl.so.2"]
# Each worker joins the GPU that its argument names, and then computes.
ON_GPUS = """if True:
    import os, sys, time
    for gpu in sys.argv[1:]:
        if os.fork() == 0:
            open(f"gpus/{gpu}/{os.getpid()}", "w").close()
            end = time.monotonic() + 2
            while time.monotonic() < end:
                pass
            os._exit(0)
    for gpu in sys.argv[1:]:
        os.wait()"""


def with_gpus(count, **more):
    for gpu in range(count):
        Path(f"gpus/{gpu}").mkdir(parents=True)
    return {"LD_LIBRARY_PATH": PROGRAMS / "stand_in", "STAND_IN_GPUS": Path.cwd() / "gpus", **more}


def test_two_workers_on_one_of_two_gpus():
    need_two_cpus()
    recorded = record(PYTHON, "-c", ON_GPUS, 1, 1, env=with_gpus(2))
    finding = recorded.about("shared-device")
    assert "share GPU 1 while 1 other GPU sits idle" in finding["summary"]
    assert [worker["devices"] for worker in recorded.workers] == [["GPU 1"], ["GPU 1"]]
    assert recorded.report["setup"]["GPUs"] == "2 x Stand-in GPU"
    peaks = recorded.sql("SELECT max(busy_percent), max(used_bytes) FROM gpu_samples GROUP BY gpu")
    assert peaks == [(0, 0), (95, 2 << 30)]
    assert ("gpu busy",) in recorded.sql("SELECT name FROM tracks")


@pytest.mark.parametrize(
    ("gpus", "used", "settings"),
    [(2, (0, 1), {}), (1, (0, 0), {}), (2, (0, 0), {"CUDA_VISIBLE_DEVICES": "0"})],
    ids=["one each", "there is no other", "the other is not the job's"],
)
def test_gpus_that_are_used_as_well_as_they_can_be(gpus, used, settings):
    recorded = record(PYTHON, "-c", ON_GPUS, *used, env=with_gpus(gpus, **settings))
    assert [worker["devices"] for worker in recorded.workers] == [[f"GPU {each}"] for each in used]
    assert "shared-device" not in recorded.rules + recorded.noted


def test_entries_of_32_bytes_and_instances_of_one_gpu():
    need_two_cpus()
    env = with_gpus(2)
    for more in ({"STAND_IN_FAULT": "long-entries"}, {"STAND_IN_MIG": 1}):
        recorded = record(PYTHON, "-c", ON_GPUS, 1, 1, env=env | more)
        first, second = [worker["devices"] for worker in recorded.workers]
        assert (len(first), first) == (1, second)
        assert "1 other GPU sits idle" in recorded.about("shared-device")["summary"]


def test_steps_that_each_call_their_gpu_0():
    need_cluster()
    Path("worker.py").write_text(ON_GPUS)
    step = f"STAND_IN_FIRST=$gpu srun -n 1 --exact {PYTHON} worker.py $gpu"
    batch(
        "-n 2",
        f"perfwrap -o run bash -c 'for gpu in 0 1; do {step} & done; wait'",
        env=with_gpus(2),
    )
    recorded = Run("run")
    assert sorted(worker["devices"] for worker in recorded.workers) == [["GPU 0"], ["GPU 1"]]
    assert "shared-device" not in recorded.rules + recorded.noted


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("crash", "NVML crashed"),
        ("hang", "the job ended before NVML answered"),
        ("no-driver", None),
    ],
)
def test_a_broken_driver_costs_only_the_gpu_samples(fault, reason):
    recorded = record(program("pool"), "fork", 2, 1.5, env=with_gpus(1, STAND_IN_FAULT=fault))
    assert (len(recorded.workers), recorded.report["run"]["complete"]) == (2, True)
    assert recorded.gaps.get("the use of GPUs") == reason


def test_an_idle_gpu_names_what_the_cpu_does_meanwhile():
    env = with_gpus(1)
    starved = record(*FEEDS, 20, 80, env=env | {"STAND_IN_PERCENT": 20}).first("idle-device")
    assert "GPU 0 is idle 80% of the time, while the CPU runs `decode`" in starved["summary"]
    assert starved["speedup"]["expected"] < 5.5
    # The load may be that of another program, for which the first run's process now stands.
    assert "busy-device" not in record(*FEEDS, 20, 4, env=env).noted


def test_a_thread_in_the_driver_waits_however_hard_it_spins():
    env = with_gpus(1)
    fed = record(*FEEDS, 80, 4, env=env)
    assert (fed.rules, fed.noted) == ([], ["busy-device"]), fed.text()
    # NVML gives no load for a MIG instance.
    on_mig = record(*FEEDS, 80, 4, env=env | {"STAND_IN_MIG": 1})
    assert "The GPU's work for `train`" in " ".join(on_mig.text().split())
    [(waited_s,)] = fed.sql("SELECT sum(waited_s) FROM wait_edges WHERE through = 'device'")
    assert waited_s == pytest.approx(2, rel=0.2)


def test_the_late_rank_of_a_collective_on_gpus_and_its_transfer():
    need_two_cpus()
    ranks = [
        "sh",
        "-c",
        'for r in 0 1; do RANK=$r LOCAL_RANK=$r WORLD_SIZE=2 "$@" & done; wait',
        "-",
    ]
    # The first rank's GPU is busy with waiting for the second.
    recorded = record(*ranks, *FEEDS, 30, 10, 90, env=with_gpus(2, STAND_IN_PERCENT="92,25"))
    assert "busy-device" not in recorded.noted
    assert "always rank 1, in `decode`" in recorded.first("imbalance")["summary"]
    waits = "SELECT waits_for IS NOT NULL, sum(waited_s) FROM wait_edges WHERE through = 'device'"
    assert dict(recorded.sql(f"{waits} GROUP BY 1")) == pytest.approx({0: 1.5, 1: 2}, rel=0.3)


@pytest.mark.full
def test_an_idle_gpu_waits_for_its_loader():
    need(run(PYTHON, "-c", "import torch").returncode == 0, "torch is not installed")
    learner = ["sh", "-c", 'touch gpus/0/$$; exec "$@"', "-", PYTHON, EXAMPLES / "data_loader.py"]
    finding = record(*learner, "decode", env=with_gpus(1, STAND_IN_PERCENT=7)).first("idle-device")
    assert "GPU 0 is idle 93% of the time, while the CPU runs `decode`" in finding["summary"]
    assert "num_workers" in finding["fix"]["text"]


@pytest.mark.usefixtures("stand_in_srun")
def test_check_lists_the_gpus():
    env = with_gpus(2)
    facts = answer("check", env=env)["nodes"][0]["facts"]
    assert facts["Accelerators"] == "2 x Stand-in GPU (16 GB)"


def test_software_rendering():
    slow = record(program("renders"), 60, 1, env={"MUJOCO_GL": "osmesa"})
    assert "MUJOCO_GL=osmesa" in said(slow.about("software-rendering"))


def test_a_debug_setting_of_a_worker():
    pool = [program("pool"), "fork", 2, 0.4]
    recorded = record("env", "CUDA_LAUNCH_BLOCKING=1", "NCCL_DEBUG=INFO", *pool)
    note = recorded.about("debug-left-on")
    assert note["fix"]["text"].endswith("unset CUDA_LAUNCH_BLOCKING")
    assert "NCCL_DEBUG" not in said(note)
    assert "debug-left-on" not in record(*pool, env={"CUDA_LAUNCH_BLOCKING": 0}).noted


def ascend_job(table, ranks, settings=""):
    Path("table.json").write_text(json.dumps(table))
    worker = f"RANK_ID=$r {settings} {program('pool')} threads 1 0.6"
    env = {"JOB_ID": 10087, "RANK_SIZE": 2, "RANK_TABLE_FILE": Path.cwd() / "table.json"}
    return record("sh", "-c", f"for r in {ranks}; do {worker} & done; wait", env=env)


def test_ascend_workers_without_a_device_land_on_the_first():
    table = {"server_list": [{"device": [{"rank_id": "0"}, {"rank_id": "1"}]}]}
    recorded = ascend_job(table, "0 1")
    assert [(each["name"], each["devices"]) for each in recorded.workers] == [
        ("rank 0", ["NPU 0"]),
        ("rank 1", ["NPU 0"]),
    ]
    assert "neither ASCEND_DEVICE_ID nor DEVICE_ID" in said(recorded.about("shared-device"))
    assert not {"launch-refused", "slow-transport"} & set(recorded.noted)
    on_pcie = ascend_job(table, "0 1", "HCCL_INTRA_PCIE_ENABLE=1")
    assert "HCCL_INTRA_ROCE_ENABLE=1" in on_pcie.about("slow-transport")["fix"]["text"]

    spread = ascend_job(
        table, "0 1", "DEVICE_ID=$r HCCL_INTRA_ROCE_ENABLE=1 TE_PARALLEL_COMPILER=1"
    )
    assert not {"shared-device", "slow-transport", "nested-threads"} & set(spread.noted)


def test_ascend_workers_named_by_pod_and_a_table_that_disagrees():
    pods = [{"pod_name": name, "devices": [{"device_id": "0"}]} for name in ("a", "b", "c")]
    recorded = ascend_job(
        {"group_list": [{"instance_list": pods}]}, "b a", "TE_PARALLEL_COMPILER=9999"
    )
    assert [each["name"] for each in recorded.workers] == ["rank a", "rank b"]
    assert "lists 3 devices, but RANK_SIZE is 2" in said(recorded.about("launch-refused"))
    assert "TE_PARALLEL_COMPILER is 9999" in said(recorded.about("nested-threads"))
