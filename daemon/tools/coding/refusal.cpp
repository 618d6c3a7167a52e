#include "tools/coding/refusal.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "base/text.h"

namespace cordon::tools {

permissions::Subject subject_of(std::string_view tool_name, const boost::json::object& arguments) {
  if (tool_name == "apply_patch" && arguments.contains("patch") && !arguments.contains("edits") &&
      !arguments.contains("encoding"))
    return permissions::Subject::of_patch(arguments.at("patch").as_string());
  permissions::Subject subject{.tool = std::string(tool_name)};
  for (const auto& [name, value] : arguments) {
    subject.parts.push_back(
        {name, value.is_string() ? std::string(value.get_string()) : boost::json::serialize(value)});
  }
  std::ranges::sort(subject.parts, {}, &permissions::Subject::Part::name);
  return subject;
}

NextAction request_action(NextAction refused, policy::Permission permission, std::string_view reason) {
  NextAction request{
      "request_permissions",
      {{"tool_name", refused.tool}, {"permission", policy::name_of(permission)}, {"reason", reason}}};
  return std::move(request).with("arguments", std::move(refused.arguments));
}

Failure refusal_failure(permissions::Refusal refusal, const Call& call) {
  Failure failure(std::move(refusal.error));
  failure.missing = std::move(refusal.missing);
  if (!failure.missing || !failure.missing->can_be_granted) return failure;
  const policy::Need& first = failure.missing->needs.front();
  failure.next_action = request_action(call.again(), first.permission, first.reason);
  if (!first.path.empty()) failure.next_action->arguments["path"] = first.path;
  return failure;
}

Failure pending_failure(std::span<const permissions::Record> records, NextAction call,
                        std::string_view workspace) {
  StringList waiting;
  StringList commands;
  std::string notes;
  for (const permissions::Record& record : records) {
    waiting.push_back(fmt::format("{} (request {})", policy::name_of(record.request.permission), record.id));
    commands.push_back(permissions::answer_command("approve", record.id, workspace));
    if (record.request.path.empty()) continue;
    notes += fmt::format("\nThat makes {} readable. To make it writable too, they add --writable.",
                         visible(record.request.path));
  }
  const std::string approve = join(commands, " && ");
  Failure failure(
      Error{Code::permission_pending,
            fmt::format("Only the user can grant {}, and they have not answered yet. Ask them to run this in "
                        "a terminal of their own, then make the same call again:\n{}{}",
                        join(waiting, " and "), approve, notes)});
  const permissions::Record& first = records.front();
  failure.request = RequestState{
      .is_pending = true, .id = first.id, .approve_command = approve, .path = first.request.path};
  failure.next_action = std::move(call);
  return failure;
}

Failure denied_failure(const permissions::Record& record) {
  Failure failure(Error{
      Code::permission_denied,
      fmt::format("The user {} {} (request {}). Do without it, or ask them what they would like instead.",
                  name_of(record.status), policy::name_of(record.request.permission), record.id)});
  failure.request = RequestState{.id = record.id};
  return failure;
}

workspace::ReadCheck SecretCheck::for_named_file() {
  return [this](const std::string& resolved, int file) -> Result<> {
    Result<> checked = classes_.check_read(resolved, file);
    if (checked || checked.error().code != Code::permission_required) return checked;
    const auto granted =
        call_.engines.gate.authorize_call(subject_of(call_.tool, call_.arguments),
                                          {{policy::Permission::secret_files, checked.error().message}});
    if (granted) return {};
    refused_ = refusal_failure(granted.error(), call_);
    return std::unexpected(granted.error().error);
  };
}

workspace::ReadCheck SecretCheck::for_other_files() const {
  return [this](const std::string& resolved, int file) { return classes_.check_read(resolved, file); };
}

}  // namespace cordon::tools
