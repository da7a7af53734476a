#include "catalog/activities.h"

#include <algorithm>

#include "base/text.h"
#include "catalog/python.h"

namespace perfwrap::catalog {
namespace {

// Each list is of words between blanks.
struct Signs {
  Activity activity;
  std::string_view names, name_starts, name_parts, file_starts;
};

constexpr auto kActivitySigns = std::to_array<Signs>({
    {Activity::Importing, " dlopen dlmopen ", " _dl_start _dl_init "},
    {Activity::Compiling, "", " CompileBroker:: jl_compile_ jl_type_infer ", "",
     " libLLVM libllvmlite libjulia-codegen libnvrtc libnvidia-ptxjitcompiler "},
    {Activity::Collecting, "",
     " VM_GC VM_G1 VM_ParallelGC VM_GenCollect GangWorker:: WorkerThread::run ConcurrentGCThread:: "
     "ijl_gc_collect jl_gc_collect runtime.gcBgMarkWorker "},
    {Activity::Allocating,
     " malloc calloc realloc free cfree memalign posix_memalign aligned_alloc valloc munmap mremap "
     "madvise brk sbrk _int_malloc _int_free _int_realloc for_alloc_allocatable "
     "for_dealloc_allocatable ",
     " __libc_malloc __libc_calloc __libc_realloc __libc_free ",
     // A container that has outgrown its room moves all that it holds.
     " ::_M_realloc_insert ::_M_realloc_append ::_M_rehash ::__push_back_slow_path "
     "::__emplace_back_slow_path ",
     " libjemalloc libtcmalloc libmimalloc libtbbmalloc "},
    {Activity::Formatting, " puts fputs putc fputc putchar strftime ",
     " _gfortran_st_write _gfortran_transfer_real_write _gfortran_transfer_integer_write "
     "_gfortran_transfer_character_write _gfortran_transfer_array_write for_write_seq_fmt "
     "for_write_seq_lis for_write_int_ _FortranAioOutput ",
     " printf std::ostream::_M_insert __ostream_insert std::num_put std::to_chars "
     "std::__cxx11::to_string "
     "std::endl std::ostream::operator<< std::ostream::flush std::vformat "},
    {Activity::HandingOver, "", " pthread_cond_ sem_ pthread_barrier_ ObjectMonitor::wait "},
    {Activity::Locking, " flockfile funlockfile mtx_lock mtx_timedlock mtx_unlock ",
     " GOMP_critical_ GOMP_atomic_ GOMP_ordered_ gomp_mutex_ omp_set_lock omp_set_nest_lock "
     "omp_unset_lock __kmpc_critical __kmpc_end_critical __kmpc_set_lock __kmpc_ordered "
     "ObjectMonitor:: ObjectSynchronizer::enter ObjectSynchronizer::exit "
     "ObjectSynchronizer::quick_enter SharedRuntime::complete_monitor_ SharedRuntime::monitor_e "
     "InterpreterRuntime::monitore Runtime1::monitore ",
     " lll_lock_wa lll_unlock_wake pthread_mutex_lock pthread_mutex_unlock pthread_mutex_trylock "
     "pthread_spin_ pthread_rwlock_ "},
});

constexpr std::string_view kFormattingFiles =
    " /logging/ /json/encoder.py /pprint.py /csv.py /numpy/core/arrayprint.py "
    "/numpy/_core/arrayprint.py /pandas/io/formats/ /yaml/emitter.py /yaml/representer.py "
    "/torch/_tensor_str.py /loguru/ ";
// Not those that also call what has been compiled.
constexpr std::string_view kCompilingFiles =
    " /numba/core/compiler_lock.py /numba/core/compiler.py /torch/_dynamo/convert_frame.py "
    "/torch/_inductor/compile_fx.py /jax/_src/compiler.py /jax/_src/interpreters/mlir.py "
    "/triton/compiler/ /Cython/Compiler/ /taichi/lang/ast/ ";

bool starts_with_any(std::string_view text, std::string_view starts) {
  return std::ranges::any_of(split(starts, ' '),
                             [&](std::string_view start) { return text.starts_with(start); });
}

}  // namespace

Activity activity_in(std::string_view module, std::string_view function) {
  if (function.starts_with("operator new") || function.starts_with("operator delete"))
    return Activity::Allocating;
  if (is_bundled_formatter(function)) return Activity::Formatting;
  // Its parameters may name anything.
  const std::string_view name = function.substr(0, function.find('('));
  for (const Signs& signs : kActivitySigns) {
    if ((!name.empty() &&
         (is_listed(signs.names, name) || starts_with_any(name, signs.name_starts) ||
          contains_any(name, signs.name_parts))) ||
        starts_with_any(base_name(module), signs.file_starts))
      return signs.activity;
  }
  return Activity::Computing;
}

bool is_bundled_formatter(std::string_view function) {
  const std::string_view name = function.substr(0, function.find_first_of("<("));
  return starts_with_any(name.substr(name.rfind(' ') + 1), " fmt:: spdlog:: ");
}

bool awaits_tasks(std::string_view function) {
  return starts_with_any(
      function, " GOMP_taskwait GOMP_taskgroup_end __kmpc_omp_taskwait __kmpc_end_taskgroup ");
}

bool deals_work(std::string_view function) {
  return starts_with_any(function, " GOMP_loop_ GOMP_task __kmpc_dispatch_ __kmpc_omp_task ");
}

bool only_tries(std::string_view function) {
  return contains(function, "sem_trywait") ||
         (contains(function, "std::__basic_future<") && contains(function, "::wait_for"));
}

bool tries_lock(std::string_view function) {
  return contains_any(function, " _trylock mutex::try_lock ");
}

bool releases_lock(std::string_view function) {
  return contains_any(function, " _unlock mutex::unlock ");
}

bool makes_thread(std::string_view function) {
  return contains_any(function, " pthread_create thrd_create ");
}

bool formats_text(std::string_view file) {
  return is_library_file(file) && contains_any(file, kFormattingFiles);
}

bool compiles(std::string_view file) {
  return is_library_file(file) && contains_any(file, kCompilingFiles);
}

}  // namespace perfwrap::catalog
