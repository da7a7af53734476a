"""Draws a plan from a seed. Any change to the order of the draws changes every seed's job."""

import math
import random

from .estimate import item_ms, total_ms_by_function
from .plan import CORES, Channel, Feed, Function, Monitor, Plan, Role, Waste

# Starting and draining the job bring it to about 1.5 s.
STEADY_MS = 1300
HEALTHY_SHARE = 1 / 6
WASTEFUL_SHARE = 0.4  # Of the others.

WORKERS = {
    "actor": ["simulate", "choose_action", "collect_rollout"],
    "explorer": ["play_episode", "expand_tree", "score_leaf"],
    "loader": ["read_shard", "parse_record", "augment"],
    "solver": ["integrate", "compute_forces", "update_mesh"],
    "sampler": ["draw_sample", "propose_move", "weigh_particle"],
}
STAGES = {
    "encoder": ["encode", "normalize", "stack_frames"],
    "learner": ["learn", "compute_gradients", "update_weights"],
    "evaluator": ["evaluate", "estimate_value", "rank_policies"],
    "recorder": ["serialize", "store_episode", "save_checkpoint"],
    "renderer": ["render", "shade_frame", "resize_image"],
}
SERVERS = {
    "predictor": ["infer", "embed_state", "decode_action"],
    "replay": ["insert_transition", "sample_batch", "update_priorities"],
    "tracker": ["merge_update", "average_models", "publish_weights"],
}
SIMULATORS = {
    "physics": ["step_world", "detect_collisions", "solve_contacts"],
    "emulator": ["run_frame", "read_sensors", "draw_screen"],
    "traffic": ["move_vehicles", "plan_routes", "switch_signals"],
}
NAMES = {
    Feed.SOURCE: WORKERS | STAGES,
    Feed.STREAM: STAGES,
    Feed.CALL: SERVERS,
    Feed.ROUND: WORKERS,
    Feed.POOL: WORKERS,
    Feed.SIMULATOR: SIMULATORS,
}
MONITORS = [("logger", "write_log"), ("monitor", "gather_metrics")]


