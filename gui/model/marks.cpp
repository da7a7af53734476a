#include "gui/model/marks.h"

#include "base/clock.h"

namespace perfwrap::gui {

std::string Spans::name_of(size_t index) const {
  const int name = list[index].name;
  return name != kNone ? names[name] : "step " + std::to_string(index + 1);
}

Spans read_spans(const Run& run, const Run::Marker& marker, int depth, const Stop& stop) {
  const std::string whose = " WHERE thread IS nullif(?, -1) AND process IS nullif(?, -1)";
  db::Statement row = run.database.prepare(
      depth == kStepsDepth
          ? "SELECT end_s - coalesce(duration_s, 0), end_s, NULL, work FROM steps" + whose
          : "SELECT start_s, end_s, phase, 0 FROM phase_spans" + whose +
                " AND depth = " + std::to_string(depth));
  Spans spans;
  std::map<std::string, int> known;
  for (row.bind(marker.thread, marker.process); row.step();) {
    stop.check();
    Spans::Span span{
        {to_nanoseconds(row.real(0)), to_nanoseconds(row.real(1))}, kNone, row.real(3)};
    if (!row.is_null(2)) {
      const auto [name, is_new] = known.try_emplace(row.text(2), static_cast<int>(known.size()));
      if (is_new) spans.names.push_back(printable(name->first));
      span.name = name->second;
    }
    spans.list.push_back(span);
  }
  // Lines of marks from several nodes can overlap, and searching needs the ends in order too.
  std::ranges::stable_sort(spans.list, {}, [](const auto& span) { return span.range.to_ns; });
  int64_t last_ns = INT64_MIN;
  for (Spans::Span& span : spans.list) {
    span.range.from_ns = std::min(std::max(span.range.from_ns, last_ns), span.range.to_ns);
    last_ns = span.range.to_ns;
  }
  return spans;
}

std::vector<SpanBox> span_boxes(const Spans& spans, const TimeAxis& axis, float least_width) {
  const std::vector<Spans::Span>& list = spans.list;
  const auto end_of = [](const auto& span) { return static_cast<double>(span.range.to_ns); };
  const auto first_ending_after = [&](size_t from, double time_ns) -> size_t {
    return std::ranges::upper_bound(list.begin() + from, list.end(), time_ns, {}, end_of) -
           list.begin();
  };
  const double least_ns = least_width * axis.ns_per_pixel();
  std::vector<SpanBox> boxes;
  bool was_crowd = false;
  for (size_t at = first_ending_after(0, axis.from_ns - 1);
       at < list.size() && static_cast<double>(list[at].range.from_ns) < axis.to_ns;) {
    const Range range = list[at].range;
    const bool is_narrow = static_cast<double>(range.length_ns()) < least_ns;
    const size_t end =
        is_narrow ? first_ending_after(at + 1, static_cast<double>(range.from_ns) + least_ns)
                  : at + 1;
    if (is_narrow && was_crowd &&
        static_cast<double>(range.from_ns - boxes.back().range.to_ns) < least_ns) {
      boxes.back().count += end - at;
      boxes.back().range.to_ns = list[end - 1].range.to_ns;
    } else {
      boxes.push_back({at, end - at, {range.from_ns, list[end - 1].range.to_ns}});
    }
    was_crowd = is_narrow;
    at = end;
  }
  return boxes;
}

std::optional<std::pair<Range, int>> longest_phase(const Run& run, const std::string& text,
                                                   std::span<const int> threads, Range range) {
  db::Statement row = run.database.prepare(
      "SELECT start_s, end_s, coalesce(thread, -1), max(end_s - start_s) AS length "
      "FROM phase_spans WHERE instr(lower(phase), lower(?)) AND end_s > ? AND start_s < ? "
      "GROUP BY thread ORDER BY length DESC");
  for (row.bind(text, to_seconds(range.from_ns), to_seconds(range.to_ns)); row.step();) {
    const int64_t id = row.integer(2);
    const int thread = id >= 0 && id < std::ssize(run.threads) ? static_cast<int>(id) : kNone;
    if (thread == kNone || threads.empty() || std::ranges::binary_search(threads, thread))
      return std::pair(Range{to_nanoseconds(row.real(0)), to_nanoseconds(row.real(1))}, thread);
  }
  return std::nullopt;
}

}  // namespace perfwrap::gui
