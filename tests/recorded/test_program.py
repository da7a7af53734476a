"""The rules on causes inside the program, on the recordings of jobs.py."""

import re

import pytest
from harness import RECORDINGS, answer, kept, said


def program(name):
    return kept(f"program/{name}")


def example(name, rule):
    """Its first finding, which its fixed way does not have."""
    assert rule not in kept(f"examples/{name}-fixed").rules
    slow = kept(f"examples/{name}")
    return slow, slow.first(rule)


def test_gensim_fed_by_a_slow_iterator():
    slow, finding = example("word2vec", "serial-bottleneck")
    assert finding["summary"].startswith("`clean_data` (word2vec.py:")
    assert "gil" not in slow.rules + slow.noted


def test_gensim_from_proc_alone():
    slow = program("word2vec-from-proc")
    assert slow.first("serial-bottleneck")["summary"].startswith("The thread sets the pace")
    assert "gil" not in slow.rules
    assert "Python stacks" in slow.gaps


def test_python_threads():
    slow, finding = example("python_threads", "gil")
    assert (finding["basis"], slow.rules) == ("measured", ["gil"])
    assert "`evaluate` (python_threads.py:" in said(finding)
    assert program("python_threads-from-proc").first("gil")["basis"] == "modelled"


def test_a_vector_environment_whose_slow_worker_changes():
    slow, finding = example("vector_env-resets", "imbalance")
    assert "a different one each time" in finding["summary"]
    assert slow.report["efficiency"]["load_balance"] > 0.8
    assert slow.report["efficiency"]["communication_efficiency"] < 0.75


def test_a_vector_environment_whose_learner_dominates():
    slow, finding = example("vector_env-learner", "serial-bottleneck")
    assert finding["where"]["function"] == "update"
    assert "More than the 2 `serve` workers will not help" in finding["fix"]["text"]
    causes = answer("compare", f"{slow.path}-fixed", slow.path)["causes"]
    assert causes[0]["cause"] == "serial-bottleneck"


def test_a_data_loader_with_a_slow_dataset():
    _, finding = example("data_loader-decode", "serial-bottleneck")
    assert "`decode` (data_loader.py:" in finding["summary"]
    assert "num_workers" in finding["fix"]["text"]


def test_a_data_loader_that_restarts_its_workers():
    slow, finding = example("data_loader-restart", "worker-churn")
    assert finding["fix"]["text"].endswith("persistent_workers=True")
    assert len(slow.workers) == 2


@pytest.mark.parametrize(("pool", "option"), [("pool", "chunksize="), ("joblib", "batch_size=")])
def test_tiny_tasks(pool, option):
    slow, finding = example(f"tiny_tasks-{pool}", "communication")
    assert option in finding["fix"]["text"]
    assert "too-many-workers" not in slow.rules


def test_tiny_tasks_from_proc_alone():
    program("tiny_tasks-from-proc").first("communication")


def test_lammps_with_its_atoms_in_half_of_the_box():
    slow, fixed = kept("examples/half_box"), kept("examples/half_box-fixed")
    finding = slow.first("imbalance")
    assert slow.report["efficiency"]["load_balance"] < 0.6
    assert fixed.report["efficiency"]["load_balance"] > 0.8
    assert "always rank 0" in finding["summary"]
    assert "communication" not in slow.rules
    assert finding["fix"]["text"].splitlines()[-1].startswith("balance ")


def test_mpi4py_started_by_the_other_mpis_launcher():
    assert example("mpi_gradients", "duplicated-job")[1]["speedup"]["high"] <= 2.2


def test_separate_runs_of_one_rank_are_no_duplicates():
    recorded = program("two-launches")
    assert "duplicated-job" not in recorded.rules + recorded.noted


def test_mpi_on_tcp():
    assert "self,vader" in example("halo", "slow-transport")[1]["fix"]["command"]


def test_flushing_at_every_step():
    _, finding = example("checkpoints", "slow-io")
    assert "for storage, on /opt (" in finding["summary"]
    assert "checkpoint.bin" in said(finding)


def test_an_oom_kill():
    [finding] = program("oom-kill").report["findings"]
    assert finding["rule"] == "memory-pressure"
    assert (finding["lost_s"], finding["speedup"]) == (None, None)
    assert "limits it to 100 MB" in said(finding)


def test_a_mapped_file_that_does_not_fit():
    recorded = program("mapped-file")
    assert "memory-pressure" in recorded.rules
    assert "limits it to 40 MB" in said(recorded.about("memory-pressure"))


