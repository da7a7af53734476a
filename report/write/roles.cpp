// The roles, who waited for whom, and what the replay made of that.
#include "analyzer/rules/role_words.h"
#include "report/db/texts.h"
#include "report/write/write.h"

namespace perfwrap::db {
namespace {

// The ledger takes all sleep for work, as that of a simulator may be.
double slept_in_polls_s(const model::Model& model, RoleId role) {
  double polled_s = 0;
  for (const model::RoleEdge& edge : model.waiting.edges)
    polled_s += edge.role == role && edge.through == model::Through::Polling ? edge.seconds : 0;
  double asleep_s = 0;
  for (const ThreadId thread : model.roles.list[role].members)
    asleep_s += model.ledger.threads[thread].in[model::kAsleep];
  return std::min(polled_s, asleep_s);
}

// Rows that the viewer can draw at once. A report with less detail has fewer.
constexpr size_t kMostWaits = 20'000, kMostPathLinks = 2'000;

// The ids of report.db follow the flow of work.
class RoleIds {
 public:
  explicit RoleIds(const model::Model& model) : ids_(model.roles.list.size()) {
    for (int id = 0; id < count_of(model.waiting.flow); ++id) ids_[model.waiting.flow[id]] = id;
  }
  [[nodiscard]] RoleId of(RoleId role) const { return role != kNone ? ids_[role] : kNone; }

