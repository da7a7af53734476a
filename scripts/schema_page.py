"""Prints docs/schema.md, from the SQL in schemas/. It fails if a column has no unit.

python3 scripts/schema_page.py > docs/schema.md
"""

import re
import sys
from pathlib import Path

SCHEMAS = Path(__file__).resolve().parents[1] / "schemas"

INTRODUCTION = """\
# The schema

`report.db` is one SQLite file, which [`sqlite3`, pandas](scripts.md) and MATLAB read as it is.
Times count from the start of the command. NULL means not measured, unless the column says
otherwise, and `not_measured` says why. A set of CPUs is in the kernel's form, such as `0-3,8`.
Names and columns are only ever added. The JSON has [their own schemas](../schemas/json).

`scripts/schema_page.py` makes this page from [`schemas/report.sql`](../schemas/report.sql).
"""

UNIT_BY_NAME = {
    r"(.*_)?bytes|module_offset": "bytes",
    r"megabits_per_s": "Mbit/s",
    r".*_s": "s",
    r".*_ns": "ns",
    r".*_fs": "fs",
    r".*_percent": "%",
    r".*_ppm": "µs/s",
    r"id": "id",
    r"position|line": "number, from 1",
    r"rank": "MPI rank",
    r"(.*_)?pid|tid": "kernel's id",
    r"(has|is)_.*|.*_inferred": "0 or 1",
    r"(.*_)?(calls|samples|messages|packets|periods|slices|steps|pages|connections)": "count",
}

COLUMN = re.compile(
    r"\s*(?P<name>\w+) (?P<type>TEXT|INTEGER|REAL|BLOB)\b(?P<rest>.*?)(?:--\s*(?P<note>.*))?"
)


def row_of(table: str, column: re.Match[str]) -> str:
    name, note = column["name"], column["note"] or ""
    by_name = [unit for form, unit in UNIT_BY_NAME.items() if re.fullmatch(form, name)]
    if stated := re.match(r"\[(.*?)\]\s*", note):
        unit, note = stated[1], note[stated.end() :]
    elif other := re.search(r"REFERENCES (\w+)( \((\w+)\))?", column["rest"]):
        unit = f"`{other[1]}.{other[3] or 'id'}`"
    elif column["type"] in {"TEXT", "BLOB"}:
        unit = column["type"].lower()
    elif by_name:
        unit = by_name[0]
    else:
        sys.exit(f"{table}.{name} has no unit: start its comment with one, in brackets")
    return f"| `{name}` | {unit} | {note} |".replace("  |", " |")


def page_of(sql: str) -> list[str]:
    """A view's columns are in comments before it, as `-- VIEW name (` and then like a table's."""
    lines: list[str] = []
    table = ""
    for line in sql.splitlines():
        if line.startswith("-- ## "):
            lines += ["", line[3:]]
        elif line.startswith("-- # "):
            lines += ["", line[5:]]
        elif start := re.fullmatch(r"(?:CREATE TABLE|-- (VIEW)) (\w+) \(\s*(?:-- (.*))?", line):
            table, note = start[2], start[3]
            if not note:
                sys.exit(f"{table} has no comment")
            lines += [
                "",
                f"### {table}",
                "",
                f"{'A view: ' + note if start[1] else note[0].upper() + note[1:]}.",
            ]
            lines += ["", "| Column | Unit | Notes |", "|---|---|---|"]
        elif line.startswith((");", "CREATE VIEW")):
            table = ""
        elif table and (column := COLUMN.fullmatch(line.removeprefix("--"))):
            lines.append(row_of(table, column))
        elif table and line.lstrip().startswith("--"):
            sys.exit(f"{table} has a comment that belongs to no column: {line.strip()}")
    return lines


if __name__ == "__main__":
    text = "".join((SCHEMAS / name).read_text("utf-8") for name in ("report.sql", "mpi_calls.sql"))
    sys.stdout.buffer.write((INTRODUCTION + "\n".join(page_of(text)) + "\n").encode())
