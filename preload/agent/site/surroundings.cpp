#include "preload/agent/site/surroundings.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>

#include "catalog/system.h"
#include "preload/agent/proc.h"
#include "schemas/environment.h"
#include "schemas/journal.h"

namespace perfwrap::agent {
namespace {

// A link is not followed, because one that starts with a slash would lead out of the container.
bool is_there(const std::string& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0;
}

std::string shim_path() {
  return std::filesystem::path(read_link("/proc/self/exe")).replace_filename("libperfwrap.so");
}

Strings openable_devices(const std::string& root) {
  Strings devices;
  for (const std::string folder : {"", "infiniband/"}) {
    const std::string path = (root + "/dev/").append(folder);
    for (const std::string& name : list_folder(path)) {
      // This also asks the cgroup by which a scheduler keeps other jobs' devices away.
      if (is_recorded_device(folder + name) && access((path + name).c_str(), R_OK | W_OK) == 0)
        devices.push_back(folder + name);
    }
  }
  return devices;
}

bool has_verbs_library(int pid, const std::string& root) {
  const Strings environment = read_proc_strings(pid, "environ");
  // conda's programs find their libraries beside their own folder.
  const std::string beside =
      std::filesystem::path(read_link(proc_path(pid, "exe"))).parent_path().parent_path() / "lib";
  return has_library(root, "libibverbs.so.1",
                     find_setting(environment, "LD_LIBRARY_PATH").value_or("") + ":" + beside);
}

}  // namespace

bool is_recorded_device(std::string_view name) {
  for (const std::string_view start :
       {catalog::kNvidiaDevice, catalog::kAscendDevice, catalog::kVerbsDevice}) {
    if (name.starts_with(start) && parse_integer(name.substr(start.size())).value_or(-1) >= 0)
      return true;
  }
  return false;
}

bool has_library(const std::string& root, const std::string& name,
                 const std::string& more_folders) {
  const std::string folders =
      more_folders +
      ":/usr/lib64:/lib64:/usr/lib:/lib:/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu";
  const std::string ending = "/" + name;
  for (const std::string_view folder : split(folders, ':')) {
    if (folder.starts_with('/') && is_there((root + std::string(folder)).append(ending)))
      return true;
  }
  // The cache holds whole paths, each ended by a NUL.
  const std::string cache = read_file(root + "/etc/ld.so.cache").value_or("");
  for (size_t at = 0; (at = cache.find(ending + '\0', at)) != std::string::npos; ++at) {
    if (is_there(root + &cache[cache.rfind('\0', at) + 1])) return true;
  }
  return false;
}

std::optional<RootId> root_id_of(int pid) {
  struct stat mounts {};
  struct stat root {};
  const File folder(proc_path(pid, "root"), O_PATH);
  if (!folder || fstat(folder.fd(), &root) != 0 ||
      stat(proc_path(pid, "ns/mnt").c_str(), &mounts) != 0)
    return std::nullopt;
  // A container may move into another mount of the same folder, once it has set that up.
  const std::string about =
      read_file("/proc/self/fdinfo/" + std::to_string(folder.fd())).value_or("");
  return RootId{mounts.st_ino, root.st_dev, root.st_ino,
                static_cast<uint64_t>(line_number(about, "mnt_id:").value_or(0))};
}

spool::Surroundings read_surroundings(int pid, const OwnPaths& own, bool looks_for_verbs) {
  static const auto agents_root = root_id_of(getpid());
  const std::string root = proc_path(pid, "root");
  spool::Surroundings around{.devices = openable_devices(root)};
  for (const auto& [mark, kind] : {std::pair{"/.dockerenv", "docker"},
                                   {"/run/.containerenv", "podman"},
                                   {"/.singularity.d", "apptainer"}}) {
    if (is_there(root + mark)) around.container = kind;
  }
  const bool is_ours = root_id_of(pid) == agents_root;
  around.is_apart = is_ours ? 0 : 1;
  // In a /dev/shm of its own, the container may have made another of that name.
  std::error_code error;
  const auto is_journal = [&](const std::string& path) {
    return std::filesystem::equivalent(root + path, own.journal, error);
  };
  const bool was_lent =
      !is_ours && is_journal(kContainedJournals + own.journal.substr(own.journal.rfind('/')));
  around.sees_journal = is_ours || was_lent || is_journal(own.journal) ? 1 : 0;
  around.sees_shim = is_ours || was_lent || is_there(root + shim_path()) ? 1 : 0;
  around.sees_run = is_ours || access((root + own.run_folder).c_str(), W_OK) == 0 ? 1 : 0;
  struct stat shm {};
  struct statvfs space {};
  const std::string shm_path = root + journal::kDirectory;
  if (lstat(shm_path.c_str(), &shm) == 0 && S_ISDIR(shm.st_mode) &&
      statvfs(shm_path.c_str(), &space) == 0 && space.f_blocks > 0) {
    around.shm_device = static_cast<int64_t>(shm.st_dev);
    around.shm_bytes = static_cast<int64_t>(space.f_blocks * space.f_frsize);
  }
  if (looks_for_verbs) around.has_verbs_library = has_verbs_library(pid, root) ? 1 : 0;
  // Only the first user namespace maps every id.
  const auto users = read_file(proc_path(pid, "uid_map"));
  around.has_real_capabilities = !users || contains(*users, "4294967295") ? 1 : 0;
  return around;
}

int64_t shm_used_bytes(int pid, int64_t shm_device) {
  // It is opened anew each time, since holding it would keep an ended container's memory.
  const File folder(proc_path(pid, "root") + journal::kDirectory,
                    O_PATH | O_DIRECTORY | O_NOFOLLOW);
  struct stat info {};
  struct statvfs space {};
  if (!folder || fstat(folder.fd(), &info) != 0 ||
      static_cast<int64_t>(info.st_dev) != shm_device || fstatvfs(folder.fd(), &space) != 0)
    return -1;
  return static_cast<int64_t>((space.f_blocks - space.f_bfree) * space.f_frsize);
}

spool::RankTable read_rank_table(int pid, const std::string& path) {
  constexpr off_t kMostBytes = 4 << 20;
  const std::string seen = proc_path(pid, path.starts_with('/') ? "root" : "cwd/") + path;
  spool::RankTable table{.path = path};
  struct stat info {};
  if (stat(seen.c_str(), &info) != 0 || access(seen.c_str(), R_OK) != 0) {
    table.problem = strerror(errno);
  } else if (!S_ISREG(info.st_mode)) {
    table.problem = "It is no file";
  } else if (info.st_size > kMostBytes) {
    table.is_whole = 0;
  } else {
    table.text = read_file(seen).value_or("");
  }
  return table;
}

}  // namespace perfwrap::agent