 private:
  ById<RoleId, int> ids_;
};

void write_role_rows(const Database& database, const model::Model& model, const RoleIds& ids) {
  struct Totals {
    double cpu_s = 0;
    std::optional<int64_t> waits, wakes;
  };
  ById<RoleId, Totals> totals(model.roles.list.size());
  Inserter<row::RoleThreads> threads(database);
  for (ThreadId thread = 0; thread < count_of(model.recording.threads); ++thread) {
    const RoleId role = model.roles.of[thread];
    if (role == kNone) continue;
    threads.add(
        {.thread = thread, .role = ids.of(role), .is_member = model.roles.is_member[thread]});
    Totals& own = totals[role];
    own.cpu_s += model.ledger.threads[thread].cpu_s();
    if (const ThreadWaits& calls = model.recording.threads[thread].waits; calls.is_recorded) {
      own.waits = own.waits.value_or(0) + calls.waits;
      own.wakes = own.wakes.value_or(0) + calls.wakes;
    }
  }
  Inserter<row::Roles> roles(database);
  for (const RoleId id : model.waiting.flow) {
    const model::JobRole& role = model.roles.list[id];
    roles.add({.id = ids.of(id),
               .name = role.name,
               .members = role.size(),
               .file = unless_empty(role.place.file),
               .line = if_positive(role.place.line),
               .alive_s = role.alive_s,
               .busy_s = role.busy_s - slept_in_polls_s(model, id),
               .cpu_s = totals[id].cpu_s,
               .waits = totals[id].waits,
               .wakes = totals[id].wakes,
               .is_background = model.is_in_background(id)});
  }
  Inserter<row::WaitEdges> edges(database);
  for (const model::RoleEdge& edge : model.waiting.edges) {
    const Where where =
        rules::where_of(model, edge.role, model::hottest_in_stacks(model, edge.stacks));
    edges.add({.role = ids.of(edge.role),
               .waits_for = ids.of(edge.waits_for),
               .through = model::kThroughNames[static_cast<size_t>(edge.through)],
               .for_room = edge.for_room,
               .inferred = edge.is_inferred,
               .waited_s = edge.seconds,
               .function = unless_empty(where.function),
               .file = unless_empty(where.file),
               .line = if_positive(where.line)});
  }
}

void write_single_waits(const Database& database, const model::Model& model, size_t most) {
  std::vector<std::pair<ThreadId, const model::Wait*>> waits;
  for (ThreadId thread = 0; thread < count_of(model.graph.threads); ++thread) {
    for (const model::Wait& wait : model.graph.threads[thread].waits) {
      if (model.roles.is_member[thread] &&
          (wait.is_for_others() || wait.kind == model::Wait::kOutside))
        waits.emplace_back(thread, &wait);
    }
  }
  std::ranges::stable_sort(waits, std::greater(),
                           [](const auto& each) { return each.second->length_ns(); });
  waits.resize(std::min(waits.size(), most));
  Inserter<row::Waits> rows(database);
  for (const auto& [thread, wait] : waits) {
    const model::Moment waker = wait->is_for_others()
                                    ? model::member_behind(model.roles, model.graph, *wait)
                                    : model::Moment{};
    rows.add({.thread = thread,
              .start_s = to_seconds(wait->start_ns),
              .end_s = to_seconds(wait->end_ns),
              .through = model::kThroughNames[static_cast<size_t>(wait->through)],
              .waker = waker.thread,
              .woken_s = only_if(waker.thread != kNone, to_seconds(waker.time_ns)),
              .inferred = wait->is_inferred});
  }
}

// Neighbours in time stay together, so that a view of them is whole.
void write_messages(const Database& database, const model::Model& model, size_t most) {
  constexpr size_t kStretches = 16;
  std::vector<model::Message> messages = model.graph.messages;
  std::ranges::stable_sort(messages, {},
                           [](const model::Message& each) { return each.sent.time_ns; });
  Inserter<row::MpiMessages> rows(database);
  for (size_t i = 0; i < messages.size(); ++i) {
    if (i * kStretches % messages.size() >= most) continue;
    const auto& [sent, received] = messages[i];
    rows.add({.sender = sent.thread,
              .receiver = received.thread,
              .sent_s = to_seconds(sent.time_ns),
              .received_s = to_seconds(received.time_ns)});
  }
}

void write_regions(const Database& database, const model::Model& model, const RoleIds& ids) {
  Inserter<row::OpenmpRegions> rows(database);
  for (const model::TeamRegions& teams : model.openmp) {
    for (const model::Region& region : teams.regions) {
      const bool is_outside =
          region.work_s == 0 && region.place.function.empty() && region.place.file.empty();
      rows.add({.role = ids.of(teams.role),
                .function = only_if(!is_outside, region.place.function),
                .file = unless_empty(region.place.file),
                .line = if_positive(region.place.line),
                .threads = teams.threads,
                .wall_s = region.wall_s(),
                .serial_s = region.serial_s,
                .work_s = region.work_s,
                .locks_s = region.locks_s,
                .fork_join_s = region.fork_join_s,
                .imbalance_s = region.imbalance_s});
    }
  }
}

void write_critical_path(const Database& database, const Analysis& analysis, size_t most) {
  std::vector<model::PathLink> path;
  model::replay(analysis.baseline.trace, &path);
  const int64_t shortest_ns = analysis.model.recording.wall_ns / static_cast<int64_t>(most);
  std::vector<std::pair<ThreadId, TimeSpan>> links;
  for (const model::PathLink& link : path) {
    if (!link.part->part->is_burst || link.lane->thread == kNone || !link.step->takes_time())
      continue;
    const TimeSpan span{links.empty() ? link.step->start_ns
                                      : std::max(link.step->start_ns, links.back().second.end_ns),
                        link.step->end_ns};
    if (span.length_ns() <= 0) continue;
    auto* last = !links.empty() && span.start_ns - links.back().second.end_ns < shortest_ns
                     ? &links.back()
                     : nullptr;
    if (last != nullptr && last->second.length_ns() < std::min(shortest_ns, span.length_ns()))
      last->first = link.lane->thread;
    if (last != nullptr &&
        (last->first == link.lane->thread || last->second.length_ns() < shortest_ns)) {
      last->second.end_ns = span.end_ns;
    } else {
      links.emplace_back(link.lane->thread, span);
    }
  }
  Inserter<row::CriticalPath> rows(database);
  for (const auto& [thread, span] : links)
    rows.add(
        {.thread = thread, .start_s = to_seconds(span.start_ns), .end_s = to_seconds(span.end_ns)});
}

}  // namespace

void write_roles(const Database& database, const Analysis& analysis, const Detail& detail) {
  const model::Model& model = analysis.model;
  const RoleIds ids(model);
  write_role_rows(database, model, ids);
  write_regions(database, model, ids);
  write_messages(database, model, std::min(kMostWaits, detail.most_rows));
  if (analysis.verdict.judged == 0) return;
  write_single_waits(database, model, std::min(kMostWaits, detail.most_rows));
  write_critical_path(database, analysis, std::min(kMostPathLinks, detail.most_rows));
  const RoleId role = analysis.paces.empty() ? RoleId() : analysis.paces[0].role;
  const Where where =
      role != kNone ? rules::where_of(model, role, analysis.paces[0].spot) : Where{};
  Inserter<row::Replay>(database).add(
      {.replayed_s = only_if(model.timed_share() > 0, analysis.baseline.replayed_s),
       .timed_share = model.timed_share(),
       .role = ids.of(role),
       .function = unless_empty(where.function),
       .file = unless_empty(where.file),
       .line = if_positive(where.line),
       .summary = unless_empty(TextWriter(database).add(analysis.pace_summary)),
       .comes_first = role != kNone && analysis.verdict.pace_comes_first});
  Inserter<row::Scaling> scaling(database);
  for (const auto& [of, curve] : analysis.scaling) {
    for (const auto& [count, speedup] : curve)
      scaling.add({.role = ids.of(of), .count = count, .speedup = speedup});
  }
}

}  // namespace perfwrap::db
