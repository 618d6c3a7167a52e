#include "commands/cell/shim_bytes.h"

// The labels are global because arm64's linker gives local ones a single address, which leaves the shims
// empty.
asm(".section .rodata\n"
    ".globl cordon_git_shim, cordon_proxy_shim, cordon_shims_end\n"
    ".hidden cordon_git_shim, cordon_proxy_shim, cordon_shims_end\n"
    "cordon_git_shim: .incbin \"" CORDON_GIT_SHIM
    "\"\n"
    "cordon_proxy_shim: .incbin \"" CORDON_PROXY_SHIM
    "\"\n"
    "cordon_shims_end:\n"
    ".previous");

extern "C" const char cordon_git_shim[], cordon_proxy_shim[], cordon_shims_end[];

namespace cordon::cell {

std::string_view git_shim_bytes() {
  return {cordon_git_shim, cordon_proxy_shim};
}

std::string_view proxy_shim_bytes() {
  return {cordon_proxy_shim, cordon_shims_end};
}

}  // namespace cordon::cell
