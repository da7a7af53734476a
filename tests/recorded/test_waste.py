"""Time on a CPU that is no work, OpenMP's regions and MPI's patterns, on the jobs of jobs.py."""

import pytest
from harness import kept, said

PARTS = ("serial_s", "work_s", "locks_s", "fork_join_s", "imbalance_s")
runtimes = pytest.mark.parametrize("runtime", ["gnu", "llvm"])


def waste(name):
    return kept(f"waste/{name}")


def share_of(recorded, activity):
    activities = recorded.report["activities"]
    return activities[f"{activity}_s"] / sum(activities.values())


def not_judged(recorded):
    return {each["rule"] for each in recorded.report["not_judged"]}


@pytest.mark.parametrize(
    ("name", "rule", "words"),
    [
        ("blas_spin", "nested-threads", "OpenBLAS"),
        ("two_pools", "nested-threads", "Beside OpenMP's threads runs a pool of OpenBLAS threads"),
        ("rand_lock", "lock-contention", "`draw_path` (rand_lock.c:10), calling `rand`"),
        ("page_faults", "allocation", "`integrate` ("),
        ("omp_atomic", "shared-cache-line", "`tally` ("),
        ("omp_serial", "serial-bottleneck", "`solver::update_halo` ("),
        ("poll_imbalance", "imbalance", "in `ionise` ("),
        ("text_dump", "text-output", "`LAMMPS_NS::DumpCustom::"),
    ],
)
def test_the_cause_is_named_and_its_range_holds_what_the_fix_gains(name, rule, words):
    slow, fixed = waste(name), waste(f"{name}-fixed")
    finding = slow.first(rule)
    assert slow.rules == [rule]
    assert words in finding["summary"]
    gain = slow.report["run"]["wall_s"] / fixed.report["run"]["wall_s"]
    assert finding["speedup"]["low"] <= gain <= finding["speedup"]["high"]
    assert fixed.rules == []


@pytest.mark.parametrize(
    ("name", "rule", "function", "activity"),
    [
        ("false-sharing", "shared-cache-line", "count_hits", "shared_cache_line"),
        ("spin-lock", "lock-contention", "update_table", "locking"),
        ("short-mutex", "lock-contention", "add_under_lock", "locking"),
        ("spins-for-planner", "serial-bottleneck", "plan_round", "spinning"),
        ("crowded-spinners", "polling", "runner", "spinning"),
        ("tries-lock", "lock-contention", "take_table", "locking"),
        ("yields-for-peer", "serial-bottleneck", "plan_round", "spinning"),
        ("shares-before-inlined", "shared-cache-line", "trace_packets", "shared_cache_line"),
        ("grows-vectors", "allocation", "find_neighbours", "allocating"),
        ("small-objects", "allocation", "build_index", "allocating"),
        ("logs", "text-output", "log_state", "formatting_text"),
        ("text_grid", "text-output", "wave::write_grid", "formatting_text"),
        ("faults-as-user", "allocation", "integrate", "page_faults"),
        ("python-collects", "allocation", "keep_transitions", "collecting_garbage"),
        ("python-faults", "allocation", "normalise", "page_faults"),
        ("python-prints", "text-output", "report", "formatting_text"),
        ("python-logs", "text-output", "trace_step", "formatting_text"),
        ("python-spins", "serial-bottleneck", "learn", "spinning"),
    ],
)
def test_each_kind_of_waste_has_its_rule_and_its_activity(name, rule, function, activity):
    recorded = waste(name)
    assert f"`{function}` (" in recorded.first(rule)["summary"]
    assert share_of(recorded, activity) > 0.3


@pytest.mark.parametrize(
    "name",
    [
        "spins-for-processes",
        "spins-for-a-thread",
        "spins-for-a-pool",
        "tries-semaphore",
        "tries-future",
    ],
)
def test_a_thread_that_does_nothing_but_spin_is_polling(name):
    recorded = waste(name)
    assert recorded.rules[0] == "polling"
    finding = recorded.first("polling")
    assert finding["where"]["function"] == "fetch"
    assert ("GIL" in finding["summary"]) == name.startswith("spins-for-a-")


