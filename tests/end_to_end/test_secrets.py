"""What is made for others holds only harmless words, and the owner still has the whole command."""

import ctypes
import gzip
import json
import os
import shlex
import shutil
import stat
from pathlib import Path

import pytest
from harness import (
    FIXTURES,
    PERFWRAP,
    PYTHON,
    Run,
    answer,
    record,
    record_failure,
    run,
    said,
    started,
    succeed,
    tool,
    wait_until,
)

SECRET = "madeUp7horse"
PRIVATE = "command.private"
# Each program is a copy of true. @ is the secret, and % an at sign.
WAYS = """app --password @ | app --api-key=@ | app --pass @ | app --pwd=@ | app --db-pass=@
app --secret-key-base @ | app --hmac-key @ | app --token-value=@ | app --pin @
app --password -@ | app password @ | app DB_PASS=@ | app MYSQL_PWD=@ | app SSH_KEY=@
mysql -u root -p@ | sshpass -p @ ssh node1 | curl -u user:@ | redis-cli -a @ | docker login -p @
curl -H 'Authorization: Bearer @' | curl -H 'Cookie: sid=@' | curl -H X-Api-Key:@
app https://user:@%store.invalid/ | app 'https://store.invalid/x?sig=@'
app user:@%store.invalid:/x | app 'Server=db;Uid=user;Pwd=@;' | app '{"password": "@"}'
app '{"pass":"@"}' | app -c "login('user', password = '@')" | sh -c 'app --pass @'
PROFILING_OPTIONS='{"token":"@"}' app | RANK_TABLE_FILE=https://user:@%store.invalid/ranks app
app @ | app --@ | app /data/@/x | app @== | java -Dpw=@ | python3 -c @ | sh -s @ | env A=@ app
mpirun -x A=@ --mca key @ --odd @ app | srun --export=A=@ -J@ --comment @ app | OMP_PLACES=@ app
NCCL_SOCKET_IFNAME=@ app | JOB_ID=@ app | CUDA_VISIBLE_DEVICES=0,@ app"""
NUMERIC_WAYS = """app --pin @ | app --otp=@ | sshpass -p @ | mysql -p@ | redis-cli AUTH ann @
app --pswd @ | app @@ | env DB_PIN=@ app"""
SHOW_ARGUMENTS = "import json, sys\nopen('got', 'w').write(json.dumps(sys.argv[1:]))\n"


def ways_with(ways, secret):
    lines = [way.strip() for way in ways.replace("\n", "|").split("|")]
    return [pytest.param(line, secret, id=line) for line in lines]


def printed(*arguments):
    return succeed(PERFWRAP, *arguments).stdout


def unpacked_spool(folder):
    """Blocks are compressed, so a search of the files themselves would find nothing."""
    decompress = ctypes.CDLL("libzstd.so.1").ZSTD_decompress
    decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2
    decompress.restype = ctypes.c_ssize_t
    room = ctypes.create_string_buffer(1 << 22)
    payloads = b""
    for file in Path(folder).glob("spool/*"):
        rest = file.read_bytes()
        while rest:
            end = 16 + int.from_bytes(rest[8:12], "little")
            payload = rest[16:end]
            if rest[6] != 0:
                size = decompress(room, len(room), payload, len(payload))
                assert size >= 0
                payload = room[:size]
            payloads += payload
            rest = rest[end:]
    return payloads.decode(errors="replace")


def stored(folder):
    return unpacked_spool(folder) + Path(folder, "report.db").read_bytes().decode(errors="replace")


def pages_and_export(path):
    return "".join(
        [
            *(printed("report", path, "--format", form) for form in ("markdown", "html")),
            printed("compare", record("true").path, path, "--format", "html"),
            printed("export", path, "--format", "perfetto", "-o", "-"),
        ]
    )


def refused_launch(*arguments):
    """Its fix is one that verify can try, however busy the machine is."""
    Path("train.py").write_text(SHOW_ARGUMENTS)
    launch = [tool("mpirun.openmpi"), "-np", os.cpu_count() + 1]
    return record_failure(*launch, PYTHON, "train.py", *arguments)


def verified_arguments(path, env=None):
    succeed(PERFWRAP, "verify", path, "--yes", env=env)
    return json.loads(Path("got").read_text())


@pytest.mark.parametrize(
    ("way", "secret"), ways_with(WAYS, SECRET) + ways_with(NUMERIC_WAYS, "48213975")
)
def test_no_way_to_pass_a_secret_stores_it(way, secret):
    words = shlex.split(way.replace("@", secret).replace("%", "@"))
    env = dict([words.pop(0).split("=", 1)]) if "=" in words[0] else {}
    stand_in = shutil.copy(shutil.which("true"), f"./{words[0]}")
    succeed(PERFWRAP, "-q", "-o", "run", stand_in, *words[1:], env=env)
    kept = stored("run")
    assert stand_in in kept
    assert secret not in kept


