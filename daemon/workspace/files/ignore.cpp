#include "workspace/files/ignore.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/files/walker.h"

namespace cordon::files {
namespace {

std::string_view without_unescaped_trailing_spaces(std::string_view line) {
  size_t end = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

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

IgnoreRules::Chain IgnoreRules::parse(std::string_view text, size_t folder_length, Chain weaker) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  auto rules = std::make_shared<IgnoreRules>();
  for (const std::string_view line : split(text, '\n')) rules->add_line(line);
  if (rules->rules_.empty()) return weaker;
  rules->folder_length_ = folder_length;
  rules->weaker_ = std::move(weaker);
  return rules;
}

void IgnoreRules::add_line(std::string_view line) {
  if (line.starts_with('#')) return;
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = without_unescaped_trailing_spaces(line.substr(0, line.find('\0')));

  const bool negated = line.starts_with('!');
  if (negated) line.remove_prefix(1);
  const bool folders_only = line.ends_with('/');
  if (folders_only) line.remove_suffix(1);
  const bool has_slash = line.contains('/');
  if (line.starts_with('/')) line.remove_prefix(1);

  // To Git, a malformed pattern matches nothing.
  auto glob = Glob::compile(line);
  if (line.empty() || !glob) return;
  const auto last_byte = glob->last_byte();
  (last_byte ? by_ending_[bucket_of(*last_byte)] : any_ending_)
      .push_back(static_cast<uint32_t>(rules_.size()));
  rules_.push_back({std::move(*glob), negated, folders_only, has_slash});
}

const IgnoreRules::Rule* IgnoreRules::last_match(std::string_view path, std::string_view name,
                                                 bool is_folder) const {
  const Rule* last = nullptr;
  for (const auto* positions : {&by_ending_[bucket_of(name.back())], &any_ending_}) {
    for (size_t i = positions->size(); i-- > 0;) {
      const Rule& rule = rules_[(*positions)[i]];
      if (last != nullptr && &rule < last) break;
      if ((is_folder || !rule.folders_only) && rule.glob.matches(rule.has_slash ? path : name)) last = &rule;
    }
  }
  return last;
}

bool IgnoreRules::excludes(std::string_view path, bool is_folder) const {
  const std::string_view name = base_name(path);
  for (const IgnoreRules* file = this; file != nullptr; file = file->weaker_.get()) {
    if (const Rule* rule = file->last_match(path.substr(file->folder_length_), name, is_folder))
      return !rule->negated;
  }
  return false;
}

Repository::Repository(const Workspace& workspace, std::optional<GitLayout> layout, Notes& notes)
    : workspace_(workspace), layout_(std::move(layout)), notes_(notes) {
  if (layout_) settings_ = git_data::read_included_config(*layout_, workspace_.user().home);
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
  if (!encoding_of(*text).is_utf8()) {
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

IgnoreScope::IgnoreScope(std::shared_ptr<const Repository> repository)
    : repository_(std::move(repository)), rules_(repository_->own_rules()) {}

IgnoreScope IgnoreScope::of_workspace(const workspace::Workspace& workspace, Notes& notes) {
  const auto layout = workspace.git();
  IgnoreScope scope(std::make_shared<Repository>(workspace, layout, notes));
  std::string folder = layout ? layout->top : workspace.path();
  for (const std::string_view name : path_components(relative_to(workspace.path(), folder))) {
    scope.read_ignore_file(folder, "");
    scope.descend(name);
    folder = join_path(folder, name);
  }
  // A workspace that the repository around it ignores as a whole is no part of that repository.
  if (scope.is_ignored()) scope = IgnoreScope(std::make_shared<Repository>(workspace, std::nullopt, notes));
  scope.read_ignore_file(folder, "");
  return scope;
}

IgnoreScope IgnoreScope::of(const workspace::Workspace& workspace, std::string_view folder, Notes& notes) {
  IgnoreScope scope = of_workspace(workspace, notes);
  std::string reached;
  for (const std::string_view name : path_components(folder)) {
    reached = join_path(reached, name);
    scope = scope.enter(reached);
  }
  return scope;
}

IgnoreScope IgnoreScope::enter(std::string_view folder, RuleSources sources) const {
  const workspace::Workspace& workspace = repository_->workspace();
  IgnoreScope inner = *this;
  inner.descend(base_name(folder));
  auto nested = sources.dot_git ? repository_->find_nested(folder) : std::nullopt;
  // Git treats a folder in which it tracks files as its own, whatever else is there.
  if (nested && !repository_->index().has_any_below(prefix_ + std::string(base_name(folder)))) {
    inner = IgnoreScope(std::make_shared<Repository>(workspace, std::move(nested), repository_->notes()));
  }
  if (sources.ignore_file)
    inner.read_ignore_file(join_path(workspace.path(), folder), std::string(folder) + '/');
  return inner;
}

void IgnoreScope::descend(std::string_view name) {
  prefix_ += name;
  excluded_ = excludes(prefix_, true);
  prefix_ += '/';
}

void IgnoreScope::read_ignore_file(const std::string& absolute_folder, std::string_view note_key) {
  if (excluded_) return;
  rules_ = repository_->add_rules(join_path(absolute_folder, ".gitignore"), prefix_.size(), rules_, note_key);
}

bool IgnoreScope::excludes(std::string_view path, bool is_folder) const {
  return excluded_ || (rules_ && repository_->excludes(*rules_, path, is_folder));
}

bool IgnoreScope::ignores(std::string_view name, bool is_folder) const {
  if (!rules_) return false;
  std::string path;
  path.reserve(prefix_.size() + name.size());
  path.append(prefix_).append(name);
  if (!excludes(path, is_folder)) return false;
  const git_data::GitIndex& index = repository_->index();
  return !index.has(path) && !(is_folder && index.has_any_below(path));
}

bool IgnoreScope::is_ignored() const {
  return excluded_ &&
         !repository_->index().has_any_below(std::string_view(prefix_).substr(0, prefix_.size() - 1));
}

bool IgnoreScope::may_track_something() const {
  // The top of a repository has no prefix.
  return prefix_.empty() || !repository_->index_is_readable() ||
         repository_->index().has_any_below(std::string_view(prefix_).substr(0, prefix_.size() - 1));
}

bool is_ignored_file(const workspace::Workspace& workspace, std::string_view path) {
  Notes unheard;
  const IgnoreScope outer = IgnoreScope::of(workspace, parent_path(path), unheard);
  return !workspace.is_git_data(path) && outer.repository().index_is_readable() &&
         outer.ignores(base_name(path), false);
}

}  // namespace cordon::files
