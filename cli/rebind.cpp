#include <sys/file.h>

#include <numeric>

#include "analyzer/mask_plan.h"
#include "base/figures.h"
#include "cli/live_job.h"
#include "cli/options.h"
#include "cli/verbs.h"
#include "report/render/pace_text.h"
#include "report/render/terminal.h"
#include "report/render/wording.h"

namespace perfwrap::cli {
namespace {

using requests::State;

// An order is read within a second, and its answer written at once.
constexpr int64_t kAnswerDeadlineNs = 10 * kSecond;
// For the scheduler to spread the threads that slept as their masks changed.
constexpr int64_t kSettlingNs = kSecond;
// For a long run's agents to begin a closer look, and time a burst.
constexpr int64_t kLookingCloserNs = 6 * kSecond;
constexpr double kLeastGain = 1.05;

void tell(const std::string& text) {
  fputs(render::paragraph("", text).c_str(), stdout);
  fflush(stdout);
}

struct Measured {
  double per_s = 0, error = 0;
};

// Its error is that of the mean of its quarters.
Measured measure(const Glance& glance, int64_t from_ns, int64_t length_ns) {
  constexpr int kQuarters = 4;
  const double mean = glance.steps_per_s(from_ns, from_ns + length_ns).value_or(0);
  double squares = 0;
  for (int64_t at = 0; at < kQuarters; ++at) {
    const int64_t start_ns = from_ns + at * length_ns / kQuarters;
    squares += std::pow(
        glance.steps_per_s(start_ns, start_ns + length_ns / kQuarters).value_or(0) - mean, 2);
  }
  return {mean, std::sqrt(squares / (kQuarters - 1) / kQuarters)};
}

class Rebinding {
 public:
  Rebinding(const std::string& run, int64_t length_ns)
      : run_(run), length_ns_(length_ns), job_(run, 2 * length_ns + kAnswerDeadlineNs) {}

