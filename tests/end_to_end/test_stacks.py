"""Python stacks, the GIL and native samples, on real interpreters and binaries."""

import shutil
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CPUS,
    PERFWRAP,
    PYTHON,
    ROOT,
    Run,
    need,
    need_perf,
    new_run_name,
    program,
    record,
    succeed,
    tool,
)

STACKED = ROOT / "tests/programs/stacked.py"
VERSIONS = ["debian", "3.9", "3.10", "3.11", "3.12", "3.13", "3.14", "3.15"]
LEAVES = (
    "SELECT function, line, state, gil, sum(samples) FROM stack_samples "
    "JOIN stacks ON stacks.id = stack JOIN frames ON frames.id = frame GROUP BY 1, 2, 3, 4"
)


def python(version):
    path = Path(PYTHON) if version == "debian" else BUILD / f"python-{version}/bin/python"
    need(path.exists(), f"Python {version} comes from conda-forge, which needs micromamba")
    return path


def with_libpython(version):
    """A program of another name that has this Python as a shared library."""
    ask = (
        "import sys, sysconfig as s\n"
        "print(s.get_config_var('LIBDIR'), s.get_python_version(), sys.prefix)"
    )
    folder, number, prefix = succeed(python(version), "-c", ask).stdout.split()
    library = next(Path(folder).rglob(f"libpython{number}.so.1.0"), None)
    need(library, f"this build of Python {number} comes without libpython")
    main = "int Py_BytesMain(int, char**); int main(int n, char** v) { return Py_BytesMain(n, v); }"
    succeed(
        tool("cc"),
        "-xc",
        "-",
        "-xnone",
        library,
        f"-Wl,-rpath,{library.parent}",
        "-o",
        "host",
        text_in=main,
    )
    return ["env", f"PYTHONHOME={prefix}", "./host"]


@pytest.mark.parametrize("linked", ["static", "shared"])
@pytest.mark.parametrize("version", VERSIONS)
def test_function_file_line_and_gil(version, linked):
    command = [python(version)] if linked == "static" else with_libpython(version)
    recorded = record(*command, STACKED, env={"PYTHONIOENCODING": "utf-8"})
    words = recorded.result.stdout.replace("busy", " busy").replace("dozing", " dozing").split()
    lines = dict(zip(words[::2], map(int, words[1::2]), strict=True))
    leaves = {row[:4] for row in recorded.sql(LEAVES)}
    assert ("größe_计算", lines["busy"], "runnable", "holds") in leaves
    assert ("größe_计算", lines["busy"], "on_lock", "waits") in leaves
    assert ("doze", lines["dozing"], "asleep", None) in leaves
    callers = recorded.sql(
        "WITH RECURSIVE up(id, depth) AS (SELECT min(stacks.id), 0 FROM stacks "
        "JOIN frames ON frames.id = frame WHERE line = ? AND file = ? "
        "UNION SELECT caller, depth + 1 FROM stacks JOIN up USING (id)) "
        "SELECT function FROM up JOIN stacks USING (id) JOIN frames ON frames.id = frame "
        "ORDER BY depth",
        lines["busy"],
        str(STACKED),
    )
    assert [name for (name,) in callers] == [
        "größe_计算",
        "generate",
        "compute",
        "run",
        "_bootstrap_inner",
        "_bootstrap",
    ]
    assert "Python stacks" not in recorded.gaps


@pytest.mark.parametrize("version", VERSIONS)
def test_the_layouts_are_those_of_each_versions_headers(version):
    row = succeed(ROOT / "scripts/python-layouts", python(version)).stdout
    assert row.count("\n") > 25
    assert row in (ROOT / "preload/agent/python/layouts.inc").read_text()


def test_an_unknown_version_is_reported_and_not_guessed():
    recorded = record(python("3.8"), STACKED, env={"PYTHONIOENCODING": "utf-8"})
    assert "3.9 to 3.15, and the job runs an older one" in recorded.gaps["Python stacks"]
    assert recorded.sql("SELECT * FROM stacks") == []
    assert recorded.report["run"]["complete"]


def test_a_stack_that_keeps_changing_gives_only_true_frames():
    recorded = record(PYTHON, STACKED, "churn")
    pairs = recorded.sql(
        "SELECT DISTINCT f.function, f.file FROM stack_samples JOIN stacks s ON s.id = stack "
        "JOIN frames f ON f.id = s.frame WHERE start_s > 0.3 AND end_s < 2"
    )
    assert ("churn", str(STACKED)) in pairs
    for function, file in pairs:
        assert (function, file.rstrip("0123456789")) in {
            ("churn", str(STACKED)),
            ("main", str(STACKED)),
            ("<module>", "made"),
        }


def test_a_deleted_interpreter_is_still_read():
    shutil.copy(PYTHON, "doomed")
    code = "import os\nos.unlink('doomed')\ndef spin(): sum(range(40_000_000))\nspin()"
    recorded = record("./doomed", "-c", code, env={"PYTHONHOME": "/usr"})
    assert recorded.report["functions"][0]["function"] == "spin"


def test_native_functions_are_demangled_and_have_lines():
    need_perf()
    recorded = record(program("hot"), "alone")
    top = recorded.report["functions"][0]
    assert (top["function"], top["language"]) == ("physics::collide(long)", "native")
    source = Path(top["file"]).read_text().splitlines()
    assert "i < rounds" in source[top["line"] - 1]
    assert top["cpu_s"] > 0.8 * recorded.workers[0]["cpu_s"]
    assert "physics::collide (hot.cpp:" in recorded.text()


@pytest.mark.parametrize(("harm", "reason"), [("strip", "stripped"), ("delete", "is gone")])
def test_a_binary_without_names_loses_only_those(harm, reason):
    need_perf()
    shutil.copy(program("hot"), "hot")
    script = "strip hot; ./hot alone" if harm == "strip" else "./hot alone; rm hot"
    recorded = record("sh", "-c", script)
    [why] = [why for what, why in recorded.gaps.items() if what.endswith("native samples in hot")]
    assert reason in why
    assert recorded.report["functions"][0]["function"] is None
    assert recorded.noted == ["idle-cores"] or len(CPUS) == 1


@pytest.mark.parametrize(
    ("kind", "kept"), [("none", []), ("python", ["python"]), ("native", ["native"])]
)
def test_stacks_can_be_turned_off(kind, kept):
    recorded = record(PYTHON, "-c", "sum(range(20_000_000))", options=["--stacks", kind])
    for what, language in (("Python stacks", "python"), ("native samples", "native")):
        assert ("turned off" in recorded.gaps.get(what, "")) == (language not in kept)
    no_markers = "SELECT language FROM frames WHERE coalesce(module, '') NOT LIKE '[%'"
    assert {language for (language,) in recorded.sql(no_markers)} <= set(kept)


def test_where_both_are_forbidden_the_report_says_what_would_allow_them():
    name = new_run_name()
    succeed(program("no_peeking"), PERFWRAP, "-o", name, PYTHON, "-c", "sum(range(20_000_000))")
    gaps = Run(name).gaps
    assert "SYS_PTRACE" in gaps["Python stacks"] or "ptrace_scope" in gaps["Python stacks"]
    assert "perf_event" in gaps["native samples"]
