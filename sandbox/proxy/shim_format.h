// What the shim asks of the proxy: one HTTP request to the command's own port, which $CORDON_PROXY_PORT
// names. A status of 200 is followed by the remote's stream or by the signature, and any other by a message.

#pragma once

namespace cordon::proxy::shim {

inline constexpr const char* port_variable = "CORDON_PROXY_PORT";

/// Under these two names it never runs another program.
inline constexpr const char* strict_ssh = "cordon-ssh";
inline constexpr const char* signer = "cordon-sign";

inline constexpr const char* ssh_path = "/ssh";
inline constexpr const char* login_field = "Login";
inline constexpr const char* port_field = "Port";
inline constexpr const char* command_field = "Command";
inline constexpr const char* protocol_field = "Protocol";
/// The status for a server inside the sandbox, which the real ssh can reach.
inline constexpr int run_it_yourself = 409;

/// The body is the object.
inline constexpr const char* signing_path = "/sign";

}  // namespace cordon::proxy::shim
