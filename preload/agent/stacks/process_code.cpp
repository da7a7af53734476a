#include "preload/agent/stacks/process_code.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "preload/agent/proc.h"

namespace perfwrap::agent {
namespace {

constexpr size_t kMostUnusedFiles = 256;
constexpr std::string_view kVdso = "[vdso]";

bool is_generated(const Region& region) {
  return region.path.starts_with("/memfd:") ||
         (!region.path.starts_with('/') && region.path != kVdso);
}

File open_mapped(int pid, const Region& region) {
  constexpr int kFlags = O_RDONLY | O_NONBLOCK;
  // The link to the program still opens a file that was deleted.
  if (region.deleted) {
    const std::string program = proc_path(pid, "exe");
    return read_link(program) == region.path + " (deleted)" ? File(program, kFlags) : File();
  }
  // A process in a container has files of its own. One that has ended has no root any more.
  File file(proc_path(pid, "root") + region.path, kFlags);
  return file ? std::move(file) : File(region.path, kFlags);
}

}  // namespace

std::shared_ptr<CodeFile> CodeFiles::open(int pid, const Region& region) {
  const File file = region.path != kVdso ? open_mapped(pid, region) : File();
  struct stat info {};
  const bool is_readable = file && fstat(file.fd(), &info) == 0 && S_ISREG(info.st_mode);
  if (files_.size() > kMostUnusedFiles)
    std::erase_if(files_, [](const auto& entry) { return entry.second.use_count() == 1; });
  std::shared_ptr<CodeFile>& known = files_[{region.path, info.st_size, info.st_mtime}];
  if (!known) {
    known = std::make_shared<CodeFile>();
    known->module = frames_.module(region.path, info.st_size, info.st_mtime);
    if (region.path == kVdso) known->table = UnwindTable::of_vdso();
    if (is_readable) known->table = UnwindTable(file);
  }
  return known;
}

ProcessCode::ProcessCode(CodeFiles& files, MemoryMap map)
    : files_(files), regions_(std::move(map)) {
  std::erase_if(regions_, [](const Region& region) { return !region.executable; });
  opened_.resize(regions_.size());
}

CodePlace ProcessCode::find(int pid, uint64_t address) {
  const Region* region = region_at(regions_, address);
  if (region == nullptr) return {};
  std::shared_ptr<CodeFile>& file = opened_[region - regions_.data()];
  if (!file && !is_generated(*region)) file = files_.open(pid, *region);
  return {region, file.get(), address - region->start + region->offset};
}

}  // namespace perfwrap::agent
