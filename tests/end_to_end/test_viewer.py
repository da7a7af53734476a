"""The viewer's real window, on Xvfb with software OpenGL."""

import os
import shutil
import signal
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from desktop import (
    ACCENT,
    DARK_PAPER,
    HEIGHT,
    LATE,
    QUEUED,
    WARNING_PAPER,
    WIDTH,
    WORKING,
    read_png,
    viewer,
    x_server,
)
from harness import (
    PERFWRAP,
    PYTHON,
    RECORDINGS,
    ROOT,
    SOURCES,
    Run,
    kept,
    mpirun,
    need_two_cpus,
    program,
    record,
    run,
    started,
    succeed,
    wait_until,
)

SIDEBAR = WIDTH // 4
AXIS = (SIDEBAR + 186, WIDTH - 136)  # of the timeline
TICKS_Y = 75
TABS = ["timeline", "cpus", "placement", "ranks", "roles"]
INK = 0x1C2128

LATE_RANK = """
import time
from mpi4py import MPI
import perfwrap
world = MPI.COMM_WORLD
for step in range(12):
    with perfwrap.phase("100%s ##odd%n" if step == 7 else "simulate"):
        end = time.monotonic() + (0.02 if world.rank == 0 else 0.3 if step == 7 else 0.15)
        while time.monotonic() < end:
            pass
    world.Barrier()
    perfwrap.step()
"""


@pytest.fixture(scope="module")
def desktop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("screen")
    with x_server(folder) as display:
        yield display, folder


@pytest.fixture(scope="module")
def late_rank(tmp_path_factory):
    need_two_cpus()
    path = tmp_path_factory.mktemp("mpi") / "late"
    job = [*mpirun("openmpi", 2), PYTHON, "-B", "-c", LATE_RANK]
    succeed(PERFWRAP, "-o", path, *job, env={"PYTHONPATH": ROOT / "marks"})
    return Run(path)


def guest(name):
    return Run(shutil.copytree(RECORDINGS / "guests" / name, name))


def screenshot(desktop, *arguments):
    succeed(PERFWRAP, "view", *arguments, "--screenshot", "shot.png", env={"DISPLAY": desktop[0]})
    return read_png("shot.png")


def refusal(*arguments, display=None):
    result = run(PERFWRAP, "view", *arguments, env={"DISPLAY": display})
    assert (result.returncode, result.stdout) == (125, "")
    return result.stderr


def time_at(state, x):
    return state.shown[0] + state.length() * (x - AXIS[0]) / (AXIS[1] - AXIS[0])


