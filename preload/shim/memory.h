// The shim's own mappings. It keeps a list of them, so that they never count as memory that the job
// has locked.
#pragma once

#include <cstddef>

namespace perfwrap::shim {

// Zeroed private memory that the job's malloc knows nothing of. Null on failure, like the next two.
void* map_memory(size_t size);
void* map_file(long fd, size_t size);
// Makes a new private file with all its pages reserved, and maps it.
void* create_shared_file(const char* path, size_t size);
void unmap(void* memory, size_t size);

}  // namespace perfwrap::shim
