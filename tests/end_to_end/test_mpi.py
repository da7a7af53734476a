"""MPI counts and bytes are exact, for every language and library."""

import re
import signal
from pathlib import Path

import pytest
from harness import (
    BUILD,
    PERFWRAP,
    PYTHON,
    ROOT,
    SOURCES,
    Run,
    expected_profile,
    mpirun,
    need,
    program,
    record,
    run,
    started,
    wait_until,
)

libraries = pytest.mark.parametrize("library", ["openmpi", "mpich"])


def marked_line(source):
    lines = (SOURCES / source).read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if "the line that a test looks for" in line)


def on_each_rank(ranks, counts):
    return {(rank, name): value for rank in range(ranks) for name, value in counts.items()}


@libraries
@pytest.mark.parametrize(
    ("name", "ranks"),
    [
        ("mpi_counts", 4),
        ("mpi_counts_cxx", 2),
        ("mpi_threads", 2),
        ("mpi_short_threads", 2),
        ("mpi_large", 2),
    ],
)
def test_counts_equal_the_programs_own(library, name, ranks):
    recorded = record(*mpirun(library, ranks), program(f"{name}_{library}"))
    assert recorded.profile() == expected_profile()
    assert [(w["name"], w["rank"]) for w in recorded.workers] == [
        (f"rank {rank}", rank) for rank in range(ranks)
    ]
    assert recorded.report["run"]["complete"]


@libraries
@pytest.mark.parametrize("binding", [1, 2, 3], ids=["mpif.h", "use mpi", "use mpi_f08"])
def test_fortran(library, binding):
    recorded = record(*mpirun(library, 2), program(f"mpi_counts_f{binding}_{library}"))
    once = "Init Finalize Comm_dup Comm_free Barrier File_open File_close".split()
    assert recorded.profile() == on_each_rank(
        2,
        {f"MPI_{name}": (1, 0) for name in once}
        | {
            "MPI_Irecv": (5, 60),
            "MPI_Isend": (5, 60),
            "MPI_Waitall": (5, 0),
            "MPI_Allreduce": (5, 40),
            "MPI_Allgather": (1, 4),
            "MPI_File_write_all": (1, 16),
        },
    )
    assert Path("named in Fortran").exists()
    assert recorded.sql(
        "SELECT DISTINCT caller, file, line FROM mpi_sites WHERE function = 'MPI_Allreduce'"
    ) == [("counts", str(SOURCES / "mpi_counts.F90"), marked_line("mpi_counts.F90"))]


@pytest.mark.parametrize(
    "library",
    [
        "openmpi",
        *(pytest.param(f"conda-{mpi}", marks=pytest.mark.full) for mpi in ("mpich", "openmpi")),
    ],
)
def test_mpi4py(library):
    if library == "openmpi":
        need(run(PYTHON, "-c", "import mpi4py").returncode == 0, "mpi4py is not installed")
        command = [*mpirun(library, 2), PYTHON]
    else:
        folder = BUILD / library / "bin"
        need(folder.exists(), f"{library} is missing: tests/run --full needs micromamba")
        command = [folder / "mpiexec", "-n", 2, folder / "python"]
    profile = record(*command, SOURCES / "mpi_counts.py").profile()
    expected = on_each_rank(
        2,
        {
            "MPI_Init_thread": (1, 0),
            "MPI_Irecv": (5, 120),
            "MPI_Isend": (5, 120),
            "MPI_Waitall": (5, 0),
            "MPI_Allreduce": (5, 120),
            "MPI_Allgatherv": (1, 24),
            "MPI_Barrier": (1, 0),
            "MPI_Finalize": (1, 0),
        },
    )
    assert profile == expected


@libraries
def test_sites_timeline_and_communicators(library):
    recorded = record(*mpirun(library, 4), program(f"mpi_counts_{library}"))
    assert recorded.sql(
        "SELECT DISTINCT caller, file, line FROM mpi_sites WHERE function = 'MPI_Send' AND bytes"
    ) == [("blocking_messages", str(SOURCES / "mpi_counts.c"), marked_line("mpi_counts.c"))]

    # Every call is in the timeline once, alone or in a fold.
    timeline = recorded.query("SELECT rank, sum(calls), sum(time_ns) FROM mpi_calls GROUP BY rank")
    totals = recorded.sql("SELECT rank, sum(calls), sum(time_ns) FROM mpi_profile GROUP BY rank")
    assert timeline == [(rank, calls, pytest.approx(ns, rel=0.01)) for rank, calls, ns in totals]
    assert recorded.query("SELECT count(DISTINCT rank) FROM mpi_calls WHERE kind = 'folded'") == [
        (4,)
    ]
    ((first_ns, last_ns),) = recorded.query("SELECT min(start_ns), max(end_ns) FROM mpi_calls")
    assert 0 < first_ns < last_ns < recorded.report["run"]["wall_s"] * 1e9

    # A receive from any source shows its real peer.
    assert recorded.query(
        "SELECT function, peer, bytes FROM mpi_calls WHERE rank = 2 AND tag = 77 ORDER BY start_ns"
    ) == [("MPI_Send", 3, 40), ("MPI_Recv", 1, 40)]

    members = recorded.sql(
        "SELECT DISTINCT size, first, stride, count FROM mpi_communicators "
        "JOIN processes ON id = process WHERE rank = 1"
    )
    assert set(members) == {(4, 0, 1, 4), (2, 1, 2, 2), (2, 0, 2, 2)}


