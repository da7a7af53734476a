"""The profile is true, adds up, and reaches the page, the export and a comparison."""

import html
import json
import math
import os
import re
from pathlib import Path

import pytest
from harness import (
    CPUS,
    PERFWRAP,
    PYTHON,
    ROOT,
    compared,
    fitting,
    need_perf,
    need_two_cpus,
    program,
    record,
    refused,
    share_with,
    succeed,
    tool,
)

SOURCES = ROOT / "tests/programs"
# Sampling misses by more than so many standard deviations once in 15,000 runs.
DEVIATIONS = 4


def as_ordinary_user():
    """Root may sample inside the kernel, and users may not."""
    return [tool("setpriv"), "--bounding-set=-all"] if os.geteuid() == 0 else []


def assert_true(recorded, function, true_s):
    stacks = recorded.stacks()
    [(samples,)] = recorded.sql("SELECT sum(samples) FROM path_times WHERE cpu_s > 0")
    error = DEVIATIONS / math.sqrt(samples * true_s / stacks.total())
    assert error < 0.7, "too few samples to tell"
    assert share_with(stacks, function) * stacks.total() == pytest.approx(true_s, rel=error)


@pytest.mark.parametrize("has_perf", [True, False])
def test_eight_workers_on_two_cores_have_their_true_cpu_time(has_perf):
    need_perf() if has_perf else need_two_cpus()
    before = as_ordinary_user() if has_perf else [program("no_peeking"), "--only-perf"]
    before += ["taskset", "-c", ",".join(map(str, CPUS[:2]))]
    recorded = record(PYTHON, SOURCES / "profile_truth.py", before=before)
    assert_true(recorded, "render", 1)
    assert [row["function"] for row in recorded.report["functions"][:2]] == ["physics", "render"]
    assert ("perf_event" in recorded.gaps.get("native samples", "")) != has_perf


@pytest.mark.parametrize("language", ["python", "native"])
def test_a_function_that_runs_just_after_each_wake_up_has_its_share(language):
    need_perf()
    job = (
        [PYTHON, SOURCES / "tenth.py", 8, 4, 1]
        if language == "python"
        else [program("layers"), "tenth", 8, 4]
    )
    recorded = record(*job, before=as_ordinary_user())
    assert_true(recorded, "after_waking", sum(map(float, recorded.result.stdout.split())))


def test_a_python_function_has_its_time_in_the_kernel_where_perf_cannot_see_it():
    need_perf()
    code = """
import time
zeros, room = open('/dev/zero', 'rb', 0), bytearray(1 << 24)
def load(until):
    while time.thread_time() < until: zeros.readinto(room)
def think(until):
    while time.thread_time() < until: sum(range(9999))
for turn in range(1, 31, 2):
    load(turn / 10)
    think(turn / 10 + 0.1)
"""
    stacks = record(PYTHON, "-c", code, before=as_ordinary_user()).stacks()
    assert share_with(stacks, "load", "[kernel]") == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("stacks", ["all", "native"])
def test_a_phase_of_constant_switching_keeps_its_time(stacks):
    need_perf()
    code = """
import os, time, zlib
noise, (inward, there), (back, outward) = os.urandom(99_999), os.pipe(), os.pipe()
if os.fork() == 0:
    os.close(there)
    while os.read(inward, 1): os.write(outward, b'x')
    os._exit(0)
def compute(until):
    while time.thread_time() < until: zlib.compress(noise)
def chat(until):
    while time.thread_time() < until: os.write(there, b'x'), os.read(back, 1)
compute(1), chat(2), compute(3)
"""
    recorded = record(PYTHON, "-c", code, options=["--stacks", stacks])
    seconds = recorded.stacks()
    assert share_with(seconds, "deflate") * seconds.total() == pytest.approx(2, rel=0.2)


def test_each_threads_call_tree_adds_up_to_its_ledger():
    recorded = record(PYTHON, SOURCES / "tenth.py", 4, 1, 10)
    rows = recorded.sql(
        "SELECT total(cpu_s), total(queued_s), total(blocked_s), "
        "working_s + mpi_cpu_s + spinning_s + kernel_s, "
        "throttled_s + masked_s + behind_others_s + behind_own_s, "
        "on_worker_s + on_lock_s + on_gil_s + on_storage_s + asleep_s + blocked_unknown_s "
        "FROM thread_ledger LEFT JOIN path_times USING (thread) GROUP BY thread"
    )
    assert len(rows) > 2
    for row in rows:
        assert row[:3] == pytest.approx(row[3:], abs=1e-6)


