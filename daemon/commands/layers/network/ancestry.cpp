#include "commands/layers/network/ancestry.h"

#include <map>
#include <vector>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::network {
namespace {

/// By id, the text of each commit that `git cat-file --batch` gave and that has its true id.
std::map<std::string, std::string_view, std::less<>> true_commits(std::string_view batch) {
  std::map<std::string, std::string_view, std::less<>> commits;
  for (size_t end = batch.find('\n'); end != std::string_view::npos; end = batch.find('\n')) {
    const auto words = split(batch.substr(0, end), ' ');
    batch.remove_prefix(end + 1);
    const auto size = words.size() == 3 ? parse_integer<size_t>(words[2]) : std::nullopt;
    if (!size || *size >= batch.size()) continue;
    const std::string_view text = batch.substr(0, *size);
    const std::string object = fmt::format("commit {}{}{}", *size, '\0', text);
    commits.emplace(words[0].size() == 40 ? sha1_hex(object) : sha256_hex(object), text);
    batch.remove_prefix(*size + 1);
  }
  return commits;
}

}  // namespace

Descent find_descent(cell::Launcher& launcher, const std::string& git_folder, const std::string& older,
                     const std::string& newer, const std::stop_token& cancelled) {
  cell::Job job{.arguments = {"rev-list", "--ancestry-path", "--ignore-missing", "--max-count=20000",
                              "--end-of-options", newer, "^" + older},
                .environment = {"GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1"},
                .cancelled = cancelled};
  if (!git_folder.empty())
    job.environment.insert(job.environment.end(), {"GIT_DIR=" + git_folder, "GIT_COMMON_DIR=" + git_folder});
  const auto way = launcher.run(job);
  if (!way) return Descent::unknown;
  const std::string wanted = newer + "\n" + way->output;
  job.arguments = {"cat-file", "--batch"};
  job.input = wanted;
  const auto batch = launcher.run(job);
  if (!batch) return Descent::unknown;
  auto commits = true_commits(batch->output);
  if (!commits.contains(newer)) return Descent::unknown;

  for (std::vector<std::string> open{newer}; !open.empty();) {
    const std::string id = std::move(open.back());
    open.pop_back();
    if (id == older) return Descent::proven;
    const auto commit = commits.extract(id);
    if (commit.empty()) continue;
    // Git reads as parents only the lines that follow the tree's.
    constexpr std::string_view mark = "parent ";
    const auto lines = split(commit.mapped(), '\n');
    for (size_t i = 1; i < lines.size() && lines[i].starts_with(mark); ++i)
      open.emplace_back(lines[i].substr(mark.size()));
  }
  return Descent::none;
}

}  // namespace cordon::network
