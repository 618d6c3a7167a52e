#include "tools/coding/refusal.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

namespace cordon::tools {

permissions::Subject subject_of(std::string_view tool_name, const boost::json::object& arguments) {
  if (tool_name == "apply_patch") return permissions::Subject::of_patch(arguments.at("patch").as_string());
  permissions::Subject subject{.tool = std::string(tool_name)};
  for (const auto& [name, value] : arguments) {
    subject.parts.push_back(
        {name, value.is_string() ? std::string(value.get_string()) : boost::json::serialize(value)});
  }
  std::ranges::sort(subject.parts, {}, &permissions::Subject::Part::name);
  return subject;
}

Failure refusal_failure(const permissions::Refusal& refusal, std::string_view tool_name,
                        const boost::json::object& arguments) {
  Failure failure(refusal.error);
  if (refusal.missing.empty()) return failure;

  boost::json::array names;
  boost::json::array missing;
  policy::Permissions named;
  for (const permissions::Lack& lack : refusal.missing) {
    if (named.insert(lack.permission).second) names.emplace_back(policy::name_of(lack.permission));
    boost::json::object item{{"permission", policy::name_of(lack.permission)}, {"reason", lack.reason}};
    if (lack.permission == policy::Permission::filesystem_escape && !lack.path.empty())
      item["path"] = lack.path;
    missing.push_back(std::move(item));
  }
  const permissions::Lack& first = refusal.missing.front();
  failure.details["permission"] = policy::name_of(first.permission);
  failure.details["permissions"] = std::move(names);
  failure.details["missing"] = std::move(missing);

  boost::json::object request{{"tool_name", tool_name},
                              {"permission", policy::name_of(first.permission)},
                              {"reason", first.reason},
                              {"arguments", arguments}};
  if (!first.path.empty()) {
    failure.details["path"] = first.path;
    request["path"] = first.path;
  }
  if (refusal.can_be_granted) failure.next_action = NextAction{"request_permissions", std::move(request)};
  return failure;
}

}  // namespace cordon::tools
