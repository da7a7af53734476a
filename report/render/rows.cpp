#include "report/render/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "report/render/json_values.h"
#include "report/render/terminal.h"

namespace perfwrap::render {
namespace {

using db::Value;

// Column widths come from this many rows, so that a long result need not fit in memory.
constexpr size_t kRowsMeasured = 1000;

std::string table_cell(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{:.10g}", *real);
  if (const auto* text = std::get_if<std::string>(&value)) return on_terminal(*text);
  return "NULL";
}

// A spreadsheet runs what starts so, unless all of it is one number.
bool could_be_formula(const std::string& text) {
  if (text.find_first_of("=+-@\t\r") != 0) return false;
  if (text.find_first_not_of("0123456789+-.eE") != std::string::npos) return true;
  char* end = nullptr;
  strtod(text.c_str(), &end);
  return end != text.c_str() + text.size();
}

std::string csv_cell(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return std::to_string(*integer);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  const auto* text = std::get_if<std::string>(&value);
  if (text == nullptr) return "";
  std::string cell = could_be_formula(*text) ? "'" + *text : *text;
  if (!cell.empty() && cell.find_first_of(",\"\r\n") == std::string::npos) return cell;
  std::string quoted = "\"";
  for (const char c : cell) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + "\"";
}

Json row_json(const Strings& columns, const std::vector<Value>& row) {
  Json json = Json::object();
  for (size_t i = 0; i < row.size(); ++i) {
    // A join can return two columns of one name.
    std::string name = columns[i];
    for (int copy = 2; json.contains(name); ++copy) name = columns[i] + ":" + std::to_string(copy);
    json[name] = value_json(row[i]);
  }
  return json;
}

std::vector<Value> header_of(const db::Query& query) {
  const Strings columns = query.columns();
  return {columns.begin(), columns.end()};
}

}  // namespace

void write_table(db::Query& query) {
  std::vector<std::vector<Value>> first = {header_of(query)};
  bool more = true;
  while (more && first.size() <= kRowsMeasured) {
    auto row = query.next_row();
    more = row.has_value();
    if (row) first.push_back(std::move(*row));
  }
  std::vector<size_t> widths(first[0].size());
  std::vector<bool> numeric(widths.size());
  for (const std::vector<Value>& row : first) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], columns_of(table_cell(row[i])));
      numeric[i] = numeric[i] || std::holds_alternative<int64_t>(row[i]) ||
                   std::holds_alternative<double>(row[i]);
    }
  }
  const auto write = [&](const std::vector<Value>& row) {
    Strings cells;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = table_cell(row[i]);
      cells.push_back(numeric[i] ? fmt::format("{:>{}}", cell, widths[i])
                                 : fmt::format("{:<{}}", cell, i + 1 < row.size() ? widths[i] : 1));
    }
    fmt::print("{}\n", join(cells, "  "));
  };
  for (const std::vector<Value>& row : first) write(row);
  if (!more) return;
  while (const auto row = query.next_row()) write(*row);
}

void write_csv(db::Query& query) {
  for (std::optional row = header_of(query); row; row = query.next_row()) {
    Strings cells;
    for (const Value& value : *row) cells.push_back(csv_cell(value));
    fmt::print("{}\n", join(cells, ","));
  }
}

void write_json(db::Query& query) {
  const Strings columns = query.columns();
  const char* separator = "";
  fmt::print("[");
  while (const auto row = query.next_row()) {
    fmt::print("{}\n{}", std::exchange(separator, ","), dump(row_json(columns, *row), -1));
  }
  fmt::print("\n]\n");
}

}  // namespace perfwrap::render
