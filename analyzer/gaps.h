#pragma once

#include "analyzer/stacks/profile.h"
#include "analyzer/waits/model.h"

namespace perfwrap::model {

struct Gaps {
  std::vector<Gap> list;
  bool complete = true;  // false if a part of the job or of its time is missing
};

// All that was not measured: what ingest found missing, and what only the whole picture shows.
Gaps find_gaps(const Model& model, const Profile& profile);

}  // namespace perfwrap::model
