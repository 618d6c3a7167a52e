#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "setup/clients/desk.h"

// The verbs of `cordon env`. Each changes the record, publishes it, and gives what to tell the user.
namespace cordon::setup {

/// The registered workspace that is, or holds, `folder`. The error says how to register one.
Result<std::string> find_workspace(const Record& record, const std::string& folder);

Result<std::string> register_workspace(Desk& desk, const workspace::Workspace& workspace, bool is_private);
/// Its own rules and skills go with it.
Result<std::string> unregister_workspace(Desk& desk, const std::string& workspace);

/// `owner` is the one workspace that it is for, or empty for all.
Result<std::string> remember(Desk& desk, std::string_view text, const std::string& owner);
Result<std::string> add_skill(Desk& desk, const std::string& folder, const std::string& owner);

Result<std::string> forget(Desk& desk, int64_t id);
/// The workspace's own skill of that name, or else the personal one.
Result<std::string> remove_skill(Desk& desk, const std::string& name, const std::string& workspace);

Result<std::string> sync(Desk& desk);
Result<std::string> undo(Desk& desk);

}  // namespace cordon::setup
