"""Marks for perfwrap (steps, named phases and work done), and a reader of its runs.

Copy this file into your project. Without perfwrap a mark does nothing. Any thread may mark, and
no mark raises: one that makes no sense is counted in the report.

    for _ in range(updates):
        with perfwrap.phase("rollout"):
            batch = collect()
        with perfwrap.phase("learn"):
            learn(batch)
        perfwrap.step(work=len(batch))

Reading a run takes the perfwrap command, and pandas for the data frames.

    run = perfwrap.load("perfwrap-4711")
    print(run.findings)
"""

# Every worker of a job imports this file, with whatever Python it has. So the reader imports what
# it needs inside its functions, and quotes the annotations that an old Python cannot evaluate.
# pandas is optional, and so are its stubs:
# mypy: disable-error-code="import"

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Any, Callable, Iterator, Optional  # noqa: UP035

if TYPE_CHECKING:
    import pandas

__all__ = ["Error", "Run", "begin", "end", "load", "phase", "step", "work"]

_STEP, _BEGIN, _END, _WORK = range(4)


def _find() -> Optional[Callable[[int, bytes, float], None]]:  # noqa: UP007, UP045
    if "PERFWRAP_RUN" not in os.environ:
        return None
    try:
        import ctypes

        # PyDLL keeps the GIL, so that a mark does not change which thread runs next.
        function = ctypes.PyDLL(None).perfwrap_mark_1
    except (AttributeError, ImportError, OSError):
        return None
    function.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_double]
    function.restype = None
    return function


_function = _find()


def _mark(kind: int, name: str, amount: float) -> None:
    if _function is None:
        return
    try:
        text, number = str(name).encode(errors="backslashreplace"), float(amount)
    except Exception:
        text, number = b"", float("nan")
    _function(kind, text, number)


def step(work: float = 0) -> None:
    """Ends one iteration, which did this much work."""
    _mark(_STEP, "", work)


def work(amount: float) -> None:
    """Adds work done, in a unit of your choice."""
    _mark(_WORK, "", amount)


def begin(name: str) -> None:
    """Begins a phase. Phases nest, and end on the thread that began them."""
    _mark(_BEGIN, name, 0)


def end(name: str) -> None:
    _mark(_END, name, 0)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    """A phase for a `with` block, or as a decorator for a function."""
    begin(name)
    try:
        yield
    finally:
        end(name)


class Error(Exception):
    """A run could not be read. The message says why, and what to do."""


def load(path: "str | os.PathLike[str]") -> "Run":
    """Opens a RUN folder or a report.db, also of a job that was killed or is still running."""
    return Run(path)


# From the tables, since the JSON has the command's hidden words and notebooks get shared.
_FINDINGS = """
SELECT *, steady_gains.speedup AS steady_speedup
FROM findings LEFT JOIN focus_places USING (rule) LEFT JOIN steady_gains USING (rule)
ORDER BY position
"""
_FINDING_TYPES = {
    "rule": "TEXT",
    "summary": "TEXT",
    "lost_s": "REAL",
    "speedup_low": "REAL",
    "speedup_expected": "REAL",
    "speedup_high": "REAL",
    "steady_speedup": "REAL",
    "basis": "TEXT",
    "role": "TEXT",
    "function": "TEXT",
    "file": "TEXT",
    "line": "INTEGER",
    "evidence": "TEXT",
    "fix_text": "TEXT",
    "fix_needs": "TEXT",
}

# The command adds temporary tables to an older report, and mpi_calls to every one.
_TABLES = """
SELECT name FROM sqlite_schema WHERE type != 'index'
UNION SELECT name FROM sqlite_temp_schema WHERE type != 'index'
UNION SELECT 'mpi_calls' ORDER BY 1
"""


