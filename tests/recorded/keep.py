"""The part of `record` that runs the jobs. Its first argument is where the project was built."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jobs
from harness import BUILD, RECORDINGS, ROOT, Run

# What the binaries say about the places that were sampled, since those are not kept.
NAMES = """
SELECT CASE WHEN is_call_site THEN 'call' ELSE 'frame' END, module, module_bytes, module_offset,
  function, file, line, follows_pause, is_parallel_region || '', inline_depth || ''
FROM known_names WHERE function IS NOT NULL OR follows_pause
"""


def keep(name, recorded, source_folder):
    folder = RECORDINGS / name
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "spool").mkdir(parents=True)
    for path in (recorded.path / "spool").iterdir():
        with path.open("rb") as spool, (folder / "spool" / path.name).open("wb") as copy:
            subprocess.run([BUILD / "tests/recorded/detach"], stdin=spool, stdout=copy, check=True)
    rows = ("\t".join(str(cell or "") for cell in row) + "\n" for row in recorded.sql(NAMES))
    if names := "".join(rows).replace(source_folder, str(ROOT)):
        (folder / "names.tsv").write_text(names)
    print(name, recorded.rules, recorded.noted, flush=True)


home = os.getcwd()
if sys.argv[2:3] == ["--runs"]:
    for spool in sorted(Path(sys.argv[3]).glob("*/spool")):
        keep("/".join(spool.parts[-3:-1]), Run(spool.parent), sys.argv[1])
else:
    for function in sys.argv[2:] or jobs.FUNCTIONS:
        os.chdir(tempfile.mkdtemp(dir=home))
        for name, recorded in jobs.FUNCTIONS[function]():
            keep(name, recorded, sys.argv[1])
