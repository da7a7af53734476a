#include "report/render/inside_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/figures.h"
#include "catalog/libraries.h"
#include "catalog/python.h"
#include "report/db/json_text.h"
#include "report/render/terminal.h"

namespace perfwrap::render {
namespace {

using db::Row;

constexpr size_t kMostPhases = 8, kMostPlaces = 5, kMostGroups = 12, kMostPatterns = 3;

// "rank 3", "ranks 0-2,5"
std::string ranks_text(const std::vector<int64_t>& ranks) {
  Strings runs;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] - 1 == ranks[last]) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return (ranks.size() == 1 ? "rank " : "ranks ") + join(runs, ", ");
}

std::string phases_table(const db::Inside& inside) {
  constexpr std::string_view kRow = "  {:<18} {:>9} {:>11} {:>7} {:>7}{} {:>6} {:>7}\n";
  const auto if_mpi = [&](const std::string& cell) {
    return inside.mpi ? fmt::format(" {:>5}", cell) : "";
  };
  std::string out = fmt::format(kRow, "phase", "times", "lasted", "CPUs", "working", if_mpi("MPI"),
                                "queued", "blocked");
  for (size_t i = 0; i < std::min(inside.phases.size(), kMostPhases); ++i) {
    const Row& phase = inside.phases[i];
    const auto found = inside.phase_ledgers.find(phase.text("name"));
    const model::Account ledger =
        found != inside.phase_ledgers.end() ? found->second : model::Account{};
    const auto share = [&](double part_s) {
      return ledger.alive_s() > 0 ? percent_text(part_s, ledger.alive_s()) : "-";
    };
    out += fmt::format(
        kRow, cell_of(phase.text("name"), 18), amount_text(phase.number("count")),
        duration_text(phase.number("time_s")),
        phase.has("busy_cpus") ? fmt::format("{:.1f}", phase.number("busy_cpus")) : "-",
        share(ledger.cpu_s() - ledger.in[model::kInMpi]), if_mpi(share(ledger.in[model::kInMpi])),
        share(ledger.queue_s()), share(ledger.blocked_s()));
  }
  if (inside.phases.size() > kMostPhases)
    out += fmt::format("  and {} more: --format json has them all\n",
                       inside.phases.size() - kMostPhases);
  return out + "\n";
}

std::string place_text(const Row& row, const std::string& name) {
  std::string where(base_name(row.text(row.has("file") ? "file" : "module")));
  if (row.has("line")) where += fmt::format(":{:.0f}", row.number("line"));
  const std::string function = row.text(name);
  if (function == catalog::kTopLevel) return "the top level of " + where;
  return function.empty() ? where : fmt::format("{} ({})", without_parameters(function), where);
}

std::string entry_text(const Row& row) {
  return row.has("entry") ? ", calling " + row.text("entry") : "";
}

std::string mpi_text(const db::Inside& inside) {
  if (!inside.mpi) return "";
  const Row& mpi = *inside.mpi;
  std::string text =
      fmt::format("The average rank waited {} for late peers and moved data for {}.",
                  duration_text(mpi.number("waiting_s")), duration_text(mpi.number("transfer_s")));
  for (const auto& [column, words] : {std::pair{"unsplit_s", "could be either"},
                                      {"file_s", "went to MPI-IO"},
                                      {"setup_s", "went to starting and ending MPI"}}) {
    if (mpi.number(column) >= 0.001)
      text += fmt::format(" {} {}.", duration_text(mpi.number(column)), words);
  }
  if (!inside.last_calls.empty()) text += " Calls that never ended are left out here.";
  std::string out = paragraph("MPI: ", text);
  std::set<std::string> seen;
  for (size_t i = 0; i < std::min(inside.mpi_sites.size(), kMostPlaces); ++i) {
    const Row& site = inside.mpi_sites[i];
    if (site.number("time_s") < inside.mpi_sites[0].number("time_s") / 50) break;
    // A program without symbols gives all its places one name.
    const std::string place = place_text(site, "caller");
    const bool is_new = seen.insert(site.text("function") + place).second;
    out += paragraph(
        fmt::format("  {:>10}  ", duration_text(site.number("time_s"))),
        fmt::format("{} {}in {}: {} in all, {} of it waiting", site.text("function"),
                    is_new ? "" : "elsewhere ", place, count_text(site.number("calls"), "call"),
                    percent_text(site.number("waiting_s"), site.number("time_s"))));
  }
  Strings patterns;
  for (const Row& row : inside.mpi_patterns) {
    if (patterns.size() == kMostPatterns ||
        row.number("waiting_s") < std::max(mpi.number("waiting_s") / 20, 0.001))
      break;
    patterns.push_back(fmt::format("{} of {} at {} in {}", duration_text(row.number("waiting_s")),
                                   row.text("pattern"), row.text("function"),
                                   place_text(row, "caller")));
  }
  return out +
         (patterns.empty() ? "" : paragraph("  Why it waited: ", join(patterns, "; ") + ".")) +
         "\n";
}

