#include "analyzer/ingest/mark_folder.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace perfwrap::ingest {
namespace {

using journal::MarkKind;

// A loop that begins and never ends would nest without limit.
constexpr size_t kDeepestNest = 64;
// The percentiles of folded steps are then right to 0.1%.
constexpr int kDurationBits = 11;
// More than write lines at once on any node.
constexpr size_t kMostLineWriters = 16'384;

int64_t leading_bits(int64_t ns) {
  const int dropped =
      std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(ns))) - kDurationBits, 0);
  return ns >> dropped << dropped;
}

}  // namespace

MarkFolder::MarkFolder(const Recording& recording, size_t most_rows, std::optional<Strides> strides)
    : recording_(recording),
      most_rows_(std::max<int64_t>(static_cast<int64_t>(most_rows), 2)),
      strides_(strides),
      first_agents_(recording.nodes.size()) {
  for (int agent = count_of(recording.agents); agent-- > 0;)
    first_agents_[recording.agents[agent].node] = agent;
}

void MarkFolder::add(const Writer& writer, const Mark& mark) {
  if (states_.size() > recording_.processes.size() + kMostLineWriters)
    forget_folded_writers(mark.time_ns);
  State& state = states_[writer];
  if (mark.kind == MarkKind::Begin || mark.kind == MarkKind::End)
    return add_phase_mark(writer.marker, mark, state);
  if (mark.kind == MarkKind::Work || mark.amount > 0)
    marks_.work = marks_.work.value_or(0) + mark.amount;
  if (mark.kind != MarkKind::Step) return;
  marks_.most_steps = std::max(marks_.most_steps, ++state.steps);
  Step step{writer.marker, mark.time_ns, std::nullopt, mark.amount};
  if (const auto last_ns = std::exchange(state.last_step_ns, mark.time_ns))
    step.duration_ns = std::max<int64_t>(mark.time_ns - *last_ns, 0);
  add_step(step);
}

// Their ends are not known. Those outside any phase lose no more than one step's duration.
void MarkFolder::forget_folded_writers(int64_t time_ns) {
  for (const bool closes_phases : {false, true}) {
    for (auto at = states_.begin(); at != states_.end();) {
      auto& [writer, state] = *at;
      if (writer.folded_pid == 0 || (!closes_phases && !state.open.empty())) {
        ++at;
        continue;
      }
      marks_.unbalanced += count_of(state.open);
      close_from(0, time_ns, writer.marker, state);
      at = states_.erase(at);
    }
    if (states_.size() < recording_.processes.size() + kMostLineWriters / 2) return;
  }
}

void MarkFolder::add_phase_mark(const Marker& marker, const Mark& mark, State& state) {
  const auto same = std::find_if(state.open.rbegin(), state.open.rend(),
                                 [&](const Open& each) { return each.name == mark.name; });
  const bool is_open = same != state.open.rend();
  if (mark.kind == MarkKind::End ? !is_open : state.open.size() >= kDeepestNest) {
    ++marks_.unbalanced;
  } else if (mark.kind == MarkKind::End) {
    marks_.unbalanced += same - state.open.rbegin();
    close_from(state.open.rend() - same - 1, mark.time_ns, marker, state);
  } else {
    state.open.push_back({mark.name, mark.time_ns, is_open});
  }
}

void MarkFolder::close_from(size_t depth, int64_t time_ns, const Marker& marker, State& state) {
  for (; state.open.size() > depth; state.open.pop_back()) {
    const Open& open = state.open.back();
    if (open.is_repeat) continue;
    const int64_t end_ns = std::max(time_ns, open.start_ns);
    add_span({marker, open.name, count_of(state.open) - 1, open.start_ns, end_ns, 1,
              end_ns - open.start_ns});
  }
}

void MarkFolder::add_step(Step step) {
  ++steps_;
  if (!strides_ || strides_->steps == 1) {
    if (steps_ <= most_rows_) marks_.steps.push_back(step);
    return;
  }
  if (step.duration_ns) {
    Bucket& bucket = durations_[leading_bits(*step.duration_ns)];
    bucket = {bucket.count + 1, std::max(bucket.longest_ns, *step.duration_ns)};
  }
  const auto [entry, is_new] = open_steps_.try_emplace(step.marker, step);
  Step& row = entry->second;
  if (!is_new) {
    row.end_ns = std::max(row.end_ns, step.end_ns);
    if (step.duration_ns) row.duration_ns = row.duration_ns.value_or(0) + *step.duration_ns;
    row.work += step.work;
    ++row.count;
  }
  if (row.count < strides_->steps) return;
  marks_.steps.push_back(row);
  open_steps_.erase(entry);
}

