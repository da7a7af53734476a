// Prints, as JSON, what the spool files on its command line hold of waits and wake-ups.
#include <cstdio>
#include <map>

#include "base/file.h"
#include "schemas/spool_codec.h"

int main(int argc, char** argv) {
  using namespace perfwrap;
  long waits = 0;
  long wakes = 0;
  long timed = 0;
  long bursts = 0;
  for (int i = 1; i < argc; ++i) {
    // A thread's counts are of its whole life so far.
    std::map<int64_t, std::pair<int64_t, int64_t>> counts;
    spool::read_blocks(read_file(argv[i]).value(), [&](spool::Record&& record) {
      if (std::holds_alternative<spool::WaitBurst>(record)) ++bursts;
      if (const auto* calls = std::get_if<spool::Waits>(&record)) {
        counts[calls->thread] = {calls->waits, calls->wakes};
        timed += std::ssize(calls->calls);
      }
    });
    for (const auto& [thread, count] : counts) {
      waits += count.first;
      wakes += count.second;
    }
  }
  std::printf("{\"waits\": %ld, \"wakes\": %ld, \"timed\": %ld, \"bursts\": %ld}\n", waits, wakes,
              timed, bursts);
}