  // Returns false if the job is over.
  bool begin() {
    if (!job_.look()) return give_up();
    if (!job_.requests())
      throw Error("only the job's owner can rebind it, through a file " +
                  shell_quote(run_ + "/" + requests::kFile) + " that is the owner's alone");
    if (flock(job_.requests().fd(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw Error("another perfwrap rebind is at work on this job");
    return true;
  }

  void undo_kept() {
    const auto kept = requests::read(job_.requests()).order;
    if (!kept || kept->state == State::Undone)
      return tell("No change of perfwrap rebind is in effect.");
    order_ = *kept;
    take_back("");
  }

  void try_fix(bool is_agreed) {
    const std::optional<MaskPlan> plan = propose();
    if (!plan) return;
    if (!is_agreed) {
      if (!user_agrees("Try it? [y/N] "))
        throw Error("nothing was changed; answer y, or give --yes");
      if (!job_.look()) return void(give_up());
    }
    order_ = {.number = now_ns(CLOCK_REALTIME),
              .changes = {plan->entries.begin(), plan->entries.end()}};
    const Answers tried = await(State::Tried);
    if (!tried.are_all || tried.threads == 0)
      return take_back(tried.are_all ? "No thread has that mask any more." : "");
    tell(fmt::format("Changed the masks of {}. Measuring for {}.",
                     count_text(static_cast<double>(tried.threads), "thread"),
                     duration_text(to_seconds(kSettlingNs + length_ns_))));
    while (job_.run().reached_ns() < tried.last_ns + kSettlingNs + length_ns_) {
      if (!job_.look()) return take_back("");
    }
    judge(*plan, tried);
  }

 private:
  struct Answers {
    int64_t first_ns = INT64_MAX, last_ns = 0, threads = 0;
    bool are_all = true;
  };

  bool give_up() {
    if (LiveJob::interruption() == 0) tell(job_.ending_text() + " Nothing was changed.");
    return false;
  }

  // Null if the job is over. It waits until the steps have gone on for long enough to measure.
  std::unique_ptr<const Glance> observe() {
    const int64_t deadline_ns = now_ns() + 2 * length_ns_ + kLookingCloserNs;
    for (bool has_told = false;; has_told = true) {
      std::unique_ptr<const Glance> glance = job_.glance();
      const bool has_steps = glance && glance->model.steps;
      const int64_t lacking_ns =
          has_steps ? length_ns_ - glance->model.steps->curve.span().length_ns() : 2 * kSecond;
      if (lacking_ns <= 0 || (glance && now_ns() >= deadline_ns)) return glance;
      if (!has_told) tell("Waiting for the job's steps.");
      for (const int64_t until_ns = now_ns() + std::max(lacking_ns, kSecond);
           now_ns() < until_ns;) {
        if (!job_.look()) return nullptr;
      }
    }
  }

  std::optional<MaskPlan> propose() {
    const std::unique_ptr<const Glance> glance = observe();
    if (!glance) return give_up(), std::nullopt;
    const Finding* finding = glance->verdict.finding_of("binding");
    const auto& steps = glance->model.steps;
    if (finding == nullptr) {
      tell("No mask holds the job back, so nothing was changed. For other causes: perfwrap watch " +
           render::shell_word(run_));
      return std::nullopt;
    }
    tell(finding->summary.plain());
    if (!steps || steps->curve.span().length_ns() < length_ns_) {
      tell(
          "But no steps were found to measure a gain by, so nothing was changed. If a step takes "
          "seconds, give a longer --seconds. Otherwise start the job again: perfwrap report " +
          render::shell_word(run_) + " has the fix.");
      return std::nullopt;
    }
    MaskPlan plan = plan_masks(glance->baseline);
    if (plan.entries.empty()) {
      tell("But no other CPU is known to have been given to the job, so nothing was changed.");
      return std::nullopt;
    }
    constexpr size_t kMostShown = 8;
    for (const MaskPlan::Entry& each :
         std::span(plan.entries).first(std::min(plan.entries.size(), kMostShown))) {
      fputs(render::paragraph("  ", fmt::format("On {}: {} from {} to {}", each.host,
                                                count_text(each.threads, "thread"),
                                                cpus_text(each.from), cpus_text(each.to)))
                .c_str(),
            stdout);
    }
    if (plan.entries.size() > kMostShown)
      fmt::print("  and {} more like these\n", plan.entries.size() - kMostShown);
    tell(fmt::format(
        "Predicted: {}, from {} steps a second. Unless the pace gets better, the masks are put "
        "back.",
        render::range_text(plan.speedup, Basis::Modelled), render::rate_text(steps->per_s())));
    return plan;
  }

  // Gives the order, and waits until each agent that it concerns has acted on it.
  Answers await(State state) {
    order_.state = state;
    job_.give(order_);
    for (const int64_t deadline_ns = now_ns() + kAnswerDeadlineNs;;) {
      const bool goes_on = job_.look() || (state == State::Undone && job_.ending_text().empty());
      Answers answers;
      for (const auto& [name, agent] : job_.run().agents()) {
        if (agent.has_ended() ||
            std::ranges::count(order_.changes, agent.host(), &requests::MaskChange::host) == 0)
          continue;
        const auto& last = agent.rebinding();
        const bool has_heard = last && last->order == order_.number;
        if (has_heard && last->state == static_cast<int64_t>(state)) {
          answers = {std::min(answers.first_ns, last->time_ns),
                     std::max(answers.last_ns, last->time_ns), answers.threads + last->threads,
                     answers.are_all};
        } else if (has_heard || state == State::Tried ||
                   (state == State::Undone && now_ns() < deadline_ns - kAnswerDeadlineNs * 3 / 4)) {
          answers.are_all = false;
        }
      }
      if (answers.are_all || !goes_on || now_ns() >= deadline_ns) return answers;
    }
  }

  void take_back(const std::string& reason) {
    const bool is_undone = await(State::Undone).are_all;
    const std::string ending = job_.ending_text();
    if (job_.run().end()) return tell(ending + " Nothing is left to put back.");
    const std::string why = !reason.empty() ? reason + " " : !ending.empty() ? ending + " " : "";
    tell(why + (is_undone ? "The masks are as they were."
                          : "Not every recorder has answered. One that still runs puts the masks "
                            "of a trial back by itself."));
  }

  void judge(const MaskPlan& plan, const Answers& tried) {
    const std::unique_ptr<const Glance> glance = job_.glance();
    const Measured before =
        glance ? measure(*glance, tried.first_ns - length_ns_, length_ns_) : Measured{};
    if (before.per_s <= 0)
      return take_back("The steps were lost from sight, so no gain was measured.");
    const Measured after = measure(*glance, tried.last_ns + kSettlingNs, length_ns_);
    const double gain = after.per_s / before.per_s;
    tell(fmt::format("Measured: {}, from {} to {} steps a second. Predicted was {}.",
                     factor_text(gain), render::rate_text(before.per_s),
                     render::rate_text(after.per_s), factor_text(plan.speedup.expected)));
    if (gain < kLeastGain || after.per_s - before.per_s < 2 * std::hypot(before.error, after.error))
      return take_back("That is no clear gain.");
    if (LiveJob::interruption() != 0 || !await(State::Kept).are_all) return take_back("");
    tell("The new masks stay. To put them back: perfwrap rebind " + render::shell_word(run_) +
         " --undo");
  }

  std::string run_;
  int64_t length_ns_;
  LiveJob job_;
  requests::Order order_;
};

}  // namespace

int rebind_verb(const Strings& words) {
  Parser parser({
      "perfwrap rebind",
      "Gives the crowded threads of a running job the job's other CPUs too. It shows the change, "
      "asks, measures the pace before and after, and keeps the change only if that is better.",
      {"perfwrap rebind RUN [OPTIONS]"},
      {"perfwrap rebind perfwrap-4711", "perfwrap rebind perfwrap-4711 --undo"},
  });
  std::string run;
  std::string seconds = "10";
  bool yes = false;
  bool undo = false;
  parser.argument("RUN", run, "the folder of a job of yours that is being recorded");
  parser.flag("-y,--yes", yes, "do not ask");
  parser.flag("--undo", undo, "put back the masks of the last change that was kept");
  parser.option("--seconds", "SECONDS", seconds, "how long to measure, before and after");
  if (!parser.parse(words)) return 0;
  {
    Rebinding rebinding(run, parse_length_ns("--seconds", seconds));
    if (rebinding.begin()) undo ? rebinding.undo_kept() : rebinding.try_fix(yes);
  }
  if (LiveJob::interruption() != 0) launch::end_by(LiveJob::interruption());
  return 0;
}

}  // namespace perfwrap::cli
