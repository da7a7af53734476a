"""Causes inside the program: a slow way gets the right first finding, and its fix does not."""

import json
import re
from pathlib import Path

import pytest
from harness import (
    BUILD,
    CPUS,
    EXAMPLES,
    PERFWRAP,
    PYTHON,
    ROOT,
    Run,
    cgroup_with,
    mpirun,
    need,
    need_two_cpus,
    program,
    record,
    run,
    said,
    succeed,
    tool,
)


@pytest.fixture(autouse=True)
def _two_cpus():
    need_two_cpus()


def example(name, *arguments, needs=None, before=()):
    if needs:
        need(run(PYTHON, "-c", f"import {needs}").returncode == 0, f"{needs} is not installed")
    return record(PYTHON, EXAMPLES / name, *arguments, before=before)


def is_balanced(record_again):
    """On a shared machine one CPU can be slower for seconds, and that is a true imbalance."""
    return any("imbalance" not in record_again().rules for _ in range(3))


def line_of(name, text):
    [number] = [
        n for n, line in enumerate((EXAMPLES / name).read_text().splitlines(), 1) if text in line
    ]
    return number


def script(text):
    Path("job.py").write_text(f"import multiprocessing as mp, queue, threading, time\n{BURN}{text}")
    return record(PYTHON, "job.py")


BURN = """
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(1000))
"""


def test_gensim_fed_by_a_slow_iterator():
    slow = example("word2vec.py", "list", needs="gensim")
    place = f"`clean_data` (word2vec.py:{line_of('word2vec.py', 'not in stop_words')})"
    assert (
        f"for one thread, which spends its time in {place}"
        in slow.first("serial-bottleneck")["summary"]
    )
    assert "gil" not in slow.rules + slow.noted
    assert 32 <= len(slow.workers) <= 34, "a thread can outlive its join, and so its place"
    assert "serial-bottleneck" not in example("word2vec.py", "set").rules


@pytest.mark.full
def test_gensim_from_proc_alone():
    slow = example("word2vec.py", "list", 4, needs="gensim", before=[program("no_peeking")])
    assert slow.first("serial-bottleneck")["summary"].endswith("for one thread.")
    assert "gil" not in slow.rules
    assert "Python stacks" in slow.gaps


def test_python_threads():
    slow = example("python_threads.py", "threads", 2, 200_000)
    finding = slow.first("gil")
    assert (finding["basis"], slow.rules) == ("measured", ["gil"])
    assert "`evaluate` (python_threads.py:" in said(finding)
    assert "gil" not in example("python_threads.py", "processes", 2, 200_000).rules


def test_python_threads_from_proc_alone():
    slow = example("python_threads.py", "threads", 4, 100_000, before=[program("no_peeking")])
    assert slow.first("gil")["basis"] == "modelled"


def test_a_vector_environment_whose_slow_worker_changes():
    slow = example("vector_env.py", "--resets")
    assert "a different one each time" in slow.first("imbalance")["summary"]
    assert slow.report["efficiency"]["load_balance"] > 0.8
    assert slow.report["efficiency"]["communication_efficiency"] < 0.75
    assert is_balanced(lambda: example("vector_env.py", "--resets", "--rollout", 32))


def test_a_vector_environment_whose_learner_dominates():
    slow = example("vector_env.py", "--updates", 20)
    assert (
        "their parent process, which spends its time in `update`"
        in slow.first("serial-bottleneck")["summary"]
    )
    fixed = example("vector_env.py", "--updates", 1)
    assert "serial-bottleneck" not in fixed.rules
    compared = succeed(PERFWRAP, "compare", fixed.path, slow.path, "--format", "json").stdout
    assert json.loads(compared)["causes"][0]["cause"] == "serial-bottleneck"


@pytest.mark.full
def test_a_data_loader_with_a_slow_dataset():
    finding = example("data_loader.py", "decode", needs="torch").first("serial-bottleneck")
    assert "`decode` (data_loader.py:" in finding["summary"]
    assert "num_workers" in finding["fix"]["text"]
    assert "serial-bottleneck" not in example("data_loader.py", "cached").rules


@pytest.mark.full
def test_a_data_loader_that_restarts_its_workers():
    slow = example("data_loader.py", "restart", needs="torch")
    assert slow.first("worker-churn")["fix"]["text"].endswith("persistent_workers=True")
    assert len(slow.workers) == 2
    assert not {"worker-churn", "serial-bottleneck"} & set(
        example("data_loader.py", "persist").rules
    )


