// Stands in for the folder otf2 in a build without that library.
#include "base/error.h"
#include "report/export/otf2.h"

namespace perfwrap::render {

Strings write_otf2(const db::Trace&, const std::string&, const std::string&) {
  throw Error("this perfwrap was built without the OTF2 library; --format perfetto needs none");
}

}  // namespace perfwrap::render
