#include "report/write/cut_stretches.h"

#include <algorithm>
#include <cmath>

#include "analyzer/ledger/masks.h"
#include "analyzer/ledger/thread_time.h"
#include "base/clock.h"

namespace perfwrap::timeline {
namespace {

using model::Account;

struct Piece {
  int64_t start_ns = 0, end_ns = 0;
  int window = 0, cpu = -1;
  bool ends_span = false;
  Account account{};
};

// A thread that was never caught on a CPU is placed only if it had no choice.
int cpu_of(const Thread& thread, const model::SampledSpan& span) {
  const CpuSet* mask = model::mask_at(thread, (span.from_ns + span.to_ns) / 2);
  if (mask != nullptr && mask->size() == 1) return *mask->begin();
  return span.last_cpu >= 0 && span.last_cpu < CpuSet::kMaxCpus ? span.last_cpu : -1;
}

std::vector<Piece> pieces_of(const model::Model& model, int index) {
  const Thread& thread = model.recording.threads[index];
  const Windows& windows = model.ledger.windows;
  std::vector<Piece> pieces;
  for (const model::SampledSpan& span : model::spans_of(thread)) {
    const int cpu = cpu_of(thread, span);
    const int last = windows.at(span.to_ns);
    int64_t start_ns = span.from_ns;
    windows.spread(span.from_ns, span.to_ns, [&](int window, double share) {
      const int64_t edge_ns = std::llround((window + 1) * windows.length_s * 1e9);
      const int64_t end_ns = window == last ? span.to_ns : std::min(edge_ns, span.to_ns);
      pieces.push_back({start_ns, std::max(end_ns, start_ns), window, cpu});
      pieces.back().account.add(span.account, share);
      start_ns = pieces.back().end_ns;
    });
    if (!pieces.empty()) pieces.back().ends_span = true;
  }
  return pieces;
}

// The ledger finds the causes of queueing, the spinning and the GIL for a window as a whole. Each
// piece of the window gives up the same share of a state as the window did.
void refine(Account& piece, const Account& sampled, const Account& final) {
  for (const auto& [first, end] : {std::pair{model::kWorking, model::kThrottled},
                                   {model::kThrottled, model::kOnWorker},
                                   {model::kOnWorker, model::kStateCount}}) {
    double gained_s = 0;
    for (size_t state = first; state < end; ++state)
      gained_s += std::max(final.in[state] - sampled.in[state], 0.0);
    if (gained_s <= 0) continue;
    double moved_s = 0;
    for (size_t state = first; state < end; ++state) {
      if (final.in[state] >= sampled.in[state]) continue;
      const double kept_s = piece.in[state] * final.in[state] / sampled.in[state];
      moved_s += piece.in[state] - kept_s;
      piece.in[state] = kept_s;
    }
    for (size_t state = first; state < end; ++state)
      piece.in[state] += moved_s * std::max(final.in[state] - sampled.in[state], 0.0) / gained_s;
  }
}

// An idle thread would otherwise have a stretch for every sample.
bool continues(const Stretch& before, const Stretch& next) {
  constexpr float kSame = 1e-6F;
  return before.end_ns == next.start_ns && before.cpu == next.cpu && next.on_cpu() == 0 &&
         std::equal(before.shares.begin(), before.shares.end(), next.shares.begin(),
                    [](float a, float b) { return std::abs(a - b) < kSame; });
}

}  // namespace

Stretches cut_stretches(const model::Model& model, ThreadId thread) {
  std::vector<Piece> pieces = pieces_of(model, thread);
  std::map<int, Account> sampled;
  for (const Piece& piece : pieces) sampled[piece.window].add(piece.account);
  Stretches stretches;
  const Piece* before = nullptr;  // in the same span
  for (Piece& piece : pieces) {
    if (const model::Slice* slice = model.slice(thread, piece.window))
      refine(piece.account, sampled[piece.window], slice->account);
    // A span is joined again, because its calls need not be spread evenly over its pieces.
    if (before != nullptr) {
      piece.start_ns = before->start_ns;
      piece.account.add(before->account);
    }
    before = piece.ends_span ? nullptr : &piece;
    if (!piece.ends_span) continue;
    // A thread is often a little older than its recorded birth.
    const double alive_s = piece.account.alive_s();
    if (stretches.empty())
      piece.start_ns =
          std::min<int64_t>(piece.start_ns, piece.end_ns - std::llround(alive_s * 1e9));
    if (piece.end_ns <= piece.start_ns) continue;
    Stretch stretch{.start_ns = piece.start_ns, .end_ns = piece.end_ns, .cpu = piece.cpu};
    const double length_s = std::max(to_seconds(piece.end_ns - piece.start_ns), alive_s);
    for (size_t state = 0; state < model::kStateCount; ++state)
      stretch.shares[state] = static_cast<float>(piece.account.in[state] / length_s);
    if (!stretches.empty() && continues(stretches.back(), stretch)) {
      stretches.back().end_ns = stretch.end_ns;
    } else {
      stretches.push_back(stretch);
    }
  }
  return stretches;
}

Stretches join_stretches(Stretches stretches, size_t most) {
  if (stretches.size() <= most) return stretches;
  Stretches joined;
  for (size_t part = 0; part < most; ++part) {
    const std::span<const Stretch> members(stretches.data() + part * stretches.size() / most,
                                           stretches.data() + (part + 1) * stretches.size() / most);
    Stretch all{.start_ns = members.front().start_ns,
                .end_ns = members.back().end_ns,
                .cpu = members.back().cpu};
    for (size_t state = 0; state < model::kStateCount; ++state) {
      double time_ns = 0;
      for (const Stretch& each : members)
        time_ns += each.shares[state] * static_cast<double>(each.end_ns - each.start_ns);
      all.shares[state] =
          static_cast<float>(time_ns / static_cast<double>(all.end_ns - all.start_ns));
    }
    joined.push_back(all);
  }
  return joined;
}

void cover(Stretches& stretches, std::span<const Call> calls) {
  if (calls.empty()) return;
  auto call = calls.begin();
  const int64_t end_ns = std::ranges::max_element(calls, {}, &Call::end_ns)->end_ns;
  for (const Stretch& stretch : stretches_in(stretches, call->start_ns, end_ns)) {
    while (call != calls.end() && call->end_ns <= stretch.start_ns) ++call;
    double inside_ns = 0;
    double waited_ns = 0;
    for (auto at = call; at != calls.end() && at->start_ns < stretch.end_ns; ++at) {
      const auto within = [&](int64_t to_ns) {
        return overlap_ns(at->start_ns, to_ns, stretch.start_ns, stretch.end_ns);
      };
      inside_ns += at->density() * static_cast<double>(within(at->end_ns));
      waited_ns += at->density() * static_cast<double>(within(at->start_ns + at->waited_ns));
    }
    Stretch& own = stretches[&stretch - stretches.data()];
    const auto share = [&](double part_ns) {
      return static_cast<float>(part_ns / static_cast<double>(own.end_ns - own.start_ns));
    };
    own.in_calls = std::min(own.in_calls + share(inside_ns), 1.0F);
    own.in_waits = std::min(own.in_waits + share(waited_ns), own.in_calls);
  }
}

}  // namespace perfwrap::timeline