@pytest.mark.parametrize(
    ("pool", "option"),
    [("pool", "chunksize="), pytest.param("joblib", "batch_size=", marks=pytest.mark.full)],
)
def test_tiny_tasks(pool, option):
    slow = example("tiny_tasks.py", pool, 1, needs="joblib")
    assert option in slow.first("communication")["fix"]["text"]
    assert "too-many-workers" not in slow.rules
    assert "communication" not in example("tiny_tasks.py", pool, 1000).rules


def test_tiny_tasks_from_proc_alone():
    example("tiny_tasks.py", "pool", 1, before=[program("no_peeking")]).first("communication")


def lammps(*options):
    """The run, and the load balance by LAMMPS's own timing table."""
    recorded = record(
        *mpirun("openmpi", 2),
        tool("lmp"),
        "-log",
        "none",
        "-in",
        EXAMPLES / "half_box.lmp",
        *options,
    )
    rows = re.findall(
        r"^(?:Pair|Neigh|Modify) *\| *\S+ *\| *(\S+) *\| *(\S+)",
        recorded.result.stdout,
        re.MULTILINE,
    )
    assert len(rows) == 3
    return recorded, sum(float(mean) for mean, _ in rows) / sum(float(most) for _, most in rows)


def test_lammps_with_its_atoms_in_half_of_the_box():
    slow, theirs = lammps()
    finding = slow.first("imbalance")
    assert "always rank 0" in finding["summary"]
    assert "communication" not in slow.rules
    assert slow.report["efficiency"]["load_balance"] == pytest.approx(theirs, abs=0.03)
    assert finding["fix"]["text"].splitlines()[-1].startswith("balance ")
    fixed, theirs = lammps("-var", "balance", 1)
    assert fixed.report["efficiency"]["load_balance"] == pytest.approx(theirs, abs=0.05)
    assert "imbalance" not in fixed.rules or is_balanced(lambda: lammps("-var", "balance", 1)[0])


@pytest.mark.full
def test_mpi4py_started_by_the_other_mpis_launcher():
    need(run(PYTHON, "-c", "import mpi4py").returncode == 0, "mpi4py is not installed")
    slow = record(*mpirun("mpich", 2), PYTHON, EXAMPLES / "mpi_gradients.py")
    finding = slow.first("duplicated-job")
    assert slow.result.stdout.count("weight") == 2
    assert finding["speedup"]["high"] <= 2.2
    fixed = slow.fixed()
    assert fixed.result.stdout.count("weight") == 1
    assert "duplicated-job" not in fixed.rules + fixed.noted


def test_separate_runs_of_one_rank_are_no_duplicates():
    one = f"{tool('mpirun.openmpi')} -np 1 {program('mpi_steps_openmpi')} 10 20"
    recorded = record("sh", "-c", f"{one}; {one}")
    assert "duplicated-job" not in recorded.rules + recorded.noted


def test_flushing_at_every_step():
    slow = record(BUILD / "examples/checkpoints", 1)
    waited_s = slow.workers[0]["blocked_s"]
    need(
        waited_s > max(0.6, 0.2 * slow.report["run"]["wall_s"]),
        "this disk flushes at once; the guest's does not",
    )
    mount = succeed("findmnt", "-n", "-o", "TARGET", "-T", ".").stdout.split()[-1]
    assert f"for storage, on {mount} (" in slow.first("slow-io")["summary"]
    assert "checkpoint.bin" in said(slow.report["findings"][0])
    assert "slow-io" not in record(BUILD / "examples/checkpoints", 1000).rules


def test_an_oom_kill():
    with cgroup_with("memory", "memory.limit_in_bytes", "memory.max", 100 << 20) as (enter, _):
        job = [*enter, BUILD / "examples/replay_buffer"]
        killed = run(
            PERFWRAP,
            "-o",
            "killed",
            "sh",
            "-c",
            '"$@"',
            "sh",
            *job[:-1],
            "sh",
            "-c",
            f"sleep 0.2; exec {job[-1]} 200 1",
        )
        need(killed.returncode != 0, "this machine swaps instead")
        fixed = record(*job, 50, 5)
    finding = Run("killed").report["findings"][0]
    assert (finding["rule"], finding["lost_s"], finding["speedup"]) == (
        "memory-pressure",
        None,
        None,
    )
    assert "limits it to 100 MB" in said(finding)
    assert "memory-pressure" not in fixed.rules


