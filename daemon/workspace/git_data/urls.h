// The URL that git really uses for a remote.

#pragma once

#include <string>
#include <string_view>

#include "workspace/git_data/config_syntax.h"

namespace cordon::git_data {

/// Applies the longest `url.BASE.RULE` that `url` starts with. `rule` is "insteadof" or "pushinsteadof".
inline std::string rewritten_url(const GitSettings& settings, std::string_view rule, const std::string& url) {
  std::string rewritten = url;
  size_t longest = 0;
  for (const GitSetting& setting : settings) {
    const GitKey key = split_git_key(setting.key);
    if (key.section != "url" || key.name != rule || !key.subsection || setting.value.size() <= longest ||
        !url.starts_with(setting.value))
      continue;
    longest = setting.value.size();
    rewritten = std::string(*key.subsection) + url.substr(longest);
  }
  return rewritten;
}

}  // namespace cordon::git_data
