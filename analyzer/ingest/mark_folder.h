// Turns marks into steps and spans of phases, in bounded memory. If they give more rows than the
// budget, a first pass only counts them, and a second keeps as many as fit.
#pragma once

#include "analyzer/ingest/recording.h"

namespace perfwrap::ingest {

class MarkFolder {
 public:
  // Lines may name a pid that has no row in the recording, since its process was folded.
  struct Writer {
    Marker marker;
    int64_t folded_pid = 0;
    // NOLINTNEXTLINE(modernize-use-nullptr): it takes the comparison with 0 for one with a pointer
    auto operator<=>(const Writer& other) const = default;
  };
  struct Mark {
    int64_t time_ns = 0;
    journal::MarkKind kind = journal::MarkKind::Step;
    double amount = 0;
    int name = kNone;
  };
  // One row is kept for so many steps, spans, and spans in which the agent took a sample.
  struct Strides {
    int64_t steps = 1, spans = 1, sampled_spans = 1;
  };

  MarkFolder(const Recording& recording, size_t most_rows, std::optional<Strides> strides);

  // Each writer's in the order of their times.
  void add(const Writer& writer, const Mark& mark);
  // Ends the writers so far, and with them their open phases.
  void end_writers(int64_t time_ns);
  // No more marks will come from the markers so far.
  void end_markers();

  // What a second pass needs. Nothing if this one has kept all that it should.
  [[nodiscard]] std::optional<Strides> needed_strides() const;
  Marks finish();

 private:
  struct Open {
    int name = kNone;
    int64_t start_ns = 0;
    bool is_repeat = false;  // inside another of its name
  };
  struct State {
    std::vector<Open> open;
    std::optional<int64_t> last_step_ns;
    int64_t steps = 0;
  };
  struct Skipped {
    std::optional<PhaseSpan> last;
    int64_t sampled = 0;
  };
  struct Bucket {
    int64_t count = 0, longest_ns = 0;
  };

  void add_phase_mark(const Marker& marker, const Mark& mark, State& state);
  void close_from(size_t depth, int64_t time_ns, const Marker& marker, State& state);
  void add_step(Step step);
  void add_span(PhaseSpan span);
  void forget_folded_writers(int64_t time_ns);
  [[nodiscard]] bool has_sample(const PhaseSpan& span) const;
  void find_quantiles();

  const Recording& recording_;
  int64_t most_rows_;
  std::optional<Strides> strides_;
  std::vector<int> first_agents_;  // by node
  Marks marks_;
  int64_t steps_ = 0, spans_ = 0, sampled_spans_ = 0;
  std::map<Writer, State> states_;
  std::map<Marker, Step> open_steps_;
  std::map<std::pair<Marker, int>, Skipped> skipped_;  // by name
  std::map<int64_t, Bucket> durations_;                // by their leading bits
};

}  // namespace perfwrap::ingest
