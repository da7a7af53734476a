// Figures as a reader wants them. The rules and the renderers word things the same way.
#pragma once

#include <string>

#include "base/cpu_set.h"
#include "base/text.h"

namespace perfwrap {

// "40 ms", "3.2 s", "9 min 40 s", "2 h 5 min".
std::string duration_text(double seconds);
// "88%"
std::string percent_text(double part, double whole);
// "1.25x", "3.4x", "11x"
std::string factor_text(double factor);
// "1 core", "2 cores", "0.5 cores"
std::string count_text(double count, std::string_view noun);
// "512 bytes", "1.5 MB", "64 GB"
std::string bytes_text(double bytes);
// "Rank 3". A name of one word is a program's, and stays as it is.
std::string capitalised(std::string name);
// A C++ function's parameters say little, and can fill a page.
std::string without_parameters(std::string function);
// "a, b, c", or "a, b and 7 more" if there are over `most`.
std::string list_text(const Strings& items, size_t most);
// "0.25", "12", "15000"
std::string amount_text(double amount);
// "CPU 0", "CPUs 0-3"
std::string cpus_text(const CpuSet& cpus);

}  // namespace perfwrap
