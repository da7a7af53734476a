import signal
import warnings
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow suites")


def pytest_configure():
    """A shell's background job, or nohup, ignores these, and every job of a test would too."""
    for ending in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(ending) == signal.SIG_IGN:
            signal.signal(ending, lambda *_: None)  # unlike ignoring, this ends with exec


def stolen_and_all_ticks():
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
    return ticks[-1], sum(ticks)


def pytest_runtest_protocol(item, nextitem):
    """The tests need an idle machine. One that fails while the hypervisor was busy is repeated."""
    if item.get_closest_marker("once"):
        return None
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    for attempts_left in (2, 1, 0):
        stolen_before, all_before = stolen_and_all_ticks()
        reports = runtestprotocol(item, nextitem=nextitem, log=False)
        stolen, ticks = stolen_and_all_ticks()
        share = (stolen - stolen_before) / max(ticks - all_before, 1)
        if not any(report.failed for report in reports) or share < 0.05 or not attempts_left:
            break
        warnings.warn(f"repeated {item.name}: the hypervisor took {share:.0%}", stacklevel=1)
    for report in reports:
        item.ihook.pytest_runtest_logreport(report=report)
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: runs under tests/run --full")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
