// How much detail fits in a report of a given size. Only what is spread over time gets coarser:
// every table of totals is written whole, whatever the size.
#pragma once

#include "analyzer/ingest/limits.h"
#include "analyzer/ingest/recording.h"
#include "analyzer/ledger/ledger.h"

namespace perfwrap::db {

// MPI calls are kept one by one in bursts that all ranks share, and wherever they are long. The
// others are folded, bin by bin.
struct Bursts {
  int64_t bin_ns = 1, period_ns = 1, burst_ns = 1;

  [[nodiscard]] bool keeps_all() const { return burst_ns >= period_ns; }
  [[nodiscard]] bool keeps(int64_t start_ns, int64_t end_ns) const {
    return end_ns - start_ns >= bin_ns || std::max<int64_t>(start_ns, 0) % period_ns < burst_ns;
  }
  [[nodiscard]] int64_t bin_of(int64_t start_ns) const { return start_ns / bin_ns; }
};

// Beyond these, the lightest would not show in any picture.
inline constexpr size_t kMostCallPaths = 50'000;

struct Detail {
  size_t most_rows = SIZE_MAX;  // of one series, such as a thread's samples
  int most_windows = model::kMostWindows;
  size_t most_paths = kMostCallPaths;
  bool keeps_addresses = true;  // else native samples are by function
  bool keeps_communicators = true;
  std::optional<Bursts> bursts{};  // none: the calls are stored as they were recorded
  // By thread, or empty. Of a very large job most ranks have little more than their totals.
  std::vector<uint8_t> is_brief{};
  Bursts brief_bursts{};
  PW_FIELDS(bursts, is_brief, brief_bursts)  // as far as the calls need them

  [[nodiscard]] bool has_only_totals(ThreadId thread) const {
    return thread != kNone && !is_brief.empty() && is_brief[thread] != 0;
  }
  [[nodiscard]] size_t rows_of(ThreadId thread) const {
    return has_only_totals(thread) ? 2 : most_rows;
  }
  [[nodiscard]] Bursts bursts_of(ThreadId thread) const {
    return has_only_totals(thread) ? brief_bursts : bursts.value_or(Bursts{});
  }

  [[nodiscard]] bool is_thinned() const {
    return most_rows != SIZE_MAX || most_windows != model::kMostWindows ||
           most_paths != kMostCallPaths || !keeps_addresses || !keeps_communicators ||
           (bursts && !bursts->keeps_all());
  }
  [[nodiscard]] bool is_full() const { return !is_thinned() && is_brief.empty(); }

  // Evenly spaced ones, with the first and the last.
  template <class Sample>
  [[nodiscard]] std::vector<Sample> thinned(const std::vector<Sample>& samples,
                                            ThreadId of = kNone) const {
    const size_t rows = rows_of(of);
    if (samples.size() <= rows) return samples;
    std::vector<Sample> kept;
    kept.reserve(rows);
    for (size_t i = 0; i < rows; ++i)
      kept.push_back(samples[i * (samples.size() - 1) / (rows - 1)]);
    return kept;
  }
};

inline ThreadId main_thread_of(const Process& process) {
  return process.threads.empty() ? kNone : process.threads[0];
}

// Both go by estimates of what a row takes, so the report may still turn out too large.
ingest::Budget budget_for(int64_t report_bytes);
Detail plan_detail(const Recording& recording, int64_t report_bytes);

}  // namespace perfwrap::db
