#include "sandbox/proxy/handshake.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/error.h"
#include "base/text.h"

namespace cordon::proxy {
namespace {

constexpr uint16_t http_port = 80;

constexpr auto hop_headers =
    std::to_array<std::string_view>({"connection", "proxy-connection", "proxy-authorization", "keep-alive",
                                     "upgrade", "http2-settings", "te"});

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) {
    return c > ' ' && c < 0x7f && !std::string_view("\"(),/:;<=>?@[\\]{}").contains(c);
  });
}

bool is_control(char c) {
  return (static_cast<uint8_t>(c) < ' ' && c != '\t') || c == 0x7f;
}

struct Head {
  /// Without their ends. There is at least one.
  std::vector<std::string_view> lines;
  size_t size = 0;
};

/// A bare LF ends a line too. That is safe because every line is written anew.
Parsed<Head> parse_head(std::string_view bytes) {
  const std::string_view allowed = bytes.substr(0, max_handshake_bytes);
  Head head;
  for (size_t end = allowed.find('\n'); end != std::string_view::npos; end = allowed.find('\n', head.size)) {
    std::string_view line = allowed.substr(head.size, end - head.size);
    head.size = end + 1;
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (std::ranges::any_of(line, is_control)) return std::unexpected("a line holds a control character");
    if (line.empty() && !head.lines.empty()) return head;
    if (!line.empty()) head.lines.push_back(line);
  }
  if (bytes.size() >= max_handshake_bytes) return std::unexpected("the headers are too large");
  return std::nullopt;
}

std::string header_name(std::string_view line) {
  return to_lower(line.substr(0, line.find(':')));
}

std::expected<void, std::string_view> add_headers(PlainRequest& request,
                                                  std::span<const std::string_view> lines) {
  bool is_framed = false;
  for (const std::string_view line : lines) {
    const std::string name = header_name(line);
    if (!line.contains(':') || !is_token(name)) return std::unexpected("a header is malformed");
    const std::string_view value = trim(line.substr(name.size() + 1));
    if (name == "content-length" || name == "transfer-encoding") {
      if (std::exchange(is_framed, true)) return std::unexpected("the body's length is given twice");
      const bool is_length = name == "content-length";
      request.body_bytes = is_length ? parse_integer<uint64_t>(value) : std::nullopt;
      const bool is_chunked = request.version == "HTTP/1.1" && equals_ignoring_case(value, "chunked");
      if (is_length ? !request.body_bytes : !is_chunked)
        return std::unexpected("the body's length is unclear");
    }
    if (name != "host" && std::ranges::count(hop_headers, name) == 0)
      request.headers.append(line).append("\r\n");
  }
  return {};
}

}  // namespace

