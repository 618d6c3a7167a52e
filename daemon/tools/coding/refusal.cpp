#include "tools/coding/refusal.h"

#include <algorithm>

#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "permissions/answers.h"
#include "permissions/wording.h"

namespace cordon::tools {
namespace {

std::string names_in(const permissions::Record& record) {
  const std::vector<std::string_view> names = record.permission_names();
  return join(StringList(names.begin(), names.end()), " and ");
}

RequestState pending_state(const permissions::Record& record, std::string_view workspace) {
  RequestState state{.is_pending = true,
                     .id = record.id,
                     .approve_command = permissions::answer_command("approve", record.id, workspace)};
  if (permissions::wants_to_write(record)) state.approve_command += " --writable";
  for (const permissions::Right& right : record.request.rights) {
    if (state.path.empty()) state.path = right.path;
  }
  return state;
}

std::string how_to_go_on(const permissions::Record& record, const RequestState& state) {
  std::string text = fmt::format(
      "Ask them to run this in a terminal of their own, then make the same call again:\n{}\n"
      "With --session or --always added, they are not asked for the like again.",
      state.approve_command);
  if (!state.path.empty() && !permissions::wants_to_write(record))
    text += fmt::format(" That makes {} readable. To make it writable too, they add --writable.",
                        visible(state.path));
  return text;
}

}  // namespace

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

Failure pending_failure(const permissions::Record& record, NextAction call, std::string_view workspace) {
  const RequestState state = pending_state(record, workspace);
  Failure failure(
      Error{Code::permission_pending,
            fmt::format("Only the user can grant {} (request {}), and they have not answered yet. {}",
                        names_in(record), record.id, how_to_go_on(record, state))});
  failure.request = state;
  failure.next_action = std::move(call);
  return failure;
}

void name_request(Failure& refusal, const permissions::Record& record, std::string_view workspace) {
  RequestState state = pending_state(record, workspace);
  refusal.error.message =
      fmt::format("{} Request {} for that now waits for the user, unless you can do the work another way. {}",
                  refusal.missing.value().summary, record.id, how_to_go_on(record, state));
  // The refusal's own details have it.
  state.path.clear();
  refusal.request = std::move(state);
}

Failure denied_failure(const permissions::Record& record) {
  const std::string advice = record.note.empty() ? "Do without it, or ask them what they would like instead."
                                                 : "They say: " + to_valid_utf8(record.note);
  Failure failure(
      Error{Code::permission_denied, fmt::format("The user {} {} (request {}). {}", name_of(record.status),
                                                 names_in(record), record.id, advice)});
  failure.request = RequestState{.id = record.id, .note = to_valid_utf8(record.note)};
  return failure;
}

workspace::ReadCheck SecretCheck::for_named_file() {
  return [this](const std::string& resolved, int file) -> Result<> {
    Result<> checked = classes_.check_read(resolved, file);
    if (checked || checked.error().code != Code::permission_required) return checked;
    const auto granted =
        call_.engines.gate.authorize_call(subject_of(call_.tool, call_.arguments), call_.caller,
                                          {{.permission = policy::Permission::secret_files,
                                            .reason = checked.error().message,
                                            .file = resolved}});
    if (granted) return {};
    refused_ = refusal_failure(granted.error(), call_);
    return std::unexpected(granted.error().error);
  };
}

workspace::ReadCheck SecretCheck::for_other_files() const {
  return [this](const std::string& resolved, int file) { return classes_.check_read(resolved, file); };
}

}  // namespace cordon::tools
