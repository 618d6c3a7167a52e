#pragma once

#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/pfr/core.hpp>

#include "base/error.h"
#include "base/fd.h"

// Messages between the daemon, the helper and each init. Both ends come from the same build, so a message
// is its struct's fields in order, in the machine's own byte order.
namespace cordon::sandbox {

struct Packet {
  std::string bytes;
  std::vector<Fd> fds;
};

/// A connected SOCK_SEQPACKET pair.
Result<std::pair<Fd, Fd>> make_channel();

/// `flags` are for sendmsg(2).
Result<> send_packet(int channel, std::string_view bytes, std::span<const int> fds = {}, int flags = 0);

/// `flags` are for recvmsg(2). A closed peer is an error whose `system_error` is EPIPE.
Result<Packet> receive_packet(int channel, int flags = 0);

template <class T>
void encode_into(std::string& bytes, const T& value) {
  if constexpr (std::is_scalar_v<T>) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    encode_into(bytes, value.size());
    bytes += value;
  } else if constexpr (std::is_aggregate_v<T>) {
    boost::pfr::for_each_field(value, [&](const auto& field) { encode_into(bytes, field); });
  } else {
    encode_into(bytes, value.size());
    for (const auto& item : value) encode_into(bytes, item);
  }
}

/// Takes a value off the front of `bytes`. False if they run out.
template <class T>
bool decode_from(std::string_view& bytes, T& value) {
  if constexpr (std::is_scalar_v<T>) {
    static_assert(!std::is_same_v<T, bool>, "not every byte is a bool");
    if (bytes.size() < sizeof value) return false;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&value), sizeof value));
    return true;
  } else if constexpr (std::is_aggregate_v<T>) {
    bool whole = true;
    boost::pfr::for_each_field(value, [&](auto& field) { whole = whole && decode_from(bytes, field); });
    return whole;
  } else {
    size_t count = 0;
    if (!decode_from(bytes, count) || count > bytes.size()) return false;
    if constexpr (std::is_same_v<T, std::string>) {
      value = bytes.substr(0, count);
      bytes.remove_prefix(count);
    } else {
      value.clear();
      while (value.size() < count) {
        if (!decode_from(bytes, value.emplace_back())) return false;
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
