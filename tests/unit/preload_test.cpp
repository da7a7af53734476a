#include <gtest/gtest.h>
#include <sys/syscall.h>

#include <thread>

#include "preload/agent/cgroups.h"
#include "preload/agent/cpu_use.h"
#include "preload/agent/pace.h"
#include "preload/agent/wait_kind.h"
#include "preload/launch/environment.h"
#include "preload/shim/mpi_requests.h"
#include "schemas/journal.h"

namespace perfwrap::agent {
namespace {

TEST(Proc, ANameWithSpacesAndParenthesesDoesNotShiftTheFields) {
  const auto stat = parse_stat(
      "7 (a) R 9 (b) S 3 7 7 0 -1 4194304 1 0 0 0 11 22 3 4 20 0 5 0 900 1 2 18446744073709551615 "
      "0 0 0 0 0 0 0 0 0 0 0 0 17 13 0 0 0\n");
  ASSERT_TRUE(stat);
  EXPECT_EQ(std::tuple(stat->name, stat->state, stat->parent_pid, stat->threads, stat->last_cpu),
            std::tuple("a) R 9 (b", 'S', 3, 5, 13));
  EXPECT_EQ(stat->kernel_ns, 22 * clock_tick_ns());
  EXPECT_FALSE(parse_stat("7 (cut) S 3"));
}

// In a system call on a descriptor of this name. With -1 the call cannot be read.
spool::State wait_in(char state, const std::string& wchan, int64_t call = -1,
                     const std::string& file = "") {
  const auto read_call = [&] {
    return call >= 0 ? std::optional(SystemCall{call, {3, 8}}) : std::nullopt;
  };
  return classify_wait(state, wchan, {read_call, [&](uint64_t) { return file; }}).state;
}

TEST(Proc, WaitsAreKnownUnderTheirNamesInSeveralKernels) {
  using enum spool::State;
  for (const char* name : {"futex_wait_queue_me", "futex_wait_queue", "futex_do_wait"})
    EXPECT_EQ(wait_in('S', name), OnLock);
  for (const char* name : {"pipe_wait", "anon_pipe_read", "ep_poll"})
    EXPECT_EQ(wait_in('S', name), OnWorker);
  EXPECT_EQ(wait_in('D', "0"), OnStorage);
}

TEST(Proc, WhereTheKernelNamesNoWaitTheSystemCallDoes) {
  using enum spool::State;
  EXPECT_EQ(wait_in('S', "0"), Unknown);
  EXPECT_EQ(wait_in('S', "0", SYS_futex), OnLock);
  EXPECT_EQ(wait_in('S', "0", SYS_clock_nanosleep), Asleep);
  EXPECT_EQ(wait_in('S', "0", SYS_read, "pipe:[7]"), OnWorker);
  EXPECT_EQ(wait_in('S', "0", SYS_read, "/home/data"), OnStorage);
}

// The states and names are those of Lustre's ptlrpc_set_wait and of GPFS's kernel module.
TEST(Proc, AWaitForAFileServerIsNoWaitForAWorker) {
  using enum spool::State;
  EXPECT_EQ(wait_in('I', "wait_woken"), OnStorage);
  EXPECT_EQ(wait_in('S', "wait_woken", SYS_openat), OnStorage);
  EXPECT_EQ(wait_in('S', "wait_woken", SYS_write, "/lustre/out"), OnStorage);
  EXPECT_EQ(wait_in('S', "cxiWaitEventWait"), OnStorage);
  EXPECT_EQ(wait_in('S', "wait_woken", SYS_read, "socket:[9]"), OnWorker);
  EXPECT_EQ(wait_in('S', "wait_woken"), OnWorker);
}

TEST(CpuUse, OfflineCpusAreLeftOut) {
  const auto sample = parse_cpu_times(
      "cpu  9 9 9 9 9 9 9 9\ncpu0 1 0 1 10 2 1 1 1 0 0\ncpu2 1 0 1 20 0 0 0 0 0 0\nintr 5\n");
  EXPECT_EQ(sample.cpus, (spool::Numbers{0, 2}));
  EXPECT_EQ(sample.idle_ms, (spool::Numbers{120, 200}));
  EXPECT_EQ(sample.taken_ms, (spool::Numbers{30, 0}));
}

TEST(Cgroups, EveryVisibleAncestorIsFoundAlsoInAContainer) {
  const auto mounts = parse_cgroup_mounts(
      "1 0 0:1 /docker/a /sys/fs/cgroup/cpu,cpuacct ro shared:1 - cgroup cgroup rw,cpu,cpuacct\n"
      "2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
      "3 0 0:3 / /unified rw - cgroup2 cgroup2 rw\n");
  Strings paths;
  for (const auto& folder :
       cgroup_folders(mounts, "3:cpuset:/x\n2:cpu,cpuacct:/docker/a/job\n0::/p/q\n"))
    paths.push_back(folder.path);
  EXPECT_EQ(paths, (Strings{"/sys/fs/cgroup/cpu,cpuacct", "/sys/fs/cgroup/cpu,cpuacct/job",
                            "/unified", "/unified/p", "/unified/p/q"}));
}

TEST(Cgroups, AMountPointMayHaveBlanks) {
  const auto mounts = parse_cgroup_mounts("3 0 0:3 /a\\040b /my\\040groups rw - cgroup2 none rw\n");
  EXPECT_EQ(cgroup_folders(mounts, "0::/a b/job\n").back().path, "/my groups/job");
}

TEST(Cgroups, ThrottledTimeHasAUnitForEachVersion) {
  EXPECT_EQ(parse_cpu_stat("nr_periods 3\nnr_throttled 2\nthrottled_time 5000\n").throttled_ns,
            5000);
  EXPECT_EQ(parse_cpu_stat("usage_usec 1\nthrottled_usec 5\n").throttled_ns, 5000);
}

TEST(Pace, SamplingStaysWithinItsBudgetAndSlowsDownInALongRun) {
  EXPECT_EQ(sample_interval_ns(10 * kSecond, kMillisecond), 250 * kMillisecond);
  EXPECT_EQ(sample_interval_ns(kSecond, kMillisecond, true), 40 * kMillisecond);
  EXPECT_EQ(sample_interval_ns(10 * kSecond, kMillisecond, true), 250 * kMillisecond);
  EXPECT_EQ(sample_interval_ns(3600 * kSecond, 1000), kLongestWriteIntervalNs);
  EXPECT_GT(sample_interval_ns(10 * kSecond, 100 * kMillisecond), 3 * kSecond);
}

TEST(Journal, EveryPostIsReadOnceOrCountedAsDropped) {
  constexpr uint64_t kWriters = 4, kPosts = 20'000;
  const auto pool = std::make_unique<journal::Pool<std::array<uint64_t, 8>, 64>>();
  std::atomic<uint64_t> running = kWriters;
  std::vector<std::jthread> writers;
  for (uint64_t writer = 0; writer < kWriters; ++writer) {
    writers.emplace_back([&, writer] {
      for (uint64_t id = writer * kPosts; id < (writer + 1) * kPosts; ++id)
        pool->post({id, 0, 0, 0, 0, 0, 0, id});
      --running;
    });
  }
  std::set<uint64_t> seen;
  for (bool last = false; !last;) {
    last = running == 0;
    pool->drain(
        [&](const auto& slot) { EXPECT_TRUE(slot[0] == slot[7] && seen.insert(slot[0]).second); });
  }
  EXPECT_EQ(seen.size() + pool->dropped(), kWriters * kPosts);
}

TEST(Requests, AHandleMeansWhatItDidWhenTheCallBegan) {
  using shim::RequestTable;
  const auto table = std::make_unique<RequestTable>();
  for (shim::Word handle = 64; handle <= shim::Word{64} * 50'000; handle += 64)
    ASSERT_TRUE(table->add(handle, {.bytes = handle, .receive = true}));
  const uint64_t began = RequestTable::now();
  // While one thread's call completes these two, MPI gives their handles to another thread.
  table->note_reuse(640);
  ASSERT_TRUE(table->add(640, {.bytes = 1, .receive = true}));
  table->note_reuse(704);
  EXPECT_EQ((*table)[table->find(640)].bytes, 1U);
  EXPECT_EQ(table->find(704), RequestTable::kNone);
  for (const shim::Word handle : {640, 704}) {
    const uint32_t old = table->take(handle, began);
    EXPECT_EQ((*table)[old].bytes, handle);
    EXPECT_EQ(table->take(handle, began), RequestTable::kNone);
    table->remove(old);
  }
  EXPECT_EQ((*table)[table->find(640)].bytes, 1U);
  ASSERT_TRUE(table->add(8, {.receive = true}));
  EXPECT_EQ(table->find(8, began), RequestTable::kNone);
}

TEST(Environment, TheUsersPreloadStaysBehindOurs) {
  launch::Environment environment({"LD_PRELOAD=a.so b.so", "ASAN_OPTIONS=x=1"});
  launch::add_preload(environment, "/p/shim.so");
  EXPECT_EQ(environment.entries(), (Strings{"LD_PRELOAD=/p/shim.so:a.so b.so",
                                            "ASAN_OPTIONS=verify_asan_link_order=0:x=1"}));
  EXPECT_ANY_THROW(launch::add_preload(environment, "/a:b/shim.so"));
}

}  // namespace
}  // namespace perfwrap::agent
