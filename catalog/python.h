// What the file and the function of a Python frame say about it.
#pragma once

#include <string>
#include <string_view>

namespace perfwrap::catalog {

// The function that stands for a file's own statements.
inline constexpr std::string_view kTopLevel = "<module>";
// The file of code that was made from a string, as by python -c.
inline constexpr std::string_view kGeneratedFile = "<string>";

// A comprehension or a lambda is part of the function around it.
inline bool is_named_function(std::string_view function) {
  return !function.starts_with('<') || function == kTopLevel;
}

inline bool is_private_function(std::string_view function) {
  return function.starts_with('_') && !function.ends_with("__");
}

// CPython's own program or library, and no extension module.
bool is_interpreter_file(std::string_view path);
// The standard library or an installed package, and so not the user's own.
bool is_library_file(std::string_view file);
bool is_import_machinery(std::string_view file);
// Code that hands tasks and results from one process or thread to another, or starts those.
bool is_plumbing_file(std::string_view file);
// Of that, the code whose other end is a process of the same job.
bool is_process_pool_file(std::string_view file);
// Containers and generated code, whose time belongs to whoever calls them.
bool is_support_file(std::string_view file);
// threading and multiprocessing both start their target as _bootstrap, run, target.
bool starts_targets(std::string_view file);
// The name by which the file is imported, as far as its path tells: "torch", or "corpus".
std::string import_name_of(std::string_view file);

}  // namespace perfwrap::catalog
