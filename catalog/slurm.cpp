#include "catalog/slurm.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/cpu_set.h"

namespace perfwrap::catalog {
namespace {

constexpr size_t kMaxHosts = 1 << 16;

// `rest` may hold further brackets, as in "rack[1-2]n[1-4]".
bool expand(const std::string& prefix, std::string_view rest, Strings& hosts) {
  const size_t open = rest.find('[');
  if (open == std::string_view::npos) {
    hosts.push_back(prefix + std::string(rest));
    return hosts.size() <= kMaxHosts;
  }
  const size_t close = rest.find(']', open);
  if (close == std::string_view::npos) return false;
  for (const std::string_view range : split(rest.substr(open + 1, close - open - 1), ',')) {
    const std::string_view first_text = range.substr(0, range.find('-'));
    const auto first = parse_integer(first_text);
    const auto last = parse_integer(range.substr(range.find('-') + 1));
    if (!first || !last) return false;
    for (int64_t number = *first; number <= *last; ++number) {
      const std::string name =
          fmt::format("{}{}{:0{}}", prefix, rest.substr(0, open), number, first_text.size());
      if (!expand(name, rest.substr(close + 1), hosts)) return false;
    }
  }
  return true;
}

// From "28(x2),14".
std::optional<int64_t> count_at(std::string_view counts, int64_t position) {
  for (const std::string_view item : split(counts, ',')) {
    const size_t open = item.find("(x");
    const auto repeats = open == std::string_view::npos
                             ? 1
                             : parse_integer(item.substr(open + 2, item.find(')') - open - 2));
    if (!repeats) return std::nullopt;
    if (position < *repeats) return parse_integer(item.substr(0, open));
    position -= *repeats;
  }
  return std::nullopt;
}

std::optional<int64_t> positive_setting(const Strings& settings, std::string_view name) {
  const auto number = parse_integer(find_setting(settings, name).value_or(""));
  return number > 0 ? number : std::nullopt;
}

int64_t share_of_each(int64_t amount, int64_t count) {
  return (amount + count - 1) / count;
}

int64_t gpus_on_node(const Strings& settings) {
  return positive_setting(settings, "SLURM_GPUS_ON_NODE").value_or(1);
}

}  // namespace

bool uses_one_thread_of_core(const Strings& settings) {
  return positive_setting(settings, "SLURM_THREADS_PER_CORE") == 1 ||
         contains(find_setting(settings, "SLURM_HINT").value_or(""), "nomultithread") ||
         contains(find_setting(settings, "SLURM_CPU_BIND").value_or(""), "one_thread");
}

std::string cpus_option(const Strings& settings, int64_t cpus_per_task, int64_t tasks_on_node) {
  if (!positive_setting(settings, "SLURM_CPUS_PER_GPU"))
    return fmt::format("--cpus-per-task={}", cpus_per_task);
  return fmt::format("--cpus-per-gpu={}",
                     share_of_each(cpus_per_task * tasks_on_node, gpus_on_node(settings)));
}

std::string memory_option(const Strings& settings, int64_t node_megabytes, int64_t cpus_on_node) {
  if (positive_setting(settings, "SLURM_MEM_PER_GPU"))
    return fmt::format("--mem-per-gpu={}M", share_of_each(node_megabytes, gpus_on_node(settings)));
  if (positive_setting(settings, "SLURM_MEM_PER_CPU"))
    return fmt::format("--mem-per-cpu={}M", share_of_each(node_megabytes, cpus_on_node));
  return fmt::format("--mem={}M", node_megabytes);
}

std::string doubled_memory_option(const Strings& settings, int64_t limit_megabytes) {
  const auto by_gpu = positive_setting(settings, "SLURM_MEM_PER_GPU");
  const auto by_cpu = positive_setting(settings, "SLURM_MEM_PER_CPU");
  return memory_option(
      settings, 2 * (by_gpu ? *by_gpu * gpus_on_node(settings) : by_cpu.value_or(limit_megabytes)),
      1);
}

std::optional<int64_t> sum_of_counts(std::string_view counts) {
  std::optional<int64_t> sum;
  for (size_t position = 0; position < kMaxHosts; ++position) {
    const auto count = count_at(counts, static_cast<int64_t>(position));
    if (!count || *count < 0 || *count > CpuSet::kMaxCpus) break;
    sum = sum.value_or(0) + *count;
  }
  return sum;
}

Strings expand_host_list(std::string_view list) {
  Strings hosts;
  bool in_brackets = false;
  size_t start = 0;
  for (size_t i = 0; i <= list.size(); ++i) {
    if (i < list.size() && (list[i] != ',' || in_brackets)) {
      in_brackets = list[i] == '[' || (in_brackets && list[i] != ']');
      continue;
    }
    if (i > start && !expand("", list.substr(start, i - start), hosts)) return {};
    start = i + 1;
  }
  return hosts;
}

std::optional<int> slurm_cpus_on_node(const Strings& settings, const std::string& host) {
  const auto value = [&](std::string_view name) {
    return find_setting(settings, name).value_or("");
  };
  const Strings hosts = expand_host_list(value("SLURM_JOB_NODELIST"));
  // The host's own name first: mpirun hands its node's variables to ranks on other nodes.
  auto node = std::ranges::find(hosts, host.substr(0, host.find('.')));
  if (node == hosts.end()) node = std::ranges::find(hosts, value("SLURMD_NODENAME"));
  auto count = node != hosts.end()
                   ? count_at(value("SLURM_JOB_CPUS_PER_NODE"), node - hosts.begin())
                   : std::nullopt;
  if (!count) count = parse_integer(value("SLURM_CPUS_ON_NODE"));
  if (!count || *count <= 0 || *count > CpuSet::kMaxCpus) return std::nullopt;
  return static_cast<int>(*count);
}

}  // namespace perfwrap::catalog
