// record.json: the clients in which Cordon is installed, the user's rules and skills, and what Cordon wrote
// into which file, so that it can tell its own text from the user's and take it out again.
//
// Paths are absolute and free of symlinks. The members' names are those of the stored format.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"

namespace cordon::setup {

/// A reverse diff: it turns a file as Cordon left it back into the bytes that Cordon first found.
struct Trace {
  /// There was no file.
  bool created = false;
  /// Of the file as Cordon left it. Empty once someone else has changed it.
  std::string sha256;
  /// The range of bytes that Cordon changed, and in base64 what was there before.
  uint64_t start = 0;
  uint64_t length = 0;
  std::string replaced;
};

/// A value that Cordon put in a client's configuration.
struct Entry {
  std::string file;
  /// The path of keys to the value, or with `is_hook` to the list that has it.
  std::vector<std::string> keys;
  bool is_hook = false;
  boost::json::value value;
  /// How many of those keys the file had before. An uninstall removes the others if it leaves them empty.
  uint64_t found_keys = 0;
};

/// One of a client's own settings that Cordon changed. What was already as Cordon wants it has no record.
struct Change {
  std::string file;
  /// The path of keys to the value, or with `is_item` to the list that Cordon added it to.
  std::vector<std::string> keys;
  bool is_item = false;
  boost::json::value value;
  /// What it replaced, or null.
  boost::json::value previous;
  /// As for an Entry.
  uint64_t found_keys = 0;
};

struct Installation {
  std::string client;
  /// Empty for the user's own configuration.
  std::string workspace;
  std::vector<Entry> entries;
  std::map<std::string, Trace> traces;
  /// In the order in which they were made.
  std::vector<Change> changes;
};

struct Rule {
  /// The revision that added it.
  int64_t id = 0;
  std::string text;
  /// Empty for every workspace.
  std::string workspace;
};

struct Skill {
  std::string name;
  std::string description;
  /// Names the folder in which Cordon keeps its files.
  std::string digest;
  /// Empty for every workspace.
  std::string workspace;
};

struct Registration {
  /// No file in the workspace is changed. Its agents get the guidance through MCP or a hook.
  bool is_private = false;
};

/// What the user has asked for. All that is published follows from it and from the installations.
struct Wishes {
  std::map<std::string, Registration> workspaces;
  std::vector<Rule> rules;
  std::vector<Skill> skills;
};

struct Revision {
  int64_t number = 0;
  int64_t time = 0;
  std::string summary;
  Wishes before;
};

/// Cordon's section of one instruction file.
struct Section {
  /// The hashes of the latest bodies that Cordon wrote, since Git can bring an old one back.
  std::vector<std::string> written;
  /// Nothing while the file has no section of Cordon's.
  std::optional<Trace> trace;
  /// The user had put the markers there.
  bool found_markers = false;
};

/// A skill's folder that Cordon filled.
struct Copy {
  /// That of the skill which was copied.
  std::string digest;
  /// Paths from the folder, and their hashes.
  std::map<std::string, std::string> files;
  /// Its skill is gone, and it stays because it was edited.
  bool is_left = false;
};

struct Record {
  std::vector<Installation> installations;
  Wishes wishes;
  /// An undo does not lower it, so no number is used twice.
  int64_t last_revision = 0;
  /// Those that can be undone, oldest first.
  std::vector<Revision> revisions;

  // What is published. `guidance` is the text for each workspace, and the others are by path.
  std::map<std::string, std::string> guidance;
  std::map<std::string, Section> sections;
  std::map<std::string, Copy> copies;
  std::set<std::string> private_files;
  /// The folders that Cordon made. It removes each once it has emptied it.
  std::set<std::string> folders;
  /// Each workspace's inode number and time of birth, by which it is recognised after a move.
  std::map<std::string, std::string> identities;
};

std::string stored_form(const Record& record);
/// An error is a clause to put after the file's name.
Result<Record> read_record(std::string_view text);

/// The bytes that Cordon found, if `bytes` are those that it left.
std::optional<std::string> trace_back(const Trace& trace, std::string_view bytes);
/// The trace after a change from `before`, which is nothing for a new file.
Trace trace_on(const std::optional<Trace>& earlier, const std::optional<std::string>& before,
               std::string_view after);

/// Whether a workspace is no longer at this path.
bool is_gone(const std::string& workspace);
/// Brings `record.identities` up to date.
void note_identities(Record& record);
/// If `folder` or one above it is a workspace that was renamed or moved within its file system, gives the
/// record its new path.
void follow_move(Record& record, const std::string& folder);

}  // namespace cordon::setup
