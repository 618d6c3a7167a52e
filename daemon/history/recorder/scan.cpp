#include "history/recorder/scan.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "base/path.h"
#include "base/shortage.h"
#include "history/recorder/ledger.h"
#include "history/store/paths.h"

namespace cordon::history {
namespace {

/// A write through a mapping can leave the stamp alone. A larger file is not read again just for an event.
constexpr uint64_t max_reread_bytes = 16 * mib;

/// What a folder has from those above it.
struct Above {
  bool is_rebuildable = false;
  /// It was not followed until now, so what is in it is no news.
  bool is_silent = false;
};

/// One folder while it is being compared.
struct Visit {
  std::string path;
  Fd folder;
  Above inside;
  /// What its subfolders have from it has changed.
  bool has_turned = false;
  /// By name. An empty one has gone.
  std::map<std::string, std::optional<Known>> updates;
  std::map<std::string, Ledger::Unread> unread;
};

void update(Visit& visit, Known now) {
  std::optional<Known>& known = visit.updates[now.name];
  known = std::move(now);
}

const Known* find_name(const Listing& listing, const std::string& name) {
  const auto found = std::ranges::lower_bound(listing.names, name, {}, &Known::name);
  return found != listing.names.end() && found->name == name ? &*found : nullptr;
}

class Scan {
 public:
  Scan(const workspace::Workspace& workspace, Store& store, const Totals& totals, bool is_first,
       Lookout& lookout, const Attribution& attribution, std::stop_token stop)
      : store_(store),
        lookout_(lookout),
        disk_(workspace.root().fd(), outer_git_of(workspace)),
        capturer_(workspace, disk_, store, totals),
        ledger_(workspace, store, capturer_, attribution, is_first),
        is_first_(is_first),
        stop_(std::move(stop)) {}

  Result<Scanned> run(const Dirty& given) {
    dirty_ = TRY(within_baseline(given));
    // A folder comes before those in it, and may take them along.
    for (const std::string& top : lookout_.tops()) {
      if (dirty_.contains(top)) TRY(visit(top, dirty_.at(top), std::nullopt));
    }
    for (const auto& [folder, suspects] : dirty_) {
      if (!visited_.contains(folder)) TRY(visit(folder, suspects, std::nullopt));
    }
    TRY(ledger_.flush());
    return Scanned{std::move(ledger_.unchecked), saw_hard_link_};
  }

 private:
  /// A folder that the baseline lacks is met through the nearest one that it has.
  Result<Dirty> within_baseline(const Dirty& given) {
    Dirty dirty;
    for (const auto& [folder, suspects] : given) {
      std::string known = folder;
      std::string name;
      // A folder that the lookout has entered is read whole, which finds out the same.
      while (!suspects.all && std::ranges::count(lookout_.tops(), known) == 0 &&
             !TRY(store_.has_listing(known))) {
        name = base_name(known);
        known = std::string(parent_path(known));
      }
      Suspects& merged = dirty[known];
      if (!name.empty()) merged.names.insert(name);
      if (name.empty()) merged.names.insert(suspects.names.begin(), suspects.names.end());
      merged.all |= suspects.all;
    }
    return dirty;
  }

  /// `above` is empty where the scan starts at this folder. Gives whether the folder is left out.
  Result<bool> visit(const std::string& path, const Suspects& suspects, std::optional<Above> above) {
    if (stop_.stop_requested()) return fail(Code::internal_error, "the daemon is ending");
    if (dirty_.contains(path)) visited_.insert(path);
    const bool wants_all = suspects.all || std::ranges::any_of(suspects.names, tree::is_rebuildable_mark);
    const std::optional<Listing> stored =
        TRY(stored_listing(path, wants_all ? nullptr : &suspects.names, above));
    const bool is_top = std::ranges::count(lookout_.tops(), path) > 0;
    // Another process has seen it go.
    if (!stored && !above && !is_top) return false;
    const Listing none;
    const Listing& known = stored ? *stored : none;
    if (!above) above = Above{known.is_in_rebuildable, !stored};

    // Through ".", which takes the right to search the folder as well as the right to read it.
    Visit visit{path, disk_.open(path + "/.", O_RDONLY | O_DIRECTORY)};
    struct stat status{};
    if (!visit.folder || ::fstat(visit.folder.get(), &status) != 0)
      return pass_over(path, stored.has_value());
    lookout_.enter(path, visit.folder.get(), status.st_ino);

    const bool is_whole = wants_all || !stored;
    std::vector<std::string> names(suspects.names.begin(), suspects.names.end());
    bool is_rebuildable = known.is_rebuildable;
    if (is_whole) {
      names = TRY(list_names(visit.folder.get()));
      is_rebuildable =
          above->is_rebuildable ||
          (git_folder_of(path).empty() &&
           lookout_.rebuildable().judge(path, std::ranges::any_of(names, tree::is_rebuildable_mark)));
      if (is_rebuildable) names.clear();
      std::ranges::transform(known.names, std::back_inserter(names), &Known::name);
      // Git's objects come first, so that the files which they hold need no copy.
      std::ranges::sort(names, {}, [](const std::string& name) {
        return std::pair(name != ".git", std::string_view(name));
      });
      names.erase(std::ranges::unique(names).begin(), names.end());
    }
    visit.has_turned = is_rebuildable != known.is_rebuildable;
    visit.inside = {is_rebuildable, above->is_silent || (visit.has_turned && !is_rebuildable)};
    for (const std::string& name : names)
      TRY(compare(visit, name, find_name(known, name), suspects.names.contains(name)));

    const bool has_changed = !stored || visit.has_turned || !visit.updates.empty() ||
                             known.is_in_rebuildable != above->is_rebuildable;
    const bool is_left_out =
        has_changed ? TRY(store_listing(visit, known, above->is_rebuildable)) : known.is_left_out();
    if (is_left_out) lookout_.stop_watching(path);
    return is_left_out;
  }

