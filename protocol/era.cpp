#include "protocol/era.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/text.h"
#include "protocol/serve.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

constexpr std::string_view modern_version = "2026-07-28";
constexpr std::string_view newest_handshake_version = "2025-11-25";
constexpr std::string_view batching_version = "2025-03-26";
constexpr std::array<std::string_view, 5> known_versions{modern_version, newest_handshake_version,
                                                         "2025-06-18", batching_version, "2024-11-05"};

constexpr std::string_view version_key = "io.modelcontextprotocol/protocolVersion";
constexpr std::string_view capabilities_key = "io.modelcontextprotocol/clientCapabilities";

RpcResult<> check_supported(std::string_view version) {
  if (std::ranges::count(known_versions, version) != 0) return {};
  return std::unexpected(
      RpcError{RpcCode::unsupported_version,
               "Unsupported protocol version",
               {{"supported", supported_versions_json()}, {"requested", to_valid_utf8(version)}}});
}

const json::value* meta_field(const Message& request, std::string_view key) {
  const json::value* meta = request.params.if_contains("_meta");
  return meta != nullptr && meta->is_object() ? meta->get_object().if_contains(key) : nullptr;
}

std::unexpected<RpcError> missing_meta(std::string_view key, std::string_view type) {
  return rpc_fail(RpcCode::invalid_params, "Invalid params: _meta needs \"{}\", {}", key, type);
}

/// Undoes the =?base64?...?= wrapping, which a value that is not plain ASCII must have.
RpcResult<std::optional<std::string>> unwrap_name(const std::optional<std::string>& header) {
  constexpr std::string_view prefix = "=?base64?";
  constexpr std::string_view suffix = "?=";
  if (!header) return header;
  std::optional<std::string> name;
  const std::string_view rest = std::string_view(*header).substr(std::min(prefix.size(), header->size()));
  if (header->starts_with(prefix) && rest.ends_with(suffix)) {
    name = from_base64(rest.substr(0, rest.size() - suffix.size()));
  } else if (std::ranges::all_of(*header, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); })) {
    name = header;
  }
  if (name) return name;
  return rpc_fail(RpcCode::header_mismatch, "Header mismatch: Mcp-Name is neither plain ASCII nor base64");
}

RpcResult<> check_mirror(std::string_view name, const std::optional<std::string>& header,
                         std::string_view body) {
  if (!header) return rpc_fail(RpcCode::header_mismatch, "Header mismatch: {} is missing", name);
  if (*header == body) return {};
  return rpc_fail(RpcCode::header_mismatch, R"(Header mismatch: {} is "{}", but the body has "{}")", name,
                  excerpt(*header), excerpt(body));
}

/// Only the modern era needs these headers. But a gateway may have judged any request by them, so they must
/// be true wherever they are sent.
RpcResult<> check_method_and_name(const Message& request, const MirroredHeaders& headers, Era era) {
  if (era == Era::modern || headers.method) TRY(check_mirror("Mcp-Method", headers.method, request.method));
  const bool reads = request.method == "resources/read";
  const json::value* name = request.params.if_contains(reads ? "uri" : "name");
  if ((!reads && request.method != "tools/call") || name == nullptr || !name->is_string()) return {};
  if (era == Era::handshake && !headers.name) return {};
  return check_mirror("Mcp-Name", TRY(unwrap_name(headers.name)), name->get_string());
}

RpcResult<Era> declared_era(const Message& request, const std::optional<MirroredHeaders>& headers) {
  const json::value* version = meta_field(request, version_key);
  const json::value* capabilities = meta_field(request, capabilities_key);
  if (version == nullptr) {
    TRY(check_version_header(headers));
    const bool modern_header = headers && headers->version == modern_version;
    const bool modern = modern_header || capabilities != nullptr || request.method == "server/discover";
    if (!modern || request.method == "initialize") return Era::handshake;
  }
  if (version == nullptr || !version->is_string()) return missing_meta(version_key, "a string");

  const std::string_view named = version->get_string();
  if (headers) TRY(check_mirror("MCP-Protocol-Version", headers->version, named));
  TRY(check_supported(named));
  if (named != modern_version) return Era::handshake;
  if (capabilities == nullptr || !capabilities->is_object())
    return missing_meta(capabilities_key, "an object");
  return Era::modern;
}

}  // namespace

std::span<const std::string_view> supported_versions() {
  return known_versions;
}

json::array supported_versions_json() {
  json::array versions;
  for (const std::string_view version : known_versions) versions.emplace_back(version);
  return versions;
}

RpcResult<Era> era_of(const Message& request, const std::optional<MirroredHeaders>& headers) {
  const Era era = TRY(declared_era(request, headers));
  if (headers) TRY(check_method_and_name(request, *headers, era));
  return era;
}

const json::value* declared_capabilities(const Message& request, Era era) {
  if (era == Era::modern) return meta_field(request, capabilities_key);
  return request.method == "initialize" ? request.params.if_contains("capabilities") : nullptr;
}

const json::value* declared_client(const Message& request, Era era) {
  if (era == Era::modern) return meta_field(request, "io.modelcontextprotocol/clientInfo");
  return request.method == "initialize" ? request.params.if_contains("clientInfo") : nullptr;
}

RpcResult<> check_version_header(const std::optional<MirroredHeaders>& headers) {
  return headers && headers->version ? check_supported(*headers->version) : RpcResult<>();
}

bool allows_batches(const std::optional<MirroredHeaders>& headers) {
  return !headers || !headers->version || headers->version == batching_version;
}

std::string_view negotiate_version(std::string_view requested) {
  const auto* known = std::ranges::find(known_versions, requested);
  return known != known_versions.end() && *known != modern_version ? *known : newest_handshake_version;
}

}  // namespace cordon::protocol
