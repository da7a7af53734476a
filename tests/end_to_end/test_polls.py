"""Runs of empty polls are folded: their count stays exact, and the work between them stays work."""

import pytest
from harness import expected_profile, mpirun, need_two_cpus, program, record

libraries = pytest.mark.parametrize("library", ["openmpi", "mpich"])


def polled(library, *arguments):
    need_two_cpus()
    recorded = record(*mpirun(library, 2), program(f"mpi_polls_{library}"), *arguments)
    assert recorded.profile() == expected_profile()
    assert recorded.report["run"]["complete"]
    return recorded


@libraries
def test_each_way_to_poll_is_counted_exactly(library):
    recorded = polled(library, "every_way")
    calls = sum(calls for calls, _ in recorded.profile().values())
    ((unfolded, folded),) = recorded.sql(
        "SELECT total(unfolded_calls), total(folded_calls) FROM mpi_call_blocks"
    )
    assert unfolded + folded == calls
    assert folded > unfolded


@libraries
@pytest.mark.parametrize(
    "way", [("work", 0), ("work", 100), ("work", 1000), ("work", 100_000), ("bursts",)], ids=str
)
def test_work_between_polls_stays_work(library, way):
    recorded = polled(library, *way)
    working, waited_s = map(float, recorded.result.stdout.split())
    ((polling_s,),) = recorded.sql(
        "SELECT time_ns / 1e9 FROM mpi_profile WHERE rank = 0 AND function = 'MPI_Test'"
    )
    assert polling_s / waited_s == pytest.approx(1 - working, abs=0.25)


@libraries
def test_sleep_between_polls_is_no_time_in_mpi(library):
    recorded = polled(library, "naps")
    waited_s = float(recorded.result.stdout.split()[1])
    ((polling_s,),) = recorded.sql(
        "SELECT time_ns / 1e9 FROM mpi_profile WHERE rank = 0 AND function = 'MPI_Test'"
    )
    assert polling_s < waited_s / 4
