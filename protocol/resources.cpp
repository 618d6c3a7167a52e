// `resources/*`. They reach the service as calls, and so get a call's audit record, revocation and roots.
#include "base/text.h"
#include "protocol/methods.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// No change to the resources is announced, so a client must not keep them.
constexpr int resources_ttl_ms = 0;

/// Makes the call answer with the list `field`: `items`, and then those that the service gives.
void answer_with_list(ToolCall& resource_call, const Invocation& call, const char* field, json::array items) {
  resource_call.respond = [respond = responder(call), era = call.era, field,
                           items = std::move(items)](json::object given) {
    json::object result;
    json::array& all = result[field].emplace_array() = items;
    if (json::array* found = given[field].if_array()) {
      for (json::value& item : *found) all.push_back(std::move(item));
    }
    if (era == Era::modern) allow_caching(result, resources_ttl_ms);
    respond(std::move(result));
  };
  resource_call.fail = [request = call.request, era = call.era,
                        arguments = resource_call.arguments](const Error& cause) {
    RpcError error{RpcCode::internal_error, to_valid_utf8(cause.message), arguments};
    if (cause.code == Code::not_found && arguments.contains("uri"))
      error.code = era == Era::modern ? RpcCode::invalid_params : RpcCode::resource_not_found;
    request->fail(error);
  };
}

}  // namespace

RpcResult<> list_resources(Invocation& call) {
  TRY(check_no_cursor(call));
  ToolCall listing{.name = "resources/list"};
  answer_with_list(listing, call, "resources", call.service.identity().resources->fixed);
  // The modern era lets no list end with `input_required`.
  return start_call(call, std::move(listing), call.era == Era::handshake);
}

RpcResult<> list_resource_templates(Invocation& call) {
  TRY(check_no_cursor(call));
  json::object result;
  result["resourceTemplates"] = call.service.identity().resources->templates;
  if (call.era == Era::modern) allow_caching(result, resources_ttl_ms);
  responder(call)(std::move(result));
  return {};
}

RpcResult<> read_resource(Invocation& call) {
  if (!call.params["uri"].is_string())
    return rpc_fail(RpcCode::invalid_params, R"(Invalid params: "uri" must be a string)");
  ToolCall reading{.name = "resources/read"};
  reading.arguments["uri"] = call.params["uri"];
  answer_with_list(reading, call, "contents", {});
  return start_call(call, std::move(reading), true);
}

}  // namespace cordon::protocol
