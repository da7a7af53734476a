"""The Python programs that jobs.py records as waits/ and misleading/, after its PRELUDE."""

WAITING = {
    "three-on-two-cpus": """
def step(): burn(0.002)
def infer(): time.sleep(0.002)
def actor(line):
    for _ in range(150): barrier.wait(); step(); line.send(1); line.recv()
barrier, pipes = mp.Barrier(3), [mp.Pipe() for _ in range(3)]
for _, far in pipes: mp.Process(target=actor, args=(far,)).start()
served = 0
while served < 450:
    for line in mp.connection.wait([near for near, _ in pipes]):
        line.recv(); infer(); line.send(1); served += 1""",
    "first-hold-unseen": """
def sample(): time.sleep(0.01)
def learn(): time.sleep(0.01)
def actor(count):
    for _ in range(count):
        with lock: sample(); near.send(1)
lock, (near, far) = threading.Lock(), mp.Pipe()
for count in (40, 40): threading.Thread(target=actor, args=(count,)).start()
for _ in range(80): far.recv(); learn()""",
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
    "works-like-its-polls": """
import random
def sample(): time.sleep(0.008)
def evaluate(): time.sleep(random.uniform(0.0025, 0.0035))
def work():
    for _ in range(200):
        while not inbox.poll(): time.sleep(0.0028)
        inbox.recv(); evaluate()
inbox, outbox = mp.Pipe(False)
threading.Thread(target=work).start()
for item in range(200): sample(); outbox.send(item)""",
    "polls-under-the-gil": """
def act(): time.sleep(0.007); burn(0.002)
def store(): burn(0.002)
def record():
    for _ in range(150):
        while not inbox.poll(): time.sleep(0.0007)
        inbox.recv(); store()
def log():
    while not stop.wait(0.02): burn(0.0003)
(inbox, outbox), stop = mp.Pipe(False), threading.Event()
threading.Thread(target=log).start(); (recorder := threading.Thread(target=record)).start()
for item in range(150): act(); outbox.send(item); burn(0.003)
recorder.join(); stop.set()""",
    "logs-under-the-gil": """
import os
def fetch(): time.sleep(0.0005); time.sleep(0.012)
def normalise():
    burn(0.007)
    for line in range(5000): print(line, 1 / (line + 1), line / 7, file=log)
def work():
    while items.get(): normalise()
items, log = queue.Queue(4), open(os.devnull, "w")
for _ in range(3): threading.Thread(target=work).start()
for _ in range(80): fetch(); items.put(1)
for _ in range(3): items.put(0)""",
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

MISLEADING = {
    "batch-window": """
def gather(requests):
    batch = [requests.get()]
    try:
        while True: batch.append(requests.get(timeout=0.004))
    except queue.Empty: return batch
def act(number, requests, replies):
    for _ in range(300): requests.put(number); replies.recv(); burn(0.0003)
requests, pipes = mp.Queue(), [mp.Pipe(False) for _ in range(2)]
for i in range(2): mp.Process(target=act, args=(i, requests, pipes[i][0])).start()
left = 600
while left:
    for number in gather(requests): pipes[number][1].send(0); left -= 1
""",
    "two-writes": """
import socket
def serve(listener):
    line = listener.accept()[0].makefile("rwb")
    while line.read(12): burn(0.008); line.write(b"1"); line.flush()
def step(line): line.sendall(bytes(4)); line.sendall(bytes(8)); line.recv(1)
listener = socket.create_server(("127.0.0.1", 0))
mp.Process(target=serve, args=(listener,)).start()
with socket.create_connection(listener.getsockname()) as line:
    for _ in range(40): step(line)""",
    "two-writes-to-a-loop": """
import asyncio, socket
async def serve(reader, writer):
    for _ in range(40): await reader.readexactly(12); burn(0.008); writer.write(b"1")
async def listen(listener): await (await asyncio.start_server(serve, sock=listener)).serve_forever()
def step(line): line.sendall(bytes(4)); line.sendall(bytes(8)); line.recv(1)
listener = socket.create_server(("127.0.0.1", 0))
mp.Process(target=lambda: asyncio.run(listen(listener)), daemon=True).start()
with socket.create_connection(listener.getsockname()) as line:
    for _ in range(40): step(line)""",
    "asks-a-manager": """
def run_episode(settings): return [settings["gain"] for _ in range(100)]
def collect(settings):
    for _ in range(300): run_episode(settings)
with mp.Manager() as manager:
    settings = manager.dict(gain=1)
    members = [mp.Process(target=collect, args=(settings,)) for _ in range(2)]
    for each in members: each.start()
    for each in members: each.join()""",
    "one-transaction": """
import sqlite3
def claim(database): database.execute("BEGIN IMMEDIATE")
def study():
    database = sqlite3.connect("study.db", timeout=60, isolation_level=None)
    for _ in range(15): claim(database); burn(0.05); database.commit()
sqlite3.connect("study.db").execute("CREATE TABLE trials (score)")
for _ in range(2): mp.Process(target=study).start()""",
    "reads-by-the-byte": """
import os
def summarise(line):
    while os.read(line, 1): pass
near, far = os.pipe()
mp.Process(target=lambda: (os.close(far), summarise(near))).start()
time.sleep(0.05)
for _ in range(60_000): sum(range(400)); os.write(far, bytes(100))
os.close(far)""",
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
HAND_OVERS = {
    "awaited-in-turn": """
import asyncio, sys
SIMULATOR = "for line in open(0): print(sum(range(500_000)), flush=True)"
async def step(child): child.stdin.write(b"step\\n"); await child.stdout.readline()
async def main():
    start = asyncio.create_subprocess_exec
    children = [await start(sys.executable, "-c", SIMULATOR, stdin=-1, stdout=-1) for _ in range(2)]
    for child in children * 100: await step(child)
    for child in children: child.stdin.close(); await child.wait()
asyncio.run(main())""",
    "server-drives-simulator": """
import subprocess, sys
SIMULATOR = "for line in open(0): print(sum(range(100_000)), flush=True)"
def store(): time.sleep(0.008)
def serve(line):
    with subprocess.Popen([sys.executable, "-c", SIMULATOR], stdin=-1, stdout=-1, bufsize=0) as own:
        while line.recv(): own.stdin.write(b"step\\n"); own.stdout.readline(); store(); line.send(1)
def act(line):
    for _ in range(120): burn(0.001); line.send(1); line.recv()
    line.send(0)
for near, far in (mp.Pipe(), mp.Pipe()):
    mp.Process(target=serve, args=(far,)).start(); mp.Process(target=act, args=(near,)).start()""",
    "clients-in-threads": """
import socket
def serve(listener):
    line = listener.accept()[0].makefile("rwb")
    while line.read(12): burn(0.008); line.write(b"1"); line.flush()
def step(line): line.sendall(bytes(4)); line.sendall(bytes(8)); line.recv(1)
def act(listener):
    with socket.create_connection(listener.getsockname()) as line:
        for _ in range(40): step(line)
listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
for each in listeners: mp.Process(target=serve, args=(each,)).start()
with ThreadPoolExecutor(2) as pool: list(pool.map(act, listeners))""",
    "large-arguments": """
class Evaluator:
    def __init__(self): self.logged = bytes(20 << 20)
    def score(self, seed): burn(0.004)
def rank_candidates():
    with ProcessPoolExecutor(2) as pool: list(pool.map(Evaluator().score, range(30)))
rank_candidates()""",
    "backlog": """
def simulate(): burn(0.01)
def store(): time.sleep(0.009)
def record(items):
    while items.get(): store()
def run_all(): [simulate() for _ in range(100)]
items = queue.Queue()
for item in range(1, 101): items.put(item)
simulator = mp.Process(target=run_all); simulator.start()
recorder = threading.Thread(target=record, args=(items,)); recorder.start()
simulator.join(); items.put(0); recorder.join()""",
    "main-thread-serves": """
from multiprocessing.connection import wait
def draw(): burn(0.004)
def learn(line):
    for _ in range(150): line.send(1); line.recv(); burn(0.001)
pipes = [mp.Pipe() for _ in range(2)]
for _, end in pipes: mp.Process(target=learn, args=(end,)).start()
served = 0
while served < 300:
    for line in wait([end for end, _ in pipes]): line.recv(); draw(); line.send(1); served += 1""",
    "never-notified": """
room, items = threading.Condition(), []
def take():
    with room:
        while not items: room.wait(0.01)
        room.notify(); return items.pop()
def consume():
    while take(): burn(0.001)
consumer = threading.Thread(target=consume); consumer.start()
for item in reversed(range(120)):
    burn(0.001)
    with room: items.append(item); room.wait()""",
    "killed-and-retried": """
import subprocess, sys
def run_scenario(_):
    for limit in (0.2, 10):
        try: return subprocess.run([sys.executable, __file__, "0.25"], timeout=limit)
        except subprocess.TimeoutExpired: pass
if sys.argv[1:]: burn(float(sys.argv[1]))
else: list(ThreadPoolExecutor(2).map(run_scenario, range(6)))""",
    "through-popen": """
import ctypes, random
libc = ctypes.CDLL(None); libc.popen.restype = ctypes.c_void_p
state = bytes(random.choices(range(4), k=400_000))
def checkpoint():
    out = ctypes.c_void_p(libc.popen(b"gzip -9 > /dev/null", b"w"))
    libc.fwrite(state, ctypes.c_size_t(1), ctypes.c_size_t(len(state)), out); libc.pclose(out)
for _ in range(6): burn(0.05); checkpoint()""",
    "one-helper": """
def physics(): burn(0.002)
def episode(): [physics() for _ in range(5)]
def validate(): [episode() for _ in range(3)]
def score(): episode()
def work(line):
    while line.recv(): score(); line.send(1)
line, end = mp.Pipe(); mp.Process(target=work, args=(end,)).start()
def coordinate():
    for _ in range(30): validate(); line.send(1); line.recv()
coordinate(); line.send(0)""",
    "probes-and-sleeps": """
from mpi4py import MPI
world = MPI.COMM_WORLD
def fitness(): burn(0.03)
for _ in range(40):
    if world.rank == 1: fitness(); world.send(1, 0); continue
    while not world.Iprobe(1): time.sleep(0.004)
    world.recv(source=1)""",
    "process-for-each-step": """
import subprocess
def step(action): return subprocess.run(f"expr {action} + 1", shell=True, capture_output=True)
for action in range(900): step(action); burn(0.0002)""",
    "tiny-reads": """
import os
def send(sink): [os.write(sink, b"12345678") for _ in range(4000)]
def receive(source): return [os.read(source, 8) for _ in range(4000)]
source, sink = os.pipe()
if os.fork() == 0:
    for _ in range(400): burn(0.0002); send(sink)
else:
    for _ in range(400): receive(source); burn(0.0002)""",
    "pool-for-each-round": """
def score(_): burn(0.02)
if __name__ == "__main__":
    for _ in range(15):
        with mp.get_context("spawn").Pool(2) as pool: pool.map(score, range(2))""",
    "polls-for-a-file": """
import os
def train(number): burn(0.02); open(f"result{number}", "w").close()
def collect(number):
    while not os.path.exists(f"result{number}"):
        time.sleep(0.1)
with mp.Pool(1) as pool:
    for number in range(20): pool.apply_async(train, [number]); collect(number)""",
    "child-with-a-timeout": """
import subprocess
def solve(): subprocess.run(["sleep", "0.07"], timeout=10)
for _ in range(15): solve(); burn(0.005)""",
    "unused-pool": """
def trial(_): burn(0.05)
with mp.Pool(2) as pool: list(map(trial, range(20)))""",
    "coupled-ranks": """
from mpi4py import MPI
def relax(): burn(0.01)
def atmosphere(): relax(); MPI.COMM_WORLD.Barrier()
def ocean(): relax(); MPI.COMM_WORLD.Barrier()
for _ in range(100): (atmosphere, ocean)[MPI.COMM_WORLD.rank]()""",
    "blocks-event-loop": """
import asyncio
def score(): time.sleep(0.03)
async def episode(): await asyncio.sleep(0.04); score()
async def train(): await asyncio.gather(*(episode() for _ in range(8)))
for _ in range(5): asyncio.run(train())""",
    "blocks-lone-task": """
import asyncio
def score(): time.sleep(0.03)
async def train():
    for _ in range(30): await asyncio.sleep(0.01); score()
asyncio.run(train())""",
    "short-queue": """
def fetch(): time.sleep(0.1)
def learn(): time.sleep(0.005)
def prefetch():
    for _ in range(8):
        fetch()
        for _ in range(20): batches.put(1)
batches = queue.Queue(2)
threading.Thread(target=prefetch).start()
for _ in range(160): batches.get(); learn()""",
    "evaluates-between": """
def step(): time.sleep(0.003)
def collect(_): [step() for _ in range(30)]
def evaluate(): [step() for _ in range(30)]
def train(pool):
    for _ in range(10): list(pool.map(collect, range(4))); evaluate()
train(ThreadPoolExecutor(4))""",
    "opens-a-fifo": """
import os
def collect(name): return open(name).read()
names = [f"result{number}" for number in range(10)]
for name in names: os.mkfifo(name)
if os.fork() == 0:
    for name in names: burn(0.1); open(name, "w").close()
else:
    for name in names: collect(name)""",
}
BUSY_WAITS = {
    "logs-through-a-queue": """
import logging, logging.handlers
def spread(days):
    for day in range(days): logging.warning("day %d: %d", day, sum(range(500)))
records = mp.Queue()
listener = logging.handlers.QueueListener(records, logging.FileHandler("log"))
logging.getLogger().addHandler(logging.handlers.QueueHandler(records))
pool = mp.Pool(2)
listener.start(); pool.map(spread, [2000] * 40, 1); pool.close(); pool.join(); listener.stop()""",
    "spins-for-processes": """
def simulate(): burn(0.004)
def worker():
    while orders.get(): simulate(); results.put(1)
def fetch():
    while results.empty(): pass
    return results.get()
orders, results = mp.SimpleQueue(), mp.Queue()
for _ in range(2): mp.Process(target=worker).start()
for _ in range(200): orders.put(1); orders.put(1); fetch(); fetch()
orders.put(0); orders.put(0)""",
    "spins-for-a-thread": """
def simulate(): burn(0.01)
def worker():
    while orders.get(): results.put(simulate())
def fetch():
    while results.empty(): pass
    return results.get()
orders, results = queue.Queue(), queue.Queue()
threading.Thread(target=worker).start()
for _ in range(80): orders.put(1); fetch()
orders.put(0)""",
    "spins-for-a-pool": """
def simulate(): burn(0.004)
def fetch(results):
    while not all(each.ready() for each in results): pass
with mp.Pool(2) as pool:
    for _ in range(80): fetch([pool.apply_async(simulate) for _ in range(2)])""",
}
ROW_BY_ROW = """
import numpy
from mpi4py import MPI
def average(gradients):
    for row in gradients: MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, row)
gradients = numpy.zeros((2000, 16))
for _ in range(400): burn(0.0008); average(gradients)"""
# `run S` computes for S seconds.
SHELL_SCRIPTS = {
    "polls-for-a-slot": """
for seed in 1 2 3 4 5 6; do
  while (( $(jobs -rp | wc -l) >= 2 )); do sleep 0.7; done
  run 0.2 &
done; wait""",
    "polls-for-files": """
for round in 1 2 3; do
  (run 0.2; touch a$round) & (run 0.2; touch b$round) &
  until [[ -f a$round && -f b$round ]]; do sleep 0.7; done
done""",
    "polls-often": """
for seed in 1 2 3 4; do
  while (( $(jobs -rp | wc -l) >= 2 )); do sleep 0.05; done
  run 1 &
done; wait""",
    "with-a-monitor": """
while true; do date >> log; sleep 0.1; done & monitor=$!
run 1.5 & first=$!
run 1.5; wait $first; kill $monitor""",
    "in-batches": """
for seed in 1 2 3 4; do run 0.05 & run 0.45 & wait; done""",
    "under-timeout": """
seq 10 | xargs -P 2 -I SEED timeout 60 run 0.3""",
    "reads-results": """
for seed in 1 2 3 4 5; do
  total=$(timeout 60 awk 'BEGIN { for (i = 0; i < 1e7; i++) sum++; print sum }')
done""",
    "short-lives": """
seq 60 | xargs -P 2 -I SEED awk 'BEGIN { for (i = 0; i < 2e6; i++) sum += SEED }'""",
}
PHYSICS = """import time
def integrate(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: sum(range(1000))
"""

# Rank 0 takes the results in order, so the others wait behind each long scenario.
SLEEPING_RANKS = """
from mpi4py import MPI
world = MPI.COMM_WORLD
def drive(seconds): time.sleep(seconds)
for turn in range(24):
    if world.rank == 0:
        for rank in range(1, 5): world.send(0.1 if (turn + rank) % 4 == 0 else 0.015, rank)
        for rank in range(1, 5): world.recv(source=rank)
    else:
        drive(world.recv(source=0)); world.send(1, 0)"""
