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
  /// A confined command could have sent it, so nothing that it says may pass for a person's word.
  bool anonymous = false;
  /// Whether anything can be sent ahead of the answer.
  bool has_stream = true;
  std::string session_id;
  /// Stops when the sender's caller loses its access.
  std::stop_token revoked;
};

struct Questions;

/// Turns the text of a message into work for the service and an answer on a channel. Between requests it
/// keeps only what stdio's one client can be asked. Use it on one thread; answers may come on any, also after
/// it is gone.
class Dispatcher {
 public:
  explicit Dispatcher(Service& service);
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;
  ~Dispatcher();

  /// Gives the request where it is of the modern era, in which hanging up cancels it.
  std::weak_ptr<PendingRequest> receive(std::string_view text, const Delivery& delivery,
                                        const std::shared_ptr<Channel>& channel);

  /// Stops the work of every pending request. Their answers are still delivered.
  void stop_all() { pending_->stop_all(); }
  bool has_pending() const { return pending_->size() > 0; }

 private:
  void receive_batch(boost::json::array batch, const Delivery& delivery,
                     const std::shared_ptr<Channel>& channel);
  std::weak_ptr<PendingRequest> receive_one(boost::json::value value, const Delivery& delivery,
                                            const std::shared_ptr<Channel>& channel, bool in_batch);
  std::weak_ptr<PendingRequest> start(Message request, Era era, const Delivery& delivery,
                                      const std::shared_ptr<Channel>& channel);
  ClientAbilities learn_abilities(const Message& request, Era era, const Delivery& delivery,
                                  Channel& channel);

  Service& service_;
  std::shared_ptr<Questions> questions_;
  ClientAbilities stdio_client_;
  std::shared_ptr<PendingTable> pending_ = std::make_shared<PendingTable>();
};

}  // namespace cordon::protocol
