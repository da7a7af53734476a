#include "report/db/json_text.h"

#include <nlohmann/json.hpp>

namespace perfwrap::db {
namespace {

nlohmann::json json_of(const Strings& list) {
  auto json = nlohmann::json::array();
  for (const std::string& item : list) json.push_back(valid_utf8(item));
  return json;
}

template <class T>
T parsed(const std::string& text) try {
  return nlohmann::json::parse(text).get<T>();
} catch (const nlohmann::json::exception&) {
  return {};
}

}  // namespace

std::string to_json_text(const Strings& list) {
  return json_of(list).dump();
}

std::string to_json_text(const std::vector<Strings>& lists) {
  auto json = nlohmann::json::array();
  for (const Strings& list : lists) json.push_back(json_of(list));
  return json.dump();
}

std::string to_json_text(const StringMap& map) {
  auto json = nlohmann::json::object();
  for (const auto& [name, value] : map) json[valid_utf8(name)] = valid_utf8(value);
  return json.dump();
}

Strings list_from_json(const std::string& text) {
  return parsed<Strings>(text);
}
std::vector<Strings> lists_from_json(const std::string& text) {
  return parsed<std::vector<Strings>>(text);
}
std::vector<int64_t> numbers_from_json(const std::string& text) {
  return parsed<std::vector<int64_t>>(text);
}
StringMap map_from_json(const std::string& text) {
  return parsed<StringMap>(text);
}

}  // namespace perfwrap::db
