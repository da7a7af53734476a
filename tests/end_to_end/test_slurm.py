"""Under a real Slurm, whose nodes share this machine's CPUs."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CPUS,
    PERFWRAP,
    PYTHON,
    ROOT,
    UNTIL_IDLE,
    Run,
    answer,
    batch,
    expected_profile,
    need,
    need_cluster,
    on_cluster,
    parsed,
    program,
    run,
    sandbox,
    succeed,
)


@pytest.fixture(autouse=True)
def _cluster():
    need_cluster()


def assert_four_ranks_on_two_nodes(recorded):
    assert recorded.profile() == expected_profile()
    assert [worker["host"] for worker in recorded.workers] == ["node1", "node1", "node2", "node2"]
    assert recorded.report["run"]["complete"], recorded.text()


def test_counts_are_exact_to_the_last_call_on_two_nodes():
    counts = program("mpi_counts_openmpi")
    result = on_cluster(
        f"perfwrap -o run srun -N 2 -n 4 --ntasks-per-node 2 -O --mpi=pmix {counts} messages\n"
        "srun -N 2 ls /dev/shm",
        nodes=2,
    )
    recorded = Run("run")
    assert_four_ranks_on_two_nodes(recorded)
    assert len(list(Path("run/spool").iterdir())) == 4  # the launcher's, and one for each node
    assert recorded.sql("SELECT host FROM nodes WHERE NOT has_workers") == [("login",)]
    assert "perfwrap" not in result.stdout


@pytest.mark.parametrize(
    "line",
    [
        "sh -c 'srun -O --mpi=pmix sh -c \"{openmpi} messages; true\"'",
        "mpirun.openmpi --oversubscribe --map-by ppr:2:node {openmpi} messages",
    ],
    ids=["srun in a script", "mpirun"],
)
def test_counts_are_exact_from_a_batch_script(line):
    line = line.format(openmpi=program("mpi_counts_openmpi"))
    batch("-N 2 --ntasks-per-node 2 -O", f"perfwrap -o run {line}", nodes=2)
    assert_four_ranks_on_two_nodes(Run("run"))


def test_srun_crowds_a_pool_and_the_printed_fix_frees_it():
    job = f"srun -c 1 --cpu-bind=threads {program('pool')} matlab 2 2"
    paste = "perfwrap query slow 'SELECT fix_paste FROM findings LIMIT 1' | tail -n 1"
    batch(f"-n 1 -c {len(CPUS)}", f'perfwrap -o slow {job} && eval "perfwrap -o fixed $({paste})"')
    slow = Run("slow")
    assert f"--cpus-per-task={len(CPUS)}" in slow.first("binding")["fix"]["command"]
    assert "binding" not in Run("fixed").rules


@pytest.mark.full
def test_verify_runs_the_fix_from_a_batch_script():
    job = f"srun -c 1 --cpu-bind=threads {program('pool')} matlab 2 1"
    batch(f"-n 1 -c {len(CPUS)}", f"perfwrap -o slow {job} && perfwrap verify slow --yes -o fixed")
    assert "no binding finding" in " ".join(Path("job.out").read_text().split())
    outside = run(PERFWRAP, "verify", "slow", text_in="n\n").stderr
    assert "inside a Slurm job, and this is not" in outside


@pytest.mark.full
def test_a_sweep_around_srun_outlives_a_request_that_is_refused():
    job = f"srun --immediate=5 -n {{workers}} --mpi=pmix {program('mpi_steps_openmpi')} 50 20"
    on_cluster(f"perfwrap sweep -o sweep --workers 1,999,2 -- {job} || echo $? >status")
    points = answer("report", "sweep")["points"]
    assert [(point["workers"], point["cpus"]) for point in points] == [(1, 1), (2, 2), (999, None)]
    assert int(Path("status").read_text()) == points[2]["runs"][0]["exit_status"]


def test_cpus_that_slurm_did_not_give_are_not_the_jobs():
    twins = Path(f"/sys/devices/system/cpu/cpu{CPUS[0]}/topology/thread_siblings_list").read_text()
    need(twins.strip().isdigit(), "Slurm gives whole cores of two hyperthreads here")
    on_cluster(f"perfwrap -o run srun -n 1 -c 1 --cpu-bind=threads {program('pool')} fork 2 1.5")
    recorded = Run("run")
    assert recorded.rules == []
    assert "--cpus-per-task=2" in recorded.report["notes"][0]["fix"]["text"]


def test_requested_cores_that_idle_are_a_finding():
    on_cluster(f"perfwrap -o run srun -n 1 -c {len(CPUS)} {program('pool')} fork 1 1.5")
    assert Run("run").first("idle-cores")["basis"] == "upper_bound"


def test_tasks_without_mpi_and_one_that_fails():
    task = f"{program('pool')} threads 1 0.5; exit $SLURM_PROCID"
    result = on_cluster(f"perfwrap -q -o run srun -N 2 sh -c '{task}' || echo status $?", nodes=2)
    assert result.stdout == "status 1\n"
    assert [(w["name"], w["host"]) for w in Run("run").workers] == [
        ("task 0", "node1"),
        ("task 1", "node2"),
    ]


@pytest.mark.parametrize("pattern", ["allreduce", pytest.param("ring", marks=pytest.mark.full)])
def test_waits_across_nodes_whose_clocks_differ_and_drift(pattern):
    """Node 2 is 3 s ahead and gains 2 ms a second, against waits of 5 ms."""
    skew = f"[ $SLURM_PROCID = 0 ] || export LD_PRELOAD={program('libskewed_clock.so')}:$PRELOAD"
    Path("task").write_text(
        f"#!/bin/bash\nexport LD_PRELOAD=$PRELOAD\n{skew}\n"
        f"exec taskset -c $((SLURM_PROCID ? {CPUS[1]} : {CPUS[0]})) "
        f"{program('mpi_waits_openmpi')} {pattern} -1 600 5\n"
    )
    # The agent must start with the skewed clock, so the task loads perfwrap only once that is set.
    start = "PRELOAD=$LD_PRELOAD LD_PRELOAD= exec srun -N 2 --mpi=pmix bash task"
    on_cluster(f"perfwrap -o run sh -c '{start}'", nodes=2)
    recorded = Run("run")
    [(node, drift_ppm, error_ns)] = recorded.sql(
        "SELECT host, drift_ppm, error_ns FROM clocks JOIN nodes ON id = node"
    )
    assert drift_ppm == pytest.approx(-2000 if node == "node2" else 2000, abs=100)
    assert 0 < error_ns < 1_000_000
    # Each is late for 300 steps, and the other waits for as long as it was outside MPI.
    for rank, waiting_s, caused_s in recorded.sql(
        "SELECT rank, waiting_s, caused_s FROM mpi_waits"
    ):
        outside_s = recorded.report["efficiency"]["span_s"] - sum(
            recorded.sql(
                "SELECT waiting_s, transfer_s, unsplit_s FROM mpi_waits WHERE rank = ?", rank
            )[0]
        )
        assert caused_s == pytest.approx(outside_s, rel=0.1)
        assert waiting_s > 300 * 0.005 * 0.9
    assert "communication" not in recorded.rules


def test_a_pipeline_across_two_nodes_is_explained():
    job = ROOT / "tests/programs/waits/two_nodes.py"
    on_cluster(f"perfwrap -o run srun -N 2 -n 2 {PYTHON} -B {job}", nodes=2)
    recorded = Run("run")
    assert recorded.about("serial-bottleneck")["where"]["function"] == "learn"
    [longest, *_] = recorded.sql(
        "SELECT waiter.name, awaited.name, through, inferred FROM wait_edges "
        "JOIN roles AS waiter ON waiter.id = role JOIN roles AS awaited ON awaited.id = waits_for "
        "ORDER BY waited_s DESC"
    )
    assert longest == ("act", "train", "socket", 0)
    assert recorded.sql(
        "SELECT count(DISTINCT node) FROM role_threads JOIN threads ON threads.id = thread "
        "JOIN processes ON processes.id = process"
    ) == [(2,)]


def test_tasks_that_srun_did_not_introduce_to_each_other():
    job = f"srun -n 2 {program('mpi_steps_mpich')} 100 10"
    result = on_cluster(f"UCX_TLS=self,sm perfwrap -o run {job}")
    assert Run("run", result).first("duplicated-job")["fix"]["command"][:2] == [
        "srun",
        "--mpi=pmi2",
    ]


def test_lines_of_marks_from_tasks_on_two_nodes():
    mark = 'echo step 1 >>"$PERFWRAP_MARKS"; sleep 0.2; echo step 1 >>"$PERFWRAP_MARKS"'
    result = on_cluster(f"perfwrap -o run srun -N 2 sh -c '{mark}'; srun -N 2 ls /dev/shm", nodes=2)
    progress = Run("run").report["progress"]
    assert (progress["steps"], progress["work"]) == (2, 4)
    assert "perfwrap" not in result.stdout


def test_a_step_beside_the_batch_script_reads_each_line_once():
    batch("-n 1", """perfwrap -o run srun sh -c 'sleep 0.1; echo work 1 >>"$PERFWRAP_MARKS"'""")
    assert Run("run").report["progress"]["work"] == 1


def test_check_prints_alike_nodes_once():
    only_on_one = "[ $SLURMD_NODENAME = node3 ] && export CUDA_LAUNCH_BLOCKING=1"
    result = on_cluster(
        f"srun -N 3 -n 6 --cpu-bind=none sh -c '{only_on_one}; perfwrap check --format json'",
        nodes=3,
    )
    report = parsed("check", result.stdout)
    assert [nodes["hosts"] for nodes in report["nodes"]] == [["node1", "node2", "node3"]]
    problems = {each["rule"]: each["hosts"] for each in report["problems"]}
    assert problems["debug-left-on"] == ["node3"]
    assert os.listdir() == []


def test_check_and_sbatch_agree_on_what_is_refused():
    scripts = {
        "dash": "#!/bin/sh\n#SBATCH \u2013time=1\n",
        "crlf": "#!/bin/sh\r\n#SBATCH --time=1\r\n",
        "mark": "\ufeff#!/bin/sh\n",
        "word": "#!/bin/sh\n#SBATCH --time=1 one minute\n",
        "fine": "#!/bin/sh\n#SBATCH\t--time 1\t-c1# a comment\n#SBATCH -J 'a \u2013 b'\n",
    }
    for name, text in scripts.items():
        Path(name).write_bytes(text.encode() + b"true\n")
    verdicts = (
        "for tool in 'sbatch --test-only' 'perfwrap check'; do $tool $s >&2 && echo 0 || echo 1"
    )
    result = on_cluster(f"for s in {' '.join(scripts)}; do {verdicts}; done; done")
    assert result.stdout.split() == ["1"] * 8 + ["0"] * 2


@pytest.mark.parametrize(
    "line", [pytest.param("mpirun.openmpi -np 2", marks=pytest.mark.full), "srun -n 3"]
)
def test_a_launch_beyond_the_request_is_foreseen_and_found(line):
    batch("-n 1 -c 2", f"perfwrap -o run {line} /bin/true || true")
    finding = Run("run").about("launch-refused")
    foreseen = parsed("check", on_cluster("perfwrap check job.sh --format json || true").stdout)
    [problem] = [each for each in foreseen["problems"] if each["rule"] == "launch-refused"]
    assert problem["summary"].split(". ")[1] == finding["summary"].split(". ")[1]
    if "mpirun" in line:
        batch(finding["fix"]["text"].split("#SBATCH ")[1], f"{line} /bin/true")


def test_ranks_in_containers_on_two_nodes():
    rank = " ".join([*sandbox(), str(program("mpi_counts_openmpi")), "messages"])
    on_cluster(f"perfwrap -o run srun -N 2 -n 4 --ntasks-per-node 2 -O --mpi=pmix {rank}", nodes=2)
    assert_four_ranks_on_two_nodes(Run("run"))


def test_a_node_that_cannot_see_the_run_folder_is_named():
    Path("apart").mkdir()
    result = on_cluster(
        "srun -w node2 mount -t tmpfs tmpfs $PWD/apart\n"
        f"perfwrap -o apart/run srun -N 2 sh -c '{program('pool')} fork 1 0.5; echo done'",
        nodes=2,
    )
    recorded = Run("apart/run")
    assert result.stdout == "done\ndone\n"
    assert "all nodes share" in recorded.gaps["the tasks on node2"]
    assert not recorded.report["run"]["complete"]


SAME_AS_BARE = r"""
printf "0 /bin/echo zero\n1 /bin/sh -c 'echo one; exit 3'\n" >programs.conf
each() { { "$@"; echo "status $?"; } 2>&1 | grep -v '^srun: error' | sort; }
for wrapper in env 'perfwrap -q'; do {
  each $wrapper srun -N 2 --multi-prog programs.conf
  each $wrapper srun -N 2 --export=NONE /bin/sh -c 'echo $SLURM_PROCID'
  each $wrapper sh -c 'for i in 1 2; do srun --overlap sh -c "sleep 1; echo $i" & done; wait'
  each $wrapper srun -N 2 STARTS
  echo words | each $wrapper srun -N 2 tr a-z A-Z
} >"${wrapper% *}.out"; done
"""


def test_steps_behave_as_they_do_bare():
    Path("both.sh").write_text(SAME_AS_BARE.replace("STARTS", str(program("starts"))))
    on_cluster("salloc --quiet -N 2 bash both.sh", nodes=2)
    assert Path("perfwrap.out").read_text() == Path("env.out").read_text()
    assert "status 3" in Path("env.out").read_text()


@pytest.mark.full
def test_a_job_array_of_an_ordinary_user():
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        for part in ("bin", "lib/perfwrap"):
            shutil.copytree(BUILD / part, home / part)
        (home / "job.sh").write_text(
            "#!/bin/sh\nbin/perfwrap -q srun sh -c 'id -un; exit 3'\necho $?\n"
        )
        succeed("chown", "-R", "nobody", home)
        submit = "setpriv --reuid nobody --regid nogroup --clear-groups sbatch --array=1-3 job.sh"
        on_cluster(f"cd {home}; {submit}; {UNTIL_IDLE}")
        outputs = [file.read_text().split("\n") for file in home.glob("slurm-*.out")]
        assert [(lines[0], lines[-2]) for lines in outputs] == [("nobody", "3")] * 3
        runs = [Run(folder).report["run"] for folder in home.glob("perfwrap-*")]
        assert [(each["complete"], each["exit_status"]) for each in runs] == [(True, 3)] * 3


@pytest.mark.parametrize(
    "blow",
    [
        "scancel 1",
        pytest.param("scancel 1.0", marks=pytest.mark.full),
        "kill -KILL $(cat node2.pid)",
    ],
    ids=["scancel", "scancel the step", "a node is lost"],
)
def test_a_job_that_is_cut_off_is_explained(blow):
    steps = program("mpi_steps_openmpi")
    Path("job.sh").write_text(f"#!/bin/sh\nperfwrap -o run srun --mpi=pmix {steps} 99999 10\n")
    calls = "SELECT count(*) FROM mpi_profile WHERE calls > 100"
    # The first process of a node takes all others along, its agent too.
    find_node = (
        "for p in $(pgrep -x slurmd); do ps -o ppid= $p >$(nsenter -u -t $p hostname).pid; done"
    )
    result = on_cluster(
        f"{find_node}; sbatch -N 2 -c 2 job.sh\n"
        f"until perfwrap query run '{calls}' 2>&1 | grep -qw 2; do sleep 0.2; done\n"
        f"{blow}; scancel 1\n"
        "while pgrep perfwrap >/dev/null && ((SECONDS < 30)); do sleep 0.2; done\n"
        "pgrep -l perfwrap || true",
        nodes=2,
    )
    recorded = Run("run")
    assert "perfwrap" not in result.stdout
    assert [worker["host"] for worker in recorded.workers] == ["node1", "node2"]
    assert not recorded.report["run"]["complete"]
