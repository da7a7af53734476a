// How the run would take to other numbers of CPUs, or of one role's members.
#pragma once

#include "analyzer/predict/baseline.h"

namespace perfwrap::model {

// Speedups by count. Each ends where a doubling gains next to nothing.
using ScalingCurve = std::map<int, double>;

// CPUs on each node.
ScalingCurve scale_cpus(const Baseline& baseline);
// With as many CPUs as they can use.
ScalingCurve scale_role(const Baseline& baseline, RoleId role);

// The most that any node with workers has.
int cpus_per_node(const Model& model);

}  // namespace perfwrap::model
