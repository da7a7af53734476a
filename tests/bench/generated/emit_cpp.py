"""Turns a plan into job.cpp, which uses the library in cpp_runtime.py."""

from . import cpp_waste
from .plan import Channel, Feed, Function, Monitor, Plan, Role


def block(head: str, body: list[str]) -> list[str]:
    return [f"{head} {{", *(f"  {line}" for line in body), "}"]


def count(role: Role) -> str:
    return f"{role.name}_count"


def repeat(times: str, statement: str) -> list[str]:
    return [f"for (int each = 0; each < {times}; ++each) {statement}"]


def own_frame(signature: str, body: list[str]) -> list[str]:
    """A function that stays on the stack: never inlined or cloned, and with no tail call."""
    return block(f"[[gnu::noipa]] void {signature}", [*body, 'asm volatile("");'])


def define(function: Function) -> list[str]:
    arguments = f'"{function.name}", item, {function.salt}, {function.spread}'
    body = [f"double factor = cost_factor({arguments});"]
    if function.cpu_ms:
        body.append(f"burn({function.cpu_ms * (1 - function.waste_share):g} * factor);")
    if function.waste:
        waste_ms = function.cpu_ms * function.waste_share
        body.append(f"{function.waste.name.lower()}({waste_ms:g} * factor);")
    if function.sleep_ms:
        body.append(f"sleep_ms({function.sleep_ms} * factor);")
    return own_frame(f"{function.name}(long item)", body)


def call(functions: list[Function]) -> list[str]:
    lines = []
    for function in functions:
        step = [f"{function.name}(item);"]
        if function.is_locked:
            step = ["if (locks) acquire(lock);", *step, "if (locks) release(lock);"]
        if function.every > 1:
            step = block(f"if (item % {function.every} == 0)", step)
        lines += step
    return lines


def monitor_loop(monitor: Monitor) -> list[str]:
    step = f"{monitor.function.name}(0);"
    if monitor.waits_on_event:
        loop = block(f"while (!wait_for_stop({monitor.period_ms}))", [step])
    else:
        loop = block("while (!is_stopping())", [step, f"sleep_ms({monitor.period_ms});"])
    return own_frame(f"run_{monitor.name}(int)", loop)


def wait_for(child: Role) -> list[str]:
    """The parent's side of a call or a round."""
    name = child.name
    if child.feed == Feed.SIMULATOR:
        return [f"{name}.end->put({{item}});", f"{name}.end->get();"]
    if child.channel == Channel.BARRIER:
        return [f"arrive_and_wait({name}_barrier);"] * 2
    if child.feed == Feed.ROUND:
        end = f"{name}_links[each].parent"
        deal = repeat(count(child), f"{end}->put({{item}});")
        return deal + repeat(count(child), f"{end}->get();")
    link = f"{name}_links[member]" if child.has_link_per_client() else f"{name}_link"
    return [f"{link}.parent->put({{item, member}});", f"{name}_links[member].parent->get();"]


def handle_item(role: Role) -> list[str]:
    lines = call(role.functions[:1])
    for child in role.fed_by(Feed.CALL, Feed.ROUND, Feed.SIMULATOR):
        lines += wait_for(child)
    lines += call(role.functions[1:])
    return lines + [f"{each.name}_link.parent->put({{item}});" for each in role.fed_by(Feed.STREAM)]


def source_loop(role: Role, body: list[str]) -> list[str]:
    if role.has_barrier:
        step = ["long item = first + member;", *block("if (item < items)", body)]
        step.append(f"arrive_and_wait({role.name}_barrier);")
        return block(f"for (long first = 0; first < items; first += {count(role)})", step)
    if role.shares_counter:
        return block("for (long item; (item = take_item(counter)) < items;)", body)
    return block(f"for (long item = member; item < items; item += {count(role)})", body)


def stop(role: Role, parent: Role) -> list[str]:
    """What the main thread does once the role's parent has ended."""
    if role.channel == Channel.BARRIER:
        return []
    if role.feed == Feed.ROUND or role.has_link_per_client():
        links = count(role if role.feed == Feed.ROUND else parent)
        return repeat(links, f"{role.name}_links[each].parent->put({{STOP}});")
    return repeat(count(role), f"{role.name}_link.parent->put({{STOP}});")


def new_link(role: Role, parent: Role) -> str:
    if role.channel == Channel.QUEUE:
        return f"queue_link({role.capacity})"
    if role.channel == Channel.SEMAPHORE:
        return f"semaphore_link({role.capacity})"
    if role.channel == Channel.PIPE:
        return f"pipe_link({role.message_bytes})"
    is_shared = f"{count(parent)} * {count(role)} > 1" if role.feed == Feed.STREAM else "false"
    return f"socket_link({role.message_bytes}, {is_shared})"


