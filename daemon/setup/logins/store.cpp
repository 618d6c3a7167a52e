#include "setup/logins/store.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/variables.h"
#include "commands/layers/network/presets.h"
#include "policy/options.h"
#include "sandbox/proxy/secrets.h"
#include "setup/edit/file_transaction.h"

namespace cordon::logins {
namespace {

using proxy::Credential;

/// Takes a URL too, of which only the scheme, host and port count.
Result<> add_host(Credential& credential, std::string_view text) {
  const bool is_plain = text.starts_with("http://");
  if (is_plain || text.starts_with("https://")) text.remove_prefix(text.find("://") + 3);
  if (text.ends_with('/')) text.remove_suffix(1);
  // What stands before an @ is a login, so it is not repeated.
  if (text.contains('@') || text.contains('/'))
    return fail(Code::invalid_argument,
                "--host takes HOST[:PORT], with no user and no path. --user gives the one, and --only "
                "narrows by the other");
  const auto host = policy::parse_destination(text, is_plain ? policy::http_port : policy::https_port);
  if (!host)
    return fail(Code::invalid_argument, "--host takes HOST[:PORT], and \"{}\" is none", excerpt(text));
  if (!credential.hosts.empty() && credential.is_plain != is_plain)
    return fail(Code::invalid_argument, "one credential cannot go both with TLS and without");
  credential.is_plain = is_plain;
  credential.hosts.push_back(*host);
  return {};
}

/// Empty unless the source is a file that has it.
std::string value_beside(const proxy::Source& source, const std::string& key) {
  if (source.kind != proxy::Source::Kind::file) return "";
  return proxy::pick_value(read_file_at(AT_FDCWD, source.value, mib).value_or(""), key).value_or("");
}

/// npm keys a login by the registry's whole URL, of which only the host is known here.
std::string key_in_npmrc(const proxy::Source& source) {
  const std::string start = source.key.substr(0, source.key.rfind(':'));
  const std::string text = value_beside(source, "");
  for (const std::string_view kind : {":_authToken", ":_auth"}) {
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view key = trim(line.substr(0, line.find('=')));
      if (!text.contains(source.key) && key.starts_with(start) && key.ends_with(kind))
        return std::string(key);
    }
  }
  return source.key;
}

Result<proxy::Source> source_from(std::string_view text, std::string key, const proxy::Account& account) {
  proxy::Source source = TRY(proxy::parse_source(text));
  source.key = std::move(key);
  if (source.kind != proxy::Source::Kind::file) return source;
  if (source.value.starts_with("~/")) source.value.replace(0, 1, account.home);
  if (!source.value.starts_with('/')) source.value = join_path(TRY(real_path(".")), source.value);
  if (source.key.starts_with("//")) source.key = key_in_npmrc(source);
  return source;
}

Result<> apply_preset(Credential& credential, const network::Preset& preset, const Wish& wish,
                      const proxy::Account& account) {
  const bool is_usual = credential.hosts.empty() ||
                        policy::listed(preset.hosts, credential.hosts.front().text(policy::https_port));
  if (is_usual) {
    for (const std::string_view host : split(preset.hosts, ' ')) {
      if (std::ranges::count(credential.hosts, host, &policy::Destination::host) == 0)
        TRY(add_host(credential, host));
    }
  }
  const network::PresetSite& site = is_usual ? preset.usual : preset.other;
  const std::string host = is_usual ? std::string(split(preset.hosts, ' ').front())
                                    : credential.hosts.front().text(policy::https_port);
  const auto filled = [&](std::string_view text, const std::string& host_as) {
    const std::string capitals = replaced(replaced(to_upper(wish.name), "-", "_"), ".", "_");
    return replaced(replaced(replaced(text, "{host}", host_as), "{name}", wish.name), "{NAME}", capitals);
  };
  if (wish.from.empty()) {
    credential.source = TRY(source_from(filled(site.source, policy::shell_quote(host)),
                                        wish.key.empty() ? filled(site.key, host) : wish.key, account));
  }
  const std::string variables = filled(site.variables, host);
  for (const std::string_view name : split(variables, ' ')) credential.variables.emplace_back(name);
  if (wish.user.empty() && wish.header.empty()) {
    credential.user = preset.user;
    credential.git_user = preset.git_user;
    credential.header = preset.header;
    const proxy::Source& source = credential.source;
    if (source.key.ends_with(":_auth")) credential.header = "Authorization: Basic {}";
    if (source.key.ends_with("]password")) {
      const std::string user = value_beside(source, replaced(source.key, "]password", "]username"));
      if (!user.empty()) credential.user = user;
    }
  }
  credential.preset = preset.name;
  return {};
}

Result<proxy::Secret> try_source(Credential& credential, const proxy::Account& account) {
  // An .npmrc often only names the variable that has the token.
  if (const std::string value = value_beside(credential.source, credential.source.key);
      value.starts_with("${") && value.ends_with('}'))
    credential.source = {proxy::Source::Kind::env, value.substr(2, value.size() - 3)};
  auto secret = proxy::fetch_secret(credential, credential.hosts.front(), account);
  if (secret) return secret;
  return fail(secret.error().code,
              "Nothing was added, since {}. Log in first, or name another source with --from.",
              secret.error().message);
}

template <class Change>
Result<> change_credentials(const workspace::UserFolders& user, Change change) {
  std::string folder = TRY(setup::resolve_links(user.config + "/cordon/credentials-journal"));
  FileLock lock = TRY(FileLock::on_file(folder + "/lock", {.timeout = no_deadline}));
  const auto files = TRY(setup::FileTransaction::begin(std::move(folder), std::move(lock), false));
  const std::string file = TRY(setup::resolve_links(proxy::credentials_file(user.config)));
  std::vector<Credential> all = TRY(proxy::read_credentials(file));
  TRY(change(all));
  TRY(files->write(file, proxy::credentials_text(all), 0600));
  TRY(files->commit());
  return {};
}

std::unexpected<Error> no_such_credential(const std::string& name) {
  return fail(Code::not_found, "There is no credential \"{}\". `cordon credentials list` shows them.",
              excerpt(name));
}

}  // namespace

