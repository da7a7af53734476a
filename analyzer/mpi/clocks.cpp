#include "analyzer/mpi/clocks.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analyzer/mpi/errand.h"
#include "analyzer/mpi/matching.h"
#include "base/clock.h"
#include "base/progress.h"

namespace perfwrap::model {
namespace {

constexpr int kParts = 64;
// Any few partners tie an agent to the rest, and all pairs of a large job would fill the memory.
constexpr size_t kEnoughPartners = 4;
// A line through fewer points would follow their noise.
constexpr size_t kLeastPointsForDrift = 6;

// What to add to the second agent's times, to get the first's.
struct Point {
  double time_ns = 0, offset_ns = 0, error_ns = 0;
};

struct Part {
  std::optional<Point> by_collective;
  double narrowest_ns = INFINITY;  // the two calls of that collective together
  double least_ns = -INFINITY, most_ns = INFINITY, time_ns = 0;  // by messages

  // In any order.
  void add(const Part& other) {
    least_ns = std::max(least_ns, other.least_ns);
    most_ns = std::min(most_ns, other.most_ns);
    time_ns = std::max(time_ns, other.time_ns);
    if (!other.by_collective ||
        (by_collective && std::tie(narrowest_ns, by_collective->time_ns) <=
                              std::tie(other.narrowest_ns, other.by_collective->time_ns)))
      return;
    narrowest_ns = other.narrowest_ns;
    by_collective = other.by_collective;
  }
};

using Pair = std::pair<int, int>;

class Comparisons : public MatchListener {
 public:
  Comparisons(const Recording& recording, bool by_messages)
      : recording_(recording), partners_(recording.agents.size()), by_messages_(by_messages) {}

  [[nodiscard]] bool wants_messages() const override { return by_messages_; }

  // The start of each part tells as much, while clocks differ by less than that.
  [[nodiscard]] bool wants_calls_between(int64_t from_ns, int64_t to_ns) const override {
    const int64_t part_ns = recording_.wall_ns / kParts + 1;
    return by_messages_ || from_ns % part_ns < std::max(kSecond, part_ns / 8) ||
           from_ns / part_ns != to_ns / part_ns;
  }

  void on_progress(int64_t time_ns) override {
    progress::report(progress::Stage::Clocks, static_cast<double>(time_ns),
                     static_cast<double>(recording_.wall_ns));
  }

  void on_message(const Arrival& send, const Arrival& receive) override {
    const int from = agent_of(send);
    const int to = agent_of(receive);
    const int64_t time_ns = from < to ? receive.end_ns : send.start_ns;
    const auto flight_ns = static_cast<double>(receive.end_ns - send.start_ns);
    Part part{.time_ns = static_cast<double>(time_ns)};
    (from < to ? part.least_ns : part.most_ns) = from < to ? -flight_ns : flight_ns;
    add(std::minmax(from, to), time_ns, part);
  }

  // A rank that lost its CPU leaves late, so each agent's first to leave counts, and the collective
  // in which both spent least.
  void on_collective(const CallTraits& traits, std::span<const Arrival> arrivals,
                     int /*root*/) override {
    if (!traits.synchronises) return;
    std::map<int, Arrival> spans;  // from an agent's last arrival to its first exit
    for (const Arrival& each : arrivals) {
      if (!each.has_data && traits.function->shape != mpi::Shape::Barrier) return;
      Arrival& span = spans.try_emplace(agent_of(each), each).first->second;
      span.start_ns = std::max(span.start_ns, each.start_ns);
      span.end_ns = std::min(span.end_ns, each.end_ns);
    }
    // What the collective itself takes, and so how far apart ranks may leave it.
    double cost_ns = INFINITY;
    for (const auto& [agent, span] : spans)
      cost_ns = std::min(cost_ns, std::abs(static_cast<double>(span.end_ns - span.start_ns)));
    const auto& [first_agent, first] = *spans.begin();
    for (const auto& [agent, span] : spans) {
      const Point point{static_cast<double>(span.end_ns),
                        static_cast<double>(first.end_ns - span.end_ns), cost_ns};
      add({first_agent, agent}, span.end_ns,
          {point,
           static_cast<double>(span.end_ns - span.start_ns + first.end_ns - first.start_ns)});
    }
  }

  void compare(const Communicators& communicators) {
    send_errand({by_messages_ ? Errand::kClocksByMessages : Errand::kClocksByCollectives},
                recording_, communicators);
    match_calls(recording_, communicators, *this);
    if (recording_.crew == nullptr) return;
    for (const std::string& helpers : recording_.crew->gather(packed(parts))) {
      for (const auto& [pair, theirs] : WireReader(helpers).take<decltype(parts)>()) {
        if (!admit(pair)) continue;
        for (int at = 0; at < kParts; ++at) parts[pair][at].add(theirs[at]);
      }
    }
  }

  std::map<Pair, std::array<Part, kParts>> parts;

 private:
  [[nodiscard]] int agent_of(const Arrival& arrival) const {
    return recording_.processes[arrival.process].agent;
  }

