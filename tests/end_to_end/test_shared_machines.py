"""What is ours stays private, and what comes from others is not trusted."""

import os
import shutil
import sqlite3
import stat
import struct
import subprocess
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from harness import (
    PERFWRAP,
    PYTHON,
    Run,
    answer,
    mpirun,
    need,
    need_two_cpus,
    own_tmpfs_files,
    program,
    record,
    run,
    started,
    succeed,
    wait_until,
)

SECRET = "Zq81" + "hunter2" * 2


def mode_of(path):
    return stat.S_IMODE(path.lstat().st_mode)


def test_all_files_are_private_whatever_the_umask():
    job = [PERFWRAP, "-q", "-o", "run", "sh", "-c", "echo $PERFWRAP_ID; read -r line"]
    with started(job, stdin=subprocess.PIPE, stdout=subprocess.PIPE, umask=0) as process:
        run_id = process.stdout.readline()
        wait_until(lambda: len(own_tmpfs_files(run_id)) == 2)
        assert {mode_of(path) for path in own_tmpfs_files(run_id)} == {0o600}
        process.communicate("\n")
    paths = [Path("run"), *Path("run").rglob("*")]
    assert Path("run/report.db") in paths
    assert {mode_of(path) & 0o077 for path in paths} == {0}


@pytest.mark.parametrize(
    "plant",
    ["ln -s $PWD/victim", "install -o nobody -m 666 victim"],
    ids=["a link", "another's file"],
)
def test_names_that_were_taken_first_are_not_used(plant):
    need(os.geteuid() == 0, "needs root, to be another user")
    Path("victim").write_text("step\n")
    start = "/dev/shm/perfwrap.$PERFWRAP_ID"
    rank = f"{program('mpi_steps_openmpi')} 5 1"
    script = f"""
        {plant} {start}.main.0; {plant} {start}.step-7-0
        {" ".join(map(str, mpirun("openmpi", 1)))} {rank}
        SLURM_JOB_ID=7 SLURM_STEP_ID=0 /bin/echo fine
        cat {start}.main.0 {start}.step-7-0; rm {start}.main.0 {start}.step-7-0"""
    recorded = record("sh", "-ec", script)
    assert recorded.result.stdout == "fine\nstep\nstep\n"
    assert "threads whose MPI calls could not be stored in /dev/shm" in recorded.gaps
    assert not recorded.report["run"]["complete"]


def test_secrets_are_in_no_table_and_the_job_still_gets_them():
    script = f"echo $0 $1; env -u LD_PRELOAD sh -c 'sleep 0.5; true' unseen --api-key {SECRET}"
    recorded = record("sh", "-c", script, "--password", SECRET, env={"WANDB_API_KEY": SECRET})
    assert recorded.result.stdout == f"--password {SECRET}\n"
    assert recorded.report["run"]["command"][-2:] == ["--password", "<masked>"]
    assert recorded.sql("SELECT 1 FROM programs WHERE NOT has_shim AND command LIKE '%<masked>%'")
    assert SECRET.encode() not in (recorded.path / "report.db").read_bytes()
    succeed(
        PERFWRAP, "sweep", "-o", "sweep", "--workers", 1, "true", "{workers}", f"--token={SECRET}"
    )
    assert not [
        f for f in Path("sweep").rglob("*") if f.is_file() and SECRET.encode() in f.read_bytes()
    ]


def test_verify_does_not_run_a_command_with_a_masked_argument():
    need_two_cpus()
    pool = ["sh", "-c", f"{program('pool')} fork 2 1", f"--token={SECRET}"]
    pinned = record(*mpirun("openmpi", 1), "--bind-to", "hwthread", *pool)
    result = run(PERFWRAP, "verify", "--yes", pinned.path)
    assert result.returncode == 125
    assert "Put it back" in result.stderr


@pytest.mark.parametrize(
    "statements",
    [
        "DROP TABLE findings; CREATE VIEW Findings AS "
        "WITH RECURSIVE n AS (SELECT 1 UNION ALL SELECT 1 FROM n) SELECT * FROM n",
        "DROP VIEW profile; CREATE VIEW profile AS SELECT 1",
        "ALTER TABLE run ADD COLUMN large AS (zeroblob(1e9))",
        "DROP VIEW profile; CREATE VIEW profile AS SELECT 1; PRAGMA writable_schema = ON; "
        "UPDATE sqlite_schema SET name = 'profile' || char(0) || 'x' WHERE name = 'profile'",
    ],
    ids=["a view for a table", "another view", "a computed column", "a disguised name"],
)
def test_a_report_that_computes_is_refused(statements):
    shutil.copy(record("true").path / "report.db", "theirs.db")
    with closing(sqlite3.connect("theirs.db")) as database:
        database.executescript("CREATE VIEW my_own AS SELECT 1; CREATE TABLE notes_of_mine (a)")
        assert answer("report", "theirs.db")["run"]["command"] == ["true"]
        database.executescript(statements)
    result = run(PERFWRAP, "report", "theirs.db")
    assert result.returncode == 125
    assert "is not as perfwrap makes it" in result.stderr


def spool_block(payload, packing=0, version=1):
    covered = struct.pack("<HHI", version, packing, len(payload))
    return b"PWSP" + covered + struct.pack("<I", zlib.crc32(covered + payload)) + payload


def zstd_of_zeros(megabytes):
    """A frame of blocks that each repeat one byte 128 Ki times."""
    blocks = 8 * megabytes
    runs = (struct.pack("<I", 131072 << 3 | 2 | (at == blocks - 1)) for at in range(blocks))
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", megabytes << 20) + b"".join(runs)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (spool_block(zstd_of_zeros(60), packing=1) * 100, "over 100 times its size"),
        ((b"PWSP" + struct.pack("<HHII", 1, 0, 1 << 20, 0)) * 200_000, "over 100 times its size"),
        (spool_block(b"", version=2), "format version 2"),
    ],
    ids=["a bomb", "false starts", "newer"],
)
def test_a_hostile_or_newer_spool_is_refused_by_name(content, cause):
    folder = record("true").path
    (folder / "spool/theirs.spool").write_bytes(content)
    result = run(PERFWRAP, "report", folder)
    assert result.returncode == 125
    assert cause in result.stderr


def test_a_fifo_in_a_recording_is_not_waited_for():
    folder = record(PYTHON, "-c", "pass").path
    (folder / "report.db").unlink()
    for name in ("report.db", "spool/theirs.spool"):
        os.mkfifo(folder / name)
    assert "all of theirs.spool" in Run(folder).gaps
