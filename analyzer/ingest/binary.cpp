#include "analyzer/ingest/binary.h"

#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace perfwrap::ingest {
namespace {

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
  // Of a function's aliases the last is used: exp, and neither __exp nor expf64.
  const auto oddness = [](const Symbol& symbol) {
    return std::pair(strspn(symbol.name, "_"), strcspn(symbol.name, "@"));
  };
  std::ranges::sort(symbols, [&](const Symbol& a, const Symbol& b) {
    return a.start != b.start ? a.start < b.start : oddness(a) > oddness(b);
  });
}

catalog::SourceName Binary::function_at(uint64_t address) {
  if (!symbols_) read_symbols();
  const auto after = std::ranges::upper_bound(*symbols_, address, {}, &Symbol::start);
  if (after == symbols_->begin() || address >= after[-1].end) return {};
  return catalog::source_name(after[-1].name);
}

std::vector<SourceScope> Binary::scopes_at(uint64_t address) {
  if (module_ == nullptr) return {};
  if (!debug_info_) debug_info_.emplace(module_);
  return debug_info_->scopes_at(address);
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
  // On Arm they are yield, wfe and isb.
  if (header.e_machine == EM_AARCH64)
    return before.ends_with("\x3f\x20\x03\xd5") || before.ends_with("\x5f\x20\x03\xd5") ||
           before.ends_with("\xdf\x3f\x03\xd5");
  return header.e_machine == EM_X86_64 && before.ends_with("\xf3\x90");
}

Binary* Binaries::open(const std::string& path, int64_t bytes, int64_t modified_s) {
  const auto [entry, is_new] = binaries_.try_emplace({path, bytes, modified_s});
  struct stat info {};
  if (is_new && stat(path.c_str(), &info) == 0 && S_ISREG(info.st_mode) && info.st_size == bytes &&
      info.st_mtime == modified_s) {
    entry->second.emplace(path);
  }
  return entry->second ? &*entry->second : nullptr;
}

}  // namespace perfwrap::ingest
