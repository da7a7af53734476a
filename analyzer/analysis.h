// All that is concluded from a recording. report/write stores it, and concludes nothing.
#pragma once

#include "analyzer/gaps.h"
#include "analyzer/ledger/phases.h"
#include "analyzer/ledger/totals.h"
#include "analyzer/ledger/traffic.h"
#include "analyzer/predict/delays.h"
#include "analyzer/predict/pace.h"
#include "analyzer/predict/scaling.h"
#include "analyzer/waits/efficiency.h"
#include "analyzer/waits/last_calls.h"
#include "analyzer/waits/lateness.h"
#include "schemas/finding.h"

namespace perfwrap {

struct Analysis {
  // It points into `of`, which must outlive it.
  explicit Analysis(const model::Model& of);

  const model::Model& model;
  model::Baseline baseline;
  model::Paces paces;
  Text pace_summary;
  std::vector<LaunchVerdict> launches;  // none if the run is judged as one
  Verdict verdict;
  std::optional<NextRequest> request;
  model::Delays delays;
  std::map<int, model::ScalingCurve> scaling;  // by role, and kNone for the CPUs
  model::RunTotals totals;
  std::vector<model::WorkerTotals> workers;
  model::Profile profile;
  model::Gaps gaps;
  std::vector<model::Phase> phases;
  std::vector<model::LastCall> last_calls;
  std::vector<model::TcpTotal> tcp_totals;
  // The busiest team comes first. The late members are its own.
  std::vector<std::pair<const model::Team*, model::Efficiency>> efficiencies;
  std::vector<model::Lateness> late_members;
};

}  // namespace perfwrap
