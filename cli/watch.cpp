#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/options.h"
#include "cli/verbs.h"
#include "cli/watch_screen.h"
#include "report/render/terminal.h"

namespace perfwrap::cli {
namespace {

// A log gets a new look only now and then.
constexpr int64_t kLogIntervalNs = 10 * kSecond, kLeastIntervalNs = 700 * kMillisecond;

Screen measure_screen(bool is_terminal) {
  constexpr size_t kLeastColumns = 24, kMostColumns = 120, kLeastRows = 4;
  winsize size{};
  if (!is_terminal || ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_col == 0)
    return {render::kColumns, SIZE_MAX, render::wants_colour(stdout)};
  // A line that filled the last column would make some terminals skip one.
  return {std::clamp<size_t>(size.ws_col - 1, kLeastColumns, kMostColumns),
          std::max<size_t>(size.ws_row, kLeastRows), render::wants_colour(stdout)};
}

// Over what was there, so that nothing flickers, and the last look stays when the command ends.
void redraw(const std::string& text, bool is_first) {
  std::string out = is_first ? "\x1b[H\x1b[2J" : "\x1b[H";
  for (const std::string_view line : lines_of(text)) out.append(line).append("\x1b[K\n");
  fputs((out + "\x1b[J").c_str(), stdout);
}

}  // namespace

int watch_verb(const Strings& words) {
  Parser parser({
      "perfwrap watch",
      "Shows a running job's pace, roles and verdict, until it ends or you press Ctrl-C. It works "
      "wherever the RUN folder can be read.",
      {"perfwrap watch RUN [OPTIONS]"},
      {"perfwrap watch perfwrap-4711", "perfwrap watch perfwrap-4711 --once --format json"},
  });
  std::string run;
  std::string window = "30";
  bool once = false;
  Output output;
  parser.argument("RUN", run, "the folder of a job that is being recorded");
  parser.option("--window", "SECONDS", window, "how much of the latest time to judge");
  parser.flag("--once", once, "print one look, and end");
  add_text_or_json(parser, output);
  if (!parser.parse(words)) return 0;

  LiveJob job(run, parse_length_ns("--window", window));
  const bool is_json = output.format == "json";
  const char* terminal = getenv("TERM");
  const bool is_screen = !is_json && !once && isatty(STDOUT_FILENO) != 0 && terminal != nullptr &&
                         std::string_view(terminal) != "dumb";
  int64_t due_ns = 0;
  for (bool is_stale = true; job.look();) {
    is_stale = is_stale || job.has_news();
    if (!is_stale || now_ns() < due_ns) continue;
    const int64_t start_ns = now_ns();
    const std::unique_ptr<const Glance> glance = job.glance();
    const std::string text = is_json
                                 ? watch_json(job, glance.get())
                                 : watch_text(run, job, glance.get(), measure_screen(is_screen));
    if (is_screen) redraw(text, due_ns == 0);
    if (!is_screen) fputs((text + (is_json || once ? "" : "\n")).c_str(), stdout);
    if (fflush(stdout) != 0 || once) return 0;
    is_stale = false;
    // Others share a login node, so the analysis takes at most a third of one CPU's time.
    due_ns = start_ns + std::max(3 * (now_ns() - start_ns),
                                 is_screen || is_json ? kLeastIntervalNs : kLogIntervalNs);
  }
  if (LiveJob::interruption() != 0) return 0;
  const std::string ending =
      (is_screen && due_ns != 0 ? "\n" : "") +
      render::paragraph("", job.ending_text(), measure_screen(is_screen).columns) +
      "Next: perfwrap report " + render::shell_word(run) + "\n";
  fputs(ending.c_str(), is_json ? stderr : stdout);
  return job.run().end() && !once ? 0 : 1;
}

}  // namespace perfwrap::cli
