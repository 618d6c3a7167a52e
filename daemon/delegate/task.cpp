#include "delegate/task.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace cordon::delegate {
namespace {

namespace json = boost::json;

constexpr auto status_names =
    std::to_array<std::string_view>({"queued", "running", "completed", "failed", "cancelled", "interrupted"});

/// The one list of what is stored. The names are the format's.
template <class AnyTask, class Visit>
void each_field(AnyTask& task, Visit visit) {
  visit("id", task.id);
  visit("caller", task.caller);
  visit("created", task.created);
  visit("title", task.title);
  visit("paths", task.options.paths);
  visit("verify_command", task.options.verify_command);
  visit("claim_id", task.options.claim_id);
  visit("isolate", task.options.isolate);
  visit("max_steps", task.options.max_steps);
  visit("max_seconds", task.options.max_seconds);
  visit("max_tokens", task.options.max_tokens);
  visit("run", task.run);
  visit("status", task.state.status);
  visit("stop_reason", task.state.reason);
  visit("stop_detail", task.state.detail);
  visit("summary", task.summary);
  visit("verification", task.verification);
  visit("verify_exit_code", task.verify_exit_code);
  visit("steps", task.steps);
  visit("prompt_tokens", task.prompt_tokens);
  visit("completion_tokens", task.completion_tokens);
  visit("tokens_are_estimated", task.tokens_are_estimated);
  visit("checkout", task.checkout);
  visit("has_worktree", task.has_worktree);
  visit("other_changes", task.other_changes);
  visit("is_watched", task.is_watched);
  visit("is_reverted", task.is_reverted);
}

template <class T>
json::value write_field(const T& field) {
  if constexpr (std::is_same_v<T, Status>) {
    return json::string(name_of(field));
  } else if constexpr (requires { field.has_value(); }) {
    return field ? write_field(*field) : json::value();
  } else if constexpr (std::is_constructible_v<json::value, T>) {
    return json::value(field);
  } else {
    return json::array(field.begin(), field.end());
  }
}

template <class T>
void read_field(const json::value& stored, T& field) {
  if constexpr (std::is_same_v<T, Status>) {
    const auto* name = std::ranges::find(status_names, std::string_view(stored.as_string()));
    if (name == status_names.end()) throw std::invalid_argument("no such status");
    field = static_cast<Status>(name - status_names.begin());
  } else if constexpr (requires { field.has_value(); }) {
    if (!stored.is_null()) read_field(stored, field.emplace());
  } else if constexpr (std::is_same_v<T, bool>) {
    field = stored.as_bool();
  } else if constexpr (std::is_same_v<T, int64_t>) {
    field = stored.as_int64();
  } else if constexpr (std::is_same_v<T, std::string>) {
    field = std::string_view(stored.as_string());
  } else {
    for (const json::value& item : stored.as_array())
      field.insert(field.end(), std::string(item.as_string()));
  }
}

}  // namespace

std::string_view name_of(Status status) {
  return status_names.at(static_cast<size_t>(status));
}

json::object stored_form(const Task& task) {
  json::object stored;
  each_field(task, [&](const char* name, const auto& field) { stored[name] = write_field(field); });
  return stored;
}

Task read_task(const json::value& stored) {
  Task task;
  each_field(task, [&](const char* name, auto& field) { read_field(stored.at(name), field); });
  return task;
}

json::array stored_form(const std::vector<ChangedFile>& files) {
  json::array stored;
  for (const ChangedFile& file : files)
    stored.push_back(
        json::object{{"path", file.path}, {"before", file.sha256_before}, {"after", file.sha256_after}});
  return stored;
}

std::vector<ChangedFile> read_changed_files(const json::value& stored) {
  std::vector<ChangedFile> files;
  for (const json::value& each : stored.as_array()) {
    ChangedFile& file = files.emplace_back();
    read_field(each.at("path"), file.path);
    read_field(each.at("before"), file.sha256_before);
    read_field(each.at("after"), file.sha256_after);
  }
  return files;
}

}  // namespace cordon::delegate
