// A library with functions of its own under names that the shim wraps, and a program that calls
// them. It includes no header, since libc's declare these names otherwise.
int printf(const char* format, ...);

// The shim's wrappers would take the last arguments of these two for a timeout and a stream.
float select(long rank, long count, const float* values, long first, long step);
int getline(char* line, int size, long mark);
int sleep(int nights);
// And its wrapper of this one would take the first for a stream.
int fscanf(long first, long second);
// And this one for a mutex.
int mtx_lock(long number);

#ifdef LIBRARY

float select(long rank, long count, const float* values, long first, long step) {
  return values[(first + rank * step) % count];
}

int getline(char* line, int size, long mark) {
  line[0] = (char)mark;
  return size;
}

int fscanf(long first, long second) {
  return (int)(first + second);
}

int mtx_lock(long number) {
  return (int)number;
}

static int sleep_soundly(int nights) {
  return 8 * nights;
}

// The loader asks this which function is meant.
__attribute__((used)) static int (*choose_sleep(void))(int) {
  return sleep_soundly;
}
int sleep(int nights) __attribute__((ifunc("choose_sleep")));

#else

int main(void) {
  const float values[] = {0.5F, 1.5F, 2.5F};
  char line[2] = "";
  const int size = getline(line, 2, 'x');
  printf("%.1f %s %d %d %d %d\n", select(1, 3, values, 1, 1), line, size, sleep(2), fscanf(1, 2),
         mtx_lock(5));
  return 0;
}

#endif
