"""The packages for pip, conda, Spack and EasyBuild."""

import json
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from harness import PERFWRAP, PYTHON, ROOT, conda_prefix, need, run, succeed, tool
from installing import (
    AS_NOBODY,
    COMPILING_LIMIT_S,
    MACHINE,
    BareUser,
    User,
    assert_bundle_has_licences,
    assert_explains_a_job,
    reachable_folder,
    release,
)

RECIPE = ROOT / "packaging/conda/recipe.yaml"
SPACK_REPOSITORY = ROOT / "packaging/spack/spack_repo/perfwrap"
[EASYCONFIG] = ROOT.glob("packaging/easybuild/*.eb")
CREATE = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge"]
PIP_OFFLINE = "export PIP_NO_INDEX=1 PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1"


@pytest.fixture
def user():
    with reachable_folder() as folder:
        yield User(folder)


@pytest.fixture
def bare_user():
    tool("micromamba")
    with reachable_folder() as folder:
        user = BareUser(folder)
        user.add_glibc("2.28")
        yield user


def version():
    return succeed(PERFWRAP, "--version").stdout.split()[1]


def add_conda_prefix(prefix, *packages):
    tool("micromamba")
    subprocess.run([*CREATE, "--prefix", prefix, *packages], check=True, capture_output=True)


def files_under(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir()}


def assert_python_marks_a_job(user, setup, python="python"):
    """The module must find the preloaded library for the mark, and the command to read it."""
    user.sh(f"{setup}\nperfwrap -o marked {python} -c 'import perfwrap; perfwrap.step(work=7)'")
    read = "import perfwrap; print(perfwrap.load('marked').report['progress']['work'])"
    without_path = f'python=$(command -v {python}); PATH= "$python"'
    assert float(user.sh(f'{setup}\n{without_path} -c "{read}"').stdout) == 7


def without_network():
    """A command prefix. Spack and EasyBuild download whatever they lack."""
    prefix = ["unshare", "--net"]
    need(run(*prefix, "true").returncode == 0, "cannot make a network namespace here")
    return prefix


def test_the_recipes_and_the_manual_have_the_programs_version():
    assert re.findall(r"^  version: (.*)", RECIPE.read_text(), re.MULTILINE) == [version()]
    assert re.findall(r"^version = '(.*)'", EASYCONFIG.read_text(), re.MULTILINE) == [version()]
    named = f"{EASYCONFIG.name} {(ROOT / 'docs/install.md').read_text()}"
    assert set(re.findall(r"perfwrap-(\d+\.\d+\.\d+)", named)) == {version()}


def test_one_error_names_every_missing_library():
    Path("empty").mkdir()
    hidden = {"PKG_CONFIG_LIBDIR": Path("empty").resolve()}
    result = run(
        "cmake", "-S", ROOT, "-B", "build", "-DCMAKE_DISABLE_FIND_PACKAGE_fmt=ON", env=hidden
    )
    assert (result.returncode, result.stderr.count("CMake Error")) == (1, 1)
    said = " ".join(result.stderr.split())
    assert "without: fmt, zstd, SQLite, elfutils, hwloc 2." in said
    assert (
        "apt-get install libfmt-dev libzstd-dev libsqlite3-dev libdw-dev libhwloc-dev dnf" in said
    )


@pytest.mark.full
def test_the_wheel_holds_the_tarballs_programs_and_is_manylinux():
    wheel, tarball = release()
    assert wheel.name == f"perfwrap-{version()}-py3-none-manylinux_2_28_{MACHINE}.whl"
    succeed("tar", "xf", tarball, "--strip-components=1", "--one-top-level=unpacked")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall("wheel")
    [data] = Path("wheel").glob("*.data/data")
    assert files_under(data) == files_under(Path("unpacked"))
    for path in files_under(data):
        assert (data / path).read_bytes() == ("unpacked" / path).read_bytes(), path
    assert files_under(Path("wheel/perfwrap")) == {Path("__init__.py"), Path("py.typed")}

    tools = conda_prefix("conda-auditwheel", "auditwheel")
    said = " ".join(succeed(tools / "bin/auditwheel", "show", wheel).stdout.split())
    needed = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', said)
    assert needed, said
    assert int(needed[1]) <= 28


@pytest.mark.full
@pytest.mark.parametrize(
    ("python", "prefix", "setup", "option"),
    [
        ("3.8", ".local", 'PATH="$HOME/.local/bin:/python/bin:$PATH"', "--user"),
        ("3.14", "venv", 'PATH="$HOME/venv/bin:$PATH"', ""),
    ],
    ids=["user", "venv"],
)
def test_the_wheel_installs_on_a_bare_glibc_2_28(bare_user, python, prefix, setup, option):
    wheel, _ = release()
    shutil.copy(wheel, bare_user.home)
    add_conda_prefix(bare_user.root / "python", f"python={python}", "pip")
    if not option:
        bare_user.sh("/python/bin/python -m venv venv")
    setup += f"; {PIP_OFFLINE}"
    prefix = bare_user.home / prefix
    before = files_under(prefix)

    bare_user.sh(f"{setup}; python -m pip install {option} {wheel.name}")
    assert (prefix / "bin/perfwrap").read_bytes().startswith(b"\x7fELF")
    assert_bundle_has_licences(prefix)
    assert_explains_a_job(bare_user, setup)
    assert_python_marks_a_job(bare_user, setup)
    bare_user.sh(f"{setup}; perfwrap export run --format otf2 -o trace; perfwrap check")

    bare_user.sh(f"{setup}; python -m pip uninstall --yes perfwrap")
    assert files_under(prefix) == before
    assert list(prefix.rglob("*perfwrap*")) == []


