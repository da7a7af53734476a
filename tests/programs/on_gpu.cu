// A job for a real GPU. Each step computes on the CPU, and then launches a kernel.
//
//   on_gpu spin|sleep|queue CPU_ROUNDS GPU_ROUNDS STEPS    queue never waits for a kernel
#include <cstdlib>
#include <string>

__global__ void relax(float* cells, int rounds) {
  float& cell = cells[blockIdx.x * blockDim.x + threadIdx.x];
  float value = cell;
  for (int i = 0; i < rounds; ++i) value = value * 0.999F + 0.5F;
  cell = value;
}

__attribute__((noinline)) void set_boundary(long rounds) {
  volatile double value = 1;
  for (long i = 0; i < rounds; ++i) value = value * 0.999 + 1;
}

int main(int, char** words) {
  const std::string way = words[1];
  if (way == "sleep") cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync);
  float* cells = nullptr;
  cudaMalloc(&cells, sizeof(float) << 20);
  for (int step = 0; step < atoi(words[4]); ++step) {
    set_boundary(atol(words[2]));
    relax<<<1024, 1024>>>(cells, atoi(words[3]));
    if (way != "queue") cudaDeviceSynchronize();
  }
  return cudaDeviceSynchronize();
}
