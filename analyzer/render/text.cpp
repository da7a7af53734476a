#include "analyzer/render/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "analyzer/model/words.h"
#include "analyzer/render/inside_text.h"
#include "analyzer/render/paragraph.h"

namespace perfwrap::render {
namespace {

constexpr int kBarWidth = 32;
constexpr size_t kMostWorkersListed = 16;

std::string bar(const char* label, double part_s, double whole_s, TextStyle style) {
  const auto filled = std::lround(kBarWidth * part_s / whole_s);
  std::string cells;
  for (int i = 0; i < kBarWidth; ++i) {
    cells += style.unicode ? (i < filled ? "█" : "░") : (i < filled ? "#" : ".");
  }
  return fmt::format("  {:<12} {} {:>4}\n", label, cells, percent_text(part_s, whole_s));
}

std::string ledger_bars(const store::Report& report, TextStyle style) {
  const model::Account& ledger = report.ledger;
  const double whole_s = ledger.alive_s();
  if (!(whole_s > 0)) return "";
  std::string out =
      bar("working", ledger.in[model::kWorking] + ledger.in[model::kInKernel], whole_s, style);
  if (ledger.in[model::kInMpi] > 0)
    out += bar("inside MPI", ledger.in[model::kInMpi], whole_s, style);
  if (ledger.in[model::kSpinning] >= whole_s / 200) {
    out += bar("spinning", ledger.in[model::kSpinning], whole_s, style);
    if (report.spinning_inferred) out.insert(out.size() - 1, "  (inferred)");
  }
  if (report.has_queue_times) out += bar("queued", ledger.queue_s(), whole_s, style);
  return out + bar("blocked", ledger.blocked_s(), whole_s, style) + "\n";
}

std::string headline(const store::Report& report) {
  const store::Report::Run& run = report.run;
  std::string text =
      fmt::format("the job ran for {}, and no worker was recorded.", duration_text(run.wall_s));
  if (!report.workers.empty() && run.wall_s > 0) {
    const std::string of = run.cpus == run.cores
                               ? count_text(static_cast<double>(run.cores), "core")
                               : fmt::format("{} hyperthreads ({})", run.cpus,
                                             count_text(static_cast<double>(run.cores), "core"));
    text = fmt::format("{} kept {:.1f} of {} busy for {}.", run.workers, run.cpu_s / run.wall_s, of,
                       duration_text(run.wall_s));
  }
  if (run.exit_status.value_or(0) != 0)
    text += fmt::format(" The job ended with status {}.", *run.exit_status);
  if (!run.complete) text += " The recording is incomplete.";
  return paragraph("perfwrap: ", text) + "\n";
}

std::string gain_text(const Finding& finding) {
  const Speedup& speedup = *finding.speedup;
  const std::string lost = duration_text(finding.lost_s.value_or(0));
  if (finding.basis == "upper_bound")
    return fmt::format("at most {} faster, saving up to {}.", factor_text(speedup.high), lost);
  const std::string low = factor_text(speedup.low);
  const std::string high = factor_text(speedup.high);
  return fmt::format("{} faster, saving about {}{}.", low == high ? low : low + " to " + high, lost,
                     finding.basis == "modelled" ? " (from a model)" : "");
}

std::string finding_text(const std::string& lead, const Finding& finding) {
  const std::string indent(lead.size(), ' ');
  std::string out = paragraph(lead, finding.summary + " [" + finding.rule + "]");
  if (!finding.evidence.empty()) out += paragraph(indent, join(finding.evidence, " "));
  if (finding.speedup) out += paragraph(indent + "Gain: ", gain_text(finding));
  const Fix& fix = finding.fix;
  const bool pastes = !fix.paste.empty() && fix.text.ends_with("\n" + fix.paste);
  out += paragraph(indent + "Fix:  ",
                   pastes ? fix.text.substr(0, fix.text.size() - fix.paste.size() - 1) : fix.text);
  if (pastes) out += indent + "        " + printable(fix.paste) + "\n";
  return out + "\n";
}

std::string workers_table(const store::Report& report) {
  const auto seconds = [](std::optional<double> value) {
    return value ? fmt::format("{:.2f}", *value) : "-";
  };
  constexpr std::string_view kRow = "  {:<15} {:<9} {:<7} {:>9} {:>9} {:>9} {:>9}\n";
  std::string out =
      fmt::format(kRow, "worker", "host", "CPUs", "on CPU s", "queued s", "blocked s", "in MPI s");
  std::string rates;
  for (size_t i = 0; i < std::min(report.workers.size(), kMostWorkersListed); ++i) {
    const store::Report::Worker& worker = report.workers[i];
    out += fmt::format(kRow, printable(worker.name), printable(worker.host),
                       printable(worker.cpus.value_or("-")), seconds(worker.cpu_s),
                       seconds(worker.queue_s), seconds(worker.blocked_s), seconds(worker.mpi_s));
    if (!worker.ipc && !worker.misses_per_1000_instructions) continue;
    constexpr std::string_view kRates = "  {:<15} {:>22} {:>35}\n";
    if (rates.empty())
      rates = fmt::format(kRates, "worker", "instructions a cycle",
                          "cache misses in 1,000 instructions");
    rates += fmt::format(kRates, printable(worker.name), seconds(worker.ipc),
                         seconds(worker.misses_per_1000_instructions));
  }
  if (report.workers.size() > kMostWorkersListed) {
    out += fmt::format("  and {} more: --format json has them all\n",
                       report.workers.size() - kMostWorkersListed);
  }
  return out + "\n" + (rates.empty() ? "" : rates + "\n");
}

std::string not_judged_text(const std::vector<NotJudged>& list) {
  std::map<std::string, Strings> by_reason;
  for (const NotJudged& each : list) by_reason[each.reason].push_back(each.rule);
  std::string out;
  for (const auto& [reason, rules] : by_reason)
    out += paragraph("Not judged: ", join(rules, ", ") + " (" + reason + ").");
  return out;
}

std::string signed_duration(double seconds) {
  return (seconds < 0 ? "-" : "+") + duration_text(std::abs(seconds));
}

}  // namespace

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const char* value = getenv(name);
    if (value != nullptr && *value != 0) return contains(value, "UTF-8") || contains(value, "utf8");
  }
  return false;
}

