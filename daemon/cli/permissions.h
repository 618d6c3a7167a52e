#pragma once

#include <boost/json/object.hpp>

#include "permissions/request.h"

namespace cordon::cli {

/// A request or a grant, as `--json` prints it.
boost::json::object record_json(const permissions::Record& record);

}  // namespace cordon::cli
