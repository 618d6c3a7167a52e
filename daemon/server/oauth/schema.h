// The stored format of OAuth clients and grants.

#pragma once

#include <string>

#include "base/state/database.h"

namespace cordon::oauth {

/// The workspace's OAuth clients and grants. Of every secret it holds only the SHA-256.
state::Database open_database(const std::string& state_folder);

}  // namespace cordon::oauth
