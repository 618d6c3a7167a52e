#include "setup/launch/plan.h"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include <boost/json/parse.hpp>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/system_view.h"
#include "commands/cell/variables.h"
#include "policy/options.h"
#include "sandbox/channel.h"
#include "sandbox/proxy/secrets.h"
#include "setup/launch/cleaning.h"
#include "setup/launch/home.h"
#include "setup/launch/profiles.h"
#include "workspace/root/host_path.h"

namespace cordon::launch {
namespace {

namespace json = boost::json;

/// No client gets their values, whichever of them its key came from.
constexpr std::string_view key_variables =
    "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN CODEX_API_KEY OPENAI_API_KEY "
    "GEMINI_API_KEY "
    "GOOGLE_API_KEY";
/// The skills that several clients share, from the home folder.
constexpr std::string_view shared_skills = ".agents/skills";

std::vector<std::string_view> listed_words(std::string_view list) {
  return list.empty() ? std::vector<std::string_view>() : split(list, ' ');
}

Document imposed_on(const SettingsFile& file) {
  return json::parse(file.imposed).as_object();
}

/// Sets those of `values` that the project's settings have, and which would otherwise overrule the user's.
void overrule(Document& settings, const Document& values) {
  for (const json::key_value_pair& member : values) {
    json::value* own = settings.if_contains(member.key());
    if (own == nullptr || own->is_array()) continue;
    if (own->is_object() && member.value().is_object()) {
      overrule(own->get_object(), member.value().get_object());
    } else {
      *own = member.value();
    }
  }
}

/// It reads the keys, so it runs in a process of its own.
class Planner {
 public:
  Planner(const Profile& profile, const workspace::Workspace& workspace, const settings::Settings& settings,
          int withheld)
      : profile_(profile),
        client_(*setup::find_client(profile.name)),
        workspace_(workspace),
        withheld_(withheld) {
    user_.account = {
        workspace.user().home, cell::host_variables(), {workspace.path(), workspace.cache_folder()}};
    for (const std::string& path : settings.allow_write)
      user_.account.writable.push_back(real_path(path).value_or(path));
    proxy::restore_variables(withheld, user_.account.variables);
    cell::overlay(user_.account.variables, settings.environment.set);
    user_.folder = normalize_path(profile.folder.of_user(workspace.user()));
  }

  Result<Plan> plan() && {
    TRY(find_program());
    for (const SettingsFile& file : profile_.settings) {
      Document settings = TRY(user_.read(source_of(file), format_of(file.name)));
      user_.settings.emplace(file.name, std::move(settings));
      if (const auto real = real_path(source_of(file))) plan_.private_files.push_back(*real);
    }
    choose_variables();
    plan_.folder_variable = profile_.folder.variable;
    plan_.drops_system_git_settings = profile_.drops_system_git_settings;
    plan_.waits_to_be_resumed = profile_.waits_to_be_resumed;
    const std::vector<Login> logins = TRY(profile_.find_logins(user_));
    for (const Login& login : logins) TRY(add_login(login));
    TRY(furnish_home());
    for (const std::string_view path : listed_words(profile_.project_files)) TRY(add_project_file(path));
    return std::move(plan_);
  }

 private:
  std::string source_of(const SettingsFile& file) const {
    return file.elsewhere.user.empty() ? join_path(user_.folder, file.name)
                                       : file.elsewhere.of_user(workspace_.user());
  }

  std::string in_home(std::string_view name) const { return std::string(profile_.folder.user).append(name); }

  Result<> find_program() {
    const std::string search_path = user_.variable("PATH");
    for (const std::string_view folder : split(search_path, ':')) {
      const std::string path = normalize_path(join_path(folder, profile_.program));
      const auto real = real_path(path);
      if (!path.starts_with('/') || !real || ::access(path.c_str(), X_OK) != 0) continue;
      plan_.program = path;
      if (!user_.account.can_be_changed(path)) add_installation(*real);
      return {};
    }
    return fail(Code::not_found, "`{}` is not on PATH. Install {}, or add its folder to PATH.",
                profile_.program, client_.title);
  }

  /// A package needs the packages beside it, and Codex's own build its resources.
  void add_installation(const std::string& real) {
    if (cell::is_system_path(real)) return;
    constexpr std::string_view packages = "/node_modules/";
    const std::string prefix(parent_path(parent_path(real)));
    plan_.installation = {plan_.program};
    if (const size_t at = real.find(packages); at != std::string::npos) {
      plan_.installation.push_back(real.substr(0, at + packages.size() - 1));
    } else if (path_exists(prefix + "/codex-resources")) {
      plan_.installation.push_back(prefix);
    }
  }