def test_a_paced_rank_keeps_every_call():
    recorded = record(*mpirun("openmpi", 1), BUILD / "tests/bench/mpi_cost", "paced", 15_000)
    assert recorded.query(
        "SELECT count(*) FROM mpi_calls WHERE kind = 'call' AND function = 'MPI_Send'"
    ) == [(15_000,)]


def test_past_max_size_totals_stay_exact():
    job = [*mpirun("openmpi", 1), BUILD / "tests/bench/mpi_cost", "paced", 100_000]
    recorded = record(*job, options=["--max-size", "1KB"])
    assert recorded.profile()[0, "MPI_Send"] == (100_000, 0)
    ((calls, rows),) = recorded.query("SELECT sum(calls), count(*) FROM mpi_calls")
    assert calls == 100_003
    assert rows < 50_000
    assert any("--max-size" in what for what in recorded.gaps)


def test_a_hung_job_shows_its_call_while_it_runs_and_after_it_is_killed():
    stuck_in = (
        "SELECT mpi_streams.rank, function FROM mpi_streams "
        "JOIN mpi_sites ON stream = id AND site = last_call_site"
    )
    job = [*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 10, 1, "hang"]
    with started([PERFWRAP, "-q", "-o", "run", *job]) as process:
        wait_until(lambda: "MPI_Recv" in run(PERFWRAP, "query", "run", stuck_in).stdout)
        assert not Run("run").report["run"]["complete"]
        process.send_signal(signal.SIGTERM)
        process.wait()
    recorded = Run("run")
    assert recorded.sql(stuck_in) == [(0, "MPI_Recv")]
    assert recorded.profile()[1, "MPI_Allreduce"] == (10, 80)


def test_an_unknown_abi_is_counted_and_timed_only():
    recorded = record(program("uses_unknown_mpi"))
    assert recorded.result.stdout == "162963\n"
    assert recorded.profile() == {(None, "MPI_Init"): (1, None), (None, "MPI_Bcast"): (3, None)}
    assert "MPI ranks, peers and bytes" in recorded.gaps


def test_serial_stubs_are_left_alone():
    recorded = record(program("uses_serial_mpi"))
    assert recorded.result.stdout == "12963\n"
    assert recorded.profile() == {}


def test_a_rank_without_the_shim_is_reported_missing():
    steps = [program("mpi_steps_openmpi"), 3, 1]
    recorded = record(
        *mpirun("openmpi", 1), *steps, ":", "-np", 1, "env", "-u", "LD_PRELOAD", *steps
    )
    assert recorded.profile()[0, "MPI_Allreduce"] == (3, 24)
    assert "1 of 2 MPI ranks" in recorded.gaps
    assert not recorded.report["run"]["complete"]


# What each letter of schemas/mpi_functions.txt may stand for in C.
C_TYPES = {
    "b": r"void \*",
    "nmpgka": r"int \w+$",
    "l": r"MPI_Count \w+$",
    "tu": r"MPI_Datatype \w+$",
    "NMDE": r"int \w+\[\]",
    "TU": r"MPI_Datatype \w+\[\]",
    "c": r"MPI_Comm \w+$",
    "w": r"MPI_Comm \*",
    "q": r"MPI_Op ",
    "rPR": r"MPIO?_Request ?(\*|\w+\[\])",
    "s": r"MPI_Status ?(\*|\w+\[\])",
    "fio": r"int (\*|\w+\[\])",
    "_": r"",
}


def test_the_table_of_functions_agrees_with_mpichs_header():
    header = run(
        mpirun("mpich", 1)[0].replace("mpiexec", "mpicc"), "-E", "-", text_in="#include <mpi.h>\n"
    )
    text = re.sub(r"\s+", " ", header.stdout)
    prototypes = dict(re.findall(r"int MPI_(\w+) ?\(([^()]*)\)", text))
    need("Send_c" in prototypes, "MPICH is older than MPI 4")
    table = (ROOT / "schemas/mpi_functions.txt").read_text()
    rows = [line.split() for line in table.splitlines() if line[:1].isupper()]
    assert len(rows) > 200
    for name, _shape, letters, *large in rows:
        parameters = [] if letters == "-" else prototypes[name].split(",")
        assert len(parameters) == len(letters.strip("-")), name
        for letter, parameter in zip(letters, parameters, strict=False):
            pattern = next(value for key, value in C_TYPES.items() if letter in key)
            assert re.search(pattern, parameter.strip()), (name, letter, parameter)
        assert not large or f"{name}_c" in prototypes, name


def test_calls_after_a_jump_out_of_mpi_and_in_a_destructor_count():
    profile = record(*mpirun("openmpi", 1), program("mpi_escapes_openmpi")).profile()
    assert (profile[0, "MPI_Barrier"], profile[0, "MPI_Finalize"]) == ((5, 0), (1, 0))
