#include "server/setup.h"

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "audit/identity.h"
#include "sandbox/proxy/secrets.h"
#include "settings/load.h"
#include "settings/user.h"
#include "tools/declare/tool.h"

namespace cordon::server {
namespace {

Result<audit::Identity> identify_runtime(const cell::Programs& programs) {
  return audit::identify({{"cordon-image", programs.image_decoder.get()},
                          {"cordon-proxy", programs.proxy.get()},
                          {"cordon-sandbox", programs.sandbox.get()}});
}

}  // namespace

Result<std::string> identity_json() {
  const audit::Identity identity = TRY(identify_runtime(cell::Programs::open()));
  boost::json::object programs;
  for (const auto& [name, digest] : identity.programs) programs[name] = digest;
  return boost::json::serialize(boost::json::object{{"name", tools::server_name},
                                                    {"version", CORDON_VERSION},
                                                    {"runtime_sha256", identity.digest},
                                                    {"programs", std::move(programs)}}) +
         "\n";
}

Result<> check_required_digest(const settings::Settings& settings, const cell::Programs& programs) {
  if (settings.required_digest.empty()) return {};
  const audit::Identity identity = TRY(identify_runtime(programs));
  if (identity.digest == settings.required_digest) return {};
  return fail(Code::permission_denied,
              "This is not the build that require-digest names.\n  required: {}\n  found:    {}\n"
              "If you upgraded or rebuilt Cordon, take the new digest from `cordon --identity-json`.",
              settings.required_digest, identity.digest);
}

Result<Setup> set_up(const settings::Values& flags) {
  const workspace::UserFolders caller = TRY(settings::find_user_folders());
  settings::Settings settings = TRY(settings::load_settings(flags, caller));
  log::set_level(settings.log_level);
  cell::Programs programs = cell::Programs::open();
  TRY(check_required_digest(settings, programs));

  TRY(settings::become_workspace_owner(settings.workspace));
  workspace::UserFolders owner = TRY(settings::find_user_folders());
  // A file that is damaged is reported to the commands that would use it.
  const auto credentials = proxy::read_credentials(proxy::credentials_file(owner.config));
  Fd withheld;
  if (credentials) TRY(proxy::withhold_variables(*credentials, withheld));
  workspace::Workspace workspace = TRY(workspace::Workspace::open(settings.workspace, std::move(owner)));
  return Setup{std::move(settings), std::move(programs), std::move(workspace), std::move(withheld)};
}

}  // namespace cordon::server
