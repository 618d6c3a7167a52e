// Serves /healthz, /readyz and /metrics, for whatever runs and watches the server.

#pragma once

#include <string_view>

#include "protocol/authority.h"
#include "protocol/http_credentials.h"
#include "protocol/serve.h"

namespace cordon::protocol {

/// The one path of these that needs a token. The other two answer with a status and a fixed word.
inline constexpr std::string_view metrics_path = "/metrics";

class MonitoringPages final : public Pages {
 public:
  /// The arguments must outlive it.
  MonitoringPages(Monitor& monitor, const Credentials& credentials, const bool& is_draining)
      : monitor_(monitor), credentials_(credentials), is_draining_(is_draining) {}

  bool serves(std::string_view path) const override;
  void serve(const HttpRequest& request, const Approach& approach,
             const std::function<void(HttpResponse)>& done) override;

 private:
  Monitor& monitor_;
  const Credentials& credentials_;
  const bool& is_draining_;
};

}  // namespace cordon::protocol