def test_a_spinner_takes_half_of_the_gil_from_one_other_thread():
    gain = waste("spins-for-a-thread").first("polling")["speedup"]["expected"]
    assert gain == pytest.approx(2, rel=0.15)


def test_a_collective_in_a_loop_of_python_is_communication_in_its_caller():
    recorded = kept("patterns/row-by-row")
    assert recorded.rules == ["communication"]
    assert recorded.first("communication")["where"]["function"] == "average"


def test_a_stripped_program_is_promised_what_it_is_with_its_names():
    named = waste("plans-for-pool").first("serial-bottleneck")
    stripped = waste("plans-for-pool-stripped").first("serial-bottleneck")
    assert named["where"]["function"] == "plan_round"
    assert stripped["speedup"]["high"] == pytest.approx(named["speedup"]["high"], rel=0.2)
    assert "No one function could be named" in said(stripped)
    assert "No one function" not in said(named)


@pytest.mark.parametrize(
    "name", ["padded", "own-atomics", "own-mutexes", "tries-own-locks", "first-touch"]
)
def test_what_only_looks_like_waste_is_no_finding(name):
    assert not {"shared-cache-line", "lock-contention", "allocation"} & set(waste(name).rules)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("rand_lock", "rand_r"),
        ("page_faults", "MALLOC_MMAP_"),
        ("omp_atomic", "reduction"),
        ("text_dump", "dump"),
        ("python-collects", "gc."),
        ("java-monitor", "synchronized"),
    ],
)
def test_a_fix_is_concrete(name, words):
    assert words in waste(name).report["findings"][0]["fix"]["text"]


def test_compiling_just_in_time_is_part_of_starting():
    recorded = waste("python-compiles")
    assert "Compiling just in time took" in said(recorded.first("startup"))
    assert share_of(recorded, "compiling") > 0.5


def test_waits_at_a_monitor_of_the_jvm_are_for_a_lock():
    assert waste("java-monitor").rules == ["lock-contention"]


def test_waste_is_no_work_in_the_efficiency_and_the_bars():
    recorded = waste("page_faults")
    assert recorded.report["efficiency"]["computing"] < 0.3
    assert "  page faults  ####" in recorded.text()


def test_a_thread_that_spins_waits_for_the_one_that_works():
    recorded = waste("spins-for-planner")
    (runner,) = (role for role in recorded.report["roles"] if role["name"] == "runner")
    assert [(each["role"], each["through"]) for each in runner["waits_for"]][:1] == [
        ("planner", "spinning")
    ]
    assert "by spinning in" in said(recorded.report["findings"][0])


def test_without_perf_what_needs_it_is_not_judged():
    recorded = waste("atomic-without-perf")
    assert recorded.rules == []
    assert {"shared-cache-line", "lock-contention", "text-output"} <= not_judged(recorded)
    assert recorded.report["efficiency"]["computing"] is None
    waste("faults-without-perf").first("allocation")


@runtimes
@pytest.mark.parametrize(
    ("way", "rule", "function", "region", "part"),
    [
        ("uneven", "imbalance", "collide", "collide", "imbalance_s"),
        ("rotating", "imbalance", "collide", "collide", "imbalance_s"),
        ("tiny", "communication", "scale", "scale", "fork_join_s"),
        ("critical", "lock-contention", "deposit", "deposit", "locks_s"),
        ("uneven-passive", "imbalance", "collide", "collide", "imbalance_s"),
        ("serial", "serial-bottleneck", "rebuild_lists", None, "serial_s"),
    ],
)
def test_a_regions_loss_is_put_down_to_its_cause(runtime, way, rule, function, region, part):
    recorded = kept(f"regions/{runtime}-{way}")
    assert recorded.rules == [rule]
    assert f"`{function}` (regions.c:" in recorded.first(rule)["summary"]
    longest = recorded.report["openmp_regions"][0]
    assert longest["function"] == region
    assert max(set(PARTS) - {"work_s"}, key=longest.get) == part
    assert sum(longest[each] for each in PARTS) == pytest.approx(longest["wall_s"])


