// The ids of a recording, which are also those of report.db's rows.
#pragma once

#include "base/id.h"

namespace perfwrap {

using NodeId = Id<struct OfNode>;
using AgentId = Id<struct OfAgent>;
using CgroupId = Id<struct OfCgroup>;
using ProcessId = Id<struct OfProcess>;
using ThreadId = Id<struct OfThread>;
using WorkerId = Id<struct OfWorker>;
using RoleId = Id<struct OfRole>;
using StreamId = Id<struct OfStream>;
using ModuleId = Id<struct OfModule>;
using FrameId = Id<struct OfFrame>;
using StackId = Id<struct OfStack>;
using PathId = Id<struct OfPath>;
using SymbolId = Id<struct OfSymbol>;
using SourceFileId = Id<struct OfSourceFile>;

}  // namespace perfwrap
