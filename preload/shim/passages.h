// Gets the shim past programs that drop the environment, and keeps it from changing what they do.
// Each leaves the program as it is if it meets what it does not understand. Those that take `argv`
// run in the shim's constructor, so before the program's main.
#pragma once

namespace perfwrap::shim {

// Adds perfwrap's variables to those that --export, or sbatch's --export, lets through.
void pass_through_srun(char** argv);

// Starts Apptainer or Singularity again, with the shim and the journal bound into the container.
void pass_into_container(char** argv);

// Open MPI starts its daemon on another node through ssh, with a fresh environment. Returns these
// arguments of an exec, with perfwrap's variables before the daemon if they are such a line.
char* const* pass_through_remote_shell(char* const* arguments);

// Ray preloads jemalloc into its servers only if nothing else is preloaded. This starts such a
// server again, with both.
void keep_rays_allocator(char** argv);

// In a Slurm task that was marked for recording before it started: turns into perfwrap, which then
// runs the task's command.
void start_if_deferred(char** argv);

}  // namespace perfwrap::shim
