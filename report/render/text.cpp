#include "report/render/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/figures.h"
#include "report/render/inside_text.h"
#include "report/render/pace_text.h"
#include "report/render/roles_text.h"
#include "report/render/terminal.h"
#include "report/render/wording.h"
#include "report/timeline/bands.h"

namespace perfwrap::render {
namespace {

constexpr int kBarWidth = 32;
constexpr double kVisiblyMore = 1.01;
constexpr size_t kMostWorkersListed = 16;
constexpr size_t kWordColumns = 39;  // that the figures of a worker leave

std::string bar(const char* label, Ink ink, double part_s, double whole_s, TextStyle style) {
  const auto filled = std::clamp<int64_t>(std::lround(kBarWidth * part_s / whole_s), 0, kBarWidth);
  return fmt::format("  {:<12} {}{} {:>4}\n", label, inked(bar_cells(filled), ink, style.colour),
                     bar_cells(kBarWidth - filled, false), percent_text(part_s, whole_s));
}

// The small ones share a bar.
std::string overhead_bars(const db::Report& report, double whole_s, TextStyle style) {
  constexpr double kLeastForOwnBar = 0.05;
  std::string out;
  double rest_s = report.ledger.overhead_s;
  for (size_t i = static_cast<size_t>(Activity::Spinning) + 1; i < kActivityLabels.size(); ++i) {
    const double own_s = report.inside.activities.seconds[i];
    if (own_s < kLeastForOwnBar * whole_s) continue;
    out += bar(kActivityLabels[i], Ink::Magenta, own_s, whole_s, style);
    rest_s -= own_s;
  }
  return rest_s >= whole_s / 200 ? out + bar("overhead", Ink::Magenta, rest_s, whole_s, style)
                                 : out;
}

std::string ledger_bars(const db::Report& report, TextStyle style) {
  const model::Account& ledger = report.ledger;
  const double whole_s = ledger.alive_s();
  if (!(whole_s > 0)) return "";
  // A finding's shares are of the whole run, which the workers need not fill.
  constexpr double kWholeRun = 0.9;
  const double run_s = report.run.wall_s * report.run.active_threads;
  std::string out = whole_s >= kWholeRun * run_s
                        ? "The workers' time:\n"
                        : fmt::format("The workers' time (they exist for {} of the run):\n",
                                      percent_text(whole_s, run_s));
  out += bar("working", Ink::Green, model::seconds_in(ledger, model::kWorkingBand), whole_s, style);
  out += overhead_bars(report, whole_s, style);
  if (ledger.in[model::kInMpi] > 0)
    out += bar("inside MPI", Ink::Blue, ledger.in[model::kInMpi], whole_s, style);
  if (ledger.in[model::kSpinning] >= whole_s / 200) {
    out += bar("spinning", Ink::Magenta, ledger.in[model::kSpinning], whole_s, style);
    if (report.spinning_inferred) out.insert(out.size() - 1, "  (inferred)");
  }
  if (report.has_queue_times) out += bar("queued", Ink::Red, ledger.queue_s(), whole_s, style);
  return out + bar("blocked", Ink::Yellow, ledger.blocked_s(), whole_s, style) + "\n";
}

std::string finding_text(const std::string& lead, const Finding& finding, bool colour) {
  const std::string indent(lead.size(), ' ');
  std::string out = inked(paragraph(lead, finding.summary.plain() + " [" + finding.rule + "]"),
                          Ink::Bold, colour);
  if (!finding.evidence.empty()) out += paragraph(indent, join(plain(finding.evidence), " "));
  if (finding.speedup)
    out += inked(paragraph(indent + "Gain: ", gain_text(finding)), Ink::Green, colour);
  return out + paragraph(indent + "Fix:  ", finding.fix.advice.plain()) +
         inked(paste_lines(indent.size() + 8, finding.fix), Ink::Cyan, colour) + "\n";
}

std::string findings_text(const Verdict& verdict, const std::string& opening, bool colour) {
  std::string out = opening.empty() ? "" : paragraph("", opening) + "\n";
  for (size_t i = 0; i < verdict.findings.size(); ++i)
    out += finding_text(fmt::format("{}. ", i + 1), verdict.findings[i], colour);
  for (const Finding& note : verdict.notes) out += finding_text("Note: ", note, colour);
  return out;
}

std::string launches_text(const db::Report& report, bool colour) {
  std::string out;
  for (size_t at = 0; at < report.launches.size(); ++at) {
    const LaunchVerdict& launch = report.launches[at];
    out += inked(paragraph("", launch_text(launch, at + 1)), Ink::Bold, colour) +
           paragraph("  ", shell_command(launch.command)) + "\n" +
           findings_text(launch.verdict, "", colour);
  }
  const std::vector<Finding>& findings = report.verdict.findings;
  if (findings.empty() || !findings[0].speedup) return out;
  return out +
         paragraph(
             "For the whole run: ",
             findings[0].summary.plain() + " Fixing that makes the run " + gain_text(findings[0])) +
         "\n";
}

std::string next_request_text(const db::Report& report) {
  if (!report.request || !report.request->is_of_slurm_job) return "";
  std::string out = paragraph("Next time: ", request_text(*report.request));
  for (const std::string_view line : lines_of(report.request->text))
    out += on_terminal(line) + "\n";
  return out + "\n";
}

std::string workers_table(const db::Report& report) {
  // A figure has eight columns, also after weeks on many threads.
  const auto figure = [](std::optional<double> value) {
    return value ? fmt::format("{:.{}f}", *value, *value < 1e4 ? 2 : 0) : "-";
  };

  const size_t listed = std::min(report.workers.size(), kMostWorkersListed);
  std::array<Strings, 3> words = {Strings{"worker"}, {"host"}, {"CPUs"}};
  for (size_t i = 0; i < listed; ++i) {
    words[0].push_back(report.workers[i].name);
    words[1].push_back(report.workers[i].host);
    words[2].push_back(report.workers[i].cpus.value_or("-"));
  }
  std::array<size_t, 3> widths{};
  for (size_t column = 0; column < words.size(); ++column) {
    for (const std::string& word : words[column])
      widths[column] = std::max(widths[column], columns_of(on_terminal(word)) + 1);
    widths[column] = std::min(widths[column], kWordColumns);
  }
  while (widths[0] + widths[1] + widths[2] > kWordColumns)
    --*std::max_element(widths.rbegin(), widths.rend());
  const auto row = [&](size_t at, const Strings& figures) {
    return fmt::format("  {} {} {} {:>8} {:>8} {:>9}{}\n", cell_of(words[0][at], widths[0]),
                       cell_of(words[1][at], widths[1]), cell_of(words[2][at], widths[2]),
                       figures[0], figures[1], figures[2],
                       report.inside.mpi ? fmt::format(" {:>8}", figures[3]) : "");
  };
  std::string out = row(0, {"on CPU s", "queued s", "blocked s", "in MPI s"});
  bool is_summed = false;
  std::string rates;
  for (size_t i = 0; i < listed; ++i) {
    const db::Report::Worker& worker = report.workers[i];
    out += row(i + 1, {figure(worker.cpu_s), figure(worker.queue_s), figure(worker.blocked_s),
                       figure(worker.mpi_s)});
    const double all_s = worker.cpu_s + worker.queue_s.value_or(0) + worker.blocked_s.value_or(0);
    is_summed = is_summed || all_s > kVisiblyMore * report.run.wall_s;
    if (!worker.ipc && !worker.misses_per_1000_instructions) continue;
    constexpr std::string_view kRates = "  {:<19} {:>21} {:>35}\n";
    if (rates.empty())
      rates = fmt::format(kRates, "worker", "instructions a cycle",
                          "cache misses in 1,000 instructions");
    rates += fmt::format(kRates, cell_of(worker.name, 19), figure(worker.ipc),
                         figure(worker.misses_per_1000_instructions));
  }
  if (report.workers.size() > kMostWorkersListed) {
    out += fmt::format("  and {} more: --format json has them all\n",
                       report.workers.size() - kMostWorkersListed);
  }
  if (is_summed)
    out += "  Each time is summed over the worker's threads, so it can exceed the run's.\n";
  Strings devices;
  for (const db::Report::Worker& worker : report.workers) {
    if (!worker.devices.empty())
      devices.push_back(worker.name + " on " + join(worker.devices, " and "));
  }
  if (!devices.empty())
    out += "\n" + paragraph("  Devices: ", list_text(devices, kMostWorkersListed) + ".");
  return out + "\n" + (rates.empty() ? "" : rates + "\n");
}

}  // namespace

std::string paste_lines(size_t indent, const Fix& fix) {
  const std::string paste = fix.paste.plain();
  if (paste.empty()) return "";
  if (fix.is_runnable() || (fix.needs != Needs::Code && !paste.starts_with('#')))
    return shell_lines(indent, paste);
  // In another language there may be no way to continue a line.
  const std::string line = on_terminal(paste);
  return std::string(std::min(indent, kColumns - std::min(columns_of(line), kColumns)), ' ') +
         line + "\n";
}

std::string report_text(const db::Report& report, TextStyle style) {
  const Verdict& verdict = report.verdict;
  std::string out = inked(paragraph("perfwrap: ", headline(report)), Ink::Bold, style.colour) +
                    "\n" + ledger_bars(report, style) + pace_text(report, style.with_details) +
                    progress_text(report.inside) + last_calls_text(report.inside);
  out += report.launches.empty() ? findings_text(verdict, opening_text(report), style.colour)
                                 : launches_text(report, style.colour);
  out += next_request_text(report);
  if (verdict.finding_of("imbalance") == nullptr) out += lateness_text(report);
  if (const std::string text = busiest_sentence(report.inside); !text.empty())
    out += paragraph("Most time: ", text) + "\n";
  out += style.with_details ? roles_text(report) : role_names_text(report.graph);
  if (style.with_details && !report.workers.empty())
    out += workers_table(report) + details_text(report) + functions_text(report.inside);
  for (const std::string& text : not_judged_texts(verdict)) out += paragraph("Not judged: ", text);
  for (const auto& gap : report.not_measured)
    out += paragraph("Not measured: ", not_measured_text(gap));
  return out;
}

}  // namespace perfwrap::render
