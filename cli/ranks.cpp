#include "cli/ranks.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <thread>

#include "base/file.h"
#include "catalog/programs.h"
#include "catalog/tasks.h"
#include "cli/output.h"
#include "preload/launch/environment.h"
#include "report/helper.h"
#include "report/open_run.h"

namespace perfwrap::cli {
namespace {

// Each talks to all others in every round, so more would gain nothing.
constexpr int kMostMembers = 1024;

// Open MPI's handles are addresses, and those of the MPICH family are numbers. Both pass in a
// register.
class MpiLibrary {
 public:
  explicit MpiLibrary(void* library) : library_(library) {
    if (dlsym(library, "ompi_mpi_comm_world") != nullptr) {
      world_ = reinterpret_cast<uintptr_t>(dlsym(library, "ompi_mpi_comm_world"));
      byte_ = reinterpret_cast<uintptr_t>(dlsym(library, "ompi_mpi_byte"));
      nobody_ = -2;
    }
    // The analysis has other threads, which make no calls.
    constexpr int kFunneled = 1;
    int provided = 0;
    call("PMPI_Init_thread", static_cast<void*>(nullptr), static_cast<void*>(nullptr), kFunneled,
         &provided);
    call("PMPI_Comm_rank", world_, &rank_);
    call("PMPI_Comm_size", world_, &size_);
  }
  MpiLibrary(const MpiLibrary&) = delete;
  MpiLibrary& operator=(const MpiLibrary&) = delete;
  // Over UCX's TCP, MPICH 4.0 hangs if a rank begins this while another is still in its last call.
  ~MpiLibrary() {
    if (size_ > 1) std::this_thread::sleep_for(std::chrono::milliseconds(250));
    call("PMPI_Finalize");
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // MPI counts in ints, so a long message goes in pieces. Both ends know its size.
  void pass(int to, std::string_view out, int from, std::span<char> in) const {
    constexpr size_t kPieceBytes = 1 << 30;
    std::array<int64_t, 8> status{};
    while (!out.empty() || !in.empty()) {
      const size_t sent = std::min(out.size(), kPieceBytes);
      const size_t received = std::min(in.size(), kPieceBytes);
      call("PMPI_Sendrecv", out.data(), static_cast<int>(sent), byte_, sent > 0 ? to : nobody_, 0,
           in.data(), static_cast<int>(received), byte_, received > 0 ? from : nobody_, 0, world_,
           status.data());
      out.remove_prefix(sent);
      in = in.subspan(received);
    }
  }

 private:
  // MPI ends the job if a call fails.
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name))(arguments...);
  }

  void* library_;
  uintptr_t world_ = 0x44000000, byte_ = 0x4c00010d;
  int nobody_ = -1;  // MPI_PROC_NULL
  int rank_ = 0, size_ = 1;
};

// Its members are spread evenly over the ranks, and so over the nodes.
class RankCrew : public Crew {
 public:
  RankCrew(const MpiLibrary& mpi, int own, int size) : Crew(own, size), mpi_(mpi) {}

  static int rank_of(int member, int members, int ranks) {
    return static_cast<int>(int64_t{member} * ranks / members);
  }

 private:
  void pass(int to, std::string_view out, int from, std::span<char> in) override {
    mpi_.pass(rank_of(to, size(), mpi_.size()), out, rank_of(from, size(), mpi_.size()), in);
  }

  const MpiLibrary& mpi_;
};

// A script's own call of perfwrap in one of its tasks is none, and neither is one that a shell has
// given a file of its own to write to.
bool is_launchers_own_task(const std::filesystem::path& parent) {
  struct stat output {};
  return catalog::is_parent_of_tasks(parent.native()) &&
         (fstat(STDOUT_FILENO, &output) != 0 || !S_ISREG(output.st_mode));
}

// The launcher's own, or else the one that the loader finds. Null if there is none.
void* open_mpi_library(const Strings& settings, const std::filesystem::path& launcher) {
  for (const std::string_view name : split(catalog::mpi_libraries_for(settings), ' ')) {
    for (const std::filesystem::path& path :
         {launcher.parent_path() / "../lib" / name, std::filesystem::path(name)}) {
      if (void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL)) return library;
    }
  }
  return nullptr;
}

int take_part(Crew& crew, const std::function<int(Crew*)>& lead) {
  int status = 0;
  try {
    if (crew.broadcast(analysis_digest()) != analysis_digest())
      throw Error("its perfwrap is another version");
    crew.leads() ? void(status = lead(&crew)) : help_leader(crew);
  } catch (const std::exception& error) {
    crew.leave(fmt::format("a task on {} could not do its part: {}", host_name(), error.what()));
    if (crew.leads()) throw;
  }
  crew.leave("");
  return status;
}

}  // namespace

int run_with_ranks(const std::function<int(Crew*)>& lead) {
  const Strings settings = launch::Environment::current().entries();
  const auto task = catalog::task_among_several(settings);
  if (!task) return lead(nullptr);
  const std::string parent = fmt::format("/proc/{}/", getppid());
  // slurmstepd is root's, and shows only its name.
  std::filesystem::path launcher = read_link(parent + "exe");
  if (launcher.empty()) launcher = trim(read_file(parent + "comm").value_or(""));
  if (!is_launchers_own_task(launcher)) return lead(nullptr);
  // Open MPI gives a rank a terminal, wherever its own output goes.
  setenv("NO_COLOR", "1", 0);
  std::optional<MpiLibrary> mpi;
  if (void* library = open_mpi_library(settings, launcher)) mpi.emplace(library);
  if (!mpi || mpi->size() == 1) {
    if (task->rank != 0) return 0;
    say(fmt::format(
        "perfwrap: the {} tasks have no MPI to reach each other by, so the first works alone. Load "
        "an MPI module, and give srun --mpi=pmix for Open MPI or --mpi=pmi2 for MPICH.\n",
        task->count));
    return lead(nullptr);
  }
  const int members = std::min(mpi->size(), kMostMembers);
  for (int member = 0; member < members; ++member) {
    if (RankCrew::rank_of(member, members, mpi->size()) != mpi->rank()) continue;
    RankCrew crew(*mpi, member, members);
    return take_part(crew, lead);
  }
  return 0;
}

}  // namespace perfwrap::cli