@runtimes
def test_threads_that_sleep_at_a_critical_fight_over_a_lock(runtime):
    recorded = kept(f"regions/{runtime}-critical-passive")
    assert recorded.first("lock-contention")["where"]["function"] == "deposit"
    assert recorded.rules == ["lock-contention"]
    region = recorded.report["openmp_regions"][0]
    assert region["fork_join_s"] < 0.03 * region["wall_s"]


@runtimes
def test_a_healthy_region_is_work(runtime):
    recorded = kept(f"regions/{runtime}-healthy")
    assert recorded.rules == []
    assert recorded.report["openmp_regions"][0]["work_s"] > 0.9 * recorded.report["run"]["wall_s"]


@runtimes
def test_a_teams_lane_shows_when_it_only_spins(runtime):
    recorded = kept(f"regions/{runtime}-serial")
    rows = recorded.sql(
        "SELECT spinning_s / (working_s + spinning_s) FROM thread_ledger WHERE working_s > 0.05"
    )
    first, other = sorted(share for (share,) in rows)
    assert first < 0.1
    assert other > 0.6


@pytest.mark.parametrize(
    ("way", "pattern", "call"),
    [
        ("barrier", "wait at barrier", "MPI_Barrier"),
        ("rotating", "wait at barrier", "MPI_Barrier"),
        ("allreduce", "wait at N-to-N", "MPI_Allreduce"),
        ("bcast", "late broadcast", "MPI_Bcast"),
        ("reduce", "early reduce", "MPI_Reduce"),
        ("send", "late receiver", "MPI_Send"),
        ("recv", "late sender", "MPI_Recv"),
        ("iprobe", "late sender", "MPI_Iprobe"),
    ],
)
def test_the_pattern_its_call_and_the_function_that_differs_are_named(way, pattern, call):
    recorded = kept(f"patterns/{way}")
    worst = recorded.report["mpi_patterns"][0]
    assert (worst["pattern"], worst["function"], worst["caller"]) == (pattern, call, "exchange")
    (finding,) = recorded.report["findings"]
    assert finding["where"]["function"] == "refine_mesh"
    assert f'"{pattern}"' in said(finding)


def test_a_rank_that_sleeps_between_polls_is_waiting():
    recorded = kept("patterns/naps")
    assert recorded.first("imbalance")["where"]["function"] == "refine_mesh"
    assert recorded.report["mpi_patterns"][0]["pattern"] == "late sender"


def test_a_rank_that_computes_between_polls_is_not_waiting():
    recorded = kept("patterns/overlap")
    assert recorded.rules == []
    assert sum(each["waiting_s"] for each in recorded.report["mpi_patterns"]) < 0.02


def test_a_chain_is_serialisation_and_a_collective_in_a_loop_is_transfer():
    chain, loop = kept("patterns/chain"), kept("patterns/in-loop")
    assert '"late sender"' in said(chain.first("taking-turns"))
    assert '"wait at barrier"' in said(chain.first("taking-turns"))
    assert loop.first("communication")["where"]["function"] == "sum_cells"
    for recorded, low, high in (
        (chain, "serialisation", "transfer"),
        (loop, "transfer", "serialisation"),
    ):
        figures = recorded.report["efficiency"]
        low, high = figures[f"{low}_efficiency"], figures[f"{high}_efficiency"]
        assert low < 0.6 < high
        assert low * high == pytest.approx(figures["communication_efficiency"])


def test_a_function_that_gains_more_than_the_bottleneck_comes_before_it():
    """Both ranks run `advect`, which is longer than what one of them does alone."""
    stage = kept("patterns/bcast")
    assert stage.text().index("`advect`") < stage.text().index("1. `refine_mesh`")
    assert stage.report["sets_pace"]["comes_first"]


@pytest.mark.parametrize(("name", "is_sure"), [("patterns/recv", False), ("waste/text_dump", True)])
def test_only_a_finding_that_is_sure_to_be_worthwhile_comes_before_a_better_function(name, is_sure):
    report = kept(name).report
    assert (report["findings"][0]["speedup"]["low"] >= 1.1) == is_sure
    assert report["sets_pace"]["comes_first"] != is_sure