class Drawer:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.seed = seed
        self.is_python = self.chance(0.5)
        self.uses_threads = self.chance(0.5)
        self.is_healthy = self.chance(HEALTHY_SHARE)
        self.taken_names: set[str] = set()

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return round(math.exp(self.random.uniform(math.log(low), math.log(high))), 2)

    def function(self, name: str) -> Function:
        function = Function(name, cpu_ms=self.log_uniform(0.3, 15))
        if not self.is_healthy and self.chance(0.3):
            function.sleep_ms = self.log_uniform(0.5, 12)
            if self.chance(0.4):
                function.cpu_ms = 0
        function.spread = self.random.choice([0, 0, 0.3, 0.8])
        function.salt = self.random.randrange(1 << 20)
        if self.is_python and self.uses_threads:
            function.releases_gil = self.is_healthy or self.chance(0.5)
        return function

    def role(self, feed: Feed, members: int) -> Role:
        name = self.random.choice([each for each in NAMES[feed] if each not in self.taken_names])
        self.taken_names.add(name)
        names = self.random.sample(NAMES[feed][name], 2 if self.chance(0.4) else 1)
        role = Role(name, feed, members, [self.function(each) for each in names])
        if len(role.functions) == 2 and self.chance(0.25):
            role.functions[1].every = self.random.choice([3, 5, 7])
        return role

    def root(self) -> Role:
        # A healthy job has at least CORES members in every role, and no sleep, lock, barrier or
        # round. A member then blocks only while others work in its place. The shared counter
        # makes the members end together.
        if self.is_healthy:
            root = self.role(Feed.SOURCE, self.random.randint(CORES + 1, 4))
            root.shares_counter = True
            return root
        root = self.role(Feed.SOURCE, self.random.choice([1, 1, 1, 2, 3, 4]))
        if root.members == 1:
            root.is_main = self.chance(0.7)
        elif self.chance(0.3):
            root.has_barrier = True
        else:
            root.shares_counter = self.chance(0.4)
        return root

    def feed_weights(self, parent: Role) -> dict[Feed, int]:
        """The kinds of child that the parent can still have, and how likely each is."""
        if parent.feed == Feed.SIMULATOR:
            return {}
        if parent.feed == Feed.POOL:
            return {} if parent.children else {Feed.POOL: 1}
        weights = {Feed.STREAM: 5, Feed.CALL: 3 if parent.members > 1 else 1, Feed.SIMULATOR: 1}
        if parent.members == 1 and not parent.fed_by(Feed.ROUND, Feed.POOL):
            weights[Feed.ROUND] = 4
            if self.is_python:
                weights[Feed.POOL] = 5
        return weights

    def channel(self, feed: Feed) -> Channel:
        if feed == Feed.SIMULATOR:
            return Channel.PIPE
        if feed == Feed.POOL:
            return self.random.choice([Channel.POOL, Channel.FUTURES])
        choices = [Channel.PIPE, Channel.UNIX]
        if self.is_python:
            choices += [Channel.TCP] + [Channel.QUEUE] * (5 if self.uses_threads else 3)
            choices += [] if self.uses_threads else [Channel.PIPE]
        else:
            choices += [Channel.SEMAPHORE] + [Channel.QUEUE] * (3 if self.uses_threads else 0)
        if feed == Feed.ROUND:
            choices += [Channel.BARRIER] * 2
        return self.random.choice(choices)

    def members(self, feed: Feed, parent: Role) -> int:
        if feed == Feed.SIMULATOR:
            return parent.members
        if self.is_healthy:
            return self.random.randint(CORES, parent.members if feed == Feed.CALL else 4)
        if feed in (Feed.ROUND, Feed.POOL):
            return self.random.randint(2, 4)
        if feed == Feed.CALL:
            return min(parent.members, self.random.choice([1, 1, 2]))
        return self.random.choice([1, 1, 1, 2, 3, 4])

    def child(self, parent: Role) -> Role:
        weights = self.feed_weights(parent)
        feed = self.random.choices(list(weights), list(weights.values()))[0]
        role = self.role(feed, self.members(feed, parent))
        role.channel = self.channel(feed)
        role.message_bytes = self.random.choice([64, 1024, 4096])
        if feed == Feed.STREAM and role.channel in (Channel.QUEUE, Channel.SEMAPHORE):
            role.capacity = self.random.choice([0, 0, 1, 2, 4, 16])
        if feed == Feed.ROUND:
            role.width = role.members * self.random.randint(1, 2)
        if feed == Feed.POOL and parent.feed != Feed.POOL:
            role.width = self.random.randint(4, 16)
        can_poll = feed in (Feed.STREAM, Feed.CALL) and not role.has_link_per_client()
        if can_poll and not self.is_healthy and self.chance(0.2):
            role.poll_ms = self.log_uniform(0.5, 10)
        return role

    def add_lock(self, root: Role) -> None:
        roles = [role for role in root.walk() if role.feed != Feed.SIMULATOR]
        self.random.shuffle(roles)
        is_contended = roles[0].members > 1 and self.chance(0.6)
        holders = roles[: 1 if is_contended else 2]
        if sum(role.members for role in holders) > 1:
            for role in holders:
                role.functions[-1].is_locked = True

    def add_waste(self, plan: Plan) -> None:
        """A stage that spins, or else waste in the largest function that can have that kind."""
        stages = [each for each in plan.roles() if each.feed == Feed.STREAM and not each.poll_ms]
        if not plan.is_python and stages and self.chance(0.3):
            self.random.choice(stages).spins = True
            return
        busy = [each for role in plan.roles() for each in role.functions if each.cpu_ms]
        pools = [each for each in plan.roles() if each.members > 1 and each.feed != Feed.SIMULATOR]
        side_by_side = [each for role in pools for each in role.functions if not each.is_locked]
        side_by_side = [each for each in side_by_side if each.cpu_ms]
        kinds = [Waste.FRESH_ARRAYS, Waste.LOG_LINES]
        if not plan.is_python and plan.uses_threads and side_by_side:
            busy, kinds = side_by_side, [Waste.SHARED_COUNTER, Waste.SHARED_RAND]
        if not busy:
            return
        totals_ms = total_ms_by_function(plan)
        function = max(busy, key=lambda each: totals_ms[each.name])
        function.waste = self.random.choice(kinds)
        function.waste_share = round(self.random.uniform(0.5, 0.9), 2)

    def monitor(self) -> Monitor:
        name, function_name = self.random.choice(MONITORS)
        waits_on_event = self.chance(0.6)
        # One that sleeps delays the job's end by up to a period, so its period is short.
        period_ms = self.log_uniform(20, 200) if waits_on_event else self.log_uniform(15, 25)
        return Monitor(name, Function(function_name, cpu_ms=0.3), period_ms, waits_on_event)

    def plan(self) -> Plan:
        root = self.root()
        newest = root
        for _ in range(self.random.randint(1, 3)):
            parents = [role for role in root.walk() if self.feed_weights(role)]
            makes_chain = newest in parents and self.chance(0.7)
            parent = newest if makes_chain else self.random.choice(parents)
            newest = self.child(parent)
            parent.children.append(newest)
        if not self.is_healthy and self.chance(0.25):
            self.add_lock(root)
        plan = Plan(self.seed, self.is_python, self.uses_threads, self.is_healthy, root)
        if self.chance(0.25):
            plan.monitor = self.monitor()
        plan.items = max(1, round(STEADY_MS / item_ms(plan)))
        if not self.is_healthy and self.chance(WASTEFUL_SHARE):
            self.add_waste(plan)
        return plan


def draw_plan(seed: int) -> Plan:
    return Drawer(seed).plan()
