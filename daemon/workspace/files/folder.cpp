#include "workspace/files/folder.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/text.h"

namespace cordon::files {
namespace {

EntryType type_of_record(int folder, const dirent64& record) {
  if (record.d_type != DT_UNKNOWN) return type_of(DTTOIF(record.d_type));
  struct stat status{};
  return ::fstatat(folder, record.d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? type_of(status.st_mode)
                                                                             : EntryType::other;
}

struct Contents {
  Fd fd;
  std::vector<Entry> entries;
  RuleSources sources{.dot_git = false, .ignore_file = false};

  void add(const workspace::Workspace& workspace, std::string_view prefix, const dirent64& record) {
    const std::string_view name = record.d_name;
    if (name.starts_with('.')) {
      sources.dot_git |= name == ".git";
      sources.ignore_file |= name == ".gitignore";
      if (name == "." || name == ".." || equals_ignoring_case(name, ".git")) return;
    }
    Entry entry{.type = type_of_record(fd.get(), record)};
    entry.key.reserve(prefix.size() + name.size() + 1);
    entry.key.append(prefix).append(name);
    if (entry.is_folder() && workspace.is_git_data(entry.key)) return;
    if (entry.is_folder()) entry.key += '/';
    entries.push_back(std::move(entry));
  }
};

Result<Contents> read_contents(const workspace::Workspace& workspace, std::string_view path, size_t limit) {
  Fd fd = TRY(open_folder(workspace, path));
  Contents contents{.fd = std::move(fd)};
  const std::string prefix = path == "." ? "" : std::string(path) + '/';
  alignas(dirent64) std::array<char, 32 * kib> buffer;
  for (;;) {
    const ssize_t size =
        retry_interrupted([&] { return ::getdents64(contents.fd.get(), buffer.data(), buffer.size()); });
    if (size < 0) return fail_errno("cannot list {}", excerpt(path));
    if (size == 0) return contents;
    for (ssize_t at = 0; at < size;) {
      const auto& record = *reinterpret_cast<const dirent64*>(buffer.data() + at);
      contents.add(workspace, prefix, record);
      at += record.d_reclen;
    }
    if (contents.entries.size() > limit) {
      return fail(Code::output_too_large, "{} has more than {} entries", excerpt(path), limit);
    }
  }
}

Folder judge_contents(Contents contents, IgnoreScope scope) {
  std::ranges::sort(contents.entries, {}, &Entry::key);
  for (Entry& entry : contents.entries) entry.ignored = scope.ignores(entry.name(), entry.is_folder());
  return {std::move(contents.fd), std::move(scope), std::move(contents.entries)};
}

}  // namespace

Result<Fd> open_folder(const workspace::Workspace& workspace, std::string_view path) {
  // Always from the root: a walk then holds one descriptor for each thread however deep it goes, and cannot
  // follow a folder that was moved out of the workspace.
  Fd fd = sandbox::open_beneath(workspace.root().fd(), std::string(path), O_RDONLY | O_DIRECTORY);
  if (fd) return fd;
  const int number = errno;
  return std::unexpected(system_error(number, "cannot list " + excerpt(path)));
}

Result<Folder> read_folder(std::string_view path, IgnoreScope scope, size_t limit) {
  Contents contents = TRY(read_contents(scope.repository().workspace(), path, limit));
  return judge_contents(std::move(contents), std::move(scope));
}

Result<Folder> read_subfolder(std::string_view path, const IgnoreScope& outer, size_t limit) {
  Contents contents = TRY(read_contents(outer.repository().workspace(), path, limit));
  IgnoreScope scope = outer.enter(path, contents.sources);
  return judge_contents(std::move(contents), std::move(scope));
}

}  // namespace cordon::files
