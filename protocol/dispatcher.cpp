#include "protocol/dispatcher.h"

#include <mutex>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "protocol/channel.h"
#include "protocol/jsonrpc.h"
#include "protocol/methods.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// The prefix of the session id of a client that can elicit. Any client may declare that ability, so the id
/// proves nothing, needs no table of sessions, and stays valid across a restart.
constexpr std::string_view eliciting_session = "elicits-";

/// Gathers the answers to a batch into one array.
class BatchChannel : public Channel {
 public:
  BatchChannel(std::shared_ptr<Channel> client, size_t size)
      : client_(std::move(client)), unfinished_(size) {}

  void notify(std::string notification) override { client_->notify(std::move(notification)); }

  void finish(Ending ending, std::string answer) override {
    const std::lock_guard lock(mutex_);
    if (ending == Ending::cancelled) without_answers_ = ending;
    if (!answer.empty()) answers_.append(answers_.empty() ? "[" : ",").append(answer);
    unsent_.set(--unfinished_ > 0 ? answers_.size() : 0);
    if (unfinished_ > 0) return;
    if (answers_.empty()) return client_->finish(without_answers_, "");
    client_->finish(Ending::answered, std::move(answers_) + "]");
  }

 private:
  std::shared_ptr<Channel> client_;
  std::mutex mutex_;
  size_t unfinished_;
  std::string answers_;
  Unsent unsent_;
  Ending without_answers_ = Ending::accepted;
};

void turn_down(Channel& channel, const json::value& id, const RpcError& error,
               Ending ending = Ending::malformed) {
  log::debug("refused a message: {}", error.message);
  channel.finish(ending, format_error(id, error));
}

RpcResult<> check_batch(const json::array& batch, const Delivery& delivery) {
  TRY(check_version_header(delivery.headers));
  if (!allows_batches(delivery.headers)) {
    return rpc_fail(RpcCode::invalid_request, "Invalid request: only version 2025-03-26 has batches");
  }
  if (batch.empty() || batch.size() > max_batch_messages) {
    return rpc_fail(RpcCode::invalid_request, "Invalid request: a batch holds 1 to {} messages",
                    max_batch_messages);
  }
  return {};
}

}  // namespace

Dispatcher::Dispatcher(Service& service) : service_(service), questions_(std::make_shared<Questions>()) {}

Dispatcher::~Dispatcher() {
  questions_->open.close();
}

ClientAbilities Dispatcher::learn_abilities(const Message& request, Era era, const Delivery& delivery,
                                            Channel& channel) {
  const json::value* declared = delivery.anonymous ? nullptr : declared_capabilities(request, era);
  ClientAbilities abilities = declared != nullptr ? abilities_of(*declared) : ClientAbilities{};
  add_client_info(declared_client(request, era), abilities);
  if (era == Era::modern || delivery.anonymous) return abilities;

  const bool initializes = request.method == "initialize";
  if (!delivery.headers) {
    if (initializes) stdio_client_ = abilities;
    return stdio_client_;
  }
  if (abilities.elicitation) channel.name_session(std::string(eliciting_session) + random_hex(16));
  return {.elicitation = delivery.has_stream && delivery.session_id.starts_with(eliciting_session),
          .name = std::move(abilities.name)};
}

void Dispatcher::stop_all() {
  service_.on_stopping();
  pending_->stop_all();
}

void Dispatcher::receive(std::string_view text, const Delivery& delivery,
                         const std::shared_ptr<Channel>& channel) {
  RpcResult<json::value> value = parse_json(text);
  if (!value) {
    IdScanner scanner;
    scanner.feed(text);
    return turn_down(*channel, scanner.id(), value.error());
  }
  if (!value->is_array()) return receive_one(std::move(*value), delivery, channel, false);
  if (const auto checked = check_batch(value->get_array(), delivery); !checked) {
    return turn_down(*channel, nullptr, checked.error());
  }
  receive_batch(std::move(value->get_array()), delivery, channel);
}

void Dispatcher::receive_batch(json::array batch, Delivery delivery,
                               const std::shared_ptr<Channel>& channel) {
  const std::shared_ptr<Channel> gathered = std::make_shared<BatchChannel>(channel, batch.size());
  delivery.answers_pile_up = true;
  for (json::value& item : batch) receive_one(std::move(item), delivery, gathered, true);
}

void Dispatcher::receive_one(json::value value, const Delivery& delivery,
                             const std::shared_ptr<Channel>& channel, bool in_batch) {
  const json::value id = id_of(value);
  RpcResult<Message> message = to_message(std::move(value));
  if (!message) return turn_down(*channel, id, message.error());

  if (message->kind != Message::Kind::request) {
    if (const auto checked = check_version_header(delivery.headers); !checked) {
      return turn_down(*channel, nullptr, checked.error());
    }
    if (message->method == "notifications/cancelled") {
      pending_->cancel(delivery.sender, message->params["requestId"]);
    } else if (message->kind == Message::Kind::response && !delivery.anonymous) {
      questions_->open.take_response(delivery.sender.caller, std::move(*message));
    }
    return channel->finish(Ending::accepted, "");
  }

  const RpcResult<Era> era = era_of(*message, delivery.headers);
  if (!era) return turn_down(*channel, id, era.error());
  if (in_batch && (*era == Era::modern || message->method == "initialize")) {
    return turn_down(*channel, id, {RpcCode::invalid_request, "Invalid request: this cannot be in a batch"});
  }
  start(std::move(*message), *era, delivery, channel);
}

void Dispatcher::start(Message request, Era era, const Delivery& delivery,
                       const std::shared_ptr<Channel>& channel) {
  const Method method = find_method(request.method, era, service_.identity());
  if (method == nullptr) {
    return turn_down(*channel, request.id,
                     {RpcCode::method_not_found, "Method not found: " + excerpt(request.method)},
                     era == Era::modern ? Ending::unknown_method : Ending::answered);
  }
  // A ping is answered on the spot, and a client whose ping fails may hang up on its other requests.
  if (pending_->size() >= max_pending_requests && request.method != "ping") {
    const std::string why = fmt::format("The limit of {} requests at once is reached", max_pending_requests);
    return turn_down(*channel, request.id, {RpcCode::internal_error, why}, Ending::overloaded);
  }
  if (is_draining_ && request.method != "ping") {
    return turn_down(
        *channel, request.id,
        {RpcCode::internal_error, "The server is shutting down, so nothing was done. Try again shortly"},
        Ending::overloaded);
  }

  const ClientAbilities client = learn_abilities(request, era, delivery, *channel);
  Invocation call{
      service_,
      era,
      std::move(request.params),
      PendingRequest::start(pending_, delivery.sender, std::move(request.id), channel, delivery.revoked),
      client,
      questions_,
      delivery.answers_pile_up};
  call.request->cancel_on(delivery.gone);
  try {
    if (const RpcResult<> started = method(call); !started) call.request->fail(started.error());
  } catch (const std::exception& exception) {
    log::error("{} failed: {}", request.method, exception.what());
    call.request->fail({RpcCode::internal_error, fmt::format("Internal error: {}", exception.what())});
  }
}

}  // namespace cordon::protocol
