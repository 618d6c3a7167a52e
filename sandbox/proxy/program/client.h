// One client of the proxy, from its first words to the end of its connection.

#pragma once

#include "proxy.h"

namespace cordon::proxy {

/// Plain HTTP, CONNECT or SOCKS5, told apart by the first byte, or none of these for a direct connection.
Task<> serve_client(Proxy& proxy, Connection& connection, Fd socket);

}  // namespace cordon::proxy
