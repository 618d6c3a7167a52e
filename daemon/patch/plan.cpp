#include "patch/plan.h"

#include <algorithm>
#include <functional>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "base/unicode.h"
#include "patch/cut_off.h"
#include "patch/makefile.h"
#include "patch/rewrite.h"
#include "patch/text_file.h"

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
  Planner(const history::Tree& tree, const Baseline& baseline)
      : tree_(tree), builder_(tree), encoding_(baseline.encoding) {
    for (const auto& [path, sha256] : baseline.expected_sha256) note(path, check_hash(path, sha256));
  }

  void apply(std::span<const Edit> edits) {
    // With a wrong hash, line numbers mean nothing.
    if (!problems_.empty()) return;
    std::map<std::string, std::vector<size_t>> with_lines;
    for (size_t i = 0; i < edits.size(); ++i) {
      const Result<File*> file = builder_.open(edits[i].path);
      if (edits[i].start_line) with_lines[file ? (*file)->path : edits[i].path].push_back(i);
    }
    for (const auto& [path, indexes] : with_lines) note(path, change_lines(edits, indexes));
    for (size_t i = 0; i < edits.size() && problems_.size() < max_problems; ++i) {
      if (!edits[i].start_line)
        note(edits[i].path, edits[i].old_text ? change_text(edits, i) : write(edits[i]));
    }
  }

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
    history::Plan plan = TRY(builder_.finish());
    std::vector<std::string>& warnings = plan.report.warnings;
    for (const history::Change& change : plan.change_set.changes) {
      if (encoding_ && !encoding_->is_utf8() && change.after && !is_ascii(change.after->bytes) &&
          (!change.before || is_ascii(change.before->bytes)))
        warnings.push_back(fmt::format("{} is now in {}. For UTF-8, write it in a call without `encoding`.",
                                       visible(change.path), encoding_->label()));
    }
    if (warnings.size() > max_warnings) {
      warnings[max_warnings] =
          fmt::format("There are {} more warnings like these.", warnings.size() - max_warnings);
      warnings.resize(max_warnings + 1);
    }
    return plan;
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
    return fail(Code::not_found, "{} does not exist.{} Check the path, or add it as a new file.",
                excerpt(path), tree_.nearest_advice(file->path));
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
    std::string text = TRY(added_text(edit));
    TRY(check_free(*file, file->now && file->now->bytes == text));
    // A diff gives a new file's very bytes. Deleting and adding is how a model rewrites a file, whose
    // encoding and line endings it cannot see.
    const bool keeps_style = file->now || (!edit.unified && !text.contains('\r'));
    if (!is_blob(text, edit.new_blob))
      text =
          TRY(as_stored(*file, std::move(text), keeps_style,
                        file->now ? TextFile::FinalNewline::as_replaced : TextFile::FinalNewline::as_given));
    put(*file, std::move(text));
    set_executable(file->now->attributes, edit.executable);
    return {};
  }

  Result<> write(const Edit& edit) {
    File* file = TRY(builder_.open(edit.path));
    if (line_edited_.contains(file))
      return fail(Code::invalid_argument, "{} is both edited by line numbers and written whole.",
                  excerpt(edit.path));
    if (file->now && !replaceable_.contains(file)) {
      return fail(Code::patch_failed,
                  "{} already exists{}. To overwrite it, give its sha256 in expected_sha256. To change part "
                  "of it, give old_text.",
                  excerpt(edit.path),
                  file->now->bytes == edit.new_text
                      ? " with these contents, so the change seems to be there already"
                      : "");
    }
    put(*file, TRY(as_stored(*file, edit.new_text, !edit.new_text.contains('\r'),
                             TextFile::FinalNewline::as_given)));
    return {};
  }

  /// The bytes for a whole new `text` of `file`, in the encoding of the file that was there or else in the
  /// call's.
  Result<std::string> as_stored(const File& file, std::string text, bool keeps_style,
                                TextFile::FinalNewline final_newline) {
    if (!is_utf8(text)) return text;
    Rewritten whole{std::move(text), {{.added = history::max_file_bytes}}};
    restore_recipe_tabs(file.path, whole);
    for (std::string& warning : whole.warnings) builder_.warn(std::move(warning));

    const bool existed = file.found.kind == history::Found::Kind::file;
    const auto old = TextFile::open(existed ? std::string_view(file.found.file.bytes) : "", encoding_);
    if (old && old->is_undecoded() && !whole.bytes.contains(replacement_character) &&
        !is_ascii(whole.bytes)) {
      builder_.warn(fmt::format("{} was not UTF-8, and now is. Set `encoding` to keep a file's own.",
                                visible(file.path)));
      return whole.bytes;
    }
    // To send a file again as it is, but with LF, can only mean to change its line endings.
    if (existed && old && old->text() != whole.bytes && replaced(old->text(), "\r\n", "\n") == whole.bytes)
      keeps_style = false;
    auto bytes = existed && old && keeps_style ? old->replace(whole.bytes, final_newline)
                 : existed && old              ? encode_text(whole.bytes, old->encoding())
                                               : encode_text(whole.bytes, encoding_.value_or(Encoding()));
    if (bytes) return bytes;
    return fail(bytes.error().code, "Cannot write {}: {}.", excerpt(file.path), bytes.error().message);
  }

  static void put(File& file, std::string bytes) {
    file.now = history::FileState{std::move(bytes)};
    if (file.found.kind == history::Found::Kind::file) file.now->attributes = file.found.file.attributes;
    file.origin.clear();
    file.ranges.reset();
  }

  Result<> change_text(std::span<const Edit> edits, size_t index) {
    File* file = TRY(open_existing(edits[index].path));
    change(*file, [&] { return replace_text(file->now->bytes, edits, index, file->path, encoding_); });
    return {};
  }

  Result<> change_lines(std::span<const Edit> edits, std::span<const size_t> indexes) {
    const std::string& path = edits[indexes.front()].path;
    File* file = TRY(open_existing(path));
    if (!replaceable_.contains(file)) {
      return fail(
          Code::invalid_argument,
          R"(Line numbers need the version that they refer to. Add expected_sha256: {{"{}": "..."}}, with )"
          "the sha256 that read_file or the last edit gave.",
          excerpt(path));
    }
    line_edited_.insert(file);
    change(*file, [&] { return replace_lines(file->now->bytes, edits, indexes, file->path, encoding_); });
    return {};
  }

  Result<> remove(const FileEdit& edit) {
    File* file = TRY(builder_.open_entry(edit.path));
    if (file->now && file->now->is_link) {
      if (edit.hunks.size() == 1 &&
          edit.hunks[0].old_lines() != std::vector<std::string_view>{file->now->bytes})
        return fail(Code::patch_conflict,
                    "{} is a symlink to {}, and the diff which deletes it has other lines.",
                    excerpt(edit.path), excerpt(file->now->bytes));
      builder_.warn(fmt::format("{} was a symlink. Its target, {}, is untouched.", visible(file->path),
                                visible(file->now->bytes)));
      vacate(edit, *file);
      return {};
    }
    TRY(open_existing(edit.path));
    if (!edit.hunks.empty()) {
      if (!apply_hunks(edit, *file)) return {};
      const std::string& rest = file->now->bytes;
      if (rest != encoding_of(rest).mark) {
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
    if (!edit.hunks.empty() || edit.cut_sign != CutSign::none) apply_hunks(edit, *file);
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
    if (!edit.hunks.empty() || edit.cut_sign != CutSign::none) apply_hunks(edit, *target);
    set_executable(target->now->attributes, edit.executable);
    return {};
  }

  /// Whether it is a diff that adds a file but names it on both sides, where /dev/null is usual.
  static bool creates_file(const FileEdit& edit) {
    return edit.unified && edit.destination.empty() && edit.hunks.size() == 1 &&
           edit.hunks[0].stated_start == 0 && edit.hunks[0].old_lines().empty();
  }

  bool apply_hunks(const FileEdit& edit, File& file) {
    return change(file,
                  [&] { return rewrite(file.now->bytes, edit, file.path, encoding_, problems_.size()); });
  }

  bool change(File& file, const std::function<Rewrite()>& work) {
    rewritten_bytes_ += file.now->bytes.size();
    if (rewritten_bytes_ > max_rewritten_bytes) {
      note(file.path,
           fail(Code::patch_failed,
                "{} has too many blocks or edits for its size. Put its hunks in one block of a patch.",
                excerpt(file.path)));
      return false;
    }
    auto result = work();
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

  const history::Tree& tree_;
  history::PlanBuilder builder_;
  NamedEncoding encoding_;
  std::set<const File*> line_edited_;
  std::vector<Problem> problems_;
  std::set<const File*> replaceable_;
  size_t rewritten_bytes_ = 0;
};

/// `items` are blocks or edits.
Result<> check_counts(const auto& items, const Baseline& baseline) {
  if (items.size() > 2 * max_files || baseline.expected_sha256.size() > 2 * max_files) {
    return fail(Code::patch_failed, "A patch may have {} blocks or edits, and change {} files. Split it.",
                2 * max_files, max_files);
  }
  std::set<std::string_view> paths;
  for (const auto& item : items) paths.insert(item.path);
  if (paths.size() <= max_files) return {};
  return fail(Code::patch_failed, "The patch names {} files, and the limit is {}. Split it.", paths.size(),
              max_files);
}

}  // namespace

Planned plan_patch(const Patch& patch, const Baseline& baseline, const history::Tree& tree) {
  TRY(check_counts(patch.edits, baseline));
  Planner planner(tree, baseline);
  for (const FileEdit& edit : patch.edits) planner.apply(edit);
  history::Plan plan = TRY(planner.finish());
  std::ranges::copy(patch.warnings, std::back_inserter(plan.report.warnings));
  return plan;
}

Planned plan_edits(std::span<const Edit> edits, const Baseline& baseline, const history::Tree& tree) {
  TRY(check_counts(edits, baseline));
  Planner planner(tree, baseline);
  planner.apply(edits);
  return planner.finish();
}

}  // namespace cordon::patch
