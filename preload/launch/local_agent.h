// The agent for the launcher's own node. It is the command's sibling and not its parent, so that
// nothing that befalls the agent can touch the command or lose its exit status.
#pragma once

#include <sys/types.h>

#include "base/file.h"
#include "preload/launch/environment.h"
#include "schemas/journal.h"

namespace perfwrap::launch {

// The path of one of perfwrap's own files, found from where this program is. Throws Error if
// missing.
std::string installed_file(const std::string& name);
// The same, whether or not it is there.
std::string installed_path(const std::string& name);

// Throws Error for a counter that PAPI does not know.
void check_counters(const std::string& list);

class LocalAgent {
 public:
  // If it cannot start, problem() says why: the command is worth running all the same.
  // With `attached_pid` it follows that process, in place of a command.
  LocalAgent(const std::string& run_id, const Environment& environment, int attached_pid = 0);
  // For one of a launcher's tasks. The first on the node starts an agent for all, which ends by
  // itself after their commands.
  enum Shared : uint8_t { kShared };
  LocalAgent(const std::string& run_id, const Environment& environment, Shared);
  LocalAgent(const LocalAgent&) = delete;
  LocalAgent& operator=(const LocalAgent&) = delete;
  // Has an agent that is not shared take its last sample, and waits for it to end.
  ~LocalAgent();

  // For the command's process, before its exec: a static program has no shim to do this.
  void announce_command(bool lets_agent_read) const;
  // Returns once it has taken a sample and written it, or has failed to for long.
  void await_sample() const;
  [[nodiscard]] const std::string& problem() const { return problem_; }

  // When it could write nothing anyway.
  void stop_waiting() { is_awaited_ = false; }

 private:
  [[nodiscard]] journal::Journal* journal() const {
    return static_cast<journal::Journal*>(mapping_.data());
  }

  // These two return 0 or an errno.
  int map_new_journal(const std::string& path);
  int start_agent(const Environment& environment, const Strings& more_words);
  void give_up(int error, const std::string& culprit);
  [[nodiscard]] bool has_ended() const;

  std::string journal_path_, problem_;
  Mapping mapping_;
  pid_t pid_ = -1;
  bool is_awaited_ = true, is_shared_ = false;
};

}  // namespace perfwrap::launch
