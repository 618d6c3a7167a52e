#include "protocol/http_monitoring.h"

namespace cordon::protocol {
namespace {

constexpr std::string_view health_path = "/healthz";
constexpr std::string_view readiness_path = "/readyz";

HttpResponse probe_answer(bool is_good) {
  return {is_good ? HttpStatus::ok : HttpStatus::service_unavailable,
          {{"Content-Type", "text/plain"}},
          is_good ? "ok\n" : "not ready\n"};
}

HttpResponse metrics_answer(Result<std::string> text) {
  if (!text) return http_refusal(HttpStatus::service_unavailable, text.error().message);
  return {HttpStatus::ok, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(*text)};
}

}  // namespace

bool MonitoringPages::serves(std::string_view path) const {
  return path == health_path || path == readiness_path || path == metrics_path;
}

void MonitoringPages::serve(const HttpRequest& request, const Approach& /*approach*/,
                            const std::function<void(HttpResponse)>& done) {
  if (request.method != "GET" && request.method != "HEAD")
    return done(http_refusal(HttpStatus::method_not_allowed, "Use GET", {{"Allow", "GET, HEAD"}}));
  const std::string path = request.path();
  if (path == health_path) return done(probe_answer(true));
  if (path == metrics_path) {
    return monitor_.read_metrics(credentials_.wrong_tokens(),
                                 [done](Result<std::string> text) { done(metrics_answer(std::move(text))); });
  }
  if (is_draining_) return done(probe_answer(false));
  monitor_.check_ready([done](bool is_ready) { done(probe_answer(is_ready)); });
}

}  // namespace cordon::protocol
