// What each verb does, once main.cpp has read the command line. Each throws Error or returns its
// exit status.
#pragma once

#include "preload/launch/launch.h"

namespace perfwrap::cli {

// Does not return once the command has started: it ends as the command did.
int run(const launch::Request& request, bool quiet);
// Throws the advice for a command that starts with sbatch.
[[noreturn]] void advise_on_sbatch(const Strings& command);

int report(const std::string& run, const std::string& format);
// `work` is "NA,NB", or empty.
int compare(const std::string& a, const std::string& b, const std::string& work,
            const std::string& format);
// An empty name lists the rules.
int explain(const std::string& rule);
int query(const std::string& run, const std::string& sql, const std::string& format);

}  // namespace perfwrap::cli
