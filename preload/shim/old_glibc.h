// Binds the shim to the oldest versions of glibc's functions, whichever glibc it is built with. In
// a container with an older one, a preload that needs a newer stops every program from starting.
// The build includes this in each of the shim's files.
#pragma once

#if defined(__x86_64__)
#define PW_OLDEST(name) asm(".symver " #name "," #name "@GLIBC_2.2.5")
asm(".symver pthread_attr_getaffinity_np,pthread_attr_getaffinity_np@GLIBC_2.3.4");
#elif defined(__aarch64__)
#define PW_OLDEST(name) asm(".symver " #name "," #name "@GLIBC_2.17")
PW_OLDEST(pthread_attr_getaffinity_np);
#endif

#ifdef PW_OLDEST
PW_OLDEST(dlclose);
PW_OLDEST(dlerror);
PW_OLDEST(dlopen);
PW_OLDEST(dlsym);
PW_OLDEST(dlvsym);
PW_OLDEST(pthread_getcpuclockid);
PW_OLDEST(pthread_key_create);
PW_OLDEST(pthread_once);
PW_OLDEST(pthread_setspecific);
#endif
