#include "workspace/files/path_filter.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace cordon::files {
namespace {

constexpr size_t max_glob_bytes = 1024;
constexpr size_t max_glob_alternatives = 1024;

std::unexpected<Error> bad_glob(std::string_view text, std::string_view why) {
  return fail(Code::invalid_argument, "The glob \"{}\" cannot be used: {}.", excerpt(text), why);
}

}  // namespace

Result<PathFilter> PathFilter::compile(const Globs& globs, std::string start) {
  PathFilter filter;
  filter.start_ = std::move(start);
  for (const std::string_view text : globs.include) {
    TRY(text.starts_with('!') ? filter.add(text.substr(1), filter.exclude_)
                              : filter.add(text, filter.include_));
  }
  for (const std::string_view text : globs.exclude) {
    TRY(filter.add(text.substr(text.starts_with('!') ? 1 : 0), filter.exclude_));
  }
  return filter;
}

Result<> PathFilter::add(std::string_view text, std::vector<Pattern>& patterns) {
  if (text.empty()) return {};
  if (text.size() > max_glob_bytes)
    return bad_glob(text, fmt::format("it is longer than {} bytes", max_glob_bytes));
  auto alternatives = expand_braces(text, max_glob_alternatives - include_.size() - exclude_.size());
  if (!alternatives) {
    return bad_glob(text,
                    fmt::format("a call's globs may stand for at most {} patterns", max_glob_alternatives));
  }
  for (std::string& alternative : *alternatives) {
    // "src/" means all that is in any folder of that name.
    if (alternative.ends_with('/')) {
      if (std::ranges::count(alternative, '/') == 1 && alternative != "./") alternative.insert(0, "**/");
      alternative += "**";
    }
    const size_t anchor = alternative.starts_with("./") ? 2 : alternative.starts_with('/') ? 1 : 0;
    auto glob = Glob::compile(std::string_view(alternative).substr(anchor));
    if (!glob) return bad_glob(text, glob.error().message);
    patterns.push_back({std::move(*glob), alternative.contains('/')});
  }
  return {};
}

bool PathFilter::any_matches(const std::vector<Pattern>& patterns, std::string_view path) const {
  return std::ranges::any_of(patterns, [&](const Pattern& pattern) {
    if (!pattern.has_slash) return pattern.glob.matches(base_name(path));
    return pattern.glob.matches(path) || (start_ != "." && pattern.glob.matches(relative_to(path, start_)));
  });
}

bool PathFilter::admits(std::string_view path, bool is_folder) const {
  return !any_matches(exclude_, path) && (is_folder || include_.empty() || any_matches(include_, path));
}

}  // namespace cordon::files
