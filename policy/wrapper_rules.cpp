// Builtins and programs that run something else, or change where and how it runs.
#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "policy/inspection.h"

namespace cordon::policy {
namespace {

struct Wrapper {
  std::string_view names;
  /// The first operands with which it is a wrapper, as "run" is for uv. Empty if it always is one.
  std::string_view subcommands;
  std::string_view valued;
  /// Operands of its own before the command.
  size_t own_operands = 0;
  /// Options whose value is the folder to run in.
  std::string_view folder;
  /// Options whose value is shell code.
  std::string_view code;
  /// Options with which it runs nothing.
  std::string_view inert;
  /// Options with which it starts a shell when given no command.
  std::string_view shell;
};

constexpr auto wrappers = std::to_array<Wrapper>({
    {.names = "env",
     .valued = "-u --unset -C --chdir -S --split-string",
     .folder = "-C --chdir",
     .code = "-S --split-string"},
    {.names = "command", .inert = "-v -V"},
    {.names = "exec", .valued = "-a"},
    {.names = "builtin nohup setsid busybox unbuffer chronic eatmydata fakeroot ccache sccache cross-env"},
    {.names = "nice", .valued = "-n --adjustment"},
    {.names = "ionice", .valued = "-c --class -n --classdata", .inert = "-p --pid"},
    {.names = "taskset chrt", .own_operands = 1, .inert = "-p --pid"},
    {.names = "timeout", .valued = "-s --signal -k --kill-after", .own_operands = 1},
    {.names = "time", .valued = "-f --format -o --output"},
    {.names = "stdbuf", .valued = "-i -o -e --input --output --error"},
    {.names = "flock",
     .valued = "-w --timeout -E --conflict-exit-code -c --command",
     .own_operands = 1,
     .code = "-c --command"},
    {.names = "sudo doas",
     .valued = "-u --user -g --group -C -D --chdir -h --host -p --prompt -R -T -U",
     .folder = "-D --chdir",
     .inert = "-l --list -v --validate",
     .shell = "-i --login -s --shell"},
    {.names = "su script", .valued = "-c --command -s --shell", .own_operands = 1, .code = "-c --command"},
    {.names = "strace ltrace", .valued = "-e -o -p -s -u -E -P -a -b -I -O -S -X"},
    {.names = "valgrind"},
    {.names = "xvfb-run", .valued = "-n -s -e -f -p -w"},
    {.names = "npx bunx uvx",
     .valued = "-p --package -c --call -w --workspace --from --with --python",
     .code = "-c --call"},
    {.names = "npm pnpm yarn",
     .subcommands = "exec x dlx",
     .valued = "-p --package -c --call -w --workspace --filter --prefix -C --dir --cwd",
     .folder = "-C --dir --cwd",
     .code = "-c --call"},
    {.names = "uv",
     .subcommands = "run",
     .valued =
         "--with --with-editable --with-requirements -p --python --project --directory --package --extra "
         "--group --only-group --no-group --env-file --index --index-url",
     .folder = "--directory",
     .inert = "-m --module"},
    {.names = "poetry pipenv pdm hatch rye pipx pixi",
     .subcommands = "run",
     .valued = "-C --directory -e --environment --spec",
     .folder = "-C --directory"},
    {.names = "conda mamba micromamba",
     .subcommands = "run",
     .valued = "-n --name -p --prefix --cwd",
     .folder = "--cwd"},
    {.names = "bundle pyenv rbenv asdf", .subcommands = "exec"},
    {.names = "rustup", .subcommands = "run", .own_operands = 1},
});

std::string joined(Fields fields) {
  std::string text;
  for (const Field& field : fields) text += field.text + ' ';
  return text;
}

/// Reads the wrapper's options, wherever among its own operands they stand, and leaves the command as
/// operands.
std::optional<Arguments> unwrap(const Wrapper& wrapper, Fields fields) {
  Arguments all = read_arguments(fields, wrapper.valued, OptionPlace::first);
  if (!wrapper.subcommands.empty() && !listed(wrapper.subcommands, all.operand(0))) return std::nullopt;
  const size_t own = wrapper.own_operands + (wrapper.subcommands.empty() ? 0 : 1);
  for (size_t i = 0; i < own && !all.operands.empty(); ++i) {
    Arguments more = read_arguments(Fields(all.operands).subspan(1), wrapper.valued, OptionPlace::first);
    all.options.insert(all.options.end(), more.options.begin(), more.options.end());
    all.operands = std::move(more.operands);
  }
  return all;
}

void run_wrapped(const Wrapper& wrapper, const Arguments& arguments, const Invocation& call) {
  Scope scope = call.scope;
  if (const Option* folder = arguments.find(wrapper.folder); folder != nullptr && folder->value) {
    enter_folder(*folder->value, scope, call.inspection);
  }
  Fields command = arguments.operands;
  if (const Option* code = arguments.find(wrapper.code); code != nullptr && code->value) {
    call.inspection.need(
        {Permission::inline_script, fmt::format("{} {} runs inline code", call.name, code->name)});
    call.inspection.code(code->value->text + ' ' + joined(command), scope);
    return;
  }
  while (!command.empty() && (command.front().text.contains('=') || command.front().text == "-")) {
    call.inspection.variable(command.front().text, scope);
    command = command.subspan(1);
  }
  if (command.empty() && arguments.has(wrapper.shell)) {
    call.inspection.need(
        {Permission::inline_script, fmt::format("{} starts an interactive shell", call.name)});
  }
  call.inspection.command(command, scope);
  if (listed("builtin command", call.name)) call.scope = scope;
}

void run_xargs(const Invocation& call) {
  Arguments arguments = read_arguments(
      call.arguments, "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars",
      OptionPlace::first);
  if (arguments.operands.empty()) return;
  const std::optional<Field>& found = call.inspection.found_files;
  const std::string each = found && call.scope.input ? found->text : std::string(1, shell::unknown);
  if (const Option* replace = arguments.find("-I -i --replace")) {
    const std::string marker = replace->value ? replace->value->text.substr(0, 16) : "{}";
    for (Field& field : arguments.operands) {
      if (const size_t at = field.text.find(marker); at != std::string::npos) {
        field.text.replace(at, marker.size(), each);
      }
    }
  } else {
    arguments.operands.push_back({.text = each});
  }
  Scope scope{.folder = call.scope.folder};
  call.inspection.command(arguments.operands, scope);
}

void change_folder(const Invocation& call) {
  const Arguments arguments = read_arguments(call.arguments, "");
  if (arguments.operands.size() == 1 && arguments.operand(0) != "-" && call.name != "popd") {
    enter_folder(arguments.operands.front(), call.scope, call.inspection);
  } else {
    call.scope.folder.reset();
  }
}

}  // namespace

void enter_folder(const Field& target, Scope& scope, Inspection& inspection) {
  inspection.operand(target, scope);
  auto found = target.is_literal() ? inspection.paths().find(scope.folder, target.text) : std::nullopt;
  scope.folder_is_assumed |= found && found->kind != PathFinder::Kind::folder;
  scope.folder = found ? Folder(std::move(found->path)) : std::nullopt;
}

bool judge_builtin(const Invocation& call) {
  if (listed("cd pushd popd", call.name)) {
    change_folder(call);
  } else if (listed("export declare typeset local readonly", call.name)) {
    for (const Field& field : call.arguments) {
      if (field.text.contains('=')) call.inspection.variable(field.text, call.scope);
      call.inspection.values().assign(field.text);
    }
  } else if (call.name == "eval") {
    call.inspection.need({Permission::shell_expansion, "eval runs text as a command"});
    call.inspection.code(joined(call.arguments), call.scope);
  } else if (call.name == "trap") {
    Scope later;
    call.inspection.code(read_arguments(call.arguments, "", OptionPlace::first).operand(0), later);
  } else {
    return false;
  }
  return true;
}

bool judge_wrapper(const Invocation& call) {
  if (call.name == "xargs") {
    run_xargs(call);
    return true;
  }
  if (call.name == "watch") {
    Scope scope = call.scope;
    call.inspection.code(joined(read_arguments(call.arguments, "-n --interval", OptionPlace::first).operands),
                         scope);
    return true;
  }
  const auto wrapper =
      std::ranges::find_if(wrappers, [&](const Wrapper& known) { return listed(known.names, call.name); });
  if (wrapper == wrappers.end()) return false;
  const auto arguments = unwrap(*wrapper, call.arguments);
  if (!arguments) return false;
  if (!arguments->has(wrapper->inert)) run_wrapped(*wrapper, *arguments, call);
  return true;
}

}  // namespace cordon::policy
