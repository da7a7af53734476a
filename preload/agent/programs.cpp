#include "preload/agent/programs.h"

#include "common/harmless.h"

namespace perfwrap::agent {

void Programs::add(spool::Program program) {
  spool::Record record = std::move(program);
  keep_harmless(record);
  output_.add(record);
}

}  // namespace perfwrap::agent
