"""Estimates times from a plan, to size the job and choose the questions. No score uses them."""

from collections.abc import Callable

from .plan import CORES, Feed, Function, Plan, Role

# Both are rough. The bounds below leave out queueing, and the wait to take the GIL back.
QUEUEING = 1.1
PYTHON_MESSAGE_MS = 0.1

Cost = Callable[[Role, Function], float]


def busy_ms(function: Function) -> float:
    return (function.cpu_ms + function.sleep_ms) / function.every


def subtree_ms(role: Role, cost: Cost) -> float:
    own_ms = sum(cost(role, function) / function.every for function in role.functions)
    return own_ms + sum(child.width * subtree_ms(child, cost) for child in role.children)


def latency_ms(plan: Plan, role: Role) -> float:
    """How long one item occupies one member."""
    total_ms = sum(busy_ms(function) for function in role.functions)
    total_ms += PYTHON_MESSAGE_MS if plan.is_python else 0
    total_ms += sum(latency_ms(plan, child) for child in role.fed_by(Feed.CALL, Feed.SIMULATOR))
    if role.feed != Feed.POOL:
        for child in role.fed_by(Feed.ROUND, Feed.POOL):
            total_ms += child.width * period_ms(plan, child)
    return total_ms


def period_ms(plan: Plan, role: Role) -> float:
    """The least time between items that the members, the cores, the lock and the GIL allow."""

    def holding_gil_ms(owner: Role, function: Function) -> float:
        shares_gil = plan.is_python and plan.uses_threads and owner.feed != Feed.SIMULATOR
        return function.cpu_ms if shares_gil and not function.releases_gil else 0

    return max(
        latency_ms(plan, role) / role.members,
        subtree_ms(role, lambda _, each: each.cpu_ms) / CORES,
        subtree_ms(role, lambda _, each: (each.cpu_ms + each.sleep_ms) * each.is_locked),
        subtree_ms(role, holding_gil_ms),
        *(child.width * period_ms(plan, child) for child in role.children),
    )


def item_ms(plan: Plan) -> float:
    """The wall time that each item adds to the job."""
    return QUEUEING * period_ms(plan, plan.root)


def total_ms_by_function(plan: Plan) -> dict[str, float]:
    """CPU time and sleeps, summed over all calls."""
    totals = {
        function.name: plan.items * plan.units_per_item(role) * busy_ms(function)
        for role in plan.roles()
        for function in role.functions
    }
    if plan.monitor:
        calls = plan.items * item_ms(plan) / plan.monitor.period_ms
        totals[plan.monitor.function.name] = calls * busy_ms(plan.monitor.function)
    return totals
