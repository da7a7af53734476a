// The kernel's names for devices and file systems.
#pragma once

#include "base/text.h"

namespace perfwrap::catalog {

// What a small page takes at the most in a virtual machine: to fault in, and later to give back.
inline constexpr int64_t kLongestFaultNs = 5'000;

// What Linux buffers by default before a writer has to wait. A local socket charges each message
// for its bookkeeping, and so holds only so many small ones.
inline constexpr int64_t kPipeBytes = 64 << 10, kSocketBytes = 208 << 10, kSocketMessages = 256;

// How their files in /dev start.
inline constexpr std::string_view kNvidiaDevice = "nvidia", kAscendDevice = "davinci";
inline constexpr std::string_view kRdmaDevices = "infiniband/", kVerbsDevice = "infiniband/uverbs";
inline constexpr std::string_view kVisibleGpus = "CUDA_VISIBLE_DEVICES";

// A part of the path of the cgroups that these make.
inline constexpr std::string_view kSlurmCgroup = "slurm", kKubernetesCgroup = "kubepods";

inline bool is_network_file_system(std::string_view type) {
  return type.starts_with("nfs") || type.starts_with("fuse") ||
         is_listed(" lustre gpfs beegfs ceph cifs 9p panfs ", type);
}

}  // namespace perfwrap::catalog