def test_a_first_thread_that_outlasts_its_sleeping_team_is_imbalance():
    """The two threads have 5 and 1 parts of the work."""
    recorded = kept("regions/gnu-long-tail")
    assert recorded.rules == ["imbalance"]
    assert recorded.first("imbalance")["speedup"]["expected"] == pytest.approx(5 / 3, rel=0.1)


def test_what_a_logger_thread_formats_is_put_on_the_function_that_logs():
    assert kept("waste/logs-through-a-queue").first("text-output")["where"]["function"] == "spread"


def test_a_wait_for_the_lock_of_a_window_is_contention():
    recorded = kept("patterns/locks")
    assert recorded.rules == ["lock-contention"]
    assert recorded.first("lock-contention")["where"]["function"] == "update_window"


def test_a_wait_at_a_fence_is_not_said_to_move_data():
    text = said(kept("patterns/fences").first("communication"))
    assert "cannot tell which rank is late" in text
    assert "nobody late" not in text


def test_messages_are_kept_for_the_viewer():
    ((count, senders, backwards),) = kept("patterns/recv").sql(
        "SELECT count(*), count(DISTINCT sender), total(received_s < sent_s) FROM mpi_messages"
    )
    assert (count, senders, backwards) == (100, 1, 0)


def test_a_thread_for_each_step_is_churn_and_no_spinning():
    recorded = kept("waste/thread-for-each-step")
    assert (recorded.rules, recorded.noted) == (["worker-churn"], [])
    assert recorded.sql("SELECT total(spinning_s) < 0.05 FROM thread_ledger") == [(1,)]


def test_a_team_that_gets_next_to_no_work_is_still_held_up():
    finding = kept("regions/gnu-all-serial").first("serial-bottleneck")
    assert "among the team's 2 threads would give 1.9x" in said(finding)


@pytest.mark.parametrize("way", ["one-sided", "nested"])
def test_a_region_that_one_thread_runs_gains_by_being_shared(way):
    recorded = kept(f"regions/gnu-{way}")
    assert (recorded.rules, recorded.noted) == (["serial-bottleneck"], [])
    finding = recorded.first("serial-bottleneck")
    assert "only one thread runs it" in said(finding)
    assert finding["speedup"]["expected"] == pytest.approx(2, rel=0.1)


def test_chunks_that_are_too_small_are_told_from_regions_that_are():
    assert "chunk size" in kept("regions/gnu-chunks").first("communication")["fix"]["text"]
    for runtime in ("gnu", "llvm"):
        assert "outer loop" in kept(f"regions/{runtime}-tiny").first("communication")["fix"]["text"]


def test_work_whose_stacks_are_cut_is_not_taken_for_the_fight_over_its_lock():
    """All of it is in a critical, so two threads gain 2x."""
    recorded = kept("regions/gnu-large-frame")
    assert recorded.rules == ["lock-contention"]
    assert recorded.first("lock-contention")["speedup"]["expected"] == pytest.approx(2, rel=0.25)


def test_threads_that_pass_one_permit_on_take_turns():
    assert waste("one-permit").rules == ["taking-turns"]


def test_a_main_thread_that_shares_the_work_of_its_threads_is_one_of_them():
    recorded = waste("main-takes-share")
    assert [(role["name"], role["members"]) for role in recorded.report["roles"]] == [("sweep", 2)]
    assert recorded.first("imbalance")["where"]["function"] != "main"
    assert recorded.rules == ["imbalance"]
    assert recorded.first("imbalance")["speedup"]["expected"] == pytest.approx(40 / 24, rel=0.1)


def test_a_main_thread_that_only_shares_a_helper_with_its_thread_is_a_stage():
    assert waste("main-feeds-lambda").rules == ["serial-bottleneck"]


@runtimes
def test_waiting_for_a_task_is_no_fight_over_a_lock(runtime):
    recorded = kept(f"regions/{runtime}-tasks")
    assert recorded.rules == ["imbalance"]
    assert "taskwait" in recorded.first("imbalance")["fix"]["text"]


def test_an_ordered_section_gets_its_own_advice():
    assert "ordered" in kept("regions/gnu-ordered").first("lock-contention")["fix"]["text"]
