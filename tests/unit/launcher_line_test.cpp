#include "analyzer/rules/launcher_line.h"

#include <gtest/gtest.h>

namespace perfwrap::rules {
namespace {

using catalog::Launcher;

// The launcher's options end at "app".
LauncherLine line(Launcher launcher, std::string_view text) {
  const auto pieces = split(text, ' ');
  const auto app = std::find(pieces.begin(), pieces.end(), "app") - pieces.begin();
  return {launcher, {pieces.begin(), pieces.end()}, static_cast<size_t>(app), true};
}

TEST(LauncherLine, EverySpellingOfAnOptionGoesAndTheProgramsOwnStay) {
  for (const char* option : {"-c 2", "-c2", "--cpus-per-task 2", "--cpus-per-task=2"}) {
    LauncherLine srun = line(
        Launcher::Srun, std::string("srun --cpu-bind=cores ") + option + " --chdir x app -c 2");
    EXPECT_TRUE(srun.remove({{"c", 1}, {"cpus-per-task", 1}}));
    EXPECT_EQ(join(srun.words(), " "), "srun --cpu-bind=cores --chdir x app -c 2");
  }
}

TEST(LauncherLine, AMappingGoesOnlyIfItBinds) {
  LauncherLine plain = line(Launcher::OpenMpi5, "mpirun --map-by node app");
  EXPECT_FALSE(plain.remove_with_value("map-by", {"pe="}));
  LauncherLine binding =
      line(Launcher::OpenMpi5, "mpirun --map-by slot:PE=1:OVERSUBSCRIBE -np 2 app");
  EXPECT_TRUE(binding.remove_with_value("map-by", {"pe="}));
  EXPECT_EQ(join(binding.words(), " "), "mpirun --oversubscribe -np 2 app");
}

TEST(LauncherLine, TaskCounts) {
  LauncherLine mpirun = line(Launcher::OpenMpi4, "mpirun -npersocket 9 -n 12 app -n 5");
  EXPECT_TRUE(mpirun.set_task_count(6, false));
  EXPECT_EQ(join(mpirun.words(), " "), "mpirun -np 6 -npersocket 9 app -n 5");
  EXPECT_FALSE(line(Launcher::OpenMpi4, "mpirun --map-by ppr:4:node app").set_task_count(6, false));
  EXPECT_FALSE(line(Launcher::OpenMpi4, "mpirun -np 2 --host a:2 app").set_task_count(6, true));
}

}  // namespace
}  // namespace perfwrap::rules