bool MarkFolder::has_sample(const PhaseSpan& span) const {
  const int agent = span.marker.process != kNone
                        ? int{recording_.processes[span.marker.process].agent}
                        : first_agents_[span.marker.node];
  const std::vector<Round>& rounds = recording_.agents[agent].rounds;
  const auto next = std::ranges::lower_bound(rounds, span.start_ns, {}, &Round::time_ns);
  return next != rounds.end() && next->time_ns < span.end_ns;
}

// Spans with a sample in them are preferred, since a phase's ledger is made from those.
void MarkFolder::add_span(PhaseSpan span) {
  const bool is_sampled = has_sample(span);
  ++spans_;
  sampled_spans_ += is_sampled ? 1 : 0;
  if (!strides_ || strides_->spans == 1) {
    if (spans_ <= most_rows_) marks_.spans.push_back(span);
    return;
  }
  const auto [entry, is_first] = skipped_.try_emplace({span.marker, span.name});
  Skipped& skipped = entry->second;
  if (const auto before = std::exchange(skipped.last, std::nullopt)) {
    span.count += before->count;
    span.total_ns += before->total_ns;
  }
  if (is_first || span.count >= strides_->spans ||
      (is_sampled && ++skipped.sampled % strides_->sampled_spans == 0)) {
    marks_.spans.push_back(span);
  } else {
    skipped.last = span;
  }
}

void MarkFolder::end_writers(int64_t time_ns) {
  for (auto& [writer, state] : states_) {
    marks_.unbalanced += count_of(state.open);
    close_from(0, time_ns, writer.marker, state);
  }
  states_.clear();
}

void MarkFolder::end_markers() {
  for (const auto& [marker, step] : std::exchange(open_steps_, {})) marks_.steps.push_back(step);
  for (const auto& [key, skipped] : std::exchange(skipped_, {})) {
    if (skipped.last) marks_.spans.push_back(*skipped.last);
  }
}

std::optional<MarkFolder::Strides> MarkFolder::needed_strides() const {
  if (strides_ || std::max(steps_, spans_) <= most_rows_) return std::nullopt;
  // The spans' rows are shared by the two reasons for keeping one.
  const auto stride = [&](int64_t all, int64_t count) {
    return all <= most_rows_ ? 1 : count / (most_rows_ / 2) + 1;
  };
  return Strides{stride(steps_, steps_), stride(spans_, spans_), stride(spans_, sampled_spans_)};
}

// Each is the shortest that its share of the steps did not exceed.
void MarkFolder::find_quantiles() {
  std::vector<Bucket> sorted;
  sorted.reserve(durations_.empty() ? marks_.steps.size() : durations_.size());
  for (const auto& [bits, bucket] : durations_) sorted.push_back(bucket);
  for (const Step& step : marks_.steps) {
    if (durations_.empty() && step.duration_ns) sorted.push_back({1, *step.duration_ns});
  }
  if (sorted.empty()) return;
  std::ranges::sort(sorted, {}, &Bucket::longest_ns);
  for (size_t i = 1; i < sorted.size(); ++i) sorted[i].count += sorted[i - 1].count;
  auto& quantiles_ns = marks_.step_quantiles_ns.emplace();
  for (size_t i = 0; i < kStepQuantiles.size(); ++i) {
    const auto place = static_cast<int64_t>(
        std::ceil(kStepQuantiles[i] * static_cast<double>(sorted.back().count)));
    quantiles_ns[i] = std::ranges::lower_bound(sorted, place, {}, &Bucket::count)->longest_ns;
  }
}

Marks MarkFolder::finish() {
  find_quantiles();
  std::ranges::stable_sort(marks_.steps, {}, &Step::end_ns);
  std::ranges::stable_sort(marks_.spans, [](const auto& a, const auto& b) {
    return std::tie(a.start_ns, a.depth) < std::tie(b.start_ns, b.depth);
  });
  return std::move(marks_);
}

}  // namespace perfwrap::ingest
