"""Reading a run never leaves less in its report.db than there was, and adds what has come since."""

import gzip
import os
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import pytest
from harness import (
    BUILD,
    FIXTURES,
    PERFWRAP,
    Run,
    mpirun,
    need_perf,
    program,
    record,
    run,
    succeed,
    tool,
)

SIMULATION = """
#include <time.h>
__attribute__((noinline)) void NAME(void) { for (volatile int i = 0; i < 1000000; ++i) {} }
int main(void) { while (clock() < CLOCKS_PER_SEC / 2) NAME(); }
"""
BUSIEST = "SELECT function, line FROM profile ORDER BY cpu_s DESC LIMIT 1"
# Undoes what report.db has gained since release 1.0.
TO_RELEASE_1 = """
PRAGMA user_version = 1; PRAGMA legacy_alter_table = ON;
DROP VIEW call_paths; DROP VIEW call_tree; DROP TABLE call_path_rows; DROP TABLE path_times;
DROP TABLE busiest_functions; ALTER TABLE thread_profile DROP COLUMN entry;
CREATE TABLE old_frames AS SELECT * FROM frames; DROP VIEW frames;
CREATE TABLE old_sites AS SELECT * FROM mpi_sites; DROP VIEW mpi_sites;
ALTER TABLE old_frames RENAME TO frames; ALTER TABLE old_sites RENAME TO mpi_sites;
DROP VIEW known_names; DROP TABLE frame_rows; DROP TABLE mpi_site_rows; DROP TABLE symbols;
DROP TABLE source_files; DROP TABLE modules; DROP TABLE spool_files; DROP TABLE typed_texts;
DROP TABLE focus_places; DROP TABLE role_threads; DROP TABLE wait_edges; DROP TABLE waits;
DROP TABLE critical_path; DROP TABLE replay; DROP TABLE scaling; DROP TABLE roles;
ALTER TABLE processes RENAME lives TO unused; ALTER TABLE threads RENAME lives TO unused;
UPDATE run SET source = replace(source, 'analysis ', 'schema of ');
"""
OF_ROLES = ("roles", "sets_pace", "replay", "scaling")
UNKNOWN_SOURCE = "UPDATE run SET source = 'an earlier release';"
AGES = {
    "today's": "",
    "an earlier analyzer's": UNKNOWN_SOURCE,
    "release 1.0's": TO_RELEASE_1,
    "of unknown origin": TO_RELEASE_1 + UNKNOWN_SOURCE,
}
ages = pytest.mark.parametrize("age", AGES.values(), ids=AGES)


def make_old(folder, script):
    with closing(sqlite3.connect(folder / "report.db")) as database:
        database.executescript(script)


def as_release_1_has_it(report):
    """Its tables give only the first of the busiest functions, and nothing about roles."""
    kept = {key: value for key, value in report.items() if key not in OF_ROLES}
    for key in ("findings", "notes"):
        kept[key] = [each | {"where": None} for each in report[key]]
    return kept | {"busiest_functions": report["busiest_functions"][0]["function"]}


def compile_simulation(name):
    Path("program.c").write_text(SIMULATION.replace("NAME", name))
    succeed(tool("cc"), "-O1", "-g", "program.c", "-o", "program")


def recorded_simulation():
    need_perf()
    compile_simulation("simulate")
    recorded = record("./program")
    assert recorded.sql(BUSIEST) == [("simulate", 3)]
    return recorded


def two_nodes():
    succeed(BUILD / "tests/bench/make_run", "run", 2, 2, 10, 600)
    return Path("run")


def block_starts(file):
    spool, starts = file.read_bytes(), [0]
    while starts[-1] < len(spool):
        starts.append(starts[-1] + 16 + struct.unpack_from("<I", spool, starts[-1] + 8)[0])
    return starts[:-1]


def overwrite_the_middle(file):
    spool = bytearray(file.read_bytes())
    middle = len(spool) // 2
    spool[middle : middle + 20] = bytes(byte ^ 0xFF for byte in spool[middle : middle + 20])
    file.write_bytes(spool)


def put_a_folder_in_its_place(file):
    file.unlink()
    file.mkdir()


HARMS = {
    "gone": Path.unlink,
    "emptied": lambda file: os.truncate(file, 0),
    "cut in a block": lambda file: os.truncate(file, file.stat().st_size - 5),
    "cut between blocks": lambda file: os.truncate(file, block_starts(file)[-1]),
    "overwritten": overwrite_the_middle,
    "zeroed": lambda file: file.write_bytes(bytes(file.stat().st_size)),
    "unreadable": put_a_folder_in_its_place,
}


@ages
@pytest.mark.parametrize("name", ["node001.spool", "launch.spool"])
@pytest.mark.parametrize("harm", HARMS.values(), ids=HARMS)
def test_a_report_outlives_its_spool_files(harm, name, age):
    folder = two_nodes()
    before = as_release_1_has_it(Run(folder).report)
    make_old(folder, age)
    harm(folder / "spool" / name)
    assert as_release_1_has_it(Run(folder).report) == before
    assert as_release_1_has_it(Run(folder / "report.db").report) == before


