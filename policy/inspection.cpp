#include "policy/inspection.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/path.h"
#include "policy/git_calls.h"
#include "policy/hosts.h"

namespace cordon::policy {
namespace {

using shell::Statement;

constexpr int max_command_depth = 16;
constexpr size_t max_needs_per_permission = 8;

constexpr std::string_view sensitive_names = "BASH_ENV ENV PYTHONPATH NODE_OPTIONS";
constexpr auto sensitive_prefixes = std::to_array<std::string_view>({"LD_", "BASH_FUNC_"});

constexpr auto program_rules = std::to_array<bool (*)(const Invocation&)>(
    {judge_builtin, judge_git, judge_wrapper, judge_interpreter, judge_network_client});

/// Programs that cannot put an existing file, or a link to it, under a new name. After these, a path that was
/// missing still holds nothing that could be lost.
constexpr std::string_view making_nothing = "rm rmdir mkdir cd pwd ls echo true : set test [";

/// Programs whose operands name the files that they write.
constexpr std::string_view writing_files = "cp mv tee touch install sed openssl ssh-keygen";

/// Whether the line names HOME other than to read it.
bool may_change_home(const CommandLine& line) {
  constexpr std::string_view name = "HOME";
  for (size_t at = line.text.find(name); at != std::string_view::npos; at = line.text.find(name, at + 1)) {
    const std::string_view before = line.text.substr(0, at);
    if (!before.ends_with('$') && !before.ends_with("${")) return true;
  }
  return std::ranges::count(line.variable_names, name) > 0;
}

}  // namespace

Verdict judge(const CommandLine& line, const Surroundings& surroundings) {
  const std::string folder = join_path(surroundings.workspace(), line.workdir);
  Inspection inspection(surroundings, line);
  for (const std::string& name : line.variable_names) inspection.variable(name);
  Scope scope{.folder = folder};
  if (!line.input.empty()) scope.input = line.input;
  const shell::Parsed parsed = shell::parse(line.text);
  inspection.script(parsed, scope);
  return inspection.take_verdict();
}

Verdict Inspection::take_verdict() {
  verdict_.git_is_plain = is_git_plain_ && !verdict_.git_calls.empty() && !verdict_.writes_git_itself;
  return std::move(verdict_);
}

void Inspection::git_write(Fields fields, std::string_view subcommand, bool is_plain,
                           bool in_own_repository) {
  if (in_own_repository) need({Permission::git_write, fmt::format("git {} writes to .git", subcommand)});
  is_git_plain_ &= is_plain;
  if (is_plain) verdict_.git_calls.emplace_back(fields.begin(), fields.end());
}

void Inspection::output(const Field& file) {
  if (file.is_literal()) verdict_.outputs.emplace_back(base_name(file.text));
}

Inspection::Inspection(const Surroundings& surroundings, const CommandLine& line)
    : surroundings_(surroundings),
      paths_(surroundings),
      bytes_left_(4 * (line.text.size() + line.input.size()) + 65536),
      may_change_home_(may_change_home(line)) {}

bool Inspection::is_private(const Field& operand, const Scope& scope) {
  std::string path = operand.text;
  if (operand.starts_with_home && !may_change_home_ && (path.size() == 1 || path[1] == '/')) {
    path.replace(0, 1, surroundings_.home());
  }
  // The host cannot tell where ".." leads from a folder that only the sandbox has.
  if (path.contains(shell::unknown) || path.contains("..")) return false;
  if (operand.is_glob) {
    // A pattern further up could match a symlink, and one that starts with a dot could match "..".
    const size_t name = path.rfind('/') + 1;
    if (path.find_first_of("*?[") < name || path[name] == '.') return false;
    path.resize(name);
  }
  const auto found = paths_.find(scope.folder, path, PathFinder::Last::keep);
  return found && !found->through_symlink && surroundings_.is_private(found->path);
}

bool Inspection::is_absent(const Field& operand, const Scope& scope) {
  // A wrapper may run its command later, or many times.
  if (may_have_made_files_ || depth_ > 1 || !operand.is_literal()) return false;
  const auto found = paths_.find(scope.folder, operand.text, PathFinder::Last::keep);
  return found && found->kind == PathFinder::Kind::missing && paths_.in_workspace(found->path);
}

void Inspection::need(Need need) {
  size_t alike = 0;
  for (const Need& known : verdict_.needs) {
    if (known.permission != need.permission) continue;
    if ((known.path == need.path && known.host == need.host) || ++alike == max_needs_per_permission) return;
  }
  verdict_.needs.push_back(std::move(need));
}

std::vector<Surroundings::Remote>& Inspection::remotes() {
  if (!remotes_) remotes_ = surroundings_.git_remotes();
  return *remotes_;
}

bool Inspection::may_go_into(size_t size) {
  bytes_left_ -= std::min(size, bytes_left_);
  if (depth_ < max_command_depth && bytes_left_ > 0) return true;
  need({Permission::shell_expansion, "the line is too involved to tell what it would run"});
  return false;
}

void Inspection::script(const shell::Parsed& parsed, Scope& scope) {
  if (!parsed.problem.empty()) {
    need({Permission::shell_expansion, "the line could not be parsed: " + parsed.problem});
  }
  statements(parsed.script, scope);
}

void Inspection::code(std::string_view text, Scope& scope) {
  if (!may_go_into(text.size())) return;
  // What the outer shell would expand is unknown, so the inner code gets a variable in its place.
  std::string source;
  for (const char c : text) source += c == shell::unknown ? "${_}" : std::string(1, c);
  script(shell::parse(source), scope);
}

void Inspection::statements(const shell::Script& script, Scope& scope) {
  using Joint = Statement::Joint;
  const bool was_assumed = std::exchange(scope.folder_is_assumed, false);
  Joint before = Joint::sequence;
  for (const Statement& one : script) {
    Scope inner = scope;
    if (before == Joint::pipe) inner.input = "";
    may_have_made_files_ |= one.joint == Joint::pipe || one.joint == Joint::background ||
                            one.kind == Statement::Kind::control || one.kind == Statement::Kind::function;
    statement(one, inner);

    const bool own_process =
        before == Joint::pipe || one.joint == Joint::pipe || one.joint == Joint::background;
    if (!own_process && inner.folder != scope.folder) {
      scope.folder = before == Joint::on_failure ? std::nullopt : inner.folder;
      scope.folder_is_assumed = inner.folder_is_assumed || before == Joint::on_success;
    }
    if (one.joint != Joint::on_success && one.joint != Joint::pipe &&
        std::exchange(scope.folder_is_assumed, false)) {
      scope.folder.reset();
    }
    before = one.joint;
  }
  scope.folder_is_assumed = was_assumed;
}

void Inspection::statement(const Statement& statement, Scope& scope) {
  for (const shell::Word& word : statement.assignments) {
    variable(word.text);
    substitutions(word, scope);
  }
  for (const shell::Word& word : statement.words) substitutions(word, scope);
  for (const shell::Redirection& one : statement.redirections) redirection(one, scope);
  if (statement.kind == Statement::Kind::simple) command(expand(statement.words), scope);

  for (const shell::Script& body : statement.bodies) {
    // A function runs wherever it is called, and may leave its caller anywhere.
    const bool is_function = statement.kind == Statement::Kind::function;
    Scope inner = is_function ? Scope{} : scope;
    statements(body, inner);
    if (statement.kind == Statement::Kind::group) {
      scope.folder = inner.folder;
    } else if (statement.kind != Statement::Kind::subshell && inner.folder != scope.folder) {
      scope.folder.reset();
    }
  }
}

void Inspection::substitutions(const shell::Word& word, const Scope& scope) {
  for (const shell::Script& script : word.substitutions) {
    need({Permission::shell_expansion, "the line has a command or process substitution"});
    Scope inner = scope;
    statements(script, inner);
  }
}

void Inspection::redirection(const shell::Redirection& redirection, Scope& scope) {
  using Kind = shell::Redirection::Kind;
  const shell::Word& target = *redirection.target;
  substitutions(target, scope);
  if (redirection.replaces_stdin()) {
    scope.input.reset();
    if (redirection.kind == Kind::text) scope.input = target.text;
    if (redirection.kind == Kind::read && !target.substitutions.empty()) scope.input = "";
  }
  if (redirection.kind != Kind::read && redirection.kind != Kind::write) return;
  if (target.text.starts_with("/dev/tcp/") || target.text.starts_with("/dev/udp/")) {
    connection("a redirection", host_of(std::string_view(target.text).substr(9)));
  }
  for (const Field& file : expand({&target, 1})) {
    operand(file, scope, PathFinder::Last::follow, redirection.kind == Kind::write);
    if (redirection.kind == Kind::write) output(file);
  }
}

void Inspection::command(Fields fields, Scope& scope) {
  size_t size = 0;
  for (const Field& field : fields) size += field.text.size() + 1;
  if (fields.empty() || !may_go_into(size)) return;

  const Field& program = fields.front();
  const Invocation call{base_name(program.text), fields.subspan(1), scope, *this};
  if (program.is_glob || call.name.contains(shell::unknown)) {
    need({Permission::shell_expansion, "a command's name is computed"});
    may_have_made_files_ = true;
    return;
  }
  if (program.text.contains('/')) operand(program, scope);
  for (const Field& field : listed(writing_files, call.name) ? call.arguments : Fields()) output(field);
  if (call.name == "jj") {
    need({Permission::git_write, "jj writes to .git"});
    verdict_.writes_git_itself = true;
  }
  ++depth_;
  if (std::ranges::none_of(program_rules, [&](const auto rule) { return rule(call); })) judge_files(call);
  --depth_;
  may_have_made_files_ |= !listed(making_nothing, program.text);
}

void Inspection::variable(std::string_view assignment) {
  const std::string_view name = assignment.substr(0, assignment.find_first_of("=+["));
  const std::string_view value = assignment.substr(std::min(name.size() + 1, assignment.size()));
  is_git_plain_ &= judge_git_variable(name, value) != GitVariable::refused;
  const auto starts_name = [&](std::string_view prefix) { return name.starts_with(prefix); };
  if (listed(sensitive_names, name) || std::ranges::any_of(sensitive_prefixes, starts_name)) {
    need({Permission::sensitive_env, fmt::format("{} changes what code programs load", shown(name))});
  }
}

void Inspection::operand(const Field& field, const Scope& scope, PathFinder::Last last, bool creates) {
  if (auto place = paths_.escape(scope.folder, field, last, creates)) {
    need(
        {Permission::filesystem_escape,
         fmt::format("{} leads out of the workspace, to a place that commands cannot see", shown(field.text)),
         std::move(*place)});
  }
}

void Inspection::connection(std::string_view program, const std::optional<std::string>& host) {
  if (!host || is_loopback(*host)) return;
  need({.permission = Permission::network,
        .reason = fmt::format("{} connects to {}", program, *host),
        .host = *host});
}

}  // namespace cordon::policy
