#include "preload/launch/deferred.h"

#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <charconv>

#include "base/cpu_set.h"
#include "base/error.h"
#include "preload/launch/local_agent.h"
#include "preload/launch/run_folder.h"
#include "schemas/environment.h"

namespace perfwrap::launch {
namespace {

// In hexadecimal, since Slurm cuts values at commas and line ends.
std::string encoded(const Strings& fields) {
  std::string text;
  for (const std::string& field : fields) {
    for (const uint8_t byte : field + '\0') text += fmt::format("{:02x}", byte);
  }
  return text;
}

Strings decoded(std::string_view text) {
  std::string bytes;
  for (size_t at = 0; at + 2 <= text.size(); at += 2) {
    uint8_t byte = 0;
    std::from_chars(&text[at], &text[at] + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return split_at_nuls(bytes);
}

void set_own_mask(const CpuSet& cpus) {
  std::array<uint64_t, CpuSet::kMaxCpus / 64> words{};
  for (const int cpu : cpus) words[cpu / 64] |= uint64_t{1} << cpu % 64;
  sched_setaffinity(0, sizeof(words), reinterpret_cast<const cpu_set_t*>(words.data()));
}

}  // namespace

void defer(Environment& environment, const Request& request, bool keeps_mask) {
  add_preload(environment, for_any_loader(installed_file(kShim)));
  environment.set(kStartVariable,
                  encoded({request.run_folder, request.counters, request.stacks, request.waits,
                           std::to_string(request.max_size_bytes), request.is_quiet ? "quiet" : "",
                           keeps_mask ? CpuSet::of_thread(0).text() : ""}) +
                      ":" + read_link("/proc/self/exe"));
}

Request take_up_deferred(const Strings& words) {
  constexpr size_t kFields = 7;
  const Strings fields = words.size() > 1 ? decoded(words[0]) : Strings();
  if (fields.size() < kFields)
    throw Error(fmt::format("{} is for perfwrap's own use", kDeferredOption));
  drop_own_preload(for_any_loader(installed_path(kShim)));
  if (!fields[6].empty()) set_own_mask(CpuSet::parse(fields[6]));
  Request request{.command = {words.begin() + 1, words.end()},
                  .run_folder = fields[0],
                  .counters = fields[1],
                  .max_size_bytes = parse_integer(fields[4]).value_or(0),
                  .stacks = fields[2],
                  .waits = fields[3],
                  .is_only_command = true,
                  .is_quiet = !fields[5].empty()};
  if (!request.run_folder.empty() && getenv("SLURM_ARRAY_TASK_ID") != nullptr) {
    mkdir(request.run_folder.c_str(), S_IRWXU);
    request.run_folder += "/" + job_name().value_or("task");
  }
  return request;
}

}  // namespace perfwrap::launch
