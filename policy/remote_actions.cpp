#include "policy/remote_actions.h"

#include <fmt/core.h>

#include "base/text.h"

namespace cordon::policy {
namespace {

std::string describe_ref(const RemoteAction& action) {
  constexpr std::string_view tag_prefix = "refs/tags/";
  const std::string_view ref = action.item;
  if (ref.starts_with(tag_prefix)) return fmt::format("the tag {}", ref.substr(tag_prefix.size()));
  if (!ref.starts_with(branch_prefix)) return action.item;
  const std::string_view branch = ref.substr(branch_prefix.size());
  if (action.is_pattern) return fmt::format("branches named {}, but never the default,", branch);
  return fmt::format("the {}branch {}", action.is_default_branch ? "DEFAULT " : "", branch);
}

}  // namespace

bool matches_pattern(std::string_view pattern, std::string_view text) {
  const std::vector<std::string_view> parts = split(pattern, '*');
  if (parts.size() == 1) return pattern == text;
  if (!text.starts_with(parts.front())) return false;
  text.remove_prefix(parts.front().size());
  for (size_t i = 1; i + 1 < parts.size(); ++i) {
    const size_t at = text.find(parts[i]);
    if (at == std::string_view::npos) return false;
    text.remove_prefix(at + parts[i].size());
  }
  return text.ends_with(parts.back());
}

std::string describe(const RemoteAction& action) {
  using enum RemoteAction::Kind;
  switch (action.kind) {
    case request:
      return fmt::format("send {} {}{}{}", action.method, action.place, action.item,
                         action.operation.empty() ? "" : " (" + action.operation + ")");
    case ssh_login:
      return "read " + action.place + " through ssh";
    case push:
      return fmt::format("push {} to {}", describe_ref(action), action.place);
    case force:
      return fmt::format("{} {} to {}", action.is_unproven ? "push, perhaps by FORCE," : "FORCE-push",
                         describe_ref(action), action.place);
    case remove:
      return fmt::format("DELETE {} from {}", describe_ref(action), action.place);
    case push_option:
      return fmt::format("push with the option {} to {}", action.item, action.place);
  }
  return "";
}

RemoteAction lasting_form(RemoteAction action, const std::optional<std::string>& pattern) {
  if (action.operation != unclear_operation) action.change.clear();
  action.is_unproven = false;
  const bool is_branch =
      action.kind != RemoteAction::Kind::push_option && action.item.starts_with(branch_prefix);
  if (pattern && (action.kind == RemoteAction::Kind::request || (is_branch && !action.is_default_branch))) {
    action.item = (is_branch ? std::string(branch_prefix) : "") + *pattern;
    action.is_pattern = true;
  } else if (is_branch && !action.is_pattern && !action.is_default_branch &&
             action.kind == RemoteAction::Kind::push && action.item.rfind('/') >= branch_prefix.size()) {
    action.item.replace(action.item.rfind('/') + 1, std::string::npos, "*");
    action.is_pattern = true;
  }
  return action;
}

bool covers(const RemoteAction& granted, const RemoteAction& action) {
  using enum RemoteAction::Kind;
  if (granted.kind != action.kind && (granted.kind != force || action.kind != push)) return false;
  if (granted.place != action.place || granted.method != action.method ||
      granted.operation != action.operation)
    return false;
  if (action.operation == unclear_operation && (action.change.empty() || granted.change != action.change))
    return false;
  if (action.is_default_branch && !granted.is_default_branch) return false;
  return granted.is_pattern ? matches_pattern(granted.item, action.item) : granted.item == action.item;
}

bool comes_in_series(const RemoteAction& action) {
  return action.kind == RemoteAction::Kind::ssh_login || action.operation == lfs_upload;
}

}  // namespace cordon::policy
