#include "workspace/files/path_filter.h"

#include <algorithm>
#include <set>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::files {
namespace {

constexpr size_t max_glob_bytes = 1024;
constexpr size_t max_glob_alternatives = 1024;

std::unexpected<Error> bad_glob(std::string_view text, std::string_view why) {
  return fail(Code::invalid_argument, "The glob \"{}\" cannot be used: {}.", excerpt(text), why);
}

/// The pattern, and those in which some of its names have their brackets as text.
std::set<std::string> readings_of(const std::string& pattern) {
  constexpr size_t most_readings = 16;
  std::set<std::string> readings{""};
  std::string all_as_text;
  for (const std::string_view name : split(pattern, '/')) {
    const bool may_be_text = name.contains('[') && name.contains(']') && !name.contains('\\');
    const std::string as_text = may_be_text ? replaced(name, "[", "\\[") : std::string(name);
    std::set<std::string> longer;
    for (const std::string& start : readings) {
      longer.insert(fmt::format("{}{}/", start, name));
      if (readings.size() < most_readings) longer.insert(start + as_text + '/');
    }
    all_as_text += as_text + '/';
    readings = std::move(longer);
  }
  readings.insert(all_as_text);
  std::set<std::string> all;
  for (std::string_view reading : readings) {
    reading.remove_suffix(1);
    all.insert({std::string(reading), composed(reading), decomposed(reading)});
  }
  return all;
}

}  // namespace

Globs from_workspace(Globs globs, const workspace::Workspace& workspace) {
  for (auto* list : {&globs.include, &globs.exclude}) {
    for (std::string& glob : *list) {
      const size_t start = glob.starts_with('!') ? 1 : 0;
      if (const auto rest = workspace.strip_own_path(std::string_view(glob).substr(start)))
        glob = fmt::format("{}./{}", glob.substr(0, start), *rest == "." ? "" : *rest);
    }
  }
  return globs;
}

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
  auto alternatives = expand_braces(
      text, max_glob_alternatives - std::min(max_glob_alternatives, include_.size() + exclude_.size()));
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
    const std::string pattern = alternative.substr(anchor);
    const size_t before = patterns.size();
    for (const std::string& reading : readings_of(pattern)) {
      if (auto glob = Glob::compile(reading))
        patterns.push_back({std::move(*glob), alternative.contains('/')});
    }
    if (patterns.size() == before) return bad_glob(text, Glob::compile(pattern).error().message);
    if (&patterns != &include_) continue;

    auto name = Glob::compile(to_lower(base_name(pattern)));
    if (name && base_name(pattern).find_first_not_of('*') != std::string_view::npos)
      names_.push_back(std::move(*name));
    const size_t slash = pattern.rfind('/', pattern.find_first_of("*?[\\"));
    if (slash != std::string::npos && slash > 0) bases_.push_back(pattern.substr(0, slash));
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

bool PathFilter::excludes(std::string_view path) const {
  return any_matches(exclude_, path);
}

bool PathFilter::name_fits(std::string_view path) const {
  if (names_.empty() || any_matches(exclude_, path)) return false;
  const std::string name = to_lower(base_name(path));
  return std::ranges::any_of(names_, [&](const Glob& glob) { return glob.matches(name); });
}

}  // namespace cordon::files
