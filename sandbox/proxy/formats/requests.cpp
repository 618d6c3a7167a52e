#include "sandbox/proxy/formats/requests.h"

#include <algorithm>
#include <array>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/text.h"
#include "policy/options.h"

namespace cordon::proxy {
namespace {

namespace json = boost::json;
using Kind = Purpose::Kind;

/// Requests that use POST and change nothing.
constexpr auto reads_by_post = std::to_array<std::string_view>({
    "*/-/npm/v1/security/advisories/bulk",
    "*/-/npm/v1/security/audits",
    "*/-/npm/v1/security/audits/quick",
    "*/info/lfs/locks/verify",
});

/// Where the parts of an upload go, on the servers that keep them under the repository.
constexpr auto lfs_places =
    std::to_array<std::string_view>({"/info/lfs/objects/", "/gitlab-lfs/objects/", "/info/lfs/verify"});

std::string method_of(const Head& head) {
  std::string method = head.method;
  for (const Head::Field& field : head.fields) {
    // Some servers read an underscore as a dash.
    if (policy::listed("x-http-method-override x-http-method x-method-override",
                       replaced(to_lower(field.name), "_", "-")))
      method += "+" + field.value;
  }
  return to_upper(method);
}

std::optional<std::string> above(std::string_view path, std::string_view end) {
  if (path.ends_with('/')) path.remove_suffix(1);
  if (!to_lower(path).ends_with(end)) return std::nullopt;
  return std::string(path.substr(0, path.size() - end.size()));
}

bool is_json(const Head& head) {
  const std::string type = to_lower(head.get("content-type"));
  return !type.contains(',') && policy::listed("application/json application/vnd.git-lfs+json",
                                               trim(type.substr(0, type.find(';'))));
}

/// Only an object with none but these keys, since some servers ignore the case of a key.
std::optional<json::object> json_body(const Head& head, std::optional<std::string_view> body,
                                      std::string_view keys) {
  if (!body || !is_json(head) || !head.get("content-encoding").empty()) return std::nullopt;
  boost::system::error_code error;
  json::value value = json::parse(*body, error, {}, {.max_depth = 64});
  const auto is_known = [&](const json::key_value_pair& member) {
    return policy::listed(keys, member.key());
  };
  if (error || !value.is_object() || !std::ranges::all_of(value.get_object(), is_known)) return std::nullopt;
  return std::move(value.get_object());
}

void judge_graphql(Purpose& purpose, const Head& head, const Target& target,
                   std::optional<std::string_view> body) {
  purpose.operations = {std::string(policy::unclear_operation)};
  // A query string could hold a second document.
  if (!target.query.empty()) return;
  auto request = json_body(head, body, "query variables operationName");
  const json::value* query = request ? request->if_contains("query") : nullptr;
  auto mutations =
      query != nullptr && query->is_string() ? find_mutations(query->get_string()) : std::nullopt;
  if (!mutations) return;
  purpose.operations = std::move(*mutations);
  if (purpose.operations.empty()) purpose.kind = Kind::read;
  purpose.rewritten_body = json::serialize(*request);
}

void judge_lfs(Purpose& purpose, const Head& head, std::optional<std::string_view> body) {
  const auto is_there = [&](std::string_view place) { return purpose.path.contains(place); };
  const auto* const place = std::ranges::find_if(lfs_places, is_there);
  if (place == lfs_places.end() || !policy::listed("POST PUT", purpose.method)) return;
  const auto batch = json_body(head, body, "operation transfers ref objects hash_algo");
  const json::value* operation = batch ? batch->if_contains("operation") : nullptr;
  if (purpose.method == "POST" && purpose.path.ends_with("/info/lfs/objects/batch") && operation != nullptr &&
      *operation == "download") {
    purpose.kind = Kind::read;
    purpose.rewritten_body = json::serialize(*batch);
    return;
  }
  purpose.repository = purpose.path.substr(0, purpose.path.find(*place));
  purpose.operations = {std::string(policy::lfs_upload)};
}

bool is_name_character(char c) {
  return c == '_' || (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of the string at the start of `text`, or 0 if it does not end.
size_t string_length(std::string_view text) {
  constexpr std::string_view block = R"(""")";
  const bool is_block = text.starts_with(block);
  for (size_t at = is_block ? block.size() : 1; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    if (is_block && rest.starts_with(block)) return at + block.size();
    if (!is_block && rest[0] == '"') return at + 1;
    if (!is_block && (rest[0] == '\n' || rest[0] == '\r')) break;
    // Servers differ on backslashes before the end of a block.
    if (is_block && rest.starts_with("\\\"")) break;
    if (!is_block && rest[0] == '\\') ++at;
  }
  return 0;
}

/// Names and punctuation, without strings, comments and commas.
std::optional<std::vector<std::string_view>> graphql_tokens(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    size_t size = std::max<size_t>(std::ranges::find_if_not(text, is_name_character) - text.begin(), 1);
    if (text[0] == '"') {
      size = string_length(text);
      if (size == 0) return std::nullopt;
    } else if (text[0] == '#') {
      size = std::min(text.find('\n'), text.size());
      // Servers differ on whether other characters end a comment.
      const std::string_view comment = trim(text.substr(0, size));
      if (!std::ranges::all_of(comment, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); }))
        return std::nullopt;
    } else if (!std::string_view(" \t\r\n,").contains(text[0])) {
      if (!is_name_character(text[0]) && !std::string_view("!$&().:=@[]{}|+-").contains(text[0]))
        return std::nullopt;
      tokens.push_back(text.substr(0, size));
    }
    text.remove_prefix(size);
  }
  return tokens;
}

}  // namespace

