// This process's link to its node's journal. All but join() is async-signal-safe.
#pragma once

#include "preload/rendezvous.h"
#include "schemas/journal.h"

namespace perfwrap::shim {

// Finds or makes the journal, starts an agent if it had to make it, and announces this program.
// Only the first call does anything, and any wrapper may make it: another library's constructor can
// run before ours. Returns null if this process is not being recorded.
journal::Journal* join();

// The journal if join() has found one.
journal::Journal* joined();
const char* journal_path();
const char* executable_path();

// An event that says who and when.
journal::Event make_event(journal::Kind kind);
void read_own_mask(journal::Mask& mask);
void post(const journal::Event& event);

// Makes wait_for_last_block() wait in this process, although it is not the Slurm task itself.
void mark_as_rank();

// Slurm kills the agent when the step's last task ends. So a task or rank in a step waits here,
// with a deadline, until the agent has written all it knows. Elsewhere this returns at once.
void wait_for_last_block();

}  // namespace perfwrap::shim
