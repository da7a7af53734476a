// Files of another architecture than the one that reads them.
#include "analyzer/ingest/binary.h"

#include <elf.h>
#include <gtest/gtest.h>

#include <fstream>

namespace perfwrap::ingest {
namespace {

// After each instruction: whether it was one that spin loops use.
std::vector<bool> pauses_in(uint16_t machine, const std::vector<uint32_t>& instructions) {
  struct {
    Elf64_Ehdr file;
    Elf64_Phdr part;
  } head{};
  const size_t size = sizeof head + sizeof(uint32_t) * instructions.size();
  head.file = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
               .e_type = ET_DYN,
               .e_machine = machine,
               .e_version = EV_CURRENT,
               .e_phoff = sizeof head.file,
               .e_ehsize = sizeof head.file,
               .e_phentsize = sizeof head.part,
               .e_phnum = 1};
  head.part = {.p_type = PT_LOAD, .p_flags = PF_X, .p_filesz = size, .p_memsz = size, .p_align = 4};
  const std::string path = testing::TempDir() + "pauses." + std::to_string(getpid());
  std::ofstream(path)
      .write(reinterpret_cast<const char*>(&head), sizeof head)
      .write(reinterpret_cast<const char*>(instructions.data()),
             static_cast<std::streamsize>(size - sizeof head));
  const Binary binary(path);
  unlink(path.c_str());
  std::vector<bool> pauses;
  for (size_t end = sizeof head + sizeof(uint32_t); end <= size; end += sizeof(uint32_t))
    pauses.push_back(binary.follows_pause(end));
  return pauses;
}

TEST(Binary, EachArchitectureHasItsOwnInstructionsForSpinning) {
  // Arm's yield, wfe, isb and nop, and then x86's nop, nop, pause.
  const std::vector<uint32_t> code = {0xd503203f, 0xd503205f, 0xd5033fdf, 0xd503201f, 0x90f39090};
  EXPECT_EQ(pauses_in(EM_AARCH64, code), (std::vector{true, true, true, false, false}));
  EXPECT_EQ(pauses_in(EM_X86_64, code), (std::vector{false, false, false, false, true}));
}

}  // namespace
}  // namespace perfwrap::ingest
