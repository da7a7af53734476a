// The options that several verbs share.
#pragma once

#include "cli/output.h"
#include "cli/parser.h"
#include "preload/launch/launch.h"

namespace perfwrap::cli {

void add_run(Parser& parser, std::string& run);
void add_text_or_json(Parser& parser, Output& output);
// Those two, the pages, and --redact.
void add_all_formats(Parser& parser, Output& output);
void add_stacks(Parser& parser, std::string& choice);
void add_new_folder(Parser& parser, std::string& folder);
void add_work(Parser& parser, std::optional<std::string>& work);

void add_recording_options(Parser& parser, launch::Request& request);
// Throws Error unless they make sense, and there is a command.
void check_recording_options(const launch::Request& request, const std::string& example);

}  // namespace perfwrap::cli
