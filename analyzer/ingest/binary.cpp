#include "analyzer/ingest/binary.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace perfwrap::ingest {
namespace {

template <class T>
using Malloced = std::unique_ptr<T, void (*)(void*)>;

std::string demangled(std::string_view symbol) {
  std::string name(symbol.substr(0, symbol.find('@')));  // without its version
  if (!name.starts_with("_Z")) return name;
  const Malloced<char> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), free);
  return plain ? plain.get() : name;
}

// clang writes no address index, which libdw's own lookup needs.
Dwarf_Die* unit_at(Dwfl_Module* module, Dwarf_Addr address, Dwarf_Addr& bias) {
  Dwarf_Die* unit = dwfl_module_addrdie(module, address, &bias);
  if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
  unit = nullptr;
  while ((unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr) {
    if (dwarf_haspc(unit, address - bias) > 0) break;
  }
  return unit;
}

// The innermost function, so that the name fits the line when the code was inlined.
const char* innermost_function(Dwarf_Die* unit, Dwarf_Addr address) {
  Dwarf_Die* raw = nullptr;
  const int count = dwarf_getscopes(unit, address, &raw);
  const Malloced<Dwarf_Die> scopes(raw, free);
  for (int i = 0; i < count; ++i) {
    const int tag = dwarf_tag(&raw[i]);
    if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram) return dwarf_diename(&raw[i]);
  }
  return nullptr;
}

Elf* elf_of(Dwfl_Module* module) {
  Dwarf_Addr bias = 0;
  return module != nullptr ? dwfl_module_getelf(module, &bias) : nullptr;
}

}  // namespace

Binary::Binary(const std::string& path) : session_(nullptr, dwfl_end) {
  unsetenv("DEBUGINFOD_URLS");  // libdw would wait for the network, which compute nodes lack
  static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                        dwfl_offline_section_address, nullptr};
  session_.reset(dwfl_begin(&callbacks));
  if (!session_) return;
  module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
  dwfl_report_end(session_.get(), nullptr, nullptr);
}

// libdw's own lookup reads the whole table each time, and PyTorch's has 100,000 entries.
void Binary::read_symbols() {
  std::vector<Symbol>& symbols = symbols_.emplace();
  const int count = module_ != nullptr ? dwfl_module_getsymtab(module_) : 0;
  for (int i = 0; i < count; ++i) {
    GElf_Sym symbol{};
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module_, i, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && symbol.st_size > 0 && GELF_ST_TYPE(symbol.st_info) == STT_FUNC) {
      symbols.push_back({address, address + symbol.st_size, name});
    }
  }
  // Of a function's aliases the last is used, so that is the one with the fewest underscores.
  std::ranges::sort(symbols, [](const Symbol& a, const Symbol& b) {
    return a.start != b.start ? a.start < b.start : strspn(a.name, "_") > strspn(b.name, "_");
  });
}

std::string Binary::function_at(uint64_t address) {
  if (!symbols_) read_symbols();
  const auto after = std::ranges::upper_bound(*symbols_, address, {}, &Symbol::start);
  return after != symbols_->begin() && address < after[-1].end ? demangled(after[-1].name) : "";
}

const SourcePlace& Binary::place_at(uint64_t address) {
  const auto [entry, is_new] = places_.try_emplace(address);
  SourcePlace& place = entry->second;
  if (!is_new || module_ == nullptr) return place;
  place.function = function_at(address);
  Dwarf_Addr bias = 0;
  Dwarf_Die* unit = unit_at(module_, address, bias);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
  const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
  if (file == nullptr) return place;
  place.file = file;
  dwarf_lineno(line, &place.line);
  if (const char* name = innermost_function(unit, address - bias)) place.function = name;
  return place;
}

std::optional<uint64_t> Binary::address_of(uint64_t file_offset) const {
  Elf* elf = elf_of(module_);
  GElf_Phdr part{};
  for (int i = 0; gelf_getphdr(elf, i, &part) != nullptr; ++i) {
    if (part.p_type == PT_LOAD && file_offset >= part.p_offset &&
        file_offset - part.p_offset < part.p_filesz) {
      return part.p_vaddr + (file_offset - part.p_offset);
    }
  }
  return std::nullopt;
}

// The instruction takes up to 140 cycles, so most samples of a spin loop land right after it.
bool Binary::follows_pause(uint64_t file_offset) const {
  size_t size = 0;
  Elf* elf = elf_of(module_);
  GElf_Ehdr header{};
  const char* bytes = gelf_getehdr(elf, &header) != nullptr ? elf_rawfile(elf, &size) : nullptr;
  if (bytes == nullptr || file_offset > size) return false;
  const std::string_view before(bytes, file_offset);
  return header.e_machine == EM_X86_64 && before.ends_with("\xf3\x90");
}

}  // namespace perfwrap::ingest
