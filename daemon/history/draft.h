// The tree as an undo wants it, path by path, and the change set that gets there.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "history/commit/disk.h"
#include "history/commit/record.h"
#include "history/commit/refusal.h"

namespace cordon::history {

/// It holds references to contents and no bytes, so an undo may be larger than memory.
class DraftTree {
 public:
  struct Place {
    Found found;
    /// What is there, and what is to be.
    std::optional<Version> current;
    std::optional<Version> wanted;
  };

  /// A file that is to be replaced is first copied to the store, unless it is larger than `max_kept_bytes`.
  /// It is taken to have `origin` unless the history knows better.
  DraftTree(const Disk& disk, Contents& contents, uint64_t max_kept_bytes, Origin origin)
      : disk_(disk), contents_(contents), max_kept_bytes_(max_kept_bytes), origin_(origin) {}

  /// Reads the path on first use. A file that has the content of one side of `likely` needs no copy.
  Result<Place*> open(const PathChange& likely);
  std::map<std::string, Place>& places() { return places_; }

  /// For a forced undo: gives up whatever is in the way of a wanted file, if the store can keep it.
  Result<> make_way();

  /// Adds the folders that wanted paths need, and keeps those that would not be empty. Fills in the record's
  /// change set and versions, unless there is a conflict.
  Result<> finish(Record& record, std::vector<Conflict>& conflicts);

  /// After finish(): the outermost folders that were to go, and are not empty.
  std::vector<std::string> occupied;

 private:
  Result<Version> version_of_file(const Found& found, const Fd& file, const PathChange& likely);
  Result<> open_all_in(const std::string& path);
  Result<> add_parents(const std::string& path, std::vector<Conflict>& conflicts);
  Result<> keep_if_occupied(const std::string& path, Place& place, std::vector<Conflict>& conflicts);
  std::string work_folder_of(std::string_view path) const;
  bool is_in_replaced_folder(std::string_view path) const;
  void add_folder(const std::string& path, const Place& place, ChangeSet& change_set) const;
  void add_file(const std::string& path, const Place& place, ChangeSet& change_set) const;

  const Disk& disk_;
  Contents& contents_;
  uint64_t max_kept_bytes_;
  Origin origin_;
  std::map<std::string, Place> places_;
};

}  // namespace cordon::history
