// Keeps the preload from a program that could not load it, as in a container without perfwrap's
// files, where the loader would print a warning. These run in children of vfork too.
#include <alloca.h>

#include "preload/shim/guarded.h"
#include "preload/shim/next.h"
#include "preload/shim/passages.h"
#include "preload/shim/session.h"

namespace perfwrap::shim {
namespace {

using Words = char* const*;

constinit Next<int(const char*, Words, Words)> next_execve{"execve"}, next_execvpe{"execvpe"};
constinit Next<int(const char*, Words)> next_execv{"execv"}, next_execvp{"execvp"};
constinit Next<int(int, Words, Words)> next_fexecve{"fexecve"};

// Also names the agent to Yama: the next program may name another, and have no shim to note that.
bool keeps_preload() {
  // A kernel before 5.9 could not tell the next program that it has one filter more.
  if (has_installed_filter()) return false;
  if (joined() != nullptr) guarded([] { let_agent_read_memory(); });
  return shim_path() == nullptr || is_readable(shim_path());
}

bool ends_item(char letter) {
  return letter == 0 || letter == ':' || letter == ' ';
}

// Copies LD_PRELOAD=... without the shim, wherever that lies. False if no other library is left.
bool copy_without_shim(const char* entry, char* copy) {
  while ((*copy++ = *entry++) != '=') {
  }
  const char* list = copy;
  while (*entry != 0) {
    char* item = copy;
    while (!ends_item(*entry)) *copy++ = *entry++;
    *copy = 0;
    const char* rest = after(base_name(item), base_name(shim_path()));
    if (*entry != 0) *copy++ = *entry++;
    if (rest != nullptr && *item != 0 && ends_item(*rest)) copy = item;
  }
  *copy = 0;
  return copy != list;
}

// The copy is on the stack, because a child of vfork that succeeds could never free it.
template <class Exec>
[[gnu::noinline]] int without_shim(Words environment, Exec exec) {
  size_t count = 0;
  while (environment != nullptr && environment[count] != nullptr) ++count;
  auto** kept = static_cast<char**>(alloca((count + 1) * sizeof(char*)));
  char** end = kept;
  for (size_t i = 0; i < count; ++i) {
    *end = environment[i];
    if (after(*end, "LD_PRELOAD=") != nullptr) {
      *end = static_cast<char*>(alloca(__builtin_strlen(*end) + 1));
      if (!copy_without_shim(environment[i], *end)) continue;
    }
    ++end;
  }
  *end = nullptr;
  return exec(kept);
}

// Before glibc 2.35 this takes a lock, which another thread may hold as a child is forked.
__attribute__((constructor)) void look_up_shim_path() {
  shim_path();
}

}  // namespace

PW_EXPORT int execve(const char* path, Words arguments, Words environment) noexcept {
  if (runs("orterun") || runs("orted") || runs("prterun") || runs("prte") || runs("prted"))
    arguments = pass_through_remote_shell(arguments);
  const auto exec = [=](Words kept) { return next_execve.get()(path, arguments, kept); };
  return keeps_preload() ? exec(environment) : without_shim(environment, exec);
}

PW_EXPORT int execvpe(const char* file, Words arguments, Words environment) noexcept {
  const auto exec = [=](Words kept) { return next_execvpe.get()(file, arguments, kept); };
  return keeps_preload() ? exec(environment) : without_shim(environment, exec);
}

PW_EXPORT int fexecve(int fd, Words arguments, Words environment) noexcept {
  const auto exec = [=](Words kept) { return next_fexecve.get()(fd, arguments, kept); };
  return keeps_preload() ? exec(environment) : without_shim(environment, exec);
}

PW_EXPORT int execv(const char* path, Words arguments) noexcept {
  if (keeps_preload()) return next_execv.get()(path, arguments);
  return without_shim(environ,
                      [=](Words kept) { return next_execve.get()(path, arguments, kept); });
}

PW_EXPORT int execvp(const char* file, Words arguments) noexcept {
  if (keeps_preload()) return next_execvp.get()(file, arguments);
  return without_shim(environ,
                      [=](Words kept) { return next_execvpe.get()(file, arguments, kept); });
}

}  // namespace perfwrap::shim
