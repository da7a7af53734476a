#include "common/harmless.h"

#include "common/secrets.h"

namespace perfwrap {

void keep_harmless(spool::Record& record) {
  if (auto* program = std::get_if<spool::Program>(&record))
    program->arguments = without_secrets(std::move(program->arguments));
}

}  // namespace perfwrap
