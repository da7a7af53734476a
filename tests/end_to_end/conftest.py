import pytest


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow suites")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: runs under tests/run --full")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
