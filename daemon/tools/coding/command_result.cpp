#include "tools/coding/command_result.h"

#include <array>
#include <cstring>
#include <ranges>
#include <utility>

#include <boost/json/serialize.hpp>

#include "base/io.h"
#include "base/text.h"
#include "tools/coding/refusal.h"
#include "tools/declare/bound.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;
using commands::Report;
using commands::standard_error;
using commands::standard_output;
using commands::Status;

constexpr size_t max_repeated_request_bytes = 16 * kib;
constexpr size_t max_reason_bytes = 500;

std::string_view command_status_name(Status status) {
  constexpr auto names = std::to_array<std::string_view>(
      {"running", "exited", "timeout", "terminated", "killed", "terminating"});
  return names.at(static_cast<size_t>(status));
}

std::string signal_name(int signal) {
  const char* name = ::sigabbrev_np(signal);
  return name == nullptr ? fmt::format("SIG{}", signal) : fmt::format("SIG{}", name);
}

bool is_alive(const Report& report) {
  return report.status == Status::running || report.status == Status::terminating;
}

std::string status_line(const Report& report) {
  std::string line = fmt::format("Command {}: {}", report.id, command_status_name(report.status));
  if (report.exit_code) line += fmt::format(", exit code {}", *report.exit_code);
  if (report.signal != 0) line += ", ended by " + signal_name(report.signal);
  if (report.signal_sent != 0) line += ", sent " + signal_name(report.signal_sent);
  if (report.timed_out && report.status != Status::timeout) line += ", timeout_ms reached";
  if (report.waiting_for_input) line += ", waiting for input";
  if (report.matched) line += *report.matched ? ", wait_for matched" : ", no match for wait_for";
  line += fmt::format(" ({} ms).", report.elapsed_ms);
  if (report.background_processes > 0) {
    line +=
        fmt::format(" Background processes: {}. write_stdin polls their output and kill_command ends them.",
                    report.background_processes);
  }
  return line;
}

std::string summary_line(const Report& report) {
  const auto fresh = [&](commands::StreamIndex stream) { return report.output[stream].omitted_bytes; };
  return fmt::format("{} New output: {} bytes of stdout, {} of stderr.", status_line(report),
                     fresh(standard_output), fresh(standard_error));
}

void add_section(std::string& text, std::string_view title, std::string_view body) {
  if (!text.ends_with('\n')) text += '\n';
  text.append("--- ").append(title).append(" ---\n").append(body);
}

void add_output_sections(std::string& text, const Report& report) {
  for (const commands::StreamIndex stream : {standard_output, standard_error}) {
    const commands::Excerpt& part = report.output[stream];
    std::string title(stream_name(stream));
    if (part.omitted_bytes > 0) title += fmt::format(", {} bytes omitted", part.omitted_bytes);
    if (part.dropped_bytes > 0) title += fmt::format(", {} of them no longer kept", part.dropped_bytes);
    if (!part.text.empty() || part.omitted_bytes > 0) add_section(text, title, part.text);
  }
}

std::string signal_name_if_any(int signal) {
  return signal == 0 ? "" : signal_name(signal);
}

void listening_fields(Fields<commands::Listening>& fields) {
  fields.add("port", &commands::Listening::port).add("tell_user", &commands::Listening::tell_user);
}

std::string listening_line(const commands::Listening& listening) {
  return fmt::format("It listens on port {}. If the user should see it, tell them: {}", listening.port,
                     listening.tell_user);
}

void status_fields(Fields<Report>& fields) {
  fields.add("command_id", &Report::id)
      .add("status", [](const Report& report) { return command_status_name(report.status); })
      .add("exit_code", &Report::exit_code)
      .add_or_null("signal", [](const Report& report) { return signal_name_if_any(report.signal); })
      .add("timed_out", &Report::timed_out)
      .add("elapsed_ms", &Report::elapsed_ms)
      .add_if_set("signal_sent", [](const Report& report) { return signal_name_if_any(report.signal_sent); })
      .when([](const Report& report) { return report.status == Status::running; },
            [](Fields<Report>& running) { running.add("waiting_for_input", &Report::waiting_for_input); })
      .add_if_set("wait_for_matched", &Report::matched)
      .add_if_set("background_processes", &Report::background_processes)
      .add_if_set("listening", &Report::listening, listening_fields);
}

/// Null unless the result leaves out some of the stream.
template <commands::StreamIndex Stream>
const commands::Excerpt* if_cut(const Report& report) {
  return report.output[Stream].omitted_bytes > 0 ? &report.output[Stream] : nullptr;
}

bool is_any_cut(const Report& report) {
  return if_cut<standard_output>(report) != nullptr || if_cut<standard_error>(report) != nullptr;
}

bool has_output(const Report& report) {
  return report.output[standard_output].end > 0 || report.output[standard_error].end > 0;
}

/// The first stream that was cut, or else the first that has any output.
std::string main_output_ref(const Report& report) {
  const bool is_stdout = is_any_cut(report) ? if_cut<standard_output>(report) != nullptr
                                            : report.output[standard_output].end > 0;
  return output_ref(report.id, is_stdout ? standard_output : standard_error);
}

