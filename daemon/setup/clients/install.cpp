#include "setup/clients/install.h"

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>

#include "base/path.h"
#include "base/text.h"
#include "policy/fields.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {
namespace {

/// A hook with these words in it is Cordon's, even if it has been edited.
constexpr std::string_view hook_words = " env context --hook ";

const ConfigFormat& format_of(const Entry& entry) {
  return entry.keys.front() == "mcp_servers" ? toml_format : json_format;
}

Result<Entry> server_entry(const EditSession& session, const Target& target) {
  for (const std::string& path : {target.program, target.workspace}) {
    if (!is_utf8(path))
      return fail(Code::unsupported_encoding, "{} is not UTF-8, so no configuration can name it.", path);
    if (path.contains('$') && target.client.name != "codex")
      return fail(Code::unsupported_encoding, "{} would take the $ in {} for a variable. Rename that folder.",
                  target.client.title, path);
  }
  boost::json::object value;
  if (target.client.is_typed) value["type"] = "stdio";
  value["command"] = target.program;
  boost::json::array& words = value["args"].emplace_array();
  words.emplace_back("--stdio");
  if (!target.workspace.empty()) words.insert(words.end(), {"--workspace", target.workspace});
  Entry entry{TRY(target.client.servers.resolve(target.scope, session.user)),
              {std::string(target.client.servers_key), "cordon"}};
  entry.value = std::move(value);
  return entry;
}

Result<Entry> hook_entry(const EditSession& session, const Target& target) {
  const HookStyle style = target.client.hook_style;
  std::string line =
      fmt::format("{}{}{}", policy::shell_quote(target.program), hook_words, target.client.name);
  if (!target.workspace.empty()) line += " --workspace " + policy::shell_quote(target.workspace);
  boost::json::object command;
  if (style != HookStyle::cursor) command["type"] = "command";
  command["command"] = line;
  Entry entry{TRY(target.client.hooks.resolve(target.scope, session.user)),
              {"hooks", style == HookStyle::cursor ? "sessionStart" : "SessionStart"},
              true};
  (style == HookStyle::grouped ? entry.value.emplace_object()["hooks"].emplace_array().emplace_back(nullptr)
                               : entry.value) = std::move(command);
  return entry;
}

/// What a client's file has now where an entry belongs.
struct Existing {
  /// The path of keys to it, or to where it would go.
  std::vector<std::string> keys;
  std::optional<boost::json::value> value;
  /// It is one command in a group that has others. `value` is then a group with it alone.
  bool shares_group = false;
};

bool is_our_hook(const boost::json::value& hook) {
  return boost::json::serialize(hook).contains(hook_words);
}

Result<Existing> find_existing(const Document& document, const Entry& entry) {
  const auto find = [&](Keys keys) {
    return document.about(format_of(entry).find(document.text.utf8, keys));
  };
  Existing existing{entry.keys};
  if (!entry.is_hook) return Existing{entry.keys, TRY(find(entry.keys))};
  existing.keys.emplace_back(list_end);
  TRY(find(existing.keys));
  const std::optional<boost::json::value> list = TRY(find(entry.keys));
  for (size_t i = 0; list && i < list->as_array().size() && existing.value != entry.value; ++i) {
    if (!is_our_hook(list->at(i))) continue;
    existing = {entry.keys};
    existing.keys.push_back(std::to_string(i));
    boost::json::error_code error;
    const boost::json::value* group = list->at(i).find_pointer("/hooks", error);
    const boost::json::array* commands = group != nullptr ? group->if_array() : nullptr;
    existing.shares_group = entry.value.as_object().contains("hooks") && commands != nullptr &&
                            commands->size() > 1 && std::ranges::any_of(*commands, is_our_hook);
    if (!existing.shares_group) {
      existing.value.emplace(list->at(i));
      continue;
    }
    const auto* ours = std::ranges::find_if(*commands, is_our_hook);
    existing.keys.insert(existing.keys.end(), {"hooks", std::to_string(ours - commands->begin())});
    existing.value.emplace().emplace_object()["hooks"].emplace_array().push_back(*ours);
  }
  return existing;
}

std::unexpected<Error> refuse_edited(const Entry& entry, bool is_recorded, std::string_view remedy) {
  return fail(Code::patch_conflict, "Nothing was changed. In {}, {} {}. --replace-edited {} it.", entry.file,
              entry.is_hook ? "the hook that runs `cordon env context`" : join(entry.keys, "."),
              is_recorded ? "has been edited since Cordon wrote it" : "is not what Cordon would write",
              remedy);
}

std::vector<Entry>::iterator find_entry(Installation& installation, const Entry& like) {
  return std::ranges::find_if(installation.entries, [&](const Entry& entry) {
    return entry.file == like.file && entry.keys == like.keys;
  });
}

/// Gives whether the file changes.
Result<bool> place_entry(EditSession& session, const Target& target, Installation& installation,
                         Entry wanted) {
  const ConfigFormat& format = format_of(wanted);
  const Document document = TRY(session.read(wanted.file));
  const auto recorded = find_entry(installation, wanted);
  const bool is_recorded = recorded != installation.entries.end();
  const Existing existing = TRY(find_existing(document, wanted));
  const bool changes = existing.value != wanted.value;
  if (changes && existing.value && !(is_recorded && existing.value == recorded->value)) {
    if (!session.options.replace_edited) return refuse_edited(wanted, is_recorded, "overwrites");
    TRY(session.back_up(wanted.file));
  }
  if (!target.client.reads_comments && needs_lenient_json(document.text.utf8))
    session.warnings.push_back(fmt::format("{} cannot read {} while it has comments or trailing commas.",
                                           target.client.title, wanted.file));

  std::string text = document.text.utf8;
  while (wanted.found_keys < wanted.keys.size() &&
         TRY(format.find(text, Keys(wanted.keys).first(wanted.found_keys + 1))))
    ++wanted.found_keys;
  if (changes) {
    const std::array version{std::string("version")};
    if (wanted.is_hook && target.client.hook_style == HookStyle::cursor && !TRY(format.find(text, version)))
      text = TRY(format.set(text, version, 1));
    text = TRY(document.about(format.set(
        text, existing.keys, existing.shares_group ? wanted.value.at("hooks").at(0) : wanted.value)));
    const auto trace = installation.traces.contains(wanted.file)
                           ? std::optional(installation.traces[wanted.file])
                           : std::nullopt;
    installation.traces[wanted.file] =
        TRY(session.write(document, text, trace, target.scope.empty() ? 0600 : 0666));
  }
  if (is_recorded) {
    recorded->value = std::move(wanted.value);
  } else {
    installation.entries.push_back(std::move(wanted));
  }
  return changes;
}

/// Whether a file holds no more than Cordon needed around its entries.
bool is_bare(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text.empty() || text == "{}" || text == R"({"version":1})";
}

/// Takes the entry out of the text, with what was made only to hold it.
Result<> erase_entry(EditSession& session, const Document& document, const Entry& entry, Keys keys,
                     bool created) {
  const ConfigFormat& format = format_of(entry);
  std::string text = TRY(format.erase(document.text.utf8, keys));
  for (keys = keys.first(keys.size() - 1); keys.size() > entry.found_keys;
       keys = keys.first(keys.size() - 1)) {
    const std::optional<boost::json::value> holder = TRY(format.find(text, keys));
    if (holder != boost::json::value(boost::json::object()) &&
        holder != boost::json::value(boost::json::array()))
      break;
    text = TRY(format.erase(text, keys));
  }
  return session.withdraw(document, text, created && is_bare(text));
}

std::vector<Installation>::iterator find_installation(Record& record, const Target& target) {
  auto found = std::ranges::find_if(record.installations, [&](const Installation& each) {
    return each.client == target.client.name && each.workspace == target.scope;
  });
  if (found != record.installations.end()) return found;
  return record.installations.insert(found, {std::string(target.client.name), target.scope});
}

std::string describe_target(const Target& target) {
  return fmt::format("{}, for {}", target.client.title,
                     target.scope.empty() ? "all your projects" : target.scope);
}

}  // namespace

