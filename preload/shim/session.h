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

uint64_t pid_namespace_of(int32_t own_pid);

// Yama lets only ancestors read a process's memory, and whoever the process names. This names the
// agent. Call it only as a process starts: it replaces an earlier choice, and Open MPI makes its
// own.
void let_agent_read_memory();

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