class Emitter:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.is_shared = "false" if plan.uses_threads else "true"
        self.roles = [role for role in plan.roles() if role.feed != Feed.SIMULATOR]
        # main() sets the globals, so that a simulator's process does not make them again.
        self.declarations: list[str] = []
        self.setup: list[str] = []
        self.add_globals()

    def add_global(self, kind: str, name: str, value: str) -> None:
        self.declarations.append(f"static {kind} {name};")
        self.setup.append(f"{name} = {value};")

    def add_channels(self, role: Role) -> None:
        name = role.name
        if role.has_barrier or role.channel == Channel.BARRIER:
            parties = count(role) if role.has_barrier else f"{count(role)} + 1"
            barrier = f"new_barrier({parties}, {self.is_shared})"
            self.add_global("Barrier*", f"{name}_barrier", barrier)
        elif role.feed != Feed.SOURCE:
            parent = self.plan.parent(role)
            link = new_link(role, parent)
            if role.spins:
                link = f"spinning_link({link})"
            if role.feed != Feed.ROUND and not role.has_link_per_client():
                self.add_global("Link", f"{name}_link", link)
            if role.feed != Feed.STREAM:
                links = count(role if role.feed == Feed.ROUND else parent)
                self.add_global("Link*", f"{name}_links", f"new Link[{links}]")
                self.setup += repeat(links, f"{name}_links[each] = {link};")

    def add_globals(self) -> None:
        self.add_global("long", "items", f"item_count({self.plan.items})")
        for role in self.roles:
            self.add_global("int", count(role), f'member_count("{role.name}", {role.members})')
            self.add_channels(role)
        if any(function.is_locked for function in self.plan.functions()):
            self.add_global("Lock*", "lock", f"new_lock({self.is_shared})")
            self.add_global("bool", "locks", '!is_mended("lock-contention")')
        if self.plan.root.shares_counter:
            self.add_global("Counter*", "counter", "new_counter()")

    def round_loop(self, role: Role, body: list[str]) -> list[str]:
        first, end = f"turn * {role.width} + member", f"(turn + 1) * {role.width}"
        share = block(f"for (long item = {first}; item < {end}; item += {count(role)})", body)
        if role.channel == Channel.BARRIER:
            wait = f"arrive_and_wait({role.name}_barrier);"
            turns = f"items * {self.plan.units_per_item(self.plan.parent(role))}"
            return block(f"for (long turn = 0; turn < {turns}; ++turn)", [wait, *share, wait])
        head = "for (long turn; (turn = end->get().item) != STOP;)"
        loop = block(head, [*share, "end->put({turn});"])
        return [f"End* end = {role.name}_links[member].child;", *loop]

    def loop(self, role: Role) -> list[str]:
        body = handle_item(role)
        reply = "end->put({item});"
        if role.feed == Feed.SOURCE:
            return source_loop(role, body)
        if role.feed == Feed.ROUND:
            return self.round_loop(role, body)
        if role.feed == Feed.SIMULATOR:
            loop = block("for (long item; (item = end->get().item) != STOP;)", [*body, reply])
            return [f"End* end = standard_streams({role.message_bytes});", *loop]
        if role.has_link_per_client():
            clients = count(self.plan.parent(role))
            return [
                f"Requests requests({role.name}_links, {clients}, member, {count(role)});",
                *block("for (long item; End* end = requests.next(item);)", [*body, reply]),
            ]
        if role.feed == Feed.CALL:
            body.append(f"{role.name}_links[sender].child->put({{item}});")
        get = f"poll({role.poll_ms})" if role.poll_ms else "get()"
        take = [f"auto [item, sender] = {role.name}_link.child->{get};", "if (item == STOP) break;"]
        return block("while (true)", take + body)

    def entry(self, role: Role) -> list[str]:
        simulators = role.fed_by(Feed.SIMULATOR)
        before = [
            f'Subprocess {each.name} = start_subprocess("{each.name}", {each.message_bytes});'
            for each in simulators
        ]
        after = [f"stop_subprocess({each.name});" for each in simulators]
        return own_frame(f"run_{role.name}(int member)", before + self.loop(role) + after)

    def main(self) -> list[str]:
        lines = []
        for role in self.plan.roles():
            if role.feed == Feed.SIMULATOR:
                head = f'if (is_subprocess(argc, argv, "{role.name}"))'
                lines += block(head, [f"run_{role.name}(0);", "return 0;"])
        functions = " ".join(function.name for function in self.plan.functions())
        resizable = " ".join(role.name for role in self.roles if role.is_resizable())
        lines += [f'check_settings(" {functions} ", " {resizable} ");', *self.setup]
        start = "start_threads" if self.plan.uses_threads else "start_processes"
        started = [role for role in self.roles if role.is_started_by_main()]
        for role in started:
            lines.append(f"Group* {role.name} = {start}(run_{role.name}, {count(role)});")
        monitor = self.plan.monitor
        if monitor:
            lines.append(f"Group* {monitor.name} = start_threads(run_{monitor.name}, 1);")
        if self.plan.root.is_main:
            lines.append(f"run_{self.plan.root.name}(0);")
        for role in started:
            if role.feed != Feed.SOURCE:
                lines += stop(role, self.plan.parent(role))
            lines.append(f"join({role.name});")
        if monitor:
            lines += ["request_stop();", f"join({monitor.name});"]
        return block("int main(int argc, char** argv)", lines)

    def job(self) -> str:
        parts = [
            [f"// Seed {self.plan.seed}. {self.plan.describe()}", '#include "runtime.h"'],
            [cpp_waste.SOURCE] if any(each.waste for each in self.plan.functions()) else [],
            self.declarations,
            *(define(function) for function in self.plan.functions()),
            *([monitor_loop(self.plan.monitor)] if self.plan.monitor else []),
            *(self.entry(role) for role in self.plan.roles()),
            self.main(),
        ]
        return "\n\n".join("\n".join(part) for part in parts) + "\n"


def cpp_source(plan: Plan) -> str:
    return Emitter(plan).job()
