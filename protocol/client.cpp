#include "protocol/client.h"

#include <set>

#include "base/text.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

const json::value* member_of(const json::value& value, std::string_view name) {
  return value.is_object() ? value.get_object().if_contains(name) : nullptr;
}

/// Not a strict URI parser, because clients put a path after "file://" without escaping its spaces.
std::optional<std::string> local_path_of(std::string_view uri) {
  const auto skip = [&](std::string_view prefix) {
    const bool there = equals_ignoring_case(uri.substr(0, prefix.size()), prefix);
    if (there) uri.remove_prefix(prefix.size());
    return there;
  };
  if (!skip("file:")) return std::nullopt;
  if (skip("//")) skip("localhost");
  std::string path = percent_decode(uri);
  if (!path.starts_with('/') || path.contains('\0')) return std::nullopt;
  return path;
}

}  // namespace

ClientAbilities abilities_of(const json::value& capabilities) {
  const json::value* declared = member_of(capabilities, "elicitation");
  const json::object* modes = declared != nullptr ? declared->if_object() : nullptr;
  const json::value* roots = member_of(capabilities, "roots");
  // Naming no mode means form mode.
  return {.elicitation = modes != nullptr && (modes->contains("form") || !modes->contains("url")),
          .roots = roots != nullptr && roots->is_object()};
}

void add_client_info(const json::value* client_info, ClientAbilities& abilities) {
  constexpr size_t max_name_bytes = 60;
  const json::value* name = client_info != nullptr ? member_of(*client_info, "name") : nullptr;
  if (name != nullptr && name->is_string()) abilities.name = utf8_prefix(name->get_string(), max_name_bytes);
  abilities.takes_only_content = abilities.name == "codex-mcp-client";
}

std::optional<std::string> single_file_root(const json::object& result) {
  const json::value* roots = result.if_contains("roots");
  if (roots == nullptr || !roots->is_array()) return std::nullopt;
  std::set<std::string> paths;
  for (const json::value& root : roots->get_array()) {
    const json::value* uri = member_of(root, "uri");
    if (uri == nullptr || !uri->is_string()) continue;
    if (auto path = local_path_of(uri->get_string())) paths.insert(std::move(*path));
  }
  if (paths.size() != 1) return std::nullopt;
  return *paths.begin();
}

}  // namespace cordon::protocol
