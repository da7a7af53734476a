// Wrappers for variadic functions, whose arguments C++ cannot pass on. An entry in assembly asks
// which function to run, and jumps there with the caller's registers and stack as they were. It
// takes about 200 bytes of stack until then. Other processors get no such wrappers.
#pragma once

#if defined(__x86_64__)
#define PW_JUMP_TO_CHOSEN(chooser) \
  "endbr64\n lea " chooser "(%rip), %r11\n jmp perfwrap_jump_to_chosen\n"
#elif defined(__aarch64__)
// `hint 34` is `bti c`, which older assemblers do not know.
#define PW_JUMP_TO_CHOSEN(chooser) "hint 34\n adr x16, " chooser "\n b perfwrap_jump_to_chosen\n"
#endif

// Exports `symbol`, which goes on to the function that `chooser` returns. That is a C function, and
// gets the call's first argument.
#if defined(PW_JUMP_TO_CHOSEN)
#define PW_VARIADIC(symbol, chooser)                                                               \
  asm(".pushsection .text\n .p2align 4\n .globl " symbol "\n .type " symbol ", %function\n" symbol \
      ":\n .cfi_startproc\n" PW_JUMP_TO_CHOSEN(chooser) ".cfi_endproc\n .size " symbol             \
                                                        ", . - " symbol "\n .popsection")
#define PW_VARIADIC_VERSION(name, minor, chooser)   \
  PW_VARIADIC("perfwrap_versioned_" name, chooser); \
  asm(".symver perfwrap_versioned_" name ", " name "@GLIBC_2." #minor)
#else
#define PW_VARIADIC(symbol, chooser) static_assert(true)
#define PW_VARIADIC_VERSION(name, minor, chooser) static_assert(true)
#endif
