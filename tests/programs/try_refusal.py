"""Records a refusal of spawns_mpirun.py, and then tries each fix as perfwrap printed it.

    try_refusal.py RUN MPIRUN RANKS

RUN/tried.json tells for each fix how many ranks started.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

run, mpirun, ranks = sys.argv[1:]
parent = [sys.executable, str(Path(__file__).with_name("spawns_mpirun.py")), mpirun, "--num_cpu"]


def output(command, env=None):
    return subprocess.run(command, env=env, capture_output=True, text=True, check=False).stdout


output(["perfwrap", "-o", run, *parent, ranks])
fix = json.loads(output(["perfwrap", "report", run, "--format", "json"]))["findings"][0]["fix"]
trials = {}
for count in re.findall(r"`-np (\d+)`", fix["text"]):
    trials[f"-np {count}"] = output([*parent, count])
for options in re.findall(r"add `([^`]*)`", fix["text"]):
    trials[options] = output([*parent, ranks, *options.split(), "--bind-to", "core"])
for options in re.findall(r"write `([^`]*)` in place of `--bind-to core`", fix["text"]):
    trials[options] = output([*parent, ranks, *options.split()])
if fix["env"]:
    trials[" ".join(fix["env"])] = output([*parent, ranks], {**os.environ, **fix["env"]})
started = {name: text.count("started") for name, text in trials.items()}
Path(run, "tried.json").write_text(json.dumps(started, indent=2) + "\n")
