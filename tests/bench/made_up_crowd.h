// Writes the spool of a job that never ran, with as many short lives or marks as one likes. It
// takes one turn each millisecond, and each short life uses 400 µs of CPU time.
//
//   processes  a shell loop of one command
//   commands   a loop of subshells with two children each; no two command lines are alike
//   orphans    the same, but the subshells' records were left out
//   chain      each process starts the next, and ends
//   ranks      a loop of MPI programs of one rank, with 5 calls each
//   threads    one program that starts a thread for each task, four at once
//   streams    the same, with 5 MPI calls in each thread
//   handed     the same, but the threads hand on four MPI streams
//   marks      one thread marks a step of 2 of work, with a phase of 400 µs in it
//   names      the same, with a new name for each phase
//   lines      a shell loop whose commands each write that step and phase as lines
#pragma once

#include <cstdint>
#include <string>

namespace perfwrap {

struct MadeUpCrowd {
  std::string kind;
  int64_t turns = 0;
  int64_t max_size_bytes = 0;

  // Makes the RUN folder. False for an unknown kind.
  [[nodiscard]] bool write(const std::string& folder) const;
};

}  // namespace perfwrap
