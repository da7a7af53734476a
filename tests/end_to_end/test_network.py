"""Which way messages take on one node. The guest has the adapter."""

import pytest
from harness import PYTHON, mpirun, need_two_cpus, program, record, said

ON_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}


def halo(*options, steps=100_000, loops=3000):
    need_two_cpus()
    return [*mpirun("openmpi", 2), *options, program("mpi_halo_openmpi"), steps, 1024, loops]


def test_mpi_on_tcp_is_found_and_its_fix_ends_that():
    slow = record(*halo(), env=ON_TCP)
    finding = slow.first("slow-transport")
    assert "OMPI_MCA_btl=self,tcp" in said(finding)
    [(sent,)] = slow.sql(
        "SELECT sum(sent_bytes) FROM tcp_traffic JOIN processes a ON a.id = process "
        "JOIN processes b ON b.id = peer_process WHERE a.rank + b.rank = 1 AND interface = 'lo'"
    )
    assert 0.3 < sent / (2 * 100_000 * 1024) < 1.2
    fixed = slow.fixed(ON_TCP)
    assert "slow-transport" not in fixed.rules + fixed.noted


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_shared_memory_is_left_alone(library):
    need_two_cpus()
    recorded = record(*mpirun(library, 2), program(f"mpi_halo_{library}"), 100_000, 1024, 6000)
    assert "slow-transport" not in recorded.rules + recorded.noted
    assert "slow-transport" not in [each["rule"] for each in recorded.report["not_judged"]]


def test_tcp_that_costs_little_is_a_note():
    recorded = record(*halo(steps=300, loops=20_000_000), env=ON_TCP)
    assert "slow-transport" in recorded.noted


def test_workers_that_are_no_ranks_may_use_tcp():
    script = """if True:
        import os, socket
        server = socket.create_server(("127.0.0.1", 0))
        for side in range(2):
            if os.fork() == 0:
                end = server.accept()[0] if side else socket.create_connection(server.getsockname())
                for _ in range(4000):
                    sum(range(20000))
                    end.sendall(b"x" * 1000)
                    end.recv(1000, socket.MSG_WAITALL)
                os._exit(0)
        os.wait(), os.wait()"""
    recorded = record(PYTHON, "-c", script)
    assert recorded.sql("SELECT sum(sent_bytes) > 1e6 FROM tcp_traffic") == [(1,)]
    assert "slow-transport" not in recorded.rules + recorded.noted