def test_nor_do_children_titles_marks_or_the_rank_table():
    Path("ranks.json").write_text(json.dumps({"key": SECRET, "rank_list": [{"rank_id": "0"}]}))
    Path("job").write_text(
        f"""#!/bin/bash
        /bin/true --child {SECRET}
        printf '%s\\n' 'step 1 token={SECRET}' 'step # {SECRET}' '{SECRET} a' >>$PERFWRAP_MARKS
        env -u LD_PRELOAD sh -c 'sleep 0.4; true' {SECRET} &
        (exec -a "db: {SECRET}" sleep 0.4) &
        {PYTHON} -c 'import time; open("/proc/self/comm", "w").write("a {SECRET}"); time.sleep(0.4)'
        wait"""
    )
    Path("job").chmod(0o700)
    recorded = record("./job", env={"RANK_TABLE_FILE": Path("ranks.json").resolve()})
    kept = stored(recorded.path)
    assert all(word in kept for word in ("--child", "rank_list", "a <hidden>"))
    assert SECRET not in kept + pages_and_export(recorded.path)
    sql = "SELECT command FROM programs WHERE executable GLOB '*/true'"
    [row] = answer("query", recorded.path, sql, "--show-command")
    assert json.loads(row["command"]) == ["/bin/true", "--child", SECRET]


def test_the_owner_has_the_whole_command_and_others_do_not():
    arguments = ["--data", f"it's {SECRET}", "--epochs", "3"]
    recorded = refused_launch(*arguments)
    command = [PYTHON, "train.py", *arguments]
    assert recorded.report["run"]["command"][3:] == command
    fix = recorded.about("launch-refused")["fix"]
    assert fix["command"][3:] == command
    assert fix["text"].splitlines()[-1].endswith(r"--data 'it'\''s madeUp7horse' --epochs 3")
    assert stat.S_IMODE((recorded.path / PRIVATE).stat().st_mode) == 0o600

    assert SECRET not in stored(recorded.path) + pages_and_export(recorded.path)
    ticket = printed("report", recorded.path, "--format", "markdown")
    assert "train.py --data '<hidden>' --epochs 3" in ticket
    for form in ("markdown", "html"):
        assert SECRET in printed("report", recorded.path, "--format", form, "--show-command")

    copy = shutil.copy(recorded.path / "report.db", "copy.db")
    assert answer("report", copy)["run"]["command"][-3:] == ["<hidden>", "--epochs", "3"]
    result = run(PERFWRAP, "verify", copy, "--yes")
    assert (result.returncode, Path("got").exists()) == (125, False)
    assert PRIVATE in result.stderr
    assert verified_arguments(recorded.path) == arguments


def test_a_recognised_secret_is_masked_even_in_the_private_file():
    env = {"PROFILING_OPTIONS": json.dumps({"password": SECRET})}
    recorded = record("sh", "-c", f"/bin/true --password {SECRET}", "mine", env=env)
    private = (recorded.path / PRIVATE).read_text()
    assert "mine" in private
    assert SECRET not in private


def test_a_placeholder_is_no_plain_hash():
    first, second = (record("true", "word").sql("SELECT command FROM run") for _ in range(2))
    assert first != second


def test_verify_runs_a_command_with_hashes():
    digest = "9f2c41d07be3a6158c0d4e7f92ab35c6d18e0f47"
    arguments = ["--revision", digest, f"--md5={digest[:32].upper()}", f"v1-2-g{digest}"]
    assert verified_arguments(refused_launch(*arguments).path) == arguments


def test_a_launchers_line_in_a_script_is_quoted_to_the_owner_alone():
    line = f"{tool('mpirun.openmpi')} -np {os.cpu_count() + 1} -x 'A=a {SECRET}'"
    recorded = record_failure("sh", "-c", f"{line} /bin/true; exit 1")
    assert f"ran `{line} ...`" in said(recorded.about("launch-refused"))
    assert SECRET not in stored(recorded.path) + pages_and_export(recorded.path)


def test_workers_whose_hidden_words_differ_in_digits_are_one_pool():
    worker = f"{PYTHON} -c 'sum(range(30_000_000))'"
    recorded = record("sh", "-c", f"{worker} part-a9 & {worker} part-a10 & wait")
    assert len(recorded.workers) == 2


def test_a_sweep_hides_its_command_too():
    command = ["true", "-n", "{workers}", SECRET]
    succeed(PERFWRAP, "sweep", "-o", "sweep", "--workers", "1,2", *command)
    assert answer("report", "sweep")["command"] == command
    page = printed("report", "sweep", "--format", "markdown")
    assert "{workers}" in page
    assert SECRET not in page + Path("sweep/sweep.json").read_text()
    assert SECRET in printed("report", "sweep", "--format", "html", "--show-command")


