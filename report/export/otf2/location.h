// One thread's events. OTF2 wants them in the order of time, and its regions nested, so this weaves
// spans and curves in between the calls.
#pragma once

#include "report/export/otf2/definitions.h"

namespace perfwrap::render::otf2 {

class Location {
 public:
  // The spans are in the order of their starts, the outer first.
  Location(OTF2_EvtWriter* writer, Definitions& definitions,
           const std::vector<db::Trace::Span>& spans, const std::vector<db::Trace::Curve>& curves);

  [[nodiscard]] OTF2_EvtWriter* writer() const { return writer_; }
  // Writes the values that are due by then. Returns the time to give the next event, which is later
  // if an event before it was.
  OTF2_TimeStamp at(int64_t time_ns);

  // No span begins or ends between these two.
  void enter(OTF2_RegionRef region, int64_t time_ns, OTF2_AttributeList* attributes = nullptr);
  void leave(OTF2_RegionRef region, int64_t time_ns);
  // Writes what is left, and returns the last time.
  int64_t finish();

 private:
  struct Edge {
    int64_t time_ns;
    OTF2_RegionRef region;
    bool enters;
  };
  struct Value {
    int64_t time_ns;
    OTF2_MetricRef metric;
    double value;
  };

  void write_edges(int64_t until_ns);

  OTF2_EvtWriter* writer_;
  std::vector<Edge> edges_;
  std::vector<Value> values_;
  size_t next_edge_ = 0, next_value_ = 0;
  int64_t now_ns_ = 0;
};

}  // namespace perfwrap::render::otf2
