// The terminal's forms of compare, verify and sweep.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/inside_text.h"
#include "report/render/terminal.h"
#include "report/render/text.h"
#include "report/render/waterfall.h"
#include "report/render/wording.h"

namespace perfwrap::render {
namespace {

std::string paragraphs(const Strings& texts) {
  std::string out = texts.empty() ? "" : "\n";
  for (const std::string& text : texts) out += paragraph("", text);
  return out;
}

std::string change_text(double speedup) {
  return speedup >= 1 ? factor_text(speedup) + " faster" : factor_text(1 / speedup) + " slower";
}

std::string needs_text(const Fix& fix) {
  if (fix.needs == Needs::Code) return "needs a change of code";
  if (fix.needs == Needs::Administrator) return "needs an administrator";
  return "needs a change to where or how the job runs";
}

std::string outcome_text(const compare::Verification& verification, const Finding& finding,
                         const compare::Measurement& measured) {
  const std::string_view outcome = verification.outcome();
  const char* inside = finding.basis == Basis::UpperBound
                           ? "The gain is within that bound, which does not confirm the cause. "
                           : "The gain is as predicted. ";
  const std::string gain = outcome == "inside"  ? inside
                           : outcome == "below" ? "The gain is less than predicted. "
                           : outcome == "above" ? "The gain is more than predicted. "
                                                : "";
  return fmt::format("{}The second run {} {} finding.", gain,
                     measured.is_still_found ? "still has the" : "has no", finding.rule);
}

}  // namespace

std::string comparison_text(const compare::Comparison& comparison) {
  std::string out = paragraph("perfwrap: ", headline(comparison)) + "\n";
  for (const Waterfall::Step& step : waterfall_of(comparison).steps) {
    if (step.kind == Waterfall::kTotal) continue;
    const std::string lead = fmt::format("{:>12}  {}", step.amount, on_terminal(step.name));
    out += step.reason.empty() ? lead + "\n" : paragraph(fmt::format("{:<33}", lead), step.reason);
  }
  if (!comparison.functions.empty())
    out += "\nThe functions whose CPU time changed most, from A to B:\n";
  for (const compare::FunctionChange& each : comparison.functions) {
    out += paragraph(
        fmt::format("{:>12} to {:<10} ", duration_text(each.a_s), duration_text(each.b_s)),
        function_text(each.function));
  }
  if (!comparison.setup.empty()) out += "\nWhat differs in the set-up:\n";
  for (const compare::SetupDifference& each : comparison.setup) {
    out += paragraph(fmt::format("  {:<16} A: ", each.name), each.a) +
           paragraph(fmt::format("  {:<16} B: ", ""), each.b);
  }
  return out + paragraphs(comparison.warnings);
}

std::string proposal_text(const compare::Verification& verification) {
  if (!verification.finding)
    return "perfwrap: the run has no finding, so there is no fix to try.\n";
  const Finding& finding = *verification.finding;
  std::string out = paragraph("perfwrap: ", finding.summary.plain() + " [" + finding.rule + "]") +
                    "\n" + paragraph("Fix: ", finding.fix.advice.plain());
  if (!verification.included.empty())
    out +=
        paragraph("     ", "The command also fixes " + join(verification.included, " and ") + ".");
  return out;
}

std::string verification_text(const compare::Verification& verification) {
  if (!verification.finding) return proposal_text(verification);
  const Finding& finding = *verification.finding;
  constexpr std::string_view kRow = "  {:<10} {:<28} {}\n";
  std::string out = verification.command_line.empty()
                        ? proposal_text(verification)
                        : "perfwrap: tried the fix for " + on_terminal(finding.rule) + ".\n";
  const std::string lines = verification.command_line.empty()
                                ? paste_lines(4, finding.fix)
                                : shell_lines(4, verification.command_line);
  out += lines.empty() ? "\n" : "\n" + lines + "\n";
  if (const auto& gain = verification.predicted) {
    out += fmt::format(kRow, "predicted", range_text(*gain, finding.basis),
                       finding.basis == Basis::UpperBound
                           ? "an upper bound"
                           : "most likely " + factor_text(gain->expected));
  }
  if (const auto& measured = verification.measured) {
    out += verification.predicted
               ? fmt::format(kRow, "measured", change_text(measured->speedup()),
                             fmt::format("{}, then {}", duration_text(measured->before_s),
                                         duration_text(measured->after_s)))
               : "  The job now runs to its end, in " + duration_text(measured->after_s) + ".\n";
    out += "\n" +
           paragraph(
               "", outcome_text(verification, finding, *measured) +
                       (measured->by_marks
                            ? " Both times are for the first run's work, by its marks or its steps."
                            : ""));
  } else if (!finding.fix.is_runnable() && !verification.has_second_run) {
    out += "\n" + paragraph("", "This fix " + needs_text(finding.fix) +
                                    ", so perfwrap cannot run it. Once it is made, record the job "
                                    "again, and name the new run with --against.");
  }
  return out + paragraphs(verification.warnings);
}

std::string sweep_text(const compare::Sweep& sweep) {
  constexpr int kCurveWidth = 17;
  const Table table = points_table(sweep);
  const auto line = [&](const Strings& cells) {
    std::string text;
    for (size_t i = 0; i < cells.size(); ++i)
      text += fmt::format("{:>{}}", cells[i], i == 1 ? 13 : table.header[i].size() + 2);
    return text;
  };
  double most = 0;
  for (const compare::SweepPoint& point : sweep.points) most = std::max(most, point.speedup);
  std::string out = paragraph("perfwrap: ", headline(sweep)) + "\n" + line(table.header) + "\n";
  for (size_t i = 0; i < table.rows.size(); ++i) {
    const std::string bar =
        most > 0 ? bar_cells(std::lround(kCurveWidth * sweep.points[i].speedup / most)) : "";
    out += line(table.rows[i]) + (bar.empty() ? "" : "  " + bar) + "\n";
  }
  if (const std::string limit = limit_text(sweep); !limit.empty())
    out += "\n" + paragraph("", limit);
  return out + paragraphs(caveats(sweep));
}

}  // namespace perfwrap::render
