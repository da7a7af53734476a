#include <fmt/core.h>

#include "analyzer/cli/verbs.h"
#include "analyzer/render/json.h"
#include "analyzer/render/page/page.h"
#include "analyzer/render/text.h"
#include "analyzer/store/sweep_folder.h"

namespace perfwrap::cli {

int report(const std::string& run, const Output& output) {
  if (store::is_sweep(run)) {
    print_sweep(load_sweep(run, output), output);
    return 0;
  }
  const store::Report stored = load_report(run, output);
  if (output.is_page()) {
    print_page(render::report_page(stored), output);
  } else {
    fmt::print("{}", output.format == "json"
                         ? render::report_json(stored)
                         : render::report_text(stored, {render::locale_is_utf8(), true}));
  }
  return 0;
}

}  // namespace perfwrap::cli
