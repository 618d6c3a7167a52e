#include "patch/history.h"

#include <algorithm>
#include <ranges>

#include "base/path.h"
#include "base/text.h"
#include "history/diff.h"

namespace cordon::patch {
namespace {

/// As Git quotes a name, so that one with a line break cannot pass for more lines of the diff.
std::string diff_name(std::string_view prefix, std::string_view path) {
  std::string name(prefix);
  for (const char byte : path) {
    const auto value = static_cast<unsigned char>(byte);
    name +=
        value < 0x20 || byte == '"' || byte == '\\' ? fmt::format("\\{:03o}", value) : std::string(1, byte);
  }
  return name.size() == prefix.size() + path.size() ? name : '"' + name + '"';
}

std::string_view git_mode(const history::FileState& state) {
  return (state.attributes.mode & 0100) != 0 ? "100755" : "100644";
}

std::string file_diff(const std::string& old_path, const std::optional<history::FileState>& before,
                      const std::string& path, const std::optional<history::FileState>& after) {
  const std::string old_name = diff_name("a/", old_path);
  const std::string new_name = diff_name("b/", path);
  std::string text = fmt::format("diff --git {} {}\n", old_name, new_name);
  if (!before) text += fmt::format("new file mode {}\n", git_mode(*after));
  if (!after) text += fmt::format("deleted file mode {}\n", git_mode(*before));
  if (before && after && git_mode(*before) != git_mode(*after)) {
    text += fmt::format("old mode {}\nnew mode {}\n", git_mode(*before), git_mode(*after));
  }
  if (old_path != path)
    text += fmt::format("rename from {}\nrename to {}\n", diff_name("", old_path), diff_name("", path));

  const std::string_view old_bytes = before ? std::string_view(before->bytes) : "";
  const std::string_view new_bytes = after ? std::string_view(after->bytes) : "";
  if (old_bytes == new_bytes) return text;
  const std::optional<std::string> hunks = history::unified_hunks(old_bytes, new_bytes);
  if (!hunks) return text + fmt::format("Binary files {} and {} differ\n", old_name, new_name);
  return text + fmt::format("--- {}\n+++ {}\n{}", before ? old_name : "/dev/null",
                            after ? new_name : "/dev/null", *hunks);
}

}  // namespace

Result<> walk_history(const history::Journal& journal, const std::function<bool(HistoryEntry)>& visit) {
  const std::vector<history::Archived> archived = TRY(journal.history());
  std::map<std::string, std::string> undone_by;
  for (const history::Archived& each : std::views::reverse(archived)) {
    HistoryEntry entry{.report = {.id = std::to_string(each.id)}, .time = each.time};
    if (Result<history::Summary> summary = journal.summary(each)) {
      entry.report = std::move(summary->report);
    } else {
      entry.report.warnings.push_back(fmt::format("Cannot read {}.", summary.error().message));
    }
    if (const auto undo = undone_by.find(entry.report.id); undo != undone_by.end())
      entry.undone_by = undo->second;
    // An undo that was itself undone no longer counts.
    if (entry.undone_by.empty() && !entry.report.undoes.empty()) {
      for (const std::string_view id : split(entry.report.undoes, ','))
        undone_by.emplace(id, entry.report.id);
    }
    if (!visit(std::move(entry))) break;
  }
  return {};
}

Result<history::Record> find_record(const history::Journal& journal, std::string_view id) {
  const std::vector<history::Archived> archived = TRY(journal.history());
  const auto found =
      std::ranges::find(archived, parse_integer<uint64_t>(id).value_or(0), &history::Archived::id);
  if (found == archived.end()) {
    return fail(Code::not_found, "The history has no patch \"{}\". `cordon history` lists them.",
                excerpt(id));
  }
  return journal.read(*found);
}

Result<history::Record> find_record_to_undo(const history::Journal& journal, std::string_view id) {
  std::optional<HistoryEntry> chosen;
  const auto consider = [&](HistoryEntry entry) {
    if (id.empty() ? entry.report.undoes.empty() && entry.undone_by.empty() : entry.report.id == id)
      chosen = std::move(entry);
    return !chosen;
  };
  TRY(walk_history(journal, consider));
  if (!chosen && id.empty()) return fail(Code::not_found, "There is no patch to undo.");
  if (chosen && !chosen->undone_by.empty()) {
    return fail(Code::patch_conflict, "Patch {} was already undone, by patch {}.", id, chosen->undone_by);
  }
  return find_record(journal, chosen ? chosen->report.id : id);
}

std::string record_diff(const history::Record& record) {
  std::map<std::string_view, const history::Change*> changes;
  for (const history::Change& change : record.transaction.changes) changes[change.path] = &change;
  std::string text;
  for (const history::FileReport& file : record.summary.report.files) {
    const std::string& old_path = file.old_path.empty() ? file.path : file.old_path;
    text += file_diff(old_path, changes.at(old_path)->before, file.path, changes.at(file.path)->after);
  }
  return text;
}

std::string changes_diff(const NetChanges& net, std::string_view base) {
  const auto name = [&](const history::Change& change) {
    return std::string(relative_to(change.path, base));
  };
  std::map<std::string_view, const history::Change*> removed;
  for (const history::Change& change : net.changes) {
    if (!change.after) removed[change.path] = &change;
  }
  std::string text;
  for (const history::Change& change : net.changes) {
    if (!change.after) continue;
    // A file that moves keeps its encoding, which a diff cannot give to one that it adds.
    const auto origin = change.before ? net.moved_from.end() : net.moved_from.find(change.path);
    const auto source =
        origin == net.moved_from.end() ? decltype(removed)::node_type() : removed.extract(origin->second);
    const history::Change& from = source ? *source.mapped() : change;
    text += file_diff(name(from), from.before, name(change), change.after);
  }
  // Removals come first, since a folder may take the place of a file.
  std::string removals;
  for (const auto& [path, change] : removed)
    removals += file_diff(name(*change), change->before, name(*change), {});
  return removals + text;
}

}  // namespace cordon::patch