def test_a_real_run_without_its_nodes_spool_file():
    recorded = recorded_simulation()
    (spool,) = recorded.path.glob("spool/*.main.*")
    spool.unlink()
    assert Run(recorded.path).report == recorded.report


@pytest.mark.parametrize("loses_spool", [True, False])
def test_the_report_that_release_1_wrote(loses_spool):
    kept = FIXTURES / "formats/1"
    shutil.copytree(kept / "spool", "run/spool")
    then = gzip.decompress((kept / "report.db.gz").read_bytes())
    Path("run/report.db").write_bytes(then)
    places = "SELECT rank, function, caller, file, line, calls FROM mpi_sites ORDER BY 1, 2, 5"
    with closing(sqlite3.connect("run/report.db")) as database:
        before = database.execute(places).fetchall()
    assert before
    if loses_spool:
        next(Path("run/spool").glob("node1.*")).unlink()
    assert Run("run").sql(places) == before
    assert (Path("run/report.db").read_bytes() == then) == loses_spool


def replace_unnoticeably():
    """By a program of the same size and time."""
    before = os.stat("program")
    compile_simulation("imitated")
    os.truncate("program", before.st_size)
    os.utime("program", ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "gone": lambda: os.remove("program"),
    "stripped": lambda: succeed(tool("strip"), "program"),
    "rebuilt": lambda: compile_simulation("something_else"),
    "replaced unnoticeably": replace_unnoticeably,
}


@pytest.mark.parametrize("age", list(AGES.values())[1:], ids=list(AGES)[1:])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_names_outlive_their_program(change, age):
    recorded = recorded_simulation()
    change()
    os.remove("program.c")
    for script in (age, UNKNOWN_SOURCE):
        make_old(recorded.path, script)
        again = Run(recorded.path)
        assert again.sql("SELECT source LIKE 'perfwrap%' FROM run") == [(1,)]
        assert again.sql(BUSIEST) == [("simulate", 3)]
        assert again.gaps.keys() == recorded.gaps.keys()


def test_mpi_call_sites_outlive_their_program():
    shutil.copy(program("mpi_steps_openmpi"), "steps")
    recorded = record(*mpirun("openmpi", 2), "./steps", 10, 1)
    places = "SELECT rank, function, caller, file, line FROM mpi_sites"
    before = recorded.sql(places)
    assert all(caller for _, _, caller, *_ in before)
    os.remove("steps")
    make_old(recorded.path, UNKNOWN_SOURCE)
    assert Run(recorded.path).sql(places) == before


@ages
def test_a_run_that_has_grown_is_updated_and_keeps_its_names(age):
    recorded = recorded_simulation()
    wholes = {file: file.read_bytes() for file in recorded.path.glob("spool/*")}
    for file in wholes:
        os.truncate(file, block_starts(file)[-1] + 3)
    (recorded.path / "report.db").unlink()
    assert not Run(recorded.path).report["run"]["complete"]
    make_old(recorded.path, age)
    os.remove("program")
    for file, whole in wholes.items():
        file.write_bytes(whole)
    grown = Run(recorded.path)
    assert grown.report["run"] == recorded.report["run"]
    assert grown.sql(BUSIEST) == [("simulate", 3)]


@ages
def test_a_late_spool_file_is_added(age):
    folder = two_nodes()
    (folder / "spool/node001.spool").rename("late")
    assert len(Run(folder).workers) == 2
    make_old(folder, age)
    Path("late").rename(folder / "spool/node001.spool")
    assert len(Run(folder).workers) == 4


@pytest.mark.parametrize("age", list(AGES.values())[:3], ids=list(AGES)[:3])
def test_a_late_file_does_not_hide_a_lost_one(age):
    folder = two_nodes()
    late = (folder / "spool/node001.spool").read_bytes()
    (folder / "spool/node001.spool").unlink()
    before = Run(folder).report
    make_old(folder, age)
    (folder / "spool/node000.spool").unlink()
    for name in ("node001.spool", "node002.spool"):
        (folder / "spool" / name).write_bytes(late)
    assert as_release_1_has_it(Run(folder).report) == as_release_1_has_it(before)
    assert "the spool has grown, but has lost" in run(PERFWRAP, "report", folder).stderr


def test_growth_does_not_hide_damage_in_the_same_file():
    folder = two_nodes()
    file = folder / "spool/node001.spool"
    whole, starts = file.read_bytes(), block_starts(file)
    os.truncate(file, starts[len(starts) // 2])
    before = Run(folder).report
    file.write_bytes(whole[: starts[3]] + b"x" + whole[starts[3] + 1 :])
    assert Run(folder).report == before


def test_a_repaired_spool_gives_the_whole_report():
    folder = two_nodes()
    file = folder / "spool/node001.spool"
    whole = file.read_bytes()
    os.truncate(file, len(whole) // 2)
    assert not Run(folder).report["run"]["complete"]
    file.write_bytes(whole)
    assert Run(folder).report["run"]["complete"]
