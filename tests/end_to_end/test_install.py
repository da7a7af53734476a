"""The tarball, and what is installed beside the programs."""

import re
import shutil
from pathlib import Path

import pytest
from desktop import read_png, x_server
from harness import (
    BUILD,
    CPUS,
    PERFWRAP,
    PYTHON,
    ROOT,
    Run,
    conda_prefix,
    fitting,
    need,
    program,
    record,
    run,
    succeed,
    tool,
)
from installing import (
    GLIBC,
    TWO_BUSY,
    BareUser,
    assert_bundle_has_licences,
    assert_explains_a_job,
    reachable_folder,
    release,
)


@pytest.fixture
def prefix():
    succeed("cmake", "--install", BUILD, "--prefix", "installed")
    return Path("installed").resolve()


@pytest.fixture
def user():
    with reachable_folder() as folder:
        yield BareUser(folder)


def assert_tarball_works(user, tarball):
    shutil.copy(tarball, user.home / "perfwrap.tar.gz")
    user.sh("tar xzf perfwrap.tar.gz")
    setup = 'PATH=$(echo "$PWD"/perfwrap-*/bin):$PATH'
    assert_explains_a_job(user, setup)
    user.sh(f"{setup}; perfwrap export run --format otf2 -o trace; perfwrap check")
    [unpacked] = user.home.glob("perfwrap-*")
    assert_bundle_has_licences(unpacked)
    return unpacked


def test_the_tarball_needs_only_glibc(user):
    succeed("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", ".")
    loader = Path(re.search(r"/\S*ld-linux\S*", succeed("ldd", PERFWRAP).stdout)[0])
    libraries = loader.resolve().parent
    for library in [
        loader,
        *(each for each in libraries.iterdir() if re.fullmatch(GLIBC, each.name)),
    ]:
        (user.root / library.parent.relative_to("/")).mkdir(parents=True, exist_ok=True)
        shutil.copy(library, user.root / library.relative_to("/"))
    assert_tarball_works(user, next(Path().glob("*.tar.gz")))


@pytest.mark.full
def test_the_release_runs_on_old_glibcs(user):
    _, tarball = release()
    user.add_glibc("2.28")
    assert user.sh("getconf GNU_LIBC_VERSION").stdout == "glibc 2.28\n"
    unpacked = assert_tarball_works(user, tarball)
    notices = (ROOT / "NOTICES.md").read_text().lower()
    for library in unpacked.glob("lib/perfwrap/bundled/*"):
        assert re.match(r"lib([a-z+]+)", library.name)[1] in notices

    versions = succeed(
        "objdump", "-T", *unpacked.glob("lib/**/perfwrap-*"), *unpacked.glob("lib/**/*.so*")
    )
    assert max(map(int, re.findall(r"\*UND\*.*GLIBC_2\.(\d+)", versions.stdout))) <= 28
    with x_server(Path.cwd()) as display:
        view = ["view", unpacked.parent / "run", "--screenshot", "shot.png"]
        succeed(unpacked / "bin/perfwrap", *view, env={"DISPLAY": display})
    assert len(set(read_png("shot.png").flat)) > 100

    user.add_glibc("2.17")
    mounts = ["--dev-bind", "/dev", "/dev", "--proc", "/proc", "--bind", unpacked, unpacked]
    old = ["bwrap", "--bind", user.root, "/", *mounts, "/bin/getconf", "GNU_LIBC_VERSION"]
    result = succeed(unpacked / "bin/perfwrap", "-q", "-o", "old", *old)
    assert (result.stdout, result.stderr) == ("glibc 2.17\n", "")
    assert Run("old").sql("SELECT has_shim FROM programs WHERE executable LIKE '%getconf'") == [
        (1,)
    ]


