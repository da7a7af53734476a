"""The jobs behind the kept recordings. Each function yields their names and their runs."""

import os
from contextlib import ExitStack
from pathlib import Path

from cases import all_cases
from frameworks import SLOW_ENVS, record_example
from harness import (
    BUILD,
    EXAMPLES,
    PYTHON,
    ROOT,
    SOURCES,
    cgroup_with,
    mpirun,
    program,
    quota_of,
    record,
    record_failure,
    started,
    succeed,
)
from job_texts import (
    BUSY_WAITS,
    HAND_OVERS,
    MISLEADING,
    PHYSICS,
    ROW_BY_ROW,
    SHELL_SCRIPTS,
    SLEEPING_RANKS,
    WAITING,
)

FUNCTIONS = {}
SHORTER = {"halo": [15_000]}  # whose calls would take megabytes
FIRST_CPU = ["taskset", "-c", 0]
BUSY_LOOP = ["sh", "-c", "while :; do :; done"]
GIVE_WAY = {"OMPI_MCA_mpi_yield_when_idle": "1"}
PRELUDE = """import multiprocessing as mp, queue, threading, time
from concurrent.futures import *
def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end: sum(range(1000))
"""


def jobs(function):
    FUNCTIONS[function.__name__] = function
    return function


def pool(*arguments):
    return [program("pool"), *arguments]


def script(text, ranks=2, **options):
    Path("job.py").write_text(PRELUDE + text)
    launcher = mpirun("openmpi", ranks) if "mpi4py" in text else []
    return record(*launcher, PYTHON, "job.py", **options)


def job_named(name, make, *arguments):
    """One that needs nothing prepared, and so is known by its recording's name."""
    FUNCTIONS[name] = lambda: [(name, make(*arguments))]


def with_its_fix(name, slow, env=None):
    yield name, slow
    yield f"{name}-fixed", slow.fixed(env)


for case in all_cases(BUILD):

    def example(case=case):
        name = "examples/" + case.name.replace(" ", "-")
        for suffix, way in (("", case.slow), ("-fixed", case.fixed)):
            yield name + suffix, record(*way.command, *SHORTER.get(case.name, []), env=way.env)

    if not case.obstacle:
        FUNCTIONS[case.name.replace(" ", "-")] = example


@jobs
def healthy():
    yield "placement/healthy", record(*pool("fork", 2, 2))
    yield "placement/healthy-again", record(*pool("fork", 2, 2))
    yield "placement/serial", record(PYTHON, "-c", "sum(range(50_000_000))")
    yield "placement/too-short", record("true")
    yield "placement/pinned-worker", record(*FIRST_CPU, *pool("fork", 1, 1))
    pinning = {"OMP_PROC_BIND": "true"}
    yield "placement/pinned-team", record(BUILD / "examples/openmp_pool", 1, 1500, env=pinning)


@jobs
def masks():
    yield "placement/lockstep", record(*pool("lockstep", 2, 2))
    yield "placement/lockstep-crowded", record(*FIRST_CPU, *pool("lockstep", 2, 2))
    yield "placement/taskset-inside", record(*FIRST_CPU, *pool("threads", 2, 1.5))
    yield "placement/taskset-outside", record(*pool("threads", 2, 1.5), before=FIRST_CPU)
    yield "placement/static", record(*FIRST_CPU, program("pool_static"), "fork", 2, 1.5)
    hydra = [*mpirun("mpich", 1), "-bind-to", "hwthread"]
    yield from with_its_fix("placement/hydra", record(*hydra, *pool("fork", 2, 1.5)))
    one = f"mpirun.openmpi -np 1 {program('mpi_steps_openmpi')} 100 12"
    # Two that start together can trip over each other's session folder.
    both = f"mkdir -p a b; TMPDIR=$PWD/a {one} & TMPDIR=$PWD/b {one}; wait"
    yield from with_its_fix("placement/two-mpiruns", record("sh", "-c", both))


@jobs
def quotas():
    with quota_of(0.8) as (enter, _):
        yield "placement/quota", record(*enter, PYTHON, EXAMPLES / "rollout_pool.py", 2, 80)
    with quota_of(1.5) as (enter, _):
        yield "placement/quota-not-reached", record(*pool("fork", 1, 1), before=enter)
    tasks = "with mp.Pool(2) as pool: pool.map(burn, [{}, {}], 1)"
    yield "placement/even-tasks", script(tasks.format(1.5, 1.5))
    with quota_of(0.6) as (enter, _):
        yield "placement/quota-and-straggler", script(tasks.format(2.6, 0.4), before=enter)


