#include "protocol/methods.h"

#include <array>

#include "base/log.h"
#include "base/text.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// The catalog is fixed while the daemon runs, but a restart may bring another.
constexpr int catalog_ttl_ms = 5 * 60 * 1000;
/// The instructions quote files that may change at any time.
constexpr int instructions_ttl_ms = 0;

void allow_caching(json::object& result, int ttl_ms) {
  result["ttlMs"] = ttl_ms;
  result["cacheScope"] = "private";
}

/// Every list has one page.
RpcResult<> check_no_cursor(Invocation& call) {
  const json::value& cursor = call.params["cursor"];
  if (cursor.is_null() || cursor == "") return {};
  return rpc_fail(RpcCode::invalid_params, "Invalid params: the list has one page, so leave out the cursor");
}

/// Makes the function that answers with a result, adding what its era requires. It may outlive the service.
std::function<void(json::object)> responder(const Invocation& call, const char* result_type = "complete") {
  if (call.era == Era::handshake) {
    return [request = call.request](json::object result) { request->succeed(std::move(result)); };
  }
  return [request = call.request, identity = call.service.identity(), result_type](json::object result) {
    result["resultType"] = result_type;
    json::value& meta = result["_meta"];
    if (!meta.is_object()) meta.emplace_object();
    meta.get_object()["io.modelcontextprotocol/serverInfo"] = server_info(identity);
    request->succeed(std::move(result));
  };
}

void answer_with_instructions(const Invocation& call, json::object result) {
  call.service.instructions(
      call.client, [respond = responder(call), result = std::move(result)](const std::string& text) mutable {
        if (!text.empty()) result["instructions"] = to_valid_utf8(text);
        respond(std::move(result));
      });
}

RpcResult<> initialize(Invocation& call) {
  const json::string* requested = call.params["protocolVersion"].if_string();
  const std::string_view version = negotiate_version(requested != nullptr ? requested->subview() : "");
  answer_with_instructions(call, {{"protocolVersion", version},
                                  {"capabilities", server_capabilities(call.service.identity())},
                                  {"serverInfo", server_info(call.service.identity())}});
  return {};
}

RpcResult<> discover(Invocation& call) {
  json::object result{{"supportedVersions", supported_versions_json()},
                      {"capabilities", server_capabilities(call.service.identity())}};
  allow_caching(result, instructions_ttl_ms);
  answer_with_instructions(call, std::move(result));
  return {};
}

RpcResult<> ping(Invocation& call) {
  call.request->succeed({});
  return {};
}

RpcResult<> list_tools(Invocation& call) {
  TRY(check_no_cursor(call));
  json::object result;
  result["tools"] = call.service.tools();
  if (call.era == Era::modern) allow_caching(result, catalog_ttl_ms);
  responder(call)(std::move(result));
  return {};
}

/// No change is ever announced, so the subscription is to nothing, and ends at once.
RpcResult<> listen_for_changes(Invocation& call) {
  if (!call.params["notifications"].is_object()) {
    return rpc_fail(RpcCode::invalid_params, R"(Invalid params: "notifications" must be an object)");
  }
  json::object meta;
  meta["io.modelcontextprotocol/subscriptionId"] = call.request->id();
  call.request->notify("notifications/subscriptions/acknowledged",
                       {{"_meta", meta}, {"notifications", json::object()}});
  json::object result;
  result["_meta"] = std::move(meta);
  responder(call)(std::move(result));
  return {};
}

/// A call has one question open at a time.
constexpr std::string_view question_key = "question";

std::function<void(std::string_view)> progress_reporter(Invocation& call) {
  json::object* meta = call.params["_meta"].if_object();
  const json::value* token = meta != nullptr ? meta->if_contains("progressToken") : nullptr;
  if (token == nullptr || !is_id(*token)) return nullptr;
  return [weak = std::weak_ptr(call.request), token = json::value(*token)](std::string_view message) {
    if (const auto request = weak.lock()) request->report_progress(token, message);
  };
}

/// The answer with which a modern client repeats a call. `inputResponses` alone mean nothing.
RpcResult<std::optional<Answer>> repeated_with(Invocation& call, const ToolCall& tool_call) {
  const json::value* state = call.params.if_contains("requestState");
  if (call.era != Era::modern || state == nullptr || state->is_null()) return std::nullopt;
  if (!state->is_string())
    return rpc_fail(RpcCode::invalid_params, R"(Invalid params: "requestState" must be a string)");
  const RequestStates::Call repeated{tool_call.caller, tool_call.name, tool_call.arguments};
  auto redeemed = TRY(call.questions->states.redeem(repeated, state->get_string()));
  Answer answer{.memo = std::move(redeemed.memo)};
  if (json::object* responses = call.params["inputResponses"].if_object(); responses && redeemed.in_time) {
    if (json::object* result = (*responses)[question_key].if_object()) answer.result = std::move(*result);
  }
  return answer;
}

