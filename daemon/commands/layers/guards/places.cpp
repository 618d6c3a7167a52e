#include "commands/layers/guards/places.h"

#include <algorithm>
#include <ranges>
#include <tuple>
#include <utility>

#include "base/path.h"
#include "policy/path_classes.h"

namespace cordon::guards {
namespace {

using quarantine::Subject;
using tree::Class;
using tree::Stamp;

constexpr std::chrono::seconds longest_save{1};

using Identity = std::tuple<uint64_t, uint64_t, int64_t>;

Identity identity_of(const Place& place) {
  return {place.inode, place.parent, place.birth_ns};
}

/// The place itself, and each symlink on the way, which could be pointed elsewhere.
template <class Take>
void for_each_step(const tree::Rule& rule, Take take) {
  take(rule.place.path);
  for (const std::string& step : rule.place.way) {
    if (tree::type_at(step) == tree::Type::symlink) take(step);
  }
}

}  // namespace

std::string Places::place_of(const std::string& path, Class kind) const {
  if (kind != Class::protected_file || !is_within(path, workspace_.path())) return path;
  const std::string_view place = policy::protected_place(relative_to(path, workspace_.path()));
  return place.empty() ? path : join_path(workspace_.path(), place);
}

std::map<std::string, Place> Places::find(const tree::Classes& classes) const {
  const std::string repository = workspace_.git_or_default().common_dir;
  std::map<std::string, Place> found;
  for (const tree::Rule& rule : classes.rules()) {
    if (!is_mounted(rule) || rule.kind == Class::sealed) continue;
    const Class kind = rule.kind == Class::client_folder ? Class::protected_file : rule.kind;
    for_each_step(rule, [&](const std::string& step) {
      const std::string path = place_of(step, kind);
      if (path == workspace_.path() || !(is_within(path, workspace_.path()) || is_within(path, repository)))
        return;
      if (const auto known = found.find(path); known != found.end()) {
        // No permission opens a hook.
        if (kind == Class::git_program) known->second.kind = kind;
        return;
      }
      struct stat status{};
      if (::lstat(path.c_str(), &status) != 0) return;
      const auto type = S_ISDIR(status.st_mode)   ? tree::Type::folder
                        : S_ISLNK(status.st_mode) ? tree::Type::symlink
                                                  : tree::Type::file;
      found[path] = {kind, type, status.st_ino, Stamp::at(std::string(parent_path(path))).inode,
                     quarantine::birth_of(path)};
    });
  }
  return found;
}

/// Each is a place of its own for as long as its folder is not settled, since a command may hold that open.
void Places::add_files_put_back(const tree::Classes& classes, std::map<std::string, Place>& found) const {
  const tree::Provenance provenance(workspace_.user());
  constexpr auto put_back = tree::Provenance::Fact::put_back;
  for (const tree::Rule& rule : classes.rules()) {
    if (rule.kind != Class::protected_file || rule.place.type != tree::Type::file || !is_mounted(rule))
      continue;
    const std::string& path = rule.place.path;
    const auto around = found.find(place_of(path, rule.kind));
    if (around == found.end() || is_settled(around->second)) continue;
    const auto old = places_.find(path);
    const bool was_place = old != places_.end() && old->second.since == 0;
    if (!was_place && !provenance.knows_any(put_back, path)) continue;
    const Place place{.inode = Stamp::at(path).inode,
                      .parent = Stamp::at(std::string(parent_path(path))).inode,
                      .birth_ns = quarantine::birth_of(path)};
    const auto bytes = git_data::read_file(path, git_data::Symlinks::refuse).value_or(std::nullopt);
    if (was_place ? old->second.parent == place.parent
                  : bytes && provenance.has_just_noted(put_back, path, *bytes))
      found[path] = place;
  }
}

void Places::note_departures(const std::map<std::string, Place>& found) {
  for (const auto& [path, old] : places_) {
    if (const auto now = found.find(path); now != found.end() && identity_of(now->second) == identity_of(old))
      continue;
    if (is_settled(old) && old.birth_ns != 0 && Stamp::at(std::string(parent_path(path))).inode != old.parent)
      departed_.push_back(old);
  }
}

void Places::update(const tree::Classes& classes, uint64_t next_command) {
  std::map<std::string, Place> found = find(classes);
  // A later command has no guard on what has departed, and could change it and move it back.
  if (std::exchange(next_command_, next_command) != next_command) departed_.clear();
  std::map<Identity, uint64_t> since_by_identity;
  for (const auto& [path, old] : places_) since_by_identity[identity_of(old)] = old.since;
  for (const Place& old : departed_) since_by_identity[identity_of(old)] = old.since;
  for (auto& [path, place] : found) {
    const auto old = places_.find(path);
    const auto same = since_by_identity.find(identity_of(place));
    if (old != places_.end() && old->second.parent == place.parent && is_settled(old->second)) {
      place.since = old->second.since;
    } else {
      place.since = same != since_by_identity.end() ? same->second : next_command;
    }
  }
  add_files_put_back(classes, found);
  note_departures(found);
  const auto now = std::chrono::steady_clock::now();
  for (auto& [path, old] : places_) {
    // It may be back already, and the rules are from a moment before.
    if (found.contains(path) || !is_settled(old) || old.kind == Class::git_data) continue;
    if (!old.missing_since) old.missing_since = now;
    if (now - *old.missing_since < longest_save &&
        Stamp::at(std::string(parent_path(path))).inode == old.parent)
      found.emplace(path, old);
  }
  places_ = std::move(found);
  add_subjects(classes);
  is_sight_current_ = false;
}

void Places::add_subjects(const tree::Classes& classes) {
  subjects_.clear();
  for (const tree::Entry& entry : *classes.snapshot().entries) {
    const auto add = [&](Subject::Kind kind) {
      const std::string path = join_path(workspace_.path(), entry.path);
      const bool is_head = kind == Subject::Kind::head;
      subjects_.push_back({kind, path, entry.stamp.inode, is_head ? std::string(parent_path(path)) : path});
    };
    if (entry.type == tree::Type::sealed) {
      add(Subject::Kind::closed_folder);
    } else if (tree::is_repository(workspace_, entry)) {
      add(Subject::Kind::dot_git);
    } else if (policy::is_head(base_name(entry.path))) {
      add(Subject::Kind::head);
    }
  }
  for (const tree::Rule& rule : classes.rules()) {
    const bool is_protected = rule.kind == Class::protected_file;
    if (rule.guarding == tree::Guarding::none || (!is_protected && rule.kind != Class::git_program)) continue;
    for_each_step(rule, [&](const std::string& path) {
      // What lies in Git's data is watched with that.
      if (path == workspace_.path() || !is_within(path, workspace_.path()) || path.contains("/.git/")) return;
      if (path.ends_with(quarantine::set_aside_suffix) && tree::type_at(path) == tree::Type::file) return;
      subjects_.push_back({is_protected ? Subject::Kind::protected_file : Subject::Kind::git_program, path,
                           Stamp::at(path).inode, places_.contains(path) ? path : place_of(path, rule.kind)});
    });
  }
}

void Places::settle_up_to(uint64_t command) {
  settled_ = command;
  is_sight_current_ = false;
}

std::shared_ptr<const quarantine::Sight> Places::sight() {
  if (std::exchange(is_sight_current_, true)) return sight_;
  std::set<std::string> settled;
  for (const auto& [path, place] : places_) {
    if (is_settled(place)) settled.insert(settled.end(), path);
  }
  quarantine::Guarded guarded = sight_ && *sight_->guarded == settled
                                    ? sight_->guarded
                                    : std::make_shared<const std::set<std::string>>(std::move(settled));
  sight_ = std::make_shared<const quarantine::Sight>(quarantine::Sight{subjects_, std::move(guarded)});
  return sight_;
}

}  // namespace cordon::guards
