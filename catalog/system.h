// The kernel's names for devices and file systems.
#pragma once

#include "base/text.h"

namespace perfwrap::catalog {

// What a small page takes at the most in a virtual machine: to fault in, and later to give back.
inline constexpr int64_t kLongestFaultNs = 5'000;

// What a socket buffers by default before a writer has to wait. A local one charges each message
// for its bookkeeping, and so holds only so many small ones.
inline constexpr int64_t kSocketBytes = 208 << 10, kSocketMessages = 256;
// Linux puts an acknowledgement off by 40 ms, less a tick of its clock.
inline constexpr int64_t kShortestDelayedAckNs = 30'000'000;
inline constexpr int64_t kLargestSegmentBytes = 64 << 10;  // of TCP, on loopback

// Parts of the names of the kernel functions in which threads wait, which differ between kernels.
inline constexpr std::string_view kLockWaits =
    " futex lock_inode_wait flock fcntl_setlk semtimedop rwsem mutex ";
inline constexpr std::string_view kOpenWaits = " poll select sk_wait skb_ inet_ tcp_ wait_woken ";
inline constexpr std::string_view kLocalWaits =
    " pipe unix_ sock_ do_wait kernel_wait kernel_clone vfork msgrcv eventfd wait_for_partner ";
inline constexpr std::string_view kSleeps = " nanosleep pause sigsuspend sigtimedwait timerfd ";
// GPFS's start with cxi.
inline constexpr std::string_view kStorageWaits =
    " nfs rpc_ fuse request_wait_answer p9_ ptlrpc cl_sync_io osc_ ldlm_ cxiWait io_getevents "
    "io_cqring folio_wait ";
// Lustre and TCP both wait in the first, and a select on nothing is a sleep.
inline constexpr std::string_view kAmbiguousWaits = " wait_woken select poll_schedule ";

// RDMA devices that run in software, which only an administrator's command makes.
inline bool is_software_rdma(std::string_view device) {
  return device.starts_with("rxe") || device.starts_with("siw");
}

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