  /// With the pages that hold `names`, if that will do. Each page also says what holds for the whole folder.
  Result<std::optional<Listing>> stored_listing(const std::string& path, const std::set<std::string>* names,
                                                const std::optional<Above>& above) {
    if (is_first_) return std::nullopt;
    if (names == nullptr || names->empty() || above) return store_.listing(path);
    auto part = TRY(store_.listing(path, *names->begin(), *names->rbegin()));
    if (part && part->is_rebuildable) return store_.listing(path);
    return part;
  }

  /// For a folder that did not open. All that is known of it stays, and it is tried again at each look.
  Result<bool> pass_over(const std::string& path, bool is_stored) {
    if (is_shortage(errno) || errno == ENOMEM || path == ".")
      return fail_errno("cannot list {}", path == "." ? "the workspace" : excerpt(path));
    struct stat status{};
    ::fstat(disk_.open(path, O_PATH).get(), &status);
    lookout_.enter(path, -1, status.st_ino);
    // As for a rebuildable one, what is found in it later is no news.
    if (!is_stored) TRY(ledger_.add_folder(path, Listing{.is_rebuildable = true}));
    return false;
  }

  Result<bool> store_listing(Visit& visit, const Listing& known, bool is_in_rebuildable) {
    Listing listing{.is_rebuildable = visit.inside.is_rebuildable,
                    .is_in_rebuildable = is_in_rebuildable,
                    .start = known.start,
                    .end = known.end};
    std::vector<Ledger::Unread> unread;
    auto old = known.names.begin();
    listing.names.reserve(known.names.size() + visit.updates.size());
    for (auto& [name, now] : visit.updates) {
      for (; old != known.names.end() && old->name <= name; ++old) {
        if (old->name != name) listing.names.push_back(*old);
      }
      if (auto file = visit.unread.extract(name))
        unread.push_back({listing.names.size(), std::move(file.mapped().was), file.mapped().is_silent});
      if (now) listing.names.push_back(std::move(*now));
    }
    listing.names.insert(listing.names.end(), old, known.names.end());
    const bool is_left_out = listing.is_left_out();
    TRY(ledger_.add_folder(visit.path, std::move(listing), std::move(unread)));
    return is_left_out;
  }

