// What workers are called: by their rank, a launcher's number, their task, or else their order.
#pragma once

#include "analyzer/roles/workers.h"

namespace perfwrap::model {

// Also sorts them by their numbers, and sets `is_task`.
void name_workers(const Recording& recording, const StackIndex& stacks,
                  ById<WorkerId, Worker>& list);

}  // namespace perfwrap::model
