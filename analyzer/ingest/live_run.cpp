#include "analyzer/ingest/live_run.h"

#include <fcntl.h>

#include <cstring>
#include <filesystem>

#include "analyzer/ingest/binary.h"
#include "analyzer/ingest/ingest.h"
#include "schemas/spool_codec.h"

namespace perfwrap::ingest {

LiveRun::LiveRun(std::string run_folder, int64_t length_ns)
    : folder_(std::move(run_folder)), length_ns_(length_ns), launch_(read_launch(folder_)) {
  names_.binaries = std::make_shared<Binaries>();
}

bool LiveRun::read_on() {
  spool::read_blocks(map_spool(folder_, spool::kLaunchFile).bytes(), [&](spool::Record&& record) {
    if (const auto* end = std::get_if<spool::LaunchEnd>(&record)) end_ = *end;
  });
  bool has_news = false;
  for (const std::string& name : spool_files(folder_)) {
    if (name == spool::kLaunchFile || agents_[name].has_ended()) continue;
    has_news =
        agents_[name].read_on(folder_ + "/" + spool::kFolder + "/" + name, length_ns_) || has_news;
  }
  const int64_t from_ns = reached_ns() - length_ns_;
  for (auto& [name, agent] : agents_) {
    if (agent.has_ended() && agent.end_ns() < from_ns) agent.forget_all();
  }
  return has_news;
}

int64_t LiveRun::reached_ns() const {
  int64_t latest_ns = launch_.start_epoch_ns;
  for (const auto& [name, agent] : agents_)
    latest_ns = std::max(latest_ns, agent.end_ns().value_or(0));
  return latest_ns;
}

Recording LiveRun::latest(const std::string& scratch_folder) {
  std::optional<int64_t> start_ns;
  for (const auto& [name, agent] : agents_) {
    if (agent.start_ns() && agent.end_ns() > reached_ns() - length_ns_ / 2)
      start_ns = std::min(start_ns.value_or(INT64_MAX), *agent.start_ns());
  }
  const std::filesystem::path folder = std::filesystem::path(scratch_folder) / spool::kFolder;
  std::filesystem::remove_all(folder);
  std::filesystem::create_directories(folder);
  const auto write = [&](const std::string& name, const std::string& bytes) {
    if (!bytes.empty() && !File(folder / name, O_WRONLY | O_CREAT).write(bytes))
      throw Error(fmt::format("cannot write in {}: {}; set TMPDIR", printable(scratch_folder),
                              strerror(errno)));
  };
  spool::Launch launch = launch_;
  if (start_ns) {
    launch.start_epoch_ns = *start_ns;
    launch.attached_pid = std::max<int64_t>(launch.attached_pid, 1);
  }
  spool::BlockWriter blocks;
  blocks.add(launch);
  write(spool::kLaunchFile, blocks.take());
  for (auto& [name, agent] : agents_) {
    if (start_ns) agent.forget_before(*start_ns);
    if (agent.end_ns() > start_ns) write(name, agent.as_file(start_ns));
  }
  return read_recording(scratch_folder, {}, names_);
}

}  // namespace perfwrap::ingest
