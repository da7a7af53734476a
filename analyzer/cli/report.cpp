#include <fmt/core.h>

#include "analyzer/analyze.h"
#include "analyzer/cli/verbs.h"
#include "analyzer/render/json.h"
#include "analyzer/render/text.h"

namespace perfwrap::cli {

int report(const std::string& run, const std::string& format) {
  const store::Report stored = store::read_report(open_run(run));
  fmt::print("{}", format == "json"
                       ? render::report_json(stored)
                       : render::report_text(stored, {render::locale_is_utf8(), true}));
  return 0;
}

}  // namespace perfwrap::cli
