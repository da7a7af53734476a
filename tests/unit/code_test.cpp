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
                       kCodeReach + at, kX86);
}

// The thread stands at the instruction with that index.
CodeFacts arm_facts_at(size_t index, const std::vector<uint32_t>& words) {
  const std::string around(kCodeReach, 0);
  const std::string code(reinterpret_cast<const char*>(words.data()), 4 * words.size());
  return describe_code(around + code + around, kCodeReach + 4 * index, kAarch64);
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
  // syscall; cmp rax, -38; jne next; push rbp; three moves; push rbx; two moves; xchg [rdi], eax
  EXPECT_EQ(facts_at("0f05 | 4883f8da 7500 55 89c1 89c2 89c5 53 89c3 89d8 8707").loop,
            CodeFacts::kSleepsForLock);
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
    for (const auto& [set, registers] : {std::pair(kX86, 16), std::pair(kAarch64, 32)}) {
      const CodeFacts facts = describe_code(code, at, set);
      EXPECT_TRUE(!facts.memory || std::max(facts.memory->base, facts.memory->index) < registers);
      if (const auto instruction = set.decode(std::string_view(code).substr(at))) {
        EXPECT_GT(instruction->length, 0);
        EXPECT_LE(at + instruction->length, code.size());
      }
    }
  }
}

TEST(SpinLoops, AreFoundOnArm) {
  // ldar w1, [x0]; cmp w1, w2; b.lt back
  EXPECT_EQ(arm_facts_at(1, {0x88dffc01, 0x6b02003f, 0x54ffffcb}).loop, CodeFacts::kSpins);
  // yield; ldrb w1, [x0, 3]; tbz w1, 0, back
  EXPECT_EQ(arm_facts_at(0, {0xd503203f, 0x39400c01, 0x3607ffc1}).loop, CodeFacts::kSpins);
  // ldr w1, [x0]; cmp w1, w2; add x3, x3, 1; b.ne back
  EXPECT_EQ(arm_facts_at(2, {0xb9400001, 0x6b02003f, 0x91000463, 0x54ffffa1}).loop,
            CodeFacts::kSpins);
  // ldr w1, [x0]; cbnz w1, back; mov w2, 1; casa w1, w2, [x0]
  EXPECT_EQ(arm_facts_at(1, {0xb9400001, 0x35ffffe1, 0x52800022, 0x88e17c02}).loop,
            CodeFacts::kSpinsForLock);
  // swpa w2, w1, [x0]; cbnz w1, back
  EXPECT_EQ(arm_facts_at(1, {0xb8a28001, 0x35ffffe1}).loop, CodeFacts::kTriesLock);
  // svc 0; mov w1, 2; swpa w1, w1, [x19]
  EXPECT_EQ(arm_facts_at(1, {0xd4000001, 0x52800041, 0xb8a18261}).loop, CodeFacts::kSleepsForLock);
}

TEST(SpinLoops, AreNotLoopsThatGetSomewhereOnArm) {
  // ldr w1, [x0], 4; cmp w1, w2; b.ne back
  EXPECT_EQ(arm_facts_at(1, {0xb8404401, 0x6b02003f, 0x54ffffc1}).loop, CodeFacts::kNone);
  // ldr w1, [x0, x3, lsl 2]; add x3, x3, 1; cbnz w1, back
  EXPECT_EQ(arm_facts_at(1, {0xb8637801, 0x91000463, 0x35ffffc1}).loop, CodeFacts::kNone);
  // ldr x0, [x0]; cbnz x0, back
  EXPECT_EQ(arm_facts_at(1, {0xf9400000, 0xb5ffffe0}).loop, CodeFacts::kNone);
  // ldxr w1, [x0]; add w1, w1, 1; stxr w2, w1, [x0]; cbnz w2, back
  EXPECT_EQ(arm_facts_at(1, {0x885f7c01, 0x11000421, 0x88027c01, 0x35ffffa2}).loop,
            CodeFacts::kNone);
  // ldr w1, [x0]; subs x3, x3, 1; b.ne back
  EXPECT_EQ(arm_facts_at(1, {0xb9400001, 0xf1000463, 0x54ffffc1}).loop, CodeFacts::kNone);
}

