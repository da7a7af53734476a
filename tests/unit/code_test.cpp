// What the agent reads from the instructions and the lines at which it finds a thread.
#include <gtest/gtest.h>

#include <random>

#include "base/text.h"
#include "preload/agent/code/shared_lines.h"
#include "preload/agent/code/surrounding_code.h"
#include "preload/agent/python/spin_lines.h"

namespace perfwrap::agent {
namespace {

// The thread stands at the |.
CodeFacts facts_at(std::string_view hexadecimal) {
  std::string code;
  size_t at = 0;
  for (const std::string_view word : split(hexadecimal, ' ')) {
    if (word == "|") at = code.size();
    for (size_t i = 0; i + 1 < word.size(); i += 2)
      code += static_cast<char>(std::stoi(std::string(word.substr(i, 2)), nullptr, 16));
  }
  return describe_code(std::string(kCodeReach, '\xcc') + code + std::string(kCodeReach, '\xcc'),
                       kCodeReach + at);
}

TEST(SpinLoops, ReadOnePlaceUntilItChanges) {
  // mov eax, [rdi]; cmp eax, esi; jl back
  EXPECT_EQ(facts_at("| 8b07 39f0 7cfa c3").loop, CodeFacts::kSpins);
  EXPECT_EQ(facts_at("8b07 | 39f0 7cfa c3").loop, CodeFacts::kSpins);
  EXPECT_EQ(facts_at("8b07 39f0 | 7cfa c3").loop, CodeFacts::kSpins);
  // The same with a pause.
  EXPECT_EQ(facts_at("f390 | 8b07 39f0 7cf8 c3").loop, CodeFacts::kSpins);
  // mov eax, [rdi]; test eax, eax; jne back; mov edx, 1; lock cmpxchg [rdi], edx
  EXPECT_EQ(facts_at("8b07 | 85c0 75fa ba01000000 f00fb117 c3").loop, CodeFacts::kSpinsForLock);
  // Taking one of several items: mov eax, [rdi]; test; je back; lea edx, [rax-1]; lock cmpxchg
  EXPECT_EQ(facts_at("8b07 | 85c0 74fa 8d50ff f00fb117 c3").loop, CodeFacts::kSpins);
  // syscall; mov eax, ebx; xchg [rdi], eax. And the same after a return.
  EXPECT_EQ(facts_at("0f05 | 89d8 8707 c3").loop, CodeFacts::kSleepsForLock);
  EXPECT_EQ(facts_at("0f05 | c3 89d8 8707 c3").loop, CodeFacts::kNone);
  // mov eax, 1; xchg [rdi], eax; test eax, eax; jne back
  EXPECT_EQ(facts_at("b801000000 8707 | 85c0 75f5 c3").loop, CodeFacts::kTriesLock);
}

TEST(SpinLoops, AreNotLoopsThatGetSomewhere) {
  // A search: mov eax, [rdi]; add rdi, 4; cmp eax, esi; jne back
  EXPECT_EQ(facts_at("8b07 | 4883c704 39f0 75f6 c3").loop, CodeFacts::kNone);
  // A walk along a list: mov rdi, [rdi]; test rdi, rdi; jne back
  EXPECT_EQ(facts_at("488b3f | 4885ff 75f8 c3").loop, CodeFacts::kNone);
  // A count in memory: add dword [rdi], 1; cmp [rdi], esi; jl back
  EXPECT_EQ(facts_at("830701 | 3937 7cf9 c3").loop, CodeFacts::kNone);
  // A sum: add eax, [rdi]; sub esi, 1; jne back
  EXPECT_EQ(facts_at("0307 | 83ee01 75f9 c3").loop, CodeFacts::kNone);
}

TEST(SurroundingCode, HasTheAddressThatAnAtomicHasJustWritten) {
  // lock add [rdi+8], rax
  const CodeFacts facts = facts_at("4889f0 f048014708 | 4883c101 c3");
  EXPECT_EQ(facts.memory, (MemoryOperand{.base = 7, .displacement = 8}));
  EXPECT_TRUE(facts.writes);
}

TEST(SurroundingCode, MayBeAnyBytes) {
  std::mt19937 random(16);
  for (int round = 0; round < 3000; ++round) {
    std::string code(1 + random() % (2 * kCodeReach), 0);
    for (char& byte : code) byte = static_cast<char>(random());
    const size_t at = random() % code.size();
    const CodeFacts facts = describe_code(code, at);
    EXPECT_TRUE(!facts.memory || (facts.memory->base < 16 && facts.memory->index < 16));
    if (const auto instruction = decode(std::string_view(code).substr(at))) {
      EXPECT_GT(instruction->length, 0);
      EXPECT_LE(at + instruction->length, code.size());
    }
  }
}

TEST(SharedLines, NeedTwoCpusAWriteAndOneLineAtOneTime) {
  const auto second_use = [](uint64_t address, SharedLines::Use use, bool first_writes = true) {
    SharedLines lines;
    EXPECT_FALSE(lines.add(0x1000, {1, 0, 100, first_writes}, 50));
    return lines.add(address, use, 50);
  };
  EXPECT_TRUE(second_use(0x103f, {2, 1, 120, false}));
  EXPECT_FALSE(second_use(0x1040, {2, 1, 120, true}));
  EXPECT_FALSE(second_use(0x1000, {2, 0, 120, true}));
  EXPECT_FALSE(second_use(0x1000, {1, 1, 120, true}));
  EXPECT_FALSE(second_use(0x1000, {2, 1, 200, true}));
  EXPECT_FALSE(second_use(0x1000, {2, 1, 120, false}, false));
}

TEST(PythonSpinLoops, ChangeNothing) {
  using python::is_in_spin_loop;
  for (const int line : {1, 2}) {
    EXPECT_TRUE(is_in_spin_loop("while turn.value != mine:\n    pass\nstep()\n", line));
    EXPECT_TRUE(is_in_spin_loop("while not ready.is_set():  # wait\r\n\tcontinue\r\n", line));
  }
  EXPECT_TRUE(is_in_spin_loop("while flag[0] == 0: pass", 1));
  EXPECT_FALSE(is_in_spin_loop("while turn.value != mine:\n    pass\nstep()\n", 3));
  EXPECT_FALSE(is_in_spin_loop("while step():\n    pass\n", 1));
  EXPECT_FALSE(is_in_spin_loop("while n > 1:\n    n -= 1\n", 1));
  EXPECT_FALSE(is_in_spin_loop("while not done.is_set():\n    train()\n", 1));
  EXPECT_FALSE(is_in_spin_loop("for _ in range(n):\n    pass\n", 2));
  EXPECT_FALSE(is_in_spin_loop("", 1));
}

}  // namespace
}  // namespace perfwrap::agent
