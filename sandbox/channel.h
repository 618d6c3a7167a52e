// Sending messages between the daemon, the broker, the helper and each init. Both ends come from the same
// build, so a message is its struct's fields in order, in the machine's own byte order.

#pragma once

#include <sys/socket.h>

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::sandbox {

struct Packet {
  std::string bytes;
  std::vector<Fd> fds;
};

/// A connected SOCK_SEQPACKET pair.
Result<std::pair<Fd, Fd>> make_channel();

/// What sending and receiving give once the peer has closed. Its `system_error` is EPIPE.
std::unexpected<Error> fail_peer_ended();

/// `flags` are for sendmsg(2).
Result<> send_packet(int channel, std::string_view bytes, std::span<const int> fds = {}, int flags = 0);

/// `flags` are for recvmsg(2).
Result<Packet> receive_packet(int channel, int flags = 0);

/// Adds the descriptors that came with a message.
void take_descriptors(msghdr& message, std::vector<Fd>& fds);

/// Sends a question, and after it a new channel for the reply, whose other end this gives. `fd` goes along
/// unless it is -1.
Result<Fd> send_question(int channel, std::string_view question, int fd = -1);
/// Gives an answer or an error to whoever asked, if they are still there.
void send_reply(int channel, const Result<Packet>& reply);
Result<Packet> receive_reply(int channel);

/// A door is a channel that several threads or processes share. Each question comes through it on a channel
/// of its own, so that the pieces of two cannot mix. Gives the answer, or the error that the other side gave.
Result<Packet> ask_at_door(int door, std::string_view question, int fd = -1);

/// Answers one question that is waiting. One that is malformed, or whose asker has gone, is dropped.
void answer_door(int door, const std::function<Result<Packet>(const Packet&)>& answer);

template <class T>
concept Pair = requires { typename T::first_type; };

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

template <class T>
void encode_into(std::string& bytes, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    encode_into(bytes, value.size());
    bytes += value;
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(value, [&](const auto& field) { encode_into(bytes, field); });
  } else if constexpr (Optional<T>) {
    encode_into(bytes, value.has_value());
    if (value) encode_into(bytes, *value);
  } else if constexpr (Pair<T>) {
    encode_into(bytes, value.first);
    encode_into(bytes, value.second);
  } else {
    encode_into(bytes, value.size());
    for (const auto& item : value) encode_into(bytes, item);
  }
}

/// Takes a value off the front of `bytes`. False if they run out or are no such value.
template <class T>
bool decode_from(std::string_view& bytes, T& value);

/// The keys of a map or a set must ascend, so that no entry replaces another.
template <class T>
bool decode_next_item(std::string_view& bytes, T& items) {
  if constexpr (Pair<typename T::value_type>) {
    typename T::key_type key{};
    return decode_from(bytes, key) && items.lower_bound(key) == items.end() && decode_from(bytes, items[key]);
  } else if constexpr (requires { typename T::key_type; }) {
    typename T::key_type key{};
    return decode_from(bytes, key) && items.lower_bound(key) == items.end() && items.insert(key).second;
  } else {
    return decode_from(bytes, items.emplace_back());
  }
}

template <class T>
bool decode_from(std::string_view& bytes, T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    // Not every byte is a bool.
    unsigned char byte = 0;
    const bool whole = decode_from(bytes, byte);
    value = byte == 1;
    return whole && byte <= 1;
  } else if constexpr (std::is_scalar_v<T>) {
    if (bytes.size() < sizeof value) return false;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
    return true;
  } else if constexpr (std::is_aggregate_v<T>) {
    bool whole = true;
    boost::pfr::for_each_field(value, [&](auto& field) { whole = whole && decode_from(bytes, field); });
    return whole;
  } else if constexpr (Optional<T>) {
    bool is_there = false;
    value.reset();
    return decode_from(bytes, is_there) && (!is_there || decode_from(bytes, value.emplace()));
  } else {
    size_t count = 0;
    if (!decode_from(bytes, count) || count > bytes.size()) return false;
    if constexpr (std::is_same_v<T, std::string>) {
      value = bytes.substr(0, count);
      bytes.remove_prefix(count);
    } else {
      value.clear();
      while (value.size() < count) {
        if (!decode_next_item(bytes, value)) return false;
      }
    }
    return true;
  }
}

template <class T>
std::string encode(const T& message) {
  std::string bytes;
  encode_into(bytes, message);
  return bytes;
}

template <class T>
Result<T> decode(std::string_view bytes) {
  T message{};
  if (!decode_from(bytes, message) || !bytes.empty()) {
    return fail(Code::sandbox_unavailable, "cordon and cordon-sandbox do not understand each other");
  }
  return message;
}

}  // namespace cordon::sandbox