@jobs
def neighbours():
    with ExitStack() as stack:
        for _ in range(2):
            stack.enter_context(started(BUSY_LOOP))
        yield "placement/neighbours", record(*pool("fork", 2, 2.5))
    with started([*FIRST_CPU, *BUSY_LOOP]):
        yield "placement/neighbour-on-spare-cpu", record("taskset", "-c", 1, *pool("fork", 1, 2))


@jobs
def crowds():
    spinning = {"OMPI_MCA_mpi_yield_when_idle": "0"}
    for library in ("openmpi", "mpich"):
        slow = record(*mpirun(library, 4), program(f"mpi_steps_{library}"), 300, 2, env=spinning)
        yield from with_its_fix(f"placement/spinning-{library}", slow, spinning)
    yield "placement/lockstep-of-three", record(*pool("lockstep", 3, 2))
    yield "placement/six-independent", record(*pool("fork", 6, 2))
    yield "placement/matlab", record(*pool("matlab", 4, 1.5))
    yield "placement/executor", script("list(ProcessPoolExecutor(4).map(sum, [range(10**7)] * 16))")
    yield "placement/inner-teams", record(program("inner_teams"))


@jobs
def from_proc_alone():
    for name, arguments in (
        ("word2vec", ["list", 4]),
        ("python_threads", ["threads", 4, 100_000]),
        ("tiny_tasks", ["pool", 1]),
    ):
        command = [PYTHON, EXAMPLES / f"{name}.py", *arguments]
        yield f"program/{name}-from-proc", record(*command, before=[program("no_peeking")])


@jobs
def native():
    team = {"OMP_NUM_THREADS": 2, "OMP_WAIT_POLICY": "active"}
    yield "program/openmp-uneven", record(program("hot"), "uneven", env=team)
    yield "program/openmp-serial", record(program("hot"), "serial", env=team)
    yield "program/native-producer", record(program("hot"), "producer")
    for name, first, second in (("short-long", 0.5, 1.5), ("long-short", 1.5, 0.5)):
        line = f"{program('pool')} threads 1 {first}; {program('pool_static')} threads 1 {second}"
        yield f"program/{name}", record("sh", "-c", line)
    rendering = {"MUJOCO_GL": "osmesa"}
    yield "program/renders", record(program("renders"), 60, 1, env=rendering)
    yield "program/renders-rarely", record(program("renders"), 500, 500, env=rendering)


@jobs
def ranks():
    for name, arguments in (
        ("changing-straggler", ["allreduce", -1, 40]),
        ("slow-root", ["bcast", 0, 40]),
        ("large-messages", ["huge", 0, 200, 0]),
        ("meeting-at-the-end", ["apart", 1, 50]),
    ):
        command = [*mpirun("openmpi", 2), program("mpi_waits_openmpi"), *arguments]
        yield f"program/{name}", record(*command, env=GIVE_WAY)
    steps = program("mpi_steps_openmpi")
    place = f"exec taskset -c $((OMPI_COMM_WORLD_RANK ? 1 : 0)) {steps} 100 24"
    three = [*mpirun("openmpi", 3), "--bind-to", "none", "sh", "-c", place]
    yield "program/shared-core", record(*three, env=GIVE_WAY)
    one = f"mpirun.openmpi -np 1 {steps} 10 20"
    yield "program/two-launches", record("sh", "-c", f"{one}; {one}")
    line = f"{program('hot')} alone; mpirun.openmpi -np 2 {steps} 100 20"
    yield "program/serial-before-mpirun", record("sh", "-c", line)


@jobs
def memory():
    def limited_to(megabytes):
        return cgroup_with("memory", "memory.limit_in_bytes", "memory.max", megabytes << 20)

    with limited_to(100) as (enter, _):
        late = ["sh", "-c", f"sleep 0.2; exec {BUILD}/examples/replay_buffer 200 1"]
        yield "program/oom-kill", record_failure("sh", "-c", '"$@"', "sh", *enter, *late)
    with limited_to(40) as (enter, _):
        yield "program/mapped-file", record(*enter, PYTHON, "-c", MAPPED_FILE)
    yield "program/plain-kill", record_failure("sh", "-c", "sleep 0.3; kill -KILL $$")