  void choose_variables() {
    for (const auto& [name, value] : user_.account.variables) {
      for (const std::string_view start : listed_words(profile_.passed)) {
        if (name.starts_with(start) && !holds_secret(name, value) && !policy::listed(key_variables, name))
          plan_.variables[name] = value;
      }
    }
    for (const std::string_view entry : listed_words(profile_.variables))
      plan_.variables[std::string(entry.substr(0, entry.find('=')))] = entry.substr(entry.find('=') + 1);
  }

  Result<> add_login(const Login& login) {
    const bool is_plain = login.url.starts_with("http://");
    std::string_view rest = login.url;
    rest.remove_prefix(is_plain || rest.starts_with("https://") ? rest.find("//") + 2 : rest.size());
    const size_t slash = std::min(rest.find('/'), rest.size());
    const auto endpoint =
        policy::parse_destination(rest.substr(0, slash), is_plain ? policy::http_port : policy::https_port);
    // It is not quoted, since it may hold a password.
    if (!endpoint || rest.find_first_of("?#* ") != std::string_view::npos) {
      return fail(Code::invalid_argument,
                  "{} must have the form https://HOST[:PORT][/PATH], with no user, password or query.",
                  login.url_variable.empty() ? "The model's base URL" : login.url_variable);
    }
    if (!login.url_variable.empty()) plan_.variables[std::string(login.url_variable)] = login.url;
    impose(login_settings_, login.settings);
    if (!login.key) {
      plan_.open_endpoints.push_back(*endpoint);
      return {};
    }
    if (is_plain && !policy::is_loopback(endpoint->host)) {
      return fail(Code::invalid_argument,
                  "A key goes without TLS only to this machine's loopback. Use https:// for {}.",
                  endpoint->text());
    }

    std::string base(rest.substr(slash));
    while (base.ends_with('/')) base.pop_back();
    // The rest of a host may hold more than the model, such as the user's chats.
    proxy::Credential credential{.name = std::string(profile_.name),
                                 .hosts = {*endpoint},
                                 .only = {{"", base + "/*"}},
                                 .is_plain = is_plain};
    if (!plan_.credentials.empty()) credential.name += fmt::format("-{}", plan_.credentials.size() + 1);
    for (const std::string_view path : listed_words(login.model_paths))
      credential.reads.push_back({"POST", base + std::string(path)});
    TRY(add_key(*login.key, credential));
    if (const Result<> checked = proxy::check_credential(credential); !checked)
      return fail(Code::invalid_argument, "Cannot use the key from {}: {}.", login.key->origin,
                  checked.error().message);
    plan_.credentials.push_back(std::move(credential));
    return {};
  }

  Result<> add_key(const Key& key, proxy::Credential& credential) {
    credential.header = key.header;
    credential.variables = {key.variable};
    credential.source = key.source.value_or(proxy::Source{
        proxy::Source::Kind::env, fmt::format("CORDON_MODEL_KEY_{}", plan_.credentials.size())});
    const auto secret = [&]() -> Result<std::string> {
      if (!key.source) return proxy::pick_secret(key.value, "");
      return TRY(proxy::fetch_secret(credential, credential.hosts.front(), user_.account)).value;
    }();
    if (!secret)
      return fail(secret.error().code, "Cannot use the key from {}: {}.", key.origin, secret.error().message);
    if (!key.source) TRY(write_all(withheld_, credential.source.value + "=" + *secret + '\0'));
    if (credential.source.kind == proxy::Source::Kind::file)
      plan_.private_files.push_back(real_path(credential.source.value).value_or(credential.source.value));
    // The proxy knows a placeholder by its words, which the length of a short key would cut off.
    constexpr size_t shortest_placeholder = 40;
    std::string model = *secret;
    model.resize(std::max(model.size(), shortest_placeholder), '0');
    credential.placeholder = proxy::make_placeholder(model);
    keys_.emplace_back(*secret, credential.placeholder);
    return {};
  }

  /// Without the records of other projects, and of what only an unconfined client can run.
  Document relevant_settings(const SettingsFile& file) const {
    Document settings;
    for (const json::key_value_pair& member : user_.settings.at(std::string(file.name))) {
      if (file.wanted.empty() || policy::listed(file.wanted, member.key())) settings.insert(member);
    }
    remove_installation(settings, client_, true);
    remove_proxy_variables(settings);
    if (const json::value* all = settings.if_contains("projects"); all != nullptr && all->is_object()) {
      Document projects;
      for (const json::key_value_pair& project : all->get_object()) {
        if (!is_within(workspace_.path(), project.key()) || !project.value().is_object()) continue;
        Document& kept = projects[project.key()].emplace_object();
        for (const json::key_value_pair& member : project.value().get_object()) {
          if (!member.key().starts_with("last") && member.key() != "history") kept.insert(member);
        }
      }
      settings["projects"] = std::move(projects);
    }
    return settings;
  }

