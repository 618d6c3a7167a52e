// What waits for the person: requests for permissions, and held changes.

#pragma once

#include <string>
#include <variant>
#include <vector>

#include "commands/layers/quarantine/held.h"
#include "permissions/request.h"
#include "workspace/root/workspace.h"

namespace cordon::overview {

/// Its texts are safe for a terminal.
struct Waiting {
  std::string id;
  /// One line each: what it is, and what a yes would allow.
  std::string headline;
  std::string consequence;
  std::variant<permissions::Record, quarantine::HeldItem> source;

  bool is_held() const { return source.index() == 1; }
};

struct Decisions {
  /// The requests, and then the held changes, each with the oldest first.
  std::vector<Waiting> waiting;
  std::vector<permissions::Record> grants;
};

Result<Decisions> list_decisions(const workspace::Workspace& workspace);

/// All that the person needs in order to decide, as lines, less its `consequence`.
std::string details_of(const Waiting& waiting, const workspace::Workspace& workspace);

/// Answers it as it was shown, and says what became of it. A no discards a held change, and any yes puts it
/// back.
Result<std::string> answer(const workspace::Workspace& workspace, const Waiting& shown,
                           permissions::Decision decision);

}  // namespace cordon::overview
