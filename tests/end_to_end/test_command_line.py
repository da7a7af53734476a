"""Bad input gets one clear line, and report, query and compare keep their contract."""

import csv
import io
import json
import os
import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CPUS,
    PERFWRAP,
    Run,
    answer,
    need,
    need_two_cpus,
    program,
    record,
    refused,
    run,
    succeed,
)

TOUCH = ["touch", "ran"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--frobnicate", *TOUCH], "unknown option --frobnicate"),
        (["--quite", *TOUCH], "did you mean --quiet?"),
        (["-output", "run", *TOUCH], "did you mean --output?"),
        (["-ouput", "run", *TOUCH], "did you mean --output?"),
        (["help", "foo"], "no verb foo"),
        (["report", ".", "--fail-on", "--min-efficiency", "1"], "--fail-on needs a value"),
        (["report", ".", "--fail-on", "all"], "did you mean any?"),
        (["--out=run", *TOUCH], "did you mean --output?"),
        (["report", ".", "--fromat", "json"], "did you mean --format?"),
        (["report", ".", "--format", "JSON"], "did you mean json?"),
        (["report", ".", "--fail-on", "gil,bindings"], "did you mean binding?"),
        (["report", ".", "--fail-on", "gil,"], "no rule ''"),
        (["report", ".", "--min-efficiency", "80"], "such as 0.8 or 80%"),
        (["report", ".", "--min-efficiency", "-0.5"], "such as 0.8 or 80%"),
        (["report", ".", "--min-efficiency", "nan"], "such as 0.8 or 80%"),
        (["export", ".", "-o", "x"], "--format"),
        (["export", ".", "--format", "otf2"], "--output"),
        (["export", ".", "--format", "otf", "-o", "x"], "did you mean otf2?"),
        (["export", ".", "--format", "otf2", "-o", "-"], "several files"),
        (["export", ".", "--format", "otf2", "-o", "x", "--range", "1,2"], "--range"),
        (["export", ".", "--format", "perfetto", "-o", "x", "--range", "2,1"], "--range"),
        (["export", "nowhere", "--format", "perfetto", "-o", "x"], "nowhere"),
        ([], "no command"),
        (["-o", "run", "--"], "no command"),
        (["-o"], "--output"),
        (["-o", "", *TOUCH], "--output"),
        (["-o", "no/such/run", *TOUCH], "cannot create the folder no/such/run"),
        (["-o", "/proc/run", *TOUCH], "cannot create the folder /proc/run"),
        (["--counters", "PAPI_TOT_CYC,PAPI_NONSENSE", *TOUCH], "PAPI_NONSENSE"),
        (["--counters", ",", *TOUCH], "--counters"),
        (["--max-size", "lots", *TOUCH], "--max-size"),
        (["--max-size", "0", *TOUCH], "--max-size"),
        (["report"], "RUN"),
        (["report", "nowhere"], "nowhere"),
        (["report", "."], "neither a RUN folder"),
        (["report", "/etc/passwd"], "not a perfwrap report"),
        (["report", ".", "--format", "yaml"], "yaml"),
        (["compare", ".", ".", "--work", "1,x"], "--work"),
        (["compare", ".", ".", "--work", "5"], "--work"),
        (["compare", ".", ".", "--work", "1,2,3"], "--work"),
        (["compare", ".", ".", "--work", "1e300,1e-300"], "--work"),
        (["compare", "."], "two runs"),
        (["compare", ".", ".", "--baseline-seconds", "5"], "only B"),
        (["compare", ".", "--baseline-seconds", "nan"], "--baseline-seconds"),
        (["compare", ".", "--baseline-seconds", "5", "--baseline-workers", "2.5"], "whole number"),
        (["compare", ".", "--baseline-workers", "5"], "--baseline-seconds"),
        (["verify", "nowhere"], "nowhere"),
        (["verify", ".", "--finding", "0"], "--finding"),
        (["verify", ".", "-o", "."], "already exists"),
        (["sweep", *TOUCH, "{workers}"], "--workers"),
        (["sweep", "--workers", "1,2"], "no command"),
        (["sweep", "--workers", "1,2", *TOUCH], "{workers}"),
        (["sweep", "--workers", "1,,2", *TOUCH, "{workers}"], "--workers"),
        (["sweep", "--workers", "0", *TOUCH, "{workers}"], "--workers"),
        (["sweep", "--workers", "2,2", *TOUCH, "{workers}"], "twice"),
        (["sweep", "--workers", "1", "--repeat", "0", *TOUCH, "{workers}"], "--repeat"),
        (["sweep", "--workers", "1", "-o", ".", *TOUCH, "{workers}"], "already exists"),
        (["sweep", "--workers", "1", "sbatch", "-n", "{workers}"], "sbatch returns"),
    ],
)
def test_bad_input(arguments, cause):
    assert cause in refused(*arguments)


def test_a_command_that_cannot_run():
    assert "no such command" in refused("no-such-program", status=127)
    assert "did you mean report?" in refused("reprot", "run", status=127)
    assert "a verb comes before" in refused("-q", "report", "run", status=127)
    Path("plain").write_text("")
    assert "Permission denied" in refused("./plain", status=126)


def test_an_existing_folder_is_left_alone():
    Path("run").mkdir()
    Path("run/mine").write_text("precious")
    assert "already exists" in refused("-o", "run", *TOUCH)
    assert Path("run/mine").read_text() == "precious"