MAPPED_FILE = """import mmap, os, random, time
with open('data', 'w+b') as file:
    for _ in range(40): file.write(bytes(4 << 20)); file.flush(); os.fsync(file)
    data = mmap.mmap(file.fileno(), 0)
data.madvise(mmap.MADV_RANDOM)
end = time.monotonic() + 2.5
while time.monotonic() < end: data[random.randrange(len(data))]
"""
LOADERS = """
items = mp.Queue()
def fetch(): {wait}(0.06 * {count})
def load():
    for _ in range(40 // {count}): fetch(); items.put(1)
for _ in range({count}): mp.Process(target=load).start()
for _ in range(40): items.get(timeout=9); burn(0.015)"""
FIXED_WORK = "def work(): sum(range(15_000_000))\n"
SCRIPTS = {
    "slow-import": "import heavy\nburn(0.5)",
    "restarts": """
def make_world(): burn(0.2)
for _ in range(12):
    with mp.Pool(2, make_world) as pool: pool.map(burn, [0.05] * 4, 1)""",
    "one-long-task": "with mp.Pool(2) as pool: pool.map(burn, [2, 0.4], 1)",
    "producer-process": """
items = mp.Queue()
def produce():
    for _ in range(100): burn(0.02); items.put(1)
    for _ in range(3): items.put(0)
def consume():
    while items.get(): burn(0.004)
for each in (produce, consume, consume, consume): mp.Process(target=each).start()""",
    "sleeping-producer": """
items = queue.Queue()
def fetch(): time.sleep(0.04)
def consume():
    while items.get(): burn(0.01)
for _ in range(3): threading.Thread(target=consume).start()
for _ in range(50): fetch(); items.put(1)
for _ in range(3): items.put(0)""",
    "uneven-simulators": """
def serve(pipe, index):
    while step := pipe.recv():
        time.sleep(0.04 if step % 4 == index else 0.004); pipe.send(1)
pipes = [mp.Pipe() for _ in range(4)]
for i in range(4): mp.Process(target=serve, args=(pipes[i][1], i)).start()
for step in range(50, -1, -1):
    for pipe, _ in pipes: pipe.send(step)
    for pipe, _ in pipes: step and pipe.recv()""",
    "one-sleeping-loader": LOADERS.format(count=1, wait="time.sleep"),
    "two-sleeping-loaders": LOADERS.format(count=2, wait="time.sleep"),
    "two-busy-loaders": LOADERS.format(count=2, wait="burn"),
    "library-learner": "import trainer\ntrainer.learn(mp.Pool(2))",
    "taking-turns": FIXED_WORK + "pool = mp.Pool(2)\nfor _ in range(8): pool.apply(work)",
    "joined-at-once": FIXED_WORK
    + "for _ in range(4): p = mp.Process(target=work); p.start(); p.join()",
    "only-sleeps": "time.sleep(1)",
}
NEAR_MISSES = {
    "idle-pool": "pool = ThreadPoolExecutor(4)\nlist(pool.map(time.sleep, [0.01] * 4))\nburn(2)",
    "sleeping-workers": "with mp.Pool(4) as pool: pool.map(time.sleep, [0.1] * 60, 1)",
    "gil-released": """
import hashlib
list(ThreadPoolExecutor(2).map(hashlib.md5, [bytes(20_000_000)] * 100))""",
    "few-long-pools": """
for _ in range(3):
    with mp.Pool(2) as pool: pool.map(burn, [0.02] * 60, 1)""",
    "heartbeats": """
def beat():
    while True: time.sleep(0.05)
for _ in range(2): threading.Thread(target=beat, daemon=True).start()
burn(2)""",
    "loggers": """
logs = ThreadPoolExecutor(2)
for _ in range(40): burn(0.05); list(map(logs.submit, [time.sleep] * 2, [0.001] * 2))""",
}
TRAINER = """import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def update(): spin(0.3)
def evaluate(): spin(0.15)
def loop(pool):
    for _ in range(4): pool.map(spin, [0.05] * 2); update(); evaluate()
def learn(pool): loop(pool)
"""


@jobs
def scripts():
    Path("heavy.py").write_text("import time\ntime.sleep(1.5)\n")
    packages = Path("site-packages").resolve()
    packages.mkdir()
    (packages / "trainer.py").write_text(TRAINER)
    for name, text in SCRIPTS.items():
        yield f"program/{name}", script(text, env={"PYTHONPATH": packages})


@jobs
def near_misses():
    for name, text in NEAR_MISSES.items():
        yield f"near-misses/{name}", script(text)