@pytest.mark.full
def test_a_clone_builds_without_the_optional_libraries():
    succeed(tool("git"), "clone", "--quiet", ROOT.as_uri(), "a clone")
    without = [f"-DPERFWRAP_{part}=OFF" for part in ("PAPI", "VIEWER", "OTF2")]
    succeed("cmake", "-S", "a clone", "-B", "build", *without)
    succeed("cmake", "--build", "build", "--parallel", len(CPUS), limit_s=1800)
    succeed("cmake", "--install", "build", "--prefix", "small")
    for folder in ("a clone", "build"):
        shutil.rmtree(folder)
    with_counters = {"LD_PRELOAD": program("soft_pmu.so")}
    succeed("small/bin/perfwrap", "-o", "run", "sh", "-c", TWO_BUSY, env=with_counters)
    assert Run("run").workers[0]["ipc"] == pytest.approx(1, rel=0.05)
    assert "without its viewer" in run("small/bin/perfwrap", "view", "run").stderr
    assert (
        "without the OTF2"
        in run("small/bin/perfwrap", "export", "run", "--format=otf2", "-o", "t").stderr
    )


@pytest.mark.parametrize("kind", ["modules", pytest.param("lmod", marks=pytest.mark.full)])
def test_the_module_file_finds_its_installation_through_a_link(prefix, kind):
    init = "/usr/share/modules/init/bash"
    if kind == "lmod":
        init = conda_prefix("conda-lmod", "lmod") / "lmod/lmod/init/bash"
    need(Path(init).exists(), f"{init} is not installed")
    Path("site/perfwrap").mkdir(parents=True)
    Path("site/perfwrap/1").symlink_to(next(prefix.glob("share/modulefiles/perfwrap/*")))
    script = f"""source {init}; module use $PWD/site; module load perfwrap; command -v perfwrap
        {PYTHON} -Bc 'import perfwrap; print(perfwrap.__file__)'
        module unload perfwrap; command -v perfwrap || echo gone"""
    assert succeed("bash", "-c", script).stdout.split() == [
        f"{prefix}/bin/perfwrap",
        f"{prefix}/share/perfwrap/perfwrap.py",
        "gone",
    ]


def test_the_cmake_package(prefix):
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.10)\nproject(mine C)\nfind_package(perfwrap 1 REQUIRED)\n"
        "add_executable(mine mine.c)\ntarget_link_libraries(mine perfwrap::marks)\n"
    )
    Path("mine.c").write_text("#include <perfwrap.h>\nint main(void) { perfwrap_step(7); }\n")
    succeed(
        "cmake", "-S", ".", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix.rename('moved').resolve()}"
    )
    succeed("cmake", "--build", "build")
    assert record("build/mine").report["progress"]["work"] == 7


def test_the_man_page_has_every_verb_and_option(prefix):
    page = succeed(
        tool("groff"), "-man", "-ww", "-Tascii", "-P-cbou", prefix / "share/man/man1/perfwrap.1"
    )
    assert (page.stderr, fitting(page.stdout).count("\nOPTIONS\n")) == ("", 1)
    usage = succeed(PERFWRAP, "--help").stdout.split("Options:")[0]
    for verb in ["run", *re.findall(r"^  perfwrap ([a-z]+)", usage, re.MULTILINE)]:
        words = " ".join(succeed(PERFWRAP, verb, "--help").stdout.split("Options:")[1].split())
        assert words in " ".join(page.stdout.split())


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("help ex", "export explain"),
        ("--st", "--stacks"),
        ("-o run --stacks p", "python"),
        ("report run --f", "--format --fail-on"),
        ("report run --format = m", "markdown"),
        ("report run --fail-on gil,bi", "gil,binding"),
        ("report run --fail-on an", "any"),
        ("explain nes", "nested-threads"),
        ("export run --format ", "perfetto otf2 speedscope"),
        ("-q -o run taskse", "taskset"),
        ("sweep --workers 1,2 -- taskse", "taskset"),
        ("report ", ""),
        ("-o ", ""),
        ("ls --st", ""),
    ],
)
def test_completion(line, expected):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _perfwrap "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    result = succeed(
        "bash", "-c", script, ROOT / "packaging/completion.bash", PERFWRAP, *line.split(" ")
    )
    assert (set(result.stdout.split()), result.stderr) == (set(expected.split()), "")
