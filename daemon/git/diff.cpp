#include "git/diff.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <future>

#include "base/path.h"
#include "base/text.h"
#include "git/filters.h"
#include "workspace/root/patch_lock.h"

namespace cordon::git {
namespace {

/// Git calls a file binary if it has a NUL this early.
constexpr size_t binary_probe_bytes = 8000;
constexpr size_t max_untracked_bytes = 16 * mib;
constexpr size_t max_left_out_warnings = 10;

struct NewFile {
  std::string_view mode;
  bool binary = false;
  std::string content;
};

/// Nothing if it is no symlink.
std::optional<NewFile> read_new_symlink(const workspace::Workspace& workspace, const std::string& name) {
  const Fd link = sandbox::open_beneath(workspace.root().fd(), name, O_PATH | O_NOFOLLOW);
  std::string target(PATH_MAX, '\0');
  const ssize_t length = link ? ::readlinkat(link.get(), "", target.data(), target.size()) : -1;
  if (length < 0) return std::nullopt;
  return NewFile{.mode = "120000", .content = target.substr(0, length)};
}

Result<NewFile> read_new_file(const Repository& repository, const std::string& name) {
  const workspace::Workspace& workspace = repository.workspace();
  if (name.ends_with('/')) return fail(Code::is_directory, "{} is a repository of its own.", excerpt(name));
  const auto path = TRY(workspace.parse_path(name));
  if (auto link = read_new_symlink(workspace, name)) return std::move(*link);

  const auto opened = TRY(workspace.open_file(path));
  TRY(repository.classes().check_read(opened.resolved, opened.fd.get()));
  NewFile file{.mode = (opened.status.st_mode & S_IXUSR) != 0 ? "100755" : "100644"};
  std::string start(binary_probe_bytes, '\0');
  const ssize_t count = ::pread(opened.fd.get(), start.data(), start.size(), 0);
  if (count < 0) return fail_errno("cannot read {}", excerpt(name));
  file.binary = std::string_view(start.data(), count).contains('\0');
  if (file.binary) return file;
  auto content = read_all(opened.fd.get(), max_untracked_bytes);
  if (!content) return fail(content.error().code, "{}: {}.", excerpt(name), content.error().message);
  file.content = std::move(*content);
  return file;
}

void append_new_file(const std::string& name, const NewFile& file, std::string& text) {
  const std::string label = quote_name("b/" + name);
  text += fmt::format("diff --git {} {}\nnew file mode {}\n", quote_name("a/" + name), label, file.mode);
  if (file.binary) text += fmt::format("Binary files /dev/null and {} differ\n", label);
  if (file.content.empty()) return;

  std::string_view rest = file.content;
  const auto lines = std::ranges::count(rest, '\n') + (rest.ends_with('\n') ? 0 : 1);
  text += fmt::format("--- /dev/null\n+++ {}{}\n@@ -0,0 +1{} @@\n", label, name.contains(' ') ? "\t" : "",
                      lines == 1 ? "" : fmt::format(",{}", lines));
  while (const auto line = take_until(rest, '\n')) text.append("+").append(*line).append("\n");
  if (!rest.empty()) text.append("+").append(rest).append("\n\\ No newline at end of file\n");
}

/// Appends the patch that git would give for each file of `names` if it were added, until the text has
/// `enough` bytes. Each name ends in a NUL. Git itself needs a writable index for this, or a process for each
/// file. A file that the path rules refuse is left out with a warning.
void append_untracked(const Repository& repository, std::string_view names, size_t enough, Changes& changes) {
  size_t left_out = 0;
  while (const auto next = take_until(names, '\0')) {
    if (changes.text.size() >= enough) {
      changes.cut = true;
      break;
    }
    const std::string name(*next);
    const auto file = read_new_file(repository, name);
    if (!file) {
      if (++left_out <= max_left_out_warnings)
        changes.warnings.push_back("Left out: " + file.error().message);
      continue;
    }
    const size_t begin = changes.text.size();
    append_new_file(name, *file, changes.text);
    changes.files.push_back({.path = name,
                             .status = "added",
                             .binary = file->binary,
                             .begin = begin,
                             .end = changes.text.size()});
  }
  if (left_out > max_left_out_warnings) {
    changes.warnings.push_back(
        fmt::format("{} more untracked files are left out.", left_out - max_left_out_warnings));
  }
}

Result<Changes> read_tracked_changes(const Repository& repository, Invocation invocation,
                                     const DiffRequest& request) {
  if (!request.staged && !request.unstaged) return Changes();
  if (request.unstaged) invocation.settings = TRY(settings_without_filters(repository));
  // For a file in conflict, --ours gives an ordinary patch in place of a combined one that nothing applies.
  invocation.arguments.emplace_back(!request.unstaged ? "--cached" : request.staged ? "HEAD" : "--ours");
  auto changes = read_patch(repository, invocation, request, false);
  if (changes || invocation.arguments.back() != "HEAD" || !repository.has_no_commit()) return changes;

  // The empty tree's name depends on the repository's hash function.
  const Output empty_tree = TRY(repository.run({.arguments = {"hash-object", "-t", "tree", "--stdin"}}));
  invocation.arguments.back() = trim(empty_tree.text);
  return read_patch(repository, std::move(invocation), request, false);
}

/// The tracked secrets that `paths` select.
std::vector<std::string> secrets_among(const Repository& repository, const std::vector<std::string>& paths) {
  std::vector<std::string> secrets = repository.classes().tracked_secrets();
  std::erase_if(secrets, [&](const std::string& secret) {
    const auto selects = [&](const std::string& path) { return path == "." || is_within(secret, path); };
    return !paths.empty() && std::ranges::none_of(paths, selects);
  });
  return secrets;
}

}  // namespace

Result<Changes> read_diff(const Repository& repository, const DiffRequest& request) {
  Invocation invocation = TRY(listing_changes(repository, "diff", request));
  const auto lock = TRY(workspace::PatchLock::shared(repository.workspace()));
  invocation.excluded = secrets_among(repository, invocation.paths);
  std::future<Result<Output>> untracked;
  if (request.include_untracked && (request.unstaged || !request.staged)) {
    untracked = std::async(std::launch::async, [&] {
      return repository.run(
          {.arguments = {"ls-files", "-z", "--others", "--exclude-standard"}, .paths = invocation.paths});
    });
  }
  Changes changes = TRY(read_tracked_changes(repository, invocation, request));
  if (const size_t count = invocation.excluded.size(); count > 0) {
    changes.warnings.push_back(fmt::format("Left out: {} is a secret file{}",
                                           excerpt(invocation.excluded.front()),
                                           count == 1 ? "" : fmt::format(", and so are {} more", count - 1)));
  }
  if (untracked.valid() && !changes.cut) {
    const Output names = TRY(untracked.get());
    changes.cut = names.cut;
    append_untracked(repository, names.text, request.bytes_needed(), changes);
  }
  return keep_page(std::move(changes), request);
}

}  // namespace cordon::git
