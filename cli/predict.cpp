#include "analyzer/predict/question.h"
#include "analyzer/rules/role_words.h"
#include "base/error.h"
#include "base/figures.h"
#include "cli/numbers.h"
#include "cli/options.h"
#include "cli/spelling.h"
#include "cli/verbs.h"
#include "report/open_run.h"
#include "report/render/json_values.h"
#include "report/render/terminal.h"

namespace perfwrap::cli {
namespace {

constexpr size_t kNamesInError = 5;

// A C++ operator's name may have an = of its own. The name is empty if there is none.
std::pair<std::string, std::string> split_at_last_equals(const std::string& word) {
  const size_t at = word.rfind('=');
  if (at == std::string::npos) return {"", std::string(trim(word))};
  std::string name(trim(word.substr(0, at)));
  // As a report prints it.
  std::erase(name, '`');
  return {name.ends_with("()") && !name.ends_with("operator()") ? name.substr(0, name.size() - 2)
                                                                : name,
          std::string(trim(word.substr(at + 1)))};
}

int count_up_to_cpus(const char* option, const std::string& text) {
  const int64_t count = parse_count(option, text);
  if (count > CpuSet::kMaxCpus)
    throw Error(fmt::format("{} takes at most {}", option, CpuSet::kMaxCpus));
  return static_cast<int>(count);
}

model::Question parse_question(const Strings& faster, const Strings& workers,
                               const std::optional<std::string>& cpus) {
  model::Question question;
  for (const std::string& word : faster) {
    auto [name, text] = split_at_last_equals(word);
    // As a report prints a factor.
    if (text.ends_with('x')) text.pop_back();
    const std::optional<double> factor = positive_number(text);
    if (name.empty() || !factor || *factor > kLargestFigure || *factor < 1e-3)
      throw Error("--faster takes a name and a factor, such as step=2, and not " +
                  shell_quote(word));
    question.faster.emplace_back(name, *factor);
  }
  for (const std::string& word : workers) {
    const auto [name, text] = split_at_last_equals(word);
    question.members.emplace_back(name, count_up_to_cpus("--workers", text));
  }
  if (cpus) question.cpus = count_up_to_cpus("--cpus", *cpus);
  return question;
}

void require_known(const char* kinds, const std::string& name, const Strings& known) {
  if (std::ranges::count(known, name) > 0) return;
  throw Error(render::on_terminal(fmt::format("no {} {} was seen in this run; the nearest are {}",
                                              kinds, shell_quote(name),
                                              join(nearest(name, known, kNamesInError), ", "))));
}

void print_prediction_json(const model::Model& model, const model::Prediction& prediction) {
  const auto& pace = prediction.pace;
  const render::Json json = {
      {"schema", render::kSchema},
      {"wall_s", prediction.wall_s},
      {"measured_s", model.wall_s()},
      {"speedup", render::speedup_json(prediction.speedup)},
      {"sets_pace",
       render::where_json(pace ? rules::where_of(model, pace->role, pace->spot) : Where{})},
      {"caveats", prediction.caveats}};
  fmt::print("{}\n", render::dump(json, 2));
}

void print_prediction_text(const model::Model& model, const model::Prediction& prediction) {
  const Speedup& speedup = prediction.speedup;
  const bool is_slower = speedup.expected < 1;
  const std::string gain =
      std::abs(speedup.expected - 1) < model::kSlightShare
          ? "about as long as now"
          : fmt::format("{} {}", factor_text(is_slower ? 1 / speedup.expected : speedup.expected),
                        is_slower ? "slower" : "faster");
  std::string text = fmt::format(
      "{}, the run would take {} instead of {}: {}. Expect {} to {}.",
      prediction.changes.empty() ? "Unchanged" : "With " + join(prediction.changes, " and "),
      duration_text(prediction.wall_s), duration_text(model.wall_s()), gain,
      duration_text(model.wall_s() / speedup.high), duration_text(model.wall_s() / speedup.low));
  fmt::print("{}", render::paragraph("", text));
  if (prediction.pace)
    fmt::print("{}",
               render::paragraph("", rules::pace_text(model, *prediction.pace).plain() + " then."));
  for (const std::string& caveat : prediction.caveats)
    fmt::print("{}", render::paragraph("Note: ", caveat));
}

}  // namespace

int predict_verb(const Strings& words) {
  Parser parser({
      "perfwrap predict",
      "Replays a recorded run with changes, and prints how long it would then take.",
      {"perfwrap predict RUN [OPTIONS]"},
      {"perfwrap predict perfwrap-4711 --faster stack_frames=2",
       "perfwrap predict perfwrap-4711 --workers act=8 --cpus 12"},
  });
  std::string run;
  Strings faster;
  Strings workers;
  std::optional<std::string> cpus;
  std::string format = "text";
  parser.argument("RUN", run, "a RUN folder, with its spool");
  parser.options(
      "--faster", "NAME=FACTOR", faster,
      "a function, a role or a marked phase is so many times as fast, with its own sleeps "
      "and its waits for storage");
  parser.options("--workers", "[ROLE=]N", workers,
                 "a role has N members, for the same work in all; without ROLE, the largest one");
  parser.option("--cpus", "N", cpus, "the job has N CPUs of each node to itself");
  parser.choice("--format", format, {"text", "json"}, "for people, or for scripts");
  if (!parser.parse(words)) return 0;
  const model::Question question = parse_question(faster, workers, cpus);

  const model::Model model(read_run(run));
  if (model.roles.list.empty() || model.wall_s() < model::kShortestRunS)
    throw Error(shell_quote(run) + " is too short to replay, or has no thread that worked");
  const model::Baseline baseline(model);
  const Strings names = model::faster_names(baseline.trace);
  for (const auto& [name, factor] : question.faster)
    require_known("function, role or phase", name, names);
  for (const auto& [name, members] : question.members) {
    if (!name.empty()) require_known("role", name, model::role_names(model));
  }
  (format == "json" ? print_prediction_json : print_prediction_text)(model,
                                                                     predict(baseline, question));
  return 0;
}

}  // namespace perfwrap::cli