def test_so_does_attach():
    with started(["sh", "-c", "sleep 60; true", SECRET]) as job:
        succeed(PERFWRAP, "attach", job.pid, "--seconds", 0.1, "-o", "run")
    assert Run("run").report["run"]["command"][-1] == SECRET
    assert SECRET not in stored("run")


def test_the_private_file_keeps_to_its_share_of_max_size():
    loop = "for i in $(seq 100); do /bin/true $(printf 'word%0500d' $i); done"
    recorded = record("sh", "-c", loop, options=["--max-size", "1MB"])
    assert 2000 < (recorded.path / PRIVATE).stat().st_size <= 2**20 / 64
    assert recorded.report["run"]["command"][-1] == loop


def test_a_private_file_that_would_block_holds_nothing_up():
    swap = f'rm "$PERFWRAP_RUN/{PRIVATE}"; mkfifo "$PERFWRAP_RUN/{PRIVATE}"; /bin/true word'
    with started([PERFWRAP, "-q", "-o", "run", "sh", "-c", swap]) as job:
        wait_until(lambda: job.poll() is not None)
    assert (job.returncode, Run("run").report["run"]["complete"]) == (0, True)


def test_redact_leaves_no_part_of_a_path_with_blanks():
    folder = Path("the private study").resolve()
    folder.mkdir()
    script = folder / "a private script.py"
    script.write_text(
        "import os\n"
        "for name in ('load /the private study/a private', 'private study/b'):\n"
        "    open(os.environ['PERFWRAP_MARKS'], 'a').write(f'begin {name}\\nend {name}\\n')\n"
        "sum(i for i in range(3_000_000))\n"
    )
    hosts = f"OMPI_MCA_orte_default_hostfile={folder}/hosts"
    env = {"PROFILING_OPTIONS": json.dumps({"output": f"{folder}/out"})}
    path = Path("run").resolve()
    succeed(PERFWRAP, "-o", path, "env", hosts, PYTHON, script, folder, env=env, cwd=folder)
    assert "private study" in printed("report", path, "--format", "json")
    for form in ("text", "json", "markdown", "html"):
        text = printed("report", path, "--format", form, "--redact")
        assert "private" not in text
        assert "study" not in text


def test_csv_leaves_numbers_and_escapes_formulas():
    path = record("true", env={"CUDA_VISIBLE_DEVICES": -1, "NCCL_SOCKET_IFNAME": "=eth0"}).path
    rows = printed("query", path, "--format", "csv", "SELECT DISTINCT name, value FROM settings")
    assert {"CUDA_VISIBLE_DEVICES,-1", "NCCL_SOCKET_IFNAME,'=eth0"} <= set(rows.splitlines())
    numbers = ["-1.5", "+3", "-1e-4", "-.5"]
    formulas = ["-1+1", "-1-1", "+A1", "-", "-e1", "-inf", "@1", "=1", "\t1"]
    sql = " UNION ALL ".join(f"SELECT '{text}' AS t" for text in numbers + formulas)
    cells = printed("query", path, "--format", "csv", sql).splitlines()[1:]
    assert cells == numbers + ["'" + text for text in formulas]


@pytest.mark.parametrize("kept", ["report.db", "spool"])
@pytest.mark.parametrize("job", ["trained", "refused"])
def test_a_run_of_the_release_that_stored_its_words(job, kept):
    fixture = FIXTURES / "stored-words" / job
    then = json.loads((fixture / "report.json").read_text())
    if kept == "spool":
        shutil.copytree(fixture / "spool", "old/spool")
    else:
        Path("old").write_bytes(gzip.decompress((fixture / "report.db.gz").read_bytes()))
    assert SECRET not in pages_and_export("old")
    assert SECRET in printed("report", "old", "--format", "markdown", "--show-command")
    if kept == "spool":
        assert SECRET.encode() not in Path("old/report.db").read_bytes()
        Path("old", PRIVATE).unlink()
        assert answer("report", "old/report.db")["run"]["command"] == then["run"]["command"]
        assert answer("report", "old")["run"]["command"] == then["run"]["command"]
        shutil.rmtree("old/spool")

    def quoting(report):
        found = [each for each in report["findings"] + report["notes"] if SECRET in str(each)]
        assert found
        later = {"where", "steady_speedup"}
        of_release = [{key: each[key] for key in each.keys() - later} for each in found]
        return report["run"]["command"], report["setup"], of_release

    assert quoting(answer("report", "old")) == quoting(then)
    if job == "refused":
        tool("mpirun.openmpi")
        Path("train.py").write_text(SHOW_ARGUMENTS)
        got = verified_arguments("old", {"OMPI_MCA_rmaps_base_oversubscribe": 1})
        assert got == then["run"]["command"][7:]
