// What the names of functions and libraries say about GPUs.
#pragma once

#include <string_view>

namespace perfwrap::catalog {

bool is_device_driver(std::string_view module);
// Its collectives run on the GPUs, so a rank that waits for its device may wait for another rank.
bool is_device_collectives_library(std::string_view module);
// Whether a thread in this function waits until its GPU has done what it was given.
bool awaits_device(std::string_view function);
// To it or from it.
bool copies_with_device(std::string_view function);
// Of CUDA's runtime, which its compiler links into the program itself.
bool is_device_runtimes_function(std::string_view function);

}  // namespace perfwrap::catalog
