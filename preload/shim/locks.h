#pragma once

namespace perfwrap::shim {

// In a child of fork, whose one thread has the GIL to itself.
void forget_gil();

}  // namespace perfwrap::shim
