"""Machines that we lack: recordings kept from the guest, and under --full new ones."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BUILD, FIXTURES, RECORDINGS, Run, said, succeed, tool


@pytest.fixture(scope="module", params=["kept", pytest.param("new", marks=pytest.mark.full)])
def recordings(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guests")
    if request.param == "kept":
        shutil.copytree(RECORDINGS / "guests", folder, dirs_exist_ok=True)
    else:
        tool("qemu-system-x86_64")
        succeed(FIXTURES / "record-guests", folder, env={"PERFWRAP_BUILD": BUILD}, limit_s=3600)
    return Path(folder)


def test_plain_srun_leaves_cores_idle(recordings):
    recorded = Run(recordings / "plain-srun")
    finding = recorded.first("idle-cores")
    assert recorded.rules == ["idle-cores"]
    assert "12 MATLAB workers leave 16 of the 28 cores" in finding["summary"]
    assert "parpool(c, 28)" in finding["fix"]["text"]
    assert finding["basis"] == "upper_bound"


def test_cpu_bind_crowds_the_pool_onto_one_core(recordings):
    recorded = Run(recordings / "cpu-bind")
    finding = recorded.first("binding")
    assert "All 12 MATLAB workers share CPU 0" in finding["summary"]
    assert finding["fix"]["command"][:3] == ["srun", "--cpus-per-task=28", "--cpu-bind=cores"]
    on_one_core_s = sum(worker["cpu_s"] for worker in recorded.workers)
    assert finding["lost_s"] == pytest.approx(on_one_core_s * 11 / 12, rel=0.1)


def test_the_printed_fix_frees_the_pool(recordings):
    assert Run(recordings / "cpu-bind-fixed").rules == ["idle-cores"]


@pytest.mark.parametrize("name", ["plain-srun", "cpu-bind"])
def test_an_ordinary_user_on_a_locked_down_node_loses_only_counters(recordings, name):
    recorded = Run(recordings / name)
    assert recorded.report["run"]["complete"]
    assert "perf_event_paranoid is 3" in recorded.gaps["hardware counters"]
    assert recorded.sql("SELECT count(DISTINCT package), count(*) FROM cpus") == [(2, 28)]


def test_four_workers_on_two_cores(recordings):
    recorded = Run(recordings / "two-cores")
    finding = recorded.first("smt-sharing")
    assert "4 busy threads share 2 cores" in finding["summary"]
    assert "2 whole cores free" in finding["summary"]
    assert finding["basis"] == "modelled"


def test_four_workers_on_four_cores(recordings):
    recorded = Run(recordings / "four-cores")
    assert recorded.rules + recorded.noted == []


def test_eight_workers_on_four_cores_have_no_better_place(recordings):
    recorded = Run(recordings / "all-hyperthreads")
    assert (recorded.rules, recorded.noted) == ([], ["smt-sharing"])


def test_a_quota_of_cgroup_version_2(recordings):
    assert "cpu.max" in Run(recordings / "quota-v2").first("cpu-quota")["fix"]["text"]


def test_gensim_as_an_ordinary_user_under_srun_and_yama(recordings):
    recorded = Run(recordings / "gensim")
    assert "`clean_data` (word2vec.py:" in recorded.first("serial-bottleneck")["summary"]
    assert "gil" not in recorded.rules
    assert "Python stacks" not in recorded.gaps
    assert "perf_event_paranoid is 3" in recorded.gaps["native samples"]


def test_pages_on_the_other_socket(recordings):
    finding = Run(recordings / "remote-pages").first("remote-memory")
    assert "ran on NUMA node 1" in finding["evidence"][0]
    assert "lie on node 0" in finding["evidence"][0]
    local = Run(recordings / "local-pages")
    assert local.sql("SELECT count(*) > 0 FROM page_samples") == [(1,)]
    assert local.rules == []


def test_waits_for_a_network_file_system(recordings):
    finding = Run(recordings / "flushing").first("slow-io")
    assert finding["summary"].endswith(", on /mnt/shared (9p).")
    assert "$TMPDIR" in finding["fix"]["text"]
    assert "slow-io" not in Run(recordings / "flushing-rarely").rules


def test_an_oom_kill_in_cgroup_version_2(recordings):
    killed = Run(recordings / "out-of-memory")
    assert (killed.rules[0], killed.report["run"]["exit_status"]) == ("memory-pressure", 137)
    assert "the kernel killed replay_buffer" in killed.report["findings"][0]["summary"]
    assert "memory-pressure" not in Run(recordings / "enough-memory").rules


@pytest.mark.parametrize(
    ("version", "variable"),
    [
        (4, "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus"),
        (5, "PRTE_MCA_rmaps_default_mapping_policy"),
    ],
)
def test_five_ranks_from_python_on_four_cores(recordings, version, variable):
    recorded = Run(recordings / f"refused-{version}")
    assert recorded.rules == ["launch-refused"]
    finding = recorded.about("launch-refused")
    assert "-np 5 --bind-to core ...`" in said(finding)
    assert "Python counts 8 CPUs here, but those are hyperthreads: there are 4 cores" in said(
        finding
    )
    assert "Hyperthreads will gain little" in finding["fix"]["text"]
    started = json.loads((recorded.path / "tried.json").read_text())
    assert started == {
        "-np 4": 4,
        "--use-hwthread-cpus": 5,
        "--oversubscribe --bind-to core:overload-allowed": 5,
        variable: 5,
    }
    assert all(choice in finding["fix"]["text"] for choice in started)


def foreseen(recorded):
    checked = json.loads((recorded.path / "check.json").read_text())
    return [problem["summary"] for problem in checked["problems"]]


@pytest.mark.parametrize("name", ["verbs", "ipc-lock"])
def test_a_verbs_device_and_its_traffic(recordings, name):
    recorded = Run(recordings / name)
    assert recorded.report["run"]["exit_status"] == 0
    assert recorded.report["setup"]["RDMA"] == "rxe0 port 1: ACTIVE, Ethernet, 2.5 Gb/s"
    assert [worker["verbs_open"] for worker in recorded.workers] == [True, True]
    [(packets,)] = recorded.sql("SELECT max(sent_packets) - min(sent_packets) FROM rdma_samples")
    assert packets >= 2 * 100 * 65536 / 1024
    assert "rdma-unusable" not in recorded.rules + recorded.noted
    assert foreseen(recorded) == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("port-down", "port 1 of rxe0 is DOWN"),
        ("no-device", "cannot open /dev/infiniband/uverbs0"),
        ("no-library", "no libibverbs"),
        ("little-memlock", "may pin only 4.0 kB"),
    ],
)
def test_each_way_of_breaking_rdma(recordings, name, cause):
    recorded = Run(recordings / name)
    summary = recorded.about("rdma-unusable")["summary"]
    assert recorded.report["run"]["exit_status"] == 1
    assert cause in summary
    assert foreseen(recorded) == [summary]


def test_tcp_between_nodes_beside_the_adapter(recordings):
    beside = Run(recordings / "tcp-beside-rdma")
    finding = beside.first("slow-transport")
    assert "although rxe0 (RoCE, 2.5 Gb/s) offers RDMA" in finding["summary"]
    assert finding["fix"]["env"] == {"OMPI_MCA_pml": "ucx"}
    without = Run(recordings / "tcp-without-device")
    assert "cannot open /dev/infiniband" in without.first("rdma-unusable")["summary"]
    assert "slow-transport" not in without.rules + without.noted
