#include "server/tool_service.h"

#include <algorithm>
#include <array>

#include "base/log.h"
#include "base/state/reserve.h"
#include "base/text.h"
#include "commands/cell/confinement.h"
#include "delegate/engine.h"
#include "history/history.h"
#include "protocol/channel.h"
#include "protocol/json_writer.h"
#include "server/consent.h"
#include "server/daemon_paths.h"
#include "settings/settings.h"
#include "tools/coding/catalog.h"
#include "tools/coding/command_result.h"
#include "tools/coding/kept_texts.h"
#include "tools/declare/bound.h"
#include "workspace/files/project_context.h"
#include "workspace/tree/path_classes.h"

namespace cordon::server {
namespace {

/// These still work while the workspace is gone, so that its commands can be read and ended.
constexpr auto tools_without_workspace =
    std::to_array<std::string_view>({"write_stdin", "kill_command", "read_output", "server_info"});

/// Whether the workspace can be worked on. It also finishes the patch of another daemon that died in one.
Result<> check_workspace(tools::Engines& engines) {
  TRY(engines.confinement.check_reach());
  TRY(workspace::follow_replacement(engines.workspace));
  if (const auto recovered = engines.history.recover(); !recovered)
    log::warning("{}", recovered.error().message);
  return {};
}

/// Sends the outcome, unless the call lacks a permission that the person can be asked for. Handlers give such
/// a refusal before they return, and commands end before the gate does, so `engines` is alive whenever it is
/// used.
tools::Respond<> asking_first(std::shared_ptr<Reply> reply, std::optional<protocol::Answer> answer,
                              std::shared_ptr<const tools::NextAction> same_call, std::string caller,
                              bool can_prompt, tools::Engines& engines) {
  return [reply = std::move(reply), answer = std::move(answer), same_call = std::move(same_call),
          caller = std::move(caller), can_prompt, &engines](tools::Outcome<> outcome) {
    if (!outcome) {
      if (auto question = seek_consent(outcome.error(), {*same_call, caller, can_prompt, answer}, engines))
        return reply->ask(std::move(*question));
    } else if (auto question = seek_consent(*outcome, engines)) {
      return reply->ask(std::move(*question));
    }
    reply->send(outcome);
  };
}

}  // namespace

Reply::Reply(protocol::ToolCall& call)
    : respond_(std::move(call.respond)),
      fail_(std::move(call.fail)),
      ask_(std::move(call.ask)),
      cancelled_(call.cancelled),
      takes_only_content_(call.client.takes_only_content) {}

Result<> Reply::record_in(audit::Log& log, const protocol::ToolCall& call) {
  entry_ = TRY(log.start({.tool = call.name, .caller = call.caller, .resumed = call.answer.has_value()},
                         call.arguments));
  return {};
}

Witness::OpenCall& Reply::show_to(std::shared_ptr<Witness> witness, const protocol::ToolCall& call) {
  witness_ = std::move(witness);
  return seen_ = witness_->begin(call);
}

void Reply::send(const tools::Outcome<>& outcome) {
  const bool is_for_resources = fail_ != nullptr;
  // The audit log's digest sorts the fields, so it needs them unserialized.
  boost::json::object result;
  using enum tools::JsonForm;
  if (entry_ || !is_for_resources)
    result = tools::to_call_result(outcome, takes_only_content_ ? content_only
                                            : entry_            ? for_reading
                                                                : for_sending);
  audit::Ending ending;
  if (entry_)
    ending = audit::ending_of(outcome ? nullptr : &outcome.error().error, protocol::canonical_digest(result));
  if (cancelled_.stop_requested()) ending.outcome = "cancelled";
  if (is_for_resources) result = tools::structured_content(outcome);

  if (ended_.test_and_set()) return;
  if (entry_) entry_->end(ending);
  if (witness_ && !is_for_resources) witness_->end(std::move(seen_), outcome, cancelled_.stop_requested());
  is_for_resources && !outcome ? fail_(outcome.error().error) : respond_(std::move(result));
}

void Reply::ask(protocol::Question question) {
  // A modern client need never come back with the answer, so asking ends the call's record.
  if (entry_) entry_->end({.outcome = "asked"});
  if (witness_) witness_->end_with_question(seen_);
  ask_(std::move(question));
}

CatalogService::CatalogService(const tools::Toolset& toolset)
    : toolset_(toolset),
      identity_{std::string(tools::server_name), std::string(tools::server_title), CORDON_VERSION} {
  for (const tools::Tool& tool : toolset_.tools) listing_.push_back(tools::to_json(tool));
  if (!toolset_.resources) return;
  resources_ = {toolset_.resources->fixed, toolset_.resources->templates};
  identity_.resources = &resources_;
}

bool CatalogService::has_tool(std::string_view name) const {
  return tools::find_tool(toolset_.tools, name) != nullptr;
}

const tools::Tool* CatalogService::find(std::string_view name) const {
  const tools::Tool* tool = tools::find_tool(toolset_.tools, name);
  return tool == nullptr && toolset_.resources ? tools::find_tool(toolset_.resources->handlers, name) : tool;
}

ToolService::ToolService(tools::Engines& engines, const tools::Toolset& toolset, Workers& workers,
                         std::shared_ptr<audit::Log> audit, std::shared_ptr<Witness> witness)
    : CatalogService(toolset),
      engines_(engines),
      workers_(workers),
      audit_(std::move(audit)),
      witness_(std::move(witness)),
      notices_(std::make_shared<UndoNotices>(engines.history)) {}

void ToolService::run_after_greeting(std::function<void()> work) {
  workers_.post("", "", [greeted = greeted_.get_future(), work = std::move(work)] {
    greeted.wait_for(std::chrono::milliseconds(50));
    work();
  });
}

void ToolService::end_greeting() {
  std::call_once(greeting_, [&] { greeted_.set_value(); });
}

void ToolService::instructions(const protocol::ClientAbilities& client,
                               std::function<void(std::string)> done) {
  witness_->note_client(client.name, "", false);
  workers_.post("", "initialize", [this, done = std::move(done)] {
    std::string text(toolset().usage);
    // A client that has several toolsets would get the rest from each.
    if (&toolset() != &tools::coding_toolset()) return done(std::move(text));
    if (const auto git = engines_.workspace.git(); git && git->top != engines_.workspace.path()) {
      text +=
          "\nThe workspace is a subfolder of its repository. In a command, git shows the files outside it as "
          "deleted and cannot commit, so prefer the git tools.";
    }
    try {
      const auto read_check = [&](const std::string& resolved, int file) -> Result<> {
        return TRY(engines_.classes.for_reading()).check_read(resolved, file);
      };
      const files::ProjectContext context = files::read_project_context(engines_.workspace, read_check);
      if (!context.text.empty()) text += "\n\n" + context.text;
    } catch (const std::exception& fault) {
      log::error("cannot read the project's instructions: {}", fault.what());
    }
    done(to_valid_utf8(text));
    end_greeting();
  });
}

void ToolService::on_stopping() {
  // In this order, a task's commands have the same moment to tidy up as any other.
  engines_.commands.close();
  engines_.tasks.interrupt_all();
}

void ToolService::call_tool(protocol::ToolCall call) {
  end_greeting();
  const std::string caller = call.caller;
  const std::string tool = call.name;
  workers_.post(caller, tool,
                [this, call = std::move(call), arrival = std::chrono::steady_clock::now()]() mutable {
                  run(std::move(call), arrival);
                });
}

void ToolService::run(protocol::ToolCall call, std::chrono::steady_clock::time_point arrival) {
  const auto reply = std::make_shared<Reply>(call);
  Witness::OpenCall& seen = reply->show_to(witness_, call);
  seen.arrival = arrival;
  if (audit_) state::keep_reserve(state_root(engines_.workspace));
  // The command that is filling the disk must be stoppable.
  if (const auto recorded = audit_ ? reply->record_in(*audit_, call) : Result<>();
      !recorded && call.name != "kill_command")
    return reply->send(std::unexpected(recorded.error()));
  try {
    auto arguments = tools::read_arguments(*find(call.name), std::move(call.arguments));
    if (!arguments) return reply->send(std::unexpected(arguments.error()));
    seen.take_subject(*arguments);
    if (call.revoked.stop_requested()) {
      return reply->send(
          fail(Code::permission_denied, "The caller's token is revoked, so nothing was done."));
    }
    // An answer to a prompt still counts, and so does the wish to end a command.
    if (call.cancelled.stop_requested() && !call.answer && call.name != "kill_command")
      return reply->send(
          fail(Code::internal_error, "The call was stopped before its turn came, so nothing was done."));
    if (call.answers_pile_up && protocol::Unsent::is_over_budget() && call.name != "kill_command") {
      return reply->send(
          fail(Code::output_too_large,
               "Nothing was done, because more than {} MiB of earlier answers wait to be read. "
               "Read those, or make a smaller batch, and call again.",
               protocol::Unsent::budget / mib));
    }
    log::debug("calling {}", call.name);
    if (std::ranges::count(tools_without_workspace, call.name) == 0) {
      if (const Result<> usable = check_workspace(engines_); !usable)
        return reply->send(std::unexpected(usable.error()));
    }
    if (call.answer) {
      const auto recorded = record_consent(*call.answer, engines_);
      if (!recorded) return reply->send(std::unexpected(recorded.error()));
      if (call.cancelled.stop_requested() && !is_about_running_command(*call.answer)) {
        return reply->send(fail(Code::permission_pending,
                                "The call was stopped while it waited for the user, and nothing was run."));
      }
    }
    const bool may_ask =
        reply->can_ask() && call.client.elicitation && engines_.settings.ask_timeout_seconds > 0;
    const auto checked =
        std::make_shared<tools::NextAction>(tools::NextAction{call.name, std::move(*arguments)});
    if (call.answer) resume_as_poll(*call.answer, *checked);
    const tools::Tool& tool = *find(checked->tool);
    tools::Respond<> respond =
        asking_first(reply, std::move(call.answer), checked, call.caller, may_ask, engines_);
    // A resource goes to the client's own code, and not to a model.
    if (has_tool(call.name) && tools::is_bounded(tool, checked->arguments)) {
      tools::KeepText keep;
      if (has_tool("read_output"))
        keep = [&kept = engines_.kept_texts, caller = call.caller](const std::string& text) {
          return kept.keep(caller, text);
        };
      respond = [respond = std::move(respond), checked, keep = std::move(keep)](tools::Outcome<> outcome) {
        tools::bound(outcome, *checked, keep);
        respond(std::move(outcome));
      };
    }
    if (has_tool(call.name)) {
      respond = [respond = std::move(respond), notices = notices_,
                 caller = call.caller](tools::Outcome<> outcome) {
        // A refusal that becomes a prompt never reaches the model.
        const auto* command = outcome ? outcome->get_if<tools::CommandResult>() : nullptr;
        if (outcome ? command == nullptr || command->report.awaited_request.empty()
                    : !outcome.error().missing)
          notices->add_to(outcome, caller);
        respond(std::move(outcome));
      };
    }
    tool.handler({engines_, checked->tool, checked->arguments, call.cancelled, std::move(call.progress),
                  call.caller, call.revoked, "", may_ask && prompts_cover_remote_writes(engines_.settings)},
                 std::move(respond));
  } catch (const std::exception& fault) {
    log::error("{} failed: {}", call.name, fault.what());
    reply->send(fail(Code::internal_error, "{} failed inside Cordon: {}", call.name, fault.what()));
  }
}

}  // namespace cordon::server