class Run:
    """A recorded run. In Jupyter it shows as its HTML report.

    Nothing is cached: each use runs the perfwrap command, and so sees a running job as it is now.
    Each may raise Error, and turns the command's warnings into Python's.
    """

    def __init__(self, path: "str | os.PathLike[str]") -> None:
        self._name = os.fsdecode(path)
        found = os.path.expanduser(self._name)
        # Being absolute, it outlasts os.chdir and cannot be taken for an option.
        self.path = os.path.realpath(found)
        if not os.path.exists(found):
            raise Error(
                f"cannot find the run {self._name!r} at {self.path}. Give a RUN folder, which "
                "`perfwrap -o RUN COMMAND` records, or a report.db."
            )
        self._command = _find_command()
        # Unlike report, query refuses a sweep and a folder of several runs.
        self._rows("SELECT 1")

    @property
    def findings(self) -> "pandas.DataFrame":
        """One row for each finding, in the report's order."""
        import json

        rows = self._rows(_FINDINGS)
        for row in rows:
            row["evidence"] = "\n".join(json.loads(row["evidence"]))
        return _frame(rows, _FINDING_TYPES)

    @property
    def workers(self) -> "pandas.DataFrame":
        """One row for each MPI rank, or each process or thread of a pool."""
        return self.table("workers")

    @property
    def tables(self) -> "list[str]":
        """The names that table() and query() know."""
        return [row["name"] for row in self._rows(_TABLES)]

    @property
    def report(self) -> "dict[str, Any]":
        """What `perfwrap report --format json` prints. For a run of yours it hides no words."""
        import json

        return dict(json.loads(self._ask("report", "json")))

    def table(self, name: str) -> "pandas.DataFrame":
        """A whole table. NULL is a missing value, and a blob is bytes."""
        quoted = "'" + name.replace("'", "''") + "'"
        columns = self._rows(f"SELECT name, type FROM pragma_table_info({quoted})")
        if not columns:
            raise Error(f"there is no table {name!r}. The run's .tables lists those that it has.")
        types = {column["name"]: column["type"] for column in columns}
        return _frame(self._rows(f"SELECT * FROM {quoted}"), types)

    def query(self, sql: str) -> "pandas.DataFrame":
        """The rows of one SQL statement that only reads. A blob comes in hexadecimal."""
        advice = "The run's .tables lists the tables, and .table(NAME) has their columns."
        rows = self._rows(sql, advice)
        return _frame(rows, dict.fromkeys(rows[0] if rows else self._header(sql), ""))

    def __repr__(self) -> str:
        return f"<perfwrap.Run {self._name!r}>"

    def _repr_html_(self) -> str:
        import html

        # The frame keeps the page's styles from the notebook, and allows no script. Without
        # allow-same-origin, headless Chromium leaves it blank in an exported notebook.
        page = html.escape(self._ask("report", "html"))
        return (
            f'<iframe title="perfwrap report" sandbox="allow-same-origin" srcdoc="{page}" '
            'style="width: 100%; height: 640px; border: 0; resize: vertical"></iframe>'
        )

    def _rows(self, sql: str, advice: str = "") -> "list[dict[str, Any]]":
        import json

        return list(json.loads(self._ask("query", "json", sql, advice=advice)))

    def _header(self, sql: str) -> "list[str]":
        """The columns of a result without rows, which only the CSV has, as the JSON names them."""
        import csv
        import io
        import re

        names: list[str] = []
        for cell in next(csv.reader(io.StringIO(self._ask("query", "csv", sql)))):
            name = plain = re.sub(r"^'(?=[-=+@\t\r])", "", cell)  # the guard against formulas
            copy = 1
            while name in names:
                copy += 1
                name = f"{plain}:{copy}"
            names.append(name)
        return names

    def _ask(self, verb: str, form: str, *arguments: str, advice: str = "") -> str:
        import subprocess

        try:
            result = subprocess.run(  # noqa: UP022 - Python 3.6 has no capture_output
                [self._command, verb, "--format", form, "--", self.path, *arguments],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except OSError as error:
            raise Error(f"cannot run {self._command}: {error.strerror}.") from None
        said = result.stderr.decode(errors="backslashreplace").strip()
        status = result.returncode
        if status < 0:
            raise Error(f"{self._command} was killed by signal {-status}. {said}".strip())
        if status != 0:
            said = said or f"{self._command} ended with status {status}"
            raise Error(f"{said.rstrip('.')}. {advice}".strip())
        if said:
            _warn(said)
        return result.stdout.decode(errors="backslashreplace")


def _find_command() -> str:
    """The one installed with this module comes first: a Jupyter kernel may have any PATH."""
    import shutil

    folder, file = os.path.split(os.path.realpath(__file__))
    prefixes = []
    if file == "__init__.py":
        # A wheel or conda package: PREFIX/lib/python3.N/site-packages/perfwrap, also with --user.
        prefixes = [os.path.join(folder, *[os.pardir] * 4), sys.prefix]
    elif folder.endswith("/share/perfwrap"):
        prefixes = [os.path.dirname(os.path.dirname(folder))]  # the tarball, or cmake --install
    for path in [*(f"{prefix}/bin/perfwrap" for prefix in prefixes), shutil.which("perfwrap")]:
        if path and os.path.isfile(path):
            return os.path.abspath(path)
    raise Error(
        f"cannot find the perfwrap command, neither with {__file__} nor on PATH. Install perfwrap, "
        "or add its bin folder to os.environ['PATH']."
    )


def _warn(text: str) -> None:
    """Names the caller's line, however deep in this file the warning arose."""
    import warnings

    level = 1
    while sys._getframe(level - 1).f_globals is globals():
        level += 1
    warnings.warn(text, stacklevel=level)


def _frame(rows: "list[dict[str, Any]]", types: "dict[str, str]") -> "pandas.DataFrame":
    """`types` has each column's declared SQL type, or "" if it has none."""
    try:
        import pandas
    except ModuleNotFoundError as error:
        if error.name != "pandas":
            raise
        raise ModuleNotFoundError(
            f"perfwrap's data frames need pandas. Install it for {sys.executable}, with pip or "
            "conda. A run's .report and .tables work without it.",
            name="pandas",
        ) from None
    columns = {}
    for name, declared in types.items():
        values = [row[name] for row in rows]
        if declared == "BLOB":
            values = [None if text is None else bytes.fromhex(text) for text in values]
        columns[name] = pandas.Series(values, dtype=_dtype(values, declared))
    return pandas.DataFrame(columns)


def _dtype(values: "list[Any]", declared: str) -> "str | None":
    """None leaves it to pandas, which alone would round integers to floats beside a NULL."""
    kinds = {type(value) for value in values if value is not None}
    if kinds == {int} or (not kinds and declared == "INTEGER"):
        return "Int64" if None in values else "int64"
    if kinds:
        return None
    # Arithmetic works on NaN, and fails on None.
    return "float64" if declared == "REAL" or (values and not declared) else "object"
