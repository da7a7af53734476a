"""The traces agree with the report. OTF2's own reader replays their messages."""

import gzip
import json
import shutil
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from harness import (
    FIXTURES,
    PERFWRAP,
    RECORDINGS,
    built_with,
    mpirun,
    need,
    program,
    record,
    record_failure,
    refused,
    run,
    succeed,
    tool,
)


def perfetto_of(path, *options):
    text = succeed(PERFWRAP, "export", path, "--format", "perfetto", "-o", "-", *options).stdout
    events = json.loads(text)["traceEvents"]
    named = {(each["pid"], each["tid"]) for each in events if each["name"] == "thread_name"}
    assert len({tid for _, tid in named}) == len(named)
    ends = defaultdict(list)
    for each in sorted((e for e in events if e["ph"] == "X"), key=lambda e: (e["ts"], -e["dur"])):
        assert (each["pid"], each["tid"]) in named
        start, end = round(1000 * each["ts"]), round(1000 * each["ts"]) + round(1000 * each["dur"])
        outer = ends[each["tid"]]
        while outer and outer[-1] <= start:
            outer.pop()
        assert not outer or end <= outer[-1], f"{each} reaches out of the slice around it"
        outer.append(end)
    return events


def of_kind(events, kind):
    return [each for each in events if each.get("cat") == kind]


class Otf2:
    """Reads a trace, and checks what Vampir and Scalasca rely on."""

    def __init__(self, path):
        otf2 = pytest.importorskip("otf2")
        need(built_with("OTF2"), "OTF2 is not installed")
        result = succeed(PERFWRAP, "export", path, "--format", "otf2", "-o", "trace")
        self.said = " ".join(result.stderr.split())
        printed = succeed(tool("otf2-print"), "-Werror", "-A", "trace/traces.otf2")
        assert printed.stderr == ""
        assert "INVALID" not in printed.stdout
        self.entered, self.kinds, self.requests = Counter(), Counter(), set()
        self.sent, self.received = defaultdict(list), defaultdict(list)
        self.collectives, self.gathered = defaultdict(Counter), Counter()
        self.stacks, times, counts = defaultdict(list), Counter(), Counter()
        with otf2.reader.open("trace/traces.otf2") as trace:
            for location, event in trace.events:
                assert (
                    times[location] <= event.time < trace.definitions.clock_properties.trace_length
                )
                times[location] = event.time
                counts[location] += 1
                self.play(location, type(event).__name__, event)

            assert all(
                counts[each] == each.number_of_events for each in trace.definitions.locations
            )
        assert not any(self.stacks.values())

    def play(self, location, kind, event):
        self.kinds[kind] += 1
        own = location.group.name
        if kind == "Enter":
            self.stacks[location].append(event.region)
            self.entered[own, event.region.name] += 1
        elif kind == "Leave":
            assert self.stacks[location].pop() == event.region
        elif kind in {"MpiSend", "MpiIsend"}:
            peer = event.communicator.group.members[event.receiver].group.name
            self.sent[own, peer, event.communicator.name, event.msg_tag].append(event.msg_length)
        elif kind in {"MpiRecv", "MpiIrecv"}:
            peer = event.communicator.group.members[event.sender].group.name
            self.received[peer, own, event.communicator.name, event.msg_tag].append(
                event.msg_length
            )
        elif kind in {"MpiCollectiveEnd", "NonBlockingCollectiveComplete"}:
            self.collectives[event.communicator.name, str(event.collective_op)][own] += 1
            if str(event.collective_op).endswith("GATHER") and event.size_received:
                self.gathered[own.split(" (")[0]] += event.size_received
        if kind in {"MpiIsend", "MpiIrecvRequest", "NonBlockingCollectiveRequest"}:
            self.requests.add((location, event.request_id))
        elif kind in {"MpiIsendComplete", "MpiIrecv", "NonBlockingCollectiveComplete"}:
            self.requests.remove((location, event.request_id))


def by_rank(counts):
    return {(int(name.split()[1]), call): count for (name, call), count in counts.items()}


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_every_call_and_message_is_exported(library):
    recorded = record(*mpirun(library, 4), program(f"mpi_messages_{library}"))
    expected = {key: calls for key, (calls, _) in recorded.profile().items()}

    events = perfetto_of(recorded.path)
    names = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    assert (
        by_rank(Counter((names[e["pid"]], e["name"]) for e in of_kind(events, "mpi"))) == expected
    )
    assert {"on a CPU", "memory"} <= {each["name"] for each in events if each["ph"] == "C"}

    trace = Otf2(recorded.path)
    assert by_rank({key: n for key, n in trace.entered.items() if "MPI_" in key[1]}) == expected
    assert trace.sent == trace.received
    assert sum(map(len, trace.sent.values())) == 3 * 4 * 4 + 4
    assert (trace.requests, trace.said.split()[0]) == (set(), "Saved")
    # Rank 1 is the root of the world and its copy, and the second of each half is that of the half.
    assert trace.gathered == {"rank 1": 40 + 40 + 20, "rank 0": 20}
    assert all(len(set(ranks.values())) == 1 for ranks in trace.collectives.values())
    assert len(trace.collectives["MPI_COMM_WORLD", "CollectiveOp.ALLREDUCE"]) == 4
    assert trace.kinds.keys() >= {
        "MpiSend",
        "MpiIsend",
        "MpiIrecv",
        "NonBlockingCollectiveComplete",
        "Metric",
    }


