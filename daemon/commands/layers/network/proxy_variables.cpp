#include "commands/layers/network/proxy_variables.h"

#include <algorithm>

#include "base/text.h"
#include "sandbox/proxy/upstream.h"

namespace cordon::network {
namespace {

/// Programs disagree about the case of these names.
void set_both_cases(Variables& variables, std::string_view name, const std::string& value) {
  variables[std::string(name)] = value;
  variables[to_upper(name)] = value;
}

}  // namespace

void add_java_options(Variables& variables, std::string_view options) {
  std::string& all = variables["JAVA_TOOL_OPTIONS"];
  all.append(all.empty() ? "" : " ").append(options);
}

void point_at_proxy(Variables& variables, uint16_t port, bool has_network) {
  // all_proxy is http too: some clients refuse to start on a socks5 URL without an optional package.
  const std::string url = fmt::format("http://127.0.0.1:{}", port);
  for (const std::string_view name : proxy::proxy_variable_names) set_both_cases(variables, name, url);
  set_both_cases(variables, "no_proxy", "localhost,.localhost,127.0.0.1,0.0.0.0,::1");
  // Yarn 2 and later heed only their own.
  variables["YARN_HTTP_PROXY"] = variables["YARN_HTTPS_PROXY"] = url;

  // These make programs print a notice, which an offline build need not see.
  if (!has_network) return;
  variables["NODE_USE_ENV_PROXY"] = "1";
  // The JVM leaves loopback direct by itself. The last two make Maven 3.9 and 4 heed the others.
  add_java_options(
      variables,
      fmt::format(
          "-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort={0} "
          "-Daether.connector.http.useSystemProperties=true "
          "-Daether.transport.apache.useSystemProperties=true",
          port));
}

Variables shareable_proxy_variables(const Variables& daemon) {
  Variables shared;
  for (const auto& [name, value] : daemon) {
    const std::string lower = to_lower(name);
    if ((lower == "no_proxy" || std::ranges::count(proxy::proxy_variable_names, lower) > 0) &&
        !value.contains('@'))
      shared.emplace(name, value);
  }
  return shared;
}

}  // namespace cordon::network
