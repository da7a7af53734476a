// Well-known programs and libraries. Their names say who is no worker and how to word a fix.
#pragma once

#include <optional>
#include <string_view>

#include "analyzer/ingest/recording.h"

namespace perfwrap::model {

enum class Launcher : uint8_t { None, Srun, OpenMpi4, OpenMpi5, Hydra, Other };

// Also for a launcher's daemons on other nodes.
Launcher launcher_of(const spool::Program& program);
bool is_launcher_daemon(const spool::Program& program);
// An srun or mpirun that the user or a script ran.
bool is_user_launcher(const Process& process);
bool is_shell(const spool::Program& program);

bool is_matlab_worker(const spool::Program& program);
bool is_python(const spool::Program& program);
bool is_octave(const spool::Program& program);

// A library that keeps a pool of threads which work in lockstep and spin while they wait.
struct Runtime {
  std::string_view file_part, name;
  std::string_view variable;  // that sets its number of threads
  bool is_openmp;
};
std::optional<Runtime> runtime_in(std::string_view library_file);
std::optional<Runtime> runtime_of(const Thread& thread);

enum class NativeCode : uint8_t {
  Work,
  RuntimeWait,  // a thread runtime waits there for its other threads
  Pause,        // a spin loop anywhere else
  Yield,
  Mpi,
  Unreadable,  // a runtime's code without a name, which may be either
};
NativeCode native_code_at(const Recording& recording, int frame);

// CPython's own program or library, and no extension module.
bool is_interpreter_file(std::string_view path);
// Of Python: the standard library or an installed package, and so not the user's own.
bool is_library_file(std::string_view file);
// Code that hands tasks and results from one process or thread to another, or starts those.
bool is_plumbing_file(std::string_view file);
// Python's containers and generated code, whose time belongs to whoever calls them.
bool is_support_file(std::string_view file);

}  // namespace perfwrap::model