Result<std::string> install(EditSession& session, const Target& target, bool hooks) {
  Installation& installation = *find_installation(session.record, target);
  Entry server = TRY(server_entry(session, target));
  bool changed = TRY(place_entry(session, target, installation, std::move(server)));
  hooks = hooks || std::ranges::any_of(installation.entries, &Entry::is_hook);
  if (hooks) {
    Entry hook = TRY(hook_entry(session, target));
    changed |= TRY(place_entry(session, target, installation, std::move(hook)));
  }
  if (!changed) return fmt::format("Cordon is already installed in {}.", describe_target(target));
  return fmt::format(
      "Installed Cordon in {}.\n{}{}\nCordon confines only its own tools, so turn off the client's built-in "
      "shell and editing tools.",
      describe_target(target), target.scope.empty() ? "Start it anew to connect." : target.client.next_step,
      hooks ? target.client.hook_step : "");
}

Result<std::string> uninstall(EditSession& session, const Target& target) {
  const auto found = find_installation(session.record, target);
  Installation installation = std::move(*found);
  session.record.installations.erase(found);
  const size_t recorded = installation.entries.size();
  // Entries that are not on record count too: they may have come with a clone, or the record may be lost.
  for (Result<Entry> usual : {server_entry(session, target), hook_entry(session, target)}) {
    if (!usual || find_entry(installation, *usual) != installation.entries.end()) continue;
    usual->found_keys = usual->keys.size();
    installation.entries.push_back(std::move(*usual));
  }

  std::set<std::string> restored;
  for (const auto& [file, trace] : installation.traces) {
    if (auto document = session.read(file); document && TRY(session.restore(*document, trace)))
      restored.insert(file);
  }
  bool changed = !restored.empty();
  for (size_t i = 0; i < installation.entries.size(); ++i) {
    const Entry& entry = installation.entries[i];
    // The file may have been moved since, and a symlink left in its place.
    const std::string path =
        TRY(target.scope.empty() ? resolve_links(entry.file)
                                 : resolve_links_in(target.scope, relative_to(entry.file, target.scope)));
    const Result<Document> document = session.read(path);
    const Result<Existing> existing =
        document ? find_existing(*document, entry) : std::unexpected(document.error());
    if (!existing && (i < recorded || !entry.is_hook)) return std::unexpected(existing.error());
    if (!existing || !existing->value) continue;
    if (existing->value != entry.value) {
      // The file has been restored, so this is the user's own entry from before the install.
      if (restored.contains(entry.file)) continue;
      if (!session.options.replace_edited) return refuse_edited(entry, i < recorded, "removes");
      TRY(session.back_up(path));
    }
    TRY(erase_entry(session, *document, entry, existing->keys, installation.traces[entry.file].created));
    changed = true;
  }
  const bool has_users = std::ranges::any_of(session.record.installations, [&](const Installation& each) {
    return each.client == target.client.name && each.workspace.empty();
  });
  return fmt::format("{} {}.{}", changed ? "Removed Cordon from" : "Cordon is not installed in",
                     describe_target(target),
                     has_users ? "\nIt is installed for all your projects. --user removes that." : "");
}

}  // namespace cordon::setup
