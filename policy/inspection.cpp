#include "policy/inspection.h"

#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/git_calls.h"
#include "policy/hosts.h"

namespace cordon::policy {
namespace {

using shell::Statement;

constexpr int max_command_depth = 16;
constexpr size_t max_needs_per_permission = 8;

constexpr size_t max_words = 12;
constexpr size_t max_commands = 256;

constexpr auto program_rules = std::to_array<bool (*)(const Invocation&)>(
    {judge_builtin, judge_git, judge_wrapper, judge_interpreter, judge_network_client});

/// Programs that cannot put an existing file, or a link to it, under a new name. After these, a path that was
/// missing still holds nothing that could be lost.
constexpr std::string_view making_nothing = "rm rmdir mkdir cd pwd ls echo true : set test [";

/// Programs whose operands name the files that they write.
constexpr std::string_view writing_files = "cp mv tee touch install sed openssl ssh-keygen";

constexpr std::string_view incidental_programs =
    "cd pushd export set source . echo printf true sleep mkdir pwd ls cat head tail grep wc sort tee test [";
/// After these, the next word says what is run.
constexpr std::string_view running_subcommands = "run run-script exec x dlx -m compose mod tool pip";

Words first_words(Fields fields) {
  Words words;
  for (const Field& field : fields) {
    const bool is_last = !field.is_known() || words.size() == max_words;
    words.emplace_back(is_last ? further_words : field.text);
    if (is_last) break;
  }
  return words;
}

}  // namespace

Verdict judge(const CommandLine& line, const Surroundings& surroundings) {
  const std::string folder = join_path(surroundings.workspace(), line.workdir);
  Inspection inspection(surroundings, line);
  Scope scope{.folder = folder};
  for (const std::string& variable : line.variables) {
    inspection.variable(variable, scope);
    inspection.values().assign(variable);
  }
  if (!line.input.empty()) scope.input = line.input;
  const shell::Parsed parsed = shell::parse(line.text);
  inspection.script(parsed, scope);
  return inspection.take_verdict();
}

bool is_incidental(std::string_view program) {
  return listed(incidental_programs, program);
}

Words prefix_of(const Verdict& verdict) {
  auto found = std::ranges::find_if(verdict.commands,
                                    [](const Words& words) { return !is_incidental(words.front()); });
  if (found == verdict.commands.end()) {
    found = std::ranges::find_if(verdict.commands, [](const Words& words) { return words.front() != "cd"; });
    return found == verdict.commands.end() ? Words() : *found;
  }
  Words words = *found;
  const bool runs_next = words.size() > 1 && listed(running_subcommands, words[1]);
  words.resize(std::min<size_t>(words.size(), runs_next ? 3 : 2));
  if (words.back() == further_words || (words.size() == 2 && words[1].starts_with('-'))) words.pop_back();
  return words;
}

Verdict Inspection::take_verdict() {
  verdict_.git_is_plain = is_git_plain_ && !verdict_.git_calls.empty() && !verdict_.writes_git_itself;
  return std::move(verdict_);
}

void Inspection::git_write(Fields fields, std::string_view subcommand, bool is_plain,
                           bool in_own_repository) {
  // A plain call needs no grant of its own, so no grant should be narrowed to it.
  const Words own = is_plain ? std::exchange(words_, {}) : words_;
  if (in_own_repository) need({Permission::git_write, fmt::format("git {} writes to .git", subcommand)});
  words_ = own;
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
      values_(line) {}

bool Inspection::is_private(const Field& operand, const Scope& scope) {
  std::string path = operand.text;
  if (operand.starts_with_home && !values_.mentions("HOME") && (path.size() == 1 || path[1] == '/')) {
    path.replace(0, 1, surroundings_.home());
  }
  // The host cannot tell where ".." leads from a folder that only the sandbox has.
  if (path.contains(shell::unknown) || path.contains("..")) return false;
  if (is_within(path, new_temporary_path)) return true;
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
  if (depth_ > 1 || !operand.is_literal()) return false;
  const auto found = paths_.find(scope.folder, operand.text, PathFinder::Last::keep);
  return found && found->kind == PathFinder::Kind::missing && paths_.in_workspace(found->path) &&
         (!may_have_made_files_ || (made_folders_.contains(found->path) && !values_.mentions("mv")));
}

void Inspection::make_folder(const Field& operand, const Scope& scope) {
  const auto found = operand.is_literal() ? paths_.find(scope.folder, operand.text) : std::nullopt;
  for (std::string_view path = found ? std::string_view(found->path) : "/"; path != "/";
       path = parent_path(path))
    made_folders_.emplace(path);
}

void Inspection::need(Need need) {
  if (listed("git_write secret_files destructive_command", name_of(need.permission)) && !words_.empty()) {
    need.command = words_;
    need.folder = folder_;
  }
  size_t alike = 0;
  for (Need& known : verdict_.needs) {
    if (known.permission != need.permission) continue;
    const bool is_same = known.path == need.path && known.host == need.host &&
                         known.command == need.command && known.folder == need.folder;
    known.writes |= is_same && need.writes;
    if (is_same || ++alike == max_needs_per_permission) return;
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
    const std::string assignment = values_.resolve({&word, 1}, scope.folder).at(0).text;
    variable(assignment, scope);
    substitutions(word, scope);
    if (statement.words.empty()) values_.assign(assignment);
  }
  for (const shell::Word& word : statement.words) substitutions(word, scope);
  for (const shell::Redirection& one : statement.redirections) redirection(one, scope);
  if (statement.kind == Statement::Kind::simple && !statement.words.empty()) {
    // A call of git is served only if it fits the line, and a value such as mktemp's is only a likeness.
    const bool is_git = std::ranges::count(statement.words, "git", &shell::Word::text) > 0;
    command(is_git ? expand(statement.words) : expand(values_.resolve(statement.words, scope.folder)), scope);
  }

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
  for (size_t i = 0; i < word.substitutions.size(); ++i) {
    if (values_.knows_output(word, i, scope.folder)) continue;
    need({Permission::shell_expansion, "the line has a command or process substitution"});
    Scope inner = scope;
    statements(word.substitutions[i], inner);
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
  for (const Field& file : expand(values_.resolve({&target, 1}, scope.folder))) {
    operand(file, scope, PathFinder::Last::follow, redirection.kind == Kind::write ? Use::write : Use::read);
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
  if (call.name != "xargs") found_files.reset();
  Words outer = std::exchange(words_, first_words(fields));
  std::string outer_folder = std::exchange(folder_, scope.folder.value_or(""));
  ++depth_;
  if (std::ranges::none_of(program_rules, [&](const auto rule) { return rule(call); })) judge_files(call);
  --depth_;
  if (!words_.empty() && verdict_.commands.size() < max_commands) verdict_.commands.push_back(words_);
  words_ = std::move(outer);
  folder_ = std::move(outer_folder);
  may_have_made_files_ |= !listed(making_nothing, program.text);
}

/// The workspace's own code is what the command is there to run.
bool Inspection::loads_foreign_code(std::string_view name, std::string_view value, const Scope& scope) {
  if (listed("PYTHONPATH LD_LIBRARY_PATH", name)) {
    return !std::ranges::all_of(split(value, ':'), [&](std::string_view entry) {
      // A variable alone, as in "src:$PYTHONPATH", keeps what was there.
      if (entry.empty() || (entry.size() == 1 && entry[0] == shell::unknown && value.size() > 1)) return true;
      if (!entry.starts_with('/') && !entry.contains("..") && !entry.contains(shell::unknown) &&
          !entry.starts_with('~'))
        return true;
      const auto found = paths_.find(scope.folder, entry);
      return found && paths_.in_workspace(found->path);
    });
  }
  if (name == "NODE_OPTIONS") {
    return value.contains(shell::unknown) ||
           std::ranges::any_of(split(value, ' '), [](std::string_view option) {
             return listed("-r --require --import --loader --experimental-loader",
                           option.substr(0, option.find('=')));
           });
  }
  // Projects use ENV for words such as "test".
  if (name == "ENV") return value.contains('/') || value.contains('.') || value.contains(shell::unknown);
  return listed("BASH_ENV LD_PRELOAD LD_AUDIT", name) || name.starts_with("BASH_FUNC_");
}

void Inspection::variable(std::string_view assignment, const Scope& scope) {
  const std::string_view name = assignment.substr(0, assignment.find_first_of("=+["));
  const std::string_view value = assignment.substr(std::min(assignment.find('='), assignment.size() - 1) + 1);
  is_git_plain_ &= judge_git_variable(name, value) != GitVariable::refused;
  if (!loads_foreign_code(name, value, scope)) return;
  need({.permission = Permission::sensitive_env,
        .reason = fmt::format("{} changes what code programs load", shown(name)),
        .effect = fmt::format("have programs load other code, through {}", shown(name))});
}

void Inspection::operand(const Field& field, const Scope& scope, PathFinder::Last last, Use use) {
  auto place = paths_.escape(scope.folder, field, last, use == Use::write);
  if (!place) return;
  // Removing a name changes the folder that holds it.
  if (use == Use::remove && field.is_literal()) *place = std::string(parent_path(*place));
  need({.permission = Permission::filesystem_escape,
        .reason = fmt::format("{} leads out of the workspace, to a place that commands cannot see",
                              shown(field.text)),
        .path = std::move(*place),
        .writes = use != Use::read});
}

void Inspection::connection(std::string_view program, const std::optional<std::string>& host) {
  if (!host || is_loopback(*host)) return;
  need({.permission = Permission::network,
        .reason = fmt::format("{} connects to {}", program, *host),
        .host = *host});
}

}  // namespace cordon::policy
