#include "report/render/role_wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "catalog/python.h"

namespace perfwrap::render {
namespace {

// A curve has ended where all that follows gains less than this share.
constexpr double kCurveEndGain = 0.05;

std::string where_text(const Where& place) {
  std::string file = place.file;
  if (!file.empty() && place.line > 0) file += fmt::format(":{}", place.line);
  if (place.function.empty()) return file;
  if (place.function == catalog::kTopLevel)
    return file.empty() ? "the top level" : "the top level of " + file;
  const std::string function = without_parameters(place.function);
  return file.empty() ? function : fmt::format("{} ({})", function, file);
}

std::string pace_sentence(Where place) {
  const bool names_role = place.function == place.role;
  if (names_role) place.function.clear();
  const std::string text = where_text(place);
  if (text.empty()) return "Sets the pace.";
  return fmt::format("Sets the pace, {} {}.", names_role ? "at" : "in", text);
}

std::string awaited_text(const db::RoleGraph& graph, int role, const db::RoleGraph::Edge& edge) {
  if (edge.waits_for == kNone) return "something that was not seen";
  if (edge.waits_for == role) return "its other members";
  return graph.roles[edge.waits_for].name;
}

}  // namespace

std::vector<int> shown_roles(const db::RoleGraph& graph) {
  constexpr int kMostRoles = 16;
  const int shown = std::min(count_of(graph.roles), kMostRoles);
  std::vector<int> roles;
  roles.reserve(shown);
  for (int role = 0; role < shown; ++role) roles.push_back(role);
  if (graph.limiting >= shown) roles.back() = graph.limiting;
  return roles;
}

std::vector<RoleWait> waits_of(const db::RoleGraph::Role& role) {
  constexpr double kNoticeableShare = 0.05;
  std::vector<RoleWait> waits;
  if (!(role.alive_s > 0)) return waits;
  for (const db::RoleGraph::Edge& edge : role.edges) {
    const auto known = std::ranges::find_if(
        waits, [&](const RoleWait& each) { return each.longest->waits_for == edge.waits_for; });
    RoleWait& sum = known != waits.end() ? *known : waits.emplace_back(RoleWait{&edge});
    // Times that were scaled up from bursts may add up to a little more than the whole.
    sum.share = std::min(sum.share + edge.waited_s / role.alive_s, 1.0);
    ++sum.edges;
  }
  std::erase_if(waits, [](const RoleWait& each) { return !(each.share >= kNoticeableShare); });
  std::ranges::stable_sort(waits, std::greater(), &RoleWait::share);
  return waits;
}

std::string role_label(const db::RoleGraph::Role& role) {
  return role.members > 1 ? fmt::format("{} x {}", role.members, role.name) : role.name;
}

std::string role_state(const db::RoleGraph& graph, int role) {
  const db::RoleGraph::Role& own = graph.roles[role];
  const std::vector<RoleWait> waits = waits_of(own);
  const char* mark = role == graph.limiting                         ? "sets the pace, "
                     : own.is_background                            ? "in the background, "
                     : !waits.empty() && waits[0].longest->for_room ? "ahead, "
                                                                    : "";
  return fmt::format("{}busy {}", mark, percent_text(own.busy_s, own.alive_s));
}

std::string through_text(std::string_view through) {
  using Words = std::pair<std::string_view, const char*>;
  constexpr auto kWays = std::to_array<Words>({{"pipe", "through a pipe"},
                                               {"socket", "through a socket"},
                                               {"semaphore", "at a semaphore"},
                                               {"condition", "at a condition variable"},
                                               {"barrier", "at a barrier"},
                                               {"lock", "at a lock"},
                                               {"join", "at a join"},
                                               {"polling", "by polling"},
                                               {"spinning", "by spinning"},
                                               {"device", "on the GPUs"},
                                               {"mpi", "through MPI"}});
  for (const Words& way : kWays) {
    if (way.first == through) return way.second;
  }
  return "";
}

std::string wait_sentence(const db::RoleGraph& graph, int role, const RoleWait& wait) {
  const db::RoleGraph::Edge& edge = *wait.longest;
  const std::string share = percent_text(wait.share, 1);
  const std::string awaited = awaited_text(graph, role, edge);
  std::string text =
      edge.for_room
          ? fmt::format("Is ahead: waits {} of its time for {} to make room", share, awaited)
          : fmt::format("Waits {} of its time for {}", share, awaited);
  if (edge.inferred) text += " (inferred)";
  Strings how;
  if (const std::string way = through_text(edge.through); !way.empty()) how.push_back(way);
  if (const std::string place = where_text(edge.place); !place.empty())
    how.push_back("in " + place);
  if (!how.empty()) text += (wait.edges > 1 ? ", mostly " : ", ") + join(how, " ");
  return text + ".";
}

std::string role_sentences(const db::RoleGraph& graph, int role) {
  const db::RoleGraph::Role& own = graph.roles[role];
  Strings sentences;
  if (role == graph.limiting) sentences.push_back(pace_sentence(graph.pace_place));
  if (own.is_background) sentences.emplace_back("Runs in the background.");
  if (const std::vector<RoleWait> waits = waits_of(own); !waits.empty())
    sentences.push_back(wait_sentence(graph, role, waits[0]));
  return join(sentences, " ");
}

std::vector<const db::RoleGraph::Curve*> shown_curves(const db::RoleGraph& graph) {
  std::vector<const db::RoleGraph::Curve*> curves;
  for (const db::RoleGraph::Curve& curve : graph.curves) {
    if (curve.points.size() > 1) curves.push_back(&curve);
  }
  return curves;
}

std::optional<size_t> curve_end(const db::RoleGraph::Curve& curve) {
  std::optional<size_t> end;
  double best_later = 0;
  for (size_t at = curve.points.size(); at-- > 1;) {
    best_later = std::max(best_later, curve.points[at].speedup);
    if (best_later < (1 + kCurveEndGain) * curve.points[at - 1].speedup) end = at - 1;
  }
  return end;
}

std::string curve_title(const db::RoleGraph& graph, const db::RoleGraph::Curve& curve) {
  if (curve.role == kNone) return "CPUs on each node";
  const db::RoleGraph::Role& role = graph.roles[curve.role];
  const bool is_plural_word = role.place.file.empty() && role.name.ends_with('s');
  return (is_plural_word ? "Number of " : "Members of ") + role.name;
}

std::string curve_sentences(const db::RoleGraph& graph, const db::RoleGraph::Curve& curve) {
  constexpr size_t kMostPoints = 5;
  const std::optional<size_t> end = curve_end(curve);
  // A curve that is flat from its start still shows one step.
  const size_t last = std::max<size_t>(end.value_or(curve.points.size() - 1), 1);
  const size_t steps = std::min(last, kMostPoints - 1);
  Strings points;
  for (size_t step = 0; step <= steps; ++step) {
    const db::RoleGraph::Curve::Point& point = curve.points[step * last / steps];
    points.push_back(fmt::format("{} with {}", factor_text(point.speedup), point.count));
  }
  const std::string ending =
      end ? fmt::format("It levels off at {}.", curve.points[*end].count) : "It is still rising.";
  return fmt::format("{}: {}. {}", curve_title(graph, curve), join(points, ", "), ending);
}

std::optional<double> replay_miss(const db::Report& report) {
  if (!report.graph.replayed_s) return std::nullopt;
  const double wall_s = report.run.wall_s;
  return wall_s > 0 ? (*report.graph.replayed_s - wall_s) / wall_s : 0;
}

std::string replay_sentences(const db::Report& report) {
  const std::optional<double> miss = replay_miss(report);
  if (!miss) return "";
  const std::string by = percent_text(std::abs(*miss), 1);
  std::string text = fmt::format(
      "Predictions come from a replay of the run. With nothing changed it takes {}, {} measured.",
      duration_text(*report.graph.replayed_s),
      by == "0%" ? std::string("as") : by + (*miss > 0 ? " more than" : " less than"));
  if (const std::string timed = percent_text(report.graph.timed_share, 1); timed != "100%")
    text += fmt::format(" Who waited for whom is known for {} of that time.", timed);
  return text;
}

}  // namespace perfwrap::render
