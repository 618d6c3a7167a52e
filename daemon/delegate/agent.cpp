#include "delegate/agent.h"

#include "base/io.h"
#include "base/text.h"
#include "workspace/files/project_context.h"

namespace cordon::delegate {
namespace {

constexpr int max_verifications = 3;
constexpr int max_useless_replies = 3;
constexpr size_t max_stored_summary_bytes = 4 * kib;

constexpr std::string_view agent_role =
    "You do one task in a code repository, alone: nobody answers questions. Paths are relative to the "
    "repository.\n"
    "Look with workspace_list, workspace_search and workspace_read. Change files only with workspace_patch, "
    "and "
    "pass expected_sha256 for each file that exists. Check your work with workspace_command. "
    "Change no more than the task needs, and do not commit.\n"
    "When you are done, or cannot go on, call no tool and answer in at most three sentences, without code: "
    "what you did, and what is left.";

std::string system_prompt(RunContext& context) {
  const TaskOptions& options = context.task.options;
  std::string text(agent_role);
  if (options.paths) {
    text += options.paths->empty()
                ? "\nYou may change no file."
                : "\nYou may change only these paths (! excludes): " + join(*options.paths, ", ");
  }
  if (!options.verify_command.empty())
    text += "\nThe task is done only if this command then succeeds: " + options.verify_command;
  const auto read_check = [&](const std::string& resolved, int file) -> Result<> {
    return TRY(context.reading().classes.for_reading()).check_read(resolved, file);
  };
  const files::ProjectContext project = files::read_project_context(context.reading().workspace, read_check);
  return to_valid_utf8(project.text.empty() ? text : text + "\n\n" + project.text);
}

Message tool_message(std::string_view call_id, std::string_view text) {
  return {{"role", "tool"}, {"tool_call_id", call_id}, {"content", text}};
}

/// What to tell a model whose reply is neither a call nor an answer. Empty for an answer.
std::string_view complaint_about(const model::Reply& reply) {
  if (reply.finish == model::Finish::cut_off)
    return "Your reply hit the limit on output. Go on with a tool call, or a short answer.";
  if (reply.finish == model::Finish::garbled)
    return "Your tool call was not valid JSON. Escape quotes, backslashes and line breaks in strings.";
  if (reply.content.empty()) return "Your reply was empty. Go on with a tool call, or say what you did.";
  if (model::looks_like_tool_call(reply.content))
    return "Your reply had a tool call as text, which runs nothing. Use the tool-calling format.";
  return "";
}

class Agent {
 public:
  Agent(RunContext& context, audit::Log* audit, model::Clock::time_point deadline, std::stop_token stop)
      : context_(context),
        task_(context.task),
        audit_(audit),
        deadline_(deadline),
        stop_(std::move(stop)),
        redactor_(context.engines.settings.model.api_key),
        client_(context.engines.settings.model, redactor_.text(system_prompt(context)), agent_tool_list()) {}

  Result<Ending> run() {
    conversation_ = TRY(context_.registry.store().conversation(task_.id));
    for (int64_t steps = 0; !stop_.stop_requested(); ++steps) {
      if (steps == task_.options.max_steps)
        return Ending{Status::failed, "max_steps", fmt::format("It used its {} steps.", steps)};
      if (const auto most = task_.options.max_tokens; most && tokens_ >= *most)
        return Ending{Status::failed, "max_tokens",
                      fmt::format("It used {} tokens, and had {}.", tokens_, *most)};
      if (std::optional<Ending> ending = TRY(step())) return std::move(*ending);
    }
    return Ending{Status::cancelled};
  }

 private:
  /// Nothing where the task goes on.
  using Step = Result<std::optional<Ending>>;

  Result<> append(Message message) {
    return context_.registry.store().save(task_, {&conversation_.emplace_back(std::move(message)), 1});
  }

  Step go_on_with(std::string_view text) {
    TRY(append(user_message(text)));
    return std::nullopt;
  }

