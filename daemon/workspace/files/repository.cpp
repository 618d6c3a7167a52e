#include "workspace/files/repository.h"

#include <fcntl.h>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/root/global_ignore.h"

namespace cordon::files {
namespace {

using git_data::find_setting;
using git_data::GitLayout;
using git_data::GitSetting;
using workspace::Workspace;

constexpr size_t max_rules_bytes = 4 * mib;
constexpr size_t max_index_bytes = 256 * mib;

/// Reads the regular file at an absolute path that has no symlink in it.
Result<std::string> read_plain_file(const Workspace& workspace, const std::string& path, size_t limit) {
  constexpr int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY;
  const Fd file = is_within(path, workspace.path())
                      ? sandbox::open_beneath(workspace.root().fd(),
                                              std::string(relative_to(path, workspace.path())), flags)
                      : sandbox::open_without_symlinks(path, flags);
  if (!file && errno == ELOOP) return fail(Code::symlink_escape, "it is reached through a symlink");
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open it");
  if (!S_ISREG(status.st_mode)) return fail(Code::not_a_file, "it is not a regular file");
  if (std::cmp_greater(status.st_size, limit))
    return fail(Code::output_too_large, "it is larger than {} bytes", limit);
  return read_all(file.get(), limit);
}

/// Reads a file that a setting names, under the same path rules as read_file.
Result<std::string> read_named_file(const Workspace& workspace, const std::string& path) {
  const auto relative = TRY(workspace.parse_path(relative_to(path, workspace.path())));
  const auto opened = TRY(workspace.open_file(relative));
  return read_all(opened.fd.get(), max_rules_bytes);
}

bool is_missing(const Error& error) {
  return error.system_error == ENOENT || error.system_error == ENOTDIR;
}

bool is_true(const std::optional<std::string>& value) {
  const std::string word = to_lower(value.value_or(""));
  return word == "true" || word == "yes" || word == "on" || word == "1";
}

std::vector<GitSetting> read_settings(const Workspace& workspace, const GitLayout& layout) {
  std::vector<GitSetting> settings;
  const auto add = [&](const std::string& file) {
    const auto text = read_plain_file(workspace, file, mib);
    const auto more = text ? git_data::parse_git_config(*text) : std::nullopt;
    if (more) settings.insert(settings.end(), more->begin(), more->end());
  };
  add(layout.common_dir + "/config");
  if (is_true(find_setting(settings, "extensions.worktreeconfig"))) add(layout.git_dir + "/config.worktree");
  return settings;
}

std::string absolute_from(std::string_view folder, std::string_view path) {
  return normalize_path(path.starts_with('/') ? std::string(path) : join_path(folder, path));
}

/// What makes an ignore file mean something else to Git than to its author. Empty if nothing does.
std::string_view why_git_misreads(std::string_view rules) {
  if (rules.contains('\0')) return "it has NUL bytes, as text added in UTF-16 does. Save it as UTF-8.";
  if (!rules.contains('\n') && trim(rules).contains('\r'))
    return "its lines end in CR alone, so Git reads them as one. Save it with LF.";
  if (is_utf8(rules)) return "";
  for (const std::string_view line : split(rules, '\n')) {
    if (!line.starts_with('#') && !is_utf8(line))
      return "a rule that is not UTF-8 matches no UTF-8 name. Save it as UTF-8.";
  }
  return "";
}

}  // namespace

Repository::Repository(const Workspace& workspace, std::optional<GitLayout> layout, Notes& notes)
    : workspace_(workspace), layout_(std::move(layout)), notes_(notes) {
  if (layout_) settings_ = read_settings(workspace_, *layout_);
  const auto own_case = find_setting(settings_, "core.ignorecase");
  ignores_case_ =
      is_true(own_case ? own_case : find_setting(workspace_.global_git_config(), "core.ignorecase"));
  own_rules_ = read_global_rules();
  if (layout_) own_rules_ = add_rules(layout_->common_dir + "/info/exclude", 0, own_rules_, "");
}

IgnoreRules::Chain Repository::read_global_rules() const {
  const std::string& top = layout_ ? layout_->top : workspace_.path();
  const std::string users = workspace::global_ignore_file(workspace_, top);
  const auto own = find_setting(settings_, "core.excludesfile");
  std::string file = own ? workspace::resolve_ignore_file(workspace_, top, *own) : users;
  if (file.empty()) return nullptr;
  if (layout_ && is_within(file, layout_->common_dir)) return add_rules(file, 0, nullptr, "");
  if (file != users && !is_within(file, workspace_.path())) {
    notes_.add(
        "", fmt::format("The repository's core.excludesFile, {}, is outside the workspace and was not read. "
                        "Set it in your own Git configuration, or move its rules to .git/info/exclude.",
                        excerpt(file)));
    file = users;
  }
  if (file.empty()) return nullptr;
  return parse_rules(is_within(file, workspace_.path()) ? read_named_file(workspace_, file)
                                                        : read_file_at(AT_FDCWD, file, max_rules_bytes),
                     file, 0, nullptr, "");
}

IgnoreRules::Chain Repository::add_rules(const std::string& file, size_t folder_length,
                                         IgnoreRules::Chain weaker, std::string_view note_key) const {
  return parse_rules(read_plain_file(workspace_, file, max_rules_bytes), file, folder_length,
                     std::move(weaker), note_key);
}

IgnoreRules::Chain Repository::parse_rules(const Result<std::string>& text, const std::string& file,
                                           size_t folder_length, IgnoreRules::Chain weaker,
                                           std::string_view note_key) const {
  const auto note = [&](std::string_view which, std::string_view why) {
    const std::string_view shown =
        is_within(file, workspace_.path()) ? relative_to(file, workspace_.path()) : file;
    notes_.add(std::string(note_key),
               fmt::format("{} ignore rules in {} do not apply: {}", which, excerpt(shown), why));
  };
  if (!text) {
    if (!is_missing(text.error()) && file != "/dev/null") note("The", text.error().message);
    return weaker;
  }
  if (is_utf16(announced_encoding(*text))) {
    note("The", "it is UTF-16 or UTF-32, which Git does not read. Save it as UTF-8.");
    return weaker;
  }
  if (const std::string_view why = why_git_misreads(*text); !why.empty()) note("Some", why);
  return IgnoreRules::parse(ignores_case_ ? to_lower(*text) : *text, folder_length, std::move(weaker));
}

bool Repository::excludes(const IgnoreRules& rules, std::string_view path, bool is_folder) const {
  return ignores_case_ ? rules.excludes(to_lower(path), is_folder) : rules.excludes(path, is_folder);
}

std::optional<GitLayout> Repository::find_nested(std::string_view folder) const {
  const std::string top = join_path(workspace_.path(), folder);
  GitLayout nested{top, top + "/.git", top + "/.git"};
  if (const auto pointer = read_plain_file(workspace_, nested.git_dir, 8 * kib)) {
    constexpr std::string_view prefix = "gitdir:";
    if (!pointer->starts_with(prefix) || pointer->contains('\0')) return std::nullopt;
    nested.git_dir = absolute_from(top, trim(std::string_view(*pointer).substr(prefix.size())));
    const std::string_view parent = parent_path(nested.git_dir);
    nested.common_dir = base_name(parent) == "worktrees" ? parent_path(parent) : nested.git_dir;
    const auto outermost = workspace_.git();
    if (!is_within(nested.common_dir, workspace_.path()) &&
        !(outermost && is_within(nested.common_dir, outermost->common_dir))) {
      return std::nullopt;
    }
  }
  if (!read_plain_file(workspace_, nested.git_dir + "/HEAD", 8 * kib)) return std::nullopt;
  return nested;
}

Result<git_data::GitIndex> Repository::read_index() const {
  if (!layout_) return git_data::GitIndex();
  const auto read = [&](const std::string& name) {
    return read_plain_file(workspace_, join_path(layout_->git_dir, name), max_index_bytes);
  };
  const auto bytes = read("index");
  if (!bytes && is_missing(bytes.error())) return git_data::GitIndex();
  if (!bytes) return std::unexpected(bytes.error());
  return git_data::GitIndex::parse(
      *bytes, find_setting(settings_, "extensions.objectformat") == "sha256" ? 32 : 20, read);
}

const git_data::GitIndex& Repository::index() const {
  std::call_once(index_once_, [&] {
    auto index = read_index();
    index_is_readable_ = index.has_value();
    if (index) {
      index_ = std::move(*index);
      return;
    }
    notes_.add("",
               fmt::format("Git's index in {} was not read, so tracked files that match an ignore rule count "
                           "as ignored: {}",
                           excerpt(layout_->git_dir), index.error().message));
  });
  return index_;
}

bool Repository::index_is_readable() const {
  index();
  return index_is_readable_;
}

}  // namespace cordon::files
