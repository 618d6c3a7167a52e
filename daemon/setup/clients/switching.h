// Setting a client's switches and putting them back. Only what Cordon changes goes on record, so a setting
// that the user had before, or has changed since, outlives an uninstall.

#pragma once

#include "setup/clients/client_files.h"

namespace cordon::setup {

/// Sets those that the target asks for, and puts back the others. Gives whether a file changes.
Result<bool> set_switches(const ClientFiles& files);

/// Puts back all that are on record. Gives whether a file changes.
Result<bool> reset_switches(const ClientFiles& files);

/// Puts on record the switches that another installation set. Those that turn tools off count only if every
/// one of them is set, since the user may have set a few.
void adopt_switches(const ClientFiles& files);

}  // namespace cordon::setup
