"""What each released format version stored must open for ever. Never change those fixtures."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from harness import FIXTURES, PERFWRAP, Run, answer, kept, succeed

VERSIONS = sorted((FIXTURES / "formats").iterdir(), key=lambda folder: int(folder.name))
versions = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)


def assert_holds(now, then, where="report"):
    """Keys may have been added."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value, f"{where}.{key}")
    elif isinstance(then, list):
        assert len(now) == len(then), where
        for each_now, each_then in zip(now, then, strict=True):
            assert_holds(each_now, each_then, where)
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), where


def unpacked(stored):
    Path("kept.db").write_bytes(gzip.decompress((stored / "report.db.gz").read_bytes()))
    return "kept.db"


def columns_of(path):
    query = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
    with closing(sqlite3.connect(path)) as database:
        return set(database.execute(query))


@versions
def test_a_stored_report_reads_as_it_did(stored):
    report = unpacked(stored)
    assert_holds(answer("report", report), json.loads((stored / "report.json").read_text()))
    assert answer("query", report, "SELECT count(*) AS n FROM mpi_calls") == [{"n": 2 * 42}]
    for form in ("text", "markdown", "html"):
        assert "rank 1" in succeed(PERFWRAP, "report", report, "--format", form).stdout
    assert answer("compare", report, report)["difference_s"] == 0


@versions
def test_a_stored_spool_gives_the_same_measurements_and_tables(stored):
    """What is concluded from them may improve."""
    shutil.copytree(stored / "spool", "run/spool")
    recorded, then = Run("run"), json.loads((stored / "report.json").read_text())
    assert_holds(recorded.report, {key: then[key] for key in ("run", "progress")})
    for key in ("name", "cpu_s", "mpi_s"):
        assert_holds(
            [each[key] for each in recorded.workers], [each[key] for each in then["workers"]]
        )
    assert recorded.profile()[1, "MPI_Allreduce"] == (40, 320)
    assert columns_of("run/report.db") >= columns_of(unpacked(stored))


def test_todays_versions_have_their_fixture():
    recorded = kept("placement/too-short")
    spool_version = int.from_bytes(
        (recorded.path / "spool/launch.spool").read_bytes()[4:6], "little"
    )
    [(report_version,)] = recorded.sql("PRAGMA user_version")
    assert max(spool_version, report_version) == int(VERSIONS[-1].name)


@versions
def test_a_stored_report_has_todays_documented_columns_and_is_not_written_to(stored):
    report = Path(unpacked(stored))
    before = report.read_bytes()
    query = "SELECT (SELECT sum(lives) - count(*) FROM processes) AS folded, count(*) > 0 AS named"
    rows = answer("query", report, f"{query} FROM known_names WHERE function IS NOT NULL")
    assert rows == [{"folded": 0, "named": 1}]
    assert report.read_bytes() == before


@versions
def test_a_stored_report_has_a_call_tree(stored):
    report = unpacked(stored)
    [row] = answer(
        "query",
        report,
        "WITH RECURSIVE below(id) AS (SELECT id FROM call_paths WHERE function = 'simulate' AND "
        "is_own UNION SELECT p.id FROM call_paths p JOIN below ON caller = below.id) "
        "SELECT total(wall_s) AS s FROM call_tree WHERE worker = 'rank 1' AND path IN below",
    )
    assert row["s"] == pytest.approx(40 * 0.04, rel=0.1)
    assert answer("report", report)["busiest_functions"][0]["function"] == "simulate"
    assert "<title>simulate (" in succeed(PERFWRAP, "report", report, "--format", "html").stdout


def test_a_report_of_another_analysis_is_built_again():
    recorded = kept("examples/cartpole")
    recorded.sql("DELETE FROM findings")
    assert Run(recorded.path).rules == []
    recorded.sql("UPDATE run SET source = replace(source, 'analysis ', 'analysis 0')")
    assert Run(recorded.path).rules == recorded.rules == ["binding"]
