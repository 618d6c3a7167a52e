#include "git/show.h"

#include "base/text.h"
#include "git/revision.h"

namespace cordon::git {
namespace {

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
  if (blob.text.contains('\0')) {
    return fail(Code::binary_file, "{} is binary or UTF-16 in {}.", excerpt(path), excerpt(name.revision));
  }
  return Changes{.text = std::move(blob.text), .cut = blob.cut};
}

}  // namespace

Result<Changes> read_revision(const Repository& repository, const ShowRequest& request) {
  const RevisionAndPath name = split_revision(request.rev);
  Changes changes =
      TRY(name.path ? read_stored_path(repository, name, request) : read_commit(repository, request));
  return keep_page(std::move(changes), request);
}

}  // namespace cordon::git
