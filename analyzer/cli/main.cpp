// Reads the command line. This is the only file that knows CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstring>

#include "analyzer/cli/verbs.h"
#include "common/error.h"

namespace perfwrap::cli {
namespace {

constexpr const char* kUsage = R"(perfwrap explains why a parallel job is slow, and what to change.

  perfwrap [OPTIONS] [--] COMMAND...   run COMMAND, record it, print the verdict
  perfwrap report RUN                  print the report of a recorded run
  perfwrap compare A B                 explain B's time against A's
  perfwrap query RUN SQL               read the report's tables
  perfwrap explain [RULE]              what a finding means, and how to fix it

Options for recording:
  -o, --output RUN    the new folder to record into (default: perfwrap-JOBID
                      under Slurm, else perfwrap-DATE-TIME)
  -q, --quiet         print nothing of perfwrap's own once the job has started
  --counters LIST     PAPI events, with commas between, or "none"
                      (default: cycles, instructions and cache misses)
  --stacks KIND       all, python, native or none (default: all)
  --max-size SIZE     past this much from one node, coarsen the timeline and
                      keep the totals exact (default: 1GB)
  --version

Examples:
  perfwrap srun matlab -nodisplay -r train
  perfwrap -o twelve mpirun -np 12 ./simulate
  perfwrap compare six twelve

perfwrap ends as COMMAND did. Its own failures end with 125, and a COMMAND that
cannot be run with 126 or 127. Each verb has a --help of its own.
)";

// Returns false if it only printed help.
bool parse(CLI::App& app, Strings arguments) {
  std::reverse(arguments.begin(), arguments.end());
  try {
    app.parse(arguments);
  } catch (const CLI::CallForHelp&) {
    fputs(app.help().c_str(), stdout);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(printable(error.what()) + "; see " + app.get_name() + " --help");
  }
  return true;
}

// Everything from the first word that is no option of ours belongs to the command.
Strings::const_iterator find_command(const CLI::App& app, const Strings& arguments) {
  auto at = arguments.begin();
  for (; at != arguments.end() && at->size() > 1 && at->starts_with('-') && *at != "--"; ++at) {
    const bool is_long = at->starts_with("--");
    const std::string name = at->substr(0, is_long ? at->find('=') : 2);
    const CLI::Option* option = app.get_option_no_throw(name);
    if (option == nullptr)
      throw Error("unknown option " + shell_quote(*at) + "; see perfwrap --help");
    if (option->get_items_expected() > 0 && name == *at && at + 1 != arguments.end()) ++at;
  }
  return at;
}

int run_verb(const Strings& arguments) {
  launch::Request request;
  bool quiet = false;
  bool help = false;
  bool version = false;
  const auto not_empty = [](const std::string& value) {
    return value.empty() ? "it needs a value" : "";
  };
  CLI::App app("", "perfwrap");
  app.set_help_flag();
  app.add_flag("-h,--help", help);
  app.add_flag("--version", version);
  app.add_flag("-q,--quiet", quiet);
  app.add_option("-o,--output", request.run_folder)->check(not_empty);
  app.add_option("--counters", request.counters)->check(not_empty);
  app.add_option("--stacks", request.stacks)
      ->check(CLI::IsMember({"all", "python", "native", "none"}));
  app.add_option("--max-size", request.max_size_bytes)->transform(CLI::AsSizeValue(false));
  auto command = find_command(app, arguments);
  parse(app, {arguments.begin(), command});
  if (help || version) {
    fputs(help ? kUsage : "perfwrap " PERFWRAP_VERSION "\n", stdout);
    return 0;
  }
  if (request.max_size_bytes <= 0) throw Error("--max-size needs a size such as 200MB");
  if (command != arguments.end() && *command == "--") ++command;
  request.command.assign(command, arguments.end());
  if (request.command.empty())
    throw Error("no command to run, as in: perfwrap python train.py; see perfwrap --help");
  return run(request, quiet);
}

int reading_verb(const std::string& verb, const Strings& arguments) {
  CLI::App app("", "perfwrap " + verb);
  std::string first;
  std::string second;
  std::string work;
  const Strings formats =
      verb == "query" ? Strings{"table", "csv", "json"} : Strings{"text", "json"};
  std::string format = formats[0];
  app.add_option("--format", format)->check(CLI::IsMember(formats))->capture_default_str();
  app.add_option(verb == "compare" ? "A" : "RUN", first, "a RUN folder, or a report.db")
      ->required();
  if (verb == "report") {
    app.description("Prints the report of a run, also of one that was killed or is still going.");
    return parse(app, arguments) ? report(first, format) : 0;
  }
  if (verb == "query") {
    app.description("Runs one SQL statement that reads the report's tables.");
    app.add_option("SQL", second, "such as \"SELECT * FROM workers\"")->required();
    app.footer("To list the tables: perfwrap query RUN \"SELECT name FROM sqlite_schema\"");
    return parse(app, arguments) ? query(first, second, format) : 0;
  }
  app.description("Splits the difference between B's time and A's into its causes.");
  app.add_option("B", second, "likewise")->required();
  app.add_option("--work", work, "NA,NB: how much work each did, in any unit");
  return parse(app, arguments) ? compare(first, second, work, format) : 0;
}

int dispatch(const Strings& arguments) {
  const std::string verb = arguments.empty() ? "" : arguments[0];
  const Strings rest(arguments.begin() + (arguments.empty() ? 0 : 1), arguments.end());
  if (verb == "report" || verb == "compare" || verb == "query") return reading_verb(verb, rest);
  if (verb == "explain") {
    CLI::App app("Prints a rule's page: what it means, how it is measured, and how to fix it.",
                 "perfwrap explain");
    std::string rule;
    app.add_option("RULE", rule, "as a report names it in brackets; without one, all are listed");
    return parse(app, rest) ? explain(rule) : 0;
  }
  // Reserved, so that no script comes to rely on recording a program of such a name (view is vim).
  for (const char* reserved : {"view", "export", "verify", "sweep", "check", "attach"}) {
    if (verb == reserved) {
      throw Error("this version has no verb " + verb +
                  "; to record a program of that name, put -- before it");
    }
  }
  return run_verb(verb == "run" ? rest : arguments);
}

}  // namespace
}  // namespace perfwrap::cli

int main(int argc, char** argv) {
  try {
    const int status = perfwrap::cli::dispatch({argv + 1, argv + argc});
    if (fflush(stdout) != 0)
      throw perfwrap::Error(std::string("cannot write the output: ") + strerror(errno));
    return status;
  } catch (const std::exception& error) {
    fprintf(stderr, "perfwrap: %s\n", error.what());
    return perfwrap::kOwnFailure;
  }
}
