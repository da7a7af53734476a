// What the file and the function of a Python frame say about it.
#pragma once

#include <algorithm>
#include <array>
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

// A hook, a decorator or a private function of a library, whose name says less than what it calls.
inline bool only_passes_on(std::string_view function) {
  return function.starts_with('_') || function.starts_with("on_") ||
         function.ends_with("wrapper") || function.starts_with("decorate_");
}

// How long a thread waits for the GIL before it asks the holder to drop it.
inline constexpr double kGilTurnS = 0.005;

inline constexpr std::string_view kLambdaPart = "operator()";

// Whether it says something of what a thread does. A program's top level and a lambda do not.
inline bool is_telling_function(std::string_view function) {
  return !function.empty() && !function.starts_with('<') && function != "main" &&
         function.find(kLambdaPart) == std::string_view::npos;
}

// In a pool's own files, these call the task. Time in them is the task's, if that is native.
inline bool calls_task(std::string_view function) {
  constexpr std::array<std::string_view, 7> kCallers = {
      "run", "worker", "mapstar", "starmapstar", "_process_chunk", "__call__", "<listcomp>"};
  return std::ranges::find(kCallers, function) != kCallers.end();
}

// By convention, in Python and elsewhere. It only labels a wait as one for room.
inline bool puts_into_queue(std::string_view function) {
  function = function.substr(0, function.find('('));
  function = function.substr(function.rfind(':') + 1);
  return function == "put" || function == "push" || function == "enqueue";
}

// Methods that only ask whether another thread has done something, in Python's libraries.
inline bool is_question(std::string_view function) {
  constexpr auto kQuestions = std::to_array<std::string_view>(
      {"is_set",   "empty",  "full", "qsize", "poll",    "ready",      "done",
       "is_alive", "locked", "len",  "all",   "any",     "get_nowait", "exists",
       "isfile",   "select", "Test", "test",  "Testall", "Iprobe",     "iprobe"});
  return std::ranges::find(kQuestions, function) != kQuestions.end();
}

inline bool takes_item(std::string_view statement) {
  return statement.find("get_nowait(") != std::string_view::npos;
}

// Such a call only asks too, in a loop that has such a statement.
inline bool receives(std::string_view function) {
  return function.starts_with("recv") || function == "read" || function == "accept";
}
inline bool handles_empty_read(std::string_view statement) {
  return statement.starts_with("except BlockingIOError") ||
         statement.starts_with("except zmq.Again");
}

// The file in which asyncio's loop calls a task.
inline constexpr const char* kEventLoopFile = "/asyncio/events.py";

// Of the functions that CPython exports: behind str(), repr(), %, an f-string and print().
inline bool is_interpreters_formatter(std::string_view symbol) {
  constexpr auto kFormatters = std::to_array<std::string_view>(
      {"PyObject_Str", "PyObject_Repr", "PyObject_Format", "PyUnicode_Format",
       "PyOS_double_to_string", "PyFile_WriteObject", "PyFile_WriteString"});
  return std::ranges::find(kFormatters, symbol) != kFormatters.end() ||
         symbol.ends_with("_FormatAdvancedWriter");
}

// CPython's own program or library, and no extension module.
bool is_interpreter_file(std::string_view path);
// The standard library or an installed package, and so not the user's own.
bool is_library_file(std::string_view file);
bool is_import_machinery(std::string_view file);
// Code that hands tasks and results from one process or thread to another, or starts those.
bool is_plumbing_file(std::string_view file);
// Containers and generated code, whose time belongs to whoever calls them.
bool is_support_file(std::string_view file);
// threading and multiprocessing both start their target as _bootstrap, run, target.
bool starts_targets(std::string_view file);
// The name by which the file is imported, as far as its path tells: "torch", or "corpus".
std::string import_name_of(std::string_view file);

}  // namespace perfwrap::catalog
