#include "analyzer/ingest/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include "catalog/symbols.h"

namespace perfwrap::ingest {
namespace {

using Range = DebugInfo::Range;

// The file may be damaged.
constexpr int kDeepestNesting = 100;

void add_ranges(Dwarf_Die& entry, std::vector<Range>& ranges) {
  Dwarf_Addr base = 0;
  Range range{.offset = dwarf_dieoffset(&entry)};
  for (ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &range.start, &range.end)) > 0;) {
    if (range.start != 0) ranges.push_back(range);  // else the linker has dropped the code
  }
}

const Range* range_at(const std::vector<Range>& ranges, uint64_t address) {
  const auto after = std::ranges::upper_bound(ranges, address, {}, &Range::start);
  return after != ranges.begin() && address < after[-1].end ? &after[-1] : nullptr;
}

template <class Visit>
void each_child(Dwarf_Die& parent, Visit visit) {
  Dwarf_Die child{};
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child))
    visit(child);
}

std::string text_of(const char* text) {
  return text != nullptr ? text : "";
}

// A class has code of its own only where it is local to a function, as a lambda's is.
void index_functions(Dwarf_Die& parent, const std::string& prefix, bool is_local, int depth,
                     DebugInfo::Unit& unit) {
  if (depth > kDeepestNesting) return;
  each_child(parent, [&](Dwarf_Die& entry) {
    const int tag = dwarf_tag(&entry);
    if (tag == DW_TAG_subprogram) {
      add_ranges(entry, unit.functions);
      unit.prefixes[dwarf_dieoffset(&entry)] = prefix;
      index_functions(entry, prefix, true, depth + 1, unit);
    } else if (tag == DW_TAG_namespace || tag == DW_TAG_module) {
      const std::string name = text_of(dwarf_diename(&entry));
      index_functions(entry, name.empty() ? prefix : prefix + name + "::", false, depth + 1, unit);
    } else if (is_local && (tag == DW_TAG_lexical_block || tag == DW_TAG_structure_type ||
                            tag == DW_TAG_class_type)) {
      index_functions(entry, prefix, true, depth + 1, unit);
    }
  });
}

std::string name_of(Dwarf_Die entry, const DebugInfo::Unit& unit) {
  Dwarf_Attribute attribute{};
  if (const char* symbol =
          dwarf_formstring(dwarf_attr_integrate(&entry, DW_AT_linkage_name, &attribute)))
    return catalog::source_name(symbol).function;
  dwarf_formref_die(dwarf_attr(&entry, DW_AT_abstract_origin, &attribute), &entry);
  const auto prefix = unit.prefixes.find(dwarf_dieoffset(&entry));
  const std::string name = catalog::source_name(text_of(dwarf_diename(&entry))).function;
  return prefix != unit.prefixes.end() && !name.empty() ? prefix->second + name : name;
}

// clang before 17 does not name a region's parent. It is the last function that starts above it.
std::string name_around(Dwarf* dwarf, const SourcePlace& place, const DebugInfo::Unit& unit) {
  std::pair<int, std::string> nearest;
  for (const auto& [offset, prefix] : unit.prefixes) {
    Dwarf_Die entry{};
    int line = 0;
    if (dwarf_offdie(dwarf, offset, &entry) == nullptr ||
        dwarf_hasattr(&entry, DW_AT_declaration) != 0 || dwarf_decl_line(&entry, &line) != 0 ||
        line > place.line || line <= nearest.first)
      continue;
    const char* file = dwarf_decl_file(&entry);
    if (file != nullptr && base_name(file) != base_name(place.file)) continue;
    if (std::string name = name_of(entry, unit); !name.empty()) nearest = {line, std::move(name)};
  }
  return nearest.second;
}

uint64_t number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

SourcePlace call_of(Dwarf_Die& unit, Dwarf_Die& inlined) {
  Dwarf_Files* files = nullptr;
  size_t count = 0;
  const uint64_t file = number_of(inlined, DW_AT_call_file);
  const bool has_file = dwarf_getsrcfiles(&unit, &files, &count) == 0 && file < count;
  return {"", has_file ? text_of(dwarf_filesrc(files, file, nullptr, nullptr)) : "",
          static_cast<int>(number_of(inlined, DW_AT_call_line))};
}

// The entries of a function and of the calls inlined into it, at an address.
std::vector<Dwarf_Die> chain_at(Dwarf_Die function, uint64_t address) {
  std::vector<Dwarf_Die> chain = {function};
  std::optional<Dwarf_Die> inner = function;
  for (int depth = 0; inner && depth < kDeepestNesting; ++depth) {
    Dwarf_Die scope = *std::exchange(inner, std::nullopt);
    if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine) chain.push_back(scope);
    each_child(scope, [&](Dwarf_Die& entry) {
      const int tag = dwarf_tag(&entry);
      if (!inner && (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block) &&
          dwarf_haspc(&entry, address) > 0)
        inner = entry;
    });
  }
  return chain;
}

}  // namespace

DebugInfo::DebugInfo(Dwfl_Module* module) : module_(module) {
  Dwarf_Addr bias = 0;
  for (Dwarf_Die* unit = nullptr; (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;)
    add_ranges(*unit, unit_ranges_);
  std::ranges::sort(unit_ranges_, {}, &Range::start);
}

std::vector<SourceScope> DebugInfo::scopes_at(uint64_t address) {
  Dwarf_Addr bias = 0;
  Dwarf* dwarf = unit_ranges_.empty() ? nullptr : dwfl_module_getdwarf(module_, &bias);
  address -= bias;
  const Range* in_unit = range_at(unit_ranges_, address);
  Dwarf_Die top{};
  if (in_unit == nullptr || dwarf_offdie(dwarf, in_unit->offset, &top) == nullptr) return {};
  Dwarf_Line* line = dwarf_getsrc_die(&top, address);
  if (line == nullptr) return {};
  SourcePlace innermost{"", text_of(dwarf_linesrc(line, nullptr, nullptr))};
  dwarf_lineno(line, &innermost.line);

  const auto [entry, is_new] = units_.try_emplace(in_unit->offset);
  Unit& unit = entry->second;
  if (is_new) {
    index_functions(top, "", false, 0, unit);
    std::ranges::sort(unit.functions, {}, &Range::start);
  }
  const Range* in_function = range_at(unit.functions, address);
  Dwarf_Die function{};
  if (in_function == nullptr || dwarf_offdie(dwarf, in_function->offset, &function) == nullptr)
    return {{innermost}};
  std::vector<Dwarf_Die> chain = chain_at(function, address);
  std::vector<SourceScope> scopes;
  for (size_t i = 0; i < chain.size(); ++i) {
    SourceScope scope{i + 1 < chain.size() ? call_of(top, chain[i + 1]) : innermost,
                      text_of(dwarf_diename(&chain[i]))};
    scope.place.function = name_of(chain[i], unit);
    // clang wraps a region's body in a second function.
    if (scope.place.function.empty() && !scopes.empty()) scopes.pop_back();
    scopes.push_back(std::move(scope));
  }
  if (SourceScope& outer = scopes[0]; outer.place.function.empty()) {
    if (outer.place.line == 0) dwarf_decl_line(&function, &outer.place.line);
    outer.short_name = outer.place.function = name_around(dwarf, outer.place, unit);
  }
  return scopes;
}

}  // namespace perfwrap::ingest
