// Prints the length of the instruction at the start of each line of hexadecimal bytes, or 0.
#include <iostream>
#include <sstream>

#include "preload/agent/code/instruction.h"

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string bytes;
    for (int byte = 0; words >> std::hex >> byte;) bytes += static_cast<char>(byte);
    const auto instruction = perfwrap::agent::decode_x86_64(bytes + std::string(16, '\0'));
    std::cout << (instruction ? instruction->length : 0) << '\n';
  }
}
