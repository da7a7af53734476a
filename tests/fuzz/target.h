#pragma once

#include <functional>
#include <map>
#include <random>

#include "base/text.h"

namespace perfwrap::fuzz {

struct Target {
  // It may throw Error, and nothing else.
  std::function<void(std::string_view)> read;
  std::function<Strings()> seeds;
  // Without it, libFuzzer changes the bytes.
  std::function<std::string(std::string_view, std::minstd_rand&)> mutate;
};

std::map<std::string, Target> parser_targets();
// Sound blocks of any records, through the whole analysis.
Target recording_target();

}  // namespace perfwrap::fuzz
