#include "commands/layers/quarantine/held.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "base/clock.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/quarantine/config_edit.h"
#include "workspace/root/remove_tree.h"
#include "workspace/tree/provenance.h"

// A file has these lines: "cordon-held VERSION", what changed and the name aside in base64, and then the item
// that was found and the one that was wanted, each as in a baseline or empty.
namespace cordon::quarantine {
namespace {

constexpr std::string_view held_magic = "cordon-held ";
constexpr int held_version = 1;
constexpr size_t id_length = 12;

std::string encode_change(const HeldChange& change) {
  const Correction& correction = change.correction;
  const auto line = [&](const std::optional<Item>& item) {
    return item ? encode_item(correction.path, *item) : "\n";
  };
  return fmt::format("{}{}\n{}\n{}\n{}{}", held_magic, held_version, to_base64(correction.what),
                     to_base64(change.aside), line(correction.found), line(correction.wanted));
}

Result<HeldChange> read_change(const std::string& file) {
  const std::string text = TRY(read_file_at(AT_FDCWD, file, 64 * mib));
  const std::vector<std::string_view> lines = split(text, '\n');
  if (text.starts_with(held_magic) && parse_integer<int>(lines[0].substr(held_magic.size())) > held_version)
    return fail(Code::internal_error, "{} was written by a newer Cordon. Upgrade this one.", file);
  if (sha256_hex(text) != base_name(file) || lines.size() < 5)
    return fail(Code::internal_error, "{} is damaged. Delete it.", file);
  HeldChange change{.correction = {.what = from_base64(lines[1]).value_or("")},
                    .aside = from_base64(lines[2]).value_or(""),
                    .time_ns = tree::Stamp::at(file).changed_ns};
  for (const auto& [line, item] :
       {std::pair(lines[3], &change.correction.found), std::pair(lines[4], &change.correction.wanted)}) {
    if (auto decoded = decode_item(line)) std::tie(change.correction.path, *item) = std::move(*decoded);
  }
  return change;
}

std::string_view content_of(const std::optional<Item>& item) {
  return item && item->kind != Item::Kind::other ? std::string_view(item->content) : "";
}

bool is_config(const Correction& correction) {
  return correction.found && correction.found->kind == Item::Kind::file &&
         correction.found->role == Item::Role::config;
}

/// Makes what is missing, and follows no symlink.
Result<Fd> open_or_make_folder(std::string_view path) {
  if (Fd folder = sandbox::open_without_symlinks(std::string(path), O_PATH | O_DIRECTORY)) return folder;
  if (errno != ENOENT) return fail_errno("cannot open {}", visible(path));
  const Fd parent = TRY(open_or_make_folder(parent_path(path)));
  const std::string name(base_name(path));
  ::mkdirat(parent.get(), name.c_str(), 0777);
  if (Fd folder = sandbox::open_beneath(parent.get(), name, O_PATH | O_DIRECTORY)) return folder;
  return fail_errno("cannot create {}", visible(path));
}

std::string_view shown_path(std::string_view path, const std::string& workspace) {
  return is_within(path, workspace) ? relative_to(path, workspace) : path;
}

}  // namespace

Result<> Held::keep(const HeldChange& change) const {
  TRY(make_private_folders(folder_));
  const Fd folder(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::string text = encode_change(change);
  return replace_file(folder.get(), sha256_hex(text), text, S_IRUSR | S_IWUSR);
}

void Held::forget(const HeldChange& change) const {
  ::unlink(join_path(folder_, sha256_hex(encode_change(change))).c_str());
}

Result<> Held::take(const Correction& correction) const {
  const std::string name(base_name(correction.path));
  const Fd folder = open_git_folder(std::string(parent_path(correction.path)), S_IRWXU);
  if (!folder) return fail_errno("cannot open its folder");
  // Another daemon's baseline may have what was found, and must not bring it back.
  if (correction.wanted)
    std::ignore = tree::Provenance(workspace_.user())
                      .note(tree::Provenance::Fact::approved, correction.path, correction.wanted->content);

  // It is first made harmless where it is, since a durable copy takes far longer.
  const std::string aside = inert_name(name);
  const bool is_aside =
      correction.found && (!correction.wanted || correction.found->kind == Item::Kind::other);
  if (is_aside && ::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str()) != 0)
    return errno == ENOENT ? Result<>() : fail_errno("cannot rename it");
  const bool stays_aside = is_aside && correction.found->kind == Item::Kind::other;
  const Result<> kept = keep({correction, stays_aside ? aside : ""});
  if (kept && is_aside && !stays_aside) ::unlinkat(folder.get(), aside.c_str(), 0);
  if (!kept && !is_aside) ::renameat(folder.get(), name.c_str(), folder.get(), aside.c_str());

  const Result<> restored =
      correction.wanted ? write_item(folder.get(), name, *correction.wanted) : Result<>();
  // Where the old file cannot be put back, as on a full disk, none is safer than the new one.
  if (!restored) ::unlinkat(folder.get(), name.c_str(), 0);
  if (!kept) return fail(kept.error().code, "{}; it was renamed to {}", kept.error().message, aside);
  return restored;
}

Result<std::vector<HeldItem>> Held::list() const {
  std::vector<HeldChange> changes;
  const Fd folder(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  const std::vector<std::string> names = folder ? TRY(list_names(folder.get())) : std::vector<std::string>();
  for (const std::string& name : names) {
    if (name.ends_with(set_aside_suffix)) continue;
    auto change = read_change(join_path(folder_, name));
    if (change || change.error().system_error != ENOENT) changes.push_back(TRY(std::move(change)));
  }
  std::ranges::sort(
      changes, {}, [](const HeldChange& change) { return std::tie(change.time_ns, change.correction.path); });

  std::vector<HeldItem> items;
  std::map<std::string, size_t> by_folder;
  for (HeldChange& change : changes) {
    const Correction& correction = change.correction;
    const std::string parent(parent_path(correction.path));
    const bool can_share = !correction.wanted && parent != workspace_.path();
    const auto shared = can_share ? by_folder.find(parent) : by_folder.end();
    const auto is_same_file = [&](const HeldChange& other) {
      return other.correction.path == correction.path;
    };
    if (shared == by_folder.end() || std::ranges::any_of(items[shared->second].changes, is_same_file)) {
      if (can_share) by_folder[parent] = items.size();
      items.emplace_back().changes.push_back(std::move(change));
    } else {
      items[shared->second].changes.push_back(std::move(change));
    }
  }
  for (HeldItem& item : items) {
    std::ranges::sort(item.changes, {}, [](const HeldChange& change) { return change.correction.path; });
    Sha256 hash;
    for (const HeldChange& change : item.changes) hash.update(encode_change(change));
    item.id = hash.finish().substr(0, id_length);
  }
  return items;
}

Result<HeldItem> Held::find(std::string_view id) const {
  for (HeldItem& item : TRY(list())) {
    if (item.id == id) return std::move(item);
  }
  return fail(Code::not_found, "Nothing is held under {}.", excerpt(id));
}

Result<> Held::put_back(const HeldChange& change) const {
  const Correction& correction = change.correction;
  const std::string name(base_name(correction.path));
  // The daemon wrote this record, and it could have been taken over.
  if (correction.path != normalize_path(correction.path) || change.aside.contains('/') ||
      !(is_within(correction.path, workspace_.path()) ||
        is_within(correction.path, workspace_.git_or_default().common_dir))) {
    return fail(Code::path_outside_workspace, "{} is outside the workspace.", visible(correction.path));
  }
  const Fd folder = TRY(open_or_make_folder(parent_path(correction.path)));
  std::optional<Item> now;
  if (struct stat status{}; ::fstatat(folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
    now = TRY(read_item(folder.get(), name, status, Item::Role::program));

  const tree::Provenance provenance(workspace_.user());
  std::optional<Item> item = correction.found;
  const std::string_view before = content_of(correction.wanted);
  if (is_config(correction) && now && now->kind == Item::Kind::file) {
    item->content = TRY(merge_config(before, item->content, now->content));
    item->mode = now->mode;
  } else if (now && content_of(now) != before && content_of(now) != content_of(item) &&
             !provenance.knows(tree::Provenance::Fact::put_back, correction.path, now->content)) {
    return fail(Code::patch_conflict, "{} has changed since. Move it away, and answer again.",
                visible(correction.path));
  }
  if (item) TRY(provenance.note(tree::Provenance::Fact::approved, correction.path, item->content));
  if (item && item->role == Item::Role::protected_file && change.aside.empty())
    TRY(provenance.note(tree::Provenance::Fact::put_back, correction.path, item->content));
  if (item && change.aside.empty()) return write_item(folder.get(), name, *item);
  const int failed = item ? ::renameat(folder.get(), change.aside.c_str(), folder.get(), name.c_str())
                          : ::unlinkat(folder.get(), name.c_str(), 0);
  if (failed != 0) return fail_errno("cannot put {} back", visible(correction.path));
  return {};
}

Result<HeldItem> Held::put_back(std::string_view id) const {
  HeldItem item = TRY(find(id));
  for (const HeldChange& change : item.changes) TRY(put_back(change));
  // An earlier version of a protected file must not come back over this one.
  for (const HeldItem& other : TRY(list())) {
    for (const HeldChange& change : other.changes) {
      const auto supersedes = [&](const HeldChange& later) {
        const std::optional<Item>& found = later.correction.found;
        return later.correction.path == change.correction.path && later.time_ns > change.time_ns &&
               change.aside.empty() && found && found->role == Item::Role::protected_file;
      };
      if (std::ranges::any_of(item.changes, supersedes)) forget(change);
    }
  }
  for (const HeldChange& change : item.changes) forget(change);
  return item;
}

Result<HeldItem> Held::discard(std::string_view id) const {
  HeldItem item = TRY(find(id));
  for (const HeldChange& change : item.changes) {
    const Fd folder = sandbox::open_without_symlinks(std::string(parent_path(change.correction.path)),
                                                     O_PATH | O_DIRECTORY);
    if (folder && change.aside.ends_with(set_aside_suffix) && !change.aside.contains('/'))
      TRY(workspace::remove_tree(folder.get(), change.aside));
    forget(change);
  }
  return item;
}

std::string describe(const HeldItem& item, const std::string& workspace) {
  std::string text = fmt::format("{}  held since {}\n", item.id, format_time(item.time()));
  for (const HeldChange& change : item.changes) {
    const Correction& correction = change.correction;
    text +=
        fmt::format("  {}: {}\n", visible(shown_path(correction.path, workspace)), visible(correction.what));
    if (!change.aside.empty()) text += fmt::format("    It is beside that, as {}\n", visible(change.aside));
    const std::string_view found = content_of(correction.found);
    const std::string shown = is_config(correction)
                                  ? describe_config_change(content_of(correction.wanted), found)
                                  : std::string(found);
    for (const std::string_view line : split(shown, '\n')) {
      if (!line.empty()) text += fmt::format("    | {}\n", visible(line));
    }
  }
  return text;
}

commands::Diagnostic report_held(const Correction& correction, const std::string& workspace) {
  const std::string evidence =
      fmt::format("{}: {}", excerpt(shown_path(correction.path, workspace)), correction.what);
  log::warning("Held a change ({}). `cordon permissions list` shows it.", evidence);
  const bool is_protected = correction.found && correction.found->role == Item::Role::protected_file;
  return {
      is_protected ? "PROTECTED_FILE_CREATED" : "GIT_CHANGE_UNDONE", "warning", evidence,
      fmt::format(
          "{}, so Cordon holds this change, and it is not in place. Do not make it again. If it is wanted, "
          "tell the user, who can put it back with `cordon permissions list` and `approve`.{}",
          is_protected ? "Editors or agent clients run what this file says, outside the sandbox"
                       : "It could make the user's own git run a program",
          is_config(correction) ? " For one git call, use `git -c NAME=VALUE`." : "")};
}

}  // namespace cordon::quarantine
