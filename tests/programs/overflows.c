// Reads past the end of a buffer, which a fortified program's checks must catch.
//
//   overflows read|recv|fread|fgets BYTES
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

int main(int argc, char** argv) {
  char small[4];
  int ends[2];
  if (argc != 3 || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) return 2;
  const int size = atoi(argv[2]);
  FILE* stream = fdopen(ends[0], "r");
  if (stream == NULL || write(ends[1], "0123456789\n", 11) != 11) return 2;
  if (strcmp(argv[1], "read") == 0) return read(ends[0], small, size) != size;
  if (strcmp(argv[1], "recv") == 0) return recv(ends[0], small, size, 0) != size;
  if (strcmp(argv[1], "fread") == 0) return fread(small, 1, size, stream) != (size_t)size;
  if (strcmp(argv[1], "fgets") == 0) return fgets(small, size, stream) == NULL;
  return 2;
}
