add_folder(
  FILES noise.h what_if
  USES analyzer/waits)
