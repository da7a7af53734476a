// The Open Trace Format 2, which Vampir and Scalasca read.
#pragma once

#include "base/text.h"
#include "report/export/trace.h"

namespace perfwrap::render {

// Writes NAME.otf2, NAME.def and the folder NAME into `folder`. Returns sentences on what the trace
// lacks. Throws Error, also in a build without the OTF2 library.
Strings write_otf2(const db::Trace& trace, const std::string& folder, const std::string& name);

}  // namespace perfwrap::render
