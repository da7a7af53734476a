"""perfwrap check against the real sbatch and srun, on generated scripts."""

import json
import random
import re
from pathlib import Path

import pytest
from harness import need_cluster, on_cluster

VALUES = """0 1 2 -1 1.5 2h 4G 4GB 500M 1.5G 10:00 1-0 1-12:00:00 1:2:3:4 1-4 4-1 1-9:2%3 1,3 yes no
    abc ALL none block cyclic:block append now+1hour afterok:1 USR1@60 END,FAIL a:2 a=b"""
# What these name must exist, and what exists is the site's affair.
OF_THE_SITE = """bbf chdir clusters container export-file gid uid nodefile nodelist exclude input
    gres multi-prog jobid mpi prolog epilog task-prolog task-epilog bcast cluster-constraint
    no-allocate"""
NO_JOB = "help usage version wrap wait test-only pty quiet"
REFUSED_HERE = re.compile("allocation failure|Unable to allocate|Invalid generic resource")


TAKEN_BY_LATER_VERSIONS = ["--exclusive=none"]


def option_line(draw, names):
    name, needs_value = draw.choice(names)
    value = draw.choice(VALUES.split())
    if draw.random() < 0.1 and len(name) > 6:
        at = draw.randrange(1, len(name) - 1)
        name = name[:at] + name[at + 1 :]
    if needs_value:
        return f"--{name}{draw.choice('= ')}{value}"
    return f"--{name}={value}" if draw.random() < 0.2 else f"--{name}"


def disagreements(tool, seed, count):
    """The options come from the tool's own help."""
    listed = re.findall(r"^ +(?:-\w, )?--([a-z-]+)(=?)", on_cluster(f"{tool} --help").stdout, re.M)
    names = [each for each in listed if each[0] not in f"{OF_THE_SITE} {NO_JOB}".split()]
    draw = random.Random(seed)
    lines = [option_line(draw, names) for _ in range(count)]
    for number, line in enumerate(lines):
        body = f"#SBATCH {line}\ntrue" if tool == "sbatch" else f"srun {line} true"
        Path(f"{number}.sh").write_text(f"#!/bin/sh\n# The option is on line 3.\n{body}\n")
        own = (
            f"sbatch --test-only {number}.sh"
            if tool == "sbatch"
            else f"srun --test-only {line} true"
        )
        with Path("all").open("a") as script:
            print(f"{own} >{number}.said 2>&1", file=script)
            print(f"perfwrap check {number}.sh --format json >{number}.json", file=script)
    on_cluster("sh all || true")
    wrong = []
    for number, line in enumerate(lines):
        said = Path(f"{number}.said").read_text()
        problems = json.loads(Path(f"{number}.json").read_text())["problems"]
        errors = {each["line"] for each in problems if each["severity"] == "error"}
        if "to start at" in said:
            allowed = [set()]
        elif REFUSED_HERE.search(said) or line in TAKEN_BY_LATER_VERSIONS:
            allowed = [{3}, set()]
        else:
            allowed = [{3}]
        if errors not in allowed:
            wrong.append((line, said))
    return wrong


@pytest.mark.parametrize("tool", ["sbatch", "srun"])
@pytest.mark.parametrize("count", [150, pytest.param(2000, marks=pytest.mark.full)])
def test_what_slurm_refuses_on_any_site_is_an_error_and_what_it_takes_is_none(tool, count):
    need_cluster()
    assert disagreements(tool, count, count) == []


@pytest.mark.parametrize(
    ("request_", "fix", "clashing"),
    [
        ("--mem-per-cpu=1000M", "--mem-per-cpu=2000M", "--mem=4000M"),
        ("--ntasks-per-core=2", "--threads-per-core=1", "--hint=nomultithread"),
        ("--gpus=1 --cpus-per-gpu=1", "--cpus-per-gpu=2", "--cpus-per-task=2"),
    ],
)
def test_sbatch_takes_a_fix_beside_the_scripts_own_request(request_, fix, clashing):
    """The unit tests hold the rules to these fixes. The node has no GPU, and counts no memory."""
    need_cluster()
    for name, line in (("fixed", fix), ("clashing", clashing)):
        Path(name).write_text(f"#!/bin/sh\n#SBATCH {request_}\n#SBATCH {line}\ntrue\n")
    on_cluster("for f in fixed clashing; do sbatch -v --test-only $f 2>$f.said || true; done")
    option, value = fix[2:].split("=")
    said = Path("fixed.said").read_text()
    assert re.search(rf"{option} +: {value.rstrip('M')}", said)
    assert "exclusive" not in said
    # Only from Slurm 23.11 on is the third refused.
    assert "gpu" in request_ or "exclusive" in Path("clashing.said").read_text()
