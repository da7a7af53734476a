#include "analyzer/ingest/attached.h"

namespace perfwrap::ingest {

void forget_past(Thread& thread, const std::optional<spool::ThreadIo>& first_io) {
  using Sample = spool::ThreadSample;
  std::vector<Sample>& samples = thread.samples;
  if (thread.start_ns() >= 0) return;
  auto base = std::min(samples.begin() + 1, samples.end() - 1);
  while (base + 1 != samples.end() && base[1].time_ns <= 0) ++base;
  samples.erase(samples.begin(), base);
  const Sample before = samples.front();
  for (Sample& sample : samples) {
    for (auto total : {&Sample::cpu_ns, &Sample::queue_ns, &Sample::kernel_ns, &Sample::slices,
                       &Sample::mpi_ns, &Sample::major_faults, &Sample::minor_faults})
      sample.*total = std::max<int64_t>(sample.*total - before.*total, 0);
  }
  samples.front().time_ns = std::max<int64_t>(before.time_ns, 0);
  if (!thread.io || !first_io) return;
  using Io = spool::ThreadIo;
  for (auto total : {&Io::read_bytes, &Io::written_bytes, &Io::storage_read_bytes,
                     &Io::storage_written_bytes, &Io::writes})
    (*thread.io).*total -= (*first_io).*total;
}

void forget_past(Process& process) {
  if (process.samples.empty()) {
    process.totals.children_cpu_ns = -1;
  } else {
    process.totals.children_cpu_ns -= std::max<int64_t>(process.samples[0].children_cpu_ns, 0);
  }
}

}  // namespace perfwrap::ingest
