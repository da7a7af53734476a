"""Turns a plan into job.py, with one more script for each simulator."""

from pathlib import Path

from .plan import DESCRIPTORS, Channel, Feed, Function, Monitor, Plan, Role

RUNTIME = Path(__file__).parent / "python_runtime"


def block(head: str, body: list[str]) -> list[str]:
    return [f"{head}:", *(f"    {line}" for line in body)]


def source(parts: list[list[str]]) -> str:
    return "\n\n\n".join("\n".join(part) for part in parts if part) + "\n"


def count(role: Role) -> str:
    return f"{role.name.upper()}_COUNT"


def define(function: Function) -> list[str]:
    arguments = f"{function.name!r}, item, {function.salt}, {function.spread}"
    body = [f"factor = work.cost_factor({arguments})"]
    if function.cpu_ms:
        burn = "burn_without_gil" if function.releases_gil else "burn"
        body.append(f"work.{burn}({function.cpu_ms * (1 - function.waste_share):g} * factor)")
    if function.waste:
        waste_ms = function.cpu_ms * function.waste_share
        body.append(f"work.{function.waste.name.lower()}({waste_ms:g} * factor)")
    if function.sleep_ms:
        body.append(f"time.sleep({function.sleep_ms} / 1000 * factor)")
    return block(f"def {function.name}(item)", body)


def call(functions: list[Function]) -> list[str]:
    lines = []
    for function in functions:
        step = [f"{function.name}(item)"]
        if function.is_locked:
            step = block("with lock", step)
        if function.every > 1:
            step = block(f"if item % {function.every} == 0", step)
        lines += step
    return lines


def simulator_script(role: Role) -> str:
    body = ["item = int(line)", *call(role.functions), "print(item, flush=True)"]
    return source(
        [
            ["import sys", "import time", "", "import work"],
            *(define(function) for function in role.functions),
            block("def main()", block("for line in sys.stdin", body)),
            ["main()"],
        ]
    )


def monitor_loop(monitor: Monitor) -> list[str]:
    period_s = f"{monitor.period_ms} / 1000"
    step = f"{monitor.function.name}(0)"
    if monitor.waits_on_event:
        loop = block(f"while not stopping.wait({period_s})", [step])
    else:
        loop = block("while not stopping.is_set()", [step, f"time.sleep({period_s})"])
    return block(f"def run_{monitor.name}(stopping)", loop)


def wait_for(child: Role) -> list[str]:
    """The parent's side of a call, a round or a map."""
    name = child.name
    if child.feed == Feed.SIMULATOR:
        return [f"print(item, file={name}.stdin, flush=True)", f"int({name}.stdout.readline())"]
    if child.feed == Feed.POOL:
        results = f"range(item * {child.width}, (item + 1) * {child.width})"
        for pool in child.walk():
            method = "imap_unordered" if pool.channel == Channel.POOL else "map"
            results = f"{pool.name}.{method}({pool.name}_task, {results})"
        return [f"list({results})"]
    if child.channel == Channel.BARRIER:
        return [f"{name}_barrier.wait()"] * 2
    if child.feed == Feed.ROUND:
        each = f"for link in {name}_links"
        return block(each, ["link.parent.put(item)"]) + block(each, ["link.parent.get()"])
    link = f"{name}_links[member]" if child.has_link_per_client() else f"{name}_link"
    return [f"{link}.parent.put(item, member)", f"{name}_links[member].parent.get()"]


def handle_item(role: Role) -> list[str]:
    lines = call(role.functions[:1])
    for child in role.fed_by(Feed.CALL, Feed.ROUND, Feed.POOL, Feed.SIMULATOR):
        lines += wait_for(child)
    lines += call(role.functions[1:])
    return lines + [f"{child.name}_link.parent.put(item)" for child in role.fed_by(Feed.STREAM)]


def source_loop(role: Role, body: list[str]) -> list[str]:
    if role.has_barrier:
        step = ["item = first + member", *block("if item < ITEMS", body)]
        step.append(f"{role.name}_barrier.wait()")
        return block(f"for first in range(0, ITEMS, {count(role)})", step)
    if role.shares_counter:
        return block("while (item := take_item()) < ITEMS", body)
    return block(f"for item in range(member, ITEMS, {count(role)})", body)


