#include "gui/model/words.h"

#include <fmt/core.h>
#include <numeric>

#include "base/clock.h"
#include "base/figures.h"
#include "gui/model/time_view.h"

namespace perfwrap::gui {
namespace {

// A spreadsheet would take a cell that starts with one of these for a formula.
std::string as_cell(const std::string& text) {
  return text.find_first_of("=+-@\"") == 0 ? fmt::format("'{}", text) : text;
}

}  // namespace

const char* channel_meaning(size_t channel) {
  if (channel == model::kMpiBand) return "other time in MPI";
  return channel == timeline::kLateChannel ? "in MPI, waiting for a late rank"
                                           : model::kBandMeanings[channel];
}

std::string lane_text(const std::array<float, timeline::kChannelCount>& sums) {
  constexpr float kFairShare = 0.2F;
  constexpr std::array<const char*, timeline::kChannelCount> kBrief = {
      "working",    "in MPI", "spinning", "queued",      "waiting",
      "on storage", "asleep", "overhead", "kept waiting"};
  const float whole = std::accumulate(sums.begin(), sums.end(), 0.0F);
  if (!(whole > 0)) return "";
  static_assert(model::kWorkingBand == 0);
  const size_t worst = std::max_element(sums.begin() + 1, sums.end()) - sums.begin();
  const size_t channel = sums[worst] >= kFairShare * whole ? worst : 0;
  return fmt::format("{} {}", percent_text(sums[channel], whole), kBrief[channel]);
}

std::vector<size_t> states_by_time(const model::Account& account) {
  constexpr double kRounding = 5e-5;
  std::vector<size_t> states;
  for (size_t state = 0; state < model::kStateCount; ++state) {
    if (account.in[state] > kRounding * account.alive_s()) states.push_back(state);
  }
  std::ranges::stable_sort(states, std::greater(), [&](size_t state) { return account.in[state]; });
  return states;
}

std::string printable_lines(std::string_view text) {
  Strings lines;
  for (const std::string_view line : lines_of(text)) lines.push_back(printable(line));
  return join(lines, "\n");
}

std::string unwrapped(std::string_view text) {
  constexpr std::string_view kFurther = "   ";
  std::string out;
  for (const std::string_view line : split(text, '\n')) {
    if (!out.empty()) out += line.starts_with(kFurther) ? ' ' : '\n';
    out += trim(line);
  }
  return out;
}

std::string fix_to_copy(const Fix& fix) {
  return fix.paste.empty() ? printable_lines(fix.advice.plain()) : printable(fix.paste.plain());
}

std::string share_text(double part, double whole) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

std::string grouped(int64_t count) {
  std::string text = std::to_string(count);
  for (auto at = std::ssize(text) - 3; at > (count < 0 ? 1 : 0); at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string call_name(const Run& run, const Call& call) {
  const Run::Site* site = run.site_of(call.stream, call.site);
  return site != nullptr ? run.places[site->place].function
                         : grouped(call.folded_calls) + " short calls";
}

const Run::Place& place_of(const Run& run, const Summary::Place& place) {
  static const Run::Place folded{"short calls", "too many to keep one by one", "various places"};
  return place.place != kFoldedPlace ? run.places[place.place] : folded;
}

Strings call_lines(const Run& run, const ThreadCall& chosen) {
  const Call& call = chosen.call;
  Strings lines = {
      fmt::format("{} on {}", call_name(run, call), run.name_of_thread(chosen.thread))};
  const Run::Site* site = run.site_of(call.stream, call.site);
  if (site == nullptr) {
    lines.push_back(length_text(call.folded_ns) + " inside MPI. They came too fast to keep");
  } else if (call.unfinished) {
    lines.emplace_back("It had not returned when the recording ended");
  } else if (call.waited_ns > 0) {
    lines.push_back(
        fmt::format("Waited {} for {}", length_text(call.waited_ns),
                    call.late != kNone ? run.name_of_process(call.late) : "a late rank"));
  } else {
    lines.emplace_back(call.unsplit ? "Whether it waited for a rank is unknown"
                                    : "Waited for nobody");
  }
  lines.push_back(
      fmt::format("At {}, for {}", instant_text(call.start_ns, 1), length_text(call.length_ns())));
  if (site == nullptr) return lines;
  if (const std::string& caller = run.places[site->place].caller; !caller.empty())
    lines.push_back("Called from " + caller);
  if (site->has_bytes && call.bytes > 0) lines.push_back(grouped(call.bytes) + " bytes");
  if (call.peer != kNone) lines.push_back("Peer or root: " + run.name_of_process(call.peer));
  return lines;
}

std::string summary_text(const Run& run, const Summary& summary) {
  std::string text = "\nstate\tseconds\n";
  for (const size_t state : states_by_time(summary.account))
    text += fmt::format("{}\t{:.9f}\n", kStateMeanings[state], summary.account.in[state]);
  if (!summary.places.empty())
    text += "\nfunction\tcalled from\tcalls\tseconds\twaiting seconds\tbytes\n";
  for (const Summary::Place& each : summary.places) {
    const Run::Place& place = place_of(run, each);
    text += fmt::format(
        "{}\t{}\t{}\t{:.9f}\t{}\t{}\n", as_cell(place.function), as_cell(place.caller),
        each.total.calls, to_seconds(each.total.time_ns),
        each.knows_waits() ? fmt::format("{:.9f}", to_seconds(each.total.waited_ns)) : "",
        each.has_bytes ? std::to_string(each.total.bytes) : "");
  }
  return text;
}

}  // namespace perfwrap::gui