@pytest.mark.full
def test_pip_builds_from_a_git_url(user):
    builder = user.home.parent / "python"
    add_conda_prefix(builder, "python", "pip", "scikit-build-core")
    succeed(tool("git"), "clone", "--quiet", "--bare", ROOT.as_uri(), user.home / "perfwrap.git")
    succeed("chown", "-R", "nobody", user.home)
    user.sh(f"{builder}/bin/python -m venv --system-site-packages venv")
    setup = f"source venv/bin/activate; {PIP_OFFLINE}"
    install = f"pip install --no-build-isolation git+file://{user.home}/perfwrap.git"

    failed = user.sh(f"{setup}; ! PKG_CONFIG_LIBDIR=$PWD {install}")
    assert "apt-get install libzstd-dev" in failed.stderr

    user.sh(f"{setup}; {install}; rm -rf perfwrap.git", limit_s=COMPILING_LIMIT_S)
    assert not (user.home / "venv/lib/perfwrap/bundled").exists()
    assert_explains_a_job(user, setup)
    assert_python_marks_a_job(user, setup)


@pytest.fixture(scope="module")
def channel(tmp_path_factory):
    """Has the conda package, which has passed the recipe's own tests."""
    folder = tmp_path_factory.mktemp("channel")
    rattler = conda_prefix("conda-rattler", "rattler-build") / "bin/rattler-build"
    build = [rattler, "build", "--recipe", RECIPE, "--channel", "conda-forge"]
    subprocess.run([*build, "--output-dir", folder], check=True, timeout=COMPILING_LIMIT_S)
    return folder


@pytest.mark.full
@pytest.mark.parametrize("python", ["3.8", "3.14"])
def test_one_conda_package_serves_old_and_new_pythons(bare_user, channel, python):
    home = bare_user.root / "tmp"
    for repodata in channel.glob("*/repodata.json"):
        shutil.copytree(repodata.parent, home / "channel" / repodata.parent.name)
    succeed("chown", "-R", "nobody", home / "channel")
    prefix = home / "env"
    mamba = ["env", f"HOME={home}", f"MAMBA_ROOT_PREFIX={home}/mamba", *CREATE]
    wanted = ["--channel", home / "channel", "--prefix", prefix, "perfwrap", f"python={python}"]
    subprocess.run([*AS_NOBODY, *mamba, *wanted], check=True, cwd=home)

    setup = "PATH=/tmp/env/bin:$PATH"
    assert_explains_a_job(bare_user, setup)
    assert_python_marks_a_job(bare_user, setup)
    assert not (prefix / "lib/perfwrap/bundled").exists()
    shims = succeed("readelf", "--dynamic", *prefix.glob("lib/perfwrap/**/libperfwrap.so"))
    assert not re.search("RPATH|RUNPATH", shims.stdout)


@pytest.mark.full
def test_spack_accepts_the_package():
    Path("scope").mkdir()
    Path("scope/repos.yaml").write_text(json.dumps({"repos": {"perfwrap": str(SPACK_REPOSITORY)}}))
    spack = [*without_network(), tool("spack"), "--config-scope", "scope"]
    succeed(*spack, "audit", "packages", "perfwrap", limit_s=600)
    spec = json.loads(succeed(*spack, "spec", "--json", "perfwrap~papi", limit_s=600).stdout)
    needed = {each["name"] for each in spec["spec"]["nodes"][0]["dependencies"]}
    assert needed >= {"elfutils", "hwloc", "otf2", "sqlite"}
    assert "papi" not in needed


def add_stand_in_modules(folder):
    """Empty modules for the toolchain and the dependencies, which leave the system's in use."""
    listed = re.findall(r"^    \('(\w+)', '([\d.]+)'\),$", EASYCONFIG.read_text(), re.MULTILINE)
    toolchain = re.search(r"GCCcore-([\d.]+)\.eb", EASYCONFIG.name)[1]
    modules = [(name, number, f"-GCCcore-{toolchain}") for name, number in listed]
    for name, number, suffix in [("GCCcore", toolchain, ""), *modules]:
        (folder / name).mkdir(parents=True)
        (folder / name / f"{number}{suffix}").write_text(
            f"#%Module\nsetenv EBROOT{name.upper()} {folder / name}\n"
            f"setenv EBVERSION{name.upper()} {number}\n"
        )


@pytest.mark.full
def test_easybuild_installs_the_easyconfig(user):
    tools = "--modules-tool=EnvironmentModules --module-syntax=Tcl"
    modules = "source /usr/share/modules/init/bash"
    eb = f"{modules}; {tool('eb')} {tools} --prefix=$PWD/easybuild {EASYCONFIG.name}"
    shutil.copy(EASYCONFIG, user.home)
    offline = {"before": without_network(), "limit_s": COMPILING_LIMIT_S}
    assert "[PASS]" in user.sh(f"{eb} --check-style", **offline).stdout
    # This fails unless every dependency has an easyconfig in that version.
    assert "(module: hwloc/" in user.sh(f"{eb} --dry-run --robot", **offline).stdout

    name = f"perfwrap-{version()}"
    archive = user.home / f"{name}.tar.gz"
    succeed(tool("git"), "-C", ROOT, "archive", f"--prefix={name}/", "-o", archive, "HEAD")
    add_stand_in_modules(user.home / "stand-ins")
    modules += "; module use $PWD/stand-ins"
    user.sh(f"{modules}; {eb}", **offline)

    setup = f"{modules} $PWD/easybuild/modules/all; module load perfwrap"
    assert_explains_a_job(user, setup)
    assert_python_marks_a_job(user, setup, PYTHON)
