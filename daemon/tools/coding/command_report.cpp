#include "tools/coding/command_report.h"

#include <array>
#include <cstring>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/io.h"
#include "base/text.h"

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
  if (!text.empty() && !text.ends_with('\n')) text += '\n';
  text += fmt::format("--- {} ---\n{}", title, body);
}

std::string output_sections(const Report& report) {
  std::string text;
  for (const commands::StreamIndex stream : {standard_output, standard_error}) {
    const commands::Excerpt& part = report.output[stream];
    std::string title(stream_name(stream));
    if (part.omitted_bytes > 0) title += fmt::format(", {} bytes omitted", part.omitted_bytes);
    if (part.dropped_bytes > 0) title += fmt::format(", {} of them no longer kept", part.dropped_bytes);
    if (!part.text.empty() || part.omitted_bytes > 0) add_section(text, title, part.text);
  }
  return text;
}

json::object status_fields(const Report& report) {
  json::object fields{{"command_id", report.id},
                      {"status", command_status_name(report.status)},
                      {"exit_code", report.exit_code ? json::value(*report.exit_code) : nullptr},
                      {"signal", report.signal != 0 ? json::value(signal_name(report.signal)) : nullptr},
                      {"timed_out", report.timed_out},
                      {"elapsed_ms", report.elapsed_ms}};
  if (report.signal_sent != 0) fields["signal_sent"] = signal_name(report.signal_sent);
  if (report.status == Status::running) fields["waiting_for_input"] = report.waiting_for_input;
  if (report.matched) fields["wait_for_matched"] = *report.matched;
  if (report.background_processes > 0) fields["background_processes"] = report.background_processes;
  return fields;
}

/// Says what was cut, and gives the calls that read it.
std::vector<NextAction> add_cut_fields(const Report& report, json::object& fields) {
  std::vector<NextAction> reads;
  for (const commands::StreamIndex stream : {standard_output, standard_error}) {
    const commands::Excerpt& part = report.output[stream];
    if (part.omitted_bytes == 0) continue;
    const std::string name(stream_name(stream));
    fields[name + "_truncated"] = true;
    fields[name + "_omitted_bytes"] = part.omitted_bytes;
    fields[name + "_dropped_bytes"] = part.dropped_bytes;
    if (reads.empty()) fields["output_ref"] = output_ref(report.id, stream);
    reads.push_back(
        {"read_output", {{"output_ref", output_ref(report.id, stream)}, {"offset", part.omitted_from}}});
  }
  fields["truncated"] = !reads.empty();
  const bool has_output = report.output[standard_output].end > 0;
  if (has_output || report.output[standard_error].end > 0) {
    fields.emplace("output_ref", output_ref(report.id, has_output ? standard_output : standard_error));
    fields["output_refs"] = json::object{{"stdout", output_ref(report.id, standard_output)},
                                         {"stderr", output_ref(report.id, standard_error)}};
  }
  return reads;
}

NextAction permission_request(const commands::Diagnostic& found, std::string_view permission,
                              std::string_view recorded) {
  json::object request{{"tool_name", "exec_command"},
                       {"permission", permission},
                       {"reason", utf8_prefix(found.evidence, max_reason_bytes)},
                       {"arguments", json::parse(recorded)}};
  if (!found.hosts.empty()) request["hosts"] = json::array(found.hosts.begin(), found.hosts.end());
  if (!found.path.empty()) request["path"] = found.path;
  return {"request_permissions", std::move(request)};
}

/// Adds the way to ask to a diagnostic's fields, and gives it as text.
std::string add_way_to_ask(const commands::Diagnostic& found, const Report& report, json::object& item) {
  if (!found.permission) return "";
  const std::string_view name = policy::name_of(*found.permission);
  item["permission"] = name;
  if (!found.hosts.empty()) item["hosts"] = json::array(found.hosts.begin(), found.hosts.end());
  if (!found.path.empty()) item["path"] = found.path;
  if (report.request.empty()) {
    return fmt::format("\nTo ask: request_permissions for {}, with the arguments of the exec_command call.",
                       name);
  }
  const NextAction ask = permission_request(found, name, report.request);
  item["next_action"] = to_json(ask);
  return fmt::format("\nTo ask: {} {}", ask.tool, json::serialize(ask.arguments));
}

void add_diagnostics(const Report& report, Success& result) {
  if (report.diagnostics.empty()) return;
  json::array items;
  std::vector<std::string> lines;
  for (const commands::Diagnostic& found : report.diagnostics) {
    json::object item{{"code", found.code},
                      {"severity", found.severity},
                      {"evidence", found.evidence},
                      {"suggested_fix", found.suggested_fix}};
    lines.push_back(fmt::format("{} ({}): {}{}", found.code, found.evidence, found.suggested_fix,
                                add_way_to_ask(found, report, item)));
    items.push_back(std::move(item));
  }
  result.fields["diagnostics"] = std::move(items);
  result.text.push_back(join(lines, "\n"));
}

void add_next_actions(std::vector<NextAction> actions, Success& result) {
  if (actions.empty()) return;
  json::array items;
  std::vector<std::string> others;
  for (const NextAction& action : actions) {
    if (!items.empty())
      others.push_back(fmt::format("Also: {} {}", action.tool, json::serialize(action.arguments)));
    items.push_back(to_json(action));
  }
  if (!others.empty()) result.fields["next_actions"] = std::move(items);
  result.text.push_back(join(others, "\n"));
  result.next_action = std::move(actions.front());
}

}  // namespace

std::string output_ref(std::string_view command_id, commands::StreamIndex stream) {
  return fmt::format("command:{}:{}", command_id, stream_name(stream));
}

NextAction poll_action(std::string_view command_id) {
  return {"write_stdin", {{"command_id", command_id}, {"chars", ""}}};
}

std::string record_request(const json::object& arguments) {
  std::string recorded = json::serialize(arguments);
  return recorded.size() <= max_repeated_request_bytes ? recorded : "";
}

Success command_result(const Report& report, Verbosity verbosity) {
  Success result{.fields = status_fields(report), .warnings = report.warnings};
  std::string text = verbosity == Verbosity::summary ? summary_line(report) : status_line(report);
  const std::string sections = verbosity == Verbosity::summary ? "" : output_sections(report);
  if (verbosity == Verbosity::full) {
    result.fields["stdout"] = report.output[standard_output].text;
    result.fields["stderr"] = report.output[standard_error].text;
  } else {
    result.fields["summary"] = text;
  }
  if (verbosity == Verbosity::preview) {
    const std::string& output = report.output[standard_output].text;
    const std::string& errors = report.output[standard_error].text;
    const bool same_line = !output.empty() && !output.ends_with('\n') && !errors.empty();
    result.fields["preview"] = output + (same_line ? "\n" : "") + errors;
  }
  if (!sections.empty()) text += "\n" + sections;
  if (report.screen) {
    result.fields["screen"] = *report.screen;
    add_section(text, "screen", *report.screen);
  }
  result.text.push_back(std::move(text));
  add_diagnostics(report, result);

  std::vector<NextAction> actions = add_cut_fields(report, result.fields);
  // Polling a command that waits for input would only wait with it.
  if (is_alive(report) && !report.waiting_for_input) actions.push_back(poll_action(report.id));
  add_next_actions(std::move(actions), result);
  return result;
}

}  // namespace cordon::tools
