#include "server/witness.h"

#include <algorithm>
#include <array>

#include "activity/redact.h"
#include "audit/log.h"
#include "base/text.h"
#include "commands/cell/variables.h"
#include "tools/coding/patch_tools.h"

namespace cordon::server {
namespace {

/// The arguments that say what a call is about. No other is ever logged.
constexpr auto subject_arguments =
    std::to_array<std::string_view>({"cmd", "query", "rev", "ref", "glob", "patterns", "permission", "path",
                                     "paths", "files", "trees", "edits", "names", "command_id", "task_id"});
constexpr auto patch_headers = std::to_array<std::string_view>(
    {"*** Update File: ", "*** Add File: ", "*** Delete File: ", "diff --git a/"});
constexpr size_t max_subject_parts = 8;
constexpr size_t max_remembered_clients = 16;

void add_subject_parts(const boost::json::value& value, std::vector<std::string>& parts) {
  if (parts.size() >= max_subject_parts) return;
  if (const auto* items = value.if_array()) {
    for (const boost::json::value& item : *items) add_subject_parts(item, parts);
  } else if (const auto* edit = value.if_object()) {
    if (const auto* path = edit->if_contains("path")) add_subject_parts(*path, parts);
  } else if (value.is_string() && value != "" && value != ".") {
    parts.emplace_back(value.get_string().subview(0, activity::max_examined_bytes));
  }
}

/// A patch that is refused has no report, so its first few headers say what it was for.
void add_patched_files(std::string_view patch, std::vector<std::string>& parts) {
  for (const std::string_view line : split(patch.substr(0, activity::max_examined_bytes), '\n')) {
    for (const std::string_view header : patch_headers) {
      if (line.starts_with(header) && parts.size() < max_subject_parts)
        parts.emplace_back(trim(line.substr(header.size(), line.rfind(" b/") - header.size())));
    }
  }
}

/// The daemon's own, and those that it passes to commands.
std::vector<std::string> known_secrets(const settings::Settings& settings) {
  std::vector<std::string> secrets{settings.auth_token, settings.metrics_token, settings.oauth.password,
                                   settings.oauth.client_secret, settings.model.api_key};
  for (const auto& [name, value] : cell::operator_variables(cell::host_variables(), settings.environment)) {
    if (cell::looks_secret(name, value)) secrets.push_back(value);
  }
  return secrets;
}

void add_reasons(const tools::Failure& failure, activity::Event& event) {
  audit::Ending ending = audit::ending_of(&failure.error, "");
  event.outcome = failure.error.code == Code::permission_pending ? "asked" : ending.outcome;
  event.reasons.push_back(std::move(ending.error_code));
  if (!failure.missing) return;
  for (const policy::Need& need : failure.missing->needs) {
    const std::string_view name = policy::name_of(need.permission);
    if (std::ranges::count(event.reasons, name) == 0) event.reasons.emplace_back(name);
  }
}

void add_patch(const history::Report& report, activity::Event& event) {
  history::Outline outline;
  for (const history::FileReport& file : report.files) outline.add({file.path, file.operation});
  if (const auto id = parse_integer<int64_t>(report.id)) {
    event.history_ids.push_back(*id);
    event.changed = history::outline_text(outline);
  }
}

}  // namespace

Witness::Witness(const Setup& setup, std::string daemon)
    : log_(setup.workspace.state_folder(), std::move(daemon), known_secrets(setup.settings)) {}

void Witness::note_client(const std::string& name, const std::string& caller, bool is_call) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(clients_, [&](const control::Client& client) {
    return client.name == name && client.caller == caller;
  });
  if (known != clients_.end()) {
    std::rotate(clients_.begin(), known, known + 1);
  } else {
    clients_.insert(clients_.begin(), {name, caller});
    clients_.resize(std::min(clients_.size(), max_remembered_clients));
  }
  clients_.front().calls += is_call ? 1 : 0;
  clients_.front().last_seen_ms = activity::unix_milliseconds_now();
}

std::vector<control::Client> Witness::clients() const {
  const std::scoped_lock lock(mutex_);
  return clients_;
}

