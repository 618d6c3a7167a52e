// Programs that can be handed code instead of a file.
#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "policy/inspection.h"

namespace cordon::policy {
namespace {

struct Interpreter {
  /// Without a version, so "python" stands for python3.12 too.
  std::string_view names;
  /// Options, or a first operand, with which code is given in the arguments.
  std::string_view code;
  std::string_view valued;
  /// Options with which it takes no code from stdin.
  std::string_view no_stdin;
  /// Its code is judged like the line itself, and without a script it is an interactive shell.
  bool is_shell = false;
};

constexpr auto interpreters = std::to_array<Interpreter>({
    {"sh bash dash zsh ksh mksh ash fish csh tcsh", "-c", "-o -O --rcfile --init-file", "-n --version --help",
     true},
    {"python pypy ipython", "-c", "-c -m -W -X", "-m -V --version -h --help"},
    {"node nodejs tsx ts-node bun", "-e -p --eval --print",
     "-r --require --import --loader --input-type --env-file -C --conditions",
     "-v --version -h --help -c --check --test --run"},
    {"deno", "eval --eval", "", "-V --version -h --help"},
    {"perl", "-e -E", "-e -E -I -M -m -F -x", "-v -V -h --version"},
    {"ruby", "-e", "-e -I -r -C -E -F", "-v --version -h --help -c"},
    {"php", "-r -B -R -E", "-r -d -c -f -S -t", "-v --version -h -i -m -l -f -S"},
    {"lua luajit", "-e", "-e -l", "-v"},
    {"Rscript R", "-e", "-e -f", "--version -f --file"},
    {"julia", "-e -E --eval --print", "-e -E -t -p -L -J", "-v --version"},
    {"elixir erl groovy scala", "-e --eval", "-e", "-v --version"},
    {"pwsh", "-c -C --command", "", "-v --version"},
    {"source .", "", "", ""},
});

std::string_view without_version(std::string_view name) {
  const size_t last = name.find_last_not_of("0123456789.");
  return last == std::string_view::npos ? name : name.substr(0, last + 1);
}

/// Shells also take options that start with a plus.
std::vector<Field> with_plain_options(Fields fields) {
  std::vector<Field> plain(fields.begin(), fields.end());
  for (Field& field : plain) {
    if (field.text.starts_with('+')) field.text[0] = '-';
  }
  return plain;
}

/// The option that gives code, unless it belongs to a module that `-m` named before it.
const Option* code_option(const Interpreter& interpreter, const Arguments& arguments) {
  const Option* code = arguments.find(interpreter.code);
  const Option* module = listed(interpreter.no_stdin, "-m") ? arguments.find("-m") : nullptr;
  return code != nullptr && module != nullptr && module < code ? nullptr : code;
}

}  // namespace

bool judge_interpreter(const Invocation& call) {
  const auto interpreter = std::ranges::find_if(interpreters, [&](const Interpreter& known) {
    return listed(known.names, without_version(call.name));
  });
  if (interpreter == interpreters.end()) return false;
  const bool is_shell = interpreter->is_shell;
  const Arguments arguments =
      read_arguments(with_plain_options(call.arguments), interpreter->valued, OptionPlace::first);
  const auto ask = [&](std::string_view what) {
    call.inspection.need({Permission::inline_script, fmt::format("{} {}", shown(call.name), what)});
  };

  Scope scope = call.scope;
  if (code_option(*interpreter, arguments) != nullptr || listed(interpreter->code, arguments.operand(0))) {
    ask("runs code given in its arguments");
    if (is_shell) call.inspection.code(arguments.operand(0), scope);
    return true;
  }
  const bool reads_stdin = arguments.operands.empty() || (is_shell && arguments.has("-s")) ||
                           listed("- /dev/stdin /dev/fd/0", arguments.operand(0));
  if (!reads_stdin || arguments.has(interpreter->no_stdin)) return false;
  if (const auto input = std::exchange(scope.input, std::nullopt)) {
    ask("runs code from its input");
    if (is_shell) call.inspection.code(*input, scope);
  } else if (is_shell) {
    ask("starts a shell whose commands cannot be seen");
  }
  return true;
}

}  // namespace cordon::policy
