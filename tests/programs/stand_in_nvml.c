// Stands in for libnvidia-ml.so.1, since the tests have no GPU.
//
// $STAND_IN_GPUS is a folder with one folder for each GPU, from 0. Each file in those is named
// after a process that uses it, and makes it $STAND_IN_PERCENT busy, or 95. That may be a list,
// with commas. $STAND_IN_FAULT is crash, hang, no-driver, or long-entries, as some drivers of the
// series 535 write them.
//
// With $STAND_IN_FIRST the process sees only the GPUs from that one on, and counts them from 0.
// With $STAND_IN_MIG the folders stand for the MIG instances of one GPU.
#include <dirent.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kMostGpus = 8, kNotSupported = 3, kNotFound = 6, kNoDriver = 9 };
static const uint64_t kGibibyte = 1 << 30;
static unsigned numbers[kMostGpus], whole_gpu = kMostGpus;

struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

static int has_fault(const char* name) {
  const char* fault = getenv("STAND_IN_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

static unsigned first_gpu(void) {
  const char* first = getenv("STAND_IN_FIRST");
  return first != NULL ? strtoul(first, NULL, 10) : 0;
}

static int has_mig(void) {
  return getenv("STAND_IN_MIG") != NULL;
}

// Returns how many there are, or -1 without such a GPU.
static int list_users(unsigned gpu, char* list, unsigned room) {
  const size_t entry_bytes =
      sizeof(struct Process) + (has_fault("long-entries") ? sizeof(uint64_t) : 0);
  char path[4096];
  snprintf(path, sizeof path, "%s/%u", getenv("STAND_IN_GPUS"), gpu);
  DIR* folder = opendir(path);
  if (folder == NULL) return -1;
  unsigned count = 0;
  for (const struct dirent* entry = NULL; (entry = readdir(folder)) != NULL;) {
    const unsigned pid = strtoul(entry->d_name, NULL, 10);
    if (pid == 0 || count++ >= room) continue;
    memset(list + (count - 1) * entry_bytes, 0, entry_bytes);
    *(struct Process*)(list + (count - 1) * entry_bytes) = (struct Process){pid, kGibibyte, 0, 0};
  }
  closedir(folder);
  return (int)count;
}

// NOLINTBEGIN(readability-identifier-naming): NVML's names
int nvmlInit_v2(void) {
  if (has_fault("crash")) raise(SIGKILL);
  if (has_fault("hang")) pause();
  return has_fault("no-driver") ? kNoDriver : 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  for (*count = 0; *count < kMostGpus && list_users(first_gpu() + *count, NULL, 0) >= 0;) ++*count;
  if (has_mig()) *count = 1;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned** device) {
  numbers[index] = first_gpu() + index;
  *device = has_mig() ? &whole_gpu : &numbers[index];
  return 0;
}

int nvmlDeviceGetMigMode(const unsigned* device, unsigned* current, unsigned* pending) {
  *current = *pending = device == &whole_gpu;
  return has_mig() ? 0 : kNotSupported;
}

int nvmlDeviceGetMaxMigDeviceCount(const unsigned* device, unsigned* count) {
  *count = device == &whole_gpu ? kMostGpus - 1 : 0;
  return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const unsigned* device, unsigned index,
                                        unsigned** instance) {
  numbers[index] = index;
  *instance = &numbers[index];
  return device == &whole_gpu && list_users(index, NULL, 0) >= 0 ? 0 : kNotFound;
}

int nvmlDeviceGetUUID(const unsigned* device, char* uuid, unsigned size) {
  snprintf(uuid, size, "%s-%u", has_mig() ? "MIG" : "GPU", *device);
  return 0;
}

int nvmlDeviceGetName(const unsigned* device, char* name, unsigned size) {
  (void)device;
  snprintf(name, size, "Stand-in GPU");
  return 0;
}

int nvmlDeviceGetUtilizationRates(const unsigned* device, unsigned* gpu_and_memory) {
  if (has_mig()) return kNotSupported;
  const char* percent = getenv("STAND_IN_PERCENT");
  for (unsigned gpu = 0; percent != NULL && gpu < *device && strchr(percent, ',') != NULL; ++gpu)
    percent = strchr(percent, ',') + 1;
  const unsigned busy = percent != NULL ? strtoul(percent, NULL, 10) : 95;
  gpu_and_memory[0] = gpu_and_memory[1] = list_users(*device, NULL, 0) > 0 ? busy : 0;
  return 0;
}

int nvmlDeviceGetMemoryInfo(const unsigned* device, uint64_t* total_free_used) {
  total_free_used[0] = 16 * kGibibyte;
  total_free_used[2] = list_users(*device, NULL, 0) * kGibibyte;
  total_free_used[1] = total_free_used[0] - total_free_used[2];
  return 0;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const unsigned* device, unsigned* count, char* list) {
  *count = list_users(*device, list, *count);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
