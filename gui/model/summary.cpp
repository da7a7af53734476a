#include "gui/model/summary.h"

#include "base/clock.h"
#include "report/timeline/weave.h"

namespace perfwrap::gui {
namespace {

using Places = std::map<int, Summary::Place>;

void add_shares(model::Account& account, const timeline::Shares& shares, double seconds) {
  for (size_t state = 0; state < shares.size(); ++state)
    account.in[state] += seconds * shares[state];
}

// Only where the range cuts a stretch does it matter when in it the calls were.
void add_cut_stretch(Summary& summary, Source& source, int thread, const timeline::Stretch& stretch,
                     Range cut) {
  const timeline::Mixes mixes = timeline::mixes_of(stretch);
  double inside_s = 0;
  for (const Chunk& chunk : source.chunks(thread, cut)) {
    timeline::each_call_part(
        {&stretch, 1}, *source.calls(chunk), cut.from_ns, cut.to_ns, [](const timeline::Mixes&) {},
        [&](const timeline::CallPart& part) {
          inside_s += part.density * to_seconds(part.to_ns - part.from_ns);
          if (part.is_late)
            summary.late_s += mixes.inside[model::kInMpi] * to_seconds(part.to_ns - part.from_ns);
        });
  }
  add_shares(summary.account, mixes.inside, inside_s);
  add_shares(summary.account, mixes.outside, std::max(to_seconds(cut.length_ns()) - inside_s, 0.0));
}

void add_account(Summary& summary, Source& source, int thread, Range range) {
  const auto life = source.stretches(thread);
  for (const timeline::Stretch& stretch :
       timeline::stretches_in(*life, range.from_ns, range.to_ns)) {
    const Range cut{std::max(stretch.start_ns, range.from_ns),
                    std::min(stretch.end_ns, range.to_ns)};
    if (stretch.in_calls > 0 && cut != Range{stretch.start_ns, stretch.end_ns}) {
      add_cut_stretch(summary, source, thread, stretch, cut);
    } else {
      add_shares(summary.account, stretch.shares, to_seconds(cut.length_ns()));
      summary.late_s += stretch.late() * to_seconds(cut.length_ns());
    }
  }
}

void add_site(Places& places, const Run::Site* site, const timeline::CallTotal& total) {
  if (total.calls == 0 && total.time_ns == 0) return;
  Summary::Place& place = places[site != nullptr ? site->place : kFoldedPlace];
  place.total.add(total);
  place.has_bytes = place.has_bytes || (site != nullptr && site->has_bytes);
}

void add_calls(Places& places, Source& source, int thread, Range range, const Stop& stop) {
  for (const Chunk& chunk : source.chunks(thread, range)) {
    stop.check();
    timeline::CallTotals totals;
    if (chunk.range.from_ns >= range.from_ns && chunk.range.to_ns < range.to_ns) {
      totals = source.totals(chunk);
    } else {
      const auto calls = source.calls(chunk);
      for (const Call& call : *calls) {
        if (call.start_ns < range.to_ns && call.end_ns >= range.from_ns)
          totals[call.site].add(call, range.from_ns, range.to_ns);
      }
    }
    for (const auto& [site, total] : totals)
      add_site(places, source.run().site_of(chunk.stream, site), total);
  }
}

// The report's totals lack such a call, and the chunks have it.
void add_open_calls(Places& places, Source& source, int thread, Range range, bool is_counted) {
  const auto since_ns = source.run().threads[thread].in_call_since_ns;
  if (!since_ns || *since_ns >= range.to_ns) return;
  for (const Chunk& chunk :
       source.chunks(thread, {std::max(*since_ns, range.from_ns), range.to_ns})) {
    const auto calls = source.calls(chunk);
    for (const Call& call : *calls) {
      const Run::Site* site =
          call.unfinished ? source.run().site_of(call.stream, call.site) : nullptr;
      if (site == nullptr) continue;
      timeline::CallTotal total;
      total.add(call, range.from_ns, range.to_ns);
      if (total.calls == 0) continue;
      if (!is_counted) add_site(places, site, total);
      places[site->place].has_open_call = true;
    }
  }
}

}  // namespace

Summary summarise(Source& source, std::span<const int> threads, Range range, const Stop& stop) {
  const Run& run = source.run();
  Summary summary{range};
  Places places;
  for (const int thread : threads) {
    stop.check();
    const bool is_part = !run.is_whole(range);
    add_open_calls(places, source, thread, range, is_part);
    if (is_part) {
      add_account(summary, source, thread, range);
      add_calls(places, source, thread, range, stop);
      continue;
    }
    summary.account.add(run.threads[thread].account);
    summary.late_s += run.threads[thread].late_s;
    for (const int stream : run.threads[thread].streams) {
      for (const auto& [number, site] : run.sites[stream]) add_site(places, &site, site.total);
    }
  }
  for (auto& [id, place] : places) {
    place.place = id;
    summary.places.push_back(place);
    summary.calls.add(place.total);
  }
  std::ranges::stable_sort(summary.places, std::greater(),
                           [](const auto& place) { return place.total.time_ns; });
  return summary;
}

std::optional<ThreadCall> longest_call(Source& source, std::span<const int> threads, Range range,
                                       const std::vector<bool>& places, const Stop& stop) {
  const auto counts = [&](int stream, int number) {
    const Run::Site* site = source.run().site_of(stream, number);
    return site != nullptr && places[site->place];
  };
  std::optional<ThreadCall> best;
  const auto best_ns = [&] { return best ? best->call.length_ns() : -1; };
  for (const int thread : threads) {
    for (const Chunk& chunk : source.chunks(thread, range)) {
      stop.check();
      if (chunk.longest_ns <= best_ns()) continue;
      const timeline::CallTotals totals = source.totals(chunk);
      if (std::ranges::none_of(totals, [&](const auto& each) {
            return each.second.time_ns > best_ns() && counts(chunk.stream, each.first);
          }))
        continue;
      const auto calls = source.calls(chunk);
      for (const Call& call : *calls) {
        if (call.length_ns() > best_ns() && call.start_ns < range.to_ns &&
            call.end_ns > range.from_ns && counts(call.stream, call.site))
          best = {thread, call};
      }
    }
  }
  return best;
}

}  // namespace perfwrap::gui
