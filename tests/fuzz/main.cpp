// libFuzzer's entry points. $FUZZ_TARGET names the parser, and its seeds go to $FUZZ_CORPUS.
#include <fstream>

#include "base/error.h"
#include "tests/fuzz/target.h"

namespace {

const perfwrap::fuzz::Target& chosen() {
  static const auto target = [] {
    const char* variable = getenv("FUZZ_TARGET");
    const std::string name = variable != nullptr ? variable : "";
    return name == "recording" ? perfwrap::fuzz::recording_target()
                               : perfwrap::fuzz::parser_targets().at(name);
  }();
  return target;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// libelf loses a section's bytes where its header is damaged, once for each file.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __lsan_default_suppressions() {
  return "leak:libelf.so";
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* corpus = getenv("FUZZ_CORPUS");
  int count = 0;
  for (const std::string& seed : corpus != nullptr ? chosen().seeds() : perfwrap::Strings())
    std::ofstream(std::string(corpus) + "/seed" + std::to_string(++count), std::ios::binary)
        << seed;
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  if (!chosen().mutate) return LLVMFuzzerMutate(data, size, room);
  std::minstd_rand random(seed);
  auto* bytes = reinterpret_cast<char*>(data);
  return chosen().mutate({bytes, size}, random).copy(bytes, room);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    chosen().read({reinterpret_cast<const char*>(data), size});
  } catch (const perfwrap::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
