// What the files that write JSON share.
#pragma once

#include <nlohmann/json.hpp>

#include "report/db/report.h"

namespace perfwrap::render {

using Json = nlohmann::ordered_json;

inline constexpr int kSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// A cell of a query's result.
Json value_json(const db::Value& value);
Json object_of(const db::Row& row);
Json speedup_json(const std::optional<Speedup>& speedup);
Json fix_json(const Fix& fix);
Json where_json(const Where& where);
// Adds roles, sets_pace, replay and scaling.
void add_roles_json(Json& json, const db::Report& report);

}  // namespace perfwrap::render
