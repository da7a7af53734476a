#include "preload/agent/python/binary.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>

#include <memory>

#include "catalog/python.h"
#include "preload/agent/proc.h"
#include "preload/agent/remote_memory.h"

namespace perfwrap::agent::python {
namespace {

uint64_t first_address(Elf* elf) {
  GElf_Phdr header{};
  for (int i = 0; gelf_getphdr(elf, i, &header) != nullptr; ++i) {
    if (header.p_type == PT_LOAD) return header.p_vaddr - header.p_offset;
  }
  return 0;
}

// Extension modules need these symbols, so they outlive stripping.
Binaries::Symbols read_symbols(const File& file) {
  Binaries::Symbols found;
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.fd(), ELF_C_READ, nullptr), elf_end);
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64) return found;
  const uint64_t base = first_address(elf.get());
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_DYNSYM) continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      const char* text = elf_strptr(elf.get(), header.sh_link, symbol.st_name);
      if (text == nullptr || symbol.st_shndx == SHN_UNDEF) continue;
      const std::string_view name = text;
      if (name == "_PyRuntime") found.runtime = symbol.st_value - base;
      if (name == "PyCode_Type") found.code_type = symbol.st_value - base;
      if (name == "_PyEval_EvalFrameDefault") {
        found.loop_start = symbol.st_value - base;
        found.loop_bytes = symbol.st_size;
      }
      if (catalog::is_interpreters_formatter(name))
        found.formatters.push_back({symbol.st_value - base, symbol.st_size});
      if (name == "Py_Version") found.version = symbol.st_value - base;
      if (name == "PyFrame_GetCode") found.has_3_9_api = true;
      if (name == "PyIter_Send") found.has_3_10_api = true;
    }
  }
  return found;
}

Unreadable unknown(const std::string& version) {
  return {"this perfwrap reads CPython 3." + std::to_string(kLayouts.front().minor_version) +
          " to 3." + std::to_string(kLayouts.back().minor_version) + ", and the job runs " +
          version};
}

std::variant<NoPython, Unreadable, Runtime> describe(int pid, uint64_t base,
                                                     const Binaries::Symbols& symbols) {
  if (!symbols.has_3_9_api) return unknown("an older one");
  RemoteMemory memory(pid);
  Runtime runtime{.address = base + symbols.runtime,
                  .code_type = base + symbols.code_type,
                  .loop_start = base + symbols.loop_start,
                  .loop_bytes = symbols.loop_bytes,
                  .formatters = symbols.formatters};
  for (Span& each : runtime.formatters) each.start += base;
  memory.pointer(runtime.address);
  // Py_Version came with 3.11. Before that, the functions that a version added tell it.
  constexpr uint64_t kFinal = 0xf0;
  const uint64_t version = symbols.version != 0
                               ? memory.pointer(base + symbols.version)
                               : 3 << 24 | (symbols.has_3_10_api ? 10 : 9) << 16 | kFinal;
  if (memory.error() == ESRCH || memory.error() == EFAULT) return NoPython{};  // it ended, or execs
  if (memory.failed()) return Unreadable{why_reading_is_forbidden(memory.error())};
  const std::string name =
      std::to_string(version >> 24) + "." + std::to_string(version >> 16 & 0xff);
  for (const Layout& layout : kLayouts) {
    if (version >> 16 == static_cast<uint64_t>(3 << 8 | layout.minor_version))
      runtime.layout = layout;
  }
  Layout& layout = runtime.layout;
  if (layout.minor_version == 0) return unknown(name);
  if ((version & kFinal) != kFinal) return unknown("a pre-release of " + name);
  if (layout.free_threaded >= 0 && memory.pointer(runtime.address + layout.free_threaded) != 0) {
    return Unreadable{"this perfwrap does not read the free-threaded build of CPython " + name};
  }
  for (const auto [at, member] : layout.published) {
    if (member != nullptr) layout.*member = static_cast<int>(memory.pointer(runtime.address + at));
  }
  return runtime;
}

}  // namespace

std::optional<Binaries::Symbols> Binaries::symbols_of(const std::string& path) {
  const File file(path, O_RDONLY | O_NONBLOCK);
  struct stat info {};
  if (!file || fstat(file.fd(), &info) != 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  const auto [entry, is_new] = by_inode_.try_emplace({info.st_dev, info.st_ino});
  if (is_new) entry->second = read_symbols(file);
  return entry->second;
}

std::variant<NoPython, Unreadable, Runtime> Binaries::find(int pid, const MemoryMap& map) {
  const std::string program = read_link(proc_path(pid, "exe"));
  std::variant<NoPython, Unreadable, Runtime> answer;
  for (const Region& region : map) {
    if (region.offset != 0 || !region.path.starts_with('/')) continue;
    const bool is_program = program == region.path + (region.deleted ? " (deleted)" : "");
    if (!is_program && !base_name(region.path).starts_with("libpython")) continue;
    // The link to the program still opens a file that was deleted.
    const auto symbols = is_program       ? symbols_of(proc_path(pid, "exe"))
                         : region.deleted ? std::nullopt
                                          : symbols_of(proc_path(pid, "root") + region.path);
    if (symbols && symbols->code_type != 0) return describe(pid, region.start, *symbols);
    if (!symbols && !is_program) answer = Unreadable{"its libpython was deleted or replaced"};
  }
  return answer;
}

}  // namespace perfwrap::agent::python
