#include "history/show.h"

#include <algorithm>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "base/crypto.h"
#include "base/path.h"
#include "history/commit/diff.h"
#include "history/store/paths.h"

namespace cordon::history {
namespace {

constexpr size_t most_files_with_counts = 500;
constexpr size_t most_refs_listed = 10;
constexpr uint64_t max_counted_bytes = 4 * mib;

std::optional<Version> unless_folder(const std::optional<Version>& version) {
  return is_folder(version) ? std::nullopt : version;
}

/// Nothing for a file that is too large, or was not kept.
std::optional<std::string> load(const std::optional<Version>& version, uint64_t limit, Contents& contents) {
  if (!version) return "";
  auto bytes =
      version->content.size <= limit ? contents.read(version->content) : Result<std::string>(std::unexpect);
  return bytes ? std::optional(std::move(*bytes)) : std::nullopt;
}

/// One file's two sides, where `changes` are all that the entries did to it.
struct Sides {
  std::optional<Version> before;
  std::optional<Version> after;
  std::optional<std::string> old_bytes;
  std::optional<std::string> new_bytes;
  bool is_mixed = false;
};

Sides sides_of(const std::vector<PathChange>& changes, Contents& contents) {
  Sides sides{unless_folder(changes.front().before), unless_folder(changes.back().after)};
  sides.old_bytes = load(sides.before, max_loaded_bytes, contents);
  sides.new_bytes = load(sides.after, max_loaded_bytes, contents);
  const auto has_gap = [](const PathChange& a, const PathChange& b) {
    return a.after && b.before && a.after->content != b.before->content;
  };
  if (!sides.before || !sides.after || std::ranges::adjacent_find(changes, has_gap) == changes.end())
    return sides;
  // Taking only the entries' own changes out of the last version leaves what others did on both sides.
  std::optional<std::string> without = sides.new_bytes;
  for (const PathChange& change : std::views::reverse(changes)) {
    const auto before = load(change.before, max_loaded_bytes, contents);
    const auto after = load(change.after, max_loaded_bytes, contents);
    without = without && before && after ? merge_files(*after, *before, *without) : std::nullopt;
  }
  sides.is_mixed = !without;
  if (without) sides.old_bytes = std::move(without);
  return sides;
}

std::string diff_of(const std::string& old_path, const std::string& path, Sides sides) {
  const auto state = [](const std::optional<Version>& version,
                        std::optional<std::string>& bytes) -> std::optional<FileState> {
    if (!version) return std::nullopt;
    // What cannot be shown gets the line for a binary file.
    return FileState{bytes ? std::move(*bytes) : std::string(8, '\0') + version->content.id,
                     {.mode = version->mode & 07777},
                     version->is_link()};
  };
  const std::optional<FileState> before = state(sides.before, sides.old_bytes);
  const std::optional<FileState> after = state(sides.after, sides.new_bytes);
  if (before && after && before->is_link != after->is_link)
    return file_diff(old_path, before, old_path, {}) + file_diff(path, {}, path, after);
  const auto shown = [](const std::optional<FileState>& file) {
    return file ? std::optional(std::pair(std::string_view(file->bytes), file->attributes.mode & S_IXUSR))
                : std::nullopt;
  };
  return shown(before) == shown(after) && old_path == path ? "" : file_diff(old_path, before, path, after);
}

std::string ref_line(const std::string& path, const Sides& sides) {
  const auto value = [](const std::optional<std::string>& bytes) {
    const std::string text(trim(bytes.value_or("")));
    return text.empty() ? "nothing" : text.starts_with("ref: ") ? text.substr(5) : text.substr(0, 12);
  };
  if (sides.old_bytes == sides.new_bytes) return "";
  if (base_name(path) != "HEAD" && !path.contains("/refs/"))
    return fmt::format("# {} changed\n", visible(path));
  return fmt::format("# {}: {} -> {}\n", visible(path), visible(value(sides.old_bytes)),
                     visible(value(sides.new_bytes)));
}

bool is_shown_ref(std::string_view path) {
  const std::string_view name = base_name(path);
  return git_part_of(path) == GitPart::data &&
         (name == "HEAD" || name == "packed-refs" || (path.contains("/refs/") && !path.contains("/logs/")));
}

}  // namespace

Result<Moves> moves_in(std::span<const Entry> entries) {
  Moves moves;
  for (const Entry& entry : entries) {
    const Report report = entry.report.empty() ? Report() : TRY(decode<Report>(entry.report));
    for (const FileReport& file : report.files) {
      if (file.old_path.empty()) continue;
      const auto earlier = moves.extract(file.old_path);
      moves[file.path] = earlier ? earlier.mapped() : file.old_path;
    }
  }
  return moves;
}

std::vector<FileReport> report_files(std::span<const PathChange> changes, const Moves& moves,
                                     Contents& contents) {
  std::map<std::string_view, const PathChange*> removed;
  for (const PathChange& change : changes) {
    if (unless_folder(change.before) && !change.after) removed[change.path] = &change;
  }
  std::set<std::string_view> sources;
  for (const auto& [path, source] : moves) {
    if (std::ranges::binary_search(changes, path, {}, &PathChange::path)) sources.insert(source);
  }

  std::vector<FileReport> files;
  std::set<std::string_view> repositories;
  size_t refs = 0;
  for (const PathChange& change : changes) {
    std::optional<Version> before = unless_folder(change.before);
    const std::optional<Version> after = unless_folder(change.after);
    if (!differs(change.before, change.after)) continue;
    const std::string_view git = git_folder_of(change.path);
    if (!git.empty() && repositories.insert(git).second) {
      const Operation operation = git != change.path || (change.before && change.after) ? Operation::update
                                  : change.after                                        ? Operation::add
                                                                                        : Operation::remove;
      files.push_back({operation, std::string(git == outer_git ? ".git" : git)});
    }
    if (!git.empty() && is_shown_ref(change.path) && (before || after) && refs++ < most_refs_listed)
      files.push_back({!before ? Operation::add
                       : after ? Operation::update
                               : Operation::remove,
                       change.path.substr(git == outer_git ? 1 : 0)});
    if (!git.empty() || (!before && !after) || (!after && sources.contains(change.path))) continue;

    FileReport& file = files.emplace_back(!before ? Operation::add
                                          : after ? Operation::update
                                                  : Operation::remove,
                                          change.path);
    if (const auto move = moves.find(change.path);
        move != moves.end() && after && removed.contains(move->second)) {
      file = {Operation::move, change.path, move->second};
      before = removed.at(move->second)->before;
    }
    if (after && after->content.place == Content::Place::copy) file.sha256 = to_hex(after->content.id);
    if (files.size() > most_files_with_counts) continue;
    const auto old_bytes = load(before, max_counted_bytes, contents);
    const auto new_bytes = load(after, max_counted_bytes, contents);
    if (after && new_bytes) file.sha256 = sha256_hex(*new_bytes);
    if (old_bytes && new_bytes) record_ranges(diff_files(*old_bytes, *new_bytes), file);
  }
  return files;
}

Result<Report> report_of(const Entry& entry, Store& store) {
  Report report = entry.report.empty() ? Report() : TRY(decode<Report>(entry.report));
  report.id = std::to_string(entry.id);
  report.undoes = fmt::format("{}", fmt::join(entry.undoes, ","));
  if (!entry.report.empty()) return report;
  std::vector<PathChange> changes;
  TRY(store.for_each_change(entry.id, [&](PathChange change) {
    changes.push_back(std::move(change));
    return Result<>();
  }));
  report.files = report_files(changes, {}, store.contents());
  return report;
}

bool is_selected(std::string_view path, std::span<const std::string> paths) {
  if (is_within(path, outer_git)) path.remove_prefix(1);
  return paths.empty() ||
         std::ranges::any_of(paths, [&](const std::string& each) { return is_within(path, each); });
}

Result<> write_diff(std::span<const Entry> entries, const DiffOptions& options, Store& store,
                    const Sink& sink) {
  std::map<std::string, std::vector<PathChange>> by_path;
  std::map<std::string, std::vector<PathChange>> refs;
  const auto take = [&](const PathChange& change) {
    const bool is_git = !git_folder_of(change.path).empty();
    const bool is_shown =
        is_git ? !options.hides && is_shown_ref(change.path)
               : is_within(change.path, options.base) && (!options.hides || !options.hides(change.path));
    if (is_shown && is_selected(change.path, options.paths))
      (is_git ? refs : by_path)[change.path].push_back(change);
    return Result<>();
  };
  for (const Entry& entry : entries) TRY(store.for_each_change(entry.id, take));
  for (const auto& [path, changes] : refs) TRY(sink(ref_line(path, sides_of(changes, store.contents()))));

  const auto is_removed = [&](const std::string& path) {
    const auto found = by_path.find(path);
    return found != by_path.end() && unless_folder(found->second.front().before) &&
           !unless_folder(found->second.back().after);
  };
  // A file that moves keeps its encoding, which a diff cannot give to one that it adds.
  Moves moves = TRY(moves_in(entries));
  std::erase_if(moves, [&](const auto& move) {
    const auto target = by_path.find(move.first);
    return target == by_path.end() || target->second.front().before || !target->second.back().after ||
           !is_removed(move.second);
  });
  std::set<std::string> sources;
  for (const auto& [path, source] : moves) sources.insert(source);

  const auto name = [&](const std::string& path) { return std::string(relative_to(path, options.base)); };
  // Removals come first, since a folder may take the place of a file.
  for (const bool removals : {true, false}) {
    for (const auto& [path, changes] : by_path) {
      if (is_removed(path) != removals || sources.contains(path)) continue;
      Sides sides = sides_of(changes, store.contents());
      if (sides.is_mixed && options.on_mixed) options.on_mixed(path);
      const auto move = moves.find(path);
      if (move != moves.end()) {
        sides.before = by_path.at(move->second).front().before;
        sides.old_bytes = load(sides.before, max_loaded_bytes, store.contents());
      }
      TRY(sink(diff_of(name(move != moves.end() ? move->second : path), name(path), std::move(sides))));
    }
  }
  return {};
}

}  // namespace cordon::history
