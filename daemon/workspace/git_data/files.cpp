#include "workspace/git_data/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <utility>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::git_data {
namespace {

/// Git's own limit for a `.git` file.
constexpr size_t max_git_pointer_bytes = mib;

bool means_missing(int number) {
  return number == ENOENT || number == ENOTDIR;
}

/// Git strips some characters from the end of the whole file, and then uses the rest as a C string.
std::string_view line_of(std::string_view text, std::string_view stripped) {
  text = text.substr(0, text.find_last_not_of(stripped) + 1);
  return text.substr(0, text.find('\0'));
}

}  // namespace

Lookup<std::string> read_file(const std::string& path, Symlinks symlinks, size_t limit) {
  if (symlinks == Symlinks::refuse)
    return read_opened_file(sandbox::open_without_symlinks(path, O_RDONLY | O_NONBLOCK | O_NOCTTY), limit);
  auto bytes = read_file_at(AT_FDCWD, path, limit);
  if (!bytes && means_missing(bytes.error().system_error)) return std::nullopt;
  return TRY(std::move(bytes));
}

Lookup<std::string> read_opened_file(const Fd& file, size_t limit) {
  if (!file && means_missing(errno)) return std::nullopt;
  if (!file && errno == ELOOP) return fail(Code::symlink_escape, "it is reached through a symlink");
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return fail_errno("cannot open it");
  if (!S_ISREG(status.st_mode)) return fail(Code::not_a_file, "it is not a regular file");
  if (std::cmp_greater(status.st_size, limit))
    return fail(Code::output_too_large, "it is larger than {} bytes", limit);
  return TRY(read_all(file.get(), limit));
}

std::string path_from(std::string_view folder, std::string_view path) {
  return path.starts_with('/') ? std::string(path) : join_path(folder, path);
}

std::optional<std::string_view> parse_git_pointer(std::string_view text) {
  constexpr std::string_view prefix = "gitdir: ";
  if (!text.starts_with(prefix) || text.find_last_not_of("\r\n") < prefix.size()) return std::nullopt;
  return line_of(text.substr(prefix.size()), "\r\n");
}

Lookup<std::string> read_git_pointer(const std::string& top, Symlinks symlinks) {
  const auto text = TRY(read_file(top + "/.git", symlinks, max_git_pointer_bytes));
  if (!text) return std::nullopt;
  const auto path = parse_git_pointer(*text);
  if (!path) return fail(Code::git_error, "{}/.git is not of the form \"gitdir: PATH\"", top);
  return path_from(top, *path);
}

std::string_view parse_common_pointer(std::string_view text) {
  return line_of(text, "\r\n");
}

Lookup<std::string> read_common_pointer(const std::string& git_dir, Symlinks symlinks) {
  const auto text = TRY(read_file(git_dir + "/commondir", symlinks));
  if (!text) return std::nullopt;
  return path_from(git_dir, parse_common_pointer(*text));
}

Lookup<std::string> read_back_pointer(const std::string& git_dir) {
  const std::string text = TRY(read_file(git_dir + "/gitdir", Symlinks::follow)).value_or("");
  // Unlike the other two pointers, this one also loses spaces and tabs at its end.
  const std::string_view path = line_of(text, " \t\r\n");
  if (path.empty()) return std::nullopt;
  return path_from(git_dir, path);
}

std::optional<std::string_view> parse_head(std::string_view text) {
  constexpr std::string_view prefix = "ref: ";
  constexpr size_t sha1_digits = 40;
  if (text.starts_with("ref: refs/")) return line_of(text.substr(prefix.size()), " \t\r\n");
  if (text.size() >= sha1_digits && text.find_first_not_of("0123456789abcdef") >= sha1_digits) return "";
  return std::nullopt;
}

Lookup<std::string> read_head_commit(const std::string& git_dir, const std::string& common_dir) {
  std::optional<std::string> text = TRY(read_file(git_dir + "/HEAD", Symlinks::refuse));
  const std::string ref(text ? parse_head(*text).value_or("") : "");
  if (!ref.empty())
    text = TRY(read_file(join_path(common_dir, normalize_path("/" + ref).substr(1)), Symlinks::refuse));
  if (!ref.empty() && !text) {
    const std::string packed = TRY(read_file(common_dir + "/packed-refs", Symlinks::refuse)).value_or("");
    const size_t end = packed.find(fmt::format(" {}\n", ref));
    if (const size_t start = packed.rfind('\n', end) + 1; end != std::string::npos)
      text = packed.substr(start, end - start);
  }
  return text && parse_head(*text) == "" ? std::optional(std::string(trim(*text))) : std::nullopt;
}

Lookup<std::string> read_branch(const std::string& git_dir) {
  constexpr std::string_view prefix = "refs/heads/";
  const std::string text = TRY(read_file(git_dir + "/HEAD", Symlinks::refuse, 4 * kib)).value_or("");
  const std::string_view ref = parse_head(text).value_or("");
  // With a reftable, the file holds only this placeholder.
  if (!ref.starts_with(prefix) || ref == "refs/heads/.invalid") return std::nullopt;
  return std::string(ref.substr(prefix.size()));
}

}  // namespace cordon::git_data
