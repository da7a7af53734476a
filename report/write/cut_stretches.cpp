#include "report/write/cut_stretches.h"

#include <algorithm>
#include <cmath>
#include <numeric>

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

double working_s(const Account& account) {
  return account.in[model::kWorking] + account.in[model::kInKernel];
}

double active_s(const Account& account) {
  return working_s(account) + account.in[model::kSpinning];
}

// Moves the spinning of one window to the pieces in which samples saw it, keeping its sum.
void place_spinning(const model::Model& model, const Thread& thread, std::span<Piece> pieces) {
  const std::vector<CpuStack>& samples = thread.cpu_stacks;
  double spinning_s = 0;
  for (const Piece& piece : pieces) spinning_s += piece.account.in[model::kSpinning];
  if (samples.empty() || spinning_s <= 0) return;
  std::vector<double> seen_s;
  double all_s = 0;
  for (const Piece& piece : pieces) {
    // Without one of its own, the next stands in.
    auto at = std::ranges::lower_bound(samples.begin(), samples.end() - 1, piece.start_ns, {},
                                       &CpuStack::time_ns);
    double count = 0;
    double spins = 0;
    for (; count == 0 || (at != samples.end() && at->time_ns < piece.end_ns); ++at, ++count) {
      const PathId path = at->stack != kNone ? model.paths.of_stack[at->stack] : PathId();
      spins += path != kNone && model.paths.list[path].activity == Activity::Spinning ? 1 : 0;
    }
    seen_s.push_back(active_s(piece.account) * spins / count);
    all_s += active_s(piece.account);
  }
  const double all_seen_s = std::accumulate(seen_s.begin(), seen_s.end(), 0.0);
  for (size_t i = 0; i < pieces.size(); ++i) {
    Account& account = pieces[i].account;
    const double own_s = active_s(account);
    const double spun_s =
        all_seen_s >= spinning_s
            ? seen_s[i] * spinning_s / all_seen_s
            : seen_s[i] + (own_s - seen_s[i]) *
                              std::min((spinning_s - all_seen_s) / (all_s - all_seen_s), 1.0);
    const double kernel_s = std::min(account.in[model::kInKernel], own_s - spun_s);
    account.in[model::kSpinning] = spun_s;
    account.in[model::kInKernel] = kernel_s;
    account.in[model::kWorking] = own_s - spun_s - kernel_s;
  }
}

// Gives the pieces what the ledger knows of their windows.
void refine_pieces(const model::Model& model, ThreadId thread, std::vector<Piece>& pieces) {
  for (auto first = pieces.begin(); first != pieces.end();) {
    const auto end = std::find_if(first, pieces.end(),
                                  [&](const Piece& each) { return each.window != first->window; });
    const std::span<Piece> window(std::exchange(first, end), end);
    const model::Slice* slice = model.slice(thread, window[0].window);
    if (slice == nullptr) continue;
    Account sampled;
    for (const Piece& piece : window) sampled.add(piece.account);
    for (Piece& piece : window) refine(piece.account, sampled, slice->account);
    place_spinning(model, model.recording.threads[thread], window);
    if (slice->account.overhead_s <= 0) continue;
    for (Piece& piece : window)
      piece.account.overhead_s =
          working_s(piece.account) * slice->account.overhead_s / working_s(slice->account);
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
  refine_pieces(model, thread, pieces);
  Stretches stretches;
  const Piece* before = nullptr;  // in the same span
  for (Piece& piece : pieces) {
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
    if (piece.account.overhead_s > 0)
      stretch.overhead = static_cast<float>(piece.account.overhead_s / working_s(piece.account));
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
    double working_ns = 0;
    double overhead_ns = 0;
    for (const Stretch& each : members) {
      const double own_ns = banded(each.shares, 0)[model::kWorkingBand] *
                            static_cast<double>(each.end_ns - each.start_ns);
      working_ns += own_ns;
      overhead_ns += each.overhead * own_ns;
    }
    all.overhead = overhead_ns > 0 ? static_cast<float>(overhead_ns / working_ns) : 0;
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
