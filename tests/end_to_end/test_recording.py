"""Every process and thread is recorded, with who made it, where it ran and what it used."""

import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from harness import (
    CPUS,
    LOCAL_MPI,
    PERFWRAP,
    PROGRAMS,
    PYTHON,
    Run,
    answer,
    built_with,
    need,
    need_perf,
    program,
    record,
    run,
    succeed,
)

WAYS = ["thread", "pthread_exit", "pinning", "pinned", "fork", "exec", "vfork", "spawn"]
SOFT_PMU = {"LD_PRELOAD": PROGRAMS / "soft_pmu.so"}
# libpfm may be older than the processor. The stand-in counts the same whatever it is taken for.
if "AuthenticAMD" in Path("/proc/cpuinfo").read_text():
    SOFT_PMU["LIBPFM_FORCE_PMU"] = "amd64_fam17h_zen2"
BUSY = ["fork", 2, 1]


def lives():
    recorded = record(program("lives"))
    return recorded, {
        way: int(tid) for way, tid in map(str.split, recorded.result.stdout.splitlines())
    }


def test_short_lives_have_their_totals_and_creators():
    recorded, tids = lives()
    for way in WAYS:
        ((cpu_s, end_seen, creator),) = recorded.sql(
            "SELECT t.cpu_s, t.end_seen, coalesce(c.tid, parent.pid) FROM threads t "
            "LEFT JOIN threads c ON c.id = t.creator JOIN processes p ON p.id = t.process "
            "LEFT JOIN processes parent ON parent.id = p.parent WHERE t.tid = ?",
            tids[way],
        )
        assert (cpu_s, end_seen, creator) == (pytest.approx(0.035, abs=0.0051), 1, tids["main"]), (
            way
        )
    assert recorded.sql("SELECT created_by FROM threads WHERE tid = ?", tids["thread"]) == [
        ("lives",)
    ]
    sql = f"SELECT command ->> 1 AS word FROM processes WHERE pid = {tids['spawn']}"
    assert answer("query", recorded.path, sql, "--show-command") == [{"word": "spawn"}]


def test_mask_changes_name_their_author():
    recorded, tids = lives()
    rows = recorded.sql(
        "SELECT tid, set_by_call, set_by_library, masks.cpus FROM masks "
        "JOIN threads ON id = thread WHERE set_by_call IS NOT NULL ORDER BY time_s"
    )
    assert [row[:3] for row in rows] == [
        (tids["pinning"], "pthread_setaffinity_np", "lives"),
        (tids["pinned"], "pthread_attr_setaffinity_np", "lives"),
    ]
    assert all(int(row[3]) in CPUS for row in rows)


def test_memory_and_io():
    recorded, tids = lives()
    ((peak, written),) = recorded.sql(
        "SELECT peak_memory_bytes, written_bytes FROM threads "
        "JOIN processes ON processes.id = process WHERE tid = ?",
        tids["memory"],
    )
    assert 63 << 20 < peak < 80 << 20
    assert 64 << 20 <= written < 65 << 20


def test_the_cpu_that_a_thread_ran_on():
    recorded = record("taskset", "-c", CPUS[-1], program("pool"), "fork", 1, 0.5)
    assert recorded.sql(
        "SELECT DISTINCT last_cpu FROM thread_samples JOIN threads ON id = thread "
        "WHERE role = 'worker' AND last_cpu IS NOT NULL"
    ) == [(CPUS[-1],)]
    assert recorded.workers[0]["cpus"] == str(CPUS[-1])


def test_blocked_time_is_split_by_what_is_waited_for():
    script = """if True:
        import os, threading, time
        event, (reading, writing) = threading.Event(), os.pipe()
        threading.Thread(target=event.wait).start()
        threading.Thread(target=os.read, args=(reading, 1)).start()
        time.sleep(1)
        event.set(), os.write(writing, b"x")"""
    rows = record(PYTHON, "-c", script).sql(
        "SELECT sum(asleep_s), sum(on_lock_s), sum(on_worker_s) FROM ledger GROUP BY thread"
    )
    assert [[part > 0.8 for part in row] for row in rows] == [
        [True, False, False],
        [False, True, False],
        [False, False, True],
    ]


