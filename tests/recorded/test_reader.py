"""perfwrap.load: data frames and the page, from kept recordings."""

import ast
import gzip
import importlib.util
import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import closing
from html.parser import HTMLParser
from pathlib import Path

import pandas
import pytest
from harness import (
    BUILD,
    FIXTURES,
    PERFWRAP,
    PYTHON,
    ROOT,
    answer,
    conda_prefix,
    kept,
    need,
    run,
    succeed,
)

MODULE = ROOT / "marks/perfwrap.py"
GUIDE = ROOT / "docs/notebooks.md"
INSTALLED = {"PYTHONPATH": MODULE.parent, "PATH": PERFWRAP.parent, "PYTHONDONTWRITEBYTECODE": 1}
SECRET = "madeUp7horse"  # in the fixtures' commands

specification = importlib.util.spec_from_file_location("perfwrap", MODULE)
perfwrap = importlib.util.module_from_spec(specification)
specification.loader.exec_module(perfwrap)


@pytest.fixture(autouse=True)
def _with_the_command(monkeypatch):
    monkeypatch.setenv("PATH", f"{PERFWRAP.parent}:{os.environ['PATH']}")


def spool_of(fixture, name="run"):
    shutil.copytree(FIXTURES / fixture / "spool", Path(name, "spool"))
    return name


def report_of(fixture):
    Path("kept.db").write_bytes(gzip.decompress((FIXTURES / fixture / "report.db.gz").read_bytes()))
    return "kept.db"


@pytest.fixture
def two_ranks():
    return perfwrap.load(report_of("formats/2"))


def cells(frame):
    """Rows of plain values, with None for a missing one."""
    columns = [[None if pandas.isna(cell) else cell for cell in frame[name]] for name in frame]
    return list(zip(*columns, strict=True))


def elements(markup):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markup)
    return found


