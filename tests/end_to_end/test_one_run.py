"""However a job is launched under a real Slurm, it gives one whole run."""

import json
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    UNTIL_IDLE,
    Run,
    batch,
    conda_prefix,
    expected_profile,
    need_cluster,
    on_cluster,
    parsed,
    program,
    succeed,
)


@pytest.fixture(autouse=True)
def _cluster():
    need_cluster()


def script(*lines, first="#!/bin/bash"):
    Path("job.sh").write_text("\n".join([first, *lines, ""]))


def whole(folder):
    recorded = Run(folder)
    assert recorded.report["run"]["complete"], recorded.text()
    return recorded


def assert_two_ranks(folder, steps=20):
    profile = whole(folder).profile()
    assert [profile[rank, "MPI_Allreduce"][0] for rank in (0, 1)] == [steps, steps]


def two_ranks(steps=20):
    return f"srun --mpi=pmix {program('mpi_steps_openmpi')} {steps} 1"


def test_sbatch_is_recorded_from_a_file_from_its_input_and_wrapped():
    script("#SBATCH -N 2 -o %x.out", 'echo "$# $1"', two_ranks(), "exit 3")
    result = on_cluster(
        "perfwrap -o file sbatch -J file job.sh 'a b'\n"
        "perfwrap -q -o input sbatch -J input <job.sh\n"
        f"perfwrap -q sbatch -N 2 --parsable --wrap '{two_ranks()}'\n"
        f"{UNTIL_IDLE}; scontrol show job | grep -o ' ExitCode=.*'",
        nodes=2,
    )
    assert result.stdout.split("\n") == [
        *("Submitted batch job 1", "Submitted batch job 2", "3"),
        *(" ExitCode=3:0", " ExitCode=3:0", " ExitCode=0:0", ""),
    ]
    for folder in ("file", "input", "perfwrap-3"):
        assert_two_ranks(folder)
    assert Path("file.out").read_text().startswith("1 a b\n\nperfwrap: 2 workers")
    assert Path("input.out").read_text() == "0 \n"


def test_an_array_is_named_by_job_and_task_and_gives_one_table():
    pool = program("pool")
    script("#SBATCH --array=1-3 -c 2", f"taskset -c {CPUS[0]} {pool} fork 2 0.5")
    on_cluster(
        "perfwrap -q -o all sbatch job.sh\n"
        f"sbatch --array=4,7 --wrap 'perfwrap sleep 0.1'; {UNTIL_IDLE}"
    )
    assert sorted(path.name for path in Path("all").iterdir()) == ["1_1", "1_2", "1_3"]
    logs = sorted(path.stem.split("-")[1] for path in Path().glob("slurm-*_[47].out"))
    assert sorted(path.name for path in Path().glob("perfwrap-*")) == [
        f"perfwrap-{log}" for log in logs
    ]
    table = parsed("runs", succeed(PERFWRAP, "report", "all", "--format", "json").stdout)
    assert len(logs) == 2
    assert (table["causes"][0]["rule"], len(table["causes"][0]["runs"])) == ("binding", 3)


def test_behind_srun_the_tasks_share_one_run():
    counts = program("mpi_counts_openmpi")
    result = on_cluster(
        f"srun -N 2 -n 4 --ntasks-per-node 2 -O --mpi=pmix perfwrap -o run {counts} messages\n"
        "srun -N 2 ls /dev/shm",
        nodes=2,
    )
    assert whole("run").profile() == expected_profile()
    assert result.stderr.count("Saved in run.") == 1
    assert "perfwrap" not in result.stdout


def test_behind_srun_the_other_tasks_are_no_outside_load():
    batch("-n 2", f"srun --cpu-bind=none perfwrap {program('pool')} fork 2 1.5")
    [folder] = Path().glob("perfwrap-*")
    recorded = whole(folder)
    assert len(recorded.workers) == 4
    # The other task takes one CPU. The cluster's daemons, which share these, do take a little.
    [(others_s,)] = recorded.sql("SELECT sum(others_s) FROM nodes")
    assert others_s < 0.5 * recorded.report["run"]["wall_s"]


def test_processes_of_the_job_that_are_not_recorded_are_no_outside_load():
    pool = program("pool")
    batch("-n 1 -c 2", f"{pool} fork 2 2 & perfwrap -o run {pool} fork 2 1.5; wait")
    assert "outside-load" not in Run("run").rules


def test_behind_srun_each_task_ends_as_its_command_did():
    task = "perfwrap -q -o run sh -c 'exit $((SLURM_PROCID * 7))'"
    result = on_cluster(f"srun -N 2 {task} || echo $?; srun -N 2 perfwrap -q -o run true", nodes=2)
    assert result.stdout == "7\n"
    assert [whole(name).report["run"]["exit_status"] for name in ("run", "run-2")] == [7, 0]


def test_the_first_line_of_a_script_records_the_rest():
    script("#SBATCH -N 2", two_ranks(), first=f"#!/usr/bin/env -S {PERFWRAP} -o run bash")
    on_cluster(f"sbatch job.sh; {UNTIL_IDLE}", nodes=2)
    assert_two_ranks("run")


