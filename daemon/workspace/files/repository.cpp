#include "workspace/files/repository.h"

#include <fcntl.h>

#include <array>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::files {
namespace {

using git_data::find_flag;
using git_data::find_setting;
using git_data::GitLayout;
using workspace::Workspace;

constexpr size_t max_rules_bytes = 4 * mib;

/// Reads the ignore file at an absolute path that has no symlink in it.
git_data::Lookup<std::string> read_plain_file(const Workspace& workspace, const std::string& path) {
  if (!is_within(path, workspace.path()))
    return git_data::read_file(path, git_data::Symlinks::refuse, max_rules_bytes);
  const std::string relative(relative_to(path, workspace.path()));
  const Fd file = sandbox::open_beneath(workspace.root().fd(), relative, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  return git_data::read_opened_file(file, max_rules_bytes);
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
  if (layout_) {
    settings_ = git_data::read_repository_config(*layout_, git_data::Symlinks::refuse)
                    .value_or(git_data::GitSettings());
  }
  const auto users_case = find_flag(workspace_.global_git_config().settings, "core.ignorecase");
  ignores_case_ = find_flag(settings_, "core.ignorecase").value_or(users_case.value_or(false));
  own_rules_ = read_global_rules();
  if (layout_) own_rules_ = add_rules(layout_->common_dir + "/info/exclude", 0, own_rules_, "");
}

IgnoreRules::Chain Repository::read_global_rules() {
  const std::string& top = layout_ ? layout_->top : workspace_.path();
  const std::string users = workspace::global_ignore_file(workspace_, top);
  const auto own = find_setting(settings_, "core.excludesfile");
  std::string& file = global_file_;
  file = own ? workspace::resolve_ignore_file(workspace_, top, *own) : users;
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

std::vector<std::string> Repository::rule_files() const {
  std::vector<std::string> files;
  if (layout_) {
    files = {layout_->git_dir + "/index", layout_->git_dir + "/config.worktree",
             layout_->common_dir + "/config", layout_->common_dir + "/info/exclude"};
  }
  if (!global_file_.empty()) files.push_back(global_file_);
  return files;
}

IgnoreRules::Chain Repository::add_rules(const std::string& file, size_t folder_length,
                                         IgnoreRules::Chain weaker, std::string_view note_key) const {
  auto found = read_plain_file(workspace_, file);
  if (found && !*found) return weaker;
  const Result<std::string> text =
      found ? Result<std::string>(std::move(**found)) : std::unexpected(found.error());
  return parse_rules(text, file, folder_length, std::move(weaker), note_key);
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
  const std::array allowed{workspace_.path(), workspace_.git_or_default().common_dir};
  return git_data::find_nested_layout(join_path(workspace_.path(), folder), allowed).value_or(std::nullopt);
}

const git_data::GitIndex& Repository::index() const {
  std::call_once(index_once_, [&] {
    if (!layout_) return;
    auto index = git_data::GitIndex::read(layout_->git_dir, git_data::hash_size_of(settings_));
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