def block_of_guide(language):
    [block] = re.findall(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    return block


def script(path, line):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(f"#!/bin/sh\n{line}\n")
    Path(path).chmod(0o755)


@pytest.mark.parametrize("name", ["examples/cartpole", "program/renders", "program/oom-kill"])
def test_the_findings_are_the_reports(name):
    recorded = kept(name)
    loaded = perfwrap.load(recorded.path)
    assert loaded.report == recorded.report
    assert recorded.rules
    assert cells(loaded.findings.drop(columns="file")) == [
        (
            *(each[key] for key in ("rule", "summary", "lost_s")),
            *((each["speedup"] or {}).get(key) for key in ("low", "expected", "high")),
            *(each[key] for key in ("steady_speedup", "basis")),
            *((each["where"] or {}).get(key) for key in ("role", "function", "line")),
            "\n".join(each["evidence"]),
            *(each["fix"][key] for key in ("text", "needs")),
        )
        for each in recorded.report["findings"]
    ]


def test_a_run_without_findings_has_the_same_columns(two_ranks):
    none = perfwrap.load(kept("placement/healthy").path).findings
    assert (len(none), len(two_ranks.findings)) == (0, 1)
    assert list(none) == list(two_ranks.findings)
    assert (none["lost_s"].dtype, none["function"].dtype) == ("float64", "object")


@pytest.mark.parametrize("stored", [report_of, spool_of])
@pytest.mark.parametrize("version", sorted(os.listdir(FIXTURES / "formats")))
def test_every_released_format_reads(version, stored):
    loaded = perfwrap.load(stored(f"formats/{version}"))
    assert list(loaded.workers["name"]) == ["rank 0", "rank 1"]
    assert list(loaded.findings["rule"]) == [each["rule"] for each in loaded.report["findings"]]
    assert {"run", "roles", "call_tree", "mpi_calls"} <= set(loaded.tables)
    assert (loaded.table("mpi_calls")["function"] == "MPI_Allreduce").sum() == 2 * 40


def test_every_table_holds_what_sqlite_reads():
    loaded = perfwrap.load(spool_of("formats/2"))
    kinds = set()
    with closing(sqlite3.connect("run/report.db")) as database:
        names = database.execute("SELECT name FROM sqlite_schema WHERE type != 'index'").fetchall()
        assert loaded.tables == sorted(["mpi_calls", *(name for (name,) in names)])
        for (name,) in names:
            cursor, frame = database.execute(f"SELECT * FROM {name}"), loaded.table(name)
            rows = cursor.fetchall()
            assert list(frame) == [column[0] for column in cursor.description], name
            assert cells(frame) == rows, name
            kinds |= {type(cell) for row in rows for cell in row}
    assert kinds == {int, float, str, bytes, type(None)}


def test_values_keep_their_types(two_ranks):
    frame = two_ranks.query(
        "SELECT 1 AS whole, 9007199254740993 AS large, 2.0 AS real, '007' AS digits, "
        "'=é\"' AS text, x'00ff' AS blob, NULL AS absent "
        "UNION ALL SELECT 0, NULL, NULL, '1e3', '', NULL, NULL"
    )
    assert cells(frame) == [
        (1, 2**53 + 1, 2.0, "007", '=é"', "00ff", None),
        (0, None, None, "1e3", "", None, None),
    ]
    numbers = frame[["whole", "large", "real", "absent"]]
    assert list(map(str, numbers.dtypes)) == ["int64", "Int64", "float64", "float64"]


def test_an_empty_table_keeps_its_columns_and_their_types(two_ranks):
    frame = two_ranks.table("rebindings")
    assert frame.empty
    assert dict(frame.dtypes) == {"time_s": "float64", "action": "object", "threads": "int64"}


def test_an_empty_result_has_the_columns_of_a_full_one(two_ranks):
    sql = """--a comment\nSELECT id, id, id, -pid, 'text', name AS "a,""b" FROM workers LIMIT """
    full, empty = two_ranks.query(sql + "2;"), two_ranks.query(sql + "0;")
    assert (len(full), len(empty)) == (2, 0)
    assert list(full) == list(empty) == ["id", "id:2", "id:3", "-pid", "'text'", 'a,"b']


@pytest.mark.parametrize("name", ["--help", 'it\'s a "run" $HOME', os.fsdecode(b"caf\xe9")])
def test_any_name_works_also_from_another_folder(name):
    loaded = perfwrap.load(Path(spool_of("formats/2", name)))
    os.chdir("/")
    assert len(loaded.workers) == len(loaded.report["workers"]) == 2
    assert repr(loaded) == f"<perfwrap.Run {name!r}>"


def test_a_growing_spool_is_read_as_it_is_now():
    [file] = Path(spool_of("formats/2")).glob("spool/node1.*")
    whole = file.read_bytes()
    file.write_bytes(whole[: len(whole) // 2])
    loaded = perfwrap.load("run")
    assert cells(loaded.table("run")[["complete", "exit_status"]]) == [(0, 0)]
    file.write_bytes(whole)
    assert cells(loaded.table("run")[["complete", "exit_status"]]) == [(1, 0)]


def test_the_commands_warning_names_the_callers_line():
    loaded = perfwrap.load(spool_of("formats/2"))
    [file] = Path("run/spool").glob("node1.*")
    file.with_name("node2.main.1.spool").write_bytes(file.read_bytes()[:-1])
    file.unlink()
    with pytest.warns(UserWarning, match="the spool has grown, but has lost") as caught:
        assert len(loaded.workers) == 2
    assert {each.filename for each in caught} == {__file__}


def test_the_page_is_the_commands_in_a_frame_of_its_own():
    recorded = kept("examples/cartpole")
    markup = "\"'></iframe><script>alert(1)</script> &lt; é"
    recorded.sql("UPDATE findings SET summary = ?", markup)
    [(tag, attributes)] = elements(perfwrap.load(recorded.path)._repr_html_())
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-same-origin")
    page = attributes["srcdoc"]
    assert page == succeed(PERFWRAP, "report", recorded.path, "--format", "html").stdout
    assert "alert(1)" in page
    assert "script" not in dict(elements(page))


def test_only_the_json_has_the_hidden_words():
    loaded = perfwrap.load(spool_of("stored-words/refused"))
    assert SECRET in str(loaded.report["findings"])
    shown = [loaded._repr_html_(), loaded.findings.to_csv(), loaded.table("run").to_csv()]
    assert [("hidden" in text, SECRET in text) for text in shown] == [(True, False)] * 3
    assert SECRET not in perfwrap.load(report_of("stored-words/refused"))._repr_html_()


def refusal(action, *arguments, kind=perfwrap.Error):
    """The message, which is one line and has no other error chained to it."""
    with pytest.raises(kind) as caught:
        action(*arguments)
    assert caught.value.__context__ is None or caught.value.__suppress_context__
    [line] = str(caught.value).splitlines()
    return line


def test_what_is_not_one_run_is_refused():
    for name in ("absent", ""):
        assert re.search(f"find the run '{name}'.*Give a RUN folder", refusal(perfwrap.load, name))
    spool_of("formats/2", "array/1")
    assert "neither a RUN folder" in refusal(perfwrap.load, "array")
    Path("array/sweep.json").write_text("{}")
    assert "name one of the runs inside it" in refusal(perfwrap.load, "array")
    assert "is not a perfwrap report" in refusal(perfwrap.load, MODULE)


def test_a_bad_query_or_table_is_refused(two_ranks):
    assert re.search("no such column: cpu.*tables lists", refusal(two_ranks.query, "SELECT cpu"))
    assert "use SELECT" in refusal(two_ranks.query, "DELETE FROM run")
    for name in ("worker", "run'; --"):
        assert f"no table {name!r}. The run's .tables" in refusal(two_ranks.table, name)


def test_a_missing_or_failing_command_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "bin")
    assert "add its bin folder to" in refusal(perfwrap.load, ".")
    for line, said in {"kill -9 $$": "killed by signal 9", "exit 3": "ended with status 3"}.items():
        script("bin/perfwrap", line)
        assert re.search(f"bin/perfwrap .*{said}", refusal(perfwrap.load, "."))
    Path("bin/perfwrap").write_text("#!/absent\n")
    assert re.search("cannot run .*bin/perfwrap", refusal(perfwrap.load, "."))


def test_only_data_frames_need_pandas(two_ranks, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    said = refusal(lambda: two_ranks.findings, kind=ImportError)
    assert f"need pandas. Install it for {sys.executable}" in said
    assert "workers" in two_ranks.tables
    assert two_ranks.report == answer("report", "kept.db")
    assert "rank 1" in two_ranks._repr_html_()


@pytest.mark.parametrize(
    ("module", "command"),
    [
        pytest.param("tarball/share/perfwrap/perfwrap.py", "tarball/bin", id="tarball"),
        pytest.param("user/lib/python/site/perfwrap/__init__.py", "user/bin", id="package"),
        pytest.param("a/b/c/d/site/perfwrap/__init__.py", "prefix/bin", id="another layout"),
        pytest.param("project/tools/lib/perfwrap.py", "path", id="copy"),
    ],
)
def test_the_modules_own_command_comes_first(module, command):
    for other in ("path", "prefix/bin", "project/bin", "project/tools/lib/bin"):
        script(f"{other}/perfwrap", "exit 1")
    script(f"{command}/perfwrap", f'exec "{PERFWRAP}" "$@"')
    Path(module).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(MODULE, module)
    code = (
        "import sys, perfwrap; sys.prefix = sys.argv[1]\n"
        "print(perfwrap.load(sys.argv[2]).report['run']['exit_status'])"
    )
    folder = Path(module.removesuffix("perfwrap/__init__.py").removesuffix("perfwrap.py"))
    env = {"PYTHONPATH": folder.resolve(), "PATH": Path("path").resolve()}
    result = succeed(PYTHON, "-c", code, Path("prefix").resolve(), report_of("formats/2"), env=env)
    assert result.stdout == "0\n"


@pytest.mark.parametrize("version", ["system", *(f"3.{minor}" for minor in range(8, 16))])
def test_every_python_imports_no_more_than_the_marks_need_and_reads(version):
    python = Path(PYTHON) if version == "system" else BUILD / f"python-{version}/bin/python"
    need(python.exists(), f"Python {version} is not installed")
    code = (
        "import contextlib, os, sys, typing; before = set(sys.modules)\n"
        "import perfwrap; print(*set(sys.modules) - before)\n"
        "print(len(perfwrap.load(sys.argv[1]).report['workers']))"
    )
    result = succeed(python, "-S", "-c", code, report_of("formats/2"), env=INSTALLED)
    assert result.stdout == "perfwrap\n2\n"


def test_the_syntax_is_that_of_python_3_6():
    tree = ast.parse(MODULE.read_text(), feature_version=(3, 6))
    assert [each.module for each in tree.body if isinstance(each, ast.ImportFrom)] == ["typing"]


def assert_example_printed(text):
    assert re.search(r"rule +lost_s +speedup_expected\n0 +imbalance +[\d.]+ +[\d.]+\n", text)
    assert re.search(r"^0 +0 +MPI_Allreduce +40$", text, re.MULTILINE)


def test_the_guides_example_runs_once_an_old_copy_is_gone():
    spool_of("formats/2")
    Path("example.py").write_text(block_of_guide("python"))
    Path("perfwrap.py").write_text(MODULE.read_text().partition("class Error")[0])
    assert run(PYTHON, "example.py", env=INSTALLED).stderr.endswith(block_of_guide("text"))
    Path("perfwrap.py").unlink()
    assert_example_printed(succeed(PYTHON, "example.py", env=INSTALLED).stdout)


@pytest.mark.full
def test_the_guides_example_shows_the_page_in_jupyter():
    prefix = conda_prefix("conda-jupyter", "nbconvert", "ipykernel", "pandas")
    spool_of("formats/2")
    cell = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    cell["source"] = block_of_guide("python")
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [cell]}
    Path("example.ipynb").write_text(json.dumps(notebook))
    env = {**INSTALLED, "PATH": f"{prefix}/bin:{PERFWRAP.parent}", "HOME": Path.cwd()}
    convert = [prefix / "bin/jupyter", "nbconvert", "example.ipynb"]
    on_loopback = "--KernelManager.ip=127.0.0.1"
    succeed(*convert, "--execute", "--inplace", on_loopback, env=env)
    *printed, shown = json.loads(Path("example.ipynb").read_text())["cells"][0]["outputs"]
    assert {each["name"] for each in printed} == {"stdout"}
    assert_example_printed("".join(line for each in printed for line in each["text"]))
    assert shown["data"]["text/plain"] == ["<perfwrap.Run 'run'>"]
    succeed(*convert, "--to", "html", env=env)
    frame = dict(elements(Path("example.html").read_text()))["iframe"]
    assert frame["srcdoc"] == succeed(PERFWRAP, "report", "run", "--format", "html").stdout
