// MCP's methods, such as `initialize`, `tools/call` and `resources/read`, in both eras.

#pragma once

#include <memory>
#include <string_view>

#include "protocol/era.h"
#include "protocol/pending.h"
#include "protocol/questions.h"
#include "protocol/service.h"

namespace cordon::protocol {

/// A request that has passed the protocol's checks.
struct Invocation {
  Service& service;
  Era era;
  boost::json::object params;
  std::shared_ptr<PendingRequest> request;
  ClientAbilities client;
  std::shared_ptr<Questions> questions;
  bool answers_pile_up = false;
};

/// Gives an error, or sees to it that the request is answered, now or later.
using Method = RpcResult<> (*)(Invocation&);

/// Null where that era or that server has no such method.
Method find_method(std::string_view name, Era era, const ServerIdentity& identity);

boost::json::object server_info(const ServerIdentity& identity);
boost::json::object server_capabilities(const ServerIdentity& identity);

}  // namespace cordon::protocol
