"""The jobs behind the kept recordings. Each function yields their names and their runs."""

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


def script(text, **options):
    Path("job.py").write_text(PRELUDE + text)
    return record(PYTHON, "job.py", **options)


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


WAITING = {
    "server-and-logger": """
def act(): burn(0.001)
def infer(): burn(0.004)
def write_log(): burn(0.01); time.sleep(0.03)
def client(line):
    for _ in range(150): act(); line.send(1); line.recv()
def serve(lines):
    for _ in range(150):
        for line in lines: line.recv(); infer(); line.send(1)
def log():
    while not stop.is_set(): write_log()
stop, pipes = mp.Event(), [mp.Pipe() for _ in range(3)]
logger = mp.Process(target=log)
members = [mp.Process(target=client, args=(near,)) for near, _ in pipes]
members.append(mp.Process(target=serve, args=([far for _, far in pipes],)))
for each in (logger, *members): each.start()
for each in members: each.join()
stop.set(); logger.join()""",
    "pool-feeds-pool": """
def fetch(item): time.sleep(0.02)
def encode(item): burn(0.002)
with ThreadPoolExecutor(2) as fetchers, mp.Pool(2) as encoders:
    list(encoders.imap(encode, fetchers.map(fetch, range(200))))""",
    "slow-polls": """
def simulate(): burn(0.004)
def learn(): burn(0.004)
def fetch(items):
    while True:
        try: return items.get_nowait()
        except queue.Empty: time.sleep(0.02)
def actor():
    while orders.get(): simulate(); results.put(1)
orders, results = mp.Queue(), mp.Queue()
mp.Process(target=actor).start()
for _ in range(80): orders.put(1); fetch(results); learn()
orders.put(0)""",
    "sleeps-after-put": """
def collect(): time.sleep(0.008)
def plan(): burn(0.008)
def actor(line):
    while line.recv():
        for _ in range(2): collect(); items.put(1)
        line.send(1)
def learner():
    while items.get(): burn(0.001)
items, pipes = mp.Queue(4), [mp.Pipe() for _ in range(3)]
for _, far in pipes: mp.Process(target=actor, args=(far,)).start()
mp.Process(target=learner).start()
for _ in range(60):
    for near, _ in pipes: near.send(1)
    for near, _ in pipes: near.recv()
    plan()
for near, _ in pipes: near.send(0)
items.put(0)""",
    "stage-that-only-polls": """
def produce(): burn(0.012)
def encode(): time.sleep(0.006)
def encoder():
    for _ in range(120):
        while not ready.acquire(False): time.sleep(0.001)
        encode()
ready = mp.Semaphore(0)
mp.Process(target=encoder).start()
for _ in range(120): produce(); ready.release()""",
    "chain-of-ranks": """
from mpi4py import MPI
world = MPI.COMM_WORLD
def sweep(): burn(0.01)
if world.rank == 0: world.send(0, 1); world.recv(source=1)
else: world.send(world.recv(source=0), 0)
for _ in range(100):
    if world.rank == 1: world.recv(source=0)
    sweep()
    world.send(0, 1 - world.rank)
    if world.rank == 0: world.recv(source=1)""",
}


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
    for name, text in WAITING.items():
        Path("job.py").write_text(PRELUDE + text)
        launcher = mpirun("openmpi", 2) if "mpi4py" in text else []
        yield f"waits/{name}", record(*launcher, PYTHON, "job.py")


MISLEADING = {
    "closes-input": """
import subprocess, sys
def simulate(): time.sleep(0.015)
def ask(child): child.stdin.write(b"1\\n"); child.stdout.readline()
echo = [sys.executable, "-u", "-c", "import sys\\nfor line in sys.stdin: sum(range(5**8)); print()"]
with subprocess.Popen(echo, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as child:
    for _ in range(50): ask(child)
    for _ in range(100): simulate()""",
    "uneven-sleeps": """
import hashlib, random
def fetch(item):
    time.sleep(random.uniform(0.0003, 0.0024))
    if item % 5 == 0: time.sleep(0.003)
def render():
    while items.get():
        end = time.thread_time() + 0.0017
        while time.thread_time() < end: hashlib.sha256(bytes(100_000))
random.seed(1); items = queue.Queue()
threading.Thread(target=render).start()
for item in range(500): fetch(item); items.put(1)
items.put(0)""",
    "pool-that-sleeps": """
def step(_): burn(0.006); time.sleep(0.008)
with mp.Pool(4) as pool:
    for _ in range(70): pool.map(step, range(4), 1)""",
    "lock-before-text": """
def weigh(): time.sleep(0.004)
def sample():
    for _ in range(100):
        with lock: weigh()
        items.put(1)
def report(out):
    end = time.process_time() + 0.003
    while time.process_time() < end: print(*(i / 7 for i in range(200)), file=out)
def write():
    with open("/dev/null", "w") as out:
        for _ in range(400): items.get(); report(out)
lock, items = mp.Lock(), mp.SimpleQueue()
for target in [sample] * 4 + [write]: mp.Process(target=target).start()""",
    "caller-with-a-library": """
from physics import integrate
def step(): integrate(0.011); time.sleep(0.009)
def serve(line):
    while line.recv(): step(); line.send(1)
near, far = mp.Pipe()
mp.Process(target=serve, args=(far,)).start()
for _ in range(50): time.sleep(0.005); near.send(1); near.recv()
near.send(0)""",
    "some-page-faults": """
import mmap
def clear():
    end = time.process_time() + 0.002
    while time.process_time() < end: mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE).write(bytes(1 << 20))
for _ in range(200): clear(); burn(0.007)""",
}
PHYSICS = """import time
def integrate(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(1000))
"""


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


@jobs
def more_waste():
    ways = "false-sharing padded own-atomics spin-lock short-mutex own-mutexes spins-for-planner"
    for way in f"{ways} crowded-spinners small-objects logs first-touch".split():
        yield f"waste/{way}", record(program("waste/threads"), way)
    for way in ("collects", "prints", "logs", "faults", "spins"):
        yield f"waste/python-{way}", record(PYTHON, "-B", WASTE / "busy.py", way)
    succeed("javac", "-d", ".", WASTE / "Monitors.java")
    yield "waste/java-monitor", record("java", "Monitors")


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


@jobs
def regions():
    succeed("clang", "-O2", "-g", "-fopenmp", WASTE / "regions.c", "-lm", "-o", "regions")
    for runtime, path in (("gnu", program("waste/regions")), ("llvm", "./regions")):
        for way in ("uneven", "rotating", "tiny", "critical", "serial", "healthy"):
            yield f"regions/{runtime}-{way}", record(path, way)
        for way in ("uneven", "critical"):
            sleeping = {"OMP_WAIT_POLICY": "passive"}
            yield f"regions/{runtime}-{way}-passive", record(path, way, env=sleeping)


@jobs
def few_samples():
    critical = [program("waste/regions"), "critical"]
    yield "misleading/few-samples", record(*critical, env={"OMP_WAIT_POLICY": "passive"})


@jobs
def patterns():
    ways = "barrier rotating allreduce bcast reduce send recv iprobe naps overlap chain"
    for way in ways.split():
        yield f"patterns/{way}", record(*mpirun("openmpi", 2), program("mpi_patterns_openmpi"), way)
    yield "patterns/in-loop", record(*mpirun("mpich", 2), program("mpi_patterns_mpich"), "in-loop")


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
