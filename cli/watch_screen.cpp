#include "cli/watch_screen.h"

#include "base/figures.h"
#include "report/render/json_values.h"
#include "report/render/pace_text.h"
#include "report/render/terminal.h"
#include "report/render/wording.h"

namespace perfwrap::cli {
namespace {

using render::Ink;
using render::inked;
using render::paragraph;

double elapsed_s(const LiveJob& job) {
  return to_seconds(job.run().reached_ns() - job.run().launch().start_epoch_ns);
}

// Over the last few seconds, or as many as some steps take.
double latest_per_s(const LiveJob& job, const Glance& glance, const model::Steps& steps) {
  constexpr double kLeastS = 2, kLeastSteps = 8;
  const int64_t length_ns =
      std::min<int64_t>(std::llround(1e9 * std::max(kLeastS, kLeastSteps / steps.per_s())),
                        glance.model.recording.wall_ns - steps.curve.span().start_ns);
  const int64_t end_ns = job.run().reached_ns();
  return glance.steps_per_s(end_ns - length_ns, end_ns).value_or(0);
}

// The one that a role waits for most, if that is a good part of its time.
RoleId awaited_by(const model::Model& model, RoleId role) {
  const auto edge = std::ranges::find(model.waiting.edges, role, &model::RoleEdge::role);
  return edge != model.waiting.edges.end() && 10 * edge->seconds > model.roles.list[role].alive_s
             ? edge->waits_for
             : RoleId();
}

std::string pace_lines(const LiveJob& job, const Glance& glance, Screen screen) {
  const model::Model& model = glance.model;
  if (!model.steps) return paragraph("Pace: ", "no steps were found in that time.", screen.columns);
  const model::Steps& steps = *model.steps;
  std::string text = fmt::format("{} steps a second now, and {} on average.",
                                 render::rate_text(latest_per_s(job, glance, steps)),
                                 render::rate_text(steps.per_s()));
  for (const model::StepPhase& phase : steps.phases) {
    if (phase.is_stall)
      text += fmt::format(" They stop for `{}` {} of the time.",
                          without_parameters(model.recording.frames[phase.frame].qualified_name()),
                          percent_text(phase.seconds, to_seconds(steps.steady.length_ns())));
  }
  const size_t bars =
      std::min(screen.columns - 10, static_cast<size_t>(steps.per_s() * model.wall_s() / 2) + 1);
  const int64_t bar_ns = model.recording.wall_ns / static_cast<int64_t>(bars);
  std::vector<double> rates;
  for (int64_t at = 0; at < static_cast<int64_t>(bars); ++at)
    rates.push_back(steps.curve.steps_in({at * bar_ns, (at + 1) * bar_ns}));
  return paragraph("Pace: ", text, screen.columns) + "      " +
         inked(render::bar_line(rates, bars), Ink::Green, screen.colour) + " now\n";
}

std::string role_lines(const Glance& glance, Screen screen) {
  constexpr size_t kMostRoles = 6, kBarColumns = 10, kWideEnough = 60;
  const model::Model& model = glance.model;
  const auto label_of = [&](RoleId role) {
    const model::JobRole& own = model.roles.list[role];
    return own.size() > 1 ? fmt::format("{} x {}", own.size(), own.name) : own.name;
  };
  const auto shown =
      std::span(model.waiting.flow).first(std::min(model.waiting.flow.size(), kMostRoles));
  size_t columns = 2;
  for (const RoleId role : shown)
    columns = std::max(columns, render::columns_of(render::on_terminal(label_of(role))));
  columns = std::min(columns, screen.columns / 3);
  std::string out;
  for (const RoleId role : shown) {
    const model::JobRole& own = model.roles.list[role];
    const double busy = std::clamp(own.busy_s / own.alive_s, 0.0, 1.0);
    const int64_t filled = std::lround(busy * kBarColumns);
    const std::string bar =
        screen.columns < kWideEnough
            ? ""
            : render::bar_cells(filled) + render::bar_cells(kBarColumns - filled, false) + " ";
    const RoleId awaited = awaited_by(model, role);
    const std::string state = role == glance.limiting ? ", sets the pace"
                              : awaited == role       ? ", wait for each other"
                              : awaited != kNone ? ", waits for " + model.roles.list[awaited].name
                                                 : "";
    const std::string lead = fmt::format(
        "  {} {}{:>4} busy", render::cell_of(label_of(role), columns), bar, percent_text(busy, 1));
    const size_t used = 12 + columns + (bar.empty() ? 0 : kBarColumns + 1);
    const std::string rest = render::on_terminal(state);
    out += lead + (render::columns_of(rest) + used <= screen.columns ? rest : "") + "\n";
  }
  if (shown.size() < model.waiting.flow.size())
    out += fmt::format("  and {} more\n", model.waiting.flow.size() - shown.size());
  return out;
}

std::string verdict_lines(const std::string& run, const Glance& glance, Screen screen) {
  const Verdict& verdict = glance.verdict;
  if (verdict.findings.empty())
    return paragraph("",
                     verdict.judged > 0 ? "Nothing worth fixing was found in that time."
                                        : "Nothing can be judged yet.",
                     screen.columns);
  std::string out;
  for (size_t at = 0; at < verdict.findings.size(); ++at) {
    const Finding& finding = verdict.findings[at];
    out += inked(paragraph(fmt::format("{}. ", at + 1),
                           finding.summary.plain() + " [" + finding.rule + "]", screen.columns),
                 Ink::Bold, screen.colour);
    if (finding.speedup)
      out += inked(paragraph("   Gain: ", render::range_text(*finding.speedup, finding.basis) + ".",
                             screen.columns),
                   Ink::Green, screen.colour);
    out +=
        finding.rule == "binding"
            ? paragraph(
                  "   Fix:  ", "Without a restart: perfwrap rebind " + render::shell_word(run),
                  screen.columns)
            : paragraph(
                  "   Fix:  ",
                  std::string(trim(finding.fix.advice.plain() + " " + finding.fix.paste.plain())),
                  screen.columns);
  }
  return out;
}

}  // namespace

std::string watch_text(const std::string& run, const LiveJob& job, const Glance* glance,
                       Screen screen) {
  std::string text = fmt::format("{} has run for {}.", run, duration_text(elapsed_s(job)));
  if (glance == nullptr || glance->model.workers.list.empty())
    return paragraph("perfwrap: ", text + " No worker has been seen yet.", screen.columns);
  const model::Model& model = glance->model;
  text += fmt::format(" In the last {}, {} kept {:.1f} of {} busy.", duration_text(model.wall_s()),
                      model::workers_text(model.workers, count_of(model.workers.list)),
                      model.cpu_s() / model.wall_s(), count_text(model.cpus(), "CPU"));
  std::string all = inked(paragraph("", text, screen.columns), Ink::Bold, screen.colour) + "\n" +
                    pace_lines(job, *glance, screen) + "\n" + role_lines(*glance, screen) + "\n" +
                    verdict_lines(run, *glance, screen);
  const std::vector<std::string_view> lines = lines_of(all);
  if (lines.size() < screen.rows) return all;
  return all.substr(0, lines[screen.rows - 2].data() - all.data()) + "...\n";
}

std::string watch_json(const LiveJob& job, const Glance* glance) {
  using render::Json;
  Json json = {{"schema", render::kSchema},
               {"elapsed_s", elapsed_s(job)},
               {"window_s", glance != nullptr ? glance->model.wall_s() : 0},
               {"pace", nullptr},
               {"roles", Json::array()},
               {"findings", Json::array()}};
  if (glance == nullptr) return render::dump(json, -1) + "\n";
  const model::Model& model = glance->model;
  if (const auto& steps = model.steps) {
    json["pace"] = {{"steps_per_s", steps->per_s()},
                    {"latest_per_s", latest_per_s(job, *glance, *steps)},
                    {"source", steps->are_marked ? "marks" : "inferred"}};
  }
  for (const RoleId role : model.waiting.flow) {
    const model::JobRole& own = model.roles.list[role];
    json["roles"].push_back({{"name", own.name},
                             {"members", own.size()},
                             {"busy", own.busy_s / own.alive_s},
                             {"sets_pace", role == glance->limiting}});
  }
  for (const Finding& finding : glance->verdict.findings) {
    json["findings"].push_back({{"rule", finding.rule},
                                {"summary", finding.summary.plain()},
                                {"speedup", render::speedup_json(finding.speedup)}});
  }
  return render::dump(json, -1) + "\n";
}

}  // namespace perfwrap::cli
