// The programs of sandbox/git_shim/ and sandbox/proxy/shim/, as bytes.

#pragma once

#include <string_view>

namespace cordon::cell {

std::string_view git_shim_bytes();
std::string_view proxy_shim_bytes();

}  // namespace cordon::cell
