#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "permissions/request.h"
#include "tools/declare/engines.h"
#include "tools/declare/outcome.h"

namespace cordon::tools {

/// The requests on which a call that failed with PERMISSION_REQUIRED or PERMISSION_PENDING depends, made
/// where they do not exist yet. Empty for any other failure, and where asking a person would not help.
Result<std::vector<permissions::Record>> requests_behind(const Failure& failure, const NextAction& call,
                                                         Engines& engines);

/// The failure of a `call` that waits for these requests, of which there is at least one.
Failure pending_failure(std::span<const permissions::Record> records, NextAction call,
                        std::string_view workspace);

/// For a request that the person denied, or a grant that they revoked.
Failure denied_failure(const permissions::Record& record);

}  // namespace cordon::tools
