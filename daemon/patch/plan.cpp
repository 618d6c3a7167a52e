#include "patch/plan.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "patch/rewrite.h"

namespace cordon::patch {
namespace {

/// Each block of a patch passes over its whole file again. This bounds the sum.
constexpr size_t max_rewritten_bytes = 2 * history::max_total_bytes;
constexpr size_t max_warnings = 100;

void set_executable(history::Attributes& attributes, std::optional<bool> executable) {
  if (!executable || *executable == ((attributes.mode & 0100) != 0)) return;
  attributes.mode = *executable ? attributes.mode | (attributes.mode & 0444) >> 2 : attributes.mode & ~0111U;
}

class Planner {
 public:
  explicit Planner(const history::Tree& tree) : builder_(tree) {}

  void expect(const std::string& path, const std::string& sha256) { note(path, check_hash(path, sha256)); }

  void apply(const FileEdit& edit) {
    if (problems_.size() >= max_problems) return;
    switch (edit.action) {
      case FileEdit::Action::add:
        return note(edit.path, add(edit));
      case FileEdit::Action::remove:
        return note(edit.path, remove(edit));
      case FileEdit::Action::update:
        return note(edit.path, update(edit));
      case FileEdit::Action::copy:
        return note(edit.path, copy(edit));
    }
  }

  Planned finish() {
    if (!problems_.empty()) return std::unexpected(Refusal(std::move(problems_)));
    return TRY(builder_.finish());
  }

 private:
  using File = history::PlanBuilder::File;

  void note(const std::string& path, Result<> result) {
    if (!result) problems_.push_back({.error = std::move(result.error()), .path = path});
  }

  Result<> check_hash(const std::string& path, std::string_view sha256) {
    const std::string expected = to_lower(trim(sha256));
    if (expected.size() != 64 || expected.find_first_not_of("0123456789abcdef") != std::string::npos) {
      return fail(Code::invalid_argument,
                  "expected_sha256 for {} is \"{}\", not the 64 hex digits that read_file gives.",
                  excerpt(path), excerpt(sha256, 80));
    }
    const File* file = TRY(builder_.open(path));
    replaceable_.insert(file);
    if (!file->now) {
      return fail(Code::patch_conflict, "{} has an expected_sha256, but there is no such file now.",
                  excerpt(path));
    }
    if (sha256_hex(file->now->bytes) == expected) return {};
    return fail(Code::patch_conflict,
                "{} does not have the expected_sha256, so it has changed. Read it again.", excerpt(path));
  }

  Result<File*> open_existing(const std::string& path) {
    File* file = TRY(builder_.open(path));
    if (file->now) return file;
    if (file->found.kind == history::Found::Kind::folder) {
      return fail(Code::is_directory, "{} is a folder. A patch names each file.", excerpt(path));
    }
    if (file->found.kind == history::Found::Kind::file) {
      return fail(Code::not_found, "{} was deleted or moved earlier in this patch.", excerpt(path));
    }
    if (const std::string meant = likely_meant(path); !meant.empty()) {
      return fail(Code::not_found, "{} does not exist, but \"{}\" does. Check the path.", excerpt(file->path),
                  excerpt(meant));
    }
    return fail(Code::not_found,
                "{} does not exist. Check the path, or create the file with \"*** Add File\".",
                excerpt(path));
  }

  /// For a path with backslashes, or with too much in front: "a/", the project's name or the current folder.
  std::string likely_meant(std::string path) {
    constexpr int most_folders_dropped = 2;
    std::ranges::replace(path, '\\', '/');
    for (int dropped = 0; dropped <= most_folders_dropped; ++dropped) {
      if (const Result<File*> file = builder_.open(path); file && (*file)->now) return path;
      path.erase(0, path.find('/') + 1);
    }
    return {};
  }

  Result<> check_free(const File& file, bool same_contents) const {
    if (!file.now || replaceable_.contains(&file)) return {};
    return fail(
        Code::patch_failed,
        "{0} already exists{1}. To replace it, put \"*** Delete File: {0}\" first, or give its hash in "
        "expected_sha256.",
        excerpt(file.path),
        same_contents ? " with these contents, so the change seems to be there already" : "");
  }

  Result<> add(const FileEdit& edit) {
    File* file = TRY(builder_.open(edit.path));
    history::FileState state{.bytes = added_bytes(edit)};
    TRY(check_free(*file, file->now && file->now->bytes == state.bytes));
    if (file->now) {
      auto styled = in_style_of(file->now->bytes, std::move(state.bytes), FinalNewline::as_replaced);
      if (!styled)
        return fail(styled.error().code, "Cannot replace {}: {}.", excerpt(edit.path),
                    styled.error().message);
      state.bytes = std::move(*styled);
    } else if (!edit.unified && !state.bytes.contains('\r')) {
      keep_style_of_deleted(*file, state.bytes);
    }
    if (file->found.kind == history::Found::Kind::file) state.attributes = file->found.file.attributes;
    set_executable(state.attributes, edit.executable);
    file->now = std::move(state);
    file->origin.clear();
    file->ranges.reset();
    return {};
  }