std::string regions_table(const db::Inside& inside) {
  constexpr std::string_view kRow = "  {:<27} {:>8} {:>5} {:>6} {:>9} {:>9} {:>5}\n";
  if (inside.openmp_regions.empty()) return "";
  std::string out = fmt::format(kRow, "OpenMP region", "lasted", "work", "serial", "imbalance",
                                "fork+join", "locks");
  for (size_t i = 0; i < std::min(inside.openmp_regions.size(), kMostPlaces); ++i) {
    const Row& row = inside.openmp_regions[i];
    if (row.number("wall_s") < inside.openmp_regions[0].number("wall_s") / 50) break;
    const auto share = [&](const char* column) {
      return percent_text(row.number(column), row.number("wall_s"));
    };
    const std::string name =
        !row.has("function") ? "outside any"
        : row.has("line")
            ? fmt::format("{}:{:.0f}", row.text(row.text("function").empty() ? "file" : "function"),
                          row.number("line"))
            : row.text("function");
    out += fmt::format(kRow, cell_of(std::string(base_name(name)), 27),
                       duration_text(row.number("wall_s")), share("work_s"), share("serial_s"),
                       share("imbalance_s"), share("fork_join_s"), share("locks_s"));
  }
  return out + "\n";
}

std::string efficiency_text(const Row& row) {
  const auto percent = [&](const char* column) { return percent_text(row.number(column), 1); };
  const double computing = row.has("computing") ? row.number("computing") : 1;
  std::string text =
      fmt::format("{} = load balance {} x communication {}{}.",
                  percent_text(row.number("parallel_efficiency") * computing, 1),
                  percent("load_balance"), percent("communication_efficiency"),
                  row.has("computing") ? " x computing " + percent("computing") : "");
  if (row.has("transfer_efficiency"))
    text += fmt::format(" Communication is serialisation {} x transfer {}.",
                        percent("serialisation_efficiency"), percent("transfer_efficiency"));
  if (row.has("cpu_availability")) text += " CPU availability " + percent("cpu_availability") + ".";
  return paragraph("Efficiency: ", text) + "\n";
}

}  // namespace

std::string progress_text(const db::Inside& inside) {
  Strings sentences;
  if (const auto& row = inside.progress) {
    if (row->has("work"))
      sentences.push_back(fmt::format("{} of work, {} a second.", amount_text(row->number("work")),
                                      amount_text(row->number("work_per_s"))));
    if (row->number("steps") > 0)
      sentences.push_back(count_text(row->number("steps"), "step") + ".");
    if (row->has("step_median_s")) {
      sentences.push_back(fmt::format(
          "Half took at most {}, 90% {}, 99% {}, and the longest {}.",
          duration_text(row->number("step_median_s")), duration_text(row->number("step_p90_s")),
          duration_text(row->number("step_p99_s")), duration_text(row->number("step_max_s"))));
    }
  }
  return (sentences.empty() ? "" : paragraph("Progress: ", join(sentences, " ")) + "\n") +
         (inside.phases.empty() ? "" : phases_table(inside));
}

