#include "history/refs.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/path.h"
#include "history/store/paths.h"

namespace cordon::history {
namespace {

constexpr std::string_view stash_ref = "refs/stash";

/// Follows git-pack-refs(1): a line for each ref, and after a tag's a line that starts with "^".
std::map<std::string, std::string> parse_packed(std::string_view text) {
  std::map<std::string, std::string> values;
  for (const std::string_view line : split(text, '\n')) {
    if (const size_t space = line.find(' '); space != std::string_view::npos && !line.starts_with('#'))
      values.emplace(line.substr(space + 1), line.substr(0, space));
  }
  return values;
}

std::string without_packed(std::string_view text, std::string_view name) {
  std::string kept;
  bool is_dropped = false;
  for (const std::string_view line : split(text, '\n')) {
    is_dropped = line.starts_with('^') ? is_dropped : line.substr(line.find(' ') + 1) == name;
    if (!is_dropped && !line.empty()) kept.append(line).push_back('\n');
  }
  return kept;
}

/// A reflog's lines are "OLD NEW WHO TIME ZONE\tMESSAGE". This gives each without its OLD.
std::vector<std::string> parse_stashes(std::string_view text) {
  std::vector<std::string> stashes;
  for (const std::string_view line : split(text, '\n')) {
    if (line.contains(' ')) stashes.emplace_back(line.substr(line.find(' ') + 1));
  }
  return stashes;
}

std::string shown_value(const std::string& value) {
  return value.empty() ? "nothing" : excerpt(value, value.starts_with("ref:") ? 80 : 12);
}

class Refs {
 public:
  Refs(const std::string& git_dir, DraftTree& draft, Contents& contents)
      : git_dir_(git_dir), draft_(draft), contents_(contents) {}

  /// Empty where there is no file.
  Result<std::string> text_of(const std::optional<Version>& version) {
    return version && version->is_file() ? contents_.read(version->content) : "";
  }

  Result<std::string> read(std::string_view name) {
    return text_of(TRY(draft_.open({join_path(git_dir_, name)}))->wanted);
  }

  Result<> write(std::string_view name, const std::string& text) {
    std::optional<Version>& wanted = TRY(draft_.open({join_path(git_dir_, name)}))->wanted;
    if (text.empty() && !is_folder(wanted)) wanted.reset();
    if (text.empty()) return {};
    if (!wanted || !wanted->is_file()) wanted = Version{S_IFREG | 0644, ::geteuid(), ::getegid()};
    wanted->content = TRY(contents_.add(text));
    return {};
  }

  Result<std::string> value_of(const std::string& name) {
    if (!packed_) packed_ = parse_packed(TRY(read(packed_refs)));
    const std::string loose(trim(TRY(read(name))));
    return loose.empty() && packed_->contains(name) ? packed_->at(name) : loose;
  }

  Result<> set(const std::string& name, const std::string& value) {
    TRY(write(name, value.empty() ? "" : value + '\n'));
    if (!value.empty() || TRY(value_of(name)).empty()) return {};
    packed_.reset();
    return write(packed_refs, without_packed(TRY(read(packed_refs)), name));
  }

  /// Stashes that were made or dropped since stay so.
  Result<> take_back_stashes(const PathChange& change) {
    const std::vector<std::string> before = parse_stashes(TRY(text_of(change.before)));
    const std::vector<std::string> after = parse_stashes(TRY(text_of(change.after)));
    const std::vector<std::string> now = parse_stashes(TRY(read(stash_list)));
    const auto has = [](const std::vector<std::string>& stashes, const std::string& stash) {
      return std::ranges::count(stashes, stash) > 0;
    };
    std::vector<std::string> merged;
    std::ranges::copy_if(before, std::back_inserter(merged),
                         [&](const std::string& stash) { return has(now, stash) || !has(after, stash); });
    std::ranges::copy_if(now, std::back_inserter(merged),
                         [&](const std::string& stash) { return !has(before, stash) && !has(after, stash); });
    std::string text;
    std::string newest;
    for (const std::string& stash : merged) {
      const std::string id = stash.substr(0, stash.find(' '));
      text += fmt::format("{} {}\n", newest.empty() ? std::string(id.size(), '0') : newest, stash);
      newest = id;
    }
    TRY(write(stash_list, text));
    return set(std::string(stash_ref), newest);
  }

 private:
  const std::string& git_dir_;
  DraftTree& draft_;
  Contents& contents_;
  std::optional<std::map<std::string, std::string>> packed_;
};

}  // namespace

Result<> take_back_refs(const std::string& git_dir, std::span<const PathChange> changes, bool force,
                        DraftTree& draft, Contents& contents, std::vector<Conflict>& conflicts) {
  Refs refs(git_dir, draft, contents);
  std::map<std::string, std::string> before;
  std::map<std::string, std::string> after;
  std::set<std::string> names;
  for (const PathChange& change : changes) {
    if (relative_to(change.path, git_dir) != packed_refs) continue;
    before = parse_packed(TRY(refs.text_of(change.before)));
    after = parse_packed(TRY(refs.text_of(change.after)));
    // A ref that only came into that file has been packed, and not made.
    for (const auto& [name, value] : before) {
      if (!after.contains(name)) names.insert(name);
    }
  }
  for (const PathChange& change : changes) {
    const std::string name(relative_to(change.path, git_dir));
    if (name == stash_list) TRY(refs.take_back_stashes(change));
    if (!name.starts_with("refs/")) continue;
    names.insert(name);
    if (const std::string text = TRY(refs.text_of(change.before)); !text.empty()) before[name] = trim(text);
    if (const std::string text = TRY(refs.text_of(change.after)); !text.empty()) after[name] = trim(text);
  }

  for (const std::string& name : names) {
    const std::string now = TRY(refs.value_of(name));
    if (name == stash_ref || before[name] == after[name] || now == before[name]) continue;
    if (now == after[name] || force) {
      TRY(refs.set(name, before[name]));
    } else {
      conflicts.push_back(
          {{Code::patch_conflict,
            fmt::format("{} has moved since, from {} to {}. The undo would set it to {}.", excerpt(name),
                        shown_value(after[name]), shown_value(now), shown_value(before[name]))},
           join_path(git_dir, name)});
    }
  }
  return {};
}

}  // namespace cordon::history
