#pragma once

#include <boost/json/object.hpp>

#include "commands/layers/quarantine/held.h"
#include "permissions/request.h"

namespace cordon::cli {

/// A request or a grant, as `--json` prints it.
boost::json::object record_json(const permissions::Record& record);
boost::json::object held_json(const quarantine::HeldItem& item);

}  // namespace cordon::cli
