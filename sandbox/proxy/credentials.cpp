#include "sandbox/proxy/credentials.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cctype>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/io.h"
#include "base/text.h"
#include "policy/options.h"

namespace cordon::proxy {
namespace {

namespace json = boost::json;

constexpr int64_t credentials_version = 1;

// In the order of the enum.
constexpr auto source_prefixes = std::to_array<std::string_view>({"file:", "env:", "command:", "git"});

/// Any other start of a secret might be a part of it. A longer one comes before its own start.
constexpr auto token_prefixes = std::to_array<std::string_view>(
    {"ghp_", "gho_", "ghu_", "ghs_", "github_pat_", "glpat-", "gldt-", "npm_", "pypi-", "cio", "hf_", "AIza",
     "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-or-v1-", "sk-", "xoxb-"});

/// A stored field that is a string, which is left out where it is empty.
constexpr auto text_fields = std::to_array<std::pair<std::string_view, std::string Credential::*>>({
    {"name", &Credential::name},
    {"user", &Credential::user},
    {"git_user", &Credential::git_user},
    {"header", &Credential::header},
    {"workspace", &Credential::workspace},
    {"placeholder", &Credential::placeholder},
    {"preset", &Credential::preset},
});

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || punctuation.contains(static_cast<char>(c));
  });
}

Result<std::string> text_from(std::string_view field, const json::value& value) {
  if (!value.is_string()) return fail(Code::invalid_argument, "\"{}\" must be a string", field);
  return std::string(value.get_string());
}

Result<> read_list_item(Credential& credential, std::string_view field, const std::string& text) {
  if (field == "hosts") {
    const auto host = policy::parse_destination(text, policy::https_port);
    if (!host) return fail(Code::invalid_argument, "\"{}\" is not HOST or HOST:PORT", excerpt(text));
    credential.hosts.push_back(*host);
  } else if (field == "variables") {
    credential.variables.push_back(text);
  } else {
    RequestRule rule = TRY(parse_request_rule(text));
    (field == "only" ? credential.only : credential.reads).push_back(std::move(rule));
  }
  return {};
}

Result<Credential> read_credential(const json::object& stored) {
  Credential credential;
  std::string from;
  std::string key;
  for (const auto& member : stored) {
    const std::string_view field = member.key();
    const json::value& value = member.value();
    const auto* const known =
        std::ranges::find(text_fields, field, [](const auto& row) { return row.first; });
    if (known != text_fields.end()) {
      credential.*known->second = TRY(text_from(field, value));
    } else if (field == "from" || field == "key") {
      (field == "from" ? from : key) = TRY(text_from(field, value));
    } else if (field == "without_tls" && value.is_bool()) {
      credential.is_plain = value.get_bool();
    } else if (policy::listed("hosts variables only reads", field) && value.is_array()) {
      for (const json::value& item : value.get_array()) {
        const std::string text = TRY(text_from(field, item));
        TRY(read_list_item(credential, field, text));
      }
    } else {
      // A misspelt "only" would leave the credential wide open.
      return fail(Code::invalid_argument, "\"{}\" is no field of a credential, or has the wrong type",
                  excerpt(field));
    }
  }
  credential.source = TRY(parse_source(from));
  credential.source.key = std::move(key);
  TRY(check_credential(credential));
  return credential;
}

json::object stored_form(const Credential& credential) {
  json::object stored;
  for (const auto& [field, member] : text_fields) {
    if (!(credential.*member).empty()) stored[field] = credential.*member;
  }
  const auto add = [&](std::string_view field, const std::string& item) {
    json::value& list = stored[field];
    (list.is_array() ? list.get_array() : list.emplace_array()).emplace_back(item);
  };
  for (const Destination& host : credential.hosts) add("hosts", host.text(policy::https_port));
  stored["from"] = credential.source.text();
  if (!credential.source.key.empty()) stored["key"] = credential.source.key;
  for (const RequestRule& rule : credential.only) add("only", rule.text());
  for (const RequestRule& rule : credential.reads) add("reads", rule.text());
  for (const std::string& variable : credential.variables) add("variables", variable);
  if (credential.is_plain) stored["without_tls"] = true;
  return stored;
}

}  // namespace

std::string Source::text() const {
  return std::string(source_prefixes.at(static_cast<size_t>(kind))) + value;
}

Result<Source> parse_source(std::string_view text) {
  for (size_t i = 0; i < source_prefixes.size(); ++i) {
    if (!text.starts_with(source_prefixes.at(i))) continue;
    Source source{static_cast<Source::Kind>(i), std::string(text.substr(source_prefixes.at(i).size()))};
    if (source.value.empty() == (source.kind == Source::Kind::git)) return source;
  }
  // It may be the secret itself, so it is not repeated.
  return fail(Code::invalid_argument,
              "a source is file:PATH, env:NAME, command:LINE or git, and never the secret itself");
}

std::string RequestRule::text() const {
  return method.empty() ? path : method + " " + path;
}

Result<RequestRule> parse_request_rule(std::string_view text) {
  text = trim(text);
  const size_t space = text.starts_with('/') ? 0 : std::min(text.find(' '), text.size());
  RequestRule rule{to_upper(text.substr(0, space)), std::string(trim(text.substr(space)))};
  if (rule.path.starts_with('/') && (rule.method.empty() || is_word(rule.method, "-"))) return rule;
  return fail(Code::invalid_argument,
              "\"{}\" is no rule. Give a path, perhaps after a method, as in 'GET /repos/acme/*'",
              excerpt(text));
}

