"""perfwrap check. tests/unit/check_test.cpp has each kind of fault in a script."""

import os
from pathlib import Path

import pytest
from harness import CPUS, PERFWRAP, answer, parsed, run, sandbox, succeed

SCRIPT = (
    "#!/bin/bash\n#SBATCH -n 2\nexport OMP_NUM_THREADS=4\ntouch ran\nsrun ./train $(touch ran)\n"
)

pytestmark = pytest.mark.usefixtures("stand_in_srun")


def checked(*arguments, before=(), env=None):
    result = run(*before, PERFWRAP, "check", *arguments, "--format", "json", env=env)
    report = parsed("check", result.stdout)
    has_error = any(problem["severity"] == "error" for problem in report["problems"])
    assert result.returncode == int(has_error)
    return report


def places(report):
    return [(problem["line"], problem["rule"]) for problem in report["problems"]]


def test_this_node():
    [node] = checked(before=["taskset", "-c", CPUS[0], "prlimit", "--memlock=65536"])["nodes"]
    assert node["facts"]["Yours"] == ("1 core" if os.cpu_count() > 1 else "all of them")
    assert "MPI calls" in node["facts"]["Measurable"]
    assert os.listdir() == []


def test_the_limits_of_a_container():
    before = sandbox("--unshare-user", "--size", 64 << 20, "--tmpfs", "/dev/shm")
    report = checked(before=[*before, "prlimit", "--memlock=65536"], env={"DET_TASK_TYPE": "TRIAL"})
    facts = report["nodes"][0]["facts"]
    assert (facts["Shared memory"], facts["Locked memory"]) == ("64 MB", "64 kB")
    [problem] = [each for each in report["problems"] if each["rule"] == "small-shm"]
    assert "task_container_defaults: {shm_size_bytes: " in problem["fix"]["text"]


def test_a_script_is_read_and_not_run():
    Path("job.sh").write_text(SCRIPT)
    assert places(checked("job.sh")) == [(5, "nested-threads")]
    assert run(PERFWRAP, "check", "job.sh").stdout.startswith("job.sh:5: error [nested-threads]\n")
    assert os.listdir() == ["job.sh"]


def test_the_printed_commands_mend_a_file_from_windows():
    Path("-my job.sh").write_bytes(b"\xef\xbb\xbf" + SCRIPT.replace("\n", "\r\n").encode())
    report = checked("./-my job.sh")
    assert places(report) == [(1, "file-format"), (1, "file-format"), (5, "nested-threads")]
    for problem in report["problems"][:2]:
        succeed("sh", "-c", problem["fix"]["text"].splitlines()[-1])
    assert Path("-my job.sh").read_text() == SCRIPT


@pytest.mark.parametrize(("version", "found"), [("23.02.7", True), ("23.11.4", False)])
def test_only_some_slurms_lose_the_cpus_per_task(version, found, stand_in_srun):
    stand_in_srun(version)
    Path("job.sh").write_text("#!/bin/bash\n#SBATCH -c28\nsrun --cpu-bind=cores matlab\n")
    assert places(checked("job.sh")) == [(3, "binding")] * found
    Path("job.sh").write_text("#!/bin/bash\n#SBATCH -n 2 -c 4\nsrun -n 8 ./simulate\n")
    assert ((3, "launch-refused") in places(checked("job.sh"))) != found


def test_a_scripts_text_cannot_steer_the_terminal():
    Path("job.sh").write_bytes(b"#!/bin/sh\n#SBATCH \x1b[2J\xff\n")
    assert "\x1b" not in run(PERFWRAP, "check", "job.sh").stdout
    assert places(checked("job.sh")) == [(2, "directive")]


@pytest.mark.parametrize(
    ("path", "message"), [("gone", "No such file"), (".", "a folder"), ("/dev/zero", "too large")]
)
def test_what_is_no_script(path, message):
    result = run(PERFWRAP, "check", path)
    assert result.returncode == 125
    assert message in result.stderr


def test_a_warning_alone_is_success():
    report = answer("check", env={"CUDA_LAUNCH_BLOCKING": 1})
    assert (None, "debug-left-on") in places(report)


def test_a_rank_table_is_looked_for_in_the_working_folder():
    Path("table.json").write_text('{"server_list": [{"device": [{"rank_id": "0"}]}]}')
    for name, is_missing in (("table.json", False), ("gone.json", True)):
        report = checked(env={"RANK_SIZE": 1, "RANK_TABLE_FILE": name})
        assert ((None, "launch-refused") in places(report)) == is_missing