def test_options_after_the_command_are_the_commands():
    result = succeed(
        PERFWRAP, "run", "-q", "--output=run", "echo", "-o", "x", "--quiet", "--", "--help"
    )
    assert (result.stdout, result.stderr) == ("-o x --quiet -- --help\n", "")


def test_default_folders_are_private_and_never_collide():
    for _ in range(2):
        succeed(PERFWRAP, "true", env={"SLURM_JOB_ID": "4711"})
    assert sorted(os.listdir()) == ["perfwrap-4711", "perfwrap-4711-2"]
    assert Path("perfwrap-4711").stat().st_mode & 0o077 == 0


def test_an_installation_can_move_even_to_a_path_with_spaces():
    succeed("cmake", "--install", BUILD, "--prefix", "first")
    moved = Path("first").rename("second place").resolve()
    result = succeed(moved / "bin/perfwrap", "-o", "run", "cat", "/proc/self/maps")
    assert f"{moved}/lib/perfwrap/libperfwrap.so" in result.stdout
    assert Run("run").report["run"]["complete"]


def test_the_json_has_the_contracts_keys():
    need_two_cpus()
    report = record("taskset", "-c", CPUS[0], program("pool"), "fork", 2, 0.6).report
    assert report["schema"] == 1
    assert report.keys() >= {"run", "workers", "findings", "notes", "not_judged"}
    assert report["run"].keys() >= {
        "command",
        "exit_status",
        "wall_s",
        "complete",
        "recorder_cpu_s",
    }
    assert report["workers"][0].keys() >= set(
        "name host pid rank cpus cpu_s queue_s blocked_s mpi_s".split()
    )
    finding = report["findings"][0]
    keys = "rule summary where evidence lost_s basis speedup steady_speedup fix"
    assert finding.keys() == set(keys.split())
    assert finding["fix"].keys() == {"text", "env", "command", "needs"}


def test_a_report_is_rebuilt_when_missing_or_damaged_and_can_travel_alone():
    recorded = record(program("pool"), "fork", 1, 0.3)
    database = recorded.path / "report.db"
    database.unlink()
    assert Run(recorded.path).report == recorded.report
    database.write_text("not a database")
    assert Run(recorded.path).report == recorded.report
    shutil.move(database, "alone.db")
    shutil.rmtree(recorded.path)
    recorded.report["run"]["command"][1] = "<hidden>"
    assert Run("alone.db").report == recorded.report


def test_a_newer_report_is_refused_and_kept():
    recorded = record("true")
    recorded.sql("PRAGMA user_version = 99")
    assert "version 99" in refused("report", recorded.path)


def test_a_cut_spool_gives_an_incomplete_report():
    recorded = record(program("pool"), "fork", 2, 1)
    (spool,) = recorded.path.glob("spool/*.main.*")
    os.truncate(spool, spool.stat().st_size - 200)
    assert Run(recorded.path).report == recorded.report
    (recorded.path / "report.db").unlink()
    damaged = Run(recorded.path)
    assert not damaged.report["run"]["complete"]
    assert len(damaged.workers) == 2


def test_query_formats():
    path = record("true").path
    sql = "SELECT 1 AS n, 2.5 AS x, 'a,\"b\"' AS t, NULL AS u, '=cmd()' AS f, -3 AS m"

    def shown(form):
        return succeed(PERFWRAP, "query", path, sql, "--format", form).stdout

    assert json.loads(shown("json")) == [
        {"n": 1, "x": 2.5, "t": 'a,"b"', "u": None, "f": "=cmd()", "m": -3}
    ]
    assert list(csv.reader(io.StringIO(shown("csv"))))[1] == [
        "1",
        "2.5",
        'a,"b"',
        "",
        "'=cmd()",
        "-3",
    ]
    assert shown("table").splitlines()[1].split() == ["1", "2.5", 'a,"b"', "NULL", "=cmd()", "-3"]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM run",
        "CREATE TEMP TABLE t (x)",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "SELECT 1; DELETE FROM run",
        "SELECT load_extension('x')",
        "SELEC",
        "",
    ],
)
def test_a_query_can_only_read(sql):
    recorded = record("true")
    before = (recorded.path / "report.db").read_bytes()
    refused("query", recorded.path, sql)
    assert (recorded.path / "report.db").read_bytes() == before


def test_the_jobs_words_stay_text():
    need_two_cpus()
    word = "it's $(touch hacked) \x1b[31m\n"
    job = ["sh", "-c", f'printf %s "$0" > got; exec {program("pool")} fork 2 0.6', word]
    recorded = record("taskset", "-c", CPUS[0], *job)
    assert "\x1b" not in recorded.result.stderr
    assert recorded.report["run"]["command"][-1] == word
    Path("got").unlink()
    succeed("bash", "-c", recorded.first("binding")["fix"]["text"].splitlines()[-1])
    assert Path("got").read_text() == word
    assert not Path("hacked").exists()


def test_arguments_that_are_not_utf8():
    recorded = record("true", os.fsdecode(b"caf\xe9"))
    assert recorded.report["run"]["command"][1] == "caf\\xe9"
    shown = answer("query", recorded.path, "SELECT command ->> 1 AS t FROM run", "--show-command")
    assert shown == [{"t": "caf\\xe9"}]


def test_a_run_folder_that_cannot_be_written_is_still_reported():
    need(run("unshare", "-rm", "true").returncode == 0, "needs user namespaces")
    path = record("true").path
    (path / "report.db").unlink()
    script = f"mount --bind -o ro {path} {path} && {PERFWRAP} report {path}"
    assert "1 worker" in succeed("unshare", "-rm", "sh", "-c", script).stdout
