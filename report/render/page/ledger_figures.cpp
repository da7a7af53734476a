// Where the workers' time went: for each worker, and over the run.
#include <fmt/core.h>

#include <algorithm>

#include "base/figures.h"
#include "report/render/page/figures.h"
#include "report/render/page/svg.h"
#include "report/timeline/bands.h"

namespace perfwrap::render {
namespace {

using model::Account;
using NamedAccounts = std::vector<std::pair<std::string, Account>>;

// Beyond this many workers the extremes keep a bar each, and the others share some.
constexpr size_t kMostBars = 32, kExtremes = 8;

// By band.
constexpr std::array<const char*, model::kBandCount> kStyles = {
    "working", "mpi", "spinning", "queued", "waiting", "storage", "asleep", "overhead"};

std::vector<Figure::Key> legend_for(const Account& total) {
  std::vector<Figure::Key> legend;
  for (size_t band = 0; band < model::kBandCount; ++band) {
    if (model::seconds_in(total, band) > 0)
      legend.push_back({kStyles[band], model::kBandMeanings[band]});
  }
  return legend;
}

double working_share(const Account& account) {
  return account.alive_s() > 0 ? model::seconds_in(account, model::kWorkingBand) / account.alive_s()
                               : 0;
}

// Cuts out the middle, since names often differ only in a number at the end.
std::string shortened(const std::string& name) {
  constexpr size_t kLongest = 20;
  if (name.size() <= kLongest) return name;
  const auto letter_at = [&](size_t at) {
    while (at > 0 && (name[at] & 0xc0) == 0x80) --at;
    return at;
  };
  return name.substr(0, letter_at(kLongest / 2)) + "…" +
         name.substr(letter_at(name.size() - kLongest / 2 + 1));
}

NamedAccounts grouped(NamedAccounts all) {
  std::ranges::stable_sort(all, {}, [](const auto& each) { return working_share(each.second); });
  NamedAccounts bars(all.begin(), all.begin() + kExtremes);
  const size_t middle = all.size() - 2 * kExtremes;
  const size_t groups = kMostBars - 2 * kExtremes;
  for (size_t group = 0; group < groups; ++group) {
    const size_t first = kExtremes + middle * group / groups;
    const size_t end = kExtremes + middle * (group + 1) / groups;
    auto& [name, account] = bars.emplace_back(all[first]);
    if (end - first > 1) name = fmt::format("{} workers", end - first);
    for (size_t i = first + 1; i < end; ++i) account.add(all[i].second);
  }
  bars.insert(bars.end(), all.end() - kExtremes, all.end());
  return bars;
}

}  // namespace

Figure ledger_figure(const NamedAccounts& accounts) {
  constexpr double kLeft = 150, kBarWidth = Svg::kWidth - kLeft - 95, kRow = 19;
  Svg svg;
  Account total;
  double y = 6;
  for (const auto& [name, account] : accounts) {
    total.add(account);
    svg.text({kLeft - 8, y + 8}, shortened(name), Svg::Anchor::End);
    double x = kLeft;
    for (size_t band = 0; band < model::kBandCount; ++band) {
      const double part_s = model::seconds_in(account, band);
      if (!(part_s > 0)) continue;
      const double width = kBarWidth * part_s / account.alive_s();
      svg.rect({x, y}, {width, kRow - 3}, kStyles[band],
               fmt::format("{}: {} {}", name, percent_text(part_s, account.alive_s()),
                           model::kBandMeanings[band]));
      x += width;
    }
    svg.text({kLeft + kBarWidth + 8, y + 8},
             account.alive_s() > 0 ? percent_text(working_share(account), 1) + " working"
                                   : "not measured",
             Svg::Anchor::Start, "soft");
    y += kRow;
  }
  const std::string title = "Where the workers' time went";
  return {title, svg.finish(y + 4, title), "", legend_for(total)};
}

Figure ledger_figure(const db::Report& report) {
  NamedAccounts accounts;
  for (size_t i = 0; i < std::min(report.workers.size(), report.overview.workers.size()); ++i)
    accounts.emplace_back(report.workers[i].name, report.overview.workers[i]);
  const bool is_grouped = accounts.size() > kMostBars;
  Figure figure = ledger_figure(is_grouped ? grouped(accounts) : accounts);
  figure.caption = is_grouped
                       ? fmt::format(
                             "All {} workers, from the least time at work to the most. The {} at "
                             "each end have a bar each.",
                             accounts.size(), kExtremes)
                       : "Each bar is all the time of one worker's busy threads.";
  if (!report.has_queue_times) figure.caption += " This kernel does not count time in the queue.";
  if (report.spinning_inferred) figure.caption += " Spinning is inferred.";
  return figure;
}

Figure timeline_figure(const db::Report& report) {
  constexpr double kLeft = 50, kTop = 12, kWide = Svg::kWidth - kLeft - 30, kHigh = 170;
  const auto& windows = report.overview.windows;
  const auto length_s = [](const auto& window) {
    return std::max(window.end_s - window.start_s, 1e-9);
  };
  const auto cpus = static_cast<double>(report.run.cpus);
  double most = cpus;
  // The ledger's rounding must not add a tick.
  for (const auto& window : windows)
    most = std::max(most, 0.99 * window.account.alive_s() / length_s(window));
  const std::vector<double> ticks = ticks_to(most);
  const double wall_s = std::max(report.run.wall_s, 1e-9);
  const auto x_of = [&](double time_s) { return kLeft + kWide * time_s / wall_s; };
  const auto y_of = [&](double threads) { return kTop + kHigh * (1 - threads / ticks.back()); };
  Svg svg;
  for (const double tick : ticks) {
    svg.line({{kLeft, y_of(tick)}, {kLeft + kWide, y_of(tick)}}, "grid");
    svg.text({kLeft - 6, y_of(tick)}, amount_text(tick), Svg::Anchor::End, "soft");
  }
  for (const auto& window : windows) {
    double threads = 0;
    for (size_t band = 0; band < model::kBandCount; ++band) {
      const double more = model::seconds_in(window.account, band) / length_s(window);
      threads += more;
      svg.rect({x_of(window.start_s), y_of(threads)},
               {x_of(window.end_s) - x_of(window.start_s) + 0.2, y_of(0) - y_of(more)},
               kStyles[band],
               fmt::format("At {}: {} {}", duration_text(window.start_s),
                           count_text(more, "thread"), model::kBandMeanings[band]));
    }
  }
  svg.line({{kLeft, y_of(cpus)}, {kLeft + kWide, y_of(cpus)}}, "guide");
  for (const double tick : time_ticks_to(wall_s)) {
    if (tick <= wall_s)
      svg.text({x_of(tick), kTop + kHigh + 13}, tick > 0 ? duration_text(tick) : "0",
               Svg::Anchor::Middle, "soft");
  }
  const std::string title = "The run from start to end";
  return {
      title, svg.finish(kTop + kHigh + 26, title),
      fmt::format("How many of the workers' busy threads did what. The dashed line is the {} that "
                  "the job had.",
                  count_text(cpus, "CPU")),
      legend_for(report.ledger)};
}

}  // namespace perfwrap::render
