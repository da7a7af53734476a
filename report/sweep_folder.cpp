#include "report/sweep_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "base/error.h"
#include "base/file.h"
#include "privacy/private_file.h"

namespace perfwrap::db {
namespace {

constexpr int kPlanVersion = 1;

std::string plan_path(const std::string& folder) {
  return folder + "/sweep.json";
}

bool is_valid(const SweepPlan& plan) {
  return !plan.workers.empty() && plan.repeats > 0 &&
         plan.repeats <= SweepPlan::kMostRuns / std::ssize(plan.workers) &&
         std::ranges::min(plan.workers) > 0;
}

}  // namespace

std::vector<SweepPlan::Run> SweepPlan::runs() const {
  std::vector<Run> list;
  for (int64_t round = 1; round <= repeats; ++round) {
    for (const int64_t count : workers)
      list.push_back({count, fmt::format("w{}-{}", count, round)});
  }
  return list;
}

bool is_sweep(const std::string& folder) {
  std::error_code error;
  return std::filesystem::is_regular_file(plan_path(folder), error);
}

void write_plan(const std::string& folder, const SweepPlan& plan) {
  std::random_device random;
  const Placeholders placeholders(fmt::format("{} {} {}", random(), random(), random()));
  HiddenWords words;
  Strings command = harmless_command(plan.command, false, hide_into(words, placeholders));
  for (std::string& word : command) word = valid_utf8(word);
  const nlohmann::ordered_json json = {{"version", kPlanVersion},
                                       {"command", command},
                                       {"workers", plan.workers},
                                       {"repeats", plan.repeats}};
  File file(plan_path(folder), O_WRONLY | O_CREAT | O_EXCL);
  if (!file || !file.write(json.dump(2) + "\n") || !file.close() ||
      !create_private_file(folder, plan.command, words))
    throw Error("cannot write in the folder " + printable(folder) + ": " + strerror(errno));
}

SweepPlan read_plan(const std::string& folder) {
  const std::string name = shell_quote(plan_path(folder));
  const auto text = read_file(plan_path(folder));
  if (!text) throw Error("cannot read " + name + ": " + strerror(errno));
  try {
    const auto json = nlohmann::json::parse(*text);
    if (json.at("version").get<int64_t>() > kPlanVersion)
      throw NewerVersion(name + " is from a newer perfwrap; open it with that one");
    SweepPlan plan{json.at("command").get<Strings>(),
                   json.at("workers").get<std::vector<int64_t>>(),
                   json.at("repeats").get<int64_t>()};
    if (is_valid(plan)) return plan;
  } catch (const nlohmann::json::exception&) {  // NOLINT(bugprone-empty-catch): told below
  }
  throw Error(name + " is damaged; the runs beside it can still be read one by one");
}

}  // namespace perfwrap::db
