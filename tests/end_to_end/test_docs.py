"""The manual's commands run, its links lead somewhere, and its schema is today's."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from desktop import read_png, x_server
from harness import (
    BUILD,
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    ROOT,
    SOURCES,
    UNTIL_IDLE,
    conda_prefix,
    need,
    need_cluster,
    on_cluster,
    program,
    record,
    succeed,
    tool,
)

PAGES = [ROOT / "README.md", ROOT / "NOTICES.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(?P<before>.*)\n```(?P<language>\w+)\n(?P<text>(?:.*\n)*?)```$", re.MULTILINE)

# The reader's own programs, and those that this machine lacks.
STAND_INS = {
    "train.py": "import multiprocessing, time\ndef step(n): sum(range(n)), time.sleep(0.06)\n"
    "multiprocessing.Pool(2).map(step, [10**6] * 8)",
    "simulate": "#!/bin/sh\nexec {steps} 10 2",
    "job.sh": "#!/bin/sh\nsrun ./simulate",
    "parpool.m": "function parpool(workers)\nend",
    "bin/python": f'#!/bin/sh\nexec ${{{{DOCS_PYTHON:-{PYTHON}}}}} -B "$@"',
    "bin/matlab": '#!/bin/sh\n[ -e train.m ] || exit 0\nexec octave-cli --eval "$2"',
    "bin/apptainer": '#!/bin/sh\nshift 2\nexec "$@"',
}

# A window closes at once, a job gets the CPUs that there are and is awaited, a question gets a yes,
# and there is a process to attach to and a crowded job to watch.
PRELUDE = f"""set -eo pipefail; PATH=$PWD/bin:$PATH
trap 'touch stop; wait' EXIT
perfwrap() {{
  case $1 in
    view) command perfwrap "$@" --screenshot view.png ;;
    attach) sleep 0.3 & command perfwrap attach $! "${{@:3}}" ;;
    watch) start "$2"; command perfwrap "$@" ;;
    verify|rebind) [[ $* =~ --against|--undo ]] || set -- "$@" --yes; command perfwrap "$@" ;;
    *) if [[ ${{3:-}} == sbatch ]]; then submit "$@"; else command perfwrap "$@"; fi ;;
  esac
}}
start() {{
  command perfwrap -qo "$1" python {SOURCES}/rounds.py 0 crowded &
  until command perfwrap watch "$1" --once; do kill -0 $!; sleep 0.2; done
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
    if "lmp" in script.split():
        tool("lmp")
    for name in ("laptop", "cluster"):
        if name in script and f"-o {name}" not in script:
            succeed(PERFWRAP, "-o", name, PYTHON, "train.py")


def outside_cluster(script, **options):
    """check asks srun for its version, and the real one runs only inside the testbed."""
    Path("bin/srun").write_text("#!/bin/sh\necho slurm 22.05.8\n")
    Path("bin/srun").chmod(0o755)
    return succeed("bash", "-c", f"PATH={PERFWRAP.parent}:$PATH; {PRELUDE}{script}", **options)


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
            result = outside_cluster(script, env=env)

    if page.stem == "slurm":
        rows = Path("seeds.csv").read_text().splitlines()
        assert [row.split(",")[0] for row in rows] == ["run", "seeds/2_1", "seeds/2_2", "seeds/2_3"]
    if page.stem == "scripts":
        assert "MPI_Allreduce" in Path("calls.csv").read_text()
    if page.stem == "matlab":
        assert "80 of work" in result.stderr


@pytest.mark.full
def test_the_guides_stable_baselines():
    page = ROOT / "docs/guides/python.md"
    script = script_of(page, "needs: stable_baselines3")
    prepare(page, script)
    prefix = conda_prefix(
        "conda-rl", "python=3.12", "stable-baselines3", "gymnasium", "pytorch-cpu"
    )
    env = {**ENVIRONMENT, "DOCS_PYTHON": prefix / "bin/python"}
    result = outside_cluster(script, env=env, limit_s=900)
    assert "perfwrap: 4 workers" in result.stderr
    assert "20480 of work" in result.stderr


def test_every_verb_is_run_and_every_option_is_shown():
    usage = succeed(PERFWRAP, "--help").stdout
    # Not from its examples, where the word after perfwrap is a program that would be started.
    listed = usage.partition("Usage:\n")[2].partition("\n\n")[0]
    verbs = set(re.findall(r"^  perfwrap ([a-z]+)", listed, re.MULTILINE))
    assert len(verbs) >= 12
    scripts = "".join(script_of(page) for page in PAGES)
    assert verbs - set(re.findall(r"perfwrap (\w+)", scripts)) == set()
    helps = usage + "".join(succeed(PERFWRAP, verb, "--help").stdout for verb in verbs)
    options = set(re.findall(r"^ +(?:-\w, )?(--[a-z-]+)", helps, re.MULTILINE))
    manual = "".join(page.read_text() for page in PAGES)
    assert options - set(re.findall(r"--[a-z-]+", manual)) == set()


def test_a_script_makes_every_picture():
    need((BUILD / "lib/perfwrap/perfwrap-view").exists(), "the viewer was not built")
    tool("xvfb-run")
    succeed(ROOT / "scripts/pictures", "made", env={"PERFWRAP_BUILD": BUILD})
    made, kept = (
        {each.name: read_png(each).shape for each in folder.iterdir()}
        for folder in (Path("made"), ROOT / "docs/images")
    )
    assert made == kept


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
    listed = re.findall(r"`([a-z/]+)/`", (ROOT / "docs/contributing/architecture.md").read_text())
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
