"""The library that every generated C++ job links.

It is compiled once. Its header includes nothing, so a job compiles in a fraction of a second.
"""

HEADER = r"""#pragma once

constexpr long STOP = -1;

void check_settings(const char* functions, const char* resizable_roles);
bool is_mended(const char* rule);  // Whether the job takes that rule's advice.
long item_count(long planned);
int member_count(const char* role, int planned);

// Depends only on the item, so the total is the same whichever member gets it.
double cost_factor(const char* function, long item, long salt, double spread);
void burn(double cpu_ms);
void sleep_ms(double duration_ms);

struct Message {
  long item;
  int sender = 0;
};

struct End {
  virtual void put(Message message) = 0;
  virtual Message get() = 0;
  virtual bool try_get(Message& message) = 0;
  virtual int descriptor() { return -1; }
  Message poll(double pause_ms);
};

// What is put in at one end comes out at the other. Links, like all else that is made here, last
// until the process ends. A capacity of 0 is unbounded.
struct Link {
  End* parent;
  End* child;
};

Link queue_link(int capacity);  // For threads only.
Link semaphore_link(int capacity);
Link pipe_link(int bytes);
Link socket_link(int bytes, bool is_shared);
Link spinning_link(Link link);  // Its child waits in a busy loop.

// Serves links[first], links[first + stride] and so on, until each has sent STOP.
class Requests {
 public:
  Requests(Link* links, int count, int first, int stride);
  End* next(long& item);  // The end to reply to, or null once all have stopped.

 private:
  struct State;
  State* state;
};

// These are made before the members start, and work between processes if `is_shared`.
struct Lock;
struct Barrier;
struct Counter;
Lock* new_lock(bool is_shared);
void acquire(Lock* lock);
void release(Lock* lock);
Barrier* new_barrier(int parties, bool is_shared);
void arrive_and_wait(Barrier* barrier);
Counter* new_counter();
long take_item(Counter* counter);

struct Group;
Group* start_threads(void (*run)(int), int count);
Group* start_processes(void (*run)(int), int count);
void join(Group* group);

// Runs this program again with the role as its argument, and pipes as its input and output.
struct Subprocess {
  End* end;
  int pid;
};

Subprocess start_subprocess(const char* role, int bytes);
void stop_subprocess(Subprocess subprocess);
End* standard_streams(int bytes);
bool is_subprocess(int argc, char** argv, const char* role);

void request_stop();
bool is_stopping();
bool wait_for_stop(double timeout_ms);
"""

