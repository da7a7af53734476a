// Decides which of the job's words may be stored in files that are handed to others: programs,
// scripts, option names, numbers and what places a job. All else is hidden.
//
// These functions look at text alone, never at a file, and change nothing when they are applied to
// their own result. Secrets that are recognised are masked first, so `hide` never sees those.
#pragma once

#include <functional>

#include "base/text.h"
#include "schemas/spool.h"

namespace perfwrap {

// Returns what is to stand for a word, or for a part of one.
using Hide = std::function<std::string(std::string_view)>;

// Also for a record that was read from a spool, which an earlier release may have written.
void keep_harmless(spool::Record& record, const Hide& hide);

// One word for each word. The first is a title of the process's own choice, unless it fits
// `executable`.
Strings harmless_arguments(const Strings& arguments, std::string_view executable, const Hide& hide);
// The same for a command that perfwrap started or attached to.
Strings harmless_command(const Strings& command, bool is_attached, const Hide& hide);
// The value of a variable that is recorded.
std::string harmless_setting(std::string_view name, std::string_view value, const Hide& hide);
// The kernel's name for a thread, which may be the start of a title. What is cut off is not kept.
std::string harmless_thread_name(std::string_view name);
// A line of marks, cut at the first word that is no pid, verb, number or name of a phase.
std::string harmless_mark_line(std::string_view line);
// Keeps the ranks, the structure, and any fault that makes it no JSON.
std::string harmless_rank_table(std::string_view text, const Hide& hide);

// hide(text), unless that is empty or is hidden or masked already.
std::string hide_once(std::string_view text, const Hide& hide);

}  // namespace perfwrap
