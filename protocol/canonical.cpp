#include "protocol/canonical.h"

#include <map>
#include <string_view>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/crypto.h"

namespace cordon::protocol {
namespace {

void hash_value(Sha256& hash, const boost::json::value& value);

void hash_object(Sha256& hash, const boost::json::object& object) {
  std::map<std::string_view, const boost::json::value*> members;
  for (const auto& member : object) members[member.key()] = &member.value();
  hash.update("{");
  for (std::string_view comma; const auto& [name, value] : members) {
    hash.update(std::exchange(comma, ","));
    hash.update(boost::json::serialize(boost::json::string_view(name)));
    hash.update(":");
    hash_value(hash, *value);
  }
  hash.update("}");
}

// The protocol bounds the depth.
void hash_value(Sha256& hash, const boost::json::value& value) {
  if (value.is_object()) return hash_object(hash, value.get_object());
  // Boost would write 0.5 as 5E-1.
  if (value.is_double()) return hash.update(fmt::format("{}", value.get_double()));
  if (!value.is_array()) return hash.update(boost::json::serialize(value));
  hash.update("[");
  for (std::string_view comma; const boost::json::value& item : value.get_array()) {
    hash.update(std::exchange(comma, ","));
    hash_value(hash, item);
  }
  hash.update("]");
}

}  // namespace

std::string canonical_digest(const boost::json::object& object) {
  Sha256 hash;
  hash_object(hash, object);
  return hash.finish();
}

}  // namespace cordon::protocol
