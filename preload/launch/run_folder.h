#pragma once

#include <functional>
#include <optional>
#include <string>

#include "schemas/spool.h"

namespace perfwrap::launch {

// The Slurm job's id, or JOB_TASK in an array, as Slurm names its log.
std::optional<std::string> job_name();
// The name itself at the first attempt, and then NAME-2 and so on.
std::string numbered_name(std::string name, int attempt);
// Returns false if it exists. Throws Error if it cannot be made.
bool try_to_make(const std::string& name);
void tell_of_other_name(const std::string& wanted, const std::string& taken);

// Does work on the folder in a process of its own, which can be left behind. Returns the work's 0
// or errno, or ETIMEDOUT if the disk has stalled.
int within_deadline(const std::function<int()>& work);

// Makes a folder that is private to its owner, and returns its name. Without `wanted` that is the
// first free one from `prefix` and the Slurm job's id or the time. Throws Error if it cannot.
std::string make_folder(const std::string& wanted, const std::string& prefix,
                        bool may_rename = false);

// Throws the Error for a name that is taken.
[[noreturn]] void refuse_existing(const std::string& name);

// A new RUN folder, private to its owner. Unless keep() is called it is removed again.
class RunFolder {
 public:
  // One that was made already is left as it is, and stays.
  enum Making : uint8_t { kRefuseIfTaken, kRenameIfTaken, kMadeAlready };

  // An empty name is chosen as by make_folder.
  // Throws Error if the folder is refused or cannot be written.
  explicit RunFolder(const std::string& name, Making making = kRefuseIfTaken);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  void keep() { keep_ = true; }
  // Creates the private file, to which agents add, and returns what the spool may hold of `launch`.
  // Throws Error if it cannot be written.
  [[nodiscard]] spool::Launch keep_private(spool::Launch launch, const std::string& run_id) const;
  // Appends to the launcher's own spool file.
  [[nodiscard]] bool write(const spool::Record& record) const;
  // Writes the record. From here on no new agent starts, and those still running end. Returns 0 or
  // an errno, which is ETIMEDOUT if the disk has stalled.
  [[nodiscard]] int end(const spool::LaunchEnd& record) const;
  // Throws the Error for a write that failed with this errno.
  // The file exists from the start, since NFS would remember that it was missing.
  [[nodiscard]] bool open_for_requests() const;
  void close_for_requests() const;
  [[noreturn]] void throw_unwritable(int error) const;
  // Waits briefly until every agent has written its last block.
  void wait_for_agents() const;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string name_, path_;
  bool keep_ = false;
};

}  // namespace perfwrap::launch