void Witness::OpenCall::take_subject(const boost::json::object& arguments) {
  std::vector<std::string> parts;
  for (const std::string_view name : subject_arguments) {
    if (const auto* value = arguments.if_contains(name)) add_subject_parts(*value, parts);
  }
  if (const auto* patch = arguments.if_contains("patch"); patch != nullptr && patch->is_string())
    add_patched_files(patch->get_string(), parts);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  event.subject = utf8_prefix(join(parts, " "), activity::max_examined_bytes + 4);

  if (const auto* env = arguments.if_contains("env"); env != nullptr && env->is_object()) {
    for (const auto& [name, value] : env->get_object()) {
      if (value.is_string() && cell::looks_secret(name, value.get_string()))
        secrets.emplace_back(value.get_string());
    }
  }
  const auto* typed = arguments.if_contains("chars");
  is_news = event.tool != "exec_command" && event.tool != "read_output" && event.tool != "get_task" &&
            (event.tool != "write_stdin" || (typed != nullptr && *typed != ""));
}

Witness::OpenCall Witness::begin(const protocol::ToolCall& call) {
  note_client(call.client.name, call.caller, !call.answer);
  return {{.time_ms = activity::unix_milliseconds_now(), .caller = call.caller, .tool = call.name}};
}

void Witness::count(const OpenCall& call) {
  const activity::Event& event = call.event;
  metrics_.count_call(event.tool, event.outcome, std::chrono::steady_clock::now() - call.arrival);
  // The reasons are the error's code, and then the permissions that were lacking.
  if (event.outcome == "refused")
    metrics_.count_refusal(event.reasons.at(0), event.reasons.size() > 1 ? event.reasons[1] : "");
}

void Witness::end(OpenCall call, const tools::Outcome<>& outcome, bool is_cancelled) {
  call.event.outcome = is_cancelled ? "cancelled" : "ok";
  if (!outcome) add_reasons(outcome.error(), call.event);
  count(call);
  if (outcome && !call.is_news) return;
  if (const auto* patch = outcome ? outcome->get_if<tools::PatchResult>() : nullptr)
    add_patch(patch->report, call.event);
  log_.add(std::move(call.event), std::move(call.secrets));
}

void Witness::end_with_question(OpenCall call) {
  call.event.outcome = "asked";
  count(call);
  log_.add(std::move(call.event), std::move(call.secrets));
}

void Witness::started(const std::string& id, const permissions::Command& command) {
  OpenCall call{{.time_ms = activity::unix_milliseconds_now(),
                 .caller = command.caller,
                 .tool = "exec_command",
                 .subject = command.cmd.substr(0, activity::max_examined_bytes),
                 .outcome = "running",
                 .command_id = id}};
  for (const auto& [name, value] : command.env) {
    if (cell::looks_secret(name, value)) call.secrets.push_back(value);
  }
  log_.add(call.event, call.secrets);
  const std::scoped_lock lock(mutex_);
  running_.emplace(id, std::move(call));
}

void Witness::ended(const std::string& id, const commands::Summary& summary) {
  std::unique_lock lock(mutex_);
  auto found = running_.extract(id);
  lock.unlock();
  if (!found) return;
  activity::Event& event = found.mapped().event;
  using commands::Status;
  event.outcome = summary.status == Status::exited    ? "exited"
                  : summary.status == Status::timeout ? "timeout"
                                                      : "terminated";
  if (summary.exit.signal == 0) event.exit_code = summary.exit.code;
  if (summary.exit.signal != 0) event.signal = summary.exit.signal;
  event.duration_ms = summary.elapsed_ms;
  const std::string_view by_status = event.exit_code == 0 ? "succeeded" : "failed";
  metrics_.count_command(summary.status == Status::exited ? by_status : event.outcome,
                         std::chrono::milliseconds(summary.elapsed_ms));
  event.reasons.assign(summary.diagnostic_codes.begin(), summary.diagnostic_codes.end());
  event.history_ids = summary.changes.entries;
  if (!event.history_ids.empty()) event.changed = history::outline_text(summary.changes.outline);
  log_.add(std::move(event), std::move(found.mapped().secrets));
}

}  // namespace cordon::server
