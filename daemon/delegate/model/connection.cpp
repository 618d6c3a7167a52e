#include "delegate/model/connection.h"

#include <array>
#include <cstdlib>

#include "base/curl.h"
#include "base/io.h"
#include "base/text.h"
#include "sandbox/proxy/proxy_choice.h"

namespace cordon::model {
namespace {

constexpr size_t max_response_bytes = 8 * mib;
constexpr long connect_seconds = 20;

size_t take_response(char* bytes, size_t /*one*/, size_t size, void* data) {
  auto& body = *static_cast<std::string*>(data);
  if (body.size() + size > max_response_bytes) return 0;
  body.append(bytes, size);
  return size;
}

bool may_pass(CURLcode result) {
  constexpr auto passing =
      std::to_array<CURLcode>({CURLE_COULDNT_RESOLVE_HOST, CURLE_COULDNT_RESOLVE_PROXY, CURLE_COULDNT_CONNECT,
                               CURLE_OPERATION_TIMEDOUT, CURLE_GOT_NOTHING, CURLE_PARTIAL_FILE,
                               CURLE_SEND_ERROR, CURLE_RECV_ERROR, CURLE_HTTP2, CURLE_HTTP2_STREAM});
  return std::ranges::count(passing, result) > 0;
}

}  // namespace

/// Only libcurl's multi interface can be woken in the middle of a transfer.
class Connection::Handles {
 public:
  explicit Handles(const Curl& curl)
      : curl_(curl), multi_(curl.multi_init(), curl.multi_cleanup), easy_(curl.init(), curl.cleanup) {}

  Result<> set_up(const settings::ModelSettings& settings) {
    // An empty Expect keeps libcurl from waiting for a "100 Continue" that few servers send.
    lines_ = {"Content-Type: application/json", "Accept: application/json", "Expect:",
              settings.api_key.empty() ? "Authorization:" : "Authorization: Bearer " + settings.api_key};
    for (size_t i = 0; i < lines_.size(); ++i)
      headers_.at(i) = {lines_.at(i).data(), i + 1 < lines_.size() ? &headers_.at(i + 1) : nullptr};
    bool is_ready = multi_ && easy_;
    const auto set = [&](CURLoption option, auto value) {
      is_ready = is_ready && curl_.set(easy_.get(), option, value) == CURLE_OK;
    };
    set(CURLOPT_URL, completions_url(settings.api_base).c_str());
    set(CURLOPT_HTTPHEADER, headers_.data());
    set(CURLOPT_USERAGENT, "cordon");
    set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    set(CURLOPT_CONNECTTIMEOUT, connect_seconds);
    set(CURLOPT_TIMEOUT, long{settings.timeout_seconds});
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_ERRORBUFFER, message_.data());
    set(CURLOPT_WRITEFUNCTION, &take_response);
    set(CURLOPT_PROXY, proxy::proxy_for_url(proxy::own_proxy_variables(), settings.api_base).c_str());
    set(CURLOPT_NOPROXY, "");
    if (!is_ready) return fail(Code::internal_error, "libcurl lacks an option that Cordon needs");
    // Where libcurl has it, a cancelled request does not wait for its name lookup.
    curl_.set(easy_.get(), CURLOPT_QUICK_EXIT, 1L);
    const char* authorities = std::getenv("SSL_CERT_FILE");
    return authorities != nullptr && *authorities != '\0' ? curl_.trust_only(easy_.get(), authorities)
                                                          : Result<>();
  }

  std::expected<Response, Fault> post(const std::string& body, const std::stop_token& stop) {
    Response response;
    message_[0] = '\0';
    curl_.set(easy_.get(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    curl_.set(easy_.get(), CURLOPT_POSTFIELDS, body.data());
    curl_.set(easy_.get(), CURLOPT_WRITEDATA, &response.body);
    if (const CURLcode result = transfer(stop); result != CURLE_OK) {
      const std::string why = result == CURLE_WRITE_ERROR
                                  ? fmt::format("it is over {} MiB", max_response_bytes / mib)
                              : message_[0] != '\0' ? message_.data()
                                                    : curl_.describe(result);
      return std::unexpected(Fault{may_pass(result) ? Fault::Kind::passing : Fault::Kind::lasting,
                                   "No answer from the endpoint: " + why});
    }
    curl_off_t seconds = 0;
    curl_.get(easy_.get(), CURLINFO_RESPONSE_CODE, &response.status);
    curl_.get(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
    response.retry_after = std::chrono::seconds(std::clamp<curl_off_t>(seconds, 0, 7 * 86'400));
    return response;
  }

 private:
  CURLcode transfer(const std::stop_token& stop) {
    constexpr int longest_sleep_ms = 500;
    const std::stop_callback wake(stop, [&] { curl_.multi_wake(multi_.get()); });
    CURLMcode state = curl_.multi_add(multi_.get(), easy_.get());
    for (int running = 1; state == CURLM_OK && running > 0 && !stop.stop_requested();) {
      state = curl_.multi_perform(multi_.get(), &running);
      if (state == CURLM_OK && running > 0)
        state = curl_.multi_poll(multi_.get(), nullptr, 0, longest_sleep_ms, nullptr);
    }
    int left = 0;
    const CURLMsg* done = curl_.multi_read(multi_.get(), &left);
    const CURLcode result = done != nullptr ? done->data.result : CURLE_ABORTED_BY_CALLBACK;
    curl_.multi_remove(multi_.get(), easy_.get());
    return result;
  }

  const Curl& curl_;
  // libcurl uses these until its handles are gone.
  std::array<std::string, 4> lines_;
  std::array<curl_slist, 4> headers_{};
  std::array<char, CURL_ERROR_SIZE> message_{};
  std::unique_ptr<CURLM, CURLMcode (*)(CURLM*)> multi_;
  std::unique_ptr<CURL, void (*)(CURL*)> easy_;
};

std::string completions_url(std::string_view api_base) {
  constexpr std::string_view route = "/chat/completions";
  const size_t query = std::min(api_base.find('?'), api_base.size());
  std::string_view path = api_base.substr(0, query);
  while (path.ends_with('/')) path.remove_suffix(1);
  // llama.cpp, Ollama and vLLM are often named by their address alone.
  const bool has_path = path.find('/', path.find("//") + 2) != std::string_view::npos;
  return fmt::format("{}{}{}{}", path, has_path ? "" : "/v1", path.ends_with(route) ? "" : route,
                     api_base.substr(query));
}

Connection::Connection(const settings::ModelSettings& settings) : settings_(settings) {}
Connection::~Connection() = default;

std::expected<Response, Fault> Connection::post(const std::string& body, const std::stop_token& stop) {
  if (!handles_) {
    const auto curl = load_curl();
    auto fresh = curl ? std::make_unique<Handles>(**curl) : nullptr;
    const Result<> ready = curl ? fresh->set_up(settings_) : std::unexpected(curl.error());
    if (!ready) return std::unexpected(Fault{.message = ready.error().message});
    handles_ = std::move(fresh);
  }
  return handles_->post(body, stop);
}

}  // namespace cordon::model
