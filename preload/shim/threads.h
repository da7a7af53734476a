#pragma once

namespace perfwrap::shim {

// Has the calling thread report its end, if it is not one that pthread_create has set up for that.
void watch_for_thread_end();

}  // namespace perfwrap::shim
