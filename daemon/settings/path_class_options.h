#pragma once

#include "settings/settings.h"
#include "workspace/tree/path_classes.h"

namespace cordon::settings {

/// Compiles the globs of --allow-secret, --secret and --protect.
inline Result<tree::PathClasses::Options> path_class_options(const Settings& settings) {
  tree::PathClasses::Options options;
  options.exemptions = TRY(tree::compile_globs(settings.allow_secrets, "--allow-secret"));
  options.more_secrets = TRY(tree::compile_globs(settings.more_secrets, "--secret"));
  options.more_protected = TRY(tree::compile_globs(settings.more_protected, "--protect"));
  return options;
}

}  // namespace cordon::settings