def test_a_mapped_file_that_does_not_fit():
    code = (
        "import mmap, os, random, time\n"
        "with open('data', 'w+b') as file:\n"
        "    for _ in range(40): file.write(bytes(4 << 20)); file.flush(); os.fsync(file)\n"
        "    data = mmap.mmap(file.fileno(), 0)\n"
        "data.madvise(mmap.MADV_RANDOM)\n"
        "end = time.monotonic() + 2.5\n"
        "while time.monotonic() < end: data[random.randrange(len(data))]\n"
    )
    need(succeed("stat", "-f", "-c", "%T", ".").stdout.strip() != "tmpfs", "needs a disk")
    with cgroup_with("memory", "memory.limit_in_bytes", "memory.max", 40 << 20) as (enter, _):
        short = record(*enter, PYTHON, "-c", code)
    # Writing the file first may cost more, as slow-io.
    [finding] = [each for each in short.report["findings"] if each["rule"] == "memory-pressure"]
    assert "limits it to 40 MB" in said(finding)


def test_a_plain_kill_is_no_lack_of_memory():
    run(PERFWRAP, "-o", "run", "sh", "-c", "sleep 0.3; kill -KILL $$")
    assert Run("run").rules == []


def test_slow_imports():
    Path("heavy.py").write_text("import time\ntime.sleep(1.5)\n")
    assert "Importing heavy took" in said(script("import heavy\nburn(0.5)").first("startup"))


def test_workers_that_set_themselves_up_again_and_again():
    recorded = script(
        "def make_world(): burn(0.2)\n"
        "for _ in range(12):\n"
        "    with mp.Pool(2, make_world) as pool: pool.map(burn, [0.05] * 4, 1)\n"
    )
    assert "first runs `burn`" in said(recorded.first("worker-churn"))


def test_one_worker_with_most_of_the_work():
    recorded = script("with mp.Pool(2) as pool: pool.map(burn, [2, 0.4], 1)")
    assert "which is always worker" in recorded.first("imbalance")["summary"]
    assert recorded.report["efficiency"]["load_balance"] == pytest.approx(0.6, abs=0.08)


def test_a_producer_process_among_its_consumers():
    recorded = script(
        "items = mp.Queue()\n"
        "def produce():\n"
        "    for _ in range(100): burn(0.02); items.put(1)\n"
        "    for _ in range(3): items.put(0)\n"
        "def consume():\n"
        "    while items.get(): burn(0.004)\n"
        "for each in (produce, consume, consume, consume): mp.Process(target=each).start()\n"
    )
    assert "Your 3 workers wait" in recorded.first("serial-bottleneck")["summary"]
    assert "imbalance" not in recorded.rules


def test_simulators_that_sleep_for_uneven_times():
    recorded = script(
        "def serve(pipe, index):\n"
        "    while step := pipe.recv():\n"
        "        time.sleep(0.04 if step % 4 == index else 0.004); pipe.send(1)\n"
        "pipes = [mp.Pipe() for _ in range(4)]\n"
        "for i in range(4): mp.Process(target=serve, args=(pipes[i][1], i)).start()\n"
        "for step in range(50, -1, -1):\n"
        "    for pipe, _ in pipes: pipe.send(step)\n"
        "    for pipe, _ in pipes: step and pipe.recv()\n"
    )
    assert recorded.rules == ["imbalance"]


@pytest.mark.parametrize(("loaders", "wait"), [(1, "time.sleep"), (2, "time.sleep"), (2, "burn")])
def test_loaders_that_keep_their_consumer_waiting(loaders, wait):
    recorded = script(
        "items = mp.Queue()\n"
        f"def fetch(): {wait}({0.06 * loaders})\n"
        "def load():\n"
        f"    for _ in range({40 // loaders}): fetch(); items.put(1)\n"
        f"for _ in range({loaders}): mp.Process(target=load).start()\n"
        "for _ in range(40): items.get(timeout=9); burn(0.015)\n"
    )
    if wait == "burn":
        assert "serial-bottleneck" in set(recorded.noted) - set(recorded.rules), recorded.text()
    else:
        assert "`fetch` (job.py:" in recorded.first("serial-bottleneck")["summary"]


def test_a_producer_that_sleeps():
    recorded = script(
        "items = queue.Queue()\n"
        "def fetch(): time.sleep(0.04)\n"
        "def consume():\n"
        "    while items.get(): burn(0.01)\n"
        "for _ in range(3): threading.Thread(target=consume).start()\n"
        "for _ in range(50): fetch(); items.put(1)\n"
        "for _ in range(3): items.put(0)\n"
    )
    assert "`fetch` (job.py:" in recorded.first("serial-bottleneck")["summary"]
    assert recorded.rules == ["serial-bottleneck"]


