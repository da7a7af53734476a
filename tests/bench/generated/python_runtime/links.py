"""Copied beside each generated Python job: queues, pipes and sockets behind one interface.

A link has two ends. What is put in at one comes out at the other.
"""

import queue
import select
import socket
import struct
import time
from collections.abc import Callable, Iterator
from typing import Any

import work

STOP = -1
HEADER = struct.Struct("qq")

Message = tuple[int, int]  # The item, and the member that sent it.


class End:
    def put(self, item: int, sender: int = 0) -> None:
        raise NotImplementedError

    def get(self) -> Message:
        raise NotImplementedError

    def fileno(self) -> int:
        raise NotImplementedError

    def try_get(self) -> Message | None:
        return self.get() if select.select([self], [], [], 0)[0] else None

    def poll(self, sleep_ms: float) -> Message:
        if work.MENDED == "polling":
            return self.get()
        while (message := self.try_get()) is None:
            time.sleep(sleep_ms / 1000)
        return message


class QueueEnd(End):
    def __init__(self, outgoing: Any, incoming: Any, size: int) -> None:
        self.outgoing = outgoing
        self.incoming = incoming
        self.payload = bytes(size)

    def put(self, item: int, sender: int = 0) -> None:
        self.outgoing.put((item, sender, self.payload))

    def get(self) -> Message:
        item, sender, _ = self.incoming.get()
        return item, sender

    def try_get(self) -> Message | None:
        try:
            item, sender, _ = self.incoming.get_nowait()
        except queue.Empty:
            return None
        return item, sender


class PipeEnd(End):
    def __init__(self, connection: Any, size: int) -> None:
        self.connection = connection
        self.payload = bytes(size)

    def put(self, item: int, sender: int = 0) -> None:
        self.connection.send((item, sender, self.payload))

    def get(self) -> Message:
        item, sender, _ = self.connection.recv()
        return item, sender

    def fileno(self) -> int:
        return int(self.connection.fileno())


class SocketEnd(End):
    def __init__(self, connection: socket.socket, size: int) -> None:
        self.connection = connection
        self.size = size

    def put(self, item: int, sender: int = 0) -> None:
        self.connection.sendall(HEADER.pack(item, sender).ljust(self.size))

    def get(self) -> Message:
        data = b""
        while len(data) < self.size:
            part = self.connection.recv(self.size - len(data))
            if not part:
                raise EOFError
            data += part
        item, sender = HEADER.unpack_from(data)
        return item, sender

    def fileno(self) -> int:
        return self.connection.fileno()


class LockedEnd(End):
    """Lets several members use one end of a pipe or a socket without mixing their bytes."""

    def __init__(self, end: End, lock: Any) -> None:
        self.end = end
        self.lock = lock

    def put(self, item: int, sender: int = 0) -> None:
        with self.lock:
            self.end.put(item, sender)

    def get(self) -> Message:
        with self.lock:
            return self.end.get()

    def try_get(self) -> Message | None:
        with self.lock:
            return self.end.try_get()


class Link:
    def __init__(self, parent: End, child: End) -> None:
        self.parent = parent
        self.child = child

    def shared(self, writers: int, readers: int, new_lock: Callable[[], Any]) -> "Link":
        return Link(
            LockedEnd(self.parent, new_lock()) if writers > 1 else self.parent,
            LockedEnd(self.child, new_lock()) if readers > 1 else self.child,
        )


def queue_link(new_queue: Callable[[int], Any], capacity: int, size: int) -> Link:
    down, up = new_queue(capacity), new_queue(capacity)
    return Link(QueueEnd(down, up, size), QueueEnd(up, down, size))


def pipe_link(pipe: tuple[Any, Any], size: int) -> Link:
    reader, writer = pipe
    return Link(PipeEnd(writer, size), PipeEnd(reader, size))


def unix_link(size: int) -> Link:
    parent, child = socket.socketpair()
    return Link(SocketEnd(parent, size), SocketEnd(child, size))


def tcp_link(size: int) -> Link:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        parent = socket.socket()
        parent.connect(listener.getsockname())
        child, _ = listener.accept()
    for each in (parent, child):
        each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return Link(SocketEnd(parent, size), SocketEnd(child, size))


def requests(links: list[Link]) -> Iterator[tuple[int, End]]:
    """Each request and the end to reply to, until every link has sent STOP."""
    ends = [link.child for link in links]
    while ends:
        for end in select.select(ends, [], [])[0]:
            item, _ = end.get()
            if item == STOP:
                ends.remove(end)
            else:
                yield item, end