@jobs
def call_stacks():
    programs = ROOT / "tests/programs"
    as_ordinary_user = ["setpriv", "--bounding-set=-all"]
    for way in ("chain", "blocked", "region", "deep"):
        yield f"stacks/{way}", record(program("layers"), way, before=as_ordinary_user)
    yield "stacks/calls-back", record(PYTHON, programs / "calls_back.py")
    for name, before in (
        ("profile-truth", as_ordinary_user),
        ("profile-truth-without-perf", [program("no_peeking"), "--only-perf"]),
    ):
        yield f"stacks/{name}", record(PYTHON, programs / "profile_truth.py", before=before)


@jobs
def waits():
    programs = ROOT / "tests/programs/waits"
    for path in sorted(
        set(programs.glob("*.py")) - {programs / "burn.py", programs / "two_nodes.py"}
    ):
        yield f"waits/{path.stem}", record(PYTHON, "-B", path, "slow")
    learner = ["octave-cli", programs / "learning_client.m"]
    yield "waits/learning_client", record(*learner, env={"OPENBLAS_NUM_THREADS": 1})
    short = [PYTHON, ROOT / "examples/rollout_pool.py", 2, 40]
    yield "waits/short-pool-on-one-cpu", record("taskset", "-c", 0, *short)


for folder, texts in {"waits": WAITING, "hand-overs": HAND_OVERS, "waste": BUSY_WAITS}.items():
    for name, text in texts.items():
        job_named(f"{folder}/{name}", script, text)
job_named("hand-overs/sleeping-ranks", script, SLEEPING_RANKS, 5)
job_named("patterns/row-by-row", script, ROW_BY_ROW)


@jobs
def misleading():
    Path("physics.py").write_text(PHYSICS)
    for name, text in MISLEADING.items():
        yield f"misleading/{name}", script(text)
    yield "misleading/fails-at-once", record_failure(PYTHON, "-c", "sum(range(6**9)); exit(1)")


WASTE = SOURCES / "waste"


@jobs
def waste():
    for name in ("rand_lock", "page_faults", "omp_atomic"):
        yield f"waste/{name}", record(program(f"waste/{name}"), "slow")
        yield f"waste/{name}-fixed", record(program(f"waste/{name}"), "fixed")
    succeed("gfortran", "-O2", "-g", "-fopenmp", WASTE / "omp_serial.f90", "-o", "omp_serial")
    polls = [*mpirun("openmpi", 2), program("waste/poll_imbalance")]
    dump = [*mpirun("openmpi", 2), "lmp", "-log", "none", "-in", WASTE / "text_dump.lmp"]
    for suffix, way, every in (("", "slow", 1), ("-fixed", "fixed", 500)):
        spinning = {"OMP_WAIT_POLICY": "active"}
        yield f"waste/omp_serial{suffix}", record("./omp_serial", way, env=spinning)
        yield f"waste/poll_imbalance{suffix}", record(*polls, way)
        yield f"waste/text_dump{suffix}", record(*dump, "-var", "every", every)
    yield from with_its_fix("waste/blas_spin", record(PYTHON, "-B", WASTE / "blas_spin.py"))


@jobs
def stripped():
    succeed("strip", "-o", "stripped", program("waste/threads"))
    yield "waste/plans-for-pool", record(program("waste/threads"), "plans-for-pool")
    yield "waste/plans-for-pool-stripped", record("./stripped", "plans-for-pool")


THREADS_WAYS = """false-sharing padded own-atomics spin-lock short-mutex own-mutexes logs
spins-for-planner crowded-spinners small-objects thread-for-each-step tries-semaphore tries-future
tries-lock tries-own-locks yields-for-peer first-touch main-takes-share grows-vectors
shares-before-inlined main-feeds-lambda one-permit"""
for way in THREADS_WAYS.split():
    job_named(f"waste/{way}", lambda way: record(program("waste/threads"), way), way)


@jobs
def more_waste():
    for way in ("collects", "prints", "logs", "faults", "spins"):
        yield f"waste/python-{way}", record(PYTHON, "-B", WASTE / "busy.py", way)
    succeed("javac", "-d", ".", WASTE / "Monitors.java")
    yield "waste/java-monitor", record("java", "Monitors")


@jobs
def fortran_text():
    succeed("gfortran", "-O2", "-g", WASTE / "text_grid.f90", "-o", "text_grid")
    yield "waste/text_grid", record("./text_grid", "slow")


@jobs
def two_pools():
    yield from with_its_fix("waste/two_pools", record(program("waste/two_pools")))


@jobs
def served_in_time():
    yield "waits/served_in_time", record(PYTHON, "-B", SOURCES / "waits/served_in_time.py")


