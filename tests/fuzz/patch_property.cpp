#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "history/commit/diff.h"
#include "patch/plan.h"
#include "patch/rewrite.h"
#include "property.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

/// Files in memory. A folder exists while it holds one.
class MemoryTree final : public history::Tree {
 public:
  Result<std::string> admit(std::string_view text) const override {
    std::string path = normalize_path(text);
    if (path == "." || path.starts_with('/') || is_within(path, "..") || path.contains('\0'))
      return fail(Code::path_outside_workspace, "That is no path in the tree.");
    return path;
  }

  Result<history::Found> look(const std::string& path) const override {
    using Kind = history::Found::Kind;
    if (files.contains(path)) return history::Found{Kind::file, files.at(path)};
    return history::Found{list(path)->empty() ? Kind::missing : Kind::folder};
  }

  Result<std::vector<std::string>> list(const std::string& folder) const override {
    std::set<std::string> names;
    for (const auto& [path, file] : files) {
      if (folder == "." || path.starts_with(folder + "/"))
        names.emplace(path_components(folder == "." ? path : relative_to(path, folder)).front());
    }
    return std::vector(names.begin(), names.end());
  }

  Error symlink_error(const std::string& /*path*/) const override { return {}; }

  void carry_out(const history::Plan& plan) {
    std::set<std::string> changed;
    for (const history::Change& change : plan.change_set.changes) {
      require(changed.insert(change.path).second, "a file changes once", change.path);
      const auto old = files.extract(change.path);
      require(change.before == (old ? std::optional(old.mapped()) : std::nullopt),
              "a change starts from what is there", change.path);
      if (change.after) files[change.path] = *change.after;
    }
    for (const auto& [path, file] : files) require(list(path)->empty(), "no file is also a folder", path);
    for (const history::FileReport& file : plan.report.files) {
      if (file.operation == history::Operation::remove) continue;
      require_same(file.sha256, sha256_hex(files.at(file.path).bytes), "the report has the new hash");
    }
  }

  std::map<std::string, history::FileState> files;
};

/// Whether the lines outside `ranges` are all in `after`, in order. The very last may have lost its ending.
bool keeps_other_lines(const history::Lines& before, std::vector<history::Range> ranges,
                       std::string_view after) {
  ranges.push_back({.old_start = before.size()});

  size_t line = 0;
  size_t found = 0;
  for (const history::Range& range : ranges) {
    if (range.old_start < line || range.old_start > before.size()) return false;
    std::string_view kept = before.bytes(line, range.old_start);
    if (!kept.empty()) kept.remove_suffix(before.ending(range.old_start - 1).size());
    found = after.find(kept, found);
    if (found == std::string::npos) return false;
    found += kept.size();
    line = range.old_end();
  }
  return true;
}

void check_untouched_lines(std::string_view bytes, const patch::FileEdit& edit) {
  const auto result = patch::rewrite(bytes, edit, "a", {}, 0);
  if (!result) return;
  if (keeps_other_lines(history::Lines(bytes, history::Lines::Endings::lf_only), result->ranges,
                        result->bytes))
    return;
  const Text text = decode_text(bytes).value();
  std::string after = result->bytes;
  if (!text.encoding.is_utf8()) Decoder::open(text.encoding)->append(std::exchange(after, {}), true, after);
  require(keeps_other_lines(history::Lines(text.utf8), result->ranges, after),
          "untouched lines keep their bytes", result->bytes);
}

void check_plan(std::string_view text, const MemoryTree& start) {
  const Result<patch::Patch> parsed = patch::parse_patch(text);
  const patch::Planned plan =
      parsed ? patch::plan_patch(*parsed, {}, start) : std::unexpected(parsed.error());
  require_printable(patch::render(plan ? patch::Applied(plan->report) : std::unexpected(plan.error())),
                    "\n\t");
  if (!plan) return require(plan.error().error.code != Code::internal_error, "a refusal has a cause");

  MemoryTree tree = start;
  tree.carry_out(*plan);
  for (const history::Change& change : plan->change_set.changes) {
    const auto names_it = [&](const patch::FileEdit& edit) {
      return normalize_path(edit.path) == change.path || normalize_path(edit.destination) == change.path;
    };
    require(std::ranges::any_of(parsed->edits, names_it), "only named files change", change.path);
  }
  for (const patch::FileEdit& edit : parsed->edits) {
    if (edit.action == patch::FileEdit::Action::update && start.files.contains(edit.path))
      check_untouched_lines(start.files.at(edit.path).bytes, edit);
  }

  for (const history::Change& change : plan->change_set.changes) {
    tree.files.erase(change.path);
    if (change.before) tree.files[change.path] = *change.before;
  }
  require(tree.files == start.files, "a plan holds every old byte and mode, for its undo");
}

void check_own_diff(const std::string& before, const std::string& after) {
  const auto is_plain = [](std::string_view bytes) {
    const auto text = decode_text(bytes);
    return text && text->encoding == Encoding() && is_utf8(bytes);
  };
  const auto hunks = history::unified_hunks(before, after);
  if (before == after || !is_plain(before) || !is_plain(after)) return;
  const std::string diff = "--- a/a\n+++ b/a\n" + hunks.value();
  const auto parsed = patch::parse_patch(diff);
  require(parsed.has_value(), "our own diff parses", diff);
  const auto result = patch::rewrite(before, parsed->edits.at(0), "a", {}, 0);
  require(result.has_value(), "our own diff applies", diff);
  require_same(result->bytes, after, "our own diff gives the other file");
  require(history::merge_files(before, before, after) == after, "a change merges with no change");
}

}  // namespace

/// The fields are a patch, the file "a" and the file "d/b".
void check_patch(std::string_view input) {
  const std::string_view text = take_field(input);
  MemoryTree tree;
  for (const char* path : {"a", "d/b"})
    tree.files[path] = {std::string(take_field(input)), {.mode = 0644, .is_new = false}};
  check_plan(text, tree);
  check_own_diff(tree.files["a"].bytes, tree.files["d/b"].bytes);
}

}  // namespace cordon::fuzz
