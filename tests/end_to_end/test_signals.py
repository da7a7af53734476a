"""Whoever signals perfwrap reaches the job, exactly as often as without it."""

import os
import pty
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import PERFWRAP, PYTHON, children_of, started, wait_until

CATCHABLE = sorted(map(int, signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}))
# It takes each signal as it comes. One that came twice would turn up in the place of the next.
LISTENER = """if True:
    import signal, sys
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print("ready", flush=True)
    for _ in range(int(sys.argv[1])):
        print(signal.sigwaitinfo(signal.valid_signals()).si_signo, flush=True)
    print(signal.sigtimedwait(signal.valid_signals(), 0.3))
    sys.exit(3)"""


@contextmanager
def listening(count, *wrapper):
    command = [PERFWRAP, "-q", "-o", "run", *wrapper, PYTHON, "-c", LISTENER, count]
    with started(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == "ready\n"
        yield process
        assert (process.stdout.read(), process.wait()) == ("None\n", 3)


def send_to_each_process(pid, number):
    """As Slurm and systemd do."""
    for each in [pid, *map(int, children_of(pid))]:
        os.kill(each, number)


@pytest.mark.parametrize(
    "send",
    [os.kill, os.killpg, send_to_each_process],
    ids=["to perfwrap", "to the group", "to each process"],
)
def test_every_signal_reaches_the_job_once(send):
    with listening(len(CATCHABLE)) as process:
        for number in CATCHABLE:
            send(process.pid, number)
            assert int(process.stdout.readline()) == number


@pytest.mark.parametrize(
    "numbers",
    [(signal.SIGCONT, signal.SIGTSTP), (signal.SIGTSTP, signal.SIGCONT)],
    ids=["resumed and suspended", "suspended and resumed"],
)
def test_a_signal_that_the_next_one_cancels_is_not_repeated(numbers):
    with listening(2) as process:
        first, second = numbers
        others = [int(each) for each in children_of(process.pid)]
        os.kill(process.pid, first)
        time.sleep(0.002)  # so that perfwrap asks the sentinels before they have it
        for number, receivers in ((first, others), (second, [*others, process.pid])):
            for each in receivers:
                os.kill(each, number)
            assert int(process.stdout.readline()) == number


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to perfwrap", "to the group"])
def test_real_time_signals_are_neither_merged_nor_doubled(send):
    with listening(20) as process:
        for _ in range(20):
            send(process.pid, signal.SIGRTMIN)
        assert [int(process.stdout.readline()) for _ in range(20)] == [signal.SIGRTMIN] * 20


def test_a_command_that_makes_its_own_group_still_gets_the_groups_signal():
    own_group = [
        PYTHON,
        "-c",
        "import os, sys; os.setpgid(0, 0); os.execv(sys.argv[1], sys.argv[1:])",
    ]
    with listening(1, *own_group) as process:
        os.killpg(process.pid, signal.SIGUSR1)
        assert int(process.stdout.readline()) == signal.SIGUSR1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGXCPU, signal.SIGRTMIN + 3])
def test_a_signal_that_the_job_does_not_catch_ends_both(number):
    job = ["sh", "-c", "ulimit -c 0; echo $$; exec sleep 100"]
    with started([PERFWRAP, "-q", "-o", "run", *job], stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
        process.send_signal(number)
        assert process.wait() == -number
    assert not Path(f"/proc/{pid}").exists()


def test_a_signal_for_the_jobs_parent_reaches_perfwraps():
    script = f"""trap 'echo told; exit 4' USR1
        {PERFWRAP} -q -o run sh -c 'kill -USR1 $PPID; while [ -e /proc/$0/exe ]; do :; done' $$ &
        wait"""
    with started(["sh", "-c", script], stdout=subprocess.PIPE) as process:
        assert (process.stdout.readline(), process.wait()) == ("told\n", 4)
    wait_until(Path("run/report.db").exists)


@pytest.mark.parametrize("wrapper", ["", f"{PERFWRAP} -q -o run"], ids=["bare", "wrapped"])
def test_ctrl_z_stops_the_job_and_fg_continues_it(wrapper):
    terminal, inside = pty.openpty()
    job = "sh -c 'echo ready; read -r line; echo got $line; exit 3'"
    script = f"{wrapper} {job}; echo stopped $?; fg >/dev/null; echo ended $?"
    shell = ["setsid", "--ctty", "--wait", "bash", "-mc", script]
    with started(shell, stdin=inside, stdout=subprocess.PIPE, stderr=inside) as process:
        assert process.stdout.readline() == "ready\n"
        os.write(terminal, b"\x1a")
        assert process.stdout.readline() == "stopped 148\n"
        os.write(terminal, b"words\n")
        assert process.stdout.read() == "got words\nended 3\n"


def test_ctrl_c_reaches_the_job_once():
    script = """if True:
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        print("ready", flush=True)
        first = signal.sigwaitinfo({signal.SIGINT})
        print(first.si_pid, signal.sigtimedwait({signal.SIGINT}, 0.3))"""
    terminal, inside = pty.openpty()
    command = ["setsid", "--ctty", "--wait", PERFWRAP, "-q", "-o", "run", PYTHON, "-c", script]
    with started(command, stdin=inside, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        os.write(terminal, b"\x03")
        assert (process.stdout.read(), process.wait()) == ("0 None\n", 0)
