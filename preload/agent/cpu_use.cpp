#include "preload/agent/cpu_use.h"

#include "base/clock.h"

namespace perfwrap::agent {

spool::CpuSample parse_cpu_times(std::string_view proc_stat) {
  enum Column : uint8_t { kIdle = 4, kIoWait, kIrq, kSoftIrq, kSteal };
  spool::CpuSample sample;
  for (const std::string_view line : split(proc_stat.substr(0, proc_stat.find("\nintr")), '\n')) {
    if (!line.starts_with("cpu")) continue;
    const auto columns = split(line, ' ');
    const auto cpu = parse_integer(columns[0].substr(3));
    if (!cpu || columns.size() <= kSteal) continue;
    const auto ms = [&](Column column) {
      return parse_integer(columns[column]).value_or(0) * (clock_tick_ns() / kMillisecond);
    };
    sample.cpus.push_back(*cpu);
    sample.idle_ms.push_back(ms(kIdle) + ms(kIoWait));
    sample.taken_ms.push_back(ms(kIrq) + ms(kSoftIrq) + ms(kSteal));
  }
  return sample;
}

void CpuUse::sample(int64_t time_ns) {
  spool::CpuSample sample = parse_cpu_times(file_.read());
  sample.time_ns = time_ns;
  sample.agent_cpu_ns = now_ns(CLOCK_PROCESS_CPUTIME_ID);
  busy_ns_ = 0;
  for (size_t i = 0; i < sample.cpus.size(); ++i) {
    const Start& start =
        starts_.try_emplace(sample.cpus[i], Start{time_ns, sample.idle_ms[i], sample.taken_ms[i]})
            .first->second;
    sample.idle_ms[i] -= start.idle_ms;
    sample.taken_ms[i] -= start.taken_ms;
    busy_ns_ += time_ns - start.time_ns - (sample.idle_ms[i] + sample.taken_ms[i]) * kMillisecond;
  }
  output_.add(std::move(sample));
}

}  // namespace perfwrap::agent