def test_a_task_prolog_records_every_job_once():
    Path("prolog").write_text(f"#!/bin/sh\nexec {PERFWRAP} --prolog -q\n")
    Path("prolog").chmod(0o755)
    script("#SBATCH -N 2", two_ranks())
    on_cluster(
        'echo "TaskProlog=$PWD/prolog" >>"$SLURM_CONF"; scontrol reconfigure; sleep 1\n'
        f"sbatch job.sh; {UNTIL_IDLE}; {two_ranks(30).replace('srun', 'srun -N 2')}",
        nodes=2,
    )
    assert sorted(path.name for path in Path().glob("perfwrap-*")) == ["perfwrap-1", "perfwrap-2"]
    assert_two_ranks("perfwrap-1")
    assert_two_ranks("perfwrap-2", 30)


EXPORTS = r"""
export SECRET=1 KEPT=2
task='echo "$SLURM_PROCID ${SECRET-} ${KEPT-} ${NEW-} ${SLURM_EXPORT_ENV-}"; POOL fork 1 0.1'
n=0
each() {
  n=$((n + 1))
  "$@" /bin/sh -c "$task" >bare.$n
  perfwrap -q -o run$n "$@" /bin/sh -c "$task" >seen.$n
}
each srun --export=NONE
each srun --export KEPT,NEW=3
each env SLURM_EXPORT_ENV=NONE srun
each sh -c 'srun --exp=none "$@"' sh
"""


def test_tasks_get_what_export_says_and_are_recorded():
    on_cluster(EXPORTS.replace("POOL", str(program("pool"))))
    for case in range(1, 5):
        assert Path(f"seen.{case}").read_text() == Path(f"bare.{case}").read_text()
        assert len(whole(f"run{case}").workers) == 1
    assert Path("seen.2").read_text().split()[:3] == ["0", "2", "3"]


def test_preloads_and_sanitizer_options_of_an_export_list_arrive():
    show = """/bin/sh -c 'echo "${LD_PRELOAD##*:} ${ASAN_OPTIONS##*:}"'"""
    lists = [
        f"{first},LD_PRELOAD=libm.so.6,ASAN_OPTIONS=detect_leaks=0" for first in ("ALL", "HOME")
    ]
    script(show)
    result = on_cluster(
        "".join(f"perfwrap -q srun --export={each} {show}\n" for each in lists)
        + "LD_PRELOAD=libm.so.6 ASAN_OPTIONS=a=1,b=2 "
        "perfwrap -qo run sbatch -Qo log --export=ALL,X=1 job.sh\n" + UNTIL_IDLE
    )
    assert result.stdout == "libm.so.6 detect_leaks=0\n" * 2
    assert Path("log").read_text() == "libm.so.6 a=1,b=2\n"
    whole("run")


def test_behind_srun_neither_an_empty_folder_nor_a_full_disk_holds_tasks_up():
    Path("empty").mkdir()
    Path("full").mkdir()
    result = on_cluster(
        "srun sh -c 'mount -t tmpfs -o size=4k tmpfs full; yes >full/all || true'\n"
        "srun -O -n 2 perfwrap -qo empty true; srun -O -n 20 perfwrap -o full/run echo ran"
    )
    whole("empty")
    assert result.stdout == "ran\n" * 20
    assert result.stderr.count("runs unrecorded") == 20


def test_a_script_that_exports_nothing_is_recorded_from_inside_and_outside():
    step = f"""/usr/bin/srun /bin/sh -c 'echo "[${{SECRET-}}]"; {program("pool")} fork 2 0.2'"""
    script("#SBATCH -c 2 --export=NONE", 'echo "[${SECRET-}] $SLURM_EXPORT_ENV"', f'"$@" {step}')
    on_cluster(
        "export SECRET=1; sbatch -o bare.out job.sh\n"
        f"sbatch -o inside.out job.sh {PERFWRAP} -qo inside\n"
        f"perfwrap -qo outside sbatch -o outside.out job.sh; {UNTIL_IDLE}"
    )
    for name in ("inside", "outside"):
        assert Path(f"{name}.out").read_text() == Path("bare.out").read_text() == "[] NONE\n[]\n"
        assert len(whole(name).workers) == 2


def test_each_step_has_its_verdict():
    pool = f"{program('pool')} fork 2 1"
    steps = f"srun -c 2 {pool}; srun -c 1 --cpu-bind=threads {pool}"
    batch("-n 1 -c 2", f"perfwrap -o run bash -c '{steps}'")
    recorded = whole("run")
    launches = recorded.report["launches"]
    assert [(each["name"], each["workers"]) for each in launches] == [
        ("srun, step 1.0", 2),
        ("srun, step 1.1", 2),
    ]
    assert [[found["rule"] for found in each["findings"]] for each in launches] == [[], ["binding"]]
    summary = recorded.first("binding")
    assert summary["summary"].startswith("In launch 2 (srun, step 1.1): ")
    assert summary["speedup"]["expected"] < launches[1]["findings"][0]["speedup"]["expected"]


