#include "tests/sampling/fake/dispatch.h"

#ifdef __x86_64__
// clang-format off
#define FAKE_DRIVER_FUNCTION(name)                                              \
  __asm__(".pushsection .data\n"                                                \
          ".balign 8\n"                                                         \
          "1: .quad body_of_" FAKE_QUOTE(name) "\n"                             \
          ".popsection\n"                                                       \
          ".pushsection .text\n"                                                \
          ".globl " FAKE_QUOTE(name) "\n"                                       \
          ".type " FAKE_QUOTE(name) ", @function\n"                             \
          FAKE_QUOTE(name) ": jmp *1b(%rip)\n"                                  \
          ".size " FAKE_QUOTE(name) ", . - " FAKE_QUOTE(name) "\n"              \
          ".popsection");
// clang-format on
#include "driver_functions.inc"
#undef FAKE_DRIVER_FUNCTION
#endif
