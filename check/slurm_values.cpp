#include "check/slurm_values.h"

#include <regex.h>

namespace perfwrap::check {
namespace {

using catalog::SlurmValue;

constexpr std::string_view kDigits = "0123456789";

bool has_only(std::string_view text, std::string_view letters) {
  return text.find_first_not_of(letters) == std::string_view::npos;
}

// What follows the number at its start. Nothing if there is none.
std::optional<std::string_view> after_number(std::string_view text) {
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  const size_t end = std::min(text.find_first_not_of(kDigits), text.size());
  return end > 0 ? std::optional(text.substr(end)) : std::nullopt;
}

bool is_count(std::string_view text) {
  return after_number(text) == "" && !has_only(text, "+0");
}

bool is_node_count(std::string_view text) {
  if (text.find_first_of(",:") != std::string_view::npos)
    return has_only(text, "0123456789,:-") && text.find('-') <= text.find(':');
  const std::vector<std::string_view> ends = split(text, '-');
  const auto is_end = [](std::string_view end) {
    const auto unit = after_number(end);
    return unit && has_only(*unit, "km");
  };
  if (ends.empty() || ends.size() > 2 || !std::ranges::all_of(ends, is_end)) return false;
  const auto least = parse_integer(ends.front());
  const auto most = parse_integer(ends.back());
  return !least || !most || *most == 0 || *most >= *least;
}

bool is_time(std::string_view text) {
  if (is_listed(" -1 infinite unlimited ", text)) return true;
  const int64_t dashes = std::ranges::count(text, '-');
  const int64_t colons = std::ranges::count(text, ':');
  int64_t numbers = 0;
  for (const std::string_view part : split(text, ':')) numbers += std::ssize(split(part, '-'));
  return has_only(text, "0123456789:-") && dashes <= 1 && colons <= 2 &&
         (dashes == 0 || text.find('-') < text.find(':')) &&
         numbers > (colons > 0 ? colons + dashes : 0);
}

bool is_size(std::string_view text) {
  const auto unit = after_number(text);
  return unit && (unit->empty() || is_listed(" k m g t kb mb gb tb ", *unit));
}

// Of the items between separators, each as far as its first `end`.
int64_t count_strangers(std::string_view list, char separator, std::string_view known,
                        std::string_view ends = "") {
  return std::ranges::count_if(split(list, separator), [&](std::string_view item) {
    return !is_listed(known, item.substr(0, item.find_first_of(ends)));
  });
}

// Slurm skips the events that it does not know.
bool is_mail_type(std::string_view text) {
  return count_strangers(text, ',',
                         " none all begin end fail requeue invalid_depend stage_out array_tasks "
                         "time_limit time_limit_90 time_limit_80 time_limit_50 ") <
         std::ssize(split(text, ','));
}

bool is_signal(std::string_view text) {
  const size_t colon = text.find(':');
  if (colon != std::string_view::npos && !has_only(text.substr(0, colon), "rb")) return false;
  text = text.substr(colon + 1);
  const size_t at = text.find('@');
  std::string_view name = text.substr(0, at);
  name.remove_prefix(name.starts_with("sig") ? 3 : 0);
  return (parse_integer(name).value_or(0) != 0 ||
          is_listed(" hup int quit ill trap abrt bus fpe kill usr1 segv usr2 pipe alrm term stkflt "
                    "chld cont stop tstp ttin ttou urg xcpu xfsz vtalrm prof winch io pwr sys ",
                    name)) &&
         (at == std::string_view::npos || has_only(text.substr(at + 1), kDigits));
}

bool is_array(std::string_view text) {
  const auto is_range = [](std::string_view range) {
    const std::vector<std::string_view> ends = split(range.substr(0, range.find(':')), '-');
    return !ends.empty() && parse_integer(ends.front()) <= parse_integer(ends.back());
  };
  if (text.starts_with('[')) return true;
  const std::string_view tasks = text.substr(0, text.find('%'));
  return has_only(tasks, "0123456789,:- ") && std::ranges::all_of(split(tasks, ','), is_range);
}

// A map or a list of masks has commas of its own.
bool is_cpu_binding(std::string_view text) {
  return count_strangers(text.substr(0, text.find_first_of(":=")), ',',
                         " q quiet v verbose no none rank map_cpu mapcpu mask_cpu maskcpu "
                         "rank_ldom rankldom map_ldom mapldom mask_ldom maskldom socket sockets "
                         "core cores thread threads ldom ldoms board boards one_thread help ") == 0;
}

bool is_dependency(std::string_view text) {
  return after_number(text) ||
         count_strangers(text.substr(0, text.find_first_of(",?")), ',',
                         " after afterany afterburstbuffer aftercorr afternotok afterok expand "
                         "singleton ",
                         ":") == 0;
}

// Slurm takes the start of each of these words, too.
bool is_distribution(std::string_view text) {
  const std::string first(text.substr(0, text.find_first_of(":,=")));
  if (text.substr(first.size()).starts_with('=')) return contains(" plane", " " + first);
  return contains(" * arbitrary block cyclic hostfile plane pack nopack ", " " + first);
}

struct Form {
  SlurmValue kind;
  bool (*is_met_by)(std::string_view lower_case_text);
  const char* words;
};
constexpr auto kForms = std::to_array<Form>({
    {SlurmValue::Count, is_count, "a whole number above 0"},
    {SlurmValue::Nodes, is_node_count, "a number, or a range such as 2-4"},
    {SlurmValue::Time, is_time, "minutes, HH:MM:SS or DAYS-HH:MM:SS"},
    {SlurmValue::Size, is_size, "a whole number with K, M, G or T"},
    {SlurmValue::Mail, is_mail_type, "events such as BEGIN, END, FAIL or ALL"},
    {SlurmValue::Signal, is_signal, "a signal and seconds, as in USR1@60"},
    {SlurmValue::Array, is_array, "numbers and rising ranges, as in 1-10 or 1,3,5"},
    {SlurmValue::CpuBind, is_cpu_binding, "none, cores, threads, sockets, or a map or mask"},
    {SlurmValue::Dependency, is_dependency, "a kind and a job, as in afterok:4711"},
    {SlurmValue::Distribution, is_distribution, "block, cyclic, plane or arbitrary"},
    {SlurmValue::Hint,
     [](std::string_view text) {
       return count_strangers(text, ',',
                              " compute_bound memory_bound multithread nomultithread ") == 0;
     },
     "compute_bound, memory_bound, multithread or nomultithread"},
    {SlurmValue::OpenMode,
     [](std::string_view text) { return text.starts_with('a') || text.starts_with('t'); },
     "append or truncate"},
    {SlurmValue::Sharing,
     [](std::string_view text) {
       return is_listed(" exclusive oversubscribe user mcs topo allocation none node ", text);
     },
     "no value, or user or mcs"},
});

// For the rarer options. Each takes what any version of Slurm does.
struct Pattern {
  const char *options, *expression, *words;
  catalog::SlurmTool tools = catalog::kBoth;
};
constexpr auto kPatterns = std::to_array<Pattern>({
    {" core-spec relative immediate resv-ports kill-on-bad-exit ", "^[+]?[0-9]*$",
     "a whole number"},
    {" thread-spec threads ", "^[+]?0*[1-9][0-9]*$", "a whole number above 0"},
    {" switches ", "^[+]?0*[1-9][0-9]*(@.*)?$", "a number of switches, as in 1 or 1@10:00"},
    {" begin deadline ",
     "^([-t ]|uts[0-9]+|today|tomorrow|midnight|noon|elevenses|fika|teatime|"
     "now([-+ ]+[0-9]+ *((second|minute|hour|day|week)s?)?)?|"
     "[0-9]{1,2}:[0-9]{2}(:[0-9]{2})? *([ap]m)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}|"
     "([0-9]{1,2}[./]|[0-9]{2})[0-9]{1,2}([./]?[0-9]{2})?)*$",
     "a time such as 16:00, 2030-01-31T16:00 or now+2hours"},
    {" gpus gpus-per-node gpus-per-socket gpus-per-task ",
     "(^|:)[0-9]+[kmgtp]?b?$|^[a-z][^,]*$|,[a-z]",
     "a number, or a type and a number, as in a100:2"},
    {" gpu-bind ", "^(verbose,)?(c|n|(map|mask)(_gpu)?:|per_task:|single:)",
     "closest, none, single:N, per_task:N, or a map or mask"},
    {" gpu-freq ", "^((memory=)?([0-9]+|low|medium|high|highm1|verbose),?)+$",
     "megahertz, low, medium or high"},
    {" cpu-freq ",
     "^((0*[1-9][^-:]*|(lo|med|hi)[^-:]*)(-(0*[1-9]|lo|med|hi)[^:]*(:(co|perf|pow|user|onde|sche).*"
     ")?)?|"
     "(co|perf|pow|user|onde|sche).*)$",
     "kilohertz, low, medium, high or a governor"},
    {" gres-flags ", "^(((dis|en)[a-z]+-binding|[a-z-]+-sharing),?)+$",
     "enforce-binding or disable-binding"},
    {" mem-bind ",
     "^((p|prefer|q|quiet|v|verbose|no|none|rank|local|sort|nosort|help)(,|$))*((map|mask)_?mem.*)?"
     "$",
     "none, local, rank, or a map or mask"},
    {" profile ", "none|all|energy|task|lustre|network",
     "all, none, energy, task, lustre or network"},
    {" propagate ",
     "^((rlimit_)?(all|none|as|core|cpu|data|fsize|memlock|nofile|nproc|rss|stack),?)*$",
     "limits such as STACK, MEMLOCK or ALL"},
    {" priority ", "^([^-]|-0)", "a number from 0 on, or TOP"},
    {" acctg-freq ", "^[0-9]|(energy|task|filesystem|network)=", "seconds, as in task=30",
     catalog::kSrun},
    {" no-kill ", "^(set|off|no)$", "no value, or off"},
    {" requeue ", "^(expedite)?$", "no value"},
    {" send-libs ", "^(y|yes|n|no)$", "yes or no"},
    {" get-user-env ", "^[0-9]*([sl].*)?$", "no value"},
    {" het-group pack-group ", "^[][0-9,:-]+$", "the numbers of components, as in 0,2"},
});

bool matches(const char* expression, const std::string& text) {
  regex_t compiled;
  if (regcomp(&compiled, expression, REG_EXTENDED | REG_NOSUB) != 0) return true;
  const bool is_match = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return is_match;
}

}  // namespace

std::optional<std::string> form_missed_by(catalog::SlurmTool tool,
                                          const catalog::SlurmOption& option,
                                          std::string_view value) {
  constexpr size_t kLongestMatched = 256;
  const std::string text = lower_case(value);
  for (const Form& form : kForms) {
    if (form.kind == option.value && !form.is_met_by(text)) return form.words;
  }
  for (const Pattern& pattern : kPatterns) {
    if ((pattern.tools & tool) != 0 && is_listed(pattern.options, option.name) &&
        text.size() <= kLongestMatched && !matches(pattern.expression, text))
      return pattern.words;
  }
  return std::nullopt;
}

}  // namespace perfwrap::check
