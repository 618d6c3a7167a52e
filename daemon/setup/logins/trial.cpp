#include "setup/logins/trial.h"

#include <array>
#include <memory>

#include "base/curl.h"
#include "base/text.h"
#include "commands/layers/network/presets.h"
#include "policy/options.h"
#include "sandbox/proxy/proxy_choice.h"
#include "sandbox/proxy/secrets.h"

namespace cordon::logins {
namespace {

constexpr long trial_seconds = 30;

/// Ends the transfer at the body's first byte.
size_t refuse_body(char* /*bytes*/, size_t /*size*/, size_t /*count*/, void* /*data*/) {
  return 0;
}

/// `header` may be empty. No redirect is followed.
Result<long> status_of(const std::string& url, std::string header, const proxy::Account& account) {
  const Curl* curl = TRY(load_curl());
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl->init(), curl->cleanup);
  std::array<char, CURL_ERROR_SIZE> message{};
  curl_slist headers{header.data(), nullptr};
  curl->set(handle.get(), CURLOPT_URL, url.c_str());
  curl->set(handle.get(), CURLOPT_USERAGENT, "cordon");
  curl->set(handle.get(), CURLOPT_TIMEOUT, trial_seconds);
  curl->set(handle.get(), CURLOPT_ERRORBUFFER, message.data());
  curl->set(handle.get(), CURLOPT_WRITEFUNCTION, &refuse_body);
  if (!header.empty()) curl->set(handle.get(), CURLOPT_HTTPHEADER, &headers);
  curl->set(handle.get(), CURLOPT_PROXY, proxy::proxy_for_url(proxy::own_proxy_variables(), url).c_str());
  curl->set(handle.get(), CURLOPT_NOPROXY, "");
  if (const auto file = account.variables.find("SSL_CERT_FILE"); file != account.variables.end())
    TRY(curl->trust_only(handle.get(), file->second));
  const CURLcode result = curl->perform(handle.get());
  long status = 0;
  curl->get(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status != 0) return status;
  return fail(
      Code::not_found, "Cannot reach {}: {}.{}", url,
      message[0] != '\0' ? message.data() : curl->describe(result),
      result == CURLE_PEER_FAILED_VERIFICATION
          ? " If its authority is a private one, add that to the system's, or name it in SSL_CERT_FILE."
          : "");
}

}  // namespace

Result<Trial> try_credential(const proxy::Credential& credential, std::string path,
                             const proxy::Account& account) {
  if (!path.empty() && !path.starts_with('/'))
    return fail(Code::invalid_argument, "--path must start with a slash");
  policy::Destination host = credential.hosts.front();
  if (const network::Preset* preset = network::find_preset(credential.preset);
      preset != nullptr && path.empty()) {
    const std::string_view probe =
        (policy::listed(preset->hosts, host.host) ? preset->usual : preset->other).probe;
    const auto named =
        std::ranges::find(credential.hosts, probe.substr(0, probe.find('/')), &policy::Destination::host);
    if (named != credential.hosts.end()) host = *named;
    path = probe.substr(probe.find('/'));
  }
  const auto secret = proxy::fetch_secret(credential, host, account);
  if (!secret)
    return fail(secret.error().code, "The credential {} is not available: {}.", credential.name,
                secret.error().message);
  const proxy::Authorization authorization =
      proxy::authorization_for(credential, *secret, path.contains("/info/refs"));
  Trial trial{.url = fmt::format("{}://{}{}", credential.is_plain ? "http" : "https",
                                 host.text(credential.is_plain ? policy::http_port : policy::https_port),
                                 path.empty() ? "/" : path)};
  trial.status = TRY(status_of(trial.url, authorization.name + ": " + authorization.value, account));
  trial.anonymous_status = TRY(status_of(trial.url, "", account));
  return trial;
}

}  // namespace cordon::logins
