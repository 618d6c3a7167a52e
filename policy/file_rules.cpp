// What programs do with the files that they name.
#include <algorithm>
#include <array>
#include <utility>

#include <fmt/core.h>

#include "base/path.h"
#include "base/text.h"
#include "policy/inspection.h"

namespace cordon::policy {
namespace {

/// Programs whose operands are text, or names that they do not open.
constexpr std::string_view text_programs =
    "echo printf apply_patch applypatch basename dirname realpath tr expr seq test [ ln alias read set unset "
    ": true";
/// Programs that act on a symlink itself, and not on its target.
constexpr std::string_view link_programs = "rm rmdir unlink mv ls stat readlink file du tar find";
/// Programs that create every operand, and programs that create their last.
constexpr std::string_view creating_programs = "mkdir touch tee";
constexpr std::string_view copying_programs = "cp mv install rsync";

constexpr std::string_view removing_programs = "rm rmdir unlink rimraf";
/// Tools make these again by themselves, wherever they lie.
constexpr std::string_view cache_names =
    "__pycache__ .pytest_cache .mypy_cache .ruff_cache *.pyc *.pyo *.py[co] *.py[cod] *.egg-info .DS_Store "
    "node_modules";

/// A program whose first operand is a pattern or a script, unless an option gives that.
struct PatternProgram {
  std::string_view names;
  std::string_view pattern;
  std::string_view valued;
};

constexpr auto pattern_programs = std::to_array<PatternProgram>({
    {"grep egrep fgrep rg ag", "-e -f --regexp --file",
     "-e -f -A -B -C -m -g -t --regexp --file --glob --type --include --exclude --exclude-dir"},
    {"sed", "-e -f --expression --file", "-e -f --expression --file"},
    {"awk gawk mawk", "-f", "-f -F -v"},
    {"jq yq fd", "-f --from-file", "-f --from-file"},
});

/// A program that can change or delete a whole tree.
struct TreeProgram {
  std::string_view names;
  std::string_view recursive;
  /// Operands before the files, such as a mode.
  size_t own_operands;
  bool last_operand_only;
  std::string_view effect;
};

constexpr auto tree_programs = std::to_array<TreeProgram>({
    {"rm", "-r -R --recursive", 0, false, "delete all of"},
    {"rimraf", "", 0, false, "delete all of"},
    {"chmod chown chgrp", "-R --recursive", 1, false, "change all of"},
    {"rsync", "--delete --delete-before --delete-during --delete-after --delete-excluded", 0, true,
     "delete files in"},
});

void judge_trees(const Invocation& call, Fields trees, std::string_view effect) {
  constexpr size_t most_named = 4;
  std::vector<std::string> names;
  for (const Field& tree : trees) {
    const std::string_view path = std::string_view(tree.text).substr(0, tree.text.find_last_not_of('/') + 1);
    if (call.inspection.is_private(tree, call.scope) || listed(cache_names, base_name(path))) continue;
    // What looks like a missing path to rsync may be a folder on another machine.
    if (call.name != "rsync" && call.inspection.is_absent(tree, call.scope)) continue;
    if (call.inspection.paths().is_disposable(call.scope.folder, tree)) continue;
    const auto found =
        tree.is_literal() ? call.inspection.paths().find(call.scope.folder, tree.text, PathFinder::Last::keep)
                          : std::nullopt;
    // One file is no bulk, whatever the options.
    if (found && found->kind == PathFinder::Kind::file && call.inspection.paths().in_workspace(found->path))
      continue;
    names.push_back(!tree.is_known()   ? "a path that is worked out as it runs"
                    : tree.text == "." ? "this folder"
                                       : shown(tree.text));
    if (names.size() == most_named) break;
  }
  if (names.empty()) return;
  const std::string what = fmt::format("{} {}{}", effect, join(names, ", "),
                                       names.size() == most_named ? " and perhaps more" : "");
  call.inspection.need(
      {.permission = Permission::destructive_command,
       .reason =
           fmt::format("{} would {}, which is not known to be dependencies or build output", call.name, what),
       .effect = what});
}

void judge_tree_program(const Invocation& call, const Arguments& arguments) {
  for (const Field& file : listed("rm unlink shred", call.name) ? Fields(arguments.operands) : Fields()) {
    if (!call.inspection.paths().is_too_large_to_keep(call.scope.folder, file)) continue;
    const std::string what =
        fmt::format("delete {}, which is too large for the history to bring back", shown(file.text));
    call.inspection.need({.permission = Permission::destructive_command,
                          .reason = fmt::format("{} would {}", call.name, what),
                          .effect = what});
  }
  // Adding rights loses nothing.
  if (call.name == "chmod" && arguments.operand(0).contains('+') &&
      arguments.operand(0).find_first_of("-=") == std::string_view::npos)
    return;
  for (const TreeProgram& program : tree_programs) {
    if (!listed(program.names, call.name)) continue;
    if (!program.recursive.empty() && !arguments.has(program.recursive)) continue;
    Fields trees = arguments.operands;
    // A mode such as -w reads as an option, so the last operand is always a file.
    const size_t all_but_last = trees.empty() ? 0 : trees.size() - 1;
    trees = trees.subspan(program.last_operand_only ? all_but_last
                                                    : std::min(program.own_operands, all_but_last));
    judge_trees(call, trees, program.effect);
  }
}

/// Judges the command after -exec, and gives how many arguments it takes up.
size_t judge_find_action(const Invocation& call, Fields rest, bool changes_folder, const std::string& each) {
  std::vector<Field> command;
  for (Field field : rest) {
    if (field.text == ";" || (field.text == "+" && !command.empty() && !command.back().is_known())) break;
    if (const size_t at = field.text.find("{}"); at != std::string::npos) {
      field.text.replace(at, 2, each);
    }
    command.push_back(std::move(field));
  }
  Scope scope{.folder = changes_folder ? std::nullopt : call.scope.folder};
  call.inspection.command(command, scope);
  return command.size();
}

void judge_find(const Invocation& call) {
  Fields rest = call.arguments;
  bool follows_links = false;
  for (; !rest.empty() && listed("-H -L -P", rest.front().text); rest = rest.subspan(1)) follows_links = true;
  std::vector<Field> roots;
  for (; !rest.empty() && rest.front().text.find_first_of("-(!") != 0; rest = rest.subspan(1)) {
    roots.push_back(rest.front());
    call.inspection.operand(rest.front(), call.scope, PathFinder::Last::keep);
  }
  if (roots.empty() || follows_links) roots.push_back({.text = "."});

  bool deletes = false;
  // Whether each alternative that has ended, and the one that is being read, picks only caches.
  bool were_caches = true;
  bool is_cache = false;
  bool is_pruned = false;
  const auto each = [&] {
    return shell::unknown + std::string(were_caches && is_cache ? "/__pycache__" : "");
  };
  for (size_t i = 0; i < rest.size(); ++i) {
    const std::string& word = rest[i].text;
    deletes |= word == "-delete" && !(were_caches && is_cache);
    is_cache |= word == "-name" && i + 1 < rest.size() && listed(cache_names, rest[i + 1].text);
    is_pruned |= word == "-prune";
    if (listed("! -not", word) && i + 1 < rest.size() && listed("-name (", rest[i + 1].text) && !is_cache)
      were_caches = false;
    if (listed("-o -or ,", word)) were_caches &= std::exchange(is_cache, false) || is_pruned;
    if (listed("-o -or ,", word)) is_pruned = false;
    if (listed("-name -iname -path -ipath -regex -iregex -printf", word)) {
      ++i;
    } else if (listed("-exec -execdir -ok -okdir", word)) {
      i += judge_find_action(call, rest.subspan(i + 1), word.ends_with("dir"), each());
    }
  }
  if (deletes) judge_trees(call, roots, "delete files in");
  call.inspection.found_files = Field{each()};
}

}  // namespace

void judge_files(const Invocation& call) {
  if (listed(text_programs, call.name)) return;
  if (call.name == "find") {
    judge_find(call);
    return;
  }
  const auto matcher = std::ranges::find_if(
      pattern_programs, [&](const PatternProgram& known) { return listed(known.names, call.name); });
  const bool has_pattern = matcher != pattern_programs.end();
  const Arguments arguments = read_arguments(call.arguments, has_pattern ? matcher->valued : "");
  judge_tree_program(call, arguments);

  const auto last = listed(link_programs, call.name) ? PathFinder::Last::keep : PathFinder::Last::follow;
  const size_t count = arguments.operands.size();
  for (size_t i = has_pattern && !arguments.has(matcher->pattern) ? 1 : 0; i < count; ++i) {
    using enum Inspection::Use;
    const bool writes =
        listed(creating_programs, call.name) || (i + 1 == count && listed(copying_programs, call.name));
    const bool removes = listed(removing_programs, call.name) || call.name == "mv";
    call.inspection.operand(arguments.operands[i], call.scope, last,
                            writes    ? write
                            : removes ? remove
                                      : read);
    if (call.name == "mkdir") call.inspection.make_folder(arguments.operands[i], call.scope);
  }
  if (has_pattern) return;
  for (const Option& option : arguments.options) {
    if (option.value) call.inspection.operand(*option.value, call.scope, last);
  }
}

}  // namespace cordon::policy