def script(name, **rounds):
    """A program whose functions take so many tenths of a second each."""
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(
        "import time\n"
        + "".join(
            f"def {function}():\n end = time.thread_time() + {tenths / 10}\n"
            f" while time.thread_time() < end: sum(range(999))\n{function}()\n"
            for function, tenths in rounds.items()
        )
    )
    return name


def test_compare_lists_the_functions_that_changed():
    a = record(PYTHON, script("a/sim.py", steady=4, grows=2, goes=4))
    b = record(PYTHON, script("b/sim.py", steady=4, grows=10))
    changes = compared(a.path, b.path)["functions"]
    assert [each["function"] for each in changes] == ["grows", "goes"]
    assert (changes[0]["a_cpu_s"], changes[0]["b_cpu_s"]) == pytest.approx((0.2, 1), abs=0.15)
    assert changes[1]["b_cpu_s"] == 0
    assert "grows (sim.py:" in fitting(succeed(PERFWRAP, "compare", a.path, b.path).stdout)
    assert (
        "<td"
        in succeed(PERFWRAP, "compare", a.path, b.path, "--format", "html").stdout.split(
            "changed most"
        )[1]
    )
    blind = record(PYTHON, "b/sim.py", options=["--stacks", "none"])
    assert compared(a.path, blind.path)["functions"] == []


def test_the_page_has_a_table_and_flame_graphs_whose_names_stay_text():
    recorded = record(PYTHON, script('<i>&"x.py', steady=3, grows=6))
    page = succeed(PERFWRAP, "report", recorded.path, "--format", "html").stdout
    assert "<i>&" not in page
    assert re.search(r"<td[^>]*>grows \(&lt;i&gt;&amp;", page)
    graph = page.split("Flame graph of CPU time</h2>")[1].split("</svg>")[0]
    widths = {
        html.unescape(name): float(width)
        for width, name in re.findall(r'width="([\d.]+)"[^>]*><title>(\S+) ', graph)
    }
    assert widths["grows"] / widths["steady"] == pytest.approx(2, rel=0.3)
    assert "Flame graph of wall time" in page
    assert (
        "x.py"
        not in succeed(PERFWRAP, "report", recorded.path, "--format", "html", "--redact").stdout
    )


def speedscope(run, *options):
    """Seconds by the name of the profile, and then by stack."""
    exported = json.loads(
        succeed(PERFWRAP, "export", run, "--format", "speedscope", "-o", "-", *options).stdout
    )
    assert exported["$schema"] == "https://www.speedscope.app/file-format-schema.json"
    frames, profiles = exported["shared"]["frames"], {}
    for profile in exported["profiles"]:
        assert (profile["type"], profile["unit"], profile["startValue"]) == (
            "sampled",
            "seconds",
            0,
        )
        assert profile["endValue"] == pytest.approx(sum(profile["weights"]))
        seconds = profiles[profile["name"]] = {}
        for stack, weight in zip(profile["samples"], profile["weights"], strict=True):
            names = tuple(frames[at]["name"] for at in stack)
            seconds[names] = seconds.get(names, 0) + weight
    return profiles


def test_speedscope_gets_each_threads_stacks_in_a_range():
    recorded = record(PYTHON, script("sim.py", first=5, second=5))
    [(name, by_cpu), (_, by_wall)] = speedscope(recorded.path).items()
    assert name.endswith(": CPU time")
    assert sum(by_cpu.values()) == pytest.approx(recorded.stacks().total())
    assert sum(by_wall.values()) >= sum(by_cpu.values())
    assert share_with(by_cpu, "<module>", "first") == pytest.approx(0.5, abs=0.15)
    early = next(iter(speedscope(recorded.path, "--range", "0,0.3").values()))
    assert share_with(early, "second") == 0 < share_with(early, "first")
    blind = record("sleep", "0.1", options=["--stacks", "none"])
    assert "no call stacks" in refused(
        "export", blind.path, "--format", "speedscope", "-o", "x.json"
    )