  Step step() {
    auto answer = client_.complete(conversation_, deadline_, stop_);
    const model::Usage usage = answer ? answer->usage : answer.error().usage;
    task_.prompt_tokens += usage.prompt;
    task_.completion_tokens += usage.completion;
    tokens_ += usage.prompt + usage.completion;
    if (!answer) {
      const bool is_overflow = answer.error().kind == model::Fault::Kind::overflow;
      return Ending{Status::failed, is_overflow ? "context_overflow" : "endpoint_error",
                    answer.error().message};
    }
    const model::Reply& reply = answer->reply;
    ++task_.steps;
    task_.tokens_are_estimated |= answer->is_estimate;
    if (!reply.content.empty() && !model::looks_like_tool_call(reply.content))
      task_.summary = utf8_prefix(reply.content, max_stored_summary_bytes);
    TRY(append(reply.message));

    if (!reply.calls.empty()) return run_calls(reply.calls);
    if (reply.finish == model::Finish::refused) {
      return Ending{Status::failed, "model_refused",
                    fmt::format("The model or its filter declined the task, with the finish_reason \"{}\".",
                                reply.finish_reason)};
    }
    const std::string_view complaint = complaint_about(reply);
    if (complaint.empty()) return conclude();
    if (++useless_replies_ < max_useless_replies) return go_on_with(complaint);
    return Ending{Status::failed, "model_unusable",
                  fmt::format("{} replies in a row were empty, cut off, or calls that could not be read. {}",
                              useless_replies_,
                              reply.finish == model::Finish::cut_off
                                  ? "Raise the endpoint's limit on output, or its context length."
                                  : "Check that the endpoint has tool calls turned on for this model.")};
  }

  Step run_calls(const std::vector<model::ToolCall>& calls) {
    const size_t message = conversation_.size() - 1;
    useless_replies_ = 0;
    has_worked_ = true;
    for (size_t i = 0; i < calls.size() && !stop_.stop_requested(); ++i) {
      const std::string text = run_agent_tool(context_, calls[i], patch_key(task_, message, i), audit_);
      TRY(append(tool_message(calls[i].id, text)));
    }
    return std::nullopt;
  }

  /// The model says that it is done.
  Step conclude() {
    if (task_.options.verify_command.empty()) return Ending();
    Ending unverified{Status::failed, "verification_failed", "verify_command does not succeed."};
    if (!std::exchange(has_worked_, false)) return unverified;
    const tools::Outcome<CommandEnd> outcome = run_verify_command(context_, audit_);
    if (stop_.stop_requested()) return std::nullopt;
    if (!outcome)
      return Ending{Status::failed, "verification_failed",
                    "verify_command did not run. " + outcome.error().error.message};
    const std::optional<int64_t> exit_code = outcome->exit_code;
    task_.verify_exit_code = exit_code;
    task_.verification = exit_code == 0 ? "passed" : "failed";
    if (exit_code == 0) return Ending();
    TRY(go_on_with("The verification failed, so the task is not done. Fix the cause.\n" +
                   redactor_.text(to_valid_utf8(outcome->text))));
    return ++verifications_ < max_verifications ? std::nullopt : std::optional(unverified);
  }

  RunContext& context_;
  Task& task_;
  audit::Log* audit_;
  model::Clock::time_point deadline_;
  std::stop_token stop_;
  model::Redactor redactor_;
  model::Client client_;
  std::vector<Message> conversation_;

  // Of this run.
  int64_t tokens_ = 0;
  int verifications_ = 0;
  int useless_replies_ = 0;
  /// Whether the model has called a tool since the last verification. If not, another would fail alike.
  bool has_worked_ = true;
};

}  // namespace

Message user_message(std::string_view text) {
  return {{"role", "user"}, {"content", text}};
}

std::vector<Message> close_open_calls(const Task& task, const std::vector<Message>& conversation,
                                      const std::vector<PatchNote>& applied) {
  size_t end = conversation.size();
  while (end > 0 && conversation[end - 1].at("role") == "tool") --end;
  const boost::json::value* calls = end > 0 ? conversation[end - 1].if_contains("tool_calls") : nullptr;
  std::vector<Message> results;
  for (size_t i = conversation.size() - end; calls != nullptr && i < calls->as_array().size(); ++i) {
    const boost::json::value& call = calls->at(i);
    const auto patch = std::ranges::find(applied, patch_key(task, end - 1, i), &PatchNote::key);
    const bool is_patch = std::string_view(call.at("function").at("name").as_string()).ends_with("_patch");
    std::string text = "The task was stopped before this call. Nothing of it was done.";
    if (patch != applied.end()) {
      text = "This patch was applied. Do not send it again. Read its files for their new sha256.";
    } else if (results.empty() && !is_patch) {
      text = "The task was stopped during this call, so it may have run in part.";
    }
    results.push_back(tool_message(call.at("id").as_string(), text));
  }
  return results;
}

Result<Ending> run_agent(RunContext& context, audit::Log* audit, model::Clock::time_point deadline,
                         const std::stop_token& stop) {
  return Agent(context, audit, deadline, stop).run();
}

}  // namespace cordon::delegate
