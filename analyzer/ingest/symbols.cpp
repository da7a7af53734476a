#include "analyzer/ingest/symbols.h"

#include <cxxabi.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <memory>
#include <set>

namespace perfwrap::ingest {
namespace {

template <class T>
using Malloced = std::unique_ptr<T, void (*)(void*)>;

std::string demangled(const char* name) {
  if (!std::string_view(name).starts_with("_Z")) return name;
  const Malloced<char> plain(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), free);
  return plain ? plain.get() : name;
}

class Binary {
 public:
  explicit Binary(const std::string& path) {
    static const Dwfl_Callbacks callbacks{dwfl_build_id_find_elf, dwfl_standard_find_debuginfo,
                                          dwfl_offline_section_address, nullptr};
    session_.reset(dwfl_begin(&callbacks));
    if (!session_) return;
    module_ = dwfl_report_elf(session_.get(), "", path.c_str(), -1, 0, true);
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  const SourcePlace& place_of_call(uint64_t return_address) {
    const auto [place, is_new] = places_.try_emplace(return_address);
    // The return address may already belong to the next line.
    if (is_new && module_ != nullptr) place->second = look_up(return_address - 1);
    return place->second;
  }

 private:
  SourcePlace look_up(Dwarf_Addr address) {
    SourcePlace place;
    if (const char* symbol = dwfl_module_addrname(module_, address))
      place.function = demangled(symbol);
    Dwarf_Addr bias = 0;
    Dwarf_Die* unit = unit_at(address, bias);
    Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    const char* file = line != nullptr ? dwarf_linesrc(line, nullptr, nullptr) : nullptr;
    if (file == nullptr) return place;
    place.file = file;
    dwarf_lineno(line, &place.line);
    if (const char* name = function_at(unit, address - bias)) place.function = name;
    return place;
  }

  // clang writes no address index, which libdw's own lookup needs.
  Dwarf_Die* unit_at(Dwarf_Addr address, Dwarf_Addr& bias) {
    Dwarf_Die* unit = dwfl_module_addrdie(module_, address, &bias);
    if (unit != nullptr && dwarf_haspc(unit, address - bias) > 0) return unit;
    unit = nullptr;
    while ((unit = dwfl_module_nextcu(module_, unit, &bias)) != nullptr) {
      if (dwarf_haspc(unit, address - bias) > 0) break;
    }
    return unit;
  }

  // The innermost function, so that the name fits the line when the call was inlined.
  static const char* function_at(Dwarf_Die* unit, Dwarf_Addr address) {
    Dwarf_Die* raw = nullptr;
    const int count = dwarf_getscopes(unit, address, &raw);
    const Malloced<Dwarf_Die> scopes(raw, free);
    for (int i = 0; i < count; ++i) {
      const int tag = dwarf_tag(&raw[i]);
      if (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_subprogram)
        return dwarf_diename(&raw[i]);
    }
    return nullptr;
  }

  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
  std::map<uint64_t, SourcePlace> places_;
};

bool is_unchanged(const spool::MpiSite& site) {
  struct stat info {};
  return stat(site.module.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
         info.st_size == site.module_bytes && info.st_mtime == site.module_modified_s;
}

}  // namespace

void resolve_call_sites(Recording& recording) {
  unsetenv("DEBUGINFOD_URLS");  // libdw would wait for the network, which compute nodes lack
  std::map<std::string, Binary> binaries;
  std::map<std::tuple<std::string, int64_t, int64_t>, bool> unchanged;
  std::set<std::string> changed;
  for (MpiStream& stream : recording.streams) {
    for (auto& [index, call] : stream.sites) {
      const spool::MpiSite& site = call.site;
      if (site.module.empty()) continue;
      const auto [verdict, is_new] =
          unchanged.try_emplace({site.module, site.module_bytes, site.module_modified_s});
      if (is_new) verdict->second = is_unchanged(site);
      if (verdict->second) {
        call.place =
            binaries.try_emplace(site.module, site.module).first->second.place_of_call(site.offset);
      } else {
        changed.insert(site.module);
      }
    }
  }
  for (const std::string& module : changed) {
    recording.gaps.push_back({"the source lines of MPI calls in " + std::string(base_name(module)),
                              "the file is gone, or has changed since the run"});
  }
}

}  // namespace perfwrap::ingest
