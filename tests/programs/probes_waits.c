// Prints whether a weak symbol and dlsym find a wait that every glibc has, and two that came
// in 2.30.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>

#define PROBE(name) name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL

extern int sem_timedwait(void) __attribute__((weak));
extern int sem_clockwait(void) __attribute__((weak));
extern int pthread_cond_clockwait(void) __attribute__((weak));

int main(void) {
  printf("%d %d, %d %d, %d %d\n", PROBE(sem_timedwait), PROBE(sem_clockwait),
         PROBE(pthread_cond_clockwait));
}
