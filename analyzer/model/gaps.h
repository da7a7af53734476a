#pragma once

#include "analyzer/model/model.h"

namespace perfwrap::model {

struct Gaps {
  std::vector<Gap> list;
  bool complete = true;  // false if a part of the job or of its time is missing
};

bool has_unrecorded_step(const Recording& recording);

// All that was not measured: what ingest found missing, and what only the whole picture shows.
Gaps find_gaps(const Model& model, const Marks& marks);

}  // namespace perfwrap::model