std::optional<std::vector<std::string>> find_mutations(std::string_view document) {
  const auto found = graphql_tokens(document);
  if (!found || found->empty()) return std::nullopt;
  const std::vector<std::string_view>& tokens = *found;
  std::vector<std::string> fields;
  int braces = 0;
  int parentheses = 0;
  bool starts_definition = true;
  bool writes = false;
  for (size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view token = tokens[at];
    if (std::exchange(starts_definition, false)) {
      if (!policy::listed("{ query fragment mutation subscription", token)) return std::nullopt;
      writes = token == "mutation" || token == "subscription";
    }
    parentheses += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (parentheses < 0) return std::nullopt;
    if (parentheses > 0) continue;
    braces += token == "{" ? 1 : token == "}" ? -1 : 0;
    if (braces < 0) return std::nullopt;
    starts_definition = token == "}" && braces == 0;
    if (!writes) continue;
    // A fragment may hold any field.
    if ((starts_definition && fields.empty()) || (braces == 1 && token == ".")) return std::nullopt;
    const bool is_alias = at + 1 < tokens.size() && tokens[at + 1] == ":";
    if (braces == 1 && is_name_character(token[0]) && !is_alias && tokens[at - 1] != "@" &&
        std::ranges::count(fields, token) == 0)
      fields.emplace_back(token);
    if (fields.size() > 64) return std::nullopt;
  }
  return starts_definition ? std::optional(std::move(fields)) : std::nullopt;
}

Result<Target> parse_target(std::string_view target) {
  const size_t end = std::min(target.find('?'), target.size());
  Target parsed{percent_decode(target.substr(0, end)), std::string(target.substr(end))};
  // Some servers decode twice, and some drop what follows a semicolon.
  const std::string twice = replaced(percent_decode(parsed.path), "\\", "/");
  const auto is_dots = [](std::string_view name) {
    return policy::listed(". ..", trim(name.substr(0, name.find(';'))));
  };
  if (!target.starts_with('/') || target.contains('#') || twice.contains('\0') ||
      std::ranges::any_of(split(twice, '/'), is_dots))
    return fail(Code::invalid_argument, "the path must be absolute, with no \".\" or \"..\" in it");
  const auto repeated = std::ranges::unique(parsed.path, [](char a, char b) { return a == '/' && b == '/'; });
  parsed.path.erase(repeated.begin(), repeated.end());
  return parsed;
}

Purpose purpose_of(const Head& head, const Target& target, std::optional<std::string_view> body) {
  Purpose purpose{.method = method_of(head), .path = target.path};
  const std::string query = replaced(percent_decode(target.query), "?", "&");
  for (const std::string_view parameter : split(query, '&')) {
    if (parameter.starts_with("_method="))
      purpose.method += "+" + to_upper(parameter.substr(parameter.find('=') + 1));
  }
  const bool is_post = purpose.method == "POST";
  const auto is_this_read = [&](std::string_view pattern) {
    return policy::matches_pattern(pattern, target.path);
  };
  if (const size_t lfs = target.path.find("/info/lfs/"); lfs != std::string::npos)
    purpose.repository = target.path.substr(0, lfs);

  if (policy::listed("GET HEAD OPTIONS", purpose.method)) {
    purpose.kind = Kind::read;
    if (auto repository = above(target.path, "/info/refs")) purpose.repository = std::move(repository);
  } else if (auto pushed_to = above(target.path.substr(0, target.path.find(';')), "/git-receive-pack")) {
    purpose.kind = Kind::push;
    purpose.repository = std::move(pushed_to);
  } else if (auto fetched = above(target.path, "/git-upload-pack"); fetched && is_post) {
    purpose.kind = Kind::fetch;
    purpose.repository = std::move(fetched);
  } else if (is_post && std::ranges::any_of(reads_by_post, is_this_read) && target.query.empty() &&
             is_json(head)) {
    purpose.kind = Kind::read;
  } else if (is_post && above(target.path, "/graphql")) {
    judge_graphql(purpose, head, target, body);
  } else {
    judge_lfs(purpose, head, body);
  }
  return purpose;
}

std::vector<policy::RemoteAction> actions_of(const Purpose& purpose, const std::string& server,
                                             std::optional<std::string_view> body) {
  const policy::RemoteAction whole{.place = server,
                                   .item = purpose.path,
                                   .method = purpose.method,
                                   .change = body ? sha256_hex(*body) : ""};
  if (purpose.operations.empty()) return {whole};
  if (purpose.operations.front() == policy::lfs_upload)
    return {{.place = server,
             .item = purpose.repository.value_or("") + "/info/lfs",
             .method = "POST",
             .operation = purpose.operations.front()}};
  std::vector<policy::RemoteAction> actions(purpose.operations.size(), whole);
  for (size_t i = 0; i < actions.size(); ++i) actions[i].operation = purpose.operations[i];
  return actions;
}

bool matches_any(std::span<const RequestRule> rules, const Purpose& purpose) {
  const bool reads = purpose.kind == Kind::read || purpose.kind == Kind::fetch;
  return std::ranges::any_of(rules, [&](const RequestRule& rule) {
    return (rule.method.empty() || rule.method == purpose.method || (rule.method == "GET" && reads)) &&
           policy::matches_pattern(rule.path, purpose.path);
  });
}

}  // namespace cordon::proxy
