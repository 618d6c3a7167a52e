#include "setup/clients/install.h"

#include <algorithm>
#include <array>

#include <boost/json/serialize.hpp>

#include "base/path.h"
#include "base/text.h"
#include "policy/fields.h"
#include "setup/clients/client_files.h"
#include "setup/clients/inspect.h"
#include "setup/clients/server_entry.h"
#include "setup/clients/switching.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {
namespace {

const ConfigFormat& format_of(const Target& target, const Entry& entry) {
  return entry.is_hook ? json_format : *target.client.format;
}

Result<Entry> hook_entry(const EditSession& session, const Target& target) {
  const HookStyle style = target.client.hook_style;
  if (style == HookStyle::none)
    return fail(Code::invalid_argument, "{} has no start-up hook, so leave out --hooks.",
                target.client.title);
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

Result<Existing> find_existing(const Target& target, const Document& document, const Entry& entry) {
  const auto find = [&](Keys keys) {
    return document.about(format_of(target, entry).find(document.text.utf8, keys));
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
Result<bool> place_entry(const ClientFiles& files, Entry wanted) {
  EditSession& session = files.session;
  const Target& target = files.target;
  Installation& installation = files.installation;
  const ConfigFormat& format = format_of(target, wanted);
  const Document document = TRY(session.read(wanted.file));
  const auto recorded = find_entry(installation, wanted);
  const bool is_recorded = recorded != installation.entries.end();
  const Existing existing = TRY(find_existing(target, document, wanted));
  if (existing.value) keep_added_variables(wanted.value, *existing.value);
  const bool changes = existing.value != wanted.value;
  if (changes && existing.value && !is_same_entry(*existing.value, wanted.value) &&
      !(is_recorded && is_same_entry(*existing.value, recorded->value))) {
    if (!session.options.replace_edited) return refuse_edited(wanted, is_recorded, "overwrites");
    TRY(session.back_up(wanted.file));
  }

  std::string text = document.text.utf8;
  wanted.found_keys = TRY(count_found_keys(format, text, wanted.keys));
  if (changes) {
    const std::array version{std::string("version")};
    if (wanted.is_hook && target.client.hook_style == HookStyle::cursor && !TRY(format.find(text, version)))
      text = TRY(format.set(text, version, 1));
    text = TRY(document.about(format.set(
        text, existing.keys, existing.shares_group ? wanted.value.at("hooks").at(0) : wanted.value)));
    TRY(files.write(document, text));
  }
  if (is_recorded) {
    recorded->value = std::move(wanted.value);
  } else {
    installation.entries.push_back(std::move(wanted));
  }
  return changes;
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

/// An entry that is in place but not on record came with a clone, or its record was lost. The settings that
/// go with it are then Cordon's too.
Result<> adopt_unrecorded(const ClientFiles& files, const Entry& server) {
  if (!files.installation.entries.empty()) return {};
  const Existing existing = TRY(find_existing(files.target, TRY(files.session.read(server.file)), server));
  if (existing.value && is_same_entry(*existing.value, server.value)) adopt_switches(files);
  return {};
}

/// Says how far Cordon is now the only way to run a command or reach a file.
Installed describe_closing(const Target& target, const ClientState& state, std::string summary) {
  const Client& client = target.client;
  Installed done{std::move(summary), state.off, state.open};
  const auto say = [&](std::string_view line) { done.summary.append(line.empty() ? "" : "\n").append(line); };
  if (!state.off.empty()) say(fmt::format("Turned off in {}: {}.", client.title, join(state.off, ", ")));
  if (!state.open.empty()) say(fmt::format("Stays open, outside the sandbox: {}.", join(state.open, ", ")));
  if (!client.stays_open.empty()) say(fmt::format("Cordon cannot turn those off in {}.", client.title));
  if (!target.keeps_client_tools) say(client.closing_note);
  if (client.stays_open.empty()) say("Cordon's tools are approved, so only Cordon asks you.");
  if (state.open.empty()) say("Cordon does not confine the client's hooks, plugins or other MCP servers.");
  return done;
}

}  // namespace

Result<Installed> install(EditSession& session, const Target& target, bool hooks) {
  const Client& client = target.client;
  const ClientFiles files{session, target, *find_installation(session.record, target)};
  Entry server = TRY(server_entry(target, session.user));
  TRY(adopt_unrecorded(files, server));
  bool changed = TRY(set_switches(files));
  changed |= TRY(place_entry(files, std::move(server)));
  hooks = hooks || std::ranges::any_of(files.installation.entries, &Entry::is_hook);
  if (hooks) {
    Entry hook = TRY(hook_entry(session, target));
    changed |= TRY(place_entry(files, std::move(hook)));
  }

  const ClientState state = inspect(
      client, {.workspace = target.scope, .user = session.user},
      [&](const std::string& path) -> Result<std::string> { return TRY(session.read(path)).text.utf8; });
  session.warnings.insert(session.warnings.end(), state.problems.begin(), state.problems.end());
  if (!target.scope.empty() && target.program.contains('/')) {
    session.warnings.push_back(
        fmt::format("The entry names {}, since PATH does not lead to it. Before you commit the entry, put "
                    "`cordon` on PATH "
                    "and install again.",
                    target.program));
  }
  Installed done = describe_closing(
      target, state,
      fmt::format("{} {}.", changed ? "Installed Cordon in" : "Cordon is already installed in",
                  describe_target(target)));
  if (changed) {
    done.summary +=
        fmt::format("\n{}{}", target.scope.empty() ? "Start it anew to connect." : client.next_step,
                    hooks ? client.hook_step : "");
  }
  return done;
}

Result<std::string> uninstall(EditSession& session, const Target& target) {
  const auto found = find_installation(session.record, target);
  Installation installation = std::move(*found);
  session.record.installations.erase(found);
  const ClientFiles files{session, target, installation};
  const size_t recorded = installation.entries.size();
  const Result<Entry> server = server_entry(target, session.user);
  if (server) TRY(adopt_unrecorded(files, *server));
  // Entries that are not on record count too: they may have come with a clone, or the record may be lost.
  for (Result<Entry> usual : {server, hook_entry(session, target)}) {
    if (!usual || find_entry(installation, *usual) != installation.entries.end()) continue;
    usual->found_keys = usual->keys.size();
    installation.entries.push_back(std::move(*usual));
  }

  std::set<std::string> restored;
  for (const auto& [file, trace] : installation.traces) {
    if (auto document = session.read(file); document && TRY(session.restore(*document, trace)))
      restored.insert(file);
  }
  std::string settings;
  if (!installation.changes.empty()) {
    settings = recorded > 0 ? "\nThe settings that Cordon changed are back."
                            : fmt::format(
                                  "\nIt was installed in another checkout, so Cordon removed its settings "
                                  "without knowing what they "
                                  "replaced. If you had your own, `git log -p {}` shows them.",
                                  target.client.settings.project);
  }
  bool changed = TRY(reset_switches(files)) || !restored.empty();
  for (size_t i = 0; i < installation.entries.size(); ++i) {
    const Entry& entry = installation.entries[i];
    const std::string path = TRY(files.locate(entry.file));
    const Result<Document> document = session.read(path);
    const Result<Existing> existing =
        document ? find_existing(target, *document, entry) : std::unexpected(document.error());
    if (!existing && (i < recorded || !entry.is_hook)) return std::unexpected(existing.error());
    if (!existing || !existing->value) continue;
    if (!is_same_entry(*existing->value, entry.value)) {
      // The file has been restored, so this is the user's own entry from before the install.
      if (restored.contains(entry.file)) continue;
      if (!session.options.replace_edited) return refuse_edited(entry, i < recorded, "removes");
      TRY(session.back_up(path));
    }
    TRY(files.erase(*document, format_of(target, entry), existing->keys, entry.found_keys));
    changed = true;
  }
  const bool has_users = std::ranges::any_of(session.record.installations, [&](const Installation& each) {
    return each.client == target.client.name && each.workspace.empty();
  });
  return fmt::format("{} {}.{}{}", changed ? "Removed Cordon from" : "Cordon is not installed in",
                     describe_target(target), settings,
                     has_users ? "\nIt is installed for all your projects. --user removes that." : "");
}

}  // namespace cordon::setup