TEST(SurroundingCode, HasTheAddressOnArm) {
  // ldaddal x0, x0, [x1]; ret
  CodeFacts facts = arm_facts_at(1, {0xf8e00020, 0xd65f03c0});
  EXPECT_EQ(facts.memory, (MemoryOperand{.base = 1}));
  EXPECT_TRUE(facts.writes);
  // ldr d0, [x2, 24]; fadd d0, d0, d1; str d0, [x2, 24]
  facts = arm_facts_at(1, {0xfd400c40, 0x1e612800, 0xfd000c40});
  EXPECT_EQ(facts.memory, (MemoryOperand{.base = 2, .displacement = 24}));
  EXPECT_TRUE(facts.writes);
  // str w1, [x2, x3, lsl 2]; ret
  facts = arm_facts_at(1, {0xb8237841, 0xd65f03c0});
  EXPECT_EQ(facts.memory, (MemoryOperand{.base = 2, .index = 3, .scale = 4}));
  EXPECT_TRUE(facts.writes);
  // ldur x1, [x2, -8]; ret
  facts = arm_facts_at(1, {0xf85f8041, 0xd65f03c0});
  EXPECT_EQ(facts.memory, (MemoryOperand{.base = 2, .displacement = -8}));
  EXPECT_FALSE(facts.writes);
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
  const auto is_in_spin_loop = [](const char* source, int line) {
    return python::loop_around(source, line) == python::Loop::Spins;
  };
  for (const int line : {1, 2}) {
    EXPECT_TRUE(is_in_spin_loop("while turn.value != mine:\n    pass\nstep()\n", line));
    EXPECT_TRUE(is_in_spin_loop("while not ready.is_set():  # wait\r\n\tcontinue\r\n", line));
  }
  EXPECT_TRUE(is_in_spin_loop("while flag[0] == 0: pass", 1));
  EXPECT_TRUE(is_in_spin_loop("while not all(each.ready() for each in results): pass", 1));
  EXPECT_FALSE(is_in_spin_loop("while any(step(each) for each in worlds): pass", 1));
  EXPECT_FALSE(is_in_spin_loop("while turn.value != mine:\n    pass\nstep()\n", 3));
  EXPECT_FALSE(is_in_spin_loop("while step():\n    pass\n", 1));
  EXPECT_FALSE(is_in_spin_loop("while n > 1:\n    n -= 1\n", 1));
  EXPECT_FALSE(is_in_spin_loop("while not done.is_set():\n    train()\n", 1));
  EXPECT_FALSE(is_in_spin_loop("for _ in range(n):\n    pass\n", 2));
  EXPECT_FALSE(is_in_spin_loop("", 1));
  const char* selects = "while True:\n  if select([s], [], [], 0)[0]:\n    return parse(s)\n";
  EXPECT_TRUE(is_in_spin_loop(selects, 2));
  EXPECT_FALSE(is_in_spin_loop(selects, 3));
  EXPECT_TRUE(is_in_spin_loop(
      "while True:\n  try:\n    return s.recv(8)\n  except BlockingIOError:\n    pass", 3));
  EXPECT_FALSE(is_in_spin_loop("while len(data) < size:\n  data += s.recv(size)", 2));
  EXPECT_FALSE(is_in_spin_loop("while any(map(step, worlds)): pass", 1));
  EXPECT_TRUE(is_in_spin_loop("while not flag.value: time.sleep(0)", 1));
}

TEST(PythonPollLoops, OnlyLookAndSleep) {
  using enum python::Loop;
  using python::loop_around;
  EXPECT_EQ(loop_around("while not all(map(os.path.exists, paths)):\n  time.sleep(1)", 2), Sleeps);
  EXPECT_EQ(loop_around("while True:\n  if job.done():\n    break\n  sleep(pause)", 4), Sleeps);
  EXPECT_EQ(loop_around("while True:\n  time.sleep(1)", 2), Works);
  EXPECT_EQ(loop_around("while not q.empty():\n  q.get_nowait()\n  time.sleep(1)", 3), Works);
  EXPECT_EQ(loop_around("while time.time() < end:\n  time.sleep(1)", 2), Works);
  EXPECT_EQ(loop_around("while not stop.is_set():\n  report()\n  time.sleep(1)", 3), Works);
}

}  // namespace
}  // namespace perfwrap::agent
