"""What a job consists of, in no particular language.

The roles form a tree. The root makes a fixed number of items, and every other role gets its work
from its parent. No job can deadlock: a role waits only for its parent's next item or for its own
children, the one lock is held only around a function that waits for nobody, and all who share a
barrier reach it equally often. The main thread stops each role once the parent has ended.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum

CORES = 2


class Feed(Enum):
    """How a role gets its work."""

    SOURCE = "source"  # It makes the items.
    STREAM = "pipeline"  # The parent sends an item and goes on.
    CALL = "server"  # The parent sends an item and waits for the reply.
    ROUND = "lockstep"  # The parent deals `width` pieces out evenly and waits for them all.
    POOL = "pool"  # The parent maps `width` pieces over a pool, which may feed another pool.
    SIMULATOR = "simulator"  # Each member of the parent calls a subprocess of its own.


class Channel(Enum):
    """What carries a role's work to it."""

    NONE = "none"
    QUEUE = "queue"  # queue.Queue, multiprocessing.Queue, or a mutex and condition variables
    PIPE = "pipe"
    UNIX = "unix socket"
    TCP = "TCP"
    SEMAPHORE = "semaphores"
    BARRIER = "barrier"
    POOL = "Pool"
    FUTURES = "futures"


DESCRIPTORS = (Channel.PIPE, Channel.UNIX, Channel.TCP)


class Waste(Enum):
    """What a function does that only looks like work, by the rule that should find it."""

    FRESH_ARRAYS = "allocation"
    SHARED_COUNTER = "shared-cache-line"
    SHARED_RAND = "lock-contention"
    LOG_LINES = "text-output"


@dataclass
class Function:
    """The costs are means for one call. They vary by item, evenly within 1 +- `spread`."""

    name: str
    cpu_ms: float
    sleep_ms: float = 0
    spread: float = 0
    salt: int = 0  # Seeds that variation.
    every: int = 1  # It runs for one item in this many.
    releases_gil: bool = False
    is_locked: bool = False
    waste: Waste | None = None
    waste_share: float = 0  # Of cpu_ms, roughly: it is a number of operations, and not a time.

    def describe(self) -> str:
        waste = f" with {self.waste.name.lower().replace('_', ' ')}" if self.waste else ""
        return self.name + waste + (" under lock" if self.is_locked else "")


@dataclass
class Role:
    """For each item it runs its first function, waits for its children, runs any second function,
    and passes the item down its pipelines."""

    name: str
    feed: Feed
    members: int
    functions: list[Function] = field(default_factory=list)
    children: list["Role"] = field(default_factory=list)
    channel: Channel = Channel.NONE
    capacity: int = 0  # Of a queue. 0 is unbounded.
    message_bytes: int = 64  # These decide how many items fit in a pipe or a socket.
    width: int = 1  # The pieces that it gets for each of the parent's items.
    poll_ms: float = 0  # If set, it sleeps this long when it finds no work, instead of blocking.
    spins: bool = False  # It waits for its work in a busy loop.
    has_barrier: bool = False  # The members of a source meet after each item.
    shares_counter: bool = False  # A source takes items from a counter, not in equal parts.
    is_main: bool = False  # Its one member is the main thread.

    def walk(self) -> Iterator["Role"]:
        """This role and all below it, parents first."""
        yield self
        for child in self.children:
            yield from child.walk()

    def fed_by(self, *feeds: Feed) -> list["Role"]:
        return [child for child in self.children if child.feed in feeds]

    def is_resizable(self) -> bool:
        is_coordinator = self.feed != Feed.POOL and bool(self.fed_by(Feed.ROUND, Feed.POOL))
        return not (self.is_main or is_coordinator or self.feed == Feed.SIMULATOR)

    def is_started_by_main(self) -> bool:
        return not self.is_main and self.feed not in (Feed.POOL, Feed.SIMULATOR)

    def has_link_per_client(self) -> bool:
        """Whether it is a server that polls a connection to each client, or has one queue."""
        return self.feed == Feed.CALL and self.channel in DESCRIPTORS

    def describe(self) -> str:
        notes = [self.feed.value]
        if self.channel != Channel.NONE:
            notes.append(self.channel.value + (f" of {self.capacity}" if self.capacity else ""))
        if self.poll_ms:
            notes.append("polls")
        if self.spins:
            notes.append("spins")
        if self.has_barrier:
            notes.append("barrier")
        names = [each.describe() for each in self.functions]
        text = f"{self.members} {self.name} ({', '.join(notes)}: {', '.join(names)})"
        below = " and ".join(child.describe() for child in self.children)
        if len(self.children) > 1:
            below = f"[{below}]"
        return f"{text} -> {below}" if below else text


@dataclass
class Monitor:
    """A background thread that nothing waits for until it is told to stop."""

    name: str
    function: Function
    period_ms: float
    waits_on_event: bool  # Otherwise it sleeps and checks a flag.


@dataclass
class Plan:
    seed: int
    is_python: bool
    uses_threads: bool
    is_healthy: bool  # It keeps both cores full of useful work from start to end.
    root: Role
    monitor: Monitor | None = None
    items: int = 0

    def roles(self) -> list[Role]:
        return list(self.root.walk())

    def parent(self, role: Role) -> Role:
        return next(each for each in self.roles() if role in each.children)

    def units_per_item(self, role: Role) -> int:
        """How many items or pieces the role handles for each item of the root."""
        return 1 if role is self.root else role.width * self.units_per_item(self.parent(role))

    def functions(self) -> list[Function]:
        of_roles = [function for role in self.roles() for function in role.functions]
        return of_roles + ([self.monitor.function] if self.monitor else [])

    def mendable_rules(self) -> list[str]:
        """Those whose advice the job can be told to take."""
        functions = self.functions()
        holds_gil = any(each.cpu_ms and not each.releases_gil for each in functions)
        applies = {
            "gil": self.is_python and self.uses_threads and holds_gil,
            "lock-contention": any(each.is_locked for each in functions),
            "polling": any(role.poll_ms or role.spins for role in self.roles()),
        }
        applies |= {each.waste.value: True for each in functions if each.waste}
        return [rule for rule, does in applies.items() if does]

    def describe(self) -> str:
        language = "Python" if self.is_python else "C++"
        kind = "threads" if self.uses_threads else "processes"
        health = ", healthy" if self.is_healthy else ""
        monitor = f", and a {self.monitor.name}" if self.monitor else ""
        return f"{language} {kind}{health}: {self.root.describe()}{monitor}"
