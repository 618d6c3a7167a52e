// The part that both transports share: it takes the text of a message and sees that it is answered.

#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

#include "protocol/channel.h"
#include "protocol/era.h"
#include "protocol/pending.h"
#include "protocol/service.h"

namespace cordon::protocol {

inline constexpr size_t max_batch_messages = 64;
inline constexpr size_t max_pending_requests = 2048;

/// What the transport knows about a message. On stdio, nothing.
struct Delivery {
  PendingTable::Sender sender;
  std::optional<MirroredHeaders> headers;
  /// It came without a token over HTTP, so a confined command could have sent it. It must not count as a
  /// person's answer.
  bool anonymous = false;
  /// Whether anything can be sent ahead of the answer.
  bool has_stream = true;
  std::string session_id;
  /// Stops when the sender's caller loses its access.
  std::stop_token revoked;
  /// Stops when no answer can reach the sender any more, which cancels its requests.
  std::stop_token gone;
  /// See ToolCall.
  bool answers_pile_up = true;
};

struct Questions;

/// Between requests it keeps only the abilities of stdio's one client. Use it on one thread. Answers may come
/// on any thread, even after it is destroyed.
class Dispatcher {
 public:
  explicit Dispatcher(Service& service);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  /// Handles one message or batch.
  void receive(std::string_view text, const Delivery& delivery, const std::shared_ptr<Channel>& channel);

  /// Refuses each request from now on, other than a ping. Cancellations and answers to questions still count.
  void drain() { is_draining_ = true; }
  /// Stops the work of every pending request. Their answers are still delivered.
  void stop_all();
  bool has_pending() const { return pending_->size() > 0; }

 private:
  void receive_batch(boost::json::array batch, Delivery delivery, const std::shared_ptr<Channel>& channel);
  void receive_one(boost::json::value value, const Delivery& delivery,
                   const std::shared_ptr<Channel>& channel, bool in_batch);
  void start(Message request, Era era, const Delivery& delivery, const std::shared_ptr<Channel>& channel);
  ClientAbilities learn_abilities(const Message& request, Era era, const Delivery& delivery,
                                  Channel& channel);

  Service& service_;
  std::shared_ptr<Questions> questions_;
  ClientAbilities stdio_client_;
  bool is_draining_ = false;
  std::shared_ptr<PendingTable> pending_ = std::make_shared<PendingTable>();
};

}  // namespace cordon::protocol