  /// Deleting and adding is how a model rewrites a file, and it cannot see how the file is stored.
  void keep_style_of_deleted(const File& file, std::string& bytes) {
    if (file.found.kind != history::Found::Kind::file) return;
    if (auto styled = in_style_of(file.found.file.bytes, bytes, FinalNewline::as_given)) {
      bytes = std::move(*styled);
    } else {
      builder_.warn(
          fmt::format("{} is now UTF-8 with LF endings: {}.", visible(file.path), styled.error().message));
    }
  }

  Result<> remove(const FileEdit& edit) {
    File* file = TRY(open_existing(edit.path));
    if (!edit.hunks.empty()) {
      if (!apply_hunks(edit, *file)) return {};
      const std::string& rest = file->now->bytes;
      if (rest != byte_order_mark(announced_encoding(rest))) {
        return fail(Code::patch_conflict,
                    "{} has lines that the diff which deletes it does not have. Read it again.",
                    excerpt(edit.path));
      }
    }
    vacate(edit, *file);
    return {};
  }

  Result<> update(const FileEdit& edit) {
    File* file = TRY(builder_.open(edit.path));
    if (!file->now && creates_file(edit)) return add(edit);
    TRY(open_existing(edit.path));
    if (!edit.hunks.empty()) apply_hunks(edit, *file);
    set_executable(file->now->attributes, edit.executable);
    if (edit.destination.empty()) return {};

    File* target = TRY(builder_.open(edit.destination));
    if (target == file) return {};
    TRY(check_free(*target, false));
    target->now = std::move(file->now);
    target->ranges = std::move(file->ranges);
    target->origin = file->origin.empty() ? file->path : file->origin;
    vacate(edit, *file);
    return {};
  }

  /// Git copies a file as it was before the patch.
  Result<> copy(const FileEdit& edit) {
    const File* source = TRY(builder_.open(edit.path));
    if (source->found.kind != history::Found::Kind::file) {
      return fail(Code::not_found, "There is no file {} to copy.", excerpt(edit.path));
    }
    File* target = TRY(builder_.open(edit.destination));
    TRY(check_free(*target, false));
    TRY(builder_.reserve(source->found.file.bytes.size()));
    target->now = source->found.file;
    target->ranges.reset();
    if (!edit.hunks.empty()) apply_hunks(edit, *target);
    set_executable(target->now->attributes, edit.executable);
    return {};
  }

  /// Whether it is a diff that adds a file but names it on both sides, where /dev/null is usual.
  static bool creates_file(const FileEdit& edit) {
    return edit.unified && edit.destination.empty() && edit.hunks.size() == 1 &&
           edit.hunks[0].stated_start == 0 && edit.hunks[0].old_lines().empty();
  }

  bool apply_hunks(const FileEdit& edit, File& file) {
    rewritten_bytes_ += file.now->bytes.size();
    if (rewritten_bytes_ > max_rewritten_bytes) {
      note(file.path,
           fail(Code::patch_failed, "{} has too many blocks for its size. Put its hunks in one block.",
                excerpt(file.path)));
      return false;
    }
    auto result = rewrite(file.now->bytes, edit, file.path, problems_.size());
    if (!result) {
      std::ranges::move(result.error(), std::back_inserter(problems_));
      return false;
    }
    file.now->bytes = std::move(result->bytes);
    const bool first_edit = file.ranges && file.ranges->empty();
    file.ranges = first_edit ? std::optional(std::move(result->ranges)) : std::nullopt;
    for (std::string& warning : result->warnings) builder_.warn(std::move(warning));
    return true;
  }

  void vacate(const FileEdit& edit, File& file) {
    file.now.reset();
    file.ranges.reset();
    file.origin.clear();
    // A diff cannot name a folder, so by convention one that it empties goes too.
    for (std::string_view folder = parent_path(file.path); edit.unified && folder != ".";
         folder = parent_path(folder)) {
      builder_.prune_if_empty(std::string(folder));
    }
  }

  history::PlanBuilder builder_;
  std::vector<Problem> problems_;
  std::set<const File*> replaceable_;
  size_t rewritten_bytes_ = 0;
};

}  // namespace

Planned plan_patch(const Patch& patch, const std::map<std::string, std::string>& expected_sha256,
                   const history::Tree& tree) {
  if (patch.edits.size() > 2 * max_files || expected_sha256.size() > 2 * max_files) {
    return fail(Code::patch_failed, "A patch may have {} blocks and change {} files. Split it.",
                2 * max_files, max_files);
  }
  std::set<std::string_view> paths;
  for (const FileEdit& edit : patch.edits) paths.insert(edit.path);
  if (paths.size() > max_files) {
    return fail(Code::patch_failed, "The patch names {} files, and the limit is {}. Split it.", paths.size(),
                max_files);
  }
  Planner planner(tree);
  for (const auto& [path, sha256] : expected_sha256) planner.expect(path, sha256);
  for (const FileEdit& edit : patch.edits) planner.apply(edit);
  history::Plan plan = TRY(planner.finish());
  std::vector<std::string>& warnings = plan.report.warnings;
  if (warnings.size() > max_warnings) {
    warnings[max_warnings] =
        fmt::format("There are {} more warnings like these.", warnings.size() - max_warnings);
    warnings.resize(max_warnings + 1);
  }
  warnings.insert(warnings.end(), patch.warnings.begin(), patch.warnings.end());
  return plan;
}

}  // namespace cordon::patch