void cut_stdout_fields(Fields<commands::Excerpt>& fields) {
  fields.add("stdout_truncated", [](const commands::Excerpt& /*part*/) { return true; })
      .add("stdout_omitted_bytes", &commands::Excerpt::omitted_bytes)
      .add("stdout_dropped_bytes", &commands::Excerpt::dropped_bytes);
}

void cut_stderr_fields(Fields<commands::Excerpt>& fields) {
  fields.add("stderr_truncated", [](const commands::Excerpt& /*part*/) { return true; })
      .add("stderr_omitted_bytes", &commands::Excerpt::omitted_bytes)
      .add("stderr_dropped_bytes", &commands::Excerpt::dropped_bytes);
}

void output_ref_fields(Fields<Report>& fields) {
  fields.add("output_ref", main_output_ref).add_object("output_refs", [](Fields<Report>& refs) {
    refs.add("stdout", [](const Report& report) { return output_ref(report.id, standard_output); })
        .add("stderr", [](const Report& report) { return output_ref(report.id, standard_error); });
  });
}

void cut_fields(Fields<Report>& fields) {
  fields.include(if_cut<standard_output>, cut_stdout_fields)
      .include(if_cut<standard_error>, cut_stderr_fields)
      .add("truncated", is_any_cut)
      .when(has_output, output_ref_fields);
}

std::string both_streams(const Report& report) {
  const std::string& output = report.output[standard_output].text;
  const std::string& errors = report.output[standard_error].text;
  const bool same_line = !output.empty() && !output.ends_with('\n') && !errors.empty();
  return output + (same_line ? "\n" : "") + errors;
}

void output_fields(Fields<CommandResult>& fields) {
  using R = const CommandResult&;
  fields
      .when([](R result) { return result.verbosity == Verbosity::full; },
            [](Fields<CommandResult>& full) {
              full.add("stdout",
                       [](R result) { return std::string_view(result.report.output[standard_output].text); })
                  .add("stderr",
                       [](R result) { return std::string_view(result.report.output[standard_error].text); });
            })
      .when([](R result) { return result.verbosity == Verbosity::summary; },
            [](Fields<CommandResult>& summary) {
              summary.add("summary", [](R result) { return summary_line(result.report); });
            })
      .when([](R result) { return result.verbosity == Verbosity::preview; },
            [](Fields<CommandResult>& preview) {
              preview.add("summary", [](R result) { return status_line(result.report); })
                  .add("preview", [](R result) { return both_streams(result.report); });
            })
      .add_if_set("screen", [](R result) { return result.report.screen; });
}

std::string_view change_name(history::Operation operation) {
  return operation == history::Operation::add      ? "added"
         : operation == history::Operation::remove ? "deleted"
                                                   : "modified";
}

void changed_path_fields(Fields<history::ChangedPath>& fields) {
  fields.add("path", &history::ChangedPath::path).add("change", [](const history::ChangedPath& changed) {
    return change_name(changed.operation);
  });
}

void changes_fields(Fields<commands::Changes>& fields) {
  using C = const commands::Changes&;
  fields.add(
            "changed_files", [](C changes) { return changes.outline.first; }, changed_path_fields)
      .add("changed_files_count", [](C changes) { return changes.outline.count(); })
      .add("history_id",
           [](C changes) { return changes.entries.empty() ? "" : std::to_string(changes.entries.back()); });
}

const commands::Changes* changes_if_any(const Report& report) {
  return report.changes.entries.empty() ? nullptr : &report.changes;
}

std::string changes_line(const commands::Changes& changes) {
  if (changes.entries.empty()) return "";
  return fmt::format("Changed while it ran (history {}): {}", changes.entries.back(),
                     history::outline_text(changes.outline));
}

void diagnostic_fields(Fields<CommandDiagnostic>& fields) {
  using D = CommandDiagnostic;
  fields.add("code", &D::code)
      .add("severity", &D::severity)
      .add("evidence", &D::evidence)
      .add("suggested_fix", &D::suggested_fix)
      .when([](const D& found) { return found.permission.has_value(); },
            [](Fields<D>& lacking) {
              lacking.add("permission", [](const D& found) { return policy::name_of(*found.permission); })
                  .add_if_set("hosts", &D::hosts)
                  .add_if_set("path", &D::path)
                  .add_if_set("next_action", &D::request, NextAction::declare);
            });
}

std::string diagnostic_text(const CommandDiagnostic& found) {
  std::string text = fmt::format("{} ({}): {}", found.code, found.evidence, found.suggested_fix);
  if (!found.permission) return text;
  if (found.request) return text + "\nTo ask: " + found.request->to_text();
  return fmt::format("{}\nTo ask: request_permissions for {}, with the arguments of the exec_command call.",
                     text, policy::name_of(*found.permission));
}

