#include "server/consent.h"

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/cell/confinement.h"
#include "permissions/answers.h"
#include "permissions/gate.h"
#include "permissions/terminal_approvals.h"
#include "permissions/wording.h"
#include "settings/settings.h"
#include "tools/coding/command_result.h"
#include "tools/coding/refusal.h"

namespace cordon::server {
namespace {

namespace json = boost::json;
using permissions::Record;
using permissions::Status;

/// A client might cut a longer prompt short, and the person would approve what they have not seen.
constexpr size_t max_prompt_bytes = 16 * kib;

using Choice = permissions::Decision::Answer;

constexpr auto choice_names = std::to_array<std::pair<Choice, std::string_view>>({
    {Choice::as_asked, "Allow once"},
    {Choice::session, "Allow for this session"},
    {Choice::always, "Always allow in this project"},
    {Choice::no, "Deny"},
});
/// In place of the first, where the agent has asked for every call.
constexpr std::string_view as_asked_name = "Allow as asked";

/// Some clients draw only the first three lines.
std::string prompt_for(const Record& record, const std::string& workspace) {
  std::string lines = fmt::format("{}\n{}\n", headline(record), gain_of(record));
  if (record.request.scope == permissions::Scope::once)
    lines += fmt::format("For the session, or always, it would get {}.\n", reach_of(record));
  lines += fmt::format("\nworkspace {}\n{}", visible(workspace), describe(record));
  // Indented, so that a client that renders Markdown shows it as it is.
  std::string text;
  for (const std::string_view line : split(lines, '\n'))
    text += line.empty() ? "\n" : fmt::format("    {}\n", line);
  return text.append(permissions::shared_grant_notice);
}

/// The choice has no default, since some clients accept by themselves a form that needs no input.
json::object consent_form(const Record& record) {
  const permissions::Request& request = record.request;
  json::array choices;
  for (const auto& [choice, name] : choice_names) {
    if (choice == Choice::as_asked && request.lasts_with_client) continue;
    const bool is_first = choice == Choice::always && guards_nothing(record);
    choices.emplace(
        is_first ? choices.begin() : choices.end(),
        choice == Choice::as_asked && request.scope != permissions::Scope::once ? as_asked_name : name);
  }
  json::object form{{"type", "object"}};
  json::object& properties = form["properties"].emplace_object();
  properties["decision"] =
      json::object{{"type", "string"}, {"title", "Your decision"}, {"enum", std::move(choices)}};
  if (record.has_path() && !wants_to_write(record))
    properties["writable"] =
        json::object{{"type", "boolean"}, {"title", "Let it write there too"}, {"default", false}};
  properties["note"] = json::object{{"type", "string"}, {"title", "If you deny it, a note for the agent"}};
  form["required"].emplace_array().emplace_back("decision");
  return form;
}

/// Nothing where the person made no choice.
std::optional<permissions::Decision> decision_in(json::object result) {
  if (result["action"] == "decline") return permissions::Decision{Choice::no};
  json::object* content = result["content"].if_object();
  if (result["action"] != "accept" || content == nullptr) return std::nullopt;
  const json::string* chosen = (*content)["decision"].if_string();
  const json::string* note = (*content)["note"].if_string();
  for (const auto& [choice, name] : choice_names) {
    if (chosen != nullptr && (*chosen == name || (choice == Choice::as_asked && *chosen == as_asked_name)))
      return permissions::Decision{choice, (*content)["writable"] == true,
                                   note != nullptr ? std::string(*note) : ""};
  }
  return std::nullopt;
}

/// An answer over HTTP proves only that someone holds a token. If it could grant these, a stolen token would
/// open the whole account.
bool is_for_the_terminal(const permissions::Right& right, const tools::Engines& engines) {
  using enum policy::Permission;
  const settings::Settings& settings = engines.settings;
  if (permissions::is_beyond_prompts(engines.workspace.user(), right.path)) return true;
  return !settings.stdio && !settings.trust_http_prompts &&
         (right.permission == host_network || right.permission == protected_path ||
          right.permission == filesystem_escape);
}

/// The request on which the failed call depends, made if it does not exist yet. Nothing where the call lacks
/// no permission, and where asking a person would not help.
Result<std::optional<Record>> request_behind(const tools::Failure& failure, const std::string& caller,
                                             permissions::Gate& gate) {
  if (failure.request && failure.request->is_pending) return TRY(gate.grants().find(failure.request->id));
  if (!failure.missing || !failure.missing->can_be_granted) return std::nullopt;
  auto record = gate.ask_for(*failure.missing, caller);
  // The refusal already tells the model how to make a request that needs more than the call shows.
  if (!record && record.error().code == Code::invalid_argument) return std::nullopt;
  return TRY(std::move(record));
}

protocol::Question question_about(const Record& record, const std::string& prompt, tools::Engines& engines) {
  const auto is_moot = [&store = engines.gate.grants(), id = record.id] {
    const auto now = store.find(id);
    return !now || now->status != Status::pending;
  };
  const auto take_late_answer = [&engines, id = record.id](json::object result) {
    if (const Result<> recorded = record_consent({id, std::move(result)}, engines); !recorded)
      log::warning("cannot record an answer: {}", recorded.error().message);
  };
  return protocol::Question{.method = "elicitation/create",
                            .params = {{"message", prompt}, {"requestedSchema", consent_form(record)}},
                            .memo = record.id,
                            .time_limit = std::chrono::seconds(engines.settings.ask_timeout_seconds),
                            .is_moot = is_moot,
                            .lifetime = std::chrono::seconds(permissions::GrantStore::pending_seconds),
                            .take_late_answer = take_late_answer};
}

}  // namespace

Result<> record_consent(const protocol::Answer& answer, tools::Engines& engines) {
  auto decision = answer.result ? decision_in(*answer.result) : std::nullopt;
  if (!decision) return {};
  permissions::GrantStore& store = engines.gate.grants();
  const std::string id = answer.memo.substr(0, answer.memo.find(' '));
  auto record = store.find(id);
  if (record) {
    decision->writable = record->has_path() && (decision->writable || wants_to_write(*record));
    record = store.answer(id, *decision, {.only_if_pending = true});
  }
  if (!record && record.error().code != Code::not_found) return std::unexpected(record.error());
  return {};
}

std::optional<protocol::Question> seek_consent(tools::Failure& failure, const Asking& asking,
                                               tools::Engines& engines) {
  const auto found = request_behind(failure, asking.caller, engines.gate);
  if (!found) failure = tools::Failure(found.error());
  if (!found || !*found || (*found)->status == Status::granted) return std::nullopt;
  const Record& record = **found;
  if (record.status != Status::pending) {
    failure = tools::denied_failure(record);
    return std::nullopt;
  }

  const std::string& workspace = engines.workspace.path();
  const std::string prompt = asking.can_prompt ? prompt_for(record, workspace) : "";
  const bool was_asked = asking.answer && asking.answer->memo == record.id;
  const auto needs_terminal = [&](const permissions::Right& right) {
    return is_for_the_terminal(right, engines);
  };
  if (!asking.can_prompt || was_asked || prompt.size() > max_prompt_bytes ||
      std::ranges::any_of(record.request.rights, needs_terminal)) {
    if (!was_asked) engines.confinement.tell_of_request(record.id);
    if (asking.can_prompt) failure = tools::pending_failure(record, asking.call, workspace);
    if (failure.missing) tools::name_request(failure, record, workspace);
    return std::nullopt;
  }
  return question_about(record, prompt, engines);
}

bool prompts_cover_remote_writes(const settings::Settings& settings) {
  return settings.stdio || settings.trust_http_prompts;
}

std::optional<protocol::Question> seek_consent(const tools::AnyResult& result, tools::Engines& engines) {
  const auto* command = result.get_if<tools::CommandResult>();
  if (command == nullptr || command->report.awaited_request.empty()) return std::nullopt;
  const auto record = engines.gate.grants().find(command->report.awaited_request);
  if (!record || record->status != Status::pending) return std::nullopt;
  const std::string prompt = prompt_for(*record, engines.workspace.path());
  if (prompt.size() > max_prompt_bytes) return std::nullopt;
  protocol::Question question = question_about(*record, prompt, engines);
  question.memo += " " + command->report.id;
  return question;
}

bool is_about_running_command(const protocol::Answer& answer) {
  return answer.memo.contains(' ');
}

void resume_as_poll(const protocol::Answer& answer, tools::NextAction& call) {
  if (!is_about_running_command(answer)) return;
  tools::NextAction poll = tools::poll_action(answer.memo.substr(answer.memo.find(' ') + 1));
  for (const char* name :
       {"yield_time_ms", "wait_for", "max_output_bytes", "verbosity", "preview_bytes", "screen"}) {
    if (const json::value* value = call.arguments.if_contains(name)) poll.arguments[name] = *value;
  }
  call = std::move(poll);
}

}  // namespace cordon::server