SOURCE = r"""#include "runtime.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;

void require(bool is_fine, const char* what) {
  if (is_fine) return;
  perror(what);
  _exit(1);
}

// Makes a system call again if a signal interrupts it.
#define RETRY(call) require(TEMP_FAILURE_RETRY(call) >= 0, #call)

template <typename Type>
Type* new_in_shared_memory() {
  void* memory =
      mmap(nullptr, sizeof(Type), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  require(memory != MAP_FAILED, "mmap");
  return new (memory) Type;
}

// An environment variable of the form NAME=NUMBER.
struct Setting {
  char name[64] = "";
  double value = 1;

  explicit Setting(const char* variable) {
    if (const char* text = getenv(variable)) sscanf(text, "%63[^=]=%lf", name, &value);
  }

  bool is_unset_or_among(const char* words) const {
    char word[sizeof name + 2];
    snprintf(word, sizeof word, " %s ", name);
    return !name[0] || (strstr(words, word) && value > 0);
  }
};

const Setting faster("FASTER");
const Setting members("MEMBERS");
const Setting mended("MENDED");

double thread_cpu_ms() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

class BlockingQueue {
 public:
  explicit BlockingQueue(size_t capacity) : capacity(capacity) {}

  void push(Message message) {
    std::unique_lock guard(mutex);
    not_full.wait(guard, [&] { return !capacity || messages.size() < capacity; });
    messages.push_back(message);
    guard.unlock();
    not_empty.notify_one();
  }

  bool pop(Message& message, bool waits) {
    std::unique_lock guard(mutex);
    if (waits) not_empty.wait(guard, [&] { return !messages.empty(); });
    if (messages.empty()) return false;
    message = messages.front();
    messages.pop_front();
    guard.unlock();
    not_full.notify_one();
    return true;
  }

 private:
  size_t capacity;
  std::deque<Message> messages;
  std::mutex mutex;
  std::condition_variable not_empty, not_full;
};

class SemaphoreRing {
 public:
  explicit SemaphoreRing(int capacity) {
    sem_init(&state->free, 1, capacity ? capacity : SLOTS);
    sem_init(&state->filled, 1, 0);
  }

  void push(Message message) {
    RETRY(sem_wait(&state->free));
    acquire(lock);
    state->slots[state->pushed++ % SLOTS] = {message.item, message.sender};
    release(lock);
    sem_post(&state->filled);
  }

  bool pop(Message& message, bool waits) {
    if (waits) {
      RETRY(sem_wait(&state->filled));
    } else if (sem_trywait(&state->filled) != 0) {
      return false;
    }
    acquire(lock);
    Slot slot = state->slots[state->popped++ % SLOTS];
    release(lock);
    sem_post(&state->free);
    message = {slot.item, slot.sender};
    return true;
  }

 private:
  static constexpr int SLOTS = 1 << 16;  // More than any job has items.

  // Unlike Message it has no initializer, so unused slots are never paged in.
  struct Slot {
    long item;
    int sender;
  };

  struct State {
    sem_t free, filled;
    long pushed = 0, popped = 0;
    Slot slots[SLOTS];
  };

  State* state = new_in_shared_memory<State>();
  Lock* lock = new_lock(true);
};

template <typename Queue>
struct QueueEnd : End {
  Queue *outgoing, *incoming;

  QueueEnd(Queue* outgoing, Queue* incoming) : outgoing(outgoing), incoming(incoming) {}
  void put(Message message) override { outgoing->push(message); }
  bool try_get(Message& message) override { return incoming->pop(message, false); }

  Message get() override {
    Message message{};
    incoming->pop(message, true);
    return message;
  }
};

template <typename Queue>
Link link_of_queues(int capacity) {
  auto* down = new Queue(capacity);
  auto* up = new Queue(capacity);
  return {new QueueEnd<Queue>(down, up), new QueueEnd<Queue>(up, down)};
}

// Members share one without a lock. Messages are of one size, at most PIPE_BUF, so a pipe or a
// packet socket moves each of them whole.
struct DescriptorEnd : End {
  int output, input, bytes;

  DescriptorEnd(int output, int input, int bytes) : output(output), input(input), bytes(bytes) {}
  int descriptor() override { return input; }

  void put(Message message) override {
    char buffer[PIPE_BUF] = {};
    memcpy(buffer, &message, sizeof message);
    require(TEMP_FAILURE_RETRY(write(output, buffer, bytes)) == bytes, "write");
  }

  Message get() override {
    char buffer[PIPE_BUF];
    for (long done = 0; done < bytes;) {
      long part = TEMP_FAILURE_RETRY(read(input, buffer + done, bytes - done));
      require(part > 0, "read");
      done += part;
    }
    Message message{};
    memcpy(&message, buffer, sizeof message);
    return message;
  }

  // If another member takes the message first, this blocks until the next one, or STOP.
  bool try_get(Message& message) override {
    pollfd wanted{input, POLLIN, 0};
    if (::poll(&wanted, 1, 0) <= 0) return false;
    message = get();
    return true;
  }
};

void wait_for_process(int pid) {
  int status = 0;
  RETRY(waitpid(pid, &status, 0));
  require(status == 0, "a child failed");
}

std::mutex stop_mutex;
std::condition_variable stop_changed;
bool stop_is_requested = false;

}  // namespace

void check_settings(const char* functions, const char* resizable_roles) {
  if (faster.is_unset_or_among(functions) && members.is_unset_or_among(resizable_roles)) return;
  fprintf(stderr, "FASTER must name one of:%s\nMEMBERS must give 1 or more to one of:%s\n",
          functions, resizable_roles);
  exit(1);
}

long item_count(long planned) {
  const char* scale = getenv("WORK_SCALE");
  return std::max(1L, long(planned * (scale ? atof(scale) : 1) + 0.5));
}

int member_count(const char* role, int planned) {
  return strcmp(role, members.name) == 0 ? std::max(1, int(members.value)) : planned;
}

double cost_factor(const char* function, long item, long salt, double spread) {
  unsigned mixed = unsigned(item + salt) * 0x9E3779B1U;
  mixed = (mixed ^ mixed >> 15) * 0x85EBCA6BU;
  double factor = 1 + spread * (mixed / 0x1p31 - 1);
  return strcmp(function, faster.name) == 0 ? factor / faster.value : factor;
}

void burn(double cpu_ms) {
  double now_ms = thread_cpu_ms();
  double end_ms = now_ms + cpu_ms;
  double step_ms = 0;
  unsigned long state = 1;
  // Ending at the nearest step, not the next one, keeps short calls from running over.
  while (now_ms + step_ms / 2 < end_ms) {
    for (int round = 0; round < 20000; ++round) {
      state = state * 6364136223846793005UL + 1;
      asm volatile("" : "+r"(state));
    }
    step_ms = thread_cpu_ms() - now_ms;
    now_ms += step_ms;
  }
}

void sleep_ms(double duration_ms) { std::this_thread::sleep_for(Milliseconds(duration_ms)); }

bool is_mended(const char* rule) { return strcmp(rule, mended.name) == 0; }

Message End::poll(double pause_ms) {
  if (is_mended("polling")) return get();
  Message message{};
  while (!try_get(message)) sleep_ms(pause_ms);
  return message;
}

Link queue_link(int capacity) { return link_of_queues<BlockingQueue>(capacity); }

Link semaphore_link(int capacity) { return link_of_queues<SemaphoreRing>(capacity); }

Link spinning_link(Link link) {
  struct SpinningEnd : End {
    End* inner;
    std::atomic<long>* unread;

    SpinningEnd(End* inner, std::atomic<long>* unread) : inner(inner), unread(unread) {}
    void put(Message message) override {
      inner->put(message);
      ++*unread;
    }
    Message get() override {
      for (long seen = 0; seen == 0 || !unread->compare_exchange_strong(seen, seen - 1);) {
        while ((seen = unread->load()) == 0) {
        }
      }
      return inner->get();
    }
    bool try_get(Message&) override { abort(); }
  };
  if (is_mended("polling")) return link;
  auto* unread = new_in_shared_memory<std::atomic<long>>();
  return {new SpinningEnd(link.parent, unread), new SpinningEnd(link.child, unread)};
}

Link pipe_link(int bytes) {
  int down[2], up[2];
  require(pipe2(down, O_CLOEXEC) == 0 && pipe2(up, O_CLOEXEC) == 0, "pipe2");
  return {new DescriptorEnd(down[1], up[0], bytes), new DescriptorEnd(up[1], down[0], bytes)};
}

Link socket_link(int bytes, bool is_shared) {
  int ends[2];
  RETRY(socketpair(AF_UNIX, (is_shared ? SOCK_SEQPACKET : SOCK_STREAM) | SOCK_CLOEXEC, 0, ends));
  return {new DescriptorEnd(ends[0], ends[0], bytes), new DescriptorEnd(ends[1], ends[1], bytes)};
}

struct Requests::State {
  std::vector<End*> ends;
  std::vector<pollfd> polled;
  int open = 0;
};

Requests::Requests(Link* links, int count, int first, int stride) : state(new State) {
  for (int index = first; index < count; index += stride) {
    state->ends.push_back(links[index].child);
    state->polled.push_back({links[index].child->descriptor(), POLLIN, 0});
    ++state->open;
  }
}

End* Requests::next(long& item) {
  while (state->open) {
    for (size_t index = 0; index < state->ends.size(); ++index) {
      if (!state->polled[index].revents) continue;
      state->polled[index].revents = 0;
      item = state->ends[index]->get().item;
      if (item != STOP) return state->ends[index];
      state->polled[index].fd = -1;
      --state->open;
    }
    if (state->open) RETRY(poll(state->polled.data(), state->polled.size(), -1));
  }
  return nullptr;
}

struct Lock {
  pthread_mutex_t mutex;
};

Lock* new_lock(bool is_shared) {
  auto* lock = is_shared ? new_in_shared_memory<Lock>() : new Lock;
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if (is_shared) pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutex_init(&lock->mutex, &attributes);
  return lock;
}

void acquire(Lock* lock) { pthread_mutex_lock(&lock->mutex); }

void release(Lock* lock) { pthread_mutex_unlock(&lock->mutex); }

struct Barrier {
  pthread_barrier_t barrier;
};

Barrier* new_barrier(int parties, bool is_shared) {
  auto* barrier = is_shared ? new_in_shared_memory<Barrier>() : new Barrier;
  pthread_barrierattr_t attributes;
  pthread_barrierattr_init(&attributes);
  if (is_shared) pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_barrier_init(&barrier->barrier, &attributes, parties);
  return barrier;
}

void arrive_and_wait(Barrier* barrier) { pthread_barrier_wait(&barrier->barrier); }

struct Counter {
  std::atomic<long> taken{0};
};

Counter* new_counter() { return new_in_shared_memory<Counter>(); }

long take_item(Counter* counter) { return counter->taken++; }

struct Group {
  std::vector<std::thread> threads;
  std::vector<int> pids;
};

Group* start_threads(void (*run)(int), int count) {
  auto* group = new Group;
  for (int member = 0; member < count; ++member) group->threads.emplace_back(run, member);
  return group;
}

Group* start_processes(void (*run)(int), int count) {
  auto* group = new Group;
  for (int member = 0; member < count; ++member) {
    int pid = fork();
    require(pid >= 0, "fork");
    if (pid == 0) {
      run(member);
      exit(0);
    }
    group->pids.push_back(pid);
  }
  return group;
}

void join(Group* group) {
  for (auto& thread : group->threads) thread.join();
  for (int pid : group->pids) wait_for_process(pid);
}

Subprocess start_subprocess(const char* role, int bytes) {
  Link link = pipe_link(bytes);
  auto* child = static_cast<DescriptorEnd*>(link.child);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, child->input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO);
  char* arguments[] = {program_invocation_name, const_cast<char*>(role), nullptr};
  int pid = 0;
  errno = posix_spawn(&pid, arguments[0], &actions, nullptr, arguments, environ);
  require(errno == 0, "posix_spawn");
  posix_spawn_file_actions_destroy(&actions);
  close(child->input);
  close(child->output);
  return {link.parent, pid};
}

void stop_subprocess(Subprocess subprocess) {
  subprocess.end->put({STOP});
  wait_for_process(subprocess.pid);
}

End* standard_streams(int bytes) { return new DescriptorEnd(STDOUT_FILENO, STDIN_FILENO, bytes); }

bool is_subprocess(int argc, char** argv, const char* role) {
  return argc > 1 && strcmp(argv[1], role) == 0;
}

void request_stop() {
  std::lock_guard guard(stop_mutex);
  stop_is_requested = true;
  stop_changed.notify_all();
}

bool is_stopping() {
  std::lock_guard guard(stop_mutex);
  return stop_is_requested;
}

bool wait_for_stop(double timeout_ms) {
  std::unique_lock guard(stop_mutex);
  return stop_changed.wait_for(guard, Milliseconds(timeout_ms), [] { return stop_is_requested; });
}
"""