  // Each agent keeps its partners with the lowest numbers, whichever come first.
  bool admit(Pair pair) {
    for (const auto& [agent, partner] : {pair, Pair(pair.second, pair.first)}) {
      std::set<int>& own = partners_[agent];
      if (own.size() == kEnoughPartners && partner > *own.rbegin()) continue;
      own.insert(partner);
      if (own.size() <= kEnoughPartners) continue;
      const int dropped = own.extract(std::prev(own.end())).value();
      if (!partners_[dropped].contains(agent)) parts.erase(std::minmax(agent, dropped));
    }
    return partners_[pair.first].contains(pair.second) ||
           partners_[pair.second].contains(pair.first);
  }

  void add(Pair pair, int64_t time_ns, const Part& part) {
    if (pair.first == pair.second || !admit(pair)) return;
    const int64_t at = time_ns / (std::max<int64_t>(recording_.wall_ns, 0) / kParts + 1);
    parts[pair][std::clamp<int64_t>(at, 0, kParts - 1)].add(part);
  }

  const Recording& recording_;
  std::vector<std::set<int>> partners_;
  bool by_messages_;
};

struct Line {
  double offset_ns = 0, drift = 0, error_ns = 0;
};

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

template <class Value>
double quantile_of(const std::vector<Point>& points, double share, Value value) {
  std::vector<double> values;
  values.reserve(points.size());
  for (const Point& point : points) values.push_back(value(point));
  return quantile(std::move(values), share);
}

// By medians, which a few disturbed points do not move.
std::optional<Line> fit(const std::array<Part, kParts>& parts) {
  std::vector<Point> points;
  for (const Part& part : parts) {
    const Point by_messages{part.time_ns, (part.least_ns + part.most_ns) / 2,
                            std::abs(part.most_ns - part.least_ns) / 2};
    if (part.by_collective && part.by_collective->error_ns <= by_messages.error_ns) {
      points.push_back(*part.by_collective);
    } else if (std::isfinite(by_messages.error_ns)) {
      points.push_back(by_messages);
    }
  }
  if (points.empty()) return std::nullopt;
  Line line;
  if (points.size() >= kLeastPointsForDrift) {
    std::vector<double> slopes;
    for (size_t i = 0, j = points.size() / 2; j < points.size(); ++i, ++j) {
      slopes.push_back((points[j].offset_ns - points[i].offset_ns) /
                       std::max(points[j].time_ns - points[i].time_ns, 1.0));
    }
    constexpr double kMostDrift = 0.1;
    line.drift = std::clamp(quantile(slopes, 0.5), -kMostDrift, kMostDrift);
  }
  const auto at_start = [&](const Point& point) {
    return point.offset_ns - line.drift * point.time_ns;
  };
  line.offset_ns = quantile_of(points, 0.5, at_start);
  line.error_ns = quantile_of(points, 0.5, [](const Point& point) { return point.error_ns; }) +
                  quantile_of(points, 0.9, [&](const Point& point) {
                    return std::abs(at_start(point) - line.offset_ns);
                  });
  return line;
}

// The line from a's clock to the reference, given b's and that from a to b.
Line through(const Line& a_to_b, const Line& b) {
  return {b.offset_ns + a_to_b.offset_ns * (1 + b.drift), (1 + a_to_b.drift) * (1 + b.drift) - 1,
          a_to_b.error_ns + b.error_ns};
}

Line inverse(const Line& line) {
  return {-line.offset_ns / (1 + line.drift), 1 / (1 + line.drift) - 1, line.error_ns};
}

// From `root` outwards, always by the least error.
std::map<int, Line> reach(const std::vector<std::map<int, Line>>& lines_to, int root) {
  std::map<int, Line> reached;
  std::multimap<double, std::pair<int, Line>> next = {{0, {root, Line{}}}};
  while (!next.empty()) {
    const auto [agent, line] = next.extract(next.begin()).mapped();
    if (!reached.try_emplace(agent, line).second) continue;
    for (const auto& [other, step] : lines_to[agent]) {
      const Line whole = through(step, line);
      next.insert({whole.error_ns, {other, whole}});
    }
  }
  return reached;
}

// For each agent, the lines from others' clocks to its own.
std::vector<std::map<int, Line>> compare_clocks(const Recording& recording, bool by_messages) {
  Comparisons comparisons(recording, by_messages);
  comparisons.compare(Communicators(recording));
  std::vector<std::map<int, Line>> lines_to(recording.agents.size());
  for (const auto& [pair, parts] : comparisons.parts) {
    const auto met = std::ranges::count_if(
        parts, [](const Part& part) { return part.by_collective.has_value(); });
    if (const auto line = by_messages || 2 * met > kParts ? fit(parts) : std::nullopt) {
      lines_to[pair.first][pair.second] = *line;
      lines_to[pair.second][pair.first] = inverse(*line);
    }
  }
  return lines_to;
}

// The launcher's own agent started the run's clock. Without it, the majority is taken to be right.
int choose_reference(const Recording& recording, const std::map<int, Line>& group) {
  std::vector<std::pair<double, int>> by_offset;
  for (const auto& [agent, line] : group) {
    if (recording.agents[agent].local) return agent;
    by_offset.emplace_back(line.offset_ns, agent);
  }
  std::ranges::sort(by_offset);
  return by_offset.size() == 2 ? group.begin()->first : by_offset[by_offset.size() / 2].second;
}

}  // namespace

void compare_clocks_for_leader(const Recording& recording, const Communicators& communicators,
                               bool by_messages) {
  Comparisons(recording, by_messages).compare(communicators);
}

void apply_clocks(Recording& recording) {
  const auto move = [&](AgentId agent, int64_t& time_ns) {
    const Agent::Clock& clock = recording.agents[agent].clock;
    time_ns += clock.offset_ns + std::llround(clock.drift * static_cast<double>(time_ns));
  };
  const auto move_all = [&](AgentId agent, auto& samples) {
    for (auto& sample : samples) move(agent, sample.time_ns);
  };
  const auto move_spans = [&](AgentId agent, auto& spans) {
    for (TimeSpan& span : spans) {
      move(agent, span.start_ns);
      move(agent, span.end_ns);
    }
  };
  std::vector<int> agent_on(recording.nodes.size());  // what belongs to a node follows its last one
  for (AgentId agent = 0; agent < count_of(recording.agents); ++agent) {
    Agent& each = recording.agents[agent];
    agent_on[each.node] = agent;
    move_all(agent, each.rounds);
    move_all(agent, each.rebindings);
    move_spans(agent, each.bursts);
    move_all(agent, each.cpu_samples);
    move_all(agent, each.memory_samples);
    for (auto& [device, samples] : each.network) move_all(agent, samples);
  }
  for (NodeId node = 0; node < count_of(recording.nodes); ++node) {
    for (auto& [name, port] : recording.nodes[node].ports) move_all(agent_on[node], port.samples);
    for (auto& [index, gpu] : recording.nodes[node].gpus) move_all(agent_on[node], gpu.samples);
  }
  for (spool::TcpSocket& socket : recording.sockets) {
    if (socket.process != kNone) move(recording.processes[socket.process].agent, socket.time_ns);
  }
  for (Cgroup& cgroup : recording.cgroups) {
    move_all(agent_on[cgroup.node], cgroup.samples);
    move_all(agent_on[cgroup.node], cgroup.memory_samples);
  }
  for (Process& process : recording.processes) {
    move_all(process.agent, process.programs);
    move_all(process.agent, process.samples);
    move_all(process.agent, process.page_samples);
  }
  for (Thread& thread : recording.threads) {
    const AgentId agent = recording.processes[thread.process].agent;
    move_all(agent, thread.samples);
    move_all(agent, thread.masks);
    move_all(agent, thread.counter_samples);
    move_all(agent, thread.cpu_stacks);
    move_spans(agent, thread.waits.events);
    move_all(agent, thread.waits.counts);
    for (NativeSpan& span : thread.native) move(agent, span.end_ns);
  }
  for (MpiStream& stream : recording.streams) {
    const AgentId agent = recording.process_of(stream.thread).agent;
    move(agent, stream.description.in_call_since_ns);
    stream.blocks.moves.emplace_back(recording.agents[agent].clock.offset_ns,
                                     recording.agents[agent].clock.drift);
  }
  const auto agent_of = [&](const Marker& marker) {
    return marker.process != kNone ? recording.processes[marker.process].agent
                                   : AgentId(agent_on[marker.node]);
  };
  for (Step& step : recording.marks.steps) move(agent_of(step.marker), step.end_ns);
  for (PhaseSpan& span : recording.marks.spans) {
    move(agent_of(span.marker), span.start_ns);
    move(agent_of(span.marker), span.end_ns);
  }
}

Recording align_clocks(Recording recording) {
  std::set<int> with_ranks;
  for (const MpiStream& stream : recording.streams)
    with_ranks.insert(recording.process_of(stream.thread).agent);
  if (with_ranks.size() < 2) return recording;
  // Matching all messages twice takes long, and frequent collectives tell as much.
  constexpr int64_t kManyCalls = 500'000;
  int64_t calls = 0;
  for (const Thread& thread : recording.threads) calls += thread.mpi_calls;
  auto lines_to = compare_clocks(recording, calls < kManyCalls);
  if (calls >= kManyCalls && reach(lines_to, *with_ranks.begin()).size() < with_ranks.size())
    lines_to = compare_clocks(recording, true);
  while (!with_ranks.empty()) {
    const int reference = choose_reference(recording, reach(lines_to, *with_ranks.begin()));
    for (const auto& [agent, line] : reach(lines_to, reference)) {
      recording.agents[agent].clock = {reference, std::llround(line.offset_ns),
                                       std::llround(line.error_ns), line.drift};
      with_ranks.erase(agent);
    }
  }
  apply_clocks(recording);
  return recording;
}

}  // namespace perfwrap::model
