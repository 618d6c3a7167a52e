#include "setup/edit/record.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include <boost/describe/class.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {

BOOST_DESCRIBE_STRUCT(Trace, (), (created, sha256, start, length, replaced))
BOOST_DESCRIBE_STRUCT(Entry, (), (file, keys, is_hook, value, found_keys))
BOOST_DESCRIBE_STRUCT(Change, (), (file, keys, is_item, value, previous, found_keys))
BOOST_DESCRIBE_STRUCT(Installation, (), (client, workspace, entries, traces, changes))
BOOST_DESCRIBE_STRUCT(Rule, (), (id, text, workspace))
BOOST_DESCRIBE_STRUCT(Skill, (), (name, description, digest, workspace))
BOOST_DESCRIBE_STRUCT(Registration, (), (is_private))
BOOST_DESCRIBE_STRUCT(Wishes, (), (workspaces, rules, skills))
BOOST_DESCRIBE_STRUCT(Revision, (), (number, time, summary, before))
BOOST_DESCRIBE_STRUCT(Section, (), (written, trace, found_markers))
BOOST_DESCRIBE_STRUCT(Copy, (), (digest, files, is_left))
BOOST_DESCRIBE_STRUCT(Record, (),
                      (installations, wishes, last_revision, revisions, guidance, sections, copies,
                       private_files, folders, identities))

namespace {

constexpr int64_t record_version = 2;

/// A folder's inode number and time of birth, which a rename keeps. Empty where the file system has no time
/// of birth, since inode numbers are reused.
std::string identity_of(const std::string& folder) {
  struct statx status{};
  if (::statx(AT_FDCWD, folder.c_str(), 0, STATX_INO | STATX_BTIME, &status) != 0 ||
      (status.stx_mask & STATX_BTIME) == 0)
    return "";
  return fmt::format("{}:{}.{}", status.stx_ino, status.stx_btime.tv_sec, status.stx_btime.tv_nsec);
}

std::set<std::string> workspaces_in(const Record& record) {
  std::set<std::string> workspaces;
  for (const auto& [workspace, registration] : record.wishes.workspaces) workspaces.insert(workspace);
  for (const Installation& each : record.installations) workspaces.insert(each.workspace);
  workspaces.erase("");
  return workspaces;
}

/// Rewrites the paths in a record after a workspace has moved.
struct Move {
  std::string from;
  std::string to;

  void follow(std::string& path) const {
    if (!path.empty() && is_within(path, from)) path.replace(0, from.size(), to);
  }

  template <class ByPath>
  void follow_keys(ByPath& paths) const {
    for (ByPath old = std::exchange(paths, {}); !old.empty();) {
      auto node = old.extract(old.begin());
      if constexpr (requires { node.key(); })
        follow(node.key());
      else
        follow(node.value());
      paths.insert(std::move(node));
    }
  }

  void follow(Wishes& wishes) const {
    follow_keys(wishes.workspaces);
    for (Rule& rule : wishes.rules) follow(rule.workspace);
    for (Skill& skill : wishes.skills) follow(skill.workspace);
  }

  /// An entry's value stays as the client's file has it, so that `install` sees it as unedited.
  void follow(Record& record) const {
    for (Installation& installation : record.installations) {
      follow(installation.workspace);
      for (Entry& entry : installation.entries) follow(entry.file);
      for (Change& change : installation.changes) follow(change.file);
      follow_keys(installation.traces);
    }
    follow(record.wishes);
    for (Revision& revision : record.revisions) follow(revision.before);
    follow_keys(record.guidance);
    follow_keys(record.sections);
    follow_keys(record.copies);
    follow_keys(record.folders);
    follow_keys(record.identities);
  }
};

}  // namespace

std::string stored_form(const Record& record) {
  boost::json::object stored{{"version", record_version}};
  stored["record"] = boost::json::value_from(record);
  return pretty_json(stored);
}

Result<Record> read_record(std::string_view text) {
  try {
    // A path need not be UTF-8.
    boost::json::value stored = boost::json::parse(text, {}, {.allow_invalid_utf8 = true});
    const int64_t version = stored.at("version").as_int64();
    if (version > record_version) {
      return fail(Code::internal_error,
                  "has format version {}, and this Cordon reads up to {}. Upgrade Cordon.", version,
                  record_version);
    }
    if (version == 1) {
      for (boost::json::value& each : stored.at("record").at("installations").as_array())
        each.as_object()["changes"].emplace_array();
    }
    return boost::json::value_to<Record>(stored.at("record"));
  } catch (const std::exception&) {
    return fail(Code::internal_error,
                "is damaged. Restore it, or move it away to start anew. What Cordon wrote before then counts "
                "as edited.");
  }
}

std::optional<std::string> trace_back(const Trace& trace, std::string_view bytes) {
  const std::optional<std::string> replaced = from_base64(trace.replaced);
  if (!replaced || trace.start > bytes.size() || sha256_hex(bytes) != trace.sha256) return std::nullopt;
  return std::string(bytes).replace(trace.start, trace.length, *replaced);
}

Trace trace_on(const std::optional<Trace>& earlier, const std::optional<std::string>& before,
               std::string_view after) {
  const bool created = !before || (earlier && earlier->created);
  const std::optional<std::string> found =
      earlier && before ? trace_back(*earlier, *before) : before.value_or("");
  if (!found) return {.created = created};
  std::string_view old = *found;
  const auto start = static_cast<size_t>(std::ranges::mismatch(old, after).in1 - old.begin());
  std::string_view fresh = after.substr(start);
  for (old.remove_prefix(start); !old.empty() && fresh.ends_with(old.back()); old.remove_suffix(1))
    fresh.remove_suffix(1);
  return {created, sha256_hex(after), start, fresh.size(), to_base64(old)};
}

bool is_gone(const std::string& workspace) {
  const Result<std::string> real = real_path(workspace + "/");
  return real ? *real != workspace
              : real.error().system_error == ENOENT || real.error().system_error == ENOTDIR;
}

void note_identities(Record& record) {
  const std::set<std::string> workspaces = workspaces_in(record);
  std::erase_if(record.identities, [&](const auto& each) { return !workspaces.contains(each.first); });
  for (const std::string& workspace : workspaces) {
    if (!is_gone(workspace)) record.identities[workspace] = identity_of(workspace);
  }
}

void follow_move(Record& record, const std::string& folder) {
  for (std::string path = folder; path.size() > 1 && !record.identities.contains(path);
       path = std::string(parent_path(path))) {
    const std::string identity = identity_of(path);
    const auto known = std::ranges::find_if(
        record.identities, [&](const auto& each) { return each.second == identity && is_gone(each.first); });
    if (!identity.empty() && known != record.identities.end()) return Move{known->first, path}.follow(record);
  }
}

}  // namespace cordon::setup
