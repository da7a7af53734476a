#include "preload/shim/next.h"

#include <link.h>

namespace perfwrap::shim {
namespace {

// The shim needs these itself, so the loader's list has them before any that dlopen has added.
constexpr std::array kGlibcLibraries{"libc.so.6", "libpthread.so.0"};

bool is_same(const char* one, const char* other) {
  const char* rest = after(one, other);
  return rest != nullptr && *rest == 0;
}

bool is_glibc(const link_map& library) {
  const char* name = base_name(library.l_name);
  size_t matches = 0;
  for (const char* each : kGlibcLibraries) matches += is_same(name, each) ? 1 : 0;
  return matches != 0;
}

// One of the tables that a library's dynamic section lists, or null.
template <class Entry>
const Entry* table_of(const link_map& library, Elf64_Sxword tag) {
  for (const Elf64_Dyn* entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    // The loader has made it an address, unless the section is read-only. A prelinked library may
    // have a negative base.
    const auto place = static_cast<intptr_t>(entry->d_un.d_ptr);
    const auto base = static_cast<intptr_t>(library.l_addr);
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const Entry*>(place < base ? place + base : place);
  }
  return nullptr;
}

// Null unless that entry of the symbol table defines the current version of `name`.
const Elf64_Sym* definition_at(const link_map& library, uint32_t index, const char* name) {
  constexpr Elf64_Versym kOldVersionBit = 0x8000;
  const Elf64_Sym& symbol = table_of<Elf64_Sym>(library, DT_SYMTAB)[index];
  const auto* versions = table_of<Elf64_Versym>(library, DT_VERSYM);
  const bool is_current = versions == nullptr || (versions[index] & kOldVersionBit) == 0;
  return is_current && symbol.st_shndx != SHN_UNDEF && ELF64_ST_BIND(symbol.st_info) != STB_LOCAL &&
                 is_same(table_of<char>(library, DT_STRTAB) + symbol.st_name, name)
             ? &symbol
             : nullptr;
}

// The table has four words, a Bloom filter, the buckets, and the hash of each symbol from `first`
// on. The lowest bit of a hash marks the last symbol of its bucket.
const Elf64_Sym* find_by_gnu_hash(const link_map& library, const uint32_t* table,
                                  const char* name) {
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != 0; ++letter) hash = hash * 33 + *letter;
  const uint32_t bucket_count = table[0];
  const uint32_t first = table[1];
  const uint32_t* buckets = table + 4 + 2 * table[2];
  for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF; ++index) {
    const uint32_t listed = buckets[bucket_count + index - first];
    if ((listed | 1) == (hash | 1)) {
      if (const Elf64_Sym* symbol = definition_at(library, index, name)) return symbol;
    }
    if ((listed & 1) != 0) break;
  }
  return nullptr;
}

// The table has two words, the buckets, and for each symbol the next one of its bucket.
const Elf64_Sym* find_by_sysv_hash(const link_map& library, const uint32_t* table,
                                   const char* name) {
  uint32_t hash = 0;
  for (const char* letter = name; *letter != 0; ++letter) {
    hash = (hash << 4) + *letter;
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  const uint32_t bucket_count = table[0];
  const uint32_t* buckets = table + 2;
  for (uint32_t index = buckets[hash % bucket_count]; index != STN_UNDEF;
       index = buckets[bucket_count + index]) {
    if (const Elf64_Sym* symbol = definition_at(library, index, name)) return symbol;
  }
  return nullptr;
}

const Elf64_Sym* find_in(const link_map& library, const char* name) {
  if (const auto* table = table_of<uint32_t>(library, DT_GNU_HASH))
    return table[0] != 0 ? find_by_gnu_hash(library, table, name) : nullptr;
  const auto* table = table_of<uint32_t>(library, DT_HASH);
  return table != nullptr && table[0] != 0 ? find_by_sysv_hash(library, table, name) : nullptr;
}

struct Definition {
  const link_map* library;
  const Elf64_Sym* symbol;
};

// The loader lists the libraries of a program's start in the order in which it searches them.
// It stops after `left` of glibc's.
[[gnu::always_inline]] inline Definition next_definition(const char* name,
                                                         size_t left = kGlibcLibraries.size()) {
  const link_map* library = _r_debug.r_map;
  while (library != nullptr && library->l_ld != _DYNAMIC) library = library->l_next;
  while (library != nullptr && left != 0) {
    library = library->l_next;
    if (library == nullptr || library->l_ld == nullptr) continue;
    if (const Elf64_Sym* symbol = find_in(*library, name)) return {library, symbol};
    if (is_glibc(*library)) --left;
  }
  return {};
}

// NOLINTBEGIN(performance-no-int-to-ptr)
[[gnu::always_inline]] inline void* address_of(Definition definition) {
  const auto [library, symbol] = definition;
  if (symbol == nullptr) return nullptr;
  const uintptr_t address = library->l_addr + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return reinterpret_cast<void*>(address);
  // On AArch64 the argument lists the processor's optional features, none of which is needed.
  return reinterpret_cast<void* (*)(uint64_t)>(address)(0);
}
// NOLINTEND(performance-no-int-to-ptr)

}  // namespace

void* find_next(const char* name) {
  return address_of(next_definition(name));
}

// If libdl came with the program, the search ends before any library that could be unloaded.
void* find_in_libdl(const char* name) {
  if (void* found = address_of(next_definition(name, SIZE_MAX))) return found;
  // What such a glibc loads its own modules with.
  static constinit Next<const link_map*(const char*, int)> load{"__libc_dlopen_mode"};
  const link_map* libdl = load.get()("libdl.so.2", RTLD_LAZY);
  return libdl != nullptr ? address_of({libdl, find_in(*libdl, name)}) : nullptr;
}

void NextIsGlibcs::find() {
  const link_map* library = next_definition(name_).library;
  answer_ = library != nullptr && is_glibc(*library) ? kYes : kNo;
}

}  // namespace perfwrap::shim
