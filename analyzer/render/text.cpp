#include "analyzer/render/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "analyzer/model/words.h"
#include "analyzer/render/inside_text.h"
#include "analyzer/render/paragraph.h"
#include "analyzer/render/wording.h"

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

std::string finding_text(const std::string& lead, const Finding& finding) {
  const std::string indent(lead.size(), ' ');
  std::string out = paragraph(lead, finding.summary + " [" + finding.rule + "]");
  if (!finding.evidence.empty()) out += paragraph(indent, join(finding.evidence, " "));
  if (finding.speedup) out += paragraph(indent + "Gain: ", gain_text(finding));
  out += paragraph(indent + "Fix:  ", finding.fix.advice());
  if (!finding.fix.paste.empty()) out += indent + "        " + printable(finding.fix.paste) + "\n";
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
  Strings devices;
  for (const store::Report::Worker& worker : report.workers) {
    if (!worker.devices.empty())
      devices.push_back(worker.name + " on " + join(worker.devices, " and "));
  }
  if (!devices.empty())
    out += "\n" + paragraph("  Devices: ", list_text(devices, kMostWorkersListed) + ".");
  return out + "\n" + (rates.empty() ? "" : rates + "\n");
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
  std::string out = paragraph("perfwrap: ", headline(report)) + "\n" + ledger_bars(report, style) +
                    progress_text(report.inside) + last_calls_text(report.inside);
  for (size_t i = 0; i < verdict.findings.size(); ++i)
    out += finding_text(fmt::format("{}. ", i + 1), verdict.findings[i]);
  if (const std::string text = nothing_found_text(verdict); !text.empty())
    out += paragraph("", text) + "\n";
  for (const Finding& note : verdict.notes) out += finding_text("Note: ", note);
  const bool names_the_late =
      std::any_of(verdict.findings.begin(), verdict.findings.end(),
                  [](const Finding& each) { return each.rule == "imbalance"; });
  if (!names_the_late) out += lateness_text(report);
  if (style.with_details && !report.workers.empty())
    out += workers_table(report) + details_text(report);
  for (const std::string& text : not_judged_texts(verdict)) out += paragraph("Not judged: ", text);
  for (const auto& gap : report.not_measured)
    out += paragraph("Not measured: ", gap.what + " (" + gap.reason + ").");
  return out;
}

}  // namespace perfwrap::render
