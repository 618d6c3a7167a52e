#pragma once

#include "tools/declare/tool.h"

namespace cordon::tools {

Tool read_output_tool();

}  // namespace cordon::tools
