#include "report/export/otf2/location.h"

#include <algorithm>

namespace perfwrap::render::otf2 {

Location::Location(OTF2_EvtWriter* writer, Definitions& definitions,
                   const std::vector<db::Trace::Span>& spans,
                   const std::vector<db::Trace::Curve>& curves)
    : writer_(writer) {
  std::vector<Edge> ends;
  const auto end_down_to = [&](int64_t depth) {
    for (; std::ssize(ends) > std::max<int64_t>(depth, 0); ends.pop_back())
      edges_.push_back(ends.back());
  };
  for (const db::Trace::Span& span : spans) {
    end_down_to(span.depth);
    const OTF2_RegionRef region = definitions.region({span.name});
    edges_.push_back({span.start_ns, region, true});
    ends.push_back({span.end_ns, region, false});
  }
  end_down_to(0);
  for (const db::Trace::Curve& curve : curves) {
    const OTF2_MetricRef metric = definitions.metric(curve.name, curve.unit);
    for (const auto& [time_ns, value] : curve.points) values_.push_back({time_ns, metric, value});
  }
  std::ranges::stable_sort(values_, {}, &Value::time_ns);
}

OTF2_TimeStamp Location::at(int64_t time_ns) {
  for (; next_value_ < values_.size() && values_[next_value_].time_ns <= time_ns; ++next_value_) {
    const Value& due = values_[next_value_];
    const OTF2_Type type = OTF2_TYPE_DOUBLE;
    const OTF2_MetricValue value{.floating_point = due.value};
    now_ns_ = std::max(now_ns_, due.time_ns);
    check(OTF2_EvtWriter_Metric(writer_, nullptr, now_ns_, due.metric, 1, &type, &value));
  }
  return now_ns_ = std::max(now_ns_, time_ns);
}

void Location::write_edges(int64_t until_ns) {
  for (; next_edge_ < edges_.size() && edges_[next_edge_].time_ns <= until_ns; ++next_edge_) {
    const Edge& edge = edges_[next_edge_];
    check((edge.enters ? OTF2_EvtWriter_Enter : OTF2_EvtWriter_Leave)(
        writer_, nullptr, at(edge.time_ns), edge.region));
  }
}

void Location::enter(OTF2_RegionRef region, int64_t time_ns, OTF2_AttributeList* attributes) {
  write_edges(time_ns);
  check(OTF2_EvtWriter_Enter(writer_, attributes, at(time_ns), region));
}

void Location::leave(OTF2_RegionRef region, int64_t time_ns) {
  check(OTF2_EvtWriter_Leave(writer_, nullptr, at(time_ns), region));
}

int64_t Location::finish() {
  write_edges(INT64_MAX);
  return static_cast<int64_t>(at(values_.empty() ? 0 : values_.back().time_ns));
}

}  // namespace perfwrap::render::otf2
