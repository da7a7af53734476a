#pragma once

#include <stdexcept>

namespace perfwrap {

// perfwrap's own failures end with this status, as those of env and timeout do.
inline constexpr int kOwnFailure = 125;
// And a command that cannot be run, or is not there.
inline constexpr int kCannotRun = 126, kNotFound = 127;

// A shell's status for a program that a signal killed is this plus the signal.
inline constexpr int kSignalBase = 128;

// A failure to tell the user about: one line that names the cause and, if there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A file that a later release wrote.
class NewerVersion : public Error {
 public:
  using Error::Error;
};

}  // namespace perfwrap