/// Ends the request with `input_required`. The client repeats it, with the answer.
void let_ask_by_result(ToolCall& tool_call, const Invocation& call) {
  tool_call.ask = [questions = call.questions, caller = tool_call.caller, name = tool_call.name,
                   arguments = tool_call.arguments,
                   respond = responder(call, "input_required")](Question question) {
    json::object request{{"method", question.method}, {"params", std::move(question.params)}};
    json::object result;
    result["inputRequests"].emplace_object()[question_key] = std::move(request);
    result["requestState"] = questions->states.issue({caller, name, arguments}, question.memo,
                                                     std::max(question.time_limit, question.lifetime));
    respond(std::move(result));
  };
}

/// Sends a request of the server's own, and repeats the call when that is over.
void let_ask_by_request(ToolCall& tool_call, Service& service, const std::shared_ptr<Questions>& questions,
                        const std::shared_ptr<PendingRequest>& request) {
  tool_call.ask = [&service, questions, request,
                   original = std::make_shared<const ToolCall>(tool_call)](Question question) {
    auto resume = [&service, questions, request, original,
                   memo = question.memo](std::optional<json::object> result) {
      try {
        ToolCall again = *original;
        let_ask_by_request(again, service, questions, request);
        again.answer = Answer{memo, std::move(result)};
        service.call_tool(std::move(again));
      } catch (const std::exception& exception) {
        log::error("{} failed: {}", original->name, exception.what());
        request->fail({RpcCode::internal_error, fmt::format("Internal error: {}", exception.what())});
      }
    };
    questions->open.ask(request, std::move(question), std::move(resume));
  };
}

/// Hands the service a call that has its name, its arguments and its `respond`.
RpcResult<> start_call(Invocation& call, ToolCall tool_call, bool may_ask) {
  tool_call.caller = call.request->caller();
  tool_call.revoked = call.request->revoked();
  tool_call.cancelled = call.request->stop_token();
  tool_call.progress = progress_reporter(call);
  tool_call.client = call.client;
  tool_call.answers_pile_up = call.answers_pile_up;
  tool_call.answer = TRY(repeated_with(call, tool_call));
  if (may_ask && (call.client.elicitation || call.client.roots)) {
    call.era == Era::modern ? let_ask_by_result(tool_call, call)
                            : let_ask_by_request(tool_call, call.service, call.questions, call.request);
  }
  call.service.call_tool(std::move(tool_call));
  return {};
}

RpcResult<> call_tool(Invocation& call) {
  if (!call.params["name"].is_string()) {
    return rpc_fail(RpcCode::invalid_params, R"(Invalid params: "name" must be a tool's name)");
  }
  ToolCall tool_call{.name = std::string(call.params["name"].get_string())};
  if (!call.service.has_tool(tool_call.name)) {
    return rpc_fail(RpcCode::invalid_params, "Unknown tool: {}", excerpt(tool_call.name));
  }
  json::value& arguments = call.params["arguments"];
  if (arguments.is_object()) {
    tool_call.arguments = std::move(arguments.get_object());
  } else if (!arguments.is_null()) {
    return rpc_fail(RpcCode::invalid_params, R"(Invalid params: "arguments" must be an object)");
  }
  tool_call.respond = responder(call);
  return start_call(call, std::move(tool_call), true);
}

// Requests for resources reach the service as calls, and so get a call's audit record, revocation and roots.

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

struct MethodEntry {
  std::string_view name;
  Method method;
  /// Empty for a method of both eras.
  std::optional<Era> only_in;
};

constexpr std::array method_table{
    MethodEntry{"tools/call", call_tool, std::nullopt},
    MethodEntry{"tools/list", list_tools, std::nullopt},
    MethodEntry{"resources/list", list_resources, std::nullopt},
    MethodEntry{"resources/read", read_resource, std::nullopt},
    MethodEntry{"resources/templates/list", list_resource_templates, std::nullopt},
    MethodEntry{"server/discover", discover, Era::modern},
    MethodEntry{"subscriptions/listen", listen_for_changes, Era::modern},
    MethodEntry{"initialize", initialize, Era::handshake},
    MethodEntry{"ping", ping, Era::handshake},
};

}  // namespace

Method find_method(std::string_view name, Era era, const ServerIdentity& identity) {
  if (name.starts_with("resources/") && identity.resources == nullptr) return nullptr;
  for (const MethodEntry& entry : method_table) {
    if (entry.name == name && entry.only_in.value_or(era) == era) return entry.method;
  }
  return nullptr;
}

json::object server_info(const ServerIdentity& identity) {
  return {{"name", identity.name}, {"title", identity.title}, {"version", identity.version}};
}

json::object server_capabilities(const ServerIdentity& identity) {
  json::object capabilities{{"tools", json::object{{"listChanged", false}}}};
  if (identity.resources != nullptr) capabilities["resources"].emplace_object();
  return capabilities;
}

}  // namespace cordon::protocol
