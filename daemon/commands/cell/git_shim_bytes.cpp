// The program of sandbox/git_shim/, as bytes.

#include "commands/cell/git_shim_bytes.h"

asm(".section .rodata\n"
    ".hidden cordon_git_shim_start, cordon_git_shim_end\n"
    "cordon_git_shim_start: .incbin \"" CORDON_GIT_SHIM
    "\"\n"
    "cordon_git_shim_end:\n"
    ".previous");

extern "C" const char cordon_git_shim_start[], cordon_git_shim_end[];

namespace cordon::cell {

std::string_view git_shim_bytes() {
  return {cordon_git_shim_start, cordon_git_shim_end};
}

}  // namespace cordon::cell
