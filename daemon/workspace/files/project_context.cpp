#include "workspace/files/project_context.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <deque>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/files/chunk_reader.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

constexpr auto instruction_names = std::to_array<std::string_view>({"AGENTS.md", "CLAUDE.md"});
constexpr size_t max_instruction_bytes = 32 * kib;
constexpr size_t max_root_files = 4;
constexpr size_t max_nested_files = 50;
constexpr size_t max_nested_path_bytes = 256;
/// What the look for nested files may cost, in entries. Opening a folder costs about as much as ten.
constexpr size_t context_walk_budget = 20'000;
constexpr size_t context_folder_cost = 10;

bool is_instruction_file(const Entry& entry) {
  return (entry.type == EntryType::file || entry.type == EntryType::symlink) &&
         std::ranges::any_of(instruction_names,
                             [&](auto name) { return equals_ignoring_case(entry.name(), name); });
}

/// The start of the file as UTF-8 with LF line ends. It is longer than the limit if the file is.
Result<std::string> read_instructions(const workspace::Workspace& workspace, std::string_view name,
                                      const workspace::ReadCheck& read_check) {
  const workspace::Path path = TRY(workspace.parse_path(name));
  const workspace::Opened file = TRY(workspace.open_file(path));
  if (read_check && file.resolved != name) TRY(read_check(file.resolved, file.fd.get()));
  ChunkReader reader;
  reader.start(file.fd.get());
  std::string bytes;
  for (bool last = false; !last && bytes.size() <= 2 * max_instruction_bytes;) {
    const Chunk chunk = TRY(reader.next());
    bytes += chunk.text;
    last = chunk.last;
  }
  std::string text;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (bytes[at] != '\r' || bytes[at + 1] != '\n') text += bytes[at] == '\r' ? '\n' : bytes[at];
  }
  return std::string(trim(text));
}

/// Ignore rules do not matter here: people keep their own instructions out of Git.
void add_root_files(const workspace::Workspace& workspace, const workspace::ReadCheck& read_check,
                    const Folder& top, ProjectContext& context, std::vector<std::string>& sections) {
  std::vector<std::string> names;
  for (const Entry& entry : top.entries) {
    if (is_instruction_file(entry)) names.push_back(entry.key);
  }
  std::ranges::sort(names, {}, [](const std::string& name) { return to_lower(name) + name; });
  names.resize(std::min(names.size(), max_root_files));

  std::vector<std::string> seen;
  for (const std::string& name : names) {
    auto text = read_instructions(workspace, name, read_check);
    if (!text) {
      context.warnings.push_back(fmt::format("{} was not read: {}", name, text.error().message));
      continue;
    }
    context.root_files.push_back(name);
    if (text->empty() || std::ranges::count(seen, *text) > 0) continue;
    sections.push_back(fmt::format("Instructions from {}:\n\n{}", name,
                                   to_valid_utf8(utf8_prefix(*text, max_instruction_bytes))));
    if (const auto line = first_non_utf8_line(*text)) {
      context.warnings.push_back(
          fmt::format("{} is not UTF-8, first in line {}. read_file takes an `encoding`.", name, *line));
    }
    if (text->size() > max_instruction_bytes) {
      context.warnings.push_back(
          fmt::format("{} is cut at {} bytes. Use read_file for the rest.", name, max_instruction_bytes));
    }
    seen.push_back(std::move(*text));
  }
}

/// Looks at shallow folders first, on one thread, so that what the budget cuts off is always the same and
/// matters least. False if it did not look everywhere.
bool find_nested_files(const Folder& top, std::vector<std::string>& found) {
  std::deque<std::pair<std::string, IgnoreScope>> pending;
  const auto queue_subfolders = [&](const Folder& folder) {
    for (const Entry& entry : folder.entries) {
      if (entry.is_folder() && !entry.ignored) pending.emplace_back(entry.path(), folder.scope);
    }
  };
  queue_subfolders(top);
  for (size_t spent = 0; !pending.empty(); pending.pop_front()) {
    if (spent >= context_walk_budget) return false;
    const auto folder = read_subfolder(pending.front().first, pending.front().second, context_walk_budget);
    if (!folder && folder.error().code == Code::output_too_large) return false;
    spent += context_folder_cost + (folder ? folder->entries.size() : 0);
    if (!folder) continue;
    for (const Entry& entry : folder->entries) {
      if (entry.ignored || !is_instruction_file(entry)) continue;
      if (found.size() == max_nested_files) return false;
      found.push_back(entry.key);
    }
    queue_subfolders(*folder);
  }
  return true;
}

/// Some clients keep only the first 4,000 characters of a server's instructions, of which Cordon's own take
/// up to 1,500.
constexpr size_t surely_kept_bytes = 2500;

/// So that a model whose client has cut the text can tell, and knows where the rest is.
std::string with_table_of_contents(const ProjectContext& context) {
  constexpr std::string_view last_line = "End of instructions.";
  std::string missed = context.root_files.empty() ? "" : "read " + visible(join(context.root_files, " and "));
  if (!context.nested_files.empty()) {
    missed += fmt::format("{}call server_info for the {} files of instructions in subfolders",
                          missed.empty() ? "" : ", and ", context.nested_files.size());
  }
  if (missed.empty()) return context.text;
  return fmt::format(
      "The project's instructions follow. If they do not end with \"{}\", your client has cut them: before "
      "you start, {}.\n\n{}\n\n{}",
      last_line, missed, context.text, last_line);
}

}  // namespace

ProjectContext read_project_context(const workspace::Workspace& workspace,
                                    const workspace::ReadCheck& read_check) {
  // The answer to `initialize` waits for this. Each file is whole even without the lock.
  const auto lock = workspace::PatchLock::shared_briefly(workspace, std::chrono::milliseconds(100));
  ProjectContext context;
  Notes unheard;
  const auto top = read_folder(".", IgnoreScope::of(workspace, ".", unheard));
  if (!top) return {.warnings = {top.error().message}};

  std::vector<std::string> sections;
  const std::string guidance_file = join_path(workspace.state_folder(), guidance_file_name);
  if (const auto guidance = read_file_at(AT_FDCWD, guidance_file, max_instruction_bytes))
    sections.emplace_back(trim(*guidance));
  add_root_files(workspace, read_check, *top, context, sections);
  const std::string texts = join(std::exchange(sections, context.warnings), "\n\n");

  const bool complete = find_nested_files(*top, context.nested_files);
  std::ranges::sort(context.nested_files);
  if (!context.nested_files.empty()) {
    sections.emplace_back("Before you work in one of these folders, read its instructions:");
    for (const std::string& path : context.nested_files)
      sections.back() += "\n- " + excerpt(path, max_nested_path_bytes);
  }
  if (!complete) {
    context.warnings.emplace_back(
        "Not every folder was checked for AGENTS.md and CLAUDE.md. list_files finds them all.");
    if (!sections.empty() || !texts.empty()) sections.push_back(context.warnings.back());
  }
  if (!texts.empty()) sections.insert(sections.begin(), texts);
  context.text = join(sections, "\n\n");
  if (context.text.size() > surely_kept_bytes) context.text = with_table_of_contents(context);
  return context;
}

}  // namespace cordon::files