def solid(pixels, colour, side):
    """The centres of squares that have only this colour, as (x, y)."""
    rows = np.lib.stride_tricks.sliding_window_view(pixels == colour, (side, side)).all((2, 3))
    return [(int(x) + side // 2, int(y) + side // 2) for y, x in np.argwhere(rows)[:: side * side]]


def tallest(window, colour):
    """The most pixels of this colour in one column of the lanes."""
    return (window.pixels()[90:560, slice(*AXIS)] == colour).sum(axis=0).max()


def test_a_screenshot_shows_the_ledgers_shares(desktop):
    recorded = guest("cpu-bind")
    pixels = screenshot(desktop, recorded.path)
    assert pixels.shape == (HEIGHT, WIDTH)
    lanes = pixels[160:590, AXIS[0] + 200 : AXIS[1] - 100]
    working, queued = (lanes == WORKING).sum(), (lanes == QUEUED).sum()
    assert queued > lanes.size * 0.7
    assert working / (working + queued) == pytest.approx(1 / 12, abs=0.025)


def test_by_cpu_one_crowded_lane_lies_above_empty_ones(desktop):
    column = screenshot(desktop, guest("cpu-bind").path, "--tab", "cpus")[90:650, 900]
    is_coloured = np.ptp([column >> 16, column >> 8 & 255, column & 255], axis=0) > 30
    rows = np.flatnonzero(is_coloured)
    assert rows[-1] - rows[0] < 90
    assert column[rows[0]] == QUEUED
    colours, heights = np.unique(column[rows], return_counts=True)
    assert len(colours[heights >= 3]) == 13, "twelve workers and their queue"
    is_idle = column[rows[-1] :] == 0xEDF0F3
    assert (is_idle[1:] & ~is_idle[:-1]).sum() == 27


@pytest.mark.parametrize("tab", TABS)
def test_every_view_of_two_runs_draws_in_the_smallest_window(desktop, late_rank, tab):
    options = ["--tab", tab, "--size", "760x480", "--theme", "dark"]
    pixels = screenshot(desktop, guest("all-hyperthreads").path, late_rank.path, *options)
    assert pixels.shape == (480, 760)
    assert 0.2 < (pixels == DARK_PAPER).mean() < 0.9
    assert len(np.unique(pixels[200:, 300:])) > 50


def test_a_larger_scale_gives_the_same_picture_larger(desktop):
    path = guest("cpu-bind").path
    small, large = screenshot(desktop, path), screenshot(desktop, path, "--scale", 2)
    assert large.shape == (2 * HEIGHT, 2 * WIDTH)
    assert (large == QUEUED).mean() == pytest.approx((small == QUEUED).mean(), rel=0.08)


def test_wheel_drag_and_keys_move_the_time(desktop, late_rank):
    with viewer(*desktop, late_rank.path) as window:
        whole = window.state()
        assert whole.shown == pytest.approx((0, late_rank.report["run"]["wall_s"]), abs=0.01)
        window.do("mousemove", 1000, 140, "click", "--repeat", 5, "--delay", 5, 4)
        zoomed = window.state()
        assert zoomed.length() == pytest.approx(whole.length() / 1.3**5, rel=0.02)
        assert time_at(zoomed, 1000) == pytest.approx(time_at(whole, 1000), abs=0.02)

        window.drag(900, 1050, 140)
        dragged = window.state()
        assert time_at(dragged, 1050) == pytest.approx(time_at(zoomed, 900), abs=0.01)
        assert (dragged.who, dragged.range) == (whole.who, whole.range)

        before = dragged
        for key, grows in (("w", -1), ("w", -1), ("s", 1)):
            window.keys(key)
            assert grows * ((after := window.state()).length() - before.length()) > 0
            before = after
        for key, way in (("a", -1), ("d", 1)):
            window.keys(key)
            assert way * ((after := window.state()).shown[0] - before.shown[0]) > 0
            before = after
        window.keys("Escape", "Escape", "f")
        assert window.state().shown == whole.shown


def test_a_dragged_range_has_its_own_ledger_and_calls(desktop, late_rank):
    with viewer(*desktop, late_rank.path) as window:
        window.keys("Escape", "Escape")
        whole = window.state()
        assert whole.who == "all 2 workers"
        assert [row[2] for row in whole.rows if row[0] == "MPI_Barrier"] == ["24"]
        for y, button in ((TICKS_Y, 1), (140, 3)):
            window.keys("Escape")
            window.drag(1100, 900, y, button)
            state = window.state()
            wanted = (time_at(whole, 900), time_at(whole, 1100))
            assert state.range == pytest.approx(wanted, abs=0.012)
            assert state.shown == whole.shown
        states = [float(row[1]) for row in state.rows[1:] if len(row) == 2]
        assert sum(states) == pytest.approx(2 * (wanted[1] - wanted[0]), rel=0.03)
        assert 2 <= sum(int(row[2]) for row in state.rows if row[0] == "MPI_Barrier") < 24


def test_the_tree_of_callers_takes_the_flame_graphs_place_and_opens(desktop):
    recorded = record(PYTHON, ROOT / "tests/programs/calls_back.py")
    with viewer(*desktop, recorded.path) as window:
        panel = np.s_[HEIGHT - 150 :, WIDTH - 600 : WIDTH - 20]

        def rows_with_text():
            return int((window.pixels()[panel] == INK).any(axis=1).sum())

        def white_share():
            return (window.pixels()[panel] == 0xFFFFFF).mean()

        wait_until(lambda: white_share() < 0.5)
        window.click(WIDTH - 50, HEIGHT - 173)
        wait_until(lambda: white_share() > 0.7 and rows_with_text() > 0)
        opened = window.pixels()[panel].copy()
        window.click(WIDTH - 300, HEIGHT - 146)
        window.do("mousemove", 100, 850)
        wait_until(lambda: (window.pixels()[panel][30:] != opened[30:]).any())


def test_a_click_on_a_wait_names_the_late_rank_and_draws_its_arrow(desktop, late_rank):
    with viewer(*desktop, late_rank.path) as window:
        window.keys("Escape", "Escape", "slash")
        window.do("type", "##ODD")
        window.keys("Return")
        found = window.state_when(lambda state: state.range)
        assert found.range[1] - found.range[0] == pytest.approx(0.3, abs=0.05)

        # The lowest yellow is rank 0's own lane, and the middle third is that phase.
        third = slice(AXIS[0] + 300, AXIS[1] - 300)
        x, y = wait_until(lambda: solid(window.pixels()[:560, third], LATE, 9))[-1]
        window.click(x + third.start, y)
        state = window.state()
        assert state.who == "rank 0"
        assert "MPI_Barrier on rank 0\nWaited " in state.text
        assert " ms for rank 1\n" in state.text

        window.do("mousemove", 100, 850)
        wait_until(lambda: tallest(window, INK) > 100)
        window.keys("Escape")
        wait_until(lambda: tallest(window, INK) < 40)


def test_messages_are_drawn_between_the_ranks_lanes(desktop):
    recorded = kept("patterns/chain")
    drawn = screenshot(desktop, recorded.path, "--zoom", "0.5,0.56")
    recorded.sql("DELETE FROM mpi_messages")
    plain = screenshot(desktop, recorded.path / "report.db", "--zoom", "0.5,0.56")
    columns = np.flatnonzero((drawn != plain).any(axis=0))
    assert 4 <= (np.diff(columns) > 20).sum() + 1 <= 7, "one every 10 ms"


def test_the_graph_marks_the_role_that_sets_the_pace_and_a_click_selects_a_role(desktop):
    recorded = kept("waits/actor_pipeline")
    with viewer(*desktop, recorded.path) as window:
        window.keys("Escape", "Escape", "5")
        assert window.state().tab == "Roles"
        marked = wait_until(lambda: solid(window.pixels()[:560, SIDEBAR:], WARNING_PAPER, 9))
        x, y = SIDEBAR + marked[0][0], marked[0][1] + 16
        selected = []
        for step in (-60, 0, 60):
            window.click(x + 20, y + step)
            selected.append(window.state().who)
    assert selected == ["worker 1 and 3 more", "worker 5", "worker 6"]


def test_a_click_on_a_wait_shows_who_ended_it(desktop):
    recorded = kept("waits/actor_pipeline")
    [(start_s, end_s)] = recorded.sql(
        "SELECT start_s, end_s FROM waits JOIN role_threads USING (thread) JOIN roles ON id = role "
        "WHERE name = 'learn' AND start_s > 1 ORDER BY end_s - start_s DESC LIMIT 1"
    )

    def is_waker_tagged(window):
        return (window.pixels()[190:250, slice(*AXIS)] == INK).sum() > 1000

    margin_s = end_s - start_s
    zoom = f"{start_s - margin_s},{end_s + margin_s}"
    with viewer(*desktop, recorded.path, "--zoom", zoom) as window:
        window.keys("slash")
        window.do("type", "learn, stack_frames")
        window.keys("Return")
        assert window.state().who == "worker 5 and 1 more"
        # Under the lanes of the node and of stack_frames.
        window.click(sum(AXIS) // 2, 300)
        state = window.state()
        assert state.who == "worker 6"
        assert " through a pipe\nEnded by stack_frames in worker 5\n" in state.text
        wait_until(lambda: is_waker_tagged(window))
        window.keys("j")
        assert window.state().who == "worker 5"
        window.keys("Escape")
        assert "Ended by" not in window.state().text
        wait_until(lambda: not is_waker_tagged(window))


def test_the_critical_path_is_drawn_and_followed_across_lanes(desktop):
    recorded = kept("waits/learning_client")
    links = recorded.sql("SELECT start_s, end_s FROM critical_path ORDER BY start_s")
    with viewer(*desktop, recorded.path) as window:
        window.keys("Escape", "Escape")
        assert window.state().range is None
        wait_until(lambda: tallest(window, ACCENT) == 0)
        window.keys("p")
        wait_until(lambda: tallest(window, ACCENT) > 80)
        selected = set()
        for key, at in [*(("bracketright", at) for at in range(5)), ("bracketleft", 3)]:
            window.keys(key)
            state = window.state()
            assert f"Critical path, link {at + 1} of {len(links)}\n" in state.text
            assert state.range == pytest.approx(links[at], abs=0.002)
            selected.add(state.who)
    assert len(selected) > 1


def test_findings_select_their_workers_and_copy_their_fix(desktop):
    recorded = guest("cpu-bind")
    listed = recorded.report["findings"] + recorded.report["notes"]
    fixes = [finding["fix"]["text"].splitlines()[-1] for finding in listed]
    with viewer(*desktop, recorded.path) as window:
        x, y = wait_until(lambda: solid(window.pixels()[:, :SIDEBAR], ACCENT, 5))[0]
        assert window.copied_by(lambda: window.click(x, y)) == fixes[0]
        assert fixes[0].startswith("srun --cpus-per-task=28")

        window.click(SIDEBAR + 90, 250)
        assert window.state().who == "MATLAB worker 3"
        window.do("mousemove", SIDEBAR + 90, 320, "keydown", "ctrl", "click", 1, "keyup", "ctrl")
        assert window.state().who == "MATLAB worker 3 and 1 more"
        window.click(150, y - 120)
        assert window.state().who == "all 12 MATLAB workers"
        window.keys("n")
        assert window.copied_by(lambda: window.keys("c")) == fixes[1]


def test_search_tabs_help_and_theme(desktop):
    with viewer(*desktop, guest("cpu-bind").path) as window:
        window.keys("2")
        assert window.state().tab == "By CPU"
        window.keys("slash")
        window.do("type", "--delay", 0, "worker 1, worker 12")
        window.keys("Return")
        state = window.state()
        assert (state.tab, state.who) == ("Timeline", "MATLAB worker 1 and 1 more")
        window.click(SIDEBAR + 200, 20)
        assert window.state().tab == "Placement"

        window.keys("Escape", "Escape", "1")
        queued = lambda: (window.pixels()[300:500, 700:1000] == QUEUED).mean()  # noqa: E731
        wait_until(lambda: queued() > 0.7)
        window.keys("question")
        wait_until(lambda: queued() == 0)
        window.keys("Escape", "t")
        wait_until(lambda: queued() > 0.7 and window.pixels()[2, WIDTH - 2] == DARK_PAPER)


def test_dropped_files_open_and_a_bad_one_leaves_the_run(desktop, late_rank):
    first = guest("cpu-bind").path
    other = guest("cpu-bind-fixed").path.rename("100% é fixed")
    Path("junk").write_text("no report")
    with viewer(*desktop, first) as window:

        def drop(*paths):
            uris = "".join(Path(path).resolve().as_uri() + "\r\n" for path in paths)
            succeed(program("drop"), window.window, uris, env=window.env)

        drop("junk")
        wait_until(lambda: window.pixels()[16, 100] == WARNING_PAPER)
        assert window.state().run == "cpu-bind"
        drop(late_rank.path / "report.db")
        wait_until(lambda: window.title() == "late - perfwrap")
        assert window.state().who == "rank 1"
        drop(first, other)
        wait_until(lambda: window.title() == "A: cpu-bind, B: 100% é fixed - perfwrap")


def test_an_idle_window_never_wakes(desktop, late_rank):
    with viewer(*desktop, late_rank.path) as window:
        window.do("mousemove", 1000, 140, "click", 4, "key", "slash")
        wait_until(lambda: (window.pixels() == LATE).any())

        def slept_through():
            before = window.threads()
            time.sleep(1.5)
            return window.threads() == before

        wait_until(slept_through)


def test_a_killed_recording_opens_and_is_marked_partial(desktop):
    assert not solid(screenshot(desktop, guest("cpu-bind").path)[:, :SIDEBAR], WARNING_PAPER, 5)
    with started([PERFWRAP, "-o", "killed", PYTHON, "-c", "while True: pass"]) as job:
        wait_until(
            lambda: (
                run(
                    PERFWRAP, "query", "killed", "SELECT 'seen' FROM workers WHERE cpu_s > 0.5"
                ).stdout.count("seen")
                > 1
            )
        )
        os.killpg(job.pid, signal.SIGKILL)
    pixels = screenshot(desktop, "killed")
    assert solid(pixels[:, :SIDEBAR], WARNING_PAPER, 5)
    assert solid(pixels[:, SIDEBAR:], WORKING, 20)


def test_a_call_that_never_returned_is_in_the_table(desktop):
    hung = [*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 5, 1, "hang"]
    sql = "SELECT function FROM last_calls WHERE for_s > 1"
    with started([PERFWRAP, "-q", "-o", "hung", *hung]) as job:
        wait_until(lambda: "MPI_Recv" in run(PERFWRAP, "query", "hung", sql).stdout)
        job.terminate()
        job.wait()
    with viewer(*desktop, "hung") as window:
        window.keys("Escape", "Escape")
        state = window.state_when(lambda each: each.who.startswith("all") and not each.range)
    [(_, _, calls, seconds, waiting, _)] = [row for row in state.rows if row[0] == "MPI_Recv"]
    assert (calls, float(seconds) > 1, waiting) == ("1", True, "")


def test_a_run_without_workers_opens(desktop):
    path = record("true").path
    for tab in TABS:
        assert len(np.unique(screenshot(desktop, path, "--tab", tab))) > 50


@pytest.mark.parametrize("display", [None, "", "no display"])
def test_without_a_display_it_points_to_the_page(display):
    guest("two-cores").path.rename("my run")
    reason, _, command = refusal("my run", display=display).splitlines()
    assert "no display" in reason or "without its viewer" in reason
    succeed("sh", "-c", command, env={"PATH": f"{PERFWRAP.parent}:{os.environ['PATH']}"})
    assert Path("report.html").read_text().startswith("<!")
    assert "page" not in refusal("missing", display=display)


def test_a_missing_damaged_or_newer_file_gets_a_message(desktop):
    whole = (guest("cpu-bind").path / "report.db").read_bytes()

    def changed(name, statement):
        Path(name).write_bytes(whole)
        with closing(sqlite3.connect(name)) as database:
            database.executescript(statement)
        return name

    Path("cut.db").write_bytes(whole[: len(whole) // 2])
    for name, words in (
        ("missing", "missing"),
        ("cut.db", "cut.db"),
        (changed("newer.db", "PRAGMA user_version = 999"), "newer"),
        (changed("a.db", "DELETE FROM processes WHERE id = 1"), "damaged"),
        (changed("b.db", "UPDATE focus_threads SET thread = 99999"), "damaged"),
        (changed("c.db", "DROP TABLE stretches"), "damaged"),
    ):
        assert words in refusal(name, display=desktop[0])

    # What is loaded later is missed later, and the rest still shows.
    torn = changed("torn.db", "UPDATE stretches SET data = substr(data, 1, 20)")
    assert solid(screenshot(desktop, torn)[:, :SIDEBAR], WARNING_PAPER, 5)


@pytest.mark.parametrize(
    "options",
    [
        ["--zoom", "3,2"],
        ["--zoom", "1"],
        ["--zoom", "999,1000"],
        ["--size", "10x10"],
        ["--scale", "nan"],
        ["--tab", "other"],
        ["--work", "1,2"],
        ["--screenshot", "run"],
    ],
)
def test_a_bad_option_is_named(desktop, options):
    assert options[0] in refusal(guest("two-cores").path, *options, display=desktop[0])


def test_a_screenshot_that_cannot_be_written_fails(desktop):
    options = ["--screenshot", "no/such.png"]
    assert "no/such.png" in refusal(guest("two-cores").path, *options, display=desktop[0])


def test_traffic_on_loopback_is_recorded():
    script = """
import socket, threading, time
server = socket.create_server(("127.0.0.1", 0))
sender = socket.create_connection(server.getsockname())
receiver = server.accept()[0]
threading.Thread(target=sender.sendall, args=[bytes(30_000_000)]).start()
left = 30_000_000
while left:
    left -= len(receiver.recv(1 << 20))
"""
    recorded = record(PYTHON, "-c", script)
    [(moved,)] = recorded.sql("SELECT max(sent_bytes) FROM network_samples WHERE device = 'lo'")
    assert moved >= 30_000_000
    assert recorded.sql("SELECT count(*) FROM tracks WHERE name = 'network lo'") == [(1,)]


def test_it_follows_a_running_job_to_its_end(desktop):
    need_two_cpus()
    with started([PERFWRAP, "-qo", "run", PYTHON, SOURCES / "rounds.py", 0]) as job:
        wait_until(Path("pids").exists)
        with viewer(*desktop, "run") as window:
            first_s = window.state().length()
            window.state_when(lambda state: state.length() > first_s + 1)
            Path("stop").touch()
            assert job.wait() == 0
            wall_s = Run("run").report["run"]["wall_s"]
            window.state_when(lambda state: state.length() == pytest.approx(wall_s, rel=0.01))
