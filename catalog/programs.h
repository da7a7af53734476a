// Well-known programs. Their names say who is no worker and how to word a fix.
#pragma once

#include <cstdint>

#include "schemas/spool.h"

namespace perfwrap::catalog {

enum class Launcher : uint8_t { None, Srun, OpenMpi4, OpenMpi5, Hydra, Other };

// Also for a launcher's daemons on other nodes.
Launcher launcher_of(const spool::Program& program);
bool is_launcher_daemon(const spool::Program& program);
bool is_parent_of_tasks(std::string_view executable);
// By the word that a user types, such as mpirun.openmpi or torchrun.
bool starts_ranks(std::string_view word);
// The name under which a user knows a launcher that has renamed itself.
std::string_view typed_name_of(std::string_view launcher);
// It sets a mask or a memory policy, and then turns into the program that follows.
bool is_binding_tool(std::string_view name);

// It serves a framework, and runs none of the user's work.
bool is_frameworks_daemon(const spool::Program& program);

bool is_shell(const spool::Program& program);
bool is_remote_shell(const spool::Program& program);
// MATLAB and Octave call the process that hands out the work so.
bool calls_it_client(const spool::Program& program);
bool is_matlab_worker(const spool::Program& program);
bool is_python(const spool::Program& program);
bool is_interpreter(const spool::Program& program);

}  // namespace perfwrap::catalog
