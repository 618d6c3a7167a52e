// Giving up capabilities, and every way to regain them.

#pragma once

#include "base/error.h"

namespace cordon::sandbox {

/// Once, in the helper: no program that it or its descendants execute can gain a privilege, not by a setuid
/// bit, a file capability or being root. The capabilities that the helper has stay.
Result<> forbid_new_privileges();

/// A second defence of the same kind. It needs CAP_SETPCAP, which the helper has only in a user namespace.
Result<> empty_bounding_set();

/// Drops every capability, and confirms that they are gone.
Result<> drop_capabilities();

/// Commands run as the same user. This keeps them from tracing the caller or opening its descriptors.
Result<> become_untraceable();

}  // namespace cordon::sandbox
