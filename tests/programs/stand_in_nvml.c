// Stands in for libnvidia-ml.so.1, since the tests have no GPU.
//
// $STAND_IN_GPUS is a folder with one folder for each GPU, from 0. Each file in those is named
// after a process that uses it, and makes it $STAND_IN_PERCENT busy, or 95. $STAND_IN_FAULT is
// crash, hang or no-driver.
#include <dirent.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kMostGpus = 8, kNoDriver = 9 };
static const uint64_t kGibibyte = 1 << 30;
static unsigned numbers[kMostGpus];

struct Process {
  unsigned pid;
  uint64_t memory;
  unsigned gpu_instance, compute_instance;
};

static int has_fault(const char* name) {
  const char* fault = getenv("STAND_IN_FAULT");
  return fault != NULL && strcmp(fault, name) == 0;
}

// Returns how many there are, or -1 without such a GPU.
static int list_users(unsigned gpu, struct Process* list, unsigned room) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%u", getenv("STAND_IN_GPUS"), gpu);
  DIR* folder = opendir(path);
  if (folder == NULL) return -1;
  unsigned count = 0;
  for (const struct dirent* entry = NULL; (entry = readdir(folder)) != NULL;) {
    const unsigned pid = strtoul(entry->d_name, NULL, 10);
    if (pid != 0 && count++ < room) list[count - 1] = (struct Process){pid, kGibibyte, 0, 0};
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
  for (*count = 0; *count < kMostGpus && list_users(*count, NULL, 0) >= 0;) ++*count;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, unsigned** device) {
  numbers[index] = index;
  *device = &numbers[index];
  return 0;
}

int nvmlDeviceGetName(const unsigned* device, char* name, unsigned size) {
  (void)device;
  snprintf(name, size, "Stand-in GPU");
  return 0;
}

int nvmlDeviceGetUtilizationRates(const unsigned* device, unsigned* gpu_and_memory) {
  const char* percent = getenv("STAND_IN_PERCENT");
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

int nvmlDeviceGetComputeRunningProcesses_v3(const unsigned* device, unsigned* count,
                                            struct Process* list) {
  *count = list_users(*device, list, *count);
  return 0;
}
// NOLINTEND(readability-identifier-naming)
