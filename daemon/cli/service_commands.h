#pragma once

#include "base/error.h"
#include "server/setup.h"
#include "settings/config_file.h"

namespace cordon::cli {

struct ServiceCommand {
  /// install
  bool new_token = false;
  /// status
  bool all = false;
};

Result<int> run_service_install(const server::Setup& setup, const settings::Values& flags,
                                const ServiceCommand& command, bool json);

// These two read no configuration and open no workspace, so they work when either is broken or gone.
Result<int> run_service_uninstall(const settings::Values& flags, bool json);
/// The exit status is 0 only if every service that it shows is ready for clients.
Result<int> run_service_status(const settings::Values& flags, const ServiceCommand& command, bool json);

}  // namespace cordon::cli
