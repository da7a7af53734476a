#include "report/render/pace_text.h"

#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "base/figures.h"
#include "report/render/inside_text.h"
#include "report/render/terminal.h"

namespace perfwrap::render {
namespace {

// "`train` (ppo.py:213)"
std::string phase_name(const db::Row& phase) {
  const std::string place = std::string(base_name(phase.text("file"))) +
                            (phase.has("line") ? fmt::format(":{:.0f}", phase.number("line")) : "");
  return fmt::format("`{}`{}", phase.text("function"), phase.has("file") ? " (" + place + ")" : "");
}

Strings phase_sentences(const db::Rows& phases, double steady_s) {
  Strings sentences;
  for (const db::Row& phase : phases) {
    const std::string share = percent_text(phase.number("time_s"), steady_s);
    const double count = std::max(phase.number("count"), 1.0);
    sentences.push_back(
        phase.number("is_stall") == 0
            ? fmt::format("The steps themselves, in {}, take {}.", phase_name(phase), share)
            : fmt::format("{} {} for {}, {} each time and {} in all.",
                          sentences.empty() ? "They stop" : "And", count_text(count, "time"),
                          phase_name(phase), duration_text(phase.number("time_s") / count), share));
  }
  return sentences;
}

std::string whose_text(const db::Row& pace) {
  if (pace.text("source") == "marks") return "by the program's marks";
  if (pace.has("mpi_function"))
    return "counted by the rounds of its calls of " + pace.text("mpi_function");
  return fmt::format("counted by the rounds in which {} deals with the others",
                     pace.has("role") ? "`" + pace.text("role") + "`" : "the main thread");
}

}  // namespace

std::string rate_text(double per_s) {
  return per_s >= 100 ? fmt::format("{:.0f}", per_s) : fmt::format("{:.3g}", per_s);
}

std::string bar_line(std::span<const double> rates, size_t columns) {
  static constexpr std::array kBlocks = {"_", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  static constexpr std::array kLetters = {"_", ".", ".", ":", ":", "+", "+", "#", "#"};
  columns = std::min(columns, rates.size());
  std::vector<double> means;
  for (size_t at = 0; at < columns; ++at) {
    const size_t first = at * rates.size() / columns;
    const auto own = rates.subspan(first, (at + 1) * rates.size() / columns - first);
    means.push_back(std::reduce(own.begin(), own.end()) / count_of(own));
  }
  std::string line;
  for (const double mean : means) {
    const double share = mean > 0 && std::isfinite(mean) ? mean / std::ranges::max(means) : 0;
    const auto height = static_cast<size_t>(share > 0 ? std::max(std::lround(8 * share), 1L) : 0);
    line += (locale_is_utf8() ? kBlocks : kLetters)[height];
  }
  return line;
}

std::string pace_sentences(const db::Report& report) {
  if (!report.inside.pace) return "";
  const db::Row& pace = *report.inside.pace;
  const double steady_s = pace.number("end_s") - pace.number("start_s");
  Strings sentences = {fmt::format(
      "{} steps a second, {}. There were {}, in {}{}.", rate_text(pace.number("steps_per_s")),
      whose_text(pace), amount_text(pace.number("steps")), duration_text(steady_s),
      !report.run.attached_pid && pace.number("start_s") > report.run.wall_s / 100
          ? " after a start-up of " + duration_text(pace.number("start_s"))
          : "")};
  if (pace.has("shift_s")) {
    sentences.push_back(fmt::format(
        "After {} the pace changes at once, from {} to {}: either the steps are of two kinds, or "
        "something happened to the job then.",
        duration_text(pace.number("shift_s")), rate_text(pace.number("before_per_s")),
        rate_text(pace.number("after_per_s"))));
  }
  for (std::string& each : phase_sentences(report.inside.pace_phases, steady_s))
    sentences.push_back(std::move(each));
  return join(sentences, " ");
}

std::string rebinding_sentences(const db::Inside& inside) {
  Strings sentences;
  for (const db::Row& row : inside.rebindings) {
    const std::string when = duration_text(row.number("time_s"));
    const std::string action = row.text("action");
    sentences.push_back(action == "tried"
                            ? fmt::format("After {} perfwrap rebind widened the masks of {}.", when,
                                          count_text(row.number("threads"), "thread"))
                        : action == "kept" ? "It kept them."
                                           : fmt::format("It put them back after {}.", when));
  }
  return sentences.empty() ? "" : join(sentences, " ") + " The findings are of the whole run.";
}

std::string pace_text(const db::Report& report, bool says_none) {
  const db::Inside& inside = report.inside;
  std::string out;
  if (inside.pace) {
    constexpr size_t kBars = 60, kLeastBars = 8;
    out = paragraph("Pace: ", pace_sentences(report));
    std::vector<double> rates;
    for (const db::Row& window : inside.pace_windows) rates.push_back(window.number("steps_per_s"));
    if (rates.size() >= kLeastBars) out += "      first " + bar_line(rates, kBars) + " last\n";
  } else if (says_none && report.verdict.judged > 0) {
    out = paragraph("Pace: ", kNoSteps);
  }
  if (!inside.rebindings.empty()) out += paragraph("Changed: ", rebinding_sentences(inside));
  return out.empty() ? out : out + "\n";
}

}  // namespace perfwrap::render
