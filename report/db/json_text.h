// The lists and maps that report.db keeps as JSON text. What cannot be read gives an empty one.
#pragma once

#include <map>
#include <string>

#include "base/text.h"

namespace perfwrap::db {

using StringMap = std::map<std::string, std::string>;

std::string to_json_text(const Strings& list);
std::string to_json_text(const std::vector<Strings>& lists);
std::string to_json_text(const StringMap& map);
Strings list_from_json(const std::string& text);
std::vector<Strings> lists_from_json(const std::string& text);
std::vector<int64_t> numbers_from_json(const std::string& text);
StringMap map_from_json(const std::string& text);

}  // namespace perfwrap::db