std::string last_calls_text(const db::Inside& inside) {
  struct Group {
    std::vector<int64_t> ranks;
    const Row* row = nullptr;
    double for_s = 0;
  };
  std::map<std::tuple<bool, std::string, std::string, std::string, std::string>, Group> groups;
  for (const Row& row : inside.last_calls) {
    // Those that the others wait for come first.
    Group& group = groups[{row.number("inside") != 0, row.text("function"), row.text("place"),
                           row.text("missing"), row.text("doing")}];
    group.ranks.push_back(static_cast<int64_t>(row.number("rank")));
    group.row = &row;
    group.for_s = std::max(group.for_s, row.number("for_s"));
  }
  if (groups.empty()) return "";
  std::string out = "Where the ranks were last seen:\n";
  size_t shown = 0;
  for (const auto& [key, group] : groups) {
    if (++shown > kMostGroups)
      return out + fmt::format("  and {} more places: --format json has them all\n\n",
                               groups.size() - kMostGroups);
    const Row& row = *group.row;
    const std::string call =
        row.text("function") + (row.has("place") ? " from " + row.text("place") : "");
    std::string text =
        (row.has("rank") ? capitalised(ranks_text(group.ranks))
                         : count_text(static_cast<double>(group.ranks.size()), "process")) +
        ": ";
    if (row.number("inside") != 0) {
      const auto missing = db::numbers_from_json(row.text("missing"));
      text += fmt::format(
          "in {} for {}.{}", call, duration_text(group.for_s),
          missing.empty() ? "" : " " + capitalised(ranks_text(missing)) + " never arrived.");
    } else {
      text += fmt::format(
          "outside MPI{}.{}",
          row.has("function") ? fmt::format(" for {}, after {}", duration_text(group.for_s), call)
                              : "",
          row.has("doing") ? (group.ranks.size() == 1 ? " It " : " Each ") + row.text("doing") + "."
                           : "");
    }
    out += paragraph("  - ", text);
  }
  if (std::ranges::all_of(inside.last_calls, [](const Row& row) {
        return row.number("inside") != 0 && !db::numbers_from_json(row.text("missing")).empty();
      })) {
    out += "Each waits for another, which looks like a deadlock.\n";
  }
  return out + "\n";
}

std::string abort_sentence(const db::Inside& inside) {
  // When all ranks meet one error, any number of them get to call it.
  constexpr size_t kMostNamed = 4;
  std::vector<int64_t> ranks;
  for (const Row& row : inside.last_calls) {
    if (row.number("inside") != 0 && row.text("function") == "MPI_Abort" && row.has("rank"))
      ranks.push_back(static_cast<int64_t>(row.number("rank")));
  }
  if (ranks.empty()) return "";
  return (ranks.size() > kMostNamed ? count_text(static_cast<double>(ranks.size()), "rank")
                                    : capitalised(ranks_text(ranks))) +
         " called MPI_Abort.";
}

std::string lateness_text(const db::Report& report) {
  constexpr double kLeastShare = 0.2;
  const db::Inside& inside = report.inside;
  // In a pool, who was late rests on samples, and the rule on imbalance weighs those.
  if (inside.late_workers.empty() || !inside.efficiency || !inside.mpi) return "";
  const Row& late = inside.late_workers[0];
  const double each_s =
      late.number("caused_s") / std::max(inside.efficiency->number("workers") - 1, 1.0);
  if (!late.has("reason") || late.number("always") == 0 || each_s < kLeastShare * report.run.wall_s)
    return "";
  return paragraph("Waiting: ",
                   fmt::format("The others waited {} each for {}, which was late because {}.",
                               duration_text(each_s), late.text("worker"), late.text("reason"))) +
         "\n";
}

std::string details_text(const db::Report& report) {
  const db::Inside& inside = report.inside;
  return (inside.efficiency ? efficiency_text(*inside.efficiency) : "") + mpi_text(inside) +
         regions_table(inside);
}

std::string function_text(const db::Row& row) {
  const auto runtime = catalog::runtime_in(base_name(row.text("module")));
  return (runtime && runtime->is_openmp ? "OpenMP's waiting, in " : "") +
         place_text(row, "function");
}

std::string busiest_sentence(const db::Inside& inside) {
  Strings parts;
  for (const Row& row : inside.busiest) {
    parts.push_back(fmt::format("{} {} in {}{}", percent_text(row.number("share"), 1),
                                row.text("state"), function_text(row), entry_text(row)));
  }
  return parts.empty() ? "" : "the workers spent " + join(parts, "; ") + ".";
}

std::string functions_text(const db::Inside& inside) {
  if (inside.functions.empty()) return "";
  std::string out = "CPU time by function, summed over all threads:\n";
  for (size_t i = 0; i < std::min(inside.functions.size(), kMostPlaces); ++i) {
    const Row& row = inside.functions[i];
    out += paragraph(fmt::format("  {:>10}  ", duration_text(row.number("cpu_s"))),
                     function_text(row) + entry_text(row) +
                         (row.text("role") == "worker" ? "" : ", not in a worker"));
  }
  return out + "\n";
}

}  // namespace perfwrap::render
