#include "commands/layers/quarantine/config_edit.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "workspace/git_data/config.h"

namespace cordon::quarantine {
namespace {

using git_data::GitSettings;

GitSettings without(GitSettings settings, const GitSettings& others) {
  std::erase_if(settings,
                [&](const git_data::GitSetting& setting) { return std::ranges::count(others, setting) > 0; });
  return settings;
}

/// Puts the passwords of `whole` back into the lines that `text` has kept of `shown`.
std::string with_passwords(std::string_view text, std::string_view shown, std::string_view whole) {
  const std::vector<std::string_view> from = split(shown, '\n');
  const std::vector<std::string_view> to = split(whole, '\n');
  std::multimap<std::string_view, std::string_view> originals;
  for (size_t i = 0; i < std::min(from.size(), to.size()); ++i) originals.emplace(from[i], to[i]);
  std::vector<std::string> lines;
  for (const std::string_view line : split(text, '\n')) {
    const auto original = originals.lower_bound(line);
    const bool is_kept = original != originals.end() && original->first == line;
    lines.emplace_back(is_kept ? original->second : line);
    if (is_kept) originals.erase(original);
  }
  return join(lines, "\n");
}

}  // namespace

Result<std::string> merge_config(std::string_view before, std::string_view after, std::string_view now) {
  if (now == before) return std::string(after);
  const std::string shown = git_data::without_url_passwords(now);
  if (shown == before && std::ranges::count(shown, '\n') == std::ranges::count(now, '\n'))
    return with_passwords(after, before, now);

  const auto old = git_data::parse_git_config(before);
  const auto wanted = git_data::parse_git_config(after);
  const auto current = git_data::parse_git_config(now);
  if (!old || !wanted || !current)
    return fail(Code::patch_conflict, "The configuration has changed, and is not valid.");
  GitSettings merged = without(*current, without(*old, *wanted));
  const GitSettings added = without(without(*wanted, *old), *current);
  // Only adding keeps the comments.
  if (merged == *current)
    return fmt::format("{}{}{}", now, now.empty() || now.ends_with('\n') ? "" : "\n",
                       git_data::git_config_text(added));
  merged.insert(merged.end(), added.begin(), added.end());
  return git_data::git_config_text(merged);
}

std::string describe_config_change(std::string_view before, std::string_view after) {
  const auto old = git_data::parse_git_config(before);
  const auto wanted = git_data::parse_git_config(after);
  if (!old || !wanted) return std::string(after);
  std::string text;
  for (const auto& [key, value] : without(*old, *wanted)) text += fmt::format("- {} = {}\n", key, value);
  for (const auto& [key, value] : without(*wanted, *old)) text += fmt::format("+ {} = {}\n", key, value);
  return text;
}

}  // namespace cordon::quarantine
