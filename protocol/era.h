// Tells which generation of MCP a request speaks, and checks its version. The two generations are called eras
// here: the handshake era and the modern era.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "protocol/jsonrpc.h"

namespace cordon::protocol {

/// Versions up to 2025-11-25 open with `initialize`. From 2026-07-28 on, each request names its version.
enum class Era { handshake, modern };

/// The HTTP headers that repeat parts of the body: MCP-Protocol-Version, Mcp-Method and Mcp-Name.
struct MirroredHeaders {
  std::optional<std::string> version;
  std::optional<std::string> method;
  std::optional<std::string> name;
};

/// The era of a request, from the request alone. `headers` is empty on stdio.
RpcResult<Era> era_of(const Message& request, const std::optional<MirroredHeaders>& headers);

/// The capabilities that a modern request, or an `initialize`, declares. Null for any other.
const boost::json::value* declared_capabilities(const Message& request, Era era);
/// The same for its `clientInfo`.
const boost::json::value* declared_client(const Message& request, Era era);

/// Refuses an MCP-Protocol-Version header that names no supported version.
RpcResult<> check_version_header(const std::optional<MirroredHeaders>& headers);

/// Only 2025-03-26 has batches, and it is the version to assume where no header names one.
bool allows_batches(const std::optional<MirroredHeaders>& headers);

/// The version with which to answer an `initialize` that asks for `requested`.
std::string_view negotiate_version(std::string_view requested);

boost::json::array supported_versions_json();

}  // namespace cordon::protocol
