import signal

import pytest
from harness import ENVIRONMENT


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow suites")
    parser.addoption("--rewrite", action="store_true", help="write the recordings' expected.txt")


def pytest_configure():
    """A shell's background job, or nohup, ignores these, and every job of a test would too."""
    for ending in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_IGN:
            signal.signal(ending, lambda *_: None)  # unlike ignoring, this ends with exec


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: runs under tests/run --full")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stand_in_srun(tmp_path_factory, monkeypatch):
    """check asks srun for its version, which this sets. The real one runs only in the testbed."""
    path = tmp_path_factory.mktemp("bin") / "srun"
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{path.parent}:{ENVIRONMENT['PATH']}")

    def set_version(version):
        path.write_text(f"#!/bin/sh\necho slurm {version}\n")
        path.chmod(0o755)

    set_version("22.05.8")
    return set_version
