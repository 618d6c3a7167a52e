#include "commands/layers/network/logins.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/layers/network/presets.h"

namespace cordon::network {
namespace {

/// Each of these replaces a program's whole list of authorities. The first serves OpenSSL, Go, uv and Ruby.
constexpr auto bundle_variables = std::to_array<const char*>(
    {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO",
     "CARGO_HTTP_CAINFO", "NIX_SSL_CERT_FILE", "AWS_CA_BUNDLE", "DENO_CERT", "HEX_CACERTS_PATH",
     "CONDA_SSL_VERIFY", "COMPOSER_CAFILE", "npm_config_cafile"});

/// npm looks for a token under a registry's whole URL, so this adds the paths in the user's settings.
std::set<std::string> npm_registries_of(const proxy::Credential& credential, const cell::Layout& layout) {
  const auto copy = std::ranges::find(layout.home_copies, ".npmrc", &cell::OwnFile::path);
  const std::string known =
      credential.source.key + "\n" + (copy == layout.home_copies.end() ? "" : copy->text);
  std::set<std::string> registries;
  for (const policy::Destination& host : credential.hosts) {
    const std::string top = "//" + host.text(credential.is_plain ? policy::http_port : policy::https_port);
    registries.insert(top);
    for (size_t at = known.find(top + "/"); at != std::string::npos; at = known.find(top + "/", at + 1)) {
      const std::string url = known.substr(at, known.find_first_of(":\"' \n", at + top.size()) - at);
      registries.insert(url.substr(0, url.find_last_not_of('/') + 1));
    }
  }
  return registries;
}

}  // namespace

Logins::Logins(const workspace::Workspace& workspace, const cell::Confinement& confinement,
               ProxyClient& proxy, std::vector<proxy::Credential> more)
    : file_(proxy::credentials_file(workspace.user().config)),
      workspace_(workspace.path()),
      confinement_(confinement),
      proxy_(proxy),
      more_(std::move(more)) {}

std::shared_ptr<const Logins::Known> Logins::known() {
  const std::string stamp = proxy::stamp_of(file_);
  const std::scoped_lock lock(known_mutex_);
  if (known_ && known_->problem.empty() && stamp == stamp_) return known_;
  Known fresh{more_};
  if (const auto stored = proxy::read_credentials_for(file_, workspace_)) {
    fresh.credentials.insert(fresh.credentials.end(), stored->begin(), stored->end());
  } else {
    fresh.problem = stored.error().message;
  }
  stamp_ = stamp;
  return known_ = std::make_shared<const Known>(std::move(fresh));
}

Result<std::string> Logins::put_file(const cell::Layout& layout, std::string_view name,
                                     std::string_view text) {
  const std::string path =
      join_path(cell::proxy_files, fmt::format("{}-{}", sha256_hex(text).substr(0, 12), name));
  const std::string source = join_path(layout.own_source, path);
  if (!files_.contains(source)) {
    const Fd file = TRY(confinement_.broker().open(source, O_WRONLY | O_CREAT));
    TRY(write_all(file.get(), text));
    files_.insert(source);
  }
  return join_path(layout.own_folder, path);
}

Result<> Logins::add_trust(const cell::Layout& layout, const std::vector<std::string>& hosts,
                           Variables& variables) {
  const std::scoped_lock lock(mutex_);
  const uint64_t generation = proxy_.generation();
  if (generation != generation_ || layout.own_source != own_source_) certified_.clear();
  if (!std::ranges::all_of(hosts, [&](const std::string& host) { return certified_.contains(host); })) {
    const proxy::Trust trust = TRY(proxy_.certify(hosts));
    const std::string bundle = TRY(put_file(layout, "bundle.pem", trust.bundle));
    for (const char* name : bundle_variables) trust_[name] = bundle;
    trust_["NODE_EXTRA_CA_CERTS"] = TRY(put_file(layout, "extra.pem", trust.extra));
    java_store_ = TRY(put_file(layout, "bundle.jks", trust.java_store));
    generation_ = generation;
    own_source_ = layout.own_source;
    certified_.insert(hosts.begin(), hosts.end());
  }
  cell::overlay(variables, trust_);
  add_java_options(variables, "-Djavax.net.ssl.trustStore=" + java_store_);
  return {};
}

Result<> Logins::add_placeholders(const cell::Layout& layout, const Known& known, Variables& variables) {
  std::string npmrc;
  // Of two that set one variable, the first counts.
  for (const proxy::Credential& credential : known.credentials | std::views::reverse) {
    const std::string placeholder = credential.placeholder.empty()
                                        ? proxy::make_placeholder(std::string(40, '0'))
                                        : credential.placeholder;
    for (const std::string& name : credential.variables) {
      if (!layout.operator_variables.contains(name)) variables[name] = placeholder;
    }
    const Preset* preset = find_preset(credential.preset);
    for (const std::string_view setting : split(preset != nullptr ? preset->settings : "", ' ')) {
      if (const size_t equals = setting.find('='); equals != std::string_view::npos)
        variables.emplace(setting.substr(0, equals), setting.substr(equals + 1));
    }
    if (credential.preset != "npm") continue;
    for (const std::string& registry : npm_registries_of(credential, layout))
      npmrc += fmt::format("{}/:_authToken={}\n", registry, placeholder);
  }
  if (npmrc.empty()) return {};
  // The lowest of npm's files, so that the project's and the command's own still count.
  const std::scoped_lock lock(mutex_);
  variables["npm_config_globalconfig"] = TRY(put_file(layout, "npmrc", npmrc));
  return {};
}

}  // namespace cordon::network
