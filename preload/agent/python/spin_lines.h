// Tells which lines of Python only wait: those of a `while` loop that changes nothing, and calls
// nothing but a question such as is_set(), or a sleep. Bytecode differs in each version, so this
// goes by the source. Nothing of the source is stored.
#pragma once

#include <cstdint>
#include <string_view>

namespace perfwrap::agent::python {

enum class Loop : uint8_t { Works, Spins, Sleeps };

// Lines count from 1.
Loop loop_around(std::string_view source, int64_t line);

}  // namespace perfwrap::agent::python
