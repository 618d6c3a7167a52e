// The verbs of `cordon env`. Each changes the record as one revision that can be undone, publishes it, and
// gives what to tell the user.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "setup/edit/session.h"

namespace cordon::setup {

/// The registered workspace that is, or holds, `folder`. The error says how to register one.
Result<std::string> find_workspace(const Record& record, const std::string& folder);

Result<std::string> register_workspace(EditSession& session, const workspace::Workspace& workspace,
                                       bool is_private);
/// Its own rules and skills go with it.
Result<std::string> unregister_workspace(EditSession& session, const std::string& workspace);

/// `owner` is the one workspace that it is for, or empty for all.
Result<std::string> remember(EditSession& session, std::string_view text, const std::string& owner);
Result<std::string> add_skill(EditSession& session, const std::string& folder, const std::string& owner);

Result<std::string> forget(EditSession& session, int64_t id);
/// The workspace's own skill of that name, or else the personal one.
Result<std::string> remove_skill(EditSession& session, const std::string& name, const std::string& workspace);

Result<std::string> sync(EditSession& session);
Result<std::string> undo(EditSession& session);

}  // namespace cordon::setup
