"""Who waited for whom in MPI, and where the ranks of a hung job were."""

import re
import signal
from pathlib import Path

import pytest
from harness import (
    PERFWRAP,
    PYTHON,
    Run,
    mpirun,
    need_two_cpus,
    program,
    record,
    run,
    started,
    wait_until,
)

SLEPT_S = 20 * 0.03
GIVE_WAY = {"OMPI_MCA_mpi_yield_when_idle": "1"}


def waits(pattern, late, *more, ranks=4, library="openmpi"):
    return record(
        *mpirun(library, ranks), program(f"mpi_waits_{library}"), pattern, late, *more, env=GIVE_WAY
    )


def long_waits(recorded):
    """Who waited for whom for most of the time that the late rank slept."""
    return set(
        recorded.sql("SELECT receiver, sender FROM mpi_matrix WHERE waited_s > ?", 0.7 * SLEPT_S)
    )


@pytest.mark.parametrize(
    ("pattern", "waiters"),
    [
        ("allreduce", [0, 2, 3]),
        ("iallreduce", [0, 2, 3]),
        ("bcast", [0, 2, 3]),
        ("half", [3]),
        ("recv", [2]),
        ("irecv", [2]),
        ("mprobe", [2]),
        ("send", [2]),
        ("isend", [2]),
        ("folded", [2]),
    ],
)
def test_the_late_rank_is_named(pattern, waiters):
    recorded = waits(pattern, 1)
    blamed = long_waits(recorded)
    # The others reach MPI_Finalize early, and what they wait there is not split.
    assert blamed == {(rank, 1) for rank in waiters}, recorded.text()
    late = recorded.report["late_workers"][0]
    assert (late["worker"], late["always"]) == ("rank 1", True)
    # Samples may miss the sleeps of so short a run. The recording program/slow-root pins the cause.
    assert late["cause"] in {"sleep", "unknown"}
    for rank, total_s in recorded.sql(
        "SELECT rank, sum(time_ns) / 1e9 FROM mpi_profile GROUP BY 1"
    ):
        [(parts_s,)] = recorded.sql(
            "SELECT waiting_s + transfer_s + unsplit_s + setup_s + file_s "
            "FROM mpi_waits WHERE rank = ?",
            rank,
        )
        assert parts_s == pytest.approx(total_s, rel=0.01)


def test_an_intercommunicator():
    assert {(0, 1), (2, 1)} <= long_waits(waits("across", 1))


@pytest.mark.parametrize("pattern", ["allreduce", "irecv", "isend"])
def test_mpich(pattern):
    need_two_cpus()
    assert long_waits(waits(pattern, 1, ranks=2, library="mpich")) == {(0, 1)}


def test_the_matrix_and_the_profile_by_call_site():
    recorded = waits("ring", 1)
    assert set(
        recorded.sql("SELECT sender, receiver, messages, bytes FROM mpi_matrix WHERE messages")
    ) == {(rank, (rank + 1) % 4, 20, 160) for rank in range(4)}
    site = recorded.report["mpi_sites"][0]
    assert (site["function"], site["caller"], site["calls"]) == ("MPI_Sendrecv", "step_once", 80)
    assert site["waiting_s"] > 0.8 * site["time_s"]
    # Ranks 2 and 3 only pass the delay on.
    assert [late["worker"] for late in recorded.report["late_workers"]] == ["rank 1"]


def test_polling_is_waiting_and_not_transfer():
    need_two_cpus()
    recorded = waits("poll", 1, ranks=2)
    [(waiting_s, transfer_s)] = recorded.sql(
        "SELECT waiting_s, transfer_s FROM mpi_waits WHERE rank = 0"
    )
    assert waiting_s > 10 * transfer_s
    assert "communication" not in recorded.rules


def killed_while_hung(command, inside, caller):
    def hangs():
        sql = "SELECT count(*) FROM last_calls WHERE inside AND for_s > 1.2 AND place LIKE "
        sql += f"'%{caller}%'"
        return run(PERFWRAP, "query", "run", sql).stdout.split()[-1:] == [str(inside)]

    with started([PERFWRAP, "-q", "-o", "run", *command], GIVE_WAY) as job:
        wait_until(hangs)
        job.send_signal(signal.SIGTERM)
        job.wait(60)
    return Run("run")


@pytest.mark.parametrize(
    ("pattern", "function", "stuck"),
    [
        ("hang-all", "MPI_Allreduce", [0, 2, 3]),
        ("hang-half", "MPI_Barrier", [3]),
        ("hang-wait", "MPI_Wait", [0, 2, 3]),
    ],
)
def test_a_hung_job_shows_who_never_arrived(pattern, function, stuck):
    recorded = killed_while_hung(
        [*mpirun("openmpi", 4), program("mpi_waits_openmpi"), pattern, 1], len(stuck), "hang"
    )
    calls = recorded.report["last_calls"]
    assert [(c["rank"], c["function"], c["missing"]) for c in calls if c["inside"]] == [
        (rank, function, [1]) for rank in stuck
    ]
    assert calls[1]["function"] == "MPI_Intercomm_create"
    assert re.fullmatch(
        r"was asleep in `hang` \(mpi_waits.c:\d+\), calling `pause`", calls[1]["doing"]
    )
    text = re.sub(r"\s+", " ", recorded.text())
    assert f"in {function} from `hang` (mpi_waits.c:" in text
    assert "Rank 1 never arrived." in text
    assert "deadlock" not in text


def test_ranks_that_wait_for_each_other():
    script = "from mpi4py.MPI import COMM_WORLD as world; world.Recv(bytearray(1), 1 - world.rank)"
    text = killed_while_hung([*mpirun("openmpi", 2), PYTHON, "-c", script], 2, "").text()
    assert "looks like a deadlock" in text
    assert "nothing worth fixing" not in text


def test_a_hung_mpi4py_job_shows_the_python_lines():
    Path("stuck.py").write_text(
        "import time\nfrom mpi4py import MPI\n"
        "def load(): time.sleep(1000)\n"
        "def exchange(): MPI.COMM_WORLD.Recv(bytearray(1), source=1)\n"
        "load() if MPI.COMM_WORLD.rank else exchange()\n"
    )
    first, second = killed_while_hung(
        [*mpirun("openmpi", 2), PYTHON, "stuck.py"], 1, "exchange"
    ).report["last_calls"]
    assert (first["function"], first["place"], first["missing"]) == (
        "MPI_Recv",
        "`exchange` (stuck.py:4)",
        [1],
    )
    assert second["doing"] == "was asleep in `load` (stuck.py:3), calling `clock_nanosleep`"


def test_a_job_that_ended_has_no_last_calls():
    assert waits("allreduce", 0, 1).report["last_calls"] == []


def test_a_rank_that_hangs_as_mpi_starts():
    job = (
        f"[ $OMPI_COMM_WORLD_RANK = 0 ] || exec sleep 1000; exec {program('mpi_waits_openmpi')} a 0"
    )
    [call] = killed_while_hung([*mpirun("openmpi", 2), "sh", "-c", job], 1, "main").report[
        "last_calls"
    ]
    assert (call["rank"], call["function"], call["missing"]) == (0, "MPI_Init", [])