  Document imposed_settings(const SettingsFile& file) const {
    Document imposed = imposed_on(file);
    if (&file == &profile_.settings.front() || file.name.ends_with(".jsonc"))
      impose(imposed, login_settings_);
    // Otherwise Claude Code asks whether to use the placeholder.
    if (file.name == ".claude.json") {
      imposed["customApiKeyResponses"].emplace_object()["approved"].emplace_array().emplace_back(
          claude_key_label(plan_.credentials.front().placeholder));
    }
    return imposed;
  }

  Result<> furnish_home() {
    Home home = TRY(Home::open(workspace_, profile_.name, keys_));
    for (const SettingsFile& file : profile_.settings) {
      Document settings = relevant_settings(file);
      const std::vector<std::string> left_out = remove_secrets(settings);
      const std::string path =
          file.elsewhere.user.empty() ? in_home(file.name) : std::string(file.elsewhere.user);
      const bool is_news =
          TRY(home.bring_settings(path, format_of(file.name), settings, imposed_settings(file)));
      if (is_news && !left_out.empty()) {
        log::warning("These settings of {} seem to hold secrets, and stay outside the sandbox: {}.",
                     visible(source_of(file)), excerpt(join(left_out, ", "), 1000));
      }
    }
    for (const std::string_view name : listed_words(profile_.copied))
      TRY(home.bring_copy(user_, join_path(user_.folder, name), in_home(name)));
    TRY(home.bring_copy(user_, join_path(user_.account.home, shared_skills), std::string(shared_skills)));
    return home.finish();
  }

  /// A file that is missing or damaged is left to the client.
  Result<> add_project_file(std::string_view path) {
    const workspace::Path checked = TRY(workspace_.parse_path(path));
    const auto file = workspace_.open_file(checked);
    if (!file) return {};
    const auto found = parse_document(read_all(file->fd.get(), mib).value_or(""), format_of(path), path);
    if (!found) return {};
    Document settings = *found;
    remove_installation(settings, client_, false);
    remove_proxy_variables(settings);
    overrule(settings, imposed_on(profile_.settings.front()));
    if (settings == *found) return {};
    plan_.project_files[join_path(workspace_.path(), file->resolved)] =
        TRY(document_text(settings, format_of(path)));
    return {};
  }

  const Profile& profile_;
  const setup::Client& client_;
  const workspace::Workspace& workspace_;
  const int withheld_;
  UsersClient user_;
  Home::Replacements keys_;
  Document login_settings_;
  Plan plan_;
};

Result<sandbox::Packet> plan_as_packet(Planner planner) {
  try {
    const Plan plan = TRY(std::move(planner).plan());
    return sandbox::Packet{sandbox::encode(plan)};
  } catch (const std::exception& error) {
    return fail(Code::internal_error, "Cannot read the client's settings: {}.", error.what());
  }
}

}  // namespace

std::vector<std::string> launchable_clients() {
  std::vector<std::string> names;
  for (const Profile& profile : all_profiles()) names.emplace_back(profile.name);
  return names;
}

Result<Plan> prepare(std::string_view client, const workspace::Workspace& workspace,
                     const settings::Settings& settings, Fd& withheld) {
  const auto profiles = all_profiles();
  const auto profile = std::ranges::find(profiles, client, &Profile::name);
  if (profile == profiles.end())
    return fail(Code::invalid_argument, "Cordon cannot launch {}.", excerpt(client));
  if (!withheld) withheld.reset(::memfd_create("withheld", MFD_CLOEXEC));
  if (!withheld) return fail_errno("cannot set the keys aside");
  proxy::Credential usual;
  for (const std::string_view name : listed_words(key_variables)) usual.variables.emplace_back(name);
  TRY(proxy::withhold_variables({usual}, withheld));

  auto channel = TRY(sandbox::make_channel());
  const pid_t child = ::fork();
  if (child < 0) return fail_errno("cannot start a process");
  if (child == 0) {
    channel.first.reset();
    sandbox::send_reply(channel.second.get(),
                        plan_as_packet(Planner(*profile, workspace, settings, withheld.get())));
    ::_exit(0);
  }
  channel.second.reset();
  const auto reply = sandbox::receive_reply(channel.first.get());
  retry_interrupted([&] { return ::waitpid(child, nullptr, 0); });
  if (!reply) return std::unexpected(reply.error());
  Plan plan = TRY(sandbox::decode<Plan>(reply->bytes));
  TRY(proxy::withhold_variables(plan.credentials, withheld));
  return plan;
}

}  // namespace cordon::launch
