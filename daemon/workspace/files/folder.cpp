#include "workspace/files/folder.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/text.h"

namespace cordon::files {
namespace {

EntryType type_of_listed(int folder, const char* name, unsigned char d_type) {
  if (d_type != DT_UNKNOWN) return type_of(DTTOIF(d_type));
  struct stat status{};
  return ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? type_of(status.st_mode)
                                                                    : EntryType::other;
}

struct Contents {
  Fd fd;
  std::vector<Entry> entries;
  RuleSources sources{.dot_git = false, .ignore_file = false};

  void add(const workspace::Workspace& workspace, std::string_view prefix, const char* listed,
           unsigned char d_type) {
    const std::string_view name = listed;
    if (name.starts_with('.')) {
      sources.note(name);
      if (equals_ignoring_case(name, ".git")) return;
    }
    Entry entry{.type = type_of_listed(fd.get(), listed, d_type)};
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
  const int failure = for_each_name(contents.fd.get(), [&](const char* name, unsigned char d_type) {
    contents.add(workspace, prefix, name, d_type);
    return contents.entries.size() <= limit;
  });
  if (failure != 0) return std::unexpected(system_error(failure, "cannot list " + excerpt(path)));
  if (contents.entries.size() > limit)
    return fail(Code::output_too_large, "{} has more than {} entries", excerpt(path), limit);
  return contents;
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
