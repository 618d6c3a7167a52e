#include "permissions/terminal_approvals.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::permissions {
namespace {

/// A note of another version approves nothing.
constexpr std::string_view note_version = "1";

std::string notes_folder(const workspace::Workspace& workspace) {
  return workspace.cache_folder() + "/approved";
}

}  // namespace

Result<> note_terminal_answer(const workspace::Workspace& workspace, const Record& record) {
  std::string name = record.id;
  for (const Right& right : record.request.rights) {
    if (right.path.empty()) continue;
    // The id comes from the store, so it cannot be trusted as a file's name.
    const std::string file = join_path(notes_folder(workspace), sha256_hex(name).substr(0, 32));
    name += '+';
    if (record.status != Status::granted) {
      if (::unlink(file.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot remove {}", file);
      continue;
    }
    TRY(make_private_folders(notes_folder(workspace)));
    const Fd note(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (!note) return fail_errno("cannot note the approval in {}", file);
    TRY(write_all(note.get(), pack({std::string(note_version), std::to_string(record.expires_at),
                                    record.writable ? "write" : "read", right.path})));
  }
  return {};
}

bool is_approved_in_terminal(const workspace::Workspace& workspace, const std::string& path, bool writable) {
  const Fd folder(::open(notes_folder(workspace).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : list_names(folder.get()).value_or(std::vector<std::string>())) {
    const std::vector<std::string> note = unpack(read_file_at(folder.get(), name, 8 * kib).value_or(""));
    if (note.size() != 4 || note[0] != note_version) continue;
    if (parse_integer<int64_t>(note[1]).value_or(0) < unix_seconds_now()) {
      ::unlinkat(folder.get(), name.c_str(), 0);
    } else if (note[3] == path && (!writable || note[2] == "write")) {
      return true;
    }
  }
  return false;
}

bool is_beyond_prompts(const workspace::UserFolders& user, const std::string& path) {
  if (is_within(path, user.home) && relative_to(path, user.home).starts_with('.')) return true;
  return std::ranges::any_of(std::array{user.config, user.state},
                             [&](const std::string& folder) { return is_within(path, folder); });
}

}  // namespace cordon::permissions
