// An export gets its name only once it is whole, and never replaces anything.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cmath>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/figures.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/scratch_folder.h"
#include "cli/verbs.h"
#include "preload/launch/signal_relay.h"
#include "report/export/otf2.h"
#include "report/export/speedscope.h"
#include "report/render/terminal.h"

namespace perfwrap::cli {
namespace {

namespace fs = std::filesystem;

// A browser's tab runs out of memory at some millions.
constexpr int64_t kManyEvents = 2'000'000;

[[noreturn]] void fail_to_write(const fs::path& path) {
  throw Error(fmt::format("cannot write {}: {}", shell_quote(path.string()), strerror(errno)));
}

// One that is empty, as mktemp makes them, holds nothing to lose.
void refuse_if_taken(const fs::path& path, fs::file_type wanted, const std::string& why = "") {
  std::error_code error;
  const fs::file_type type = fs::symlink_status(path, error).type();
  if (type == fs::file_type::not_found || type == fs::file_type::none) return;
  if (type != wanted || !fs::is_empty(path, error))
    throw Error(shell_quote(path.string()) + " already exists" + why +
                "; choose another name with -o");
}

// It is also removed if the export is interrupted.
ScratchFolder draft_beside(const fs::path& path) {
  ScratchFolder draft({path.has_parent_path() ? path.parent_path().string() : "."});
  if (!draft) fail_to_write(path);
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int signal : launch::kInterruptions) {
    if (!launch::is_ignored(signal)) sigaddset(&awaited, signal);
  }
  pthread_sigmask(SIG_BLOCK, &awaited, nullptr);
  std::thread([awaited, folder = draft.file("")] {
    int received = 0;
    sigwait(&awaited, &received);
    // The writer may add a file meanwhile.
    std::error_code error;
    for (int tries = 0; tries < 100 && fs::exists(folder, error); ++tries)
      fs::remove_all(folder, error);
    launch::end_by(received);
  }).detach();
  return draft;
}

using Write = std::function<void(std::string_view)>;

void write_text(int fd, const fs::path& name, const std::function<void(const Write&)>& make) {
  // "T" passes the text on as it is.
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(
      gzdopen(fd, lower_case(name.extension().string()) == ".gz" ? "w1" : "wT"), gzclose);
  if (!file) fail_to_write(name);
  make([&](std::string_view text) {
    if (gzfwrite(text.data(), 1, text.size(), file.get()) != text.size()) fail_to_write(name);
  });
  if (gzclose(file.release()) != Z_OK) fail_to_write(name);
}

void export_json(const std::string& run, const fs::path& path, bool is_perfetto,
                 const std::optional<std::string>& seconds) {
  render::TimeRange range;
  if (seconds) {
    const auto [from_s, to_s] = parse_range("--range", *seconds);
    range = {std::llround(from_s * 1e9), std::llround(to_s * 1e9)};
  }
  std::error_code error;
  const bool is_stdout = path == "-" || path == "/dev/stdout";
  const bool is_stream = is_stdout || fs::is_other(path, error);
  if (!is_stream) refuse_if_taken(path, fs::file_type::regular);
  const db::Database database = open_with_progress(run);
  const db::Trace trace(database);
  if (range.from_ns >= trace.wall_ns) {
    throw Error("--range starts after the run, which took " +
                duration_text(to_seconds(trace.wall_ns)));
  }
  int64_t events = 0;
  const auto make = [&](const Write& write) {
    if (!is_perfetto) return render::write_speedscope(database, range, write);
    events = render::write_perfetto(trace, range, write);
  };
  if (is_stream)
    return write_text(is_stdout ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY), path, make);
  const ScratchFolder draft = draft_beside(path);
  const std::string file = draft.file("trace");
  write_text(open(file.c_str(), O_WRONLY | O_CREAT, 0600), path, make);
  if (rename(file.c_str(), path.c_str()) != 0) fail_to_write(path);
  say(fmt::format("Saved in {}.\nNext: open it at {}\n", shell_quote(path.string()),
                  is_perfetto ? "https://ui.perfetto.dev" : "https://www.speedscope.app"));
  if (events > kManyEvents) {
    say(render::paragraph("", fmt::format("It has {} events, which may be too many for a browser. "
                                          "--range FROM,TO exports only those seconds.",
                                          events)));
  }
}

void export_otf2(const std::string& run, fs::path path) {
  if (path == "-") throw Error("an OTF2 trace is several files, so -o must name a folder");
  if (!path.has_filename()) path = path.parent_path();
  const bool names_anchor = path.extension() == ".otf2";
  const std::string name = names_anchor ? path.stem().string() : "traces";
  const Strings files = {name, name + ".def", name + ".otf2"};
  if (!names_anchor) refuse_if_taken(path, fs::file_type::directory);
  const fs::path folder = names_anchor ? path.parent_path() : path;
  for (const std::string& file : files)
    refuse_if_taken(folder / file, file == name ? fs::file_type::directory : fs::file_type::regular,
                    ", and an OTF2 trace needs NAME.otf2, NAME.def and a folder NAME");
  const db::Database database = open_with_progress(run);
  const ScratchFolder draft = draft_beside(path);
  const Strings warnings = render::write_otf2(db::Trace(database), draft.file("trace"), name);
  if (!names_anchor && mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) fail_to_write(path);
  for (const std::string& file : files) {
    fs::permissions(draft.file("trace/" + file), fs::perms::group_all | fs::perms::others_all,
                    fs::perm_options::remove);
    if (rename(draft.file("trace/" + file).c_str(), (folder / file).c_str()) != 0)
      fail_to_write(path);
  }
  for (const std::string& warning : warnings) say(render::paragraph("perfwrap: ", warning));
  say(fmt::format("Saved in {}{}.\nNext: vampir {}\n", shell_quote(path.string()),
                  names_anchor ? ", with its .def and its folder" : "",
                  render::shell_word((folder / files.back()).string())));
}

}  // namespace

int export_verb(const Strings& words) {
  Parser parser({
      "perfwrap export",
      "Writes a run for other viewers: its timeline of each thread's state, MPI calls, phases and "
      "counters, or its call stacks.",
      {"perfwrap export RUN --format perfetto|otf2|speedscope -o PATH [OPTIONS]"},
      {"perfwrap export run --format perfetto -o trace.json",
       "perfwrap export run --format perfetto -o part.json.gz --range 60,65",
       "perfwrap export run --format otf2 -o trace",
       "perfwrap export run --format speedscope -o stacks.json"},
  });
  std::string run;
  std::string format;
  std::string path;
  std::optional<std::string> range;
  add_run(parser, run);
  parser.choice("--format", format, {"perfetto", "otf2", "speedscope"},
                "JSON for ui.perfetto.dev, an archive for Vampir and Scalasca, or call stacks for "
                "speedscope.app",
                true);
  parser.option("-o,--output", "PATH", path,
                "a new file, compressed if it ends in .gz, or - for stdout; for otf2 a new "
                "folder, or NAME.otf2",
                true);
  parser.option("--range", "FROM,TO", range, "only these seconds; not for otf2");
  if (!parser.parse(words)) return 0;

  if (format == "otf2" && range)
    throw Error(
        "--range would cut messages in two, so it is for --format perfetto and speedscope only");
  // Over ulimit -f a write must fail, so that the draft is removed.
  signal(SIGXFSZ, SIG_IGN);
  format == "otf2" ? export_otf2(run, path) : export_json(run, path, format == "perfetto", range);
  return 0;
}

}  // namespace perfwrap::cli
