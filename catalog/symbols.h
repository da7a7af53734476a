// What the names of native functions and files say: how compilers spell them, and whose they are.
#pragma once

#include <string>
#include <string_view>

namespace perfwrap::catalog {

// A function as its author wrote it, from its symbol: demangled, without the compiler's suffixes,
// and in Fortran as module::procedure. The body of an OpenMP region has its parent's name, or none
// if the symbol does not tell it.
struct SourceName {
  std::string function;
  bool is_parallel_region = false;
};
SourceName source_name(std::string_view symbol);

// With the loader and the kernel's own.
bool is_c_library(std::string_view module);
bool is_fortran_runtime(std::string_view module);
// The name by which programs call a function of the C library: memset for __memset_avx2_erms.
std::string public_name(std::string_view module, const std::string& function);

// The C, C++ and Fortran runtimes, MPI, BLAS, GPU drivers and Python's installed packages.
bool is_well_known_library(std::string_view module);
// Whether a module is part of the program itself, as liblammps is of lmp, or was built in the
// folder in which the job ran.
bool belongs_to_program(std::string_view module, std::string_view executable,
                        std::string_view job_folder);
// A library's code inside the program: templates, inlined functions, and what starts a process.
bool is_borrowed_code(std::string_view function, std::string_view file);
// Generated code that a language's runtime brings along.
bool is_runtimes_generated_code(std::string_view function, std::string_view file);
bool is_perfwraps_library(std::string_view module);
// Whether time below this function is time inside an MPI call.
bool enters_mpi(std::string_view function);

// Whether it is a library's code for passing messages between processes.
bool passes_messages(std::string_view module, std::string_view function);
// Of the C library, by its public name.
bool reads_descriptor(std::string_view function);

// A name from a perf map, with the source file that V8 and CPython put in it set apart.
struct GeneratedFunction {
  std::string name, file;
  int line = 0;
};
GeneratedFunction generated_function(std::string_view entry);

}  // namespace perfwrap::catalog