  Result<> compare(Visit& visit, const std::string& name, const Known* was, bool was_named) {
    if (was == nullptr && visit.inside.is_rebuildable) return {};
    const std::string path = join_path(visit.path, name);
    struct stat status{};
    const bool exists = ::fstatat(visit.folder.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0;
    if (!exists && errno != ENOENT)
      return errno == ENOMEM ? fail_errno("cannot inspect {}", excerpt(path)) : Result<>();
    const bool is_covered =
        exists && path.size() < PATH_MAX - 2 &&
        (S_ISDIR(status.st_mode) ||
         ((S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) && git_part_of(path) != GitPart::transient));
    if (!is_covered && was == nullptr) return {};

    const size_t changes_before = changes_;
    const bool loses_folder =
        was != nullptr && was->version.is_folder() && !(is_covered && S_ISDIR(status.st_mode));
    const bool was_left_out = loses_folder && TRY(drop_folder(path));
    if (!is_covered) {
      ledger_.add(path, was, nullptr, was_left_out, changes_++ == changes_before);
      visit.updates[name] = std::nullopt;
      return {};
    }
    Known now = known_from(name, status);
    // Only a new name can have come into view.
    const bool is_silent = visit.inside.is_silent && was == nullptr;
    if (now.version.is_folder()) return compare_folder(visit, path, was, std::move(now), is_silent);
    if (now.version.is_link()) return compare_link(visit, path, was, std::move(now), is_silent);
    saw_hard_link_ |= was_named && was != nullptr && status.st_nlink > 1 && git_folder_of(path).empty();
    return compare_file(visit, path, was, std::move(now), is_silent, was_named);
  }

  Result<> compare_folder(Visit& visit, const std::string& path, const Known* was, Known now,
                          bool is_silent) {
    const bool is_new = was == nullptr || !was->version.is_folder();
    const size_t changes_before = changes_;
    bool is_left_out = false;
    if (is_new || visit.has_turned || !lookout_.knows(path, now.inode)) {
      lookout_.forget(path);
      const auto named = dirty_.find(path);
      const Suspects everything{true, named != dirty_.end() ? named->second.names : std::set<std::string>()};
      is_left_out = TRY(this->visit(path, everything, visit.inside));
    }
    if (!is_new && was->version.mode == now.version.mode) return {};
    ledger_.add(path, was, &now, is_silent || (is_left_out && was == nullptr), changes_ == changes_before);
    if (!is_left_out) ++changes_;
    update(visit, std::move(now));
    return {};
  }

  Result<> compare_link(Visit& visit, const std::string& path, const Known* was, Known now, bool is_silent) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = ::readlinkat(visit.folder.get(), now.name.c_str(), target.data(), target.size());
    if (size < 0) return {};
    now.version.content = {Content::Place::inline_text, target.substr(0, size), static_cast<uint64_t>(size)};
    if (was != nullptr && was->version.is_link() && was->version.content == now.version.content) return {};
    ledger_.add(path, was, &now, is_silent);
    ++changes_;
    update(visit, std::move(now));
    return {};
  }

  Result<> compare_file(Visit& visit, const std::string& path, const Known* was, Known now, bool is_silent,
                        bool was_named) {
    const uint64_t size = now.version.content.size;
    if (was != nullptr && was->version.mode == now.version.mode && was->version.content.size == size) {
      const Content& content = was->version.content;
      // Git touches its objects, and so does holding them.
      if (content.place == Content::Place::git_file) return {};
      const bool has_stamp =
          was->inode == now.inode && was->changed_ns == now.changed_ns && now.changed_ns != 0;
      if (has_stamp &&
          (content.is_kept() ? !was_named || size > max_reread_bytes : !capturer_.has_room_for(size)))
        return {};
    }
    ++changes_;
    if (!immutable_name_of(path).empty() && TRY(capturer_.hold(visit.folder.get(), path, now))) {
      ledger_.add(path, was, &now, is_silent);
    } else {
      visit.unread[now.name] = {0, was != nullptr ? std::optional(*was) : std::nullopt, is_silent};
    }
    update(visit, std::move(now));
    return {};
  }

  /// Records that all in a folder has gone. Gives whether it was left out.
  Result<bool> drop_folder(const std::string& path) {
    lookout_.forget(path);
    if (dirty_.contains(path)) visited_.insert(path);
    const Listing listing = TRY(store_.listing(path)).value_or(Listing());
    for (const Known& known : listing.names) {
      const std::string inner = join_path(path, known.name);
      const size_t changes_before = changes_;
      const bool was_left_out = known.version.is_folder() && TRY(drop_folder(inner));
      ledger_.add(inner, &known, nullptr, was_left_out, changes_ == changes_before);
      if (!was_left_out) ++changes_;
    }
    TRY(ledger_.add_folder(path, std::nullopt));
    return listing.is_left_out();
  }

  Store& store_;
  Lookout& lookout_;
  const Disk disk_;
  Capturer capturer_;
  Ledger ledger_;
  /// There is nothing to look up.
  const bool is_first_;
  const std::stop_token stop_;
  Dirty dirty_;
  /// Those of `dirty_` that are done.
  std::set<std::string> visited_;
  /// Grows with each change, which tells whether a folder had any.
  size_t changes_ = 0;
  bool saw_hard_link_ = false;
};

}  // namespace

Result<Scanned> scan(const workspace::Workspace& workspace, Store& store, Lookout& lookout,
                     const Attribution& attribution, const Dirty& dirty, const std::stop_token& stop) {
  const bool is_first = !TRY(store.has_listings());
  const Totals totals = TRY(store.totals());
  Result<Scanned> scanned = Scan(workspace, store, totals, is_first, lookout, attribution, stop).run(dirty);
  lookout.rebuildable().end_round();
  return scanned;
}

}  // namespace cordon::history
