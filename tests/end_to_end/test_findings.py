"""Live jobs whose finding follows from a mask or a limit, and not from timing.

tests/recorded judges the rules themselves.
"""

import re
import shlex

import pytest
from harness import (
    BUILD,
    CPUS,
    EXAMPLES,
    PYTHON,
    mpirun,
    need_two_cpus,
    program,
    quota_of,
    record,
    said,
    started,
    succeed,
    tool,
)

FIRST_CPU = ["taskset", "-c", CPUS[0]]


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


def masks_of(recorded):
    return {worker["cpus"] for worker in recorded.workers}


@pytest.mark.parametrize("setter", ["mpirun.openmpi", "mpiexec.mpich", "taskset"])
def test_the_printed_fix_widens_the_masks(setter):
    start = {
        "mpirun.openmpi": [*mpirun("openmpi", 1), "--bind-to", "hwthread"],
        "mpiexec.mpich": [*mpirun("mpich", 1), "-bind-to", "hwthread"],
        "taskset": FIRST_CPU,
    }[setter]
    slow = record(*start, program("pool"), "fork", 2, 1.5)
    assert f"{setter} set the mask" in said(slow.about("binding"))
    assert masks_of(slow.fixed()) == masks_of(record(program("pool"), "fork", 2, 0.3))


def test_the_printed_fix_ends_openmps_pinning():
    env = {"OMP_NUM_THREADS": "1", "OMP_PROC_BIND": "true"}
    slow = record(BUILD / "examples/openmp_pool", 2, 600, env=env)
    assert "libgomp" in said(slow.about("binding"))
    assert masks_of(slow.fixed(env)).isdisjoint(masks_of(slow))


def test_the_printed_fix_raises_a_quota():
    with quota_of(0.5) as (enter, limit):
        slow = record(*enter, PYTHON, EXAMPLES / "rollout_pool.py", 2, 40)
        paste = slow.about("cpu-quota")["fix"]["text"].splitlines()[-1]
        assert shlex.split(paste)[-1] == str(limit)
        succeed("sh", "-c", paste)
        assert int(limit.read_text().split()[0]) >= 100_000


def test_a_busy_neighbour_is_seen():
    with started([*FIRST_CPU, "sh", "-c", "while :; do :; done"]) as neighbour:
        recorded = record(*FIRST_CPU, program("pool"), "fork", 1, 2)
    assert (neighbour.pid, 1) in recorded.sql("SELECT pid, same_user FROM neighbours")


@pytest.mark.parametrize("balance", [0, 1])
def test_the_load_balance_is_that_of_lammps_own_table(balance):
    options = ["-log", "none", "-in", EXAMPLES / "half_box.lmp", "-var", "balance", balance]
    recorded = record(*mpirun("openmpi", 2), tool("lmp"), *options)
    row = r"^(?:Pair|Neigh|Modify) *\| *\S+ *\| *(\S+) *\| *(\S+)"
    rows = re.findall(row, recorded.result.stdout, re.MULTILINE)
    assert len(rows) == 3
    theirs = sum(float(mean) for mean, _ in rows) / sum(float(most) for _, most in rows)
    assert recorded.report["efficiency"]["load_balance"] == pytest.approx(theirs, abs=0.05)