def stop(role: Role) -> list[str]:
    """What the main thread does once the role's parent has ended."""
    if role.feed == Feed.SOURCE or role.channel == Channel.BARRIER:
        return []
    if role.feed == Feed.ROUND or role.has_link_per_client():
        return block(f"for link in {role.name}_links", ["link.parent.put(links.STOP)"])
    return block(f"for _ in range({count(role)})", [f"{role.name}_link.parent.put(links.STOP)"])


class Emitter:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.module = "threading" if plan.uses_threads else "multiprocessing"
        self.roles = [role for role in plan.roles() if role.feed != Feed.SIMULATOR]

    def imports(self) -> list[str]:
        modules = {"sys", "threading", "time", self.module}
        for role in self.plan.roles():
            if role.feed == Feed.SIMULATOR:
                modules |= {"os", "subprocess"}
            elif role.channel == Channel.PIPE:
                modules.add("multiprocessing")
            elif role.channel == Channel.POOL:
                modules.add("multiprocessing.pool")
            elif role.channel == Channel.FUTURES:
                modules.add("concurrent.futures")
            elif role.channel == Channel.QUEUE:
                modules.add("queue")
            elif role.shares_counter:
                modules.add("itertools")
        imports = [f"import {name}" for name in sorted(modules)]
        return [*imports, "from contextlib import nullcontext", "", "import links", "import work"]

    def new_link(self, role: Role) -> str:
        size = role.message_bytes
        if role.channel == Channel.QUEUE:
            module = "queue" if self.plan.uses_threads else "multiprocessing"
            return f"links.queue_link({module}.Queue, {role.capacity}, {size})"
        if role.channel == Channel.PIPE:
            is_duplex = role.feed != Feed.STREAM
            return f"links.pipe_link(multiprocessing.Pipe({is_duplex}), {size})"
        return f"links.{'tcp' if role.channel == Channel.TCP else 'unix'}_link({size})"

    def channels(self, role: Role) -> list[str]:
        name = role.name
        if role.has_barrier or role.channel == Channel.BARRIER:
            parties = count(role) if role.has_barrier else f"{count(role)} + 1"
            return [f"{name}_barrier = {self.module}.Barrier({parties})"]
        if role.feed in (Feed.SOURCE, Feed.POOL):
            return []
        link = self.new_link(role)
        clients = count(self.plan.parent(role))
        if role.feed == Feed.STREAM:
            if role.channel in DESCRIPTORS:
                link += f".shared({clients}, {count(role)}, {self.module}.Lock)"
            return [f"{name}_link = {link}"]
        if role.feed == Feed.ROUND:
            return [f"{name}_links = [{link} for _ in range({count(role)})]"]
        requests = [] if role.has_link_per_client() else [f"{name}_link = {link}"]
        return [*requests, f"{name}_links = [{link} for _ in range({clients})]"]

    def globals(self) -> list[str]:
        functions = [function.name for function in self.plan.functions()]
        resizable = [role.name for role in self.roles if role.is_resizable()]
        lines = [f"work.check_settings({functions}, {resizable})"]
        if not self.plan.uses_threads:
            lines.append("multiprocessing.set_start_method('fork')")
        lines.append(f"ITEMS = work.item_count({self.plan.items})")
        for role in self.roles:
            lines.append(f"{count(role)} = work.member_count({role.name!r}, {role.members})")
            lines += self.channels(role)
        if any(function.is_locked for function in self.plan.functions()):
            lines.append(f"lock = {self.module}.Lock()")
            lines += block("if work.MENDED == 'lock-contention'", ["lock = nullcontext()"])
        return lines

    def counter(self) -> list[str]:
        if not self.plan.root.shares_counter:
            return []
        if self.plan.uses_threads:
            return ["take_item = itertools.count().__next__"]
        take = block("with taken.get_lock()", ["taken.value += 1", "return taken.value - 1"])
        return ["taken = multiprocessing.Value('q')", "", "", *block("def take_item()", take)]

    def round_loop(self, role: Role, body: list[str]) -> list[str]:
        width = role.width
        pieces = f"range(turn * {width} + member, (turn + 1) * {width}, {count(role)})"
        share = block(f"for item in {pieces}", body)
        if role.channel == Channel.BARRIER:
            wait = f"{role.name}_barrier.wait()"
            turns = f"ITEMS * {self.plan.units_per_item(self.plan.parent(role))}"
            return block(f"for turn in range({turns})", [wait, *share, wait])
        loop = block("while (turn := end.get()[0]) != links.STOP", [*share, "end.put(turn)"])
        return [f"end = {role.name}_links[member].child", *loop]

    def loop(self, role: Role) -> list[str]:
        body = handle_item(role)
        if role.feed == Feed.SOURCE:
            return source_loop(role, body)
        if role.feed == Feed.ROUND:
            return self.round_loop(role, body)
        if role.has_link_per_client():
            requests = f"links.requests({role.name}_links[member :: {count(role)}])"
            return block(f"for item, end in {requests}", [*body, "end.put(item)"])
        if role.feed == Feed.CALL:
            body.append(f"{role.name}_links[sender].child.put(item)")
        get = f"poll({role.poll_ms})" if role.poll_ms else "get()"
        take = [f"item, sender = {role.name}_link.child.{get}"]
        return block("while True", take + block("if item == links.STOP", ["break"]) + body)

    def new_pool(self, role: Role) -> str:
        if role.channel == Channel.POOL:
            kind = "pool.ThreadPool" if self.plan.uses_threads else "Pool"
            return f"multiprocessing.{kind}({count(role)})"
        kind = "Thread" if self.plan.uses_threads else "Process"
        return f"concurrent.futures.{kind}PoolExecutor({count(role)})"

    def entry(self, role: Role) -> list[str]:
        if role.feed == Feed.POOL:
            return block(f"def {role.name}_task(item)", [*call(role.functions), "return item"])
        before, after = [], []
        for pool in (each for child in role.fed_by(Feed.POOL) for each in child.walk()):
            before.append(f"{pool.name} = {self.new_pool(pool)}")
            methods = ["close", "join"] if pool.channel == Channel.POOL else ["shutdown"]
            after += [f"{pool.name}.{method}()" for method in methods]
        for child in role.fed_by(Feed.SIMULATOR):
            before += [
                f"script = os.path.join(os.path.dirname(__file__), '{child.name}.py')",
                f"{child.name} = subprocess.Popen(",
                "    [sys.executable, '-B', script],",
                "    stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,",
                ")",
            ]
            after += [f"{child.name}.stdin.close()", f"{child.name}.wait()"]
        return block(f"def run_{role.name}(member)", before + self.loop(role) + after)

    def start(self) -> list[str]:
        kind = "threading.Thread" if self.plan.uses_threads else "multiprocessing.Process"
        body = [f"members = [{kind}(target=target, args=(each,)) for each in range(count)]"]
        body += block("for member in members", ["member.start()"])
        return block("def start(target, count)", [*body, "return members"])

    def main(self) -> list[str]:
        started = [role for role in self.roles if role.is_started_by_main()]
        lines = [f"{role.name}_members = start(run_{role.name}, {count(role)})" for role in started]
        monitor = self.plan.monitor
        if monitor:
            lines += [
                "stopping = threading.Event()",
                f"{monitor.name} = threading.Thread(target=run_{monitor.name}, args=(stopping,))",
                f"{monitor.name}.start()",
            ]
        if self.plan.root.is_main:
            lines.append(f"run_{self.plan.root.name}(0)")
        for role in started:
            lines += stop(role) + block(f"for member in {role.name}_members", ["member.join()"])
        if monitor:
            lines += ["stopping.set()", f"{monitor.name}.join()"]
        return block("def main()", lines)

    def job(self) -> str:
        monitor = self.plan.monitor
        return source(
            [
                [f"# Seed {self.plan.seed}. {self.plan.describe()}", *self.imports()],
                self.globals(),
                self.counter(),
                *(define(function) for role in self.roles for function in role.functions),
                *([define(monitor.function), monitor_loop(monitor)] if monitor else []),
                *(self.entry(role) for role in self.roles),
                self.start(),
                self.main(),
                block("if __name__ == '__main__'", ["main()"]),
            ]
        )


def python_files(plan: Plan) -> dict[str, str]:
    """The text of each of the job's files, by name."""
    files = {path.name: path.read_text() for path in RUNTIME.glob("*.py")}
    files["job.py"] = Emitter(plan).job()
    for role in plan.roles():
        if role.feed == Feed.SIMULATOR:
            files[f"{role.name}.py"] = simulator_script(role)
    return files
