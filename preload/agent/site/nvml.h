// Asks NVIDIA's management library about the GPUs. A driver can hang or crash its caller, so this
// runs in a process of its own.
#pragma once

namespace perfwrap::agent {

inline constexpr const char* kGpuReaderOption = "--gpus";
inline constexpr const char* kNvmlLibrary = "libnvidia-ml.so.1";

// Sends one spool block a message for as long as the socket is read: each Gpu once, and then a
// GpuSample of each twice a second, with pids for its processes. Each ends with a Checkpoint that
// has this process's CPU time.
int report_gpus(int socket);

}  // namespace perfwrap::agent
