#pragma once

#include "tools/declare/tool.h"

namespace cordon::tools {

Tool read_file_tool();

}  // namespace cordon::tools
