"""Each kept recording gives exactly the text and the rows of its expected.txt.

tests/run --quick --rewrite writes those files, so that a change in behaviour is a diff to read.
"""

import pytest
from harness import PERFWRAP, RECORDINGS, kept, succeed

NAMES = sorted(str(each.parent.relative_to(RECORDINGS)) for each in RECORDINGS.glob("*/*/spool"))
ROWS = {
    "run": "wall_s, complete, cores, cpus, cpu_s, useful_cpu_s, stalled_s, active_threads FROM run",
    "findings": "rule, basis, fix_needs, fix_env, fix_command, lost_s, speedup_low, "
    "speedup_expected, speedup_high, start_s, end_s "
    "FROM findings LEFT JOIN focus_spans USING (rule) ORDER BY position",
    "losses": "* FROM losses WHERE lost_s > 0 ORDER BY rule",
    "roles": "role, active, count(*) AS threads, total(cpu_s) AS cpu_s, total(queue_s) AS queue_s "
    "FROM threads GROUP BY 1, 2",
    "nodes": "host, allocated_by, allocated_cpus, job_s, others_s, idle_s FROM nodes ORDER BY host",
    "job_roles": "name, members, busy_s, is_background FROM roles ORDER BY id",
    "replay": "replayed_s, timed_share, function FROM replay",
    "delays": "cause, total(lost_s) AS lost_s FROM delays GROUP BY cause",
    "late_workers": "worker, caused_s, always, cause FROM late_workers ORDER BY position LIMIT 3",
    "mpi_profile": "function, sum(calls) AS calls, sum(time_ns) AS time_ns, sum(bytes) AS bytes "
    "FROM mpi_profile GROUP BY function",
    "mpi_waits": "rank, waiting_s, transfer_s, unsplit_s, caused_s FROM mpi_waits ORDER BY process",
}
COUNTED = (
    "processes programs settings masks thread_samples ledger cpu_use frames stacks stack_samples "
    "native_samples profile mpi_sites mpi_matrix tcp_traffic focus_threads stretches tracks"
).split()


def line_of(cells):
    shown = (f"{round(cell, 4) + 0:g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return " | ".join(shown)


def described(recorded):
    lines = [recorded.text()]
    for title, query in ROWS.items():
        if rows := recorded.sql(f"SELECT {query}"):
            lines += [f"[{title}]", *map(line_of, rows)]
    counts = ((table, recorded.sql(f"SELECT count(*) FROM {table}")[0][0]) for table in COUNTED)
    lines += ["[rows]", ", ".join(f"{table} {count}" for table, count in counts if count), ""]
    if recorded.rules + recorded.noted:
        page = succeed(PERFWRAP, "report", recorded.path, "--format", "markdown", "--redact").stdout
        lines += ["[redacted]", *filter(None, page.split("## Needs an")[0].splitlines()[4:]), ""]
    return "\n".join(lines)


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_gives_what_is_expected(name, pytestconfig):
    expected, actual = RECORDINGS / name / "expected.txt", described(kept(name))
    if pytestconfig.getoption("--rewrite"):
        expected.write_text(actual)
    assert actual == expected.read_text()


def test_every_example_has_its_recordings():
    slow = {name.split("/")[1].split("-")[0] for name in NAMES if name.startswith("examples/")}
    files = (RECORDINGS.parents[2] / "examples").glob("*.*")
    # That one needs two sockets, and is among the guests' recordings.
    assert slow == {each.stem for each in files if "Slow: " in each.read_text()} - {"replay_buffer"}
