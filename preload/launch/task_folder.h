// One RUN folder for all tasks of a launch, as in `srun perfwrap cmd`. They agree through the file
// system alone, and none ever waits for another's command.
//
//   RUN/tasks/ticket      which launch this is, the run's id and its start
//   RUN/tasks/RANK        made as the task joins; its exit status once it has one
//   RUN/recording/RANK    while it runs. The task that can remove the empty folder is the last.
#pragma once

#include <functional>

#include "catalog/tasks.h"
#include "preload/launch/run_folder.h"

namespace perfwrap::launch {

class TaskFolder {
 public:
  // Joins the first folder of this name, or of NAME-2 and so on, that is free or is this launch's.
  // The task that makes it calls `describe`. Throws Error if it can do neither.
  TaskFolder(const std::string& wanted, catalog::Task task,
             const std::function<spool::Launch()>& describe);

  // Returns 0 for the last task, which has ended the run, and else ENOTEMPTY or another errno.
  [[nodiscard]] int leave(spool::LaunchEnd own) const;

  [[nodiscard]] const RunFolder& folder() const { return *folder_; }
  [[nodiscard]] const std::string& run_id() const { return run_id_; }
  [[nodiscard]] int64_t start_epoch_ns() const { return start_epoch_ns_; }

 private:
  enum class Found : uint8_t { NoRun, OwnTicket, Other };

  void found(const std::function<spool::Launch()>& describe);
  Found find_ticket(bool has_made_folder);
  [[nodiscard]] bool enter() const;
  [[nodiscard]] std::string tasks_path(std::string_view name = "") const;
  [[nodiscard]] std::string marker_path(std::string_view name = "") const;

  catalog::Task task_;
  std::optional<RunFolder> folder_;
  std::string run_id_;
  int64_t start_epoch_ns_ = 0;
};

}  // namespace perfwrap::launch
