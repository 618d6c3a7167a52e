#include "workspace/files/passed_over.h"

#include <fcntl.h>

#include <algorithm>

#include "base/text.h"
#include "workspace/root/nearest.h"

namespace cordon::files {
namespace {

/// In the order of Why: the words before the names, and the remedy.
constexpr auto passed_over_words = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"Left out, since Git ignores them", "Set include_ignored to look there too."},
    {"Left out, since they are hidden", "Set include_hidden to look there too."},
    {"Not followed, since they are symlinks",
     "Name one as `path` to follow it, if it stays in the workspace."},
    {"Not searched, since they are binary", "To search them, run grep -a with exec_command."},
    {"Left out by a glob that excludes them", "Drop that glob to look there too."},
    {"The glob left out files whose names fit",
     "A glob minds letter case, one with a slash must match from the workspace or from `path`, and * stays "
     "within a folder. Use **/ for any folders."},
});

/// Setting a flag that is set already would still pass its cache line between the cores.
void raise_flag(std::atomic<bool>& flag) {
  if (!flag.load(std::memory_order_relaxed)) flag.store(true, std::memory_order_relaxed);
}

}  // namespace

bool PassedOver::admits(const Entry& entry) {
  const bool admitted = filter_.admits(entry.path(), entry.is_folder());
  if (!admitted && filter_.excludes(entry.path())) add(Why::excluded, entry.key);
  if (entry.is_folder() || is_stopped_.load(std::memory_order_relaxed)) return admitted;
  raise_flag(admitted ? admitted_a_file_ : refused_a_file_);
  if (!admitted && filter_.name_fits(entry.path())) add(Why::glob, entry.key);
  return admitted;
}

void PassedOver::add(Why why, std::string_view key) {
  constexpr size_t most_examples = 5;
  if (is_stopped_.load(std::memory_order_relaxed)) return;
  const std::scoped_lock lock(mutex_);
  Group& group = groups_.at(static_cast<size_t>(why));
  ++group.count;
  group.examples.emplace(std::ranges::count(key.substr(0, key.size() - 1), '/'), key);
  if (group.examples.size() > most_examples) group.examples.erase(std::prev(group.examples.end()));
}

void PassedOver::add_ignored(const Entry& entry) {
  if (filter_.admits(entry.path(), entry.is_folder())) add(Why::ignored, entry.key);
}

void PassedOver::add_link(const Entry& entry) {
  if (is_stopped_.load(std::memory_order_relaxed) || !filter_.admits(entry.path(), true)) return;
  const auto target = workspace_.root().open_following(entry.key, O_PATH | O_DIRECTORY);
  // One that leads out of the workspace may be a folder too.
  if (target || target.error().code == Code::symlink_escape || filter_.admits(entry.path(), false))
    add(Why::linked, entry.key);
}

std::string PassedOver::explain_base(const std::string& base) const {
  const auto exists = [&](const std::string& path) {
    return workspace_.root().open_following(path, O_PATH).has_value();
  };
  if (exists(join_path(start_, base))) return "";
  if (!exists(base)) {
    return fmt::format("The glob starts in \"{}\", which does not exist.{}", excerpt(base),
                       workspace::nearest_advice(workspace::nearest_path(workspace_, base)));
  }
  if (is_within(base, start_) || is_within(start_, base)) return "";
  return fmt::format("The glob starts in \"{}\", which is outside `path`. Leave `path` out.", excerpt(base));
}

std::vector<std::string> PassedOver::explain() const {
  std::vector<std::string> sentences;
  if (refused_a_file_ && !admitted_a_file_)
    sentences.emplace_back(
        "No file matches the globs. For all in a folder, end its glob with /**. Git's own data is never "
        "included.");
  if (!admitted_a_file_ && !filter_.bases().empty())
    sentences.push_back(explain_base(filter_.bases().front()));
  for (size_t why = 0; why < groups_.size(); ++why) {
    const Group& group = groups_.at(why);
    if (group.count == 0) continue;
    std::vector<std::string> names;
    names.reserve(group.examples.size() + 1);
    for (const auto& [depth, key] : group.examples) names.push_back(excerpt(key));
    if (group.count > names.size()) names.push_back(fmt::format("and {} more", group.count - names.size()));
    const auto& [lead, remedy] = passed_over_words.at(why);
    sentences.push_back(fmt::format("{}: {}. {}", lead, join(names, ", "), remedy));
  }
  std::erase(sentences, "");
  return sentences;
}

}  // namespace cordon::files
