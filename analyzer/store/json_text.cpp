#include "analyzer/store/json_text.h"

#include <nlohmann/json.hpp>

namespace perfwrap::store {

std::string to_json_text(const Strings& list) {
  auto json = nlohmann::json::array();
  for (const std::string& item : list) json.push_back(valid_utf8(item));
  return json.dump();
}

std::string to_json_text(const StringMap& map) {
  auto json = nlohmann::json::object();
  for (const auto& [name, value] : map) json[valid_utf8(name)] = valid_utf8(value);
  return json.dump();
}

Strings list_from_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<Strings>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

std::vector<int64_t> numbers_from_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<std::vector<int64_t>>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

StringMap map_from_json(const std::string& text) {
  try {
    return nlohmann::json::parse(text).get<StringMap>();
  } catch (const nlohmann::json::exception&) {
    return {};
  }
}

}  // namespace perfwrap::store
