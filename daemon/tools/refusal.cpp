#include "tools/refusal.h"

namespace cordon::tools {

Failure refusal_failure(const permissions::Refusal& refusal, std::string_view tool_name,
                        const boost::json::object& arguments) {
  Failure failure(refusal.error);
  if (refusal.missing.empty()) return failure;

  boost::json::array names;
  policy::Permissions named;
  for (const permissions::Lack& lack : refusal.missing) {
    if (named.insert(lack.permission).second) names.emplace_back(policy::name_of(lack.permission));
  }
  const permissions::Lack& first = refusal.missing.front();
  failure.details["permission"] = policy::name_of(first.permission);
  failure.details["permissions"] = std::move(names);

  boost::json::object request{{"tool_name", tool_name},
                              {"permission", policy::name_of(first.permission)},
                              {"reason", first.reason},
                              {"arguments", arguments}};
  if (!first.path.empty()) {
    failure.details["path"] = first.path;
    request["path"] = first.path;
  }
  failure.next_action = NextAction{"request_permissions", std::move(request)};
  return failure;
}

}  // namespace cordon::tools
