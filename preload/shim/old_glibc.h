// Binds the shim to the oldest versions of glibc's functions, whichever glibc it is built with. In
// a container with an older one, a preload that needs a newer stops every program from starting.
// The build includes this in each of the shim's files.
#pragma once

#define PW_OLDEST(name) asm(".symver " #name "," #name "@" PW_OLDEST_VERSION)

#if defined(__x86_64__)
#define PW_OLDEST_VERSION "GLIBC_2.2.5"
asm(".symver pthread_attr_getaffinity_np,pthread_attr_getaffinity_np@GLIBC_2.3.4");
#else
#define PW_OLDEST_VERSION "GLIBC_2.17"  // the first for AArch64 and little-endian POWER
PW_OLDEST(pthread_attr_getaffinity_np);
#endif

PW_OLDEST(dlclose);
PW_OLDEST(dlerror);
PW_OLDEST(dlopen);
PW_OLDEST(dlvsym);
PW_OLDEST(memcpy);
PW_OLDEST(pthread_getcpuclockid);
PW_OLDEST(pthread_key_create);
PW_OLDEST(pthread_once);
PW_OLDEST(pthread_setspecific);