def test_a_long_list_of_masks_pushes_out_no_tasks_number():
    lengths = (368, 376, 384)
    lines = [
        f"perfwrap -q -o run{pairs} srun -n 2 --exclusive "
        f"--cpu-bind=mask_cpu:{','.join(['1,2'] * pairs)} {program('pool')} threads 1 0.1"
        for pairs in lengths
    ]
    on_cluster("\n".join(lines))
    for pairs in lengths:
        assert [each["name"] for each in Run(f"run{pairs}").workers] == ["task 0", "task 1"]


def test_two_jobs_that_are_given_one_folder_both_run_and_keep_their_runs():
    script("perfwrap -o run sh -c 'sleep 0.2; echo ran $SLURM_JOB_ID'")
    on_cluster(f"sbatch job.sh; sbatch job.sh; {UNTIL_IDLE}")
    logs = [Path(f"slurm-{job}.out").read_text() for job in (1, 2)]
    assert [f"ran {job}" in log for job, log in enumerate(logs, 1)] == [True, True]
    assert sum("Saved in run-2." in log for log in logs) == 1
    assert [whole(name).report["run"]["exit_status"] for name in ("run", "run-2")] == [0, 0]


def test_a_requeued_job_keeps_both_attempts():
    script("[[ $SLURM_RESTART_COUNT ]] || { touch started; exec sleep 60; }")
    on_cluster(
        "perfwrap -o run sbatch job.sh; until [[ -e started ]]; do sleep 0.1; done\n"
        "scontrol requeue 1; until squeue -ht PD | grep -q .; do sleep 0.1; done\n"
        # Slurm refuses the credential of a job that starts again within the second.
        f"sleep 2; scontrol update job=1 StartTime=now; {UNTIL_IDLE}"
    )
    assert Run("run").report["run"]["exit_status"] in {None, 143}
    assert "requeued" in json.dumps(whole("run-2").gaps)


def test_a_task_that_cannot_see_the_folder_runs_and_is_missed():
    Path("apart/shared").mkdir(parents=True)
    result = on_cluster(
        "srun -w node2 mount -t tmpfs -o ro tmpfs $PWD/apart\n"
        f"srun -N 2 --mpi=pmix perfwrap -o apart/shared/run {program('mpi_steps_openmpi')} 20 1",
        nodes=2,
    )
    assert "task 1 runs unrecorded on node2" in result.stderr
    recorded = Run("apart/shared/run")
    assert not recorded.report["run"]["complete"]
    assert [what for what in recorded.gaps if "1 of" in what]


def over_ssh(launcher, job):
    """A stand-in for ssh enters a node, with a fresh environment."""
    Path("ssh").write_text(
        '#!/bin/sh\nwhile [ "${1#-}" != "$1" ]; do shift; done\nnode=$1; shift\n'
        'exec env -i PATH="$PATH" HOME="$HOME" LD_PRELOAD=libanl.so.1 '
        'nsenter --all --wd="$PWD" -t "$(cat "$node.pid")" sh -c "$*"\n'
    )
    Path("ssh").chmod(0o755)
    find_nodes = 'for p in $(pgrep -x slurmd); do echo $p >"$(nsenter -u -t $p hostname).pid"; done'
    env = {"UCX_TLS": "tcp,self", "MEET_IN_FOLDER": 1}
    on_cluster(f"{find_nodes}; perfwrap -qo run {launcher} -n 2 {job}", nodes=2, env=env)
    assert [worker["host"] for worker in Run("run").workers[:2]] == ["node1", "node2"]
    assert_two_ranks("run")


@pytest.mark.parametrize(
    ("library", "launcher"),
    [
        ("mpich", "mpiexec.mpich -launcher-exec ./ssh -launcher ssh -hosts node1,node2"),
        ("openmpi", "mpirun.openmpi --mca plm_rsh_agent $PWD/ssh -H node1,node2"),
    ],
    ids=["mpich", "openmpi"],
)
def test_mpirun_reaches_other_nodes_without_slurm(library, launcher):
    rank = f"echo $LD_PRELOAD >>preloads; exec {program(f'mpi_steps_{library}')} 20 1"
    over_ssh(launcher, f"sh -c '{rank}'")
    if library == "openmpi":  # Hydra replaces the node's variables with its own
        assert Path("preloads").read_text().count(":libanl.so.1") == 2


@pytest.mark.full
def test_open_mpi_5_reaches_other_nodes_without_slurm():
    prefix = conda_prefix("conda-openmpi", "python=3.12", "mpi4py", "openmpi")
    Path("steps.py").write_text(
        "from mpi4py import MPI\n"
        "for _ in range(20): MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, bytearray(1), MPI.BOR)\n"
    )
    over_ssh(
        f"{prefix}/bin/mpirun --prtemca plm_ssh_agent $PWD/ssh -H node1,node2",
        f"{prefix}/bin/python steps.py",
    )
