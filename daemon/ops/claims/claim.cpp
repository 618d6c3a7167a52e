#include "ops/claims/claim.h"

#include <boost/json/parse.hpp>

#include "base/clock.h"
#include "base/text.h"

namespace cordon::claims {
namespace {

constexpr auto stored_texts = std::to_array<std::pair<std::string_view, std::string Claim::*>>({
    {"claim_id", &Claim::id},
    {"agent", &Claim::agent},
    {"task", &Claim::task},
    {"root_task_id", &Claim::root_task_id},
    {"parent_claim_id", &Claim::parent_id},
    {"worktree", &Claim::worktree},
    {"branch", &Claim::branch},
});

constexpr auto stored_numbers = std::to_array<std::pair<std::string_view, int64_t Claim::*>>({
    {"acquired_ms", &Claim::acquired_ms},
    {"heartbeat_ms", &Claim::heartbeat_ms},
    {"expected_ms", &Claim::expected_ms},
    {"hard_stop_ms", &Claim::hard_stop_ms},
});

}  // namespace

std::string claim_text(const Claim& claim, int64_t now_ms) {
  const std::string stale =
      claim.is_stale(now_ms) ? ", stale: silent since " + format_time(claim.heartbeat_ms / second_ms) : "";
  return fmt::format("claim {} of agent {} (\"{}\", until {}{})", visible(claim.id), visible(claim.agent),
                     excerpt(claim.task), format_time(claim.hard_stop_ms / second_ms), stale);
}

boost::json::object stored_form(const Scope& scope) {
  boost::json::object stored;
  for (const ScopePart& part : scope_parts) {
    const Names& names = scope.*part.names;
    if (!names.empty()) stored[part.key] = boost::json::array(names.begin(), names.end());
  }
  return stored;
}

boost::json::object stored_form(const Claim& claim) {
  boost::json::object stored;
  for (const auto& [key, member] : stored_texts) stored[key] = claim.*member;
  for (const auto& [key, member] : stored_numbers) stored[key] = claim.*member;
  stored["scope"] = stored_form(claim.scope);
  return stored;
}

Scope read_scope(const boost::json::value& stored) {
  Scope scope;
  for (const ScopePart& part : scope_parts) {
    const boost::json::value* names = stored.as_object().if_contains(part.key);
    if (names == nullptr) continue;
    for (const boost::json::value& name : names->as_array())
      (scope.*part.names).emplace(std::string_view(name.as_string()));
  }
  return scope;
}

Claim read_claim(const boost::json::value& stored) {
  Claim claim{.scope = read_scope(stored.at("scope"))};
  for (const auto& [key, member] : stored_texts) claim.*member = std::string_view(stored.at(key).as_string());
  for (const auto& [key, member] : stored_numbers) claim.*member = stored.at(key).as_int64();
  return claim;
}

boost::json::value parse_stored(std::string_view text) {
  boost::json::parse_options options;
  options.allow_invalid_utf8 = true;
  return boost::json::parse(text, {}, options);
}

}  // namespace cordon::claims
