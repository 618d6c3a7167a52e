// Between what a call needs and what a grant gives: which rights to ask for, and which calls they cover.

#pragma once

#include <vector>

#include "permissions/approved_command.h"
#include "permissions/request.h"
#include "policy/judge.h"

namespace cordon::permissions {

/// The rights that meet these needs, each narrowed as far as makes sense. `verdict` is null unless it is a
/// command.
std::vector<Right> rights_for(const std::vector<policy::Need>& needs, const policy::Verdict* verdict);

/// Whether a right that lasts is for this command, or with null for a file tool.
bool applies_to(const Right& right, const policy::Verdict* verdict);

/// These two take grants that apply to the call.
void add_grants(Allowance& allowance, const std::vector<Record>& grants);
bool meet(const std::vector<Record>& grants, const policy::Need& need);

bool meet(const policy::Permissions& standing, const policy::Need& need);

Request request_for(const RemoteWrite& write);
/// Whether a grant of `remote_write` covers what `line` does.
bool allows(const Record& grant, const policy::RemoteAction& action, std::string_view line);

/// Whether the grant gives all that `wanted` asks for.
bool covers(const Record& grant, const Right& wanted, Scope scope);

}  // namespace cordon::permissions
