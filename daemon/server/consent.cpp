#include "server/consent.h"

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "permissions/gate.h"
#include "permissions/terminal_approvals.h"
#include "settings/settings.h"
#include "tools/coding/refusal.h"

namespace cordon::server {
namespace {

namespace json = boost::json;
using permissions::Record;
using permissions::Status;

/// A client might cut a longer prompt short, and the person would approve what they have not seen.
constexpr size_t max_prompt_bytes = 16 * kib;

constexpr std::string_view allow_choice = "Allow";
constexpr std::string_view allow_writing_choice = "Allow, and let it write the path";
constexpr std::string_view deny_choice = "Deny";

std::string prompt_for(std::span<const Record> records, const std::string& workspace) {
  std::string text = "The agent asks for permission.\n\n";
  const std::string details = fmt::format("workspace {}\n{}", visible(workspace), describe_together(records));
  // Indented, so that a client that renders Markdown shows it as it is.
  for (const std::string_view line : split(details, '\n'))
    text += line.empty() ? "\n" : fmt::format("    {}\n", line);
  return text.append(permissions::shared_grant_notice);
}

/// The choice has no default, since some clients accept by themselves a form that needs no input.
json::object consent_form(std::span<const Record> records) {
  json::array choices{deny_choice, allow_choice};
  if (std::ranges::any_of(records, [](const Record& record) { return !record.request.path.empty(); })) {
    choices.emplace_back(allow_writing_choice);
  }
  json::object form{{"type", "object"}};
  form["properties"].emplace_object()["decision"] =
      json::object{{"type", "string"}, {"title", "Your decision"}, {"enum", std::move(choices)}};
  form["required"].emplace_array().emplace_back("decision");
  return form;
}

/// Empty where the person made no choice.
std::string choice_in(json::object result) {
  if (result["action"] == "decline") return std::string(deny_choice);
  json::object* content = result["content"].if_object();
  if (result["action"] != "accept" || content == nullptr) return "";
  const json::string* decision = (*content)["decision"].if_string();
  return decision != nullptr ? std::string(*decision) : "";
}

/// An answer over HTTP proves only that someone holds a token. If it could grant these, a stolen token would
/// open the whole account.
bool is_for_the_terminal(const Record& record, const tools::Engines& engines) {
  using enum policy::Permission;
  const settings::Settings& settings = engines.settings;
  if (permissions::is_beyond_prompts(engines.workspace.user(), record.request.path)) return true;
  const policy::Permission wanted = record.request.permission;
  return !settings.stdio && !settings.trust_http_prompts &&
         (wanted == host_network || wanted == protected_path || wanted == filesystem_escape);
}

/// Whether the person has granted all of these elsewhere, or refused one.
bool are_decided(permissions::GrantStore& store, const std::vector<std::string>& ids) {
  bool waiting = false;
  for (const std::string& id : ids) {
    const auto record = store.find(id);
    if (!record) continue;
    if (record->status == Status::denied || record->status == Status::revoked) return true;
    waiting |= record->status == Status::pending;
  }
  return !waiting;
}

/// The requests on which the failed call depends, made where they do not exist yet. Empty where it lacks no
/// permission, and where asking a person would not help.
Result<std::vector<Record>> requests_behind(const tools::Failure& failure, permissions::Gate& gate) {
  std::vector<Record> records;
  if (failure.request && failure.request->is_pending) {
    if (auto record = gate.grants().find(failure.request->id)) records.push_back(std::move(*record));
  }
  if (!failure.missing) return records;
  for (const policy::Need& need : failure.missing->needs) {
    auto asked = gate.ask({.permission = need.permission,
                           .subject = failure.missing->subject,
                           .reason = need.reason,
                           .path = std::string(permissions::path_to_ask_for(need))},
                          failure.missing->command);
    // The refusal already tells the model how to make a request that needs more than the call shows.
    if (!asked && asked.error().code == Code::invalid_argument) return {};
    std::optional<Record> record = TRY(std::move(asked));
    if (record && std::ranges::count(records, record->id, &Record::id) == 0)
      records.push_back(std::move(*record));
  }
  return records;
}

}  // namespace

Result<> record_consent(const protocol::Answer& answer, tools::Engines& engines) {
  const std::string choice = answer.result ? choice_in(*answer.result) : "";
  if (choice != allow_choice && choice != allow_writing_choice && choice != deny_choice) return {};
  permissions::GrantStore& store = engines.gate.grants();
  for (const std::string& id : permissions::unpack(answer.memo)) {
    const auto record = choice == deny_choice ? store.refuse(id)
                                              : store.approve_if_pending(id, choice == allow_writing_choice);
    if (!record && record.error().code != Code::not_found) return std::unexpected(record.error());
  }
  return {};
}

std::optional<protocol::Question> seek_consent(tools::Failure& failure, const tools::NextAction& call,
                                               const std::optional<protocol::Answer>& answer,
                                               tools::Engines& engines) {
  auto found = requests_behind(failure, engines.gate);
  if (!found) {
    failure = tools::Failure(found.error());
    return std::nullopt;
  }
  std::vector<Record> records = std::move(*found);
  std::erase_if(records, [](const Record& record) { return record.status == Status::granted; });
  if (records.empty()) return std::nullopt;

  std::vector<std::string> ids;
  for (const Record& record : records) {
    if (record.status != Status::pending) {
      failure = tools::denied_failure(record);
      return std::nullopt;
    }
    ids.push_back(record.id);
  }
  const std::string prompt = prompt_for(records, engines.workspace.path());
  const auto asked = answer ? permissions::unpack(answer->memo) : std::vector<std::string>();
  const auto needs_terminal = [&](const Record& record) { return is_for_the_terminal(record, engines); };
  if (std::ranges::find_first_of(ids, asked) != ids.end() || prompt.size() > max_prompt_bytes ||
      std::ranges::any_of(records, needs_terminal)) {
    failure = tools::pending_failure(records, call, engines.workspace.path());
    return std::nullopt;
  }
  return protocol::Question{
      .method = "elicitation/create",
      .params = {{"message", prompt}, {"requestedSchema", consent_form(records)}},
      .memo = permissions::pack(ids),
      .time_limit = std::chrono::seconds(engines.settings.ask_timeout_seconds),
      .is_moot = [&store = engines.gate.grants(), ids] { return are_decided(store, ids); }};
}

}  // namespace cordon::server