def test_a_second_launch_follows_the_first():
    launch = " ".join(map(str, [*mpirun("openmpi", 2), program("mpi_steps_openmpi"), 2, 1]))
    trace = Otf2(record("sh", "-c", f"{launch}; {launch}").path)
    ranks = trace.collectives["MPI_COMM_WORLD", "CollectiveOp.ALLREDUCE"]
    assert sorted(ranks) == [f"rank {rank} (mpi_steps_openmpi)" for rank in (0, 1)]


def test_waits_marks_and_a_range():
    Path("kept.db").write_bytes(gzip.decompress((FIXTURES / "formats/1/report.db.gz").read_bytes()))
    report = json.loads((FIXTURES / "formats/1/report.json").read_text())
    events = perfetto_of("kept.db")
    waited_s = sum(each["dur"] for each in of_kind(events, "wait")) / 1e6
    assert waited_s == pytest.approx(2 * report["mpi"]["waiting_s"], rel=0.01)
    phase = report["phases"][0]
    assert [each["name"] for each in of_kind(events, "phase")].count(phase["name"]) == phase[
        "count"
    ]
    assert len(of_kind(events, "step")) == 2 * report["progress"]["steps"]
    trace = Otf2("kept.db")
    assert (
        sum(n for (_, name), n in trace.entered.items() if name == phase["name"]) == phase["count"]
    )

    steps = sorted(each["ts"] for each in of_kind(events, "step"))
    first, last = steps[10] - 0.5, steps[30] + 0.5
    part = [
        e for e in perfetto_of("kept.db", "--range", f"{first / 1e6},{last / 1e6}") if "ts" in e
    ]
    assert len(of_kind(part, "step")) == 21
    assert all(first - 0.01 <= each["ts"] <= last - each.get("dur", 0) + 0.01 for each in part)


def test_a_job_without_mpi_shows_states_and_its_finding():
    shutil.copytree(RECORDINGS / "guests/cpu-bind", "run")
    events = perfetto_of("run")
    assert [each["name"] for each in of_kind(events, "finding")][0] == "binding"
    longest = Counter()
    for each in of_kind(events, "state"):
        longest[each["name"]] += each["dur"] * (each["name"] in {"working", "queued for a CPU"})
    assert longest.most_common(1)[0][0] == "queued for a CPU"
    assert sum(name == "queued for a CPU" for _, name in Otf2("run").entered) >= 12


def test_folded_calls_are_counted_and_said():
    script = "from mpi4py.MPI import *\nfor _ in range(300_000): COMM_WORLD.Send(b'', PROC_NULL)"
    recorded = record(*mpirun("openmpi", 1), "/usr/bin/python3", "-c", script)
    calls = of_kind(perfetto_of(recorded.path), "mpi")
    total = sum(count for count, _ in recorded.profile().values())
    assert len(calls) < total == sum(each["args"].get("calls", 1) for each in calls)
    assert (
        f"{sum(each['args'].get('calls', 0) for each in calls)} short calls"
        in Otf2(recorded.path).said
    )


def test_a_call_that_never_ended():
    recorded = record_failure(*mpirun("openmpi", 2), program("mpi_dies_openmpi"), "abort")
    unfinished = [
        e["name"] for e in perfetto_of(recorded.path) if "unfinished" in e.get("args", {})
    ]
    assert "MPI_Abort" in unfinished
    assert "MPI_Abort" in {name for _, name in Otf2(recorded.path).entered}


def test_names_stay_text():
    name = 'a "quoted\\" <é>'
    recorded = record("sh", "-c", 'printf "begin %s\\nend %s\\n" "$0" "$0" >>$PERFWRAP_MARKS', name)
    assert [each["name"] for each in of_kind(perfetto_of(recorded.path), "phase")] == [name]
    assert name in {region for _, region in Otf2(recorded.path).entered}


@pytest.mark.parametrize(
    ("form", "path"), [("perfetto", "t.json.gz"), ("otf2", "t"), ("otf2", "t.otf2")]
)
def test_an_export_is_whole_or_absent_and_replaces_nothing(form, path):
    shutil.copytree(RECORDINGS / "guests/cpu-bind", "run")
    succeed(PERFWRAP, "report", "run")
    export = ["export", "run", "--format", form, "-o"]
    assert "No such file" in refused(*export, f"no/{path}")
    cut = run("prlimit", "--fsize=100", PERFWRAP, *export, path)
    assert (cut.returncode, [each.name for each in Path().iterdir()]) == (125, ["run"])
    succeed(PERFWRAP, *export, path)
    assert Path(path).stat().st_mode & 0o077 == 0
    assert "already exists" in refused(*export, path)
    if form == "perfetto":
        assert json.loads(gzip.decompress(Path(path).read_bytes()))["traceEvents"]
    else:
        succeed(tool("otf2-print"), "--silent", path if "." in path else "t/traces.otf2")
