#include "preload/agent/cgroups.h"

#include <algorithm>

#include "base/clock.h"
#include "preload/agent/mounts.h"

namespace perfwrap::agent {
namespace {

bool lists(std::string_view list, std::string_view item) {
  const auto items = split(list, ',');
  return std::ranges::find(items, item) != items.end();
}

// 0 for "max", -1, version 1's huge stand-in for no limit, and a missing file.
int64_t limit_in(std::string_view text) {
  constexpr int64_t kNoLimit = int64_t{1} << 62;
  const int64_t value = parse_integer(text).value_or(0);
  return value > 0 && value < kNoLimit ? value : 0;
}

spool::Cgroup read_limits(const CgroupFolder& folder) {
  const auto text = [&](const char* name) { return read_file(folder.path + name).value_or(""); };
  spool::Cgroup limits{.path = folder.path, .version = folder.version};
  if (folder.version == 2) {
    const std::string max = text("/cpu.max");
    if (const auto parts = split(max, ' '); parts.size() == 2) {
      limits.quota_us = limit_in(parts[0]);
      if (limits.quota_us > 0) limits.period_us = limit_in(parts[1]);
    }
    for (const char* name : {"/memory.max", "/memory.high"}) {
      const int64_t limit = limit_in(text(name));
      if (limit > 0 && (limits.memory_limit_bytes == 0 || limit < limits.memory_limit_bytes))
        limits.memory_limit_bytes = limit;
    }
  } else {
    limits.quota_us = limit_in(text("/cpu.cfs_quota_us"));
    if (limits.quota_us > 0) limits.period_us = limit_in(text("/cpu.cfs_period_us"));
    limits.memory_limit_bytes = limit_in(text("/memory.limit_in_bytes"));
  }
  return limits;
}

spool::MemorySample read_memory(const CgroupFolder& folder) {
  const auto text = [&](const char* name) { return read_file(folder.path + name).value_or(""); };
  if (folder.version == 1) {
    return {.oom_kills = line_number(text("/memory.oom_control"), "oom_kill ").value_or(-1),
            .reclaims = parse_integer(text("/memory.failcnt")).value_or(-1)};
  }
  const std::string events = text("/memory.events");
  return {.oom_kills = line_number(events, "oom_kill ").value_or(-1),
          .reclaims =
              line_number(events, "max ").value_or(-1) + line_number(events, "high ").value_or(0),
          .stall_ns = parse_stall_ns(text("/memory.pressure"))};
}

}  // namespace

std::vector<CgroupMount> parse_cgroup_mounts(std::string_view mountinfo) {
  std::vector<CgroupMount> mounts;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const auto fields = split(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 5 || fields.end() - dash < 4) continue;
    CgroupMount mount{mountinfo_path(fields[3]), mountinfo_path(fields[4])};
    if (dash[1] == "cgroup2") {
      mount.version = 2;
    } else if (dash[1] == "cgroup") {
      mount.version = 1;
      mount.cpu = lists(dash[3], "cpu");
      mount.memory = lists(dash[3], "memory");
    }
    if (mount.version == 2 || mount.cpu || mount.memory) mounts.push_back(mount);
  }
  return mounts;
}

std::vector<CgroupFolder> cgroup_folders(const std::vector<CgroupMount>& mounts,
                                         std::string_view membership) {
  std::vector<CgroupFolder> folders;
  for (const std::string_view line : split(membership, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos) continue;
    const std::string_view controllers = line.substr(first + 1, second - first - 1);
    const std::string_view path = line.substr(second + 1);
    // A later mount may hide an earlier one.
    const auto mount = std::find_if(mounts.rbegin(), mounts.rend(), [&](const CgroupMount& each) {
      const bool matches = controllers.empty() ? each.version == 2
                                               : (each.cpu && lists(controllers, "cpu")) ||
                                                     (each.memory && lists(controllers, "memory"));
      return matches && path.starts_with(each.root);
    });
    if (mount == mounts.rend()) continue;
    std::string folder = mount->point;
    folders.push_back({folder, mount->version});
    for (const std::string_view part : split(path.substr(mount->root.size()), '/')) {
      folder.append("/").append(part);
      folders.push_back({folder, mount->version});
    }
  }
  return folders;
}

spool::CgroupSample parse_cpu_stat(std::string_view text) {
  const auto microseconds = line_number(text, "throttled_usec ");
  return {.throttled_ns = microseconds ? *microseconds * 1000
                                       : line_number(text, "throttled_time ").value_or(0),
          .throttled_periods = line_number(text, "nr_throttled ").value_or(0),
          .periods = line_number(text, "nr_periods ").value_or(0)};
}

Cgroups::Cgroups(Output& output)
    : output_(output),
      mounts_(parse_cgroup_mounts(read_file("/proc/self/mountinfo").value_or(""))) {}

void Cgroups::place(int pid, int64_t process, std::set<int64_t>& known) {
  const std::string membership(ProcFile(proc_path(pid, "cgroup")).read());
  const auto [groups, is_new] = by_membership_.try_emplace(membership);
  if (is_new) {
    for (const CgroupFolder& folder : cgroup_folders(mounts_, membership)) {
      const auto [group, unseen] = groups_.try_emplace(folder.path);
      if (unseen) {
        group->second.folder = folder;
        group->second.cpu_stat = ProcFile(folder.path + "/cpu.stat");
        update(group->second);
      }
      groups->second.push_back(&group->second);
    }
  }
  for (const Group* group : groups->second) {
    const int64_t id = group->limits.id;
    if (id != 0 && known.insert(id).second) output_.add(spool::CgroupMember{id, process});
  }
}

void Cgroups::update(Group& group) {
  spool::Cgroup limits = read_limits(group.folder);
  // A limit that was lifted, or whose group is gone, still explains the time before.
  if (limits.quota_us == 0 && limits.memory_limit_bytes == 0) return;
  limits.id = group.limits.id != 0 ? group.limits.id : ++last_id_;
  if (limits.fields() == group.limits.fields()) return;
  group.limits = limits;
  output_.add(limits);
  sample_memory(group);
}

void Cgroups::sample_memory(const Group& group) {
  if (group.limits.memory_limit_bytes == 0) return;
  spool::MemorySample sample = read_memory(group.folder);
  sample.cgroup = group.limits.id;
  sample.time_ns = now_ns();
  if (sample.reclaims >= 0) output_.add(sample);
}

void Cgroups::sample_memory() {
  for (const auto& [path, group] : groups_) sample_memory(group);
}

void Cgroups::reread_limits() {
  for (auto& [path, group] : groups_) update(group);
}

void Cgroups::sample(int64_t time_ns) {
  for (auto& [path, group] : groups_) {
    const std::string_view text = group.limits.quota_us > 0 ? group.cpu_stat.read() : "";
    if (text.empty()) continue;
    spool::CgroupSample sample = parse_cpu_stat(text);
    sample.cgroup = group.limits.id;
    sample.time_ns = time_ns;
    output_.add(sample);
  }
}

}  // namespace perfwrap::agent
