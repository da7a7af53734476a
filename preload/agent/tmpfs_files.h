#pragma once

namespace perfwrap::agent {

// Removes this user's journals and segments whose agent was killed. A live agent holds a lock on
// its journal, and a new file is left alone until its agent has had time to take that lock.
void remove_abandoned_files();

}  // namespace perfwrap::agent