proxy::Account account_of(const workspace::UserFolders& user) {
  proxy::Account account{user.home, cell::host_variables()};
  for (std::string path = real_path(".").value_or("/"); !is_within(user.home, path);
       path = std::string(parent_path(path))) {
    if (path_exists(path + "/.git")) account.writable = {path};
  }
  return account;
}

Result<Credential> make_credential(const Wish& wish, const proxy::Account& account) {
  Credential credential{
      .name = wish.name, .user = wish.user, .header = wish.header, .variables = wish.variables};
  for (const std::string& host : wish.hosts) TRY(add_host(credential, host));
  if (!wish.from.empty()) credential.source = TRY(source_from(wish.from, wish.key, account));
  if (const network::Preset* preset = network::find_preset(wish.preset.empty() ? wish.name : wish.preset)) {
    TRY(apply_preset(credential, *preset, wish, account));
  } else if (wish.hosts.empty() || wish.from.empty()) {
    return fail(Code::invalid_argument,
                "Give --host and --from, or a --preset: github, gitlab, npm, pypi or cargo.");
  }
  for (const auto& [texts, rules] :
       {std::pair(&wish.only, &credential.only), std::pair(&wish.reads, &credential.reads)}) {
    for (const std::string& text : *texts) {
      proxy::RequestRule rule = TRY(proxy::parse_request_rule(text));
      rules->push_back(std::move(rule));
    }
  }
  if (!wish.workspace.empty()) credential.workspace = TRY(real_path(wish.workspace));
  TRY(proxy::check_credential(credential));
  const proxy::Secret secret = TRY(try_source(credential, account));
  if (credential.source.text().contains(secret.value)) {
    return fail(Code::invalid_argument,
                "That source spells the secret out, and Cordon stores no secret. Put it in a file, and give "
                "file:PATH.");
  }
  credential.placeholder = proxy::make_placeholder(secret.value);
  return credential;
}

Result<> store_credential(const workspace::UserFolders& user, Credential credential, bool may_replace) {
  return change_credentials(user, [&](std::vector<Credential>& all) -> Result<> {
    if (std::erase_if(all, [&](const Credential& one) { return one.name == credential.name; }) > 0 &&
        !may_replace)
      return fail(Code::invalid_argument,
                  "There is a credential \"{}\" already. Add --replace, or choose another name.",
                  credential.name);
    all.push_back(std::move(credential));
    return {};
  });
}

Result<> remove_credential(const workspace::UserFolders& user, const std::string& name) {
  return change_credentials(user, [&](std::vector<Credential>& all) -> Result<> {
    if (std::erase_if(all, [&](const Credential& one) { return one.name == name; }) > 0) return {};
    return no_such_credential(name);
  });
}

Result<Credential> find_credential(const workspace::UserFolders& user, const std::string& name) {
  const std::vector<Credential> all = TRY(proxy::read_credentials(proxy::credentials_file(user.config)));
  const auto found = std::ranges::find(all, name, &Credential::name);
  if (found != all.end()) return *found;
  return no_such_credential(name);
}

}  // namespace cordon::logins
