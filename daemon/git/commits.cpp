#include "git/commits.h"

#include <algorithm>

#include "base/encoding.h"
#include "base/text.h"

namespace cordon::git {
namespace {

std::optional<Commit> take_commit(std::string_view& text) {
  Commit commit;
  for (std::string* field : {&commit.hash, &commit.short_hash, &commit.author_name, &commit.author_email,
                             &commit.author_date, &commit.subject}) {
    const auto value = take_until(text, '\0');
    if (!value) return std::nullopt;
    *field = shorten_field(*value);
  }
  return commit;
}

Result<Changes> read_commit(const Repository& repository, const ShowRequest& request) {
  const std::string commit = TRY(parse_commit(request.rev));
  Invocation invocation = TRY(listing_changes(repository, "show", request));
  // Without --sparse git says nothing of a commit that leaves the paths alone.
  invocation.arguments.insert(invocation.arguments.end(),
                              {"--sparse", "--diff-merges=first-parent",
                               "--format=commit %H%nAuthor: %aN <%aE>%nDate:   %aI%n%n%w(0,4,4)%B", commit});
  auto changes = request.include_diff ? read_patch(repository, std::move(invocation), request, true)
                                      : read_summary(repository, std::move(invocation));
  if (changes || trim(request.rev) != "HEAD" || !repository.has_no_commit()) return changes;
  return Changes{.warnings = {"The branch has no commit yet."}};
}

struct TreeEntry {
  std::string_view type;
  std::string_view object;
  std::string_view path;
};

/// Follows git-ls-tree(1), "Output Format".
std::optional<TreeEntry> take_tree_entry(std::string_view& text) {
  auto record = take_until(text, '\0');
  const auto fields = split(record ? take_until(*record, '\t').value_or("") : "", ' ');
  if (fields.size() != 3) return std::nullopt;
  return TreeEntry{fields[1], fields[2], *record};
}

Result<Changes> read_stored_folder(const Repository& repository, const std::string& commit,
                                   const std::string& path) {
  const Output listing = TRY(repository.run({.arguments = {"ls-tree", "-z", commit}, .paths = {path + "/"}}));
  Changes names{.cut = listing.cut};
  std::string_view text = listing.text;
  while (const auto entry = take_tree_entry(text)) {
    names.text += quote_name(entry->path) + (entry->type == "blob" ? "\n" : "/\n");
  }
  return names;
}

/// Git never sees REV:PATH as one word, in which it would also find ranges, suffixes and object names.
Result<Changes> read_stored_path(const Repository& repository, const RevisionAndPath& name,
                                 const ShowRequest& request) {
  if (name.revision.empty()) {
    return fail(Code::invalid_argument, "\"{}\" needs a commit before the colon, as in HEAD:README.md.",
                excerpt(request.rev));
  }
  const std::string commit = TRY(parse_commit(name.revision));
  const std::string path = TRY(repository.resolve(*name.path));
  if (path == ".") return read_stored_folder(repository, commit, path);
  const Output found = TRY(repository.run({.arguments = {"ls-tree", "-z", commit}, .paths = {path}}));
  std::string_view text = found.text;
  const auto entry = take_tree_entry(text);
  if (!entry) return fail(Code::not_found, "{} has no {}.", excerpt(name.revision), excerpt(path));
  if (entry->type == "tree") return read_stored_folder(repository, commit, path);
  if (entry->type != "blob") return Changes{.text = fmt::format("Subproject commit {}\n", entry->object)};

  Output blob = TRY(repository.run(
      {.arguments = {"cat-file", "blob", std::string(entry->object)}, .max_output = request.bytes_needed()}));
  if (is_binary(blob.text)) {
    return fail(Code::binary_file, "{} is binary or UTF-16 in {}.", excerpt(path), excerpt(name.revision));
  }
  return Changes{.text = std::move(blob.text), .cut = blob.cut};
}

}  // namespace

RevisionAndPath split_revision(std::string_view text) {
  size_t depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '{') ++depth;
    if (text[at] == '}' && depth > 0) --depth;
    if (text[at] == ':' && depth == 0) return {text.substr(0, at), text.substr(at + 1)};
  }
  return {text};
}

Result<std::string> parse_range(std::string_view text) {
  constexpr size_t max_length = 1024;
  const auto is_control = [](unsigned char c) { return c < 0x20 || c == 0x7F; };
  text = trim(text);
  if (text.empty() || text.size() > max_length || text.starts_with('-') ||
      std::ranges::any_of(text, is_control) || split_revision(text).path) {
    return fail(Code::invalid_argument,
                "\"{}\" is not a revision. Name a commit, a branch or a tag, such as HEAD~1 or main.",
                excerpt(text));
  }
  return std::string(text);
}

Result<std::string> parse_commit(std::string_view text) {
  const std::string revision = TRY(parse_range(text));
  if (revision.contains("..") || revision.starts_with('^')) {
    return fail(Code::invalid_argument, "\"{}\" is a range, and one commit is needed. git_log takes ranges.",
                excerpt(revision));
  }
  return revision + "^{commit}";
}

std::string shorten_field(std::string_view field) {
  constexpr size_t limit = 1000;
  return std::string(utf8_prefix(field, limit)) + (field.size() > limit ? "..." : "");
}

Result<Log> read_log(const Repository& repository, const LogRequest& request) {
  const std::string range = TRY(parse_range(request.ref));
  Invocation invocation{.arguments = {"log", "-z", "--format=%H%x00%h%x00%aN%x00%aE%x00%aI%x00%s",
                                      fmt::format("--max-count={}", request.max_count + 1),
                                      fmt::format("--skip={}", request.skip), range}};
  invocation.paths = TRY(repository.select({&request.path, 1}));
  const auto output = repository.run(invocation);
  if (!output && range == "HEAD" && repository.has_no_commit()) return Log();
  if (!output) return std::unexpected(output.error());

  Log log;
  std::string_view text = output->text;
  while (std::ssize(log.commits) < request.max_count) {
    auto commit = take_commit(text);
    if (!commit) break;
    log.commits.push_back(std::move(*commit));
  }
  log.more = output->cut || !text.empty();
  if (log.more && log.commits.empty()) {
    return fail(Code::output_too_large,
                "The next commit's subject is longer than {} MiB. Pass it with `skip`.",
                max_git_output / mib);
  }
  return log;
}

Result<Changes> read_revision(const Repository& repository, const ShowRequest& request) {
  const RevisionAndPath name = split_revision(request.rev);
  Changes changes =
      TRY(name.path ? read_stored_path(repository, name, request) : read_commit(repository, request));
  return keep_page(std::move(changes), request);
}

}  // namespace cordon::git