Result<> check_credential(const Credential& credential) {
  const auto refuse = [&](std::string_view why) {
    return fail(Code::invalid_argument, "the credential \"{}\" {}", excerpt(credential.name), why);
  };
  if (!is_word(credential.name, "._-"))
    return refuse("needs a name of letters, digits, dots, dashes and underscores");
  if (credential.hosts.empty()) return refuse("needs a host");
  const Source& source = credential.source;
  if (source.kind == Source::Kind::file && !source.value.starts_with('/'))
    return refuse("needs the absolute path of its file");
  if (source.kind == Source::Kind::env && !is_word(source.value, "_"))
    return refuse("needs the name of a variable after env:");
  if (source.value.contains('\0') || !is_utf8(source.value))
    return refuse("has a source that is not UTF-8 text");
  for (const std::string& user : {credential.user, credential.git_user}) {
    if (user.contains(':') || visible(user) != user)
      return refuse("cannot have a colon or a control character in its user");
  }
  const std::string& header = credential.header;
  const std::string name = to_lower(header.substr(0, header.find(':')));
  if (!header.empty() &&
      (!is_word(name, "-_") || visible(header) != header || header.contains(':') != header.contains("{}") ||
       policy::listed("host content-length transfer-encoding connection", name)))
    return refuse("needs a header such as X-Api-Key, or 'Authorization: token {}' with {} for the secret");
  if (!header.empty() && !credential.user.empty()) return refuse("cannot have both a user and a header");
  if (!std::ranges::all_of(credential.variables,
                           [](const std::string& variable) { return is_word(variable, "_"); }))
    return refuse("has a variable whose name is not letters, digits and underscores");
  if (!credential.placeholder.empty() && !is_word(credential.placeholder, "_-"))
    return refuse("has a placeholder that is not letters, digits, dashes and underscores");
  if (credential.is_plain && !std::ranges::all_of(credential.hosts, policy::is_loopback, &Destination::host))
    return refuse("can go without TLS only to this machine's loopback");
  return {};
}

std::string make_placeholder(std::string_view secret) {
  const auto* const prefix =
      std::ranges::find_if(token_prefixes, [&](std::string_view known) { return secret.starts_with(known); });
  std::string placeholder(prefix == token_prefixes.end() ? "" : *prefix);
  placeholder += "CordonPlaceholder";
  placeholder.resize(secret.size(), '0');
  return placeholder;
}

bool has_placeholder(std::string_view value) {
  constexpr std::string_view basic = "Basic ";
  constexpr std::string_view start = "CordonPlace";
  return value.contains(start) ||
         (value.starts_with(basic) && from_base64(value.substr(basic.size())).value_or("").contains(start));
}

std::string credentials_file(const std::string& config_home) {
  return config_home + "/cordon/credentials.json";
}

Result<std::vector<Credential>> parse_credentials(std::string_view bytes) {
  const Text text = TRY(decode_text(bytes));
  boost::system::error_code error;
  json::value document = json::parse(text.utf8, error);
  if (error) return fail(Code::invalid_argument, "it is not JSON ({})", error.message());
  json::object* top = document.if_object();
  if (top == nullptr || !(*top)["version"].is_int64())
    return fail(Code::invalid_argument, "it has no version");
  if ((*top)["version"].get_int64() > credentials_version)
    return fail(Code::invalid_argument, "a newer Cordon wrote it. Upgrade Cordon");
  const json::array* list = (*top)["credentials"].if_array();
  if (list == nullptr || !std::ranges::all_of(*list, &json::value::is_object))
    return fail(Code::invalid_argument, "\"credentials\" must be a list of objects");
  std::vector<Credential> credentials;
  for (const json::value& stored : *list) {
    Credential credential = TRY(read_credential(stored.get_object()));
    credentials.push_back(std::move(credential));
  }
  return credentials;
}

std::string credentials_text(const std::vector<Credential>& credentials) {
  std::vector<std::string> lines;
  lines.reserve(credentials.size());
  for (const Credential& credential : credentials)
    lines.push_back("\n  " + json::serialize(stored_form(credential)));
  return fmt::format("{{\"version\": {}, \"credentials\": [{}\n]}}\n", credentials_version, join(lines, ","));
}

Result<std::vector<Credential>> read_credentials(const std::string& file) {
  if (!path_exists(file)) return std::vector<Credential>();
  auto credentials = parse_credentials(TRY(read_file_at(AT_FDCWD, file, mib)));
  if (credentials) return credentials;
  return fail(Code::invalid_argument, "cannot use {}: {}", visible(file), credentials.error().message);
}

Result<std::vector<Credential>> read_credentials_for(const std::string& file, const std::string& workspace) {
  std::vector<Credential> credentials = TRY(read_credentials(file));
  std::erase_if(credentials,
                [&](const Credential& one) { return !one.workspace.empty() && one.workspace != workspace; });
  // The first that fits a request is used, so the narrower ones come first.
  std::ranges::sort(credentials, {}, [](const Credential& one) {
    return std::tuple(one.workspace.empty(), one.only.empty(), one.name);
  });
  return credentials;
}

std::string stamp_of(const std::string& file) {
  struct stat status{};
  if (::stat(file.c_str(), &status) != 0) return "";
  return fmt::format("{} {} {}.{}", status.st_ino, status.st_size, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

}  // namespace cordon::proxy
