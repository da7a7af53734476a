// This process's link to its node's journal. All but join() is async-signal-safe, uses no
// thread-local data and, unless it says otherwise, needs a Permit.
#pragma once

#include "preload/rendezvous.h"
#include "schemas/journal.h"

namespace perfwrap::shim {

// Finds or makes the journal, starts an agent if it had to make it, and announces this program.
// Only the first call does anything, and any wrapper may make it: another library's constructor can
// run before ours. Returns null if this process is not being recorded. Needs no Permit.
journal::Journal* join();

// The journal if join() has found one. These four make no system call.
journal::Journal* joined();
const char* journal_path();
const char* executable_path();
// Whether the executable has this name.
bool runs(const char* name);

uint64_t pid_namespace_of(int32_t own_pid);

// Names the agent to Yama, once in a process's life and before the job can have named another.
// `is_newborn` is for a child of fork, whose pid may have been another's.
void let_agent_read_memory(bool is_newborn = false);
// The job is naming a tracer itself, which must outlast an exec. Needs no Permit.
void note_own_tracer();

// An event that says who and when.
journal::Event make_event(journal::Kind kind);
void read_own_mask(journal::Mask& mask);
void post(const journal::Event& event);

// Posts the end of something that has lived since `born_ns`. If that was long, it waits a moment
// for the agent to read the totals that only /proc has.
void post_for_reading(journal::Event& event, uint64_t born_ns);

// Makes wait_for_last_block() wait in this process, although it is not the Slurm task itself.
void mark_as_rank();
// Whether it might. Makes no system call.
bool may_wait_for_last_block();

// Slurm kills the agent when the step's last task ends. So a task or rank in a step waits here,
// with a deadline, until the agent has written all it knows. Elsewhere this returns at once.
void wait_for_last_block();

}  // namespace perfwrap::shim
