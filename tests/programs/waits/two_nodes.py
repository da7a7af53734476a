"""Task 0 simulates, and sends each result over TCP to task 1, whose learning sets the pace."""

import os
import socket
import time
from pathlib import Path

from burn import burn

ITEMS = 150
ADDRESS = Path("address")


def simulate():
    burn(2)


def learn():
    burn(10)


def act():
    while not ADDRESS.exists():
        time.sleep(0.01)
    host, port = ADDRESS.read_text().split()
    with socket.create_connection((host, int(port))) as line:
        for item in range(ITEMS):
            simulate()
            line.sendall(b"x")
            if item >= 2:
                line.recv(1)


def train():
    with socket.create_server((socket.gethostname(), 0)) as server:
        Path("address.new").write_text(" ".join(map(str, server.getsockname())))
        Path("address.new").rename(ADDRESS)
        with server.accept()[0] as line:
            for item in range(ITEMS):
                line.recv(1)
                learn()
                if item < ITEMS - 2:
                    line.sendall(b"x")


[act, train][int(os.environ["SLURM_PROCID"])]()
