// The pieces of a whole stack: names, perf maps, prologues, and what thinning keeps.
#include <gtest/gtest.h>

#include "analyzer/ingest/spool_file.h"
#include "catalog/symbols.h"
#include "preload/agent/pace.h"
#include "preload/agent/proc.h"
#include "preload/agent/stacks/perf_map.h"
#include "preload/agent/stacks/unwinder.h"

namespace perfwrap::agent {
namespace {

TEST(SourceNames, AreAsTheirAuthorsWroteThem) {
  for (const auto& [symbol, function, is_region] :
       std::vector<std::tuple<std::string, std::string, bool>>{
           {"_ZN7physics7collideEl.cold", "physics::collide(long)", false},
           {"step.constprop.0.isra.0", "step", false},
           {"rand@@GLIBC_2.2.5", "rand", false},
           {"runtime.mallocgc", "runtime.mallocgc", false},
           {"__solver_MOD_update_halo", "solver::update_halo", false},
           {"solver_mp_update_halo_", "solver::update_halo", false},
           {"_QMsolverPupdate_halo", "solver::update_halo", false},
           {"__solver_MOD_relax._omp_fn.0", "solver::relax", true},
           {"_Z5tallyv._omp_fn.12", "tally()", true},
           {"tally.omp_outlined", "tally", true},
           {"__pyx_pw_4cupy_5_core_13_ndarray_base_217__float__",
            "cupy._core._ndarray_base.__float__", false},
           {"__pyx_pw_3sim_1step", "sim.step", false},
           {"__pyx_pf_3sim_step", "sim.step", false},
           {".omp_outlined..3", "", true}}) {
    EXPECT_EQ(catalog::source_name(symbol).function, function);
    EXPECT_EQ(catalog::source_name(symbol).is_parallel_region, is_region) << symbol;
  }
  EXPECT_EQ(catalog::public_name("/lib/libc.so.6", "__memset_avx2_unaligned_erms"), "memset");
  EXPECT_EQ(catalog::public_name("/lib/libm.so.6", "__ieee754_exp_fma"), "exp");
  EXPECT_EQ(catalog::public_name("/lib/libc.so.6", "__new_sem_wait_slow64"), "sem_wait");
  EXPECT_EQ(catalog::public_name("/home/sim", "__step_avx2"), "__step_avx2");
}

TEST(OwnCode, IsTheProgramAndWhatWasInstalledOrBuiltWithIt) {
  using catalog::belongs_to_program;
  EXPECT_TRUE(belongs_to_program("/usr/lib/liblammps.so.0", "/usr/bin/lmp", "/home/a"));
  EXPECT_TRUE(belongs_to_program("/home/a/sim/ext.so", "", "/home/a/sim"));
  EXPECT_FALSE(belongs_to_program("/usr/lib/libgsl.so.27", "/home/a/sim", "/home/a"));
  EXPECT_FALSE(belongs_to_program("/usr/lib/libopenblas.so.0", "/usr/bin/lmp", "/home/a"));
  EXPECT_FALSE(belongs_to_program("/home/a/miniconda/lib/libgsl.so", "/home/a/sim", "/home/a"));
  EXPECT_FALSE(belongs_to_program("/usr/lib/libgsl.so.27", "/sim", "/"));
}

TEST(PerfMaps, LaterCodeReplacesEarlierAndOnlyWholeLinesCount) {
  PerfMap map;
  const std::string whole =
      "1000 100 JS:*step /a/sim.js:12:3\nnonsense\n0x2000 0x10 py::act:/a/b.py\n"
      "1080 10 RegExp:password=(hunter2)\n3000 10 double Sim.step(int)\n";
  EXPECT_EQ(map.parse(whole + "4000 10 half a na"), whole.size());
  EXPECT_EQ(map.find(0x1000), nullptr);
  EXPECT_EQ(map.find(0x1080)->name, "RegExp");
  EXPECT_EQ(map.find(0x200f)->file, "/a/b.py");
  EXPECT_EQ(map.find(0x2010), nullptr);
  EXPECT_EQ(map.find(0x3000)->name, "double Sim.step(int)");
  EXPECT_EQ(map.find(0x4000), nullptr);
  const auto [name, file, line] = catalog::generated_function("JS:*step /a/sim.js:12:3");
  EXPECT_EQ(std::tie(name, file, line), std::tuple("step", "/a/sim.js", 12));
  const auto in_text = catalog::generated_function("JS:~hot data:text/javascript,key = /hunter2");
  EXPECT_EQ(in_text.name + in_text.file, "hot");
}

TEST(BlockedThreads, HaveAPlaceAndAFrameSize) {
  EXPECT_EQ(parse_blocked_at("0 0x3 0x1 0x1 0x0 0x0 0x0 0x7ffc10 0x4012\n")->address, 0x4011);
  EXPECT_EQ(parse_blocked_at("-1 0x7ffc10 0x4012\n")->stack_pointer, 0x7ffc10);
  EXPECT_FALSE(parse_blocked_at("running\n"));
  using namespace std::string_view_literals;
  EXPECT_EQ(bytes_of_locals("\x41\x54\x53\x48\x83\xec\x28"sv), 0x28);
  EXPECT_EQ(bytes_of_locals("\x48\x81\xec\x10\x02\x00\x00"sv), 0x210);
  EXPECT_EQ(bytes_of_locals("\x31\xc0\x0f\x05"sv), 0);
}

TEST(StackPace, GivesAShortRunTwoHundredASecondAndFallsWithAgeAndCost) {
  for (const double cpus : {1, 2, 32, 128}) {
    const auto rate = [&](int64_t elapsed_ns, int64_t cost_ns) {
      return cpus / to_seconds(stack_period_ns(elapsed_ns, cpus, cost_ns));
    };
    EXPECT_GE(rate(10 * kSecond, 80'000), 200);
    EXPECT_LE(rate(10 * kSecond, 500'000) * 500e-6, 0.0201);
    EXPECT_LE(rate(3600 * kSecond, 50'000) * 50e-6, 0.00201);
    EXPECT_GT(rate(48 * 3600 * kSecond, 50'000), 1);
  }
}

TEST(CpuStackSeries, ThinningKeepsEachPhasesShare) {
  ingest::CpuStackSeries series;
  for (int64_t i = 0; i < 100'000; ++i) series.add({i, 1000, i < 10'000 ? 1 : 2}, 500);
  std::map<int, double> by_stack;
  for (const CpuStack& each : series.all())
    by_stack[each.stack] += static_cast<double>(each.cpu_ns);
  EXPECT_LT(series.all().size(), 500);
  EXPECT_NEAR(by_stack[1], 1e7, 1e6);
  EXPECT_NEAR(by_stack[2], 9e7, 1e6);
}

}  // namespace
}  // namespace perfwrap::agent