std::string report_text(const store::Report& report, TextStyle style) {
  const Verdict& verdict = report.verdict;
  std::string out = headline(report) + ledger_bars(report, style) + progress_text(report.inside) +
                    last_calls_text(report.inside);
  for (size_t i = 0; i < verdict.findings.size(); ++i)
    out += finding_text(fmt::format("{}. ", i + 1), verdict.findings[i]);
  if (verdict.findings.empty() && verdict.judged > 0) {
    out += paragraph("", verdict.not_judged.empty()
                             ? "Found nothing worth fixing."
                             : "Found nothing worth fixing in what could be judged.") +
           "\n";
  }
  for (const Finding& note : verdict.notes) out += finding_text("Note: ", note);
  const bool names_the_late =
      std::any_of(verdict.findings.begin(), verdict.findings.end(),
                  [](const Finding& each) { return each.rule == "imbalance"; });
  if (!names_the_late) out += lateness_text(report);
  if (style.with_details && !report.workers.empty())
    out += workers_table(report) + details_text(report);
  out += not_judged_text(verdict.not_judged);
  for (const auto& gap : report.not_measured)
    out += paragraph("Not measured: ", gap.what + " (" + gap.reason + ").");
  return out;
}

std::string comparison_text(const compare::Comparison& comparison) {
  const double difference_s = comparison.difference_s();
  std::string out =
      paragraph("perfwrap: ",
                fmt::format("B ({}, {}) took {} {} than A ({}, {}).", comparison.b_workers,
                            duration_text(comparison.b_s), duration_text(std::abs(difference_s)),
                            difference_s < 0 ? "less" : "longer", comparison.a_workers,
                            duration_text(comparison.a_s)));
  out += "\n";
  const auto row = [](double seconds, const std::string& cause) {
    return fmt::format("{:>12}  {:<19}", signed_duration(seconds), printable(cause));
  };
  for (const compare::Cause& cause : comparison.causes)
    out += paragraph(row(cause.seconds, cause.cause), cause.summary);
  out += fmt::format("{:>12}  unexplained\n", signed_duration(comparison.unexplained_s));
  if (!comparison.warnings.empty()) out += "\n" + paragraph("", join(comparison.warnings, " "));
  return out;
}

}  // namespace perfwrap::render
