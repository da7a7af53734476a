"""The rules on where a job runs, and the comparison of runs, on the recordings of jobs.py."""

import shutil

import pytest
from harness import PERFWRAP, compared, kept, said, succeed


def placement(name):
    return kept(f"placement/{name}")


@pytest.mark.parametrize(
    "name", ["healthy", "pinned-team", "quota-not-reached", "neighbour-on-spare-cpu"]
)
def test_a_healthy_job_has_no_finding(name):
    assert placement(name).rules == []


def test_a_healthy_job_is_told_so():
    assert "Found nothing worth fixing" in placement("healthy").text()


@pytest.mark.parametrize(
    ("name", "variable"),
    [
        ("numpy_pool", "OPENBLAS_NUM_THREADS"),
        ("octave_pool", "OPENBLAS_NUM_THREADS"),
        ("openmp_pool-nested", "OMP_NUM_THREADS"),
    ],
)
def test_a_thread_pool_in_each_process(name, variable):
    slow, fixed = kept(f"examples/{name}"), kept(f"examples/{name}-fixed")
    assert slow.first("nested-threads")["fix"]["env"] == {variable: "1"}
    assert len(slow.workers) == 2
    assert "nested-threads" not in fixed.rules + fixed.noted


def test_openmp_in_a_thread_pool():
    recorded = placement("inner-teams")
    assert len(recorded.workers) == 2
    assert recorded.about("nested-threads")["fix"]["env"].keys() == {"OMP_NUM_THREADS"}
    assert set(recorded.rules) <= {"nested-threads"}


def test_an_executor_is_advised_in_its_own_words():
    fix = placement("executor").about("too-many-workers")["fix"]
    assert fix["text"].splitlines()[-1] == "max_workers=2"


@pytest.mark.parametrize(
    ("name", "causes"),
    [
        ("examples/cartpole", ["set the mask to CPU 0, as its options asked"]),
        ("examples/rollout_pool", ["as Open MPI does by default", "inherited"]),
        ("examples/openmp_pool-pinned", ["libgomp", "inherited"]),
        ("placement/hydra", ["mpiexec.mpich set the mask"]),
        ("placement/two-mpiruns", ["2 launchers"]),
    ],
)
def test_who_set_the_mask_is_named(name, causes):
    finding = kept(name).first("binding")
    assert [cause for cause in causes if cause not in said(finding)] == []
    assert "binding" not in kept(f"{name}-fixed").rules


def test_two_launchers_each_have_a_rank_0():
    assert [each["name"] for each in placement("two-mpiruns").workers] == ["rank 0", "rank 0 (2)"]


@pytest.mark.parametrize(
    ("name", "cause"), [("taskset-inside", "taskset set"), ("taskset-outside", "perfwrap itself")]
)
def test_taskset(name, cause):
    finding = placement(name).first("binding")
    assert cause in said(finding)
    assert finding["speedup"]["expected"] == pytest.approx(2, abs=0.3)


def test_one_pinned_worker_is_no_binding():
    recorded = placement("pinned-worker")
    assert (recorded.rules, recorded.noted) == ([], ["idle-cores"])
    assert "taskset" in said(recorded.report["notes"][0])


def test_a_static_pool_is_judged_from_proc_alone():
    recorded = placement("static")
    recorded.first("binding")
    assert [worker["mpi_s"] for worker in recorded.workers] == [None, None]


def test_a_cpu_quota():
    recorded = placement("quota")
    assert "0.8 CPUs" in recorded.first("cpu-quota")["summary"]
    assert not {"binding", "outside-load", "too-many-workers"} & set(recorded.rules)


def test_busy_neighbours():
    assert said(placement("neighbours").first("outside-load")).count(", yours) used") == 2


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_twice_as_many_spinning_ranks_as_cores(library):
    assert "2" in placement(f"spinning-{library}").first("too-many-workers")["fix"]["command"][:3]
    fixed = placement(f"spinning-{library}-fixed")
    assert len(fixed.workers) == 2
    assert "too-many-workers" not in fixed.rules + fixed.noted


def test_one_worker_too_many_in_lockstep():
    placement("lockstep-of-three").first("too-many-workers")


def test_independent_workers_that_take_turns_lose_nothing():
    recorded = placement("six-independent")
    assert (recorded.rules, recorded.noted) == ([], ["too-many-workers"])


def test_matlab_workers_are_named_and_advised_in_matlabs_words():
    recorded = placement("matlab")
    assert [each["name"] for each in recorded.workers] == [f"MATLAB worker {n}" for n in "1234"]
    assert "parpool(c, 2)" in recorded.report["notes"][0]["fix"]["text"]


def test_a_serial_program_gets_a_note():
    recorded = placement("serial")
    assert (recorded.rules, recorded.noted) == ([], ["idle-cores"])
    assert "lost_s" not in recorded.report["notes"][0]


def test_a_short_run_is_not_judged():
    recorded = placement("too-short")
    assert recorded.sql("SELECT rules_judged FROM run") == [(0,)]
    assert "nothing worth fixing" not in recorded.text()


def test_the_cause_comes_first_in_both_directions_from_two_files_alone():
    free, crowded = placement("lockstep"), placement("lockstep-crowded")
    for name, recorded in (("a.db", free), ("b.db", crowded)):
        shutil.copy(recorded.path / "report.db", name)
        shutil.rmtree(recorded.path)
    forward, backward = compared("a.db", "b.db"), compared("b.db", "a.db")
    assert forward["causes"][0]["cause"] == backward["causes"][0]["cause"] == "binding"
    assert forward["difference_s"] == -backward["difference_s"]
    masks = {each["name"]: each["b"] for each in forward["setup"]}["Masks"]
    assert masks == "2 on CPU 0"
    text = succeed(PERFWRAP, "compare", "a.db", "b.db").stdout
    assert all(
        words in text for words in ("binding", "unexplained", "Equal work is assumed", masks)
    )
    assert max(map(len, text.splitlines())) <= 80

    same = compared("a.db", "a.db")
    assert (same["difference_s"], same["causes"], same["same"], same["setup"]) == (0, [], True, [])
    wall_s = free.report["run"]["wall_s"]
    steps_s = free.report["pace"]["end_s"] - free.report["pace"]["start_s"]
    assert compared("a.db", "a.db", "--work", "1,2")["difference_s"] == pytest.approx(-steps_s / 2)

    typed = compared("--baseline-seconds", wall_s, "--baseline-workers", 2, "b.db")
    assert typed["difference_s"] == pytest.approx(forward["difference_s"])
    assert typed["causes"][0]["cause"] == "binding"
    assert "cannot be known" in typed["warnings"][0]


def test_two_runs_of_one_job_are_the_same():
    first, second = placement("healthy").path, placement("healthy-again").path
    assert compared(first, second)["same"]
    assert "are the same" in succeed(PERFWRAP, "compare", first, second).stdout


def test_a_quota_and_a_straggler_are_both_found_and_charged_once():
    healthy, slow = placement("even-tasks"), placement("quota-and-straggler")
    assert sorted(slow.rules) == ["cpu-quota", "imbalance"]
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
    result = compared(kept("examples/openmp_pool-nested-fixed").path, kept("guests/cpu-bind").path)
    setup = {each["name"]: each for each in result["setup"]}
    assert {"CPU", "Each node", "Masks", "Launcher", "Slurm request", "Workers"} <= set(setup)
    assert setup["Thread settings"]["a"] == "OMP_NUM_THREADS=1"
    assert {"binding", "parallelism"} <= set(result["by_cause"])