def test_both_accounts_add_up():
    recorded = record(program("pool"), "lockstep", 3, 1)
    states = " + ".join(recorded.report["ledger"])
    for ledger_s, life_s in recorded.sql(
        f"SELECT sum({states}), end_s - start_s FROM ledger JOIN threads ON id = thread GROUP BY id"
    ):
        assert ledger_s == pytest.approx(life_s, abs=0.02)
    ((parts_s,),) = recorded.sql(
        "SELECT job_s + others_s + taken_s + idle_s + unattributed_s FROM nodes"
    )
    run_info = recorded.report["run"]
    assert parts_s == pytest.approx(run_info["wall_s"] * run_info["cpus"])
    # 250 steps of 2 ms each.
    assert [worker["cpu_s"] for worker in recorded.workers] == [pytest.approx(0.53, abs=0.04)] * 3


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("fork", ["worker 1", "worker 2"]),
        ("threads", ["thread 1", "thread 2"]),
        ("churn", ["worker 1", "worker 2"]),
    ],
)
def test_workers_are_the_pool_and_not_its_parents(kind, names):
    recorded = record("sh", "-c", f"{program('pool')} {kind} 2 0.6; true")
    assert [worker["name"] for worker in recorded.workers] == names
    assert recorded.sql("SELECT role FROM threads ORDER BY id LIMIT 2")[1] == ("coordinator",)