std::optional<NextAction> request_for(const commands::Diagnostic& found, const std::any& kept) {
  const auto* arguments = std::any_cast<json::object>(&kept);
  if (!found.permission || arguments == nullptr ||
      json::serialize(*arguments).size() > max_repeated_request_bytes)
    return std::nullopt;
  json::object again = *arguments;
  // Unless the call names it, `git_write` only has git run for the command.
  if (found.permission == policy::Permission::git_write) {
    json::value& named = again["permissions"];
    (named.is_array() ? named.get_array() : named.emplace_array())
        .emplace_back(policy::name_of(*found.permission));
  }
  NextAction request = request_action({"exec_command", std::move(again)}, *found.permission,
                                      utf8_prefix(found.evidence, max_reason_bytes));
  if (!found.hosts.empty()) request.arguments["hosts"] = json::array(found.hosts.begin(), found.hosts.end());
  if (!found.path.empty()) request.arguments["path"] = found.path;
  return request;
}

/// Less than its JSON takes, and much quicker to count.
size_t string_bytes(const json::value& value) {
  size_t bytes = value.is_string() ? value.get_string().size() : 0;
  if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) bytes += string_bytes(item);
  } else if (const json::object* members = value.if_object()) {
    for (const json::key_value_pair& member : *members)
      bytes += member.key().size() + string_bytes(member.value());
  }
  return bytes;
}

}  // namespace

std::string output_ref(std::string_view command_id, commands::StreamIndex stream) {
  return fmt::format("command:{}:{}", command_id, stream_name(stream));
}

NextAction poll_action(std::string_view command_id) {
  return {"write_stdin", {{"command_id", command_id}, {"chars", ""}}};
}

std::any keep_arguments(const json::object& arguments) {
  size_t bytes = 0;
  for (const json::key_value_pair& argument : arguments) bytes += string_bytes(argument.value());
  return bytes <= max_repeated_request_bytes ? std::any(arguments) : std::any();
}

CommandResult::CommandResult(Report given, Verbosity wanted) : report(std::move(given)), verbosity(wanted) {
  warnings = std::move(report.warnings);
  for (commands::Diagnostic& found : std::exchange(report.diagnostics, {})) {
    // Tools call home unasked, and do without. It is still said, since a pipe can hide a failure.
    if (found.code == "NETWORK_BLOCKED" && report.exit_code == 0) {
      found.severity = "warning";
      found.suggested_fix =
          "The command succeeded all the same. Ask for the network only if its output shows that it needed "
          "it.";
    }
    std::optional<NextAction> request = request_for(found, report.request);
    diagnostics.push_back({std::move(found), std::move(request)});
  }
  plan_next_actions();
}

bool CommandResult::shrink(double share, const NextAction& /*again*/) {
  constexpr size_t least_worth_cutting = 2 * kib;
  const auto size_of = [](const commands::Excerpt& part) { return part.text.size(); };
  commands::Excerpt& longer = *std::ranges::max_element(report.output, {}, size_of);
  if (longer.text.size() < least_worth_cutting) return false;
  const size_t total = size_of(report.output[standard_output]) + size_of(report.output[standard_error]);
  // The shorter stream stays whole if it can, since it is often the one with the error.
  const size_t excess = total - share_of(total, share);
  commands::shorten(longer, longer.text.size() - std::min(excess, longer.text.size() / 2));
  plan_next_actions();
  return true;
}

void CommandResult::plan_next_actions() {
  next_actions.clear();
  for (const commands::StreamIndex stream : {standard_output, standard_error}) {
    const commands::Excerpt& part = report.output[stream];
    if (part.omitted_bytes == 0) continue;
    next_actions.push_back(
        {"read_output", {{"output_ref", output_ref(report.id, stream)}, {"offset", part.omitted_from}}});
  }
  // Polling a command that waits for input would only wait with it.
  if (is_alive(report) && !report.waiting_for_input && !report.is_last)
    next_actions.push_back(poll_action(report.id));
  if (!next_actions.empty()) next_action = next_actions.front();
  if (next_actions.size() == 1) next_actions.clear();
}

void CommandResult::declare(Fields<CommandResult>& fields) {
  fields.include(&CommandResult::report, status_fields)
      .include(output_fields)
      .include([](const CommandResult& result) { return changes_if_any(result.report); }, changes_fields)
      .add_if_set("diagnostics", &CommandResult::diagnostics, diagnostic_fields)
      .include(&CommandResult::report, cut_fields)
      .add_if_set("next_actions", &CommandResult::next_actions, NextAction::declare);
}

std::string CommandResult::status_and_output() const {
  std::string text = verbosity == Verbosity::summary ? summary_line(report) : status_line(report);
  if (verbosity != Verbosity::summary) add_output_sections(text, report);
  if (report.screen) add_section(text, "screen", *report.screen);
  return text;
}

TextBlocks CommandResult::to_text() const {
  std::vector<std::string> advice;
  std::ranges::transform(report.listening, std::back_inserter(advice), listening_line);
  std::ranges::transform(diagnostics, std::back_inserter(advice), diagnostic_text);
  std::vector<std::string> others;
  for (const NextAction& action : next_actions | std::views::drop(1))
    others.push_back("Also: " + action.to_text());
  return text_blocks(status_and_output(), changes_line(report.changes), join(advice, "\n"),
                     join(others, "\n"));
}

}  // namespace cordon::tools
