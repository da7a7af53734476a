"""The stacks of packaged programs: how many are whole, and how far they agree with perf."""

import re
import shutil
import sqlite3
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from figures import scratch

HERE = Path(__file__).parent
WATER = """
printf '#include "oplsaa.ff/forcefield.itp"\\n#include "oplsaa.ff/spce.itp"\\n' >topol.top
printf '[ system ]\\nwater\\n[ molecules ]\\n' >>topol.top
printf 'nsteps = 3000\\ndt = 0.001\\ncoulombtype = pme\\nrcoulomb = 0.9\\nrvdw = 0.9\\n' >grompp.mdp
gmx solvate -cs spc216 -box 4 3 3 -p topol.top -o conf.gro && gmx grompp -maxwarn 2
"""
# Each name, a shell's preparation, and the job.
JOBS = [
    ("LAMMPS", "", ["lmp", "-in", str(HERE / "melt.lmp")]),
    ("GROMACS", WATER, ["gmx", "mdrun", "-ntmpi", "1", "-ntomp", "2"]),
    ("PyTorch", "", [sys.executable, str(HERE / "convolve.py")]),
]
# The module of the outermost frame that was found, in each cut stack.
CUT = """
WITH RECURSIVE cut(id, stop) AS (
  SELECT id, NULL FROM call_paths WHERE function = '[cut]'
  UNION ALL SELECT p.id, coalesce(stop, module) FROM call_paths p JOIN cut ON caller = cut.id)
SELECT coalesce(stop, 'no known code'), total(cpu_s)
FROM path_times JOIN cut ON id = path GROUP BY 1
"""
# The innermost frame of each stack, which in Python's own code is the interpreter's.
INNERMOST = """
SELECT coalesce(module, 'python3'), CASE WHEN module IS NOT NULL THEN function END, total(cpu_s)
FROM path_times JOIN call_paths ON id = path WHERE language IS NOT NULL GROUP BY 1, 2
"""

Place = tuple[str, str]


def place_of(module: str, function: str | None) -> Place:
    """perf names the C library's functions by other aliases, so they count as one."""
    name = Path(module).name
    if name.startswith(("python3", "libc.", "libm.")):
        return name.split(".")[0], ""
    if name.startswith(("[JIT]", "[generated")):
        return "generated code", ""
    is_named = function and not function.startswith("0x") and not function.endswith("@plt")
    return name, re.sub(r"[<(].*", "", function or "").split(" ")[-1] if is_named else ""


def shares(times: list[tuple[str, str | None, float]]) -> dict[Place, float]:
    sums: dict[Place, float] = {}
    for module, function, time in times:
        place = place_of(module, function)
        sums[place] = sums.get(place, 0) + time
    total = sum(sums.values())
    return {place: time / total for place, time in sums.items()}


def by_perf(folder: Path) -> dict[Place, float]:
    command = ["perf", "report", "-i", "perf.data", "-q", "-t", "|", "-F", "period,comm,dso,sym"]
    text = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    rows = [[cell.strip() for cell in line.split("|")] for line in text.splitlines() if line]
    return shares([(r[2], r[3][4:], float(r[0])) for r in rows if not r[1].startswith("perfwrap")])


def bench_packaged(perfwrap: str) -> None:
    print("Packaged programs, each in one run under both perfwrap and perf")
    for name, preparation, job in JOBS:
        if not (shutil.which(job[0]) and shutil.which("perf")):
            print(f"  Skipping {name}: it or perf is not installed.")
            continue
        perf = ["perf", "record", "-e", "cpu-clock:u", "-F", "1999", "-o", "perf.data"]
        with scratch() as folder:
            for command in (["sh", "-c", preparation], [*perf, perfwrap, "-o", "run", *job]):
                subprocess.run(command, cwd=folder, check=True, capture_output=True)
            theirs = by_perf(folder)
            with closing(sqlite3.connect(folder / "run/report.db")) as report:
                [total_s] = report.execute("SELECT total(cpu_s) FROM path_times").fetchone()
                cut = Counter(dict(report.execute(CUT)))
                ours = shares(report.execute(INNERMOST).fetchall())
        print(f"  {name}: {1 - cut.total() / total_s:.1%} of its stacks are whole (target 98%)")
        for module, cut_s in cut.most_common(3):
            print(f"    {100 * cut_s / total_s:4.1f}% stop in {Path(module).name}")
        differences = [abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours | theirs]
        print(f"    no function's share differs by more than {100 * max(differences):.1f} points")
        for key in sorted(theirs, key=lambda each: -theirs[each])[:5]:
            print(
                f"    {ours.get(key, 0):6.1%} and by perf {theirs[key]:6.1%}  {' '.join(key)}",
                flush=True,
            )
