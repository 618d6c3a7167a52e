#include "setup/clients/switching.h"

#include <algorithm>

#include "base/text.h"
#include "setup/clients/switches.h"

namespace cordon::setup {
namespace {

using Found = std::optional<boost::json::value>;

Result<Found> find_setting(const ClientFiles& files, const Document& document, Keys keys) {
  return document.about(files.target.client.format->find(document.text.utf8, keys));
}

Change change_for(const Switch& wanted, const std::string& file) {
  Change change{.file = file, .keys = wanted.keys, .is_item = wanted.kind == Switch::Kind::item};
  change.value = wanted.value;
  return change;
}

bool is_same_setting(const Change& one, const Change& other) {
  return one.file == other.file && one.keys == other.keys && (!one.is_item || one.value == other.value);
}

Result<bool> set_switch(const ClientFiles& files, const std::string& file, const Switch& wanted) {
  const ConfigFormat& format = *files.target.client.format;
  const Document document = TRY(files.session.read(file));
  const Found current = TRY(find_setting(files, document, wanted.keys));
  if (wanted.holds(current)) return false;

  Change change = change_for(wanted, file);
  change.found_keys = TRY(count_found_keys(format, document.text.utf8, wanted.keys));
  std::vector<std::string> keys = wanted.keys;
  if (change.is_item) {
    keys.emplace_back(list_end);
  } else {
    change.value = wanted.applied_to(current);
    if (current) change.previous = *current;
  }
  TRY(files.write(document, TRY(document.about(format.set(document.text.utf8, keys, change.value)))));

  std::vector<Change>& changes = files.installation.changes;
  const auto earlier =
      std::ranges::find_if(changes, [&](const Change& each) { return is_same_setting(each, change); });
  if (earlier == changes.end()) {
    changes.push_back(std::move(change));
  } else {
    // The user has changed it since. Their value is the one to go back to, unless it is only Cordon's list
    // edited.
    if (wanted.kind != Switch::Kind::allowlist) earlier->previous = std::move(change.previous);
    earlier->value = std::move(change.value);
  }
  return true;
}

/// The index of an item, if `list` is a list that has it.
std::optional<size_t> index_in(const boost::json::value& list, const boost::json::value& item) {
  for (size_t i = list.is_array() ? list.get_array().size() : 0; i-- > 0;) {
    if (list.at(i) == item) return i;
  }
  return std::nullopt;
}

Result<bool> reset_switch(const ClientFiles& files, const Change& change) {
  const ConfigFormat& format = *files.target.client.format;
  const Document document = TRY(files.session.read(TRY(files.locate(change.file))));
  // The file must be readable, but the user may have put something else where the keys led.
  TRY(find_setting(files, document, Keys(change.keys).first(1)));
  const Found current = find_setting(files, document, change.keys).value_or(std::nullopt);
  if (!current || *current == change.previous) return false;
  std::vector<std::string> keys = change.keys;
  if (change.is_item) {
    const std::optional<size_t> index = index_in(*current, change.value);
    if (!index) return false;
    keys.push_back(std::to_string(*index));
  } else if (*current != change.value) {
    // An allowlist that still names Cordon must go even if it was edited, or the client's tools would stay
    // off.
    const boost::json::array* list = change.value.if_array();
    if (list == nullptr || list->empty() || !index_in(*current, list->front())) return false;
    TRY(files.session.back_up(document.path));
  }
  if (change.previous.is_null()) {
    TRY(files.erase(document, format, keys, change.found_keys));
  } else {
    TRY(files.write(document, TRY(document.about(format.set(document.text.utf8, keys, change.previous)))));
  }
  return true;
}

/// Goes backwards, so that the change which made a list or a table is the one that finds it empty.
Result<bool> reset_all_but(const ClientFiles& files, const std::vector<Change>& kept) {
  std::vector<Change>& changes = files.installation.changes;
  bool changed = false;
  for (size_t i = changes.size(); i-- > 0;) {
    if (std::ranges::any_of(kept, [&](const Change& each) { return is_same_setting(each, changes[i]); }))
      continue;
    changed |= TRY(reset_switch(files, changes[i]));
    changes.erase(changes.begin() + static_cast<ptrdiff_t>(i));
  }
  return changed;
}

}  // namespace

Result<bool> set_switches(const ClientFiles& files) {
  const Target& target = files.target;
  std::vector<Switch> wanted = switches_of(target.client, target.scope.empty());
  if (wanted.empty()) return false;
  if (target.keeps_client_tools) std::erase_if(wanted, [](const Switch& each) { return !each.tool.empty(); });
  const std::string file = TRY(target.client.settings.resolve(target.scope, files.session.user));
  std::vector<Change> kept;
  kept.reserve(wanted.size());
  for (const Switch& each : wanted) kept.push_back(change_for(each, file));
  bool changed = TRY(reset_all_but(files, kept));
  for (const Switch& each : wanted) changed |= TRY(set_switch(files, file, each));
  return changed;
}

Result<bool> reset_switches(const ClientFiles& files) {
  return reset_all_but(files, {});
}

void adopt_switches(const ClientFiles& files) {
  const Target& target = files.target;
  const std::vector<Switch> all = switches_of(target.client, target.scope.empty());
  if (all.empty()) return;
  const Result<std::string> file = target.client.settings.resolve(target.scope, files.session.user);
  const Result<Document> document = file ? files.session.read(*file) : std::unexpected(file.error());
  if (!document) return;
  const auto is_set = [&](const Switch& each) {
    const Result<Found> current = find_setting(files, *document, each.keys);
    return current && each.holds(*current);
  };
  const bool is_closed = std::ranges::all_of(all, is_set);
  for (const Switch& each : all) {
    if (is_closed || (each.tool.empty() && is_set(each)))
      files.installation.changes.push_back(change_for(each, *file));
  }
}

}  // namespace cordon::setup
