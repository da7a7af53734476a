#include "catalog/fixes.h"

#include "base/text.h"

namespace perfwrap::catalog {
namespace {

using enum Software;
using enum Topic;

constexpr const char* kDaskBatches =
    "With Dask, give each task {0} items instead of one, or use larger chunks or partitions.";
constexpr const char* kSendDataOnce =
    "Each task is sent with its function and arguments, and a method brings its whole object. Give "
    "the workers large data once, through the pool's initializer or in shared memory, and return "
    "less.";

constexpr auto kAdvice = std::to_array<Advice>({
    // parpool refuses more workers than the profile allows.
    {ProcessCount, Matlab, "In MATLAB:", "c = parcluster; c.NumWorkers = {0}; parpool(c, {0})"},
    {ProcessCount, Octave, "In Octave:", "pararrayfun({0}, ...)"},
    {ProcessCount, StableBaselines, "For Stable-Baselines3's make_vec_env:", "n_envs={0}", true},
    {ProcessCount, Gymnasium, "For Gymnasium's make_vec:", "num_envs={0}", true},
    {ProcessCount, DataLoader, "For the DataLoader:", "num_workers={0}", true},
    {ProcessCount, Joblib, "For joblib or scikit-learn:", "n_jobs={0}", true},
    {ProcessCount, Dask, "For Dask's compute:", "num_workers={0}", true},
    {ProcessCount, Executor, "For the executor:", "max_workers={0}", true},
    {ProcessCount, Ray, "With Ray, that is the number of actors, or RLlib's num_env_runners.", "",
     true},
    {ProcessCount, ProcessPool, "Set it where the pool is made:", "multiprocessing.Pool({0})",
     true},
    {ProcessCount, Any, "Set it where the program starts its workers."},

    {ThreadCount, Joblib, "For joblib or scikit-learn:", "n_jobs={0}", true},
    {ThreadCount, Dask, "For Dask's compute:", "num_workers={0}", true},
    {ThreadCount, Executor, "For the executor:", "max_workers={0}", true},
    {ThreadCount, Any, "Set it where the program starts its workers."},

    {InnerThreads, Matlab,
     "In MATLAB, before the pool starts:", "c = parcluster; c.NumThreads = {0}; parpool(c, {1})"},

    {ParentsThreads, Python,
     "Their parent computes with threads too: to keep those, set the limit inside the workers "
     "instead, as threadpoolctl does."},
    {ParentsThreads, Any,
     "Their parent computes with threads too: to keep those, set the limit inside the workers "
     "instead."},

    {OwnMask, Python, " Or undo it as each worker starts:", "os.sched_setaffinity(0, range({0}))"},

    {OwnGpu, Python, "Have each worker choose its own GPU before it first uses one. With PyTorch:",
     R"(torch.cuda.set_device(int(os.environ["{0}"]) % torch.cuda.device_count()))"},

    {ProcessBatches, StableBaselines,
     "A step of these environments is quicker than handing it over, so step them in one process:",
     "make_vec_env(..., vec_env_cls=DummyVecEnv)"},
    {ProcessBatches, Ray, "With Ray, give each .remote() call a list of {0} items instead of one."},
    {ProcessBatches, Dask, kDaskBatches},
    {ProcessBatches, Joblib, "With joblib:", "Parallel(batch_size={0})"},
    {ProcessBatches, Manager,
     "Each use of a Manager's dict, list or value is a round trip to its process. Take a copy "
     "outside the loop, and hand results over in one piece.",
     "", true},
    {ProcessBatches, ProcessPool, "For map and imap:", "chunksize={0}"},
    {ProcessBatches, Executor, "For map and imap:", "chunksize={0}"},
    {ProcessBatches, Any,
     "If the workers step simulators, give each several, or step them all in one process."},
    {ThreadBatches, Dask, kDaskBatches},
    {ThreadBatches, Joblib, "With joblib:", "Parallel(batch_size={0})"},
    {ThreadBatches, Any, "If the workers step simulators, give each several."},

    {Gil, Dask, "With Dask:", R"(compute(scheduler="processes"))", true},
    {Gil, Joblib, "With joblib:", R"(backend="loky")", true},
    {Gil, Any, "For a thread pool:", "concurrent.futures.ProcessPoolExecutor()"},

    {Restarts, DataLoader,
     "Keep the DataLoader's workers from one epoch to the next:", "persistent_workers=True"},
    {Restarts, R, "Call makeCluster once, before the loop, and stopCluster after it."},
    {Restarts, Matlab, "Call parpool once, before the loop, and do not delete the pool inside it."},
    {Restarts, ProcessPool,
     "Start the workers once, before the loop, and send them one task after another. Leave "
     "maxtasksperchild unset."},
    {Restarts, Any,
     "Start the workers once, before the loop, and send them one task after another."},

    {SlowProducer, StableBaselinesEvaluation,
     "Evaluate less often or on fewer episodes: raise the EvalCallback's eval_freq, or lower its "
     "n_eval_episodes. Or give it a SubprocVecEnv."},
    {SlowProducer, StableBaselines,
     "A larger batch_size or fewer n_epochs or gradient_steps shorten the learner's updates, and "
     "change the results. If a step of the environment is quick, try DummyVecEnv, which needs no "
     "workers.",
     "", true},
    {SlowProducer, Ray,
     "Make {0} faster, or do it in those that ask for it. If it is an actor's, start several and "
     "spread the calls over them, as ray.util.ActorPool does."},
    {SlowProducer, Matlab,
     "Make the client's part shorter, for example with smaller or fewer learning updates, or let "
     "the workers go on meanwhile with ParallelizationOptions.Mode = \"async\". Both change the "
     "results."},
    {SlowProducer, Asyncio,
     "No other task runs while {0} does. Await it with asyncio.to_thread, or in a process pool if "
     "it computes in Python."},
    {SlowProducer, Python,
     "Make {0} faster, do it once instead of in every pass, or spread it over the workers. If it "
     "is a learner, let the workers collect the next batch meanwhile, which changes the results."},
    {SlowProducer, Any,
     "Make {0} faster, do it once instead of in every step, or spread it over the workers."},

    {TimeOuts, Any,
     "See why that wait runs out. If it is for work, the sender must wake it, as notify or signal "
     "does. If it is for a batch to fill, send the batch once all callers are in it, or wait for "
     "less."},

    {FeedDevice, DataLoader,
     "Make that faster, or have more of the DataLoader's workers do it ahead of the device:",
     "num_workers={0}, pin_memory=True"},
    {FeedDevice, Any,
     "Make that faster, move it to the device, or do it in other threads or processes while the "
     "device works. Larger batches also give the device more to do in each step."},
    {FewerCopies, Any,
     "That is copying to or from the GPU. Keep the data there, or use pinned memory, which is "
     "several times faster and can run beside a kernel."},

    {Divide, StableBaselinesInTurn,
     "Its environments step one after another. To step each in a process of its own:",
     "make_vec_env(..., n_envs={0}, vec_env_cls=SubprocVecEnv)"},
    {Divide, Any,
     "To use more cores, the program has to split its work between processes or threads."},

    {Exchanges, Ddp,
     "Exchange less for the work that is done: use larger batches, or add up the gradients of "
     "several under model.no_sync(). Both change the results."},
    {Exchanges, Executor, kSendDataOnce},
    {Exchanges, ProcessPool, kSendDataOnce},
    {Exchanges, Any,
     "Hand over less: let the workers load or keep the data themselves, or put it in shared "
     "memory."},

    {WholeMessages, Python, "Send each message in one call. Or, on the sender's socket:",
     "sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)"},
    {WholeMessages, Any,
     "Send each message in one call, or set TCP_NODELAY on the sender's socket."},

    {UnevenRanks, Lammps, "Divide the box by where the atoms are. In the LAMMPS input, before run:",
     "balance 1.0 shift xyz 20 1.0"},
    {UnevenRanks, Any,
     "Divide the work so that each rank gets as much, by its cost rather than by its size."},
    {OneOfTeam, Any,
     "See what keeps it to one thread: an if clause, a single or master block, one long section, "
     "or a region around it, inside which a new one gets no threads. If it is a loop whose costly "
     "iterations lie together, use:",
     "#pragma omp parallel for schedule(dynamic)"},
    {UnevenWorkers, Ddp,
     "Give each rank batches that cost as much, for example by sorting the samples by length "
     "before the DistributedSampler deals them out."},
    {UnevenWorkers, OpenMp, "Let the threads take the loop's iterations as they become free:",
     "#pragma omp parallel for schedule(dynamic)"},
    {UnevenWorkers, Any,
     "Divide the work evenly, or cut it into more and smaller tasks that workers take as they "
     "become free."},

    {Asynchronous, ProcessPool,
     " If a map has more tasks than workers, put the longest first, and hand them out singly:",
     "chunksize=1", true},
    {Asynchronous, Matlab,
     " In MATLAB's trainers that is ParallelizationOptions.Mode = \"async\"."},

    {TakingTurns, Ray, "Take ray.get out of the loop. Start all the tasks, and then wait once:",
     "ray.get([task.remote(item) for item in items])"},
    {TakingTurns, Dask,
     "Each task seems to need the one before. Combine the results in pairs, as a tree, which "
     "Dask's own reductions do with split_every. And call compute once for all, not inside the "
     "loop."},
    {TakingTurns, AsyncioLoop,
     "An await in a loop waits for each in turn. Unless each needs the result of the last, await "
     "them all at once:",
     "await asyncio.gather(*(step(item) for item in items))"},
    {TakingTurns, ProcessPool,
     "Unless each task needs the result of the last, start them all before waiting for any: use "
     "map or apply_async instead of apply.",
     "", true},
    {TakingTurns, Any,
     "Unless each piece of work needs the result of the last, start them all before waiting for "
     "any. Along a chain, pass each part on as soon as it is done, and go on to the next."},

    {BlockingTask, Any,
     "Await asyncio.sleep or an asynchronous client instead, or run the call in a thread:",
     "await asyncio.to_thread(function, *arguments)"},

    {Refilling, Any,
     "Start the next as soon as any one has ended, as a pool, xargs -P and bash's wait -n do. "
     "Start the longest first."},
    {EarlyTaskwait, Any,
     "Make all the tasks before waiting for any, with taskwait outside the loop. Or make more and "
     "smaller ones."},
    {OrderedSection, Any,
     "Threads enter an ordered section one at a time. Compute before it, and keep only the output "
     "inside."},

    {Recompiling, Any,
     "Give the compiled function arguments of one shape and type: pad them, and mask what is "
     "padded. JAX_LOG_COMPILES=1 and TORCH_LOGS=recompiles show what changes."},
    {KeepCompiled, Any,
     "Or keep what is compiled for the next run, as Numba does with cache=True, and JAX with "
     "JAX_COMPILATION_CACHE_DIR."},

    {Blocking, Subprocess,
     "With a timeout, subprocess looks for the child's end only every 50 ms. Wait without one, and "
     "let the timeout command or a threading.Timer end a child that takes too long."},
    {Blocking, Python,
     "Wait with a call that wakes when the work is there, and drop the sleep: a queue's get(), a "
     "pipe's recv(), or an Event's or Condition's wait()."},
    {Blocking, Any,
     "Wait with a call that wakes when the work is there, and drop the sleep: a blocking read, "
     "poll(), a semaphore or a condition variable."},

    {Pauses, Any,
     "To wait for programs that the script has started, use wait, or bash's wait -n for the next "
     "one to end. To wait for anything else, sleep for less and look more often."},

    {NoSpinning, Python,
     "Wait with a call that sleeps until the work is there: a queue's get(), a pipe's recv(), or "
     "an "
     "Event's or Condition's wait()."},
    {NoSpinning, Any,
     "Wait with a call that sleeps until the work is there: a condition variable, a semaphore or "
     "pthread_barrier_wait."},

    {OwnSums, OpenMp,
     "Let each thread add to a variable of its own, and sum those once at the end. Keep what "
     "different threads write 64 bytes apart. In place of an atomic, or of an array with a slot "
     "for "
     "each thread:",
     "reduction(+ : total)"},
    {OwnSums, Any,
     "Let each thread add to a local variable, and sum those once at the end. Keep what different "
     "threads write 64 bytes apart, as alignas(64) does."},

    {OwnLocks, Java,
     "Give each thread its own copy of that object, as ThreadLocal does, or use a class of "
     "java.util.concurrent such as LongAdder or ConcurrentHashMap. Else do less inside "
     "synchronized."},
    {OwnLocks, OpenMp,
     "Let each thread gather its results in a private variable, and enter the critical once at the "
     "end. For a sum, use a reduction clause."},
    {OwnLocks, Any,
     "Hold the lock for less of the work: copy what is needed under it, and compute on the copy. "
     "Or "
     "give each worker its own data, and merge that now and then."},

    {KeepArrays, Python,
     "Make the large arrays once, before the loop, and fill them in place, as with out= and += in "
     "NumPy."},
    {KeepArrays, Any, "Allocate the large arrays once, before the loop, and use them again."},
    {FewerAllocations, Python,
     "Make fewer temporary objects: work on whole arrays, and fill them in place."},
    {FewerAllocations, Any,
     "Keep the buffers and objects from one step to the next, or reserve their room at once. "
     "Without a change to the code, preloading jemalloc or mimalloc often halves this time."},
    {LessCollecting, Python,
     "If the program calls gc.collect itself, do that far less often. Once the long-lived data is "
     "loaded, take it out of the collector's sight, and let it run less often:",
     "import gc; gc.freeze(); gc.set_threshold(100_000, 50, 100)"},
    {LessCollecting, Java, "Make fewer objects, or give the JVM a larger heap with -Xms and -Xmn."},
    {LessCollecting, Any, "Make fewer objects, or give the runtime a larger heap."},

    {LessText, Lammps,
     "Dump less often: raise the interval N in \"dump ID group style N file\", and that of thermo. "
     "Or give the file a name that ends in .bin, which LAMMPS then writes in binary."},
    {LessText, Python,
     "Log or print once in many steps, such as every 100th, or raise the logging level. An "
     "f-string is built at any level, so pass values as arguments: log.debug(\"%s\", x). Store "
     "numbers in binary, as numpy.save does."},
    {LessText, Any,
     "Write once in many steps, such as every 100th, or write the numbers in binary."},

    {WindowLocks, Any,
     "Compute before taking the lock, and use MPI_LOCK_SHARED where ranks only read or accumulate. "
     "If no rank holds it for long, the window's owner may answer only while it is inside MPI: "
     "make the window with MPI_Win_allocate."},
    {LargerChunks, Any,
     "Give each task or chunk of iterations 0.1 ms of work or more. Tasks need a cut-off or a "
     "grainsize, and a loop a chunk size such as:",
     "schedule(dynamic, 1000)"},
    {LargerRegions, Any,
     "Put the parallel region around an outer loop, so that each has 0.1 ms of work or more. Leave "
     "small loops to one thread, as with an if clause."},

    {LessMemory, Python, "fewer workers, smaller batches or a smaller replay buffer"},
    {LessMemory, Matlab, "fewer workers, smaller batches or a smaller replay buffer"},
    {LessMemory, Any, "fewer workers or less data in each"},

    {LessSharedMemory, Torch,
     "A DataLoader's workers pass each batch through it. Smaller batches, or a smaller num_workers "
     "or prefetch_factor, need less."},

    {LessRendering, Python,
     "Otherwise render less: only when you record a video, or at a smaller size, which changes "
     "what an agent sees."},
    {LessRendering, Any, "Otherwise render less often, or at a smaller size."},
    {GpuRendering, Mujoco, " (MUJOCO_GL=egl, PYOPENGL_PLATFORM=egl)"},

    {FastInterface, Python,
     "For Gloo and NCCL, name the fabric's interface. Other programs need the node's address on "
     "it."},
    {FastInterface, Any,
     "Have the program connect to each node's address on the fabric. If it uses Gloo or NCCL:"},
    {OnlyTcp, Python, "Gloo knows only TCP. With GPUs use the NCCL back end, and else MPI's."},
    {OnlyTcp, Any, "Plain sockets know only TCP. Exchange the data through MPI instead."},
});

}  // namespace

std::span<const Advice> all_advice() {
  return kAdvice;
}

bool enters_ordered_section(std::string_view function) {
  return function.starts_with("GOMP_ordered_") || function == "__kmpc_ordered";
}

const char* lockless_twin_of(std::string_view function) {
  if (is_listed(" rand random rand_ irand_ _gfortran_rand _gfortran_irand ", function))
    return "a generator with a state of its own for each thread, such as rand_r or std::mt19937";
  if (is_listed(" localtime localtime_r gmtime gmtime_r mktime ", function))
    return "a result that is kept from an earlier call";
  if (is_listed(" fread fwrite getc fgetc fgets ", function))
    return "a buffer or a file of its own for each thread";
  return nullptr;
}

std::map<std::string, std::string> keep_freed_memory() {
  // A thread's heaps are 64 MB each, and an empty one is kept only if the padding is as large.
  return {{"MALLOC_MMAP_MAX_", "0"},
          {"MALLOC_TOP_PAD_", "67108864"},
          {"MALLOC_TRIM_THRESHOLD_", "1099511627776"}};
}

}  // namespace perfwrap::catalog
