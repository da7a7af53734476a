// The lists and maps that report.db keeps as JSON text. What cannot be read gives an empty one.
#pragma once

#include <map>
#include <string>

#include "common/text.h"

namespace perfwrap::store {

using StringMap = std::map<std::string, std::string>;

std::string to_json_text(const Strings& list);
std::string to_json_text(const StringMap& map);
Strings list_from_json(const std::string& text);
std::vector<int64_t> numbers_from_json(const std::string& text);
StringMap map_from_json(const std::string& text);

}  // namespace perfwrap::store
