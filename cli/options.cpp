#include "cli/options.h"

#include "base/error.h"

namespace perfwrap::cli {

void add_run(Parser& parser, std::string& run) {
  parser.argument("RUN", run, "a RUN folder, or a report.db");
}

void add_text_or_json(Parser& parser, Output& output) {
  parser.choice("--format", output.format, {"text", "json"}, "json is for scripts");
}

void add_all_formats(Parser& parser, Output& output) {
  parser.choice("--format", output.format, {"text", "json", "markdown", "html"},
                "markdown is a ticket for cluster support, and html one page with pictures");
  parser.flag("--redact", output.redact, "leave out user names, paths and arguments");
  parser.flag("--show-command", output.show_command,
              "put the whole command and all settings on a markdown or html page, unless --redact "
              "is given");
}

void add_stacks(Parser& parser, std::string& choice) {
  parser.choice("--stacks", choice, {"all", "python", "native", "none"}, "which stacks to sample");
}

void add_new_folder(Parser& parser, std::string& folder) {
  parser.option("-o,--output", "RUN", folder,
                "the new folder to record into (default: named for the Slurm job, or the time)");
}

void add_work(Parser& parser, std::optional<std::string>& work) {
  parser.option("--work", "NA,NB", work,
                "how much work each of two runs did, in any unit (default: their marks)");
}

void add_recording_options(Parser& parser, launch::Request& request) {
  add_new_folder(parser, request.run_folder);
  parser.option("--counters", "LIST", request.counters,
                "PAPI events with commas between, or none (default: cycles, instructions and cache "
                "misses)");
  add_stacks(parser, request.stacks);
  parser.choice("--waits", request.waits, {"all", "none"}, "whether to record who waits for whom");
  parser.size(
      "--max-size", request.max_size_bytes,
      "keep the RUN folder within this, by a coarser timeline; times and MPI totals stay exact "
      "(default: 4GB)");
}

void check_recording_options(const launch::Request& request, const std::string& example) {
  if (request.max_size_bytes <= 0) throw Error("--max-size needs a size such as 200MB");
  if (request.command.empty()) throw Error("no command to run, as in: " + example);
}

}  // namespace perfwrap::cli