def test_workers_take_their_names_from_rank_variables():
    one = f"{program('pool')} threads 1 0.5"
    recorded = record("sh", "-c", f"RANK=1 {one} & RANK=0 {one}; wait")
    assert [worker["name"] for worker in recorded.workers] == ["rank 0", "rank 1"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_python_pools(method):
    Path("job.py").write_text(
        "import multiprocessing as m\n"
        "def work(n): return sum(range(n))\n"
        "if __name__ == '__main__':\n"
        f"    with m.get_context('{method}').Pool(3) as p: p.map(work, [5_000_000] * 18, 1)\n"
    )
    assert len(record(PYTHON, "job.py").workers) == 3


def test_a_program_that_drops_the_preload_is_still_seen():
    recorded = record("env", "-i", program("pool"), *BUSY)
    assert len(recorded.workers) == 2
    assert recorded.sql("SELECT DISTINCT name FROM processes") == [("pool",)]


def test_so_is_one_with_the_name_that_its_process_had_before():
    script = "(sleep 0.2; exec env -u LD_PRELOAD sh -c 'sleep 0.4; true' unseen); true"
    sql = "SELECT command FROM programs WHERE NOT has_shim"
    commands = answer("query", record("sh", "-c", script).path, sql, "--show-command")
    assert {"command": '["sh","-c","sleep 0.4; true","unseen"]'} in commands


def test_the_node_is_described():
    recorded = record("true")
    ((xml, probe_ns),) = recorded.sql("SELECT topology_xml, probe_ns FROM nodes")
    in_xml = {
        int(o.get("os_index")) for o in ET.fromstring(xml).iter("object") if o.get("type") == "PU"
    }
    assert {cpu for (cpu,) in recorded.sql("SELECT cpu FROM cpus")} == in_xml >= set(CPUS)
    assert probe_ns > 0


def test_only_listed_settings_are_stored():
    env = {"OMP_NUM_THREADS": "3", "API_TOKEN": "hunter2", "OMP_NUM_THREADS_KEY": "hunter2"}
    env |= dict.fromkeys(LOCAL_MPI)
    recorded = record("sh", "-c", f"{program('pool_static')} fork 1 0.3; true", env=env)
    assert recorded.sql("SELECT DISTINCT name, value FROM settings") == [("OMP_NUM_THREADS", "3")]
    assert b"hunter2" not in (recorded.path / "report.db").read_bytes()


def record_with_soft_pmu(*options, env=None):
    """Every counter then reads its thread's CPU time, so a wrong attach shows."""
    need_perf()
    return record(program("pool"), *BUSY, options=options, env=SOFT_PMU | (env or {}))


@pytest.mark.parametrize("env", [{}, {"PAPI_CSV_EVENT_FILE": "/dev/null"}], ids=["", "no presets"])
def test_counters_attach_to_each_busy_worker(env):
    recorded = record_with_soft_pmu(env=env)
    for worker in recorded.workers:
        values = dict(
            recorded.sql("SELECT event, value FROM counters WHERE worker = ?", worker["name"])
        )
        assert len(values) == 3
        for event in ("PAPI_TOT_CYC", "PAPI_TOT_INS"):
            assert 0.6 * worker["cpu_s"] < values[event] / 1e9 < 1.2 * worker["cpu_s"]
        rates = (worker["ipc"], worker["misses_per_1000_instructions"])
        assert rates == pytest.approx((1, 1000), rel=0.05)
    assert "instructions a cycle" in recorded.text()
    assert recorded.sql("SELECT count(DISTINCT time_s) > 4 FROM counter_samples") == [(1,)]


def test_counters_can_be_chosen():
    need(built_with("PAPI"), "PAPI is not installed")

    event = "PAPI_TOT_CYC" if "LIBPFM_FORCE_PMU" in SOFT_PMU else "perf::CYCLES"
    recorded = record_with_soft_pmu("--counters", event)
    rows = recorded.sql("SELECT worker, event, value / 1e9 FROM counters")
    assert rows == [
        (w["name"], event, pytest.approx(w["cpu_s"], rel=0.4)) for w in recorded.workers
    ]


def test_counters_that_cannot_be_had_are_missing_and_not_zero():
    recorded = record(program("pool"), *BUSY, before=[program("no_peeking")])
    assert recorded.sql("SELECT * FROM counters") == []
    assert "Not measured: hardware counters" in recorded.result.stderr


def test_real_counters():
    need(built_with("PAPI"), "PAPI is not installed")
    need_perf("cycles")
    recorded = record(program("pool"), *BUSY)
    totals = dict(recorded.sql("SELECT event, sum(value) FROM counters GROUP BY event"))
    assert 0.05 < totals["PAPI_TOT_INS"] / totals["PAPI_TOT_CYC"] < 10


def test_counters_can_be_turned_off():
    recorded = record_with_soft_pmu("--counters", "none")
    assert "--counters none" in recorded.gaps["hardware counters"]
    assert recorded.sql("SELECT * FROM counters") == []


def test_a_process_in_another_pid_namespace():
    enter = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    need(run(*enter, "true").returncode == 0, "needs user namespaces")
    succeed(PERFWRAP, "-o", "run", *enter, program("pool"), *BUSY)
    recorded = Run("run")
    assert len(recorded.workers) == 2
    assert all(worker["pid"] > 10 and worker["cpu_s"] > 0.2 for worker in recorded.workers)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_the_signal_that_killed_a_short_life_is_known(shell):
    recorded = record(shell, "-c", "sh -c 'kill -TERM $$'; sh -c 'exit 3'; true")
    assert recorded.sql("SELECT exit_status FROM processes ORDER BY id") == [(0,), (143,), (3,)]


def test_workers_that_are_terminated_keep_their_cpu_time():
    """The kill waits only a moment for the agent, so a busy machine may lose some."""
    Path("job.py").write_text("""
import multiprocessing as mp, signal, time
def score():
    while time.process_time() < 0.008: pass
    done.release()
    signal.pause()
done = mp.Semaphore(0)
for _ in range(20):
    time.sleep(0.1)
    (worker := mp.Process(target=score)).start()
    done.acquire(); worker.terminate(); worker.join()""")
    recorded = record(PYTHON, "job.py")
    workers = recorded.sql(
        "SELECT t.cpu_s FROM threads t JOIN processes p ON p.id = t.process "
        "WHERE p.parent IS NOT NULL"
    )
    assert len(workers) == 20
    assert sum(cpu_s >= 0.008 for (cpu_s,) in workers) >= 10