@pytest.mark.parametrize("name", ["plain-kill", "short-long", "long-short"])
def test_a_plain_kill_and_serial_programs_in_a_row_have_no_finding(name):
    assert program(name).rules == []


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("slow-import", "startup", "Importing heavy took"),
        ("restarts", "worker-churn", "first runs `make_world`"),
        ("one-long-task", "imbalance", "which is always worker"),
        ("uneven-simulators", "imbalance", "a different one each time"),
        ("meeting-at-the-end", "imbalance", "always rank 1"),
        ("producer-process", "serial-bottleneck", "the 3 `consume` workers wait"),
        ("sleeping-producer", "serial-bottleneck", "`fetch` (job.py:"),
        ("one-sleeping-loader", "serial-bottleneck", "`fetch` (job.py:"),
        ("two-sleeping-loaders", "slow-stage", "`fetch` (job.py:"),
        ("native-producer", "serial-bottleneck", "`physics::collide` (hot.cpp:"),
        ("openmp-serial", "serial-bottleneck", "`physics::collide` (hot.cpp:"),
        ("slow-root", "serial-bottleneck", "It runs in rank 0"),
        ("serial-before-mpirun", "serial-bottleneck", "`physics::collide` (hot.cpp:"),
        ("joined-at-once", "taking-turns", "4 processes run one after another"),
    ],
)
def test_one_cause_gives_one_finding(name, rule, words):
    recorded = program(name)
    assert words in said(recorded.first(rule))
    assert recorded.rules == [rule]


def test_loaders_that_fill_the_cpus_set_the_pace_and_are_no_finding():
    recorded = program("two-busy-loaders")
    assert (recorded.rules, recorded.report["sets_pace"]["function"]) == ([], "fetch")


def test_rendering_is_a_finding_unless_it_is_rare():
    assert "MUJOCO_GL=osmesa" in said(program("renders").first("software-rendering"))
    assert "software-rendering" not in program("renders-rarely").rules


@pytest.mark.parametrize("name", sorted(f.name for f in (RECORDINGS / "near-misses").iterdir()))
def test_near_misses(name):
    recorded = kept(f"near-misses/{name}")
    assert recorded.rules == []


def test_a_librarys_learner_is_split_into_its_parts():
    finding = program("library-learner").first("serial-bottleneck")
    assert re.search(r"`learn` spent about \d+% in `update` and \d+% in `evaluate`", said(finding))


def test_workers_that_take_turns():
    assert "apply_async" in program("taking-turns").first("taking-turns")["fix"]["text"]


def test_a_job_that_only_waits_gets_no_all_clear():
    text = " ".join(program("only-sleeps").text().split())
    assert "were blocked" in text
    assert "nothing worth fixing" not in text


def test_spinning_in_openmp_is_told_from_work():
    uneven = program("openmp-uneven")
    ledger = uneven.report["ledger"]
    assert uneven.sql("SELECT spinning_inferred FROM run") == [(0,)]
    # One thread has a quarter of the other's work.
    on_cpu_s = ledger["spinning_s"] + ledger["working_s"]
    assert ledger["spinning_s"] / on_cpu_s == pytest.approx(3 / 8, abs=0.12)
    assert "schedule(dynamic)" in uneven.first("imbalance")["fix"]["text"]


def test_a_straggler_that_changes():
    recorded = program("changing-straggler")
    assert "a different one each time" in recorded.first("imbalance")["summary"]
    efficiency = recorded.report["efficiency"]
    assert efficiency["load_balance"] > 0.9
    assert efficiency["communication_efficiency"] == pytest.approx(0.5, abs=0.1)
    assert efficiency["parallel_efficiency"] == pytest.approx(
        efficiency["load_balance"] * efficiency["communication_efficiency"]
    )


def test_large_messages_with_nobody_late():
    finding = program("large-messages").first("communication")
    assert "16 MB at a time" in finding["evidence"][0]
    assert "MPI_Allreduce in `step_once`" in finding["evidence"][1]


def test_a_rank_that_is_late_because_it_shares_a_core():
    recorded = program("shared-core")
    late = recorded.report["late_workers"][0]
    other = {"rank 1": "rank 2", "rank 2": "rank 1"}[late["worker"]]
    assert late["cause"] == "shared-cpu"
    assert late["reason"].startswith(f"it shared a core with {other}")
    assert "imbalance" not in recorded.rules
    assert recorded.report["efficiency"]["cpu_availability"] < 0.8


def test_modules_on_a_slow_disk_get_no_advice_on_writing():
    advice = kept("program/cold-imports").first("slow-io")["fix"]["text"]
    assert "loading its modules" in advice
    assert "flush" not in advice
