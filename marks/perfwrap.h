/* Marks for perfwrap, in C and C++: steps, named phases and work done. Copy this file into your
 * project. Without perfwrap a mark does nothing. Link with -ldl if glibc is older than 2.34, or
 * define PERFWRAP_DISABLE to compile the marks away. Any thread may mark.
 *
 *   for (int i = 0; i < n; ++i) {
 *     perfwrap_begin("rollout");
 *     collect();
 *     perfwrap_end("rollout");
 *     perfwrap_step(samples);
 *   }
 */
#ifndef PERFWRAP_H
#define PERFWRAP_H

#if defined(__linux__) && defined(__GNUC__) && !defined(PERFWRAP_DISABLE)
#include <dlfcn.h>

static __inline__ void perfwrap_mark_(int kind, const char* name, double amount) {
  /* Not a weak symbol: a program that is not position-independent would bind it to nothing. */
  static void* found;
  union {
    void* address;
    void (*call)(int, const char*, double);
  } mark;
  mark.address = __atomic_load_n(&found, __ATOMIC_RELAXED);
  if (!mark.address) {
    void* program = dlopen(0, RTLD_LAZY); /* NOLINT(modernize-use-nullptr) */
    if (program) mark.address = dlsym(program, "perfwrap_mark_1");
    if (!mark.address) {
      dlerror();
      mark.address = (void*)&found;
    }
    __atomic_store_n(&found, mark.address, __ATOMIC_RELAXED);
  }
  if (mark.address != (void*)&found) mark.call(kind, name, amount);
}
#else
#define perfwrap_mark_(kind, name, amount) ((void)(name), (void)(amount))
#endif

/* Ends one iteration, which did this much work. Give 0 if you count none. */
#define perfwrap_step(work) perfwrap_mark_(0, "", (work))
/* Phases nest, and end on the thread that began them. The first 63 bytes of a name count. */
#define perfwrap_begin(name) perfwrap_mark_(1, (name), 0)
#define perfwrap_end(name) perfwrap_mark_(2, (name), 0)
/* Adds work done, in a unit of your choice. */
#define perfwrap_work(amount) perfwrap_mark_(3, "", (amount))

#ifdef __cplusplus
/* A phase that lasts as long as this object. The name must live as long. */
class PerfwrapPhase {
 public:
  explicit PerfwrapPhase(const char* name) : name_(name) { perfwrap_begin(name_); }
  PerfwrapPhase(const PerfwrapPhase&) = delete;
  PerfwrapPhase& operator=(const PerfwrapPhase&) = delete;
  ~PerfwrapPhase() { perfwrap_end(name_); }

 private:
  const char* name_;
};
#endif

#endif
