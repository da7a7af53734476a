"""The manual's commands run, its links lead somewhere, and its schema is today's."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from desktop import x_server
from harness import (
    BUILD,
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    ROOT,
    UNTIL_IDLE,
    conda_prefix,
    need_cluster,
    on_cluster,
    program,
    record,
    succeed,
)

PAGES = [ROOT / "README.md", ROOT / "NOTICES.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(?P<before>.*)\n```(?P<language>\w+)\n(?P<text>(?:.*\n)*?)```$", re.MULTILINE)

# The reader's own programs, and those that this machine lacks.
STAND_INS = {
    "train.py": "import multiprocessing, time\ndef step(n): sum(range(n)), time.sleep(0.06)\n"
    "multiprocessing.Pool(2).map(step, [10**6] * 8)",
    "simulate": "#!/bin/sh\nexec {steps} 10 2",
    "script-that-calls-srun.sh": "#!/bin/sh\nsrun ./simulate",
    "job.sh": "#!/bin/sh\nsrun ./simulate",
    "parpool.m": "function parpool(workers)\nend",
    "bin/python": f'#!/bin/sh\nexec ${{{{DOCS_PYTHON:-{PYTHON}}}}} -B "$@"',
    "bin/matlab": '#!/bin/sh\n[ -e train.m ] || exit 0\nexec octave-cli --eval "$2"',
    "bin/apptainer": '#!/bin/sh\nshift 2\nexec "$@"',
}

# A window closes at once, a job gets the CPUs that there are and is awaited, and a process exists.
PRELUDE = f"""set -eo pipefail; PATH=$PWD/bin:$PATH
perfwrap() {{
  case $1 in
    view) command perfwrap "$@" --screenshot view.png ;;
    attach) sleep 0.3 & command perfwrap attach $! ;;
    verify) command perfwrap "$@" --yes ;;
    *) if [[ ${{3:-}} == sbatch ]]; then submit "$@"; else command perfwrap "$@"; fi ;;
  esac
}}
submit() {{
  set -- "${{@/#--wait/--quiet}}"
  command perfwrap "${{@:1:$#-1}}" --cpus-per-task={len(CPUS)} "${{@: -1}}"; {UNTIL_IDLE}
  ! scontrol show job | grep ExitCode | grep -v ExitCode=0:0 || {{ cat slurm-*.out; false; }}
}}
source /usr/share/modules/init/bash
"""
ENVIRONMENT = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "SLURM_OVERCOMMIT": "1",
    "SLURM_MPI_TYPE": "pmix",
    "PYTHONPATH": ROOT / "marks",
    "OCTAVE_PATH": ROOT / "marks",
}


def script_of(page, note=None):
    """Its blocks that have no comment before them, or else those with this one."""
    blocks = [each for each in BLOCK.finditer(page.read_text()) if each["language"] == "sh"]
    return "".join(
        each["text"]
        for each in blocks
        if (note in each["before"] if note else "<!--" not in each["before"])
    )


def prepare(page, script):
    files = {
        name: text.format(steps=program("mpi_steps_openmpi")) for name, text in STAND_INS.items()
    }
    for each in BLOCK.finditer(page.read_text()):
        if name := re.fullmatch(r"`(.*)`:", each["before"]):
            files[name[1]] = each["text"]
    Path("bin").mkdir()
    for name, text in files.items():
        Path(name).write_text(text + "\n")
        Path(name).chmod(0o755)
    Path("examples").symlink_to(EXAMPLES)
    if packed := re.search(r"tar xf (perfwrap-(.*)-linux.*)\.tar\.gz", script):
        assert succeed(PERFWRAP, "--version").stdout.split()[1] == packed[2]
        succeed("cmake", "--install", BUILD, "--prefix", packed[1])
        succeed("tar", "cf", f"{packed[1]}.tar.gz", "--remove-files", packed[1])
    for name in ("laptop", "cluster"):
        if name in script and f"-o {name}" not in script:
            succeed(PERFWRAP, "-o", name, PYTHON, "train.py")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if script_of(page)], ids=lambda page: page.stem
)
def test_a_pages_commands_run(page):
    script = script_of(page)
    prepare(page, script)
    with x_server(Path.cwd()) as display:
        env = {**ENVIRONMENT, "DISPLAY": display}
        if re.search(r"srun|sbatch", script):
            need_cluster()
            result = on_cluster(PRELUDE + script, env=env)
        else:
            result = succeed(
                "bash", "-c", f"PATH={PERFWRAP.parent}:$PATH; {PRELUDE}{script}", env=env
            )

    if page.stem == "scripts":
        rows = Path("seeds.csv").read_text().splitlines()
        assert [row.split(",")[0] for row in rows] == ["run", "seeds/1_1", "seeds/1_2", "seeds/1_3"]
        assert re.search(r"^MPI_Allreduce +[\d.]+ +[\d.]+$", result.stdout, re.MULTILINE)
    if page.stem == "matlab":
        assert "80 of work" in result.stderr


@pytest.mark.full
def test_the_guides_stable_baselines():
    page = ROOT / "docs/python.md"
    script = script_of(page, "needs: stable_baselines3")
    prepare(page, script)
    prefix = conda_prefix(
        "conda-rl", "python=3.12", "stable-baselines3", "gymnasium", "pytorch-cpu"
    )
    env = {**ENVIRONMENT, "DOCS_PYTHON": prefix / "bin/python"}
    result = succeed(
        "bash", "-c", f"PATH={PERFWRAP.parent}:$PATH; {PRELUDE}{script}", env=env, limit_s=900
    )
    assert "perfwrap: 4 workers" in result.stderr
    assert "20480 of work" in result.stderr


def test_the_manuals_sql_runs():
    path = record("true").path
    queries = re.findall(r"\| `(SELECT .*?)` \|", (ROOT / "docs/scripts.md").read_text())
    assert len(queries) >= 7
    for query in queries:
        succeed(PERFWRAP, "query", path, query)


def test_the_schemas_page_is_current_and_has_every_column():
    text = (ROOT / "docs/schema.md").read_text()
    assert text == succeed(PYTHON, "-B", ROOT / "scripts/schema_page.py").stdout
    documented = {
        section.split()[0]: re.findall(r"^\| `(\w+)` \| [^| ]", section, re.MULTILINE)
        for section in text.split("\n### ")[1:]
    }
    path = record("true").path
    header = succeed(PERFWRAP, "query", path, "SELECT * FROM mpi_calls").stdout
    assert documented.pop("mpi_calls") == header.split()
    with closing(sqlite3.connect(path / "report.db")) as database:
        names = database.execute("SELECT name FROM sqlite_schema WHERE type != 'index'").fetchall()
        assert documented == {
            name: [column[1] for column in database.execute(f"PRAGMA table_info({name})")]
            for (name,) in names
        }


def test_links_lead_somewhere_and_every_page_is_reached():
    reached = {ROOT / "README.md"}
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), f"{page} links to {name}"
            reached |= {target, *(target.glob("*.md") if target.name == "rules" else ())}
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                anchors = [
                    re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in titles
                ]
                assert anchor in anchors, f"{page} links to {name}#{anchor}"
    assert reached >= set(PAGES)


def test_the_architecture_names_every_folder():
    listed = re.findall(r"`([a-z/]+)/`", (ROOT / "docs/architecture.md").read_text())
    tracked = succeed(
        shutil.which("git") or pytest.skip("needs git"), "-C", ROOT, "ls-files"
    ).stdout
    folders = {"/".join(path.split("/")[:-1][:2]) for path in tracked.splitlines()}
    coded = {
        each for each in folders if each.startswith(("analyzer/", "gui/", "preload/", "report/"))
    }
    tops = {each.split("/")[0] for each in folders} - {
        "",
        ".ci",
        "docs",
        "analyzer",
        "gui",
        "preload",
    }
    assert coded | tops <= set(listed)
    assert all(any(ROOT.glob(f"{each}")) or any(ROOT.glob(f"*/*/{each}")) for each in listed)
