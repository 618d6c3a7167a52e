#include "sandbox/proxy/formats/http.h"

#include <algorithm>
#include <variant>

#include <boost/beast/http/basic_parser.hpp>

#include "base/io.h"
#include "base/text.h"
#include "policy/options.h"

namespace cordon::proxy {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using BeastText = boost::beast::string_view;

constexpr size_t max_head_bytes = 64 * kib;

Result<> check_framing(const Head& head) {
  const auto is_coding = [](const Head::Field& field) {
    return equals_ignoring_case(field.name, "transfer-encoding");
  };
  if (std::ranges::none_of(head.fields, is_coding)) return {};
  if (equals_ignoring_case(head.get("transfer-encoding"), "chunked") && !head.is_http_10) return {};
  return fail(Code::invalid_argument, "the body's length is unclear");
}

}  // namespace

std::string Head::get(std::string_view name) const {
  std::vector<std::string> values;
  for (const Field& field : fields) {
    if (equals_ignoring_case(field.name, name)) values.push_back(field.value);
  }
  return join(values, ",");
}

void Head::erase(std::string_view names) {
  std::erase_if(fields, [&](const Field& field) { return policy::listed(names, to_lower(field.name)); });
}

void Head::set(std::string name, std::string value) {
  erase(to_lower(name));
  fields.push_back({std::move(name), std::move(value)});
}

void Head::erase_hop_fields() {
  erase(replaced(to_lower(get("connection")), ",", " "));
  erase(
      "connection proxy-connection proxy-authorization keep-alive upgrade http2-settings te trailer expect "
      "content-length transfer-encoding");
}

std::string Head::text() const {
  const std::string_view version = is_http_10 ? "HTTP/1.0" : "HTTP/1.1";
  std::string bytes = method.empty() ? fmt::format("{} {:03} {}\r\n", version, status, reason)
                                     : fmt::format("{} {} {}\r\n", method, target, version);
  for (const Field& field : fields) bytes.append(field.name).append(": ").append(field.value).append("\r\n");
  return bytes + "\r\n";
}

struct MessageReader::State {
  template <bool IsRequest>
  class Parser final : public http::basic_parser<IsRequest> {
   public:
    Parser() {
      this->header_limit(max_head_bytes);
      this->body_limit(UINT64_MAX);
    }
    Parser(const Parser&) = delete;
    Parser& operator=(const Parser&) = delete;
    ~Parser() override = default;

    Head head;
    std::string* body = nullptr;

   private:
    void on_request_impl(http::verb /*verb*/, BeastText method, BeastText target, int version,
                         error_code& /*error*/) override {
      head = {.method = method, .target = target, .is_http_10 = version == 10};
    }
    void on_response_impl(int status, BeastText reason, int version, error_code& /*error*/) override {
      head = {.status = status, .reason = reason, .is_http_10 = version == 10};
    }
    void on_field_impl(http::field /*field*/, BeastText name, BeastText value,
                       error_code& /*error*/) override {
      // Trailers are dropped.
      if (!has_all_fields_) head.fields.push_back({name, value});
    }
    void on_header_impl(error_code& /*error*/) override { has_all_fields_ = true; }
    size_t on_body_impl(BeastText bytes, error_code& /*error*/) override {
      body->append(bytes.data(), bytes.size());
      return bytes.size();
    }
    size_t on_chunk_body_impl(uint64_t /*left*/, BeastText bytes, error_code& error) override {
      return on_body_impl(bytes, error);
    }
    void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, error_code& /*error*/) override {}
    void on_chunk_header_impl(uint64_t /*size*/, BeastText /*extensions*/, error_code& /*error*/) override {}
    void on_finish_impl(error_code& /*error*/) override {}

    bool has_all_fields_ = false;
  };

  std::variant<Parser<true>, Parser<false>> parser;
};

MessageReader::MessageReader(Kind kind) : state_(std::make_unique<State>()) {
  if (kind != Kind::request) state_->parser.emplace<1>().skip(kind == Kind::response_without_body);
}

MessageReader::MessageReader(MessageReader&&) noexcept = default;
MessageReader& MessageReader::operator=(MessageReader&&) noexcept = default;
MessageReader::~MessageReader() = default;

Result<size_t> MessageReader::put(std::string_view bytes, std::string& body) {
  const bool had_head = has_head();
  size_t taken = 0;
  while (taken < bytes.size() && !is_done() && has_head() == had_head) {
    error_code error;
    const boost::asio::const_buffer rest(bytes.data() + taken, bytes.size() - taken);
    taken += std::visit(
        [&](auto& parser) {
          parser.body = &body;
          return parser.put(rest, error);
        },
        state_->parser);
    if (error == http::error::need_more && bytes.size() - taken <= max_head_bytes) break;
    if (error == http::error::need_more) error = http::error::header_limit;
    if (error) return fail(Code::invalid_argument, "malformed HTTP: {}", error.message());
  }
  if (!had_head && has_head()) TRY(check_framing(head()));
  return taken;
}

Result<> MessageReader::finish() {
  error_code error = http::error::partial_message;
  if (has_head()) std::visit([&](auto& parser) { parser.put_eof(error); }, state_->parser);
  if (error) return fail(Code::invalid_argument, "the connection ended before the message did");
  return {};
}

bool MessageReader::has_head() const {
  return std::visit([](const auto& parser) { return parser.is_header_done(); }, state_->parser);
}

bool MessageReader::is_done() const {
  return std::visit([](const auto& parser) { return parser.is_done(); }, state_->parser);
}

Head& MessageReader::head() {
  return std::visit([](auto& parser) -> Head& { return parser.head; }, state_->parser);
}

const Head& MessageReader::head() const {
  return std::visit([](const auto& parser) -> const Head& { return parser.head; }, state_->parser);
}

std::optional<uint64_t> MessageReader::length() const {
  const auto length = std::visit([](const auto& parser) { return parser.content_length(); }, state_->parser);
  return length ? std::optional(*length) : std::nullopt;
}

bool MessageReader::keeps_alive() const {
  return std::visit([](const auto& parser) { return parser.keep_alive(); }, state_->parser);
}

std::string as_chunk(std::string_view bytes) {
  return bytes.empty() ? "" : fmt::format("{:x}\r\n{}\r\n", bytes.size(), bytes);
}

}  // namespace cordon::proxy
