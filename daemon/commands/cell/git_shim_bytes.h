#pragma once

#include <string_view>

namespace cordon::cell {

std::string_view git_shim_bytes();

}  // namespace cordon::cell