@jobs
def compiling():
    yield "waste/python-compiles", record(PYTHON, "-B", WASTE / "busy.py", "compiles")


@jobs
def waste_seen_less():
    faults = [program("waste/page_faults"), "slow"]
    yield "waste/faults-as-user", record(*faults, before=["setpriv", "--bounding-set=-all"])
    without_perf = [program("no_peeking"), "--only-perf"]
    yield "waste/faults-without-perf", record(*faults, before=without_perf)
    atomic = [program("waste/omp_atomic"), "slow"]
    yield "waste/atomic-without-perf", record(*atomic, before=without_perf)


def regions_for_llvm():
    succeed("clang", "-O2", "-g", "-fopenmp", WASTE / "regions.c", "-lm", "-o", "regions")
    return "./regions"


@jobs
def regions():
    for runtime, path in (("gnu", program("waste/regions")), ("llvm", regions_for_llvm())):
        for way in ("uneven", "rotating", "tiny", "critical", "serial", "healthy"):
            yield f"regions/{runtime}-{way}", record(path, way)
        for way in ("uneven", "critical"):
            sleeping = {"OMP_WAIT_POLICY": "passive"}
            yield f"regions/{runtime}-{way}-passive", record(path, way, env=sleeping)


job_named("regions/llvm-tasks", lambda: record(regions_for_llvm(), "tasks"))


@jobs
def few_samples():
    short = [program("waste/regions"), "uneven", 50]
    yield "misleading/few-samples", record(*short, env={"OMP_WAIT_POLICY": "passive"})


@jobs
def checkpoint_lock():
    yield "waits/checkpoint_lock", record(PYTHON, SOURCES / "waits/checkpoint_lock.py", "slow")


@jobs
def shell_loop():
    writes = f"{PYTHON} -c 'for i in range(40_000): print(sum(range(500)), 90 * str(1))'; true"
    pipeline = f"{{ {writes}; }} | while read -r line; do :; done"
    yield "misleading/shell-loop", record("bash", "-c", pipeline)


@jobs
def shell_scripts():
    Path("job.py").write_text(PRELUDE + "import sys; burn(float(sys.argv[1]))")
    for name, text in SHELL_SCRIPTS.items():
        Path("job.sh").write_text(text.replace("run ", f"{PYTHON} job.py "))
        yield f"shell/{name}", record("bash", "job.sh")


@jobs
def batch_timer():
    yield "hand-overs/batch-timer", record(program("batch_timer"))


for way in "tasks ordered all-serial one-sided nested chunks large-frame long-tail".split():
    job_named(f"regions/gnu-{way}", lambda way: record(program("waste/regions"), way), way)


for way in ("c11", "queues"):
    job_named(f"hand-overs/server-by-{way}", lambda way: record(program("policy_server"), way), way)


@jobs
def cold_imports():
    names = [f"module_{number}" for number in range(300)]
    for name in names:
        with Path(f"{name}.py").open("w") as module:
            print("value = 1", file=module, flush=True)
            os.fsync(module)
            os.posix_fadvise(module.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    disk = Path().stat().st_dev
    limit = f"{os.major(disk)}:{os.minor(disk)} 150"
    with cgroup_with("blkio", "blkio.throttle.read_iops_device", "io.max", limit) as (_, file):
        # In version 1, this limit does not hold for the cgroups below.
        enter = ["sh", "-c", f'echo $$ > {file.parent}/cgroup.procs && exec "$@"', "sh"]
        loads = [PYTHON, "-B", "-c", f"import {', '.join(names)}"]
        yield "program/cold-imports", record(*enter, *loads)


def pattern(way):
    library = "mpich" if way == "in-loop" else "openmpi"
    return record(*mpirun(library, 2), program(f"mpi_patterns_{library}"), way)


PATTERNS = "barrier rotating allreduce bcast reduce send recv iprobe naps overlap chain in-loop"
for way in f"{PATTERNS} locks fences idle-master one-works".split():
    job_named(f"patterns/{way}", pattern, way)


@jobs
def frameworks():
    for name, line in {
        "sb3-evaluation": f"sb3_ppo.py {SLOW_ENVS} --evaluate-every 256",
        "ray-one-by-one": "ray_rollouts.py one-by-one",
        "dask-chain": "dask_scores.py chain",
        "ddp-late": "ddp_training.py late",
        "r-each": "bootstrap.R each",
    }.items():
        yield f"frameworks/{name}", record_example(line)
