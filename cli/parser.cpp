#include "cli/parser.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/error.h"
#include "cli/spelling.h"
#include "report/render/terminal.h"

namespace perfwrap::cli {
namespace {

constexpr size_t kHelpColumn = 22;

std::string not_empty(const std::string& value) {
  return value.empty() ? "it needs a value" : "";
}

bool looks_like_option(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && word != "--" &&
         isdigit(static_cast<unsigned char>(word[1])) == 0;
}

}  // namespace

struct Parser::Parts {
  About about;
  CLI::App app;
  std::string rows;
  Strings long_names = {"--help"};

  void describe(const std::string& names, const std::string& kind, const std::string& help,
                const std::string& preset = "") {
    Strings each;
    for (const std::string_view name : split(names, ',')) each.emplace_back(name);
    if (each.back().starts_with("--")) long_names.push_back(each.back());
    std::string lead = "  " + join(each, ", ") + (kind.empty() ? "" : " " + kind);
    if (lead.size() + 2 > kHelpColumn) rows += std::exchange(lead, "") + "\n";
    lead.resize(kHelpColumn, ' ');
    rows += render::paragraph(lead, help + (preset.empty() ? "" : " (default: " + preset + ")"));
  }

  [[nodiscard]] std::string help() const {
    return render::paragraph("", about.description) + "\nUsage:\n  " +
           join(about.synopses, "\n  ") + "\n\nOptions:\n" + rows + "\nExamples:\n  " +
           join(about.examples, "\n  ") + "\n" +
           (about.remark.empty() ? "" : "\n" + render::paragraph("", about.remark));
  }

  [[nodiscard]] std::string see_help() const { return "; see " + about.name + " --help"; }

  // Returns how many words the option at `at` takes up.
  [[nodiscard]] size_t check_option(const Strings& words, size_t at) const {
    const std::string& word = words[at];
    const std::string name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    const CLI::Option* option = app.get_option_no_throw(name);
    const auto meant = suggestion(word.substr(0, word.find('=')), long_names);
    // "-ouput" is more likely a typo than -o with "uput".
    const bool lacks_a_dash = word.size() > 4 && word[1] != '-' && meant;
    if (option == nullptr || lacks_a_dash)
      throw Error("unknown option " + shell_quote(word) + meant.value_or(see_help()));
    if (option->get_items_expected() == 0 && word.size() > 2 && word[1] != '-') {
      Strings rest = words;  // as in -qo RUN
      rest[at].erase(1, 1);
      return check_option(rest, at);
    }
    if (option->get_items_expected() == 0 || name != word) return 1;
    if (at + 1 == words.size() || std::ranges::count(long_names, words[at + 1]) > 0)
      throw Error(option->get_name() + " needs a value" + see_help());
    return 2;
  }
};

Parser::Parser(About about) : parts_(std::make_unique<Parts>()) {
  parts_->about = std::move(about);
}

Parser::~Parser() = default;

void Parser::argument(const std::string& name, std::string& value, const std::string& help,
                      bool is_required) {
  CLI::Option* option = parts_->app.add_option(name, value)->required(is_required);
  if (!is_required) option->check(not_empty);
  parts_->describe(name, "", help);
}

void Parser::arguments(const std::string& name, Strings& values, const std::string& help) {
  parts_->app.add_option(name.substr(0, name.find(' ')), values)->required();
  parts_->describe(name, "", help);
}

void Parser::option(const std::string& names, const std::string& kind, std::string& value,
                    const std::string& help, bool is_required) {
  parts_->app.add_option(names, value)->check(not_empty)->required(is_required);
  parts_->describe(names, kind, help, value);
}

void Parser::option(const std::string& names, const std::string& kind,
                    std::optional<std::string>& value, const std::string& help) {
  parts_->app.add_option(names, value)->check(not_empty);
  parts_->describe(names, kind, help);
}

void Parser::list(const std::string& names, const std::string& kind,
                  std::optional<std::string>& value, const std::string& help) {
  parts_->app.add_option_function<std::string>(names, [](const std::string&) {})
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&value](const std::string& more) { value = value ? *value + "," + more : more; });
  parts_->describe(names, kind, help);
}

void Parser::options(const std::string& names, const std::string& kind, Strings& values,
                     const std::string& help) {
  parts_->app.add_option_function<std::string>(names, [](const std::string&) {})
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each([&values](const std::string& more) { values.push_back(more); });
  parts_->describe(names, kind, help);
}

void Parser::size(const std::string& names, int64_t& bytes, const std::string& help) {
  parts_->app.add_option(names, bytes)->transform(CLI::AsSizeValue(false));
  parts_->describe(names, "SIZE", help);
}

void Parser::choice(const std::string& names, std::string& value, const Strings& choices,
                    const std::string& help, bool is_required) {
  parts_->app.add_option(names, value)
      ->required(is_required)
      ->each([names, choices](const std::string& given) {
        if (std::ranges::count(choices, given) > 0) return;
        throw Error(fmt::format("{} takes {}, not {}{}", names, join(choices, ", "),
                                shell_quote(given), suggestion(given, choices).value_or("")));
      });
  parts_->describe(names, join(choices, "|"), help, value);
}

void Parser::flag(const std::string& names, bool& value, const std::string& help) {
  parts_->app.add_flag(names, value);
  parts_->describe(names, "", help);
}

bool Parser::parse(const Strings& words) {
  for (size_t at = 0; at < words.size() && words[at] != "--";) {
    // SQL may start with a comment.
    const bool is_option = looks_like_option(words[at]) && !words[at].starts_with("-- ");
    at += is_option ? parts_->check_option(words, at) : 1;
  }
  try {
    parts_->app.parse(Strings(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    fputs(parts_->help().c_str(), stdout);
    return false;
  } catch (const CLI::ParseError& error) {
    throw Error(printable(error.what()) + parts_->see_help());
  }
  return true;
}

bool Parser::parse(const Strings& words, Strings& command) {
  size_t at = 0;
  while (at < words.size() && words[at].size() > 1 && words[at][0] == '-' && words[at] != "--")
    at += parts_->check_option(words, at);
  const auto end = words.begin() + static_cast<ptrdiff_t>(at);
  command.assign(end + (end != words.end() && *end == "--" ? 1 : 0), words.end());
  return parse({words.begin(), end});
}

}  // namespace perfwrap::cli