@pytest.mark.parametrize(
    "text",
    [
        "from concurrent.futures import *\npool = ThreadPoolExecutor(4)\n"
        "list(pool.map(time.sleep, [0.01] * 4))\nburn(2)",
        "with mp.Pool(4) as pool: pool.map(time.sleep, [0.1] * 60, 1)",
        "import hashlib\nfrom concurrent.futures import *\ndata = bytes(20_000_000)\n"
        "list(ThreadPoolExecutor(2).map(hashlib.md5, [data] * 100))",
        "for _ in range(3):\n    with mp.Pool(2) as pool: pool.map(burn, [0.02] * 60, 1)",
        "def beat():\n    while True: time.sleep(0.05)\n"
        "for _ in range(2): threading.Thread(target=beat, daemon=True).start()\nburn(2)",
        "from concurrent.futures import *\nlogs = ThreadPoolExecutor(2)\n"
        "for _ in range(40): burn(0.05); list(map(logs.submit, [time.sleep] * 2, [0.001] * 2))",
    ],
    ids=[
        "an idle pool",
        "workers that sleep",
        "threads that release the GIL",
        "a few long pools",
        "heartbeats",
        "loggers",
    ],
)
def test_near_misses(text):
    recorded = script(text)
    assert set(recorded.rules) <= ({"idle-cores"} if len(CPUS) > 2 else set()), recorded.text()
    assert "serial-bottleneck" not in recorded.noted


@pytest.mark.parametrize("seconds", [(0.5, 1.5), (1.5, 0.5)])
def test_two_serial_programs_in_a_row_feed_nobody(seconds):
    first, second = seconds
    line = f"{program('pool')} threads 1 {first}; {program('pool_static')} threads 1 {second}"
    assert record("sh", "-c", line).rules == []


def test_a_serial_program_before_mpirun_is_no_start_up():
    launch = " ".join(map(str, [*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 100, 20]))
    recorded = record("sh", "-c", f"{program('hot')} alone; {launch}")
    assert "of hot (pid" in said(recorded.first("serial-bottleneck"))
    assert "startup" not in recorded.rules


def test_every_rule_has_its_page():
    rules = [each["rule"] for each in record("true").report["not_judged"]]
    listed = re.findall(r"^(\S+)  ", succeed(PERFWRAP, "explain").stdout, re.MULTILINE)
    assert listed == sorted(rules)
    for rule in rules:
        page = succeed(PERFWRAP, "explain", rule).stdout
        assert page == (ROOT / f"docs/rules/{rule}.md").read_text()
        assert re.findall(r"^## (.*)", page, re.MULTILINE) == [
            "What it means",
            "How it is measured",
            "How to fix it",
        ]
        assert f"(rules/{rule}.md)" in (ROOT / "docs/rules.md").read_text()
    assert succeed(PERFWRAP, "explain", "[Slow_IO]").stdout.startswith("# slow-io")
    unknown = run(PERFWRAP, "explain", "slowness")
    assert (unknown.returncode, unknown.stderr.count("\n")) == (125, 1)


TRAINER = """
import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def update(): spin(0.3)
def evaluate(): spin(0.15)
def loop(pool):
    for _ in range(4): pool.map(spin, [0.05] * 2); update(); evaluate()
def learn(pool): loop(pool)
"""


def test_a_librarys_learner_is_split_into_its_parts():
    Path("site-packages").mkdir()
    Path("site-packages/trainer.py").write_text(TRAINER)
    Path("mine.py").write_text(
        "import multiprocessing, trainer\ntrainer.learn(multiprocessing.Pool(2))"
    )
    recorded = record(PYTHON, "mine.py", env={"PYTHONPATH": Path("site-packages").resolve()})
    finding = recorded.first("serial-bottleneck")
    assert re.search(r"`learn` spent about \d+% in `update` and \d+% in `evaluate`", said(finding))
    assert "was the workers' own" in " ".join(recorded.text().split())


FIXED_WORK = "import multiprocessing as m\ndef burn(): sum(range(15_000_000))\n"


def test_workers_that_take_turns():
    recorded = record(
        PYTHON, "-c", FIXED_WORK + "pool = m.Pool(2)\nfor _ in range(8): pool.apply(burn)"
    )
    assert "apply_async" in recorded.first("imbalance")["fix"]["text"]


def test_processes_that_are_joined_as_they_are_started():
    script = FIXED_WORK + "for _ in range(4): p = m.Process(target=burn); p.start(); p.join()"
    finding = record(PYTHON, "-c", script).first("serial-bottleneck")
    assert "4 processes, which run one after another" in finding["summary"]
    assert finding["speedup"]["expected"] <= len(CPUS)


def test_a_job_that_only_waits_gets_no_all_clear():
    assert "were blocked" in record("sleep", 0.5).text()
