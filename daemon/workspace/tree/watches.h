// inotify, as TreeState and the history use it: to learn which paths are worth another look.

#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "base/fd.h"
#include "workspace/tree/wakeup.h"

namespace cordon::tree {

/// Whether only this kernel changes the filesystem of an open file, so that events and stamps are prompt.
bool reports_every_change(int file);

/// Watches on some folders. One thread uses it at a time, except that several may call add() at once.
class Watches {
 public:
  /// Without a `limit` it takes at most an eighth of the user's watches, since editors need theirs. Without
  /// `reports_writes` it reports names that come and go, but no change to a file's bytes or mode.
  Watches(std::optional<size_t> limit, bool reports_writes, Wakeup* wakeup = nullptr)
      : limit_(limit), reports_writes_(reports_writes), wakeup_(wakeup) {}

  /// Gives the watch's number. Nothing where the folder's changes will not be reported: the watches have run
  /// out, or its filesystem can change without this kernel knowing.
  std::optional<int> add(int folder, const std::string& path);
  void remove(int watch, const std::string& path);
  void clear();

  enum class Event {
    /// Something other than a folder came, went or was written.
    file,
    /// A folder came or went.
    folder,
    /// A folder's mode, owner or times changed.
    folder_attributes,
  };
  using Report = std::function<void(std::string path, Event event)>;
  /// Reports every event so far. False if some were lost.
  bool drain(const Report& report);

 private:
  std::optional<size_t> limit_;
  bool reports_writes_;
  /// If any, it is woken by each event.
  Wakeup* wakeup_;
  std::mutex adding_;
  Fd inotify_;
  /// By watch. One folder has several paths under a bind mount, and for a moment when it moves.
  std::multimap<int, std::string> paths_;
};

}  // namespace cordon::tree
