#pragma once

#include <string>

#include "setup/clients/record.h"

// Workspaces that are no longer where they were.
namespace cordon::setup {

bool is_gone(const std::string& workspace);

void note_identities(Record& record);
/// If `folder` or one above it is a workspace that was renamed or moved within its file system, gives the
/// record its new path.
void follow_move(Record& record, const std::string& folder);

}  // namespace cordon::setup
