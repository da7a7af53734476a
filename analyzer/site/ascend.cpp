#include "analyzer/site/ascend.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "base/figures.h"
#include "catalog/system.h"

namespace perfwrap::site {
namespace {

using nlohmann::json;

const json& list_at(const json& object, const char* key) {
  static const json none = json::array();
  return object.contains(key) && object[key].is_array() ? object[key] : none;
}

// The templates quote their numbers, and people's scripts often do not.
std::string text_at(const json& object, const char* key) {
  if (!object.contains(key)) return "";
  const json& value = object[key];
  return value.is_string()   ? std::string(trim(value.get<std::string>()))
         : value.is_number() ? value.dump()
                             : "";
}

std::string syntax_problem(std::string_view text, size_t byte) {
  const std::string_view before = text.substr(0, byte);
  std::string_view line = text.substr(before.rfind('\n') + 1);
  line = line.substr(0, line.find('\n'));
  const char* cause = contains_any(line, " # // /* ") ? ", which has a comment"
                      : contains_any(line, " “ ” ")   ? ", which has curly quotes"
                                                      : "";
  return fmt::format("it stops being JSON at line {}{}", std::ranges::count(before, '\n') + 1,
                     cause);
}

Risk table_risk(const Text& summary, const Text& advice, const Text& paste = {}) {
  return {"launch-refused",
          summary,
          {"HCCL cannot form its group without a table that fits."},
          launch_fix(advice, paste),
          true};
}

}  // namespace

bool is_ascend(const Site& site) {
  const bool is_numbered = site.process.setting("RANK_ID") && site.process.setting("RANK_SIZE");
  return site.process.setting("RANK_TABLE_FILE") || site.process.setting("ASCEND_DEVICE_ID") ||
         (is_numbered && (site.process.setting("JOB_ID") || site.process.setting("DEVICE_ID") ||
                          site.count_devices(catalog::kAscendDevice) > 0)) ||
         site.process.has_open(catalog::kAscendDevice);
}

std::string ascend_device(const Process& process) {
  for (const std::string_view name : split(catalog::kAscendDeviceIds, ' ')) {
    std::string value(trim(process.setting(name).value_or("")));
    if (!value.empty()) return value;
  }
  return "0";
}

RankList parse_rank_table(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return {.problem = "it is saved as UTF-16, and not as UTF-8"};
  if (trim(text).empty()) return {.problem = "it is empty"};
  json table;
  try {
    table = json::parse(text);
  } catch (const json::parse_error& error) {
    return {.problem = syntax_problem(text, error.byte > 0 ? error.byte - 1 : 0)};
  } catch (const json::exception&) {
    return {.problem = "it has a number that is too large"};
  }
  RankList list;
  for (const json& server : list_at(table, "server_list")) {
    for (const json& device : list_at(server, "device"))
      list.ranks.push_back(text_at(device, "rank_id"));
  }
  for (const json& rank : list_at(table, "rank_list"))
    list.ranks.push_back(text_at(rank, "rank_id"));
  list.devices = count_of(list.ranks);
  for (const json& group : list_at(table, "group_list")) {
    for (const json& instance : list_at(group, "instance_list")) {
      const std::string pod = text_at(instance, "pod_name");
      list.is_by_pod = !pod.empty();
      list.ranks.push_back(list.is_by_pod ? pod : text_at(instance, "rank_id"));
      list.devices += count_of(list_at(instance, "devices"));
    }
  }
  if (list.ranks.empty()) list.problem = "it lists no device in a server_list or a group_list";
  return list;
}

Risks rank_table_risks(const Site& site) {
  const auto size = parse_integer(site.setting("RANK_SIZE"));
  const std::string path = site.setting("RANK_TABLE_FILE");
  if (path.empty()) {
    if (size.value_or(0) < 2 || !is_ascend(site)) return {};
    Risk risk = table_risk(
        fmt::format("RANK_SIZE is {}, but RANK_TABLE_FILE is not set.", *size),
        "Set it to the job's rank table, unless your framework forms its group without one.");
    risk.is_error = false;
    return {risk};
  }
  const auto found = site.node.rank_tables.find(path);
  if (found == site.node.rank_tables.end() || found->second.is_whole == 0) return {};
  const Text name = "The rank table " + as_path(shell_quote(path));
  if (!found->second.problem.empty()) {
    return {table_risk(
        phrase("{} is missing or cannot be read: {}.", name, lower_case(found->second.problem)),
        path.ends_with('\r')
            ? "The name ends with a carriage return: save the script that sets it with Unix line "
              "ends."
            : "Give RANK_TABLE_FILE as a full path that every node and container sees.")};
  }
  const RankList list = parse_rank_table(found->second.text);
  if (!list.problem.empty())
    return {table_risk(phrase("{} cannot be used: {}.", name, list.problem),
                       "Correct it, or generate it again.")};
  Risks risks;
  if (site.process.setting("RANK_SIZE") && size != list.devices) {
    risks.push_back(table_risk(
        phrase("{} lists {}, but RANK_SIZE is {}.", name, count_text(list.devices, "device"),
               shell_quote(site.setting("RANK_SIZE"))),
        "Generate the table for this job, or set:",
        fmt::format("export RANK_SIZE={}", list.devices)));
  }
  const std::string id(trim(site.setting("RANK_ID")));
  if (!id.empty() && std::ranges::count(list.ranks, id) == 0) {
    risks.push_back(table_risk(
        phrase("{} has no {} {}, which is a worker's RANK_ID.", name,
               list.is_by_pod ? "pod_name" : "rank_id", shell_quote(id)),
        fmt::format("With this template RANK_ID must be one of: {}.", list_text(list.ranks, 8))));
  }
  if (std::set(list.ranks.begin(), list.ranks.end()).size() != list.ranks.size())
    risks.push_back(
        table_risk(name + " lists a rank twice.", "Give each device a rank of its own."));
  return risks;
}

Risks compiler_risks(const Site& site, int used) {
  constexpr int64_t kDefaultCompilers = 8;
  constexpr double kShareOfCores = 0.8;
  if (!is_ascend(site) && !site.process.setting("TE_PARALLEL_COMPILER")) return {};
  const auto given = parse_integer(site.setting("TE_PARALLEL_COMPILER"));
  const int devices = std::max(used > 0 ? used : site.count_devices(catalog::kAscendDevice), 1);
  const int cores = site.node.cores_in(site.node.permitted);
  const auto most = std::max<int64_t>(static_cast<int64_t>(kShareOfCores * cores / devices), 1);
  if (given.value_or(kDefaultCompilers) <= most) return {};
  return {{"nested-threads",
           fmt::format(
               "TE_PARALLEL_COMPILER is {}{}, which is too many compiler processes for {} on {}.",
               given.value_or(kDefaultCompilers), given ? "" : " by default",
               count_text(devices, "NPU"), count_text(cores, "core")),
           {"Each device compiles its operators with that many. Together they should stay within "
            "80% of the cores."},
           launch_fix("Lower it:", fmt::format("export TE_PARALLEL_COMPILER={}", most))}};
}

Risks hccl_risks(const Site& site) {
  const bool uses_roce = site.setting("HCCL_INTRA_ROCE_ENABLE") == "1" &&
                         site.setting("HCCL_INTRA_PCIE_ENABLE") != "1";
  const bool has_peers = parse_integer(site.setting("RANK_SIZE")).value_or(0) > 1 ||
                         site.count_devices(catalog::kAscendDevice) > 1;
  // Most servers link their NPUs by HCCS and ignore both settings, and nothing here tells which.
  const bool has_chosen =
      site.process.setting("HCCL_INTRA_ROCE_ENABLE HCCL_INTRA_PCIE_ENABLE").has_value();
  if (uses_roce || !has_chosen || !has_peers || !is_ascend(site)) return {};
  return {
      {"slow-transport",
       "On an Atlas 300T Pro or 200T A2 Box16, these settings make the NPUs of one server talk "
       "over PCIe, and not over RoCE.",
       {"HCCL takes RoCE only if HCCL_INTRA_ROCE_ENABLE is 1 and HCCL_INTRA_PCIE_ENABLE is not." +
        std::string(
            site.setting("HCCL_INTRA_ROCE_ENABLE").ends_with('\r')
                ? " Here it ends with a carriage return, from a script with Windows line ends."
                : "")},
       launch_fix("Other servers ignore them. On those two, set:",
                  "export HCCL_INTRA_ROCE_ENABLE=1 HCCL_INTRA_PCIE_ENABLE=0")}};
}

}  // namespace perfwrap::site