std::string Destination::text() const {
  return host.contains(':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::optional<Destination> parse_authority(std::string_view text, uint16_t default_port) {
  const bool bracketed = text.starts_with('[');
  const size_t end = std::min(text.find(bracketed ? ']' : ':'), text.size());
  if (bracketed && end == text.size()) return std::nullopt;
  const std::string_view host = bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(bracketed ? end + 1 : end);
  if (host.empty() || host.contains('@') || (!rest.empty() && rest[0] != ':')) return std::nullopt;
  const uint16_t port = rest.size() > 1 ? parse_integer<uint16_t>(rest.substr(1)).value_or(0) : default_port;
  if (port == 0) return std::nullopt;
  return Destination{std::string(host), port};
}

Parsed<Request> parse_http_request(std::string_view bytes) {
  // So that TLS or SOCKS4 is answered at once, although it holds no line.
  if (!bytes.empty() && is_control(bytes[0])) return std::unexpected("this is neither HTTP nor SOCKS5");
  const auto head = TRY(parse_head(bytes));
  if (!head) return std::nullopt;
  const auto words = split(head->lines[0], ' ');
  if (words.size() != 3 || !is_token(words[0]) || words[1].contains('\t') ||
      (words[2] != "HTTP/1.1" && words[2] != "HTTP/1.0")) {
    return std::unexpected("the request line is malformed");
  }
  if (words[0] == "CONNECT") {
    const auto destination = parse_authority(words[1], 0);
    if (!destination) return std::unexpected("CONNECT takes host:port");
    return Request{*destination, std::nullopt, head->size};
  }

  constexpr std::string_view scheme = "http://";
  if (!equals_ignoring_case(words[1].substr(0, scheme.size()), scheme))
    return std::unexpected("this is a proxy, so give a whole http:// URL or use CONNECT");
  const std::string_view url = words[1].substr(scheme.size(), words[1].find('#') - scheme.size());
  const size_t path_start = std::min(url.find_first_of("/?"), url.size());
  const std::string_view authority = url.substr(0, path_start);
  const auto destination = parse_authority(authority.substr(authority.rfind('@') + 1), http_port);
  if (!destination) return std::unexpected("the URL's host or port is malformed");
  PlainRequest plain{std::string(words[0]), std::string(url.substr(path_start)), std::string(words[2])};
  if (!plain.path.starts_with('/')) plain.path.insert(0, "/");
  TRY(add_headers(plain, std::span(head->lines).subspan(1)));
  return Request{*destination, std::move(plain), head->size};
}

std::string forwarded_head(const PlainRequest& request, const Destination& destination,
                           const std::optional<std::string>& proxy_headers) {
  std::string authority = destination.text();
  if (destination.port == http_port) authority.resize(authority.rfind(':'));
  return fmt::format("{} {}{} {}\r\nHost: {}\r\n{}{}Connection: close\r\n\r\n", request.method,
                     proxy_headers ? "http://" + authority : "", request.path, request.version, authority,
                     request.headers, proxy_headers.value_or(""));
}

Parsed<Response> parse_http_response(std::string_view bytes) {
  const auto head = TRY(parse_head(bytes));
  if (!head) return std::nullopt;
  const auto words = split(head->lines[0], ' ');
  const auto status = words.size() > 1 ? parse_integer<int>(words[1]) : std::nullopt;
  if (!status || !words[0].starts_with("HTTP/1.")) return std::unexpected("the answer is not HTTP");
  Response response{.status = *status, .size = head->size};
  for (const std::string_view line : head->lines) {
    if (std::ranges::count(hop_headers, header_name(line)) == 0)
      response.closing_head.append(line).append("\r\n");
  }
  response.closing_head += *status < 200 ? "\r\n" : "Connection: close\r\n\r\n";
  return response;
}

Parsed<SocksGreeting> parse_socks_greeting(std::string_view bytes) {
  if (bytes.size() < 2) return std::nullopt;
  if (bytes[0] != socks_version) return std::unexpected("this is not SOCKS5");
  const size_t methods = static_cast<uint8_t>(bytes[1]);
  if (bytes.size() < 2 + methods) return std::nullopt;
  return SocksGreeting{bytes.substr(2, methods).contains('\0'), 2 + methods};
}

// RFC 1928: version, command, a reserved byte, the address's type, the address, and the port.
Parsed<Request> parse_socks_request(std::string_view bytes) {
  constexpr char connect = 1;
  constexpr char ipv4 = 1;
  constexpr char name = 3;
  constexpr char ipv6 = 4;
  if (bytes.size() < 5) return std::nullopt;
  if (bytes[0] != socks_version || bytes[1] != connect) return std::unexpected("only CONNECT is served");
  const char type = bytes[3];
  if (type != ipv4 && type != name && type != ipv6) return std::unexpected("the address's type is unknown");
  const auto byte = [&](size_t at) -> size_t { return static_cast<uint8_t>(bytes[at]); };
  const size_t start = type == name ? 5 : 4;
  const size_t address_bytes = type == ipv4 ? 4 : 16;
  const size_t end = start + (type == name ? byte(4) : address_bytes);
  if (bytes.size() < end + 2) return std::nullopt;

  Destination destination{std::string(bytes.substr(start, end - start)),
                          static_cast<uint16_t>(byte(end) << 8 | byte(end + 1))};
  if (type != name) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    destination.host =
        ::inet_ntop(type == ipv4 ? AF_INET : AF_INET6, &bytes[start], text.data(), text.size());
  }
  if (destination.host.empty() || destination.port == 0)
    return std::unexpected("the host or port is missing");
  return Request{std::move(destination), std::nullopt, end + 2};
}

}  // namespace cordon::proxy
