#include "sandbox/proxy/secrets.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstring>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::proxy {
namespace {

constexpr size_t max_secret_bytes = 16 * kib;
/// A shorter one is found in ordinary data, which hiding it would then damage.
constexpr size_t shortest_hidden_bytes = 8;

std::optional<std::string> value_in_lines(std::string_view text, std::string_view key) {
  const size_t end_of_section = key.starts_with('[') ? key.find(']') + 1 : 0;
  std::string_view section;
  std::optional<std::string> found;
  for (std::string_view line : split(text, '\n')) {
    line = trim(line);
    if (line.starts_with('[')) section = line.substr(0, line.find(']') + 1);
    if (line.starts_with("export ")) line = trim(line.substr(7));
    const std::string_view name = key.substr(end_of_section);
    if (!line.starts_with(name) || (end_of_section > 0 && section != key.substr(0, end_of_section))) continue;
    line = trim(line.substr(name.size()));
    if (!line.starts_with('=') && !line.starts_with(':')) continue;
    line = trim(line.substr(1));
    const bool is_quoted = line.starts_with('"') || line.starts_with('\'');
    found = is_quoted ? line.substr(1, line.find(line[0], 1) - 1) : trim(line.substr(0, line.find(" #")));
  }
  return found;
}

std::optional<std::string> value_in_json(std::string_view text, std::string_view pointer) {
  boost::system::error_code error;
  const boost::json::value document = boost::json::parse(text, error);
  const boost::json::value* found = document.find_pointer(pointer, error);
  return found != nullptr && found->is_string() ? std::optional(std::string(found->get_string()))
                                                : std::nullopt;
}

Result<Secret> ask_git(const Credential& credential, const Destination& host, const Account& account) {
  std::string question = fmt::format("protocol={}\nhost={}\n", credential.is_plain ? "http" : "https",
                                     host.text(credential.is_plain ? policy::http_port : policy::https_port));
  if (!credential.user.empty()) question += "username=" + credential.user + "\n";
  const auto answer =
      account.run({.argv = {"git", "-C", "/", "-c", "core.askPass=", "credential", "fill"},
                   .variables = {{"GIT_TERMINAL_PROMPT", "0"}, {"GIT_ASKPASS", ""}, {"SSH_ASKPASS", ""}}},
                  question + "\n");
  if (!answer) {
    return fail(Code::not_found, "Git's credential helper has no login for {} ({})",
                host.text(policy::https_port), answer.error().message);
  }
  Secret secret;
  for (const std::string_view line : split(*answer, '\n')) {
    if (line.starts_with("username=")) secret.user = line.substr(line.find('=') + 1);
    if (line.starts_with("password=")) secret.value = line.substr(line.find('=') + 1);
  }
  secret.value = TRY(pick_secret(secret.value, ""));
  return secret;
}

Result<std::string> text_of_source(const Source& source, const Account& account) {
  if (source.kind == Source::Kind::file && account.can_be_changed(source.value))
    return fail(Code::permission_denied,
                "commands can reach that file. Move it out of the workspace and of every --allow-write path");
  if (source.kind == Source::Kind::file) return read_file_at(AT_FDCWD, source.value, mib);
  if (source.kind == Source::Kind::command) return account.run({.argv = {"/bin/sh", "-c", source.value}});
  const auto found = account.variables.find(source.value);
  if (found != account.variables.end()) return found->second;
  return fail(Code::not_found, "{} was not set when Cordon started", source.value);
}

std::string percent_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool is_plain = std::isalnum(c) != 0 || std::string_view("-._~").contains(static_cast<char>(c));
    encoded += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

/// As it is, and as a URL, JSON or HTML would hold it.
void add_forms(std::vector<std::string>& forms, const std::string& text) {
  std::string in_json = boost::json::serialize(boost::json::string_view(text));
  in_json = in_json.substr(1, in_json.size() - 2);
  for (const std::string& form :
       {text, percent_encoded(text), replaced(percent_encoded(text), "%2F", "/"), in_json,
        replaced(in_json, "/", "\\/"),
        replaced(replaced(replaced(replaced(text, "&", "&amp;"), "<", "&lt;"), ">", "&gt;"), "\"",
                 "&quot;")}) {
    if (form.size() >= shortest_hidden_bytes && std::ranges::count(forms, form) == 0) forms.push_back(form);
  }
}

}  // namespace

Result<std::string> pick_value(std::string_view bytes, const std::string& key) {
  const Result<Text> decoded = decode_text(bytes);
  if (!decoded) return fail(Code::invalid_argument, "it is not UTF-8 text, and has no byte order mark");
  const std::string text = replaced(trim(decoded->utf8), "\r", "\n");
  auto picked = key.empty()             ? text
                : text.starts_with('{') ? value_in_json(text, key)
                                        : value_in_lines(text, key);
  if (picked) return std::move(*picked);
  return fail(Code::not_found, "it has no {}", excerpt(key));
}

Result<std::string> pick_secret(std::string_view bytes, const std::string& key) {
  Result<std::string> picked = pick_value(bytes, key);
  if (!picked) return picked;
  if (picked->contains('\n'))
    return fail(Code::invalid_argument, "it has several lines. Name the one with the secret by --key");
  if (picked->size() > max_secret_bytes || visible(*picked) != *picked)
    return fail(Code::invalid_argument,
                "it is too long for a header, or has a character that cannot be printed");
  if (picked->empty()) return fail(Code::not_found, "it is empty");
  if (picked->size() < shortest_hidden_bytes) {
    return fail(Code::invalid_argument,
                "it is under {} bytes, too short to be told from other text in a server's answer",
                shortest_hidden_bytes);
  }
  return picked;
}

Result<Secret> fetch_secret(const Credential& credential, const Destination& host, const Account& account) {
  const Source& source = credential.source;
  if (source.kind == Source::Kind::git) return ask_git(credential, host, account);
  auto secret = text_of_source(source, account);
  if (secret) secret = pick_secret(*secret, source.key);
  if (secret) return Secret{.value = std::move(*secret)};
  // A line may have a secret of its own in it.
  return fail(secret.error().code, "{} gave no secret: {}",
              source.kind == Source::Kind::command ? "its command" : excerpt(source.text()),
              secret.error().message);
}

Authorization authorization_for(const Credential& credential, const Secret& secret, bool is_for_git) {
  Authorization authorization{"Authorization", "Bearer " + secret.value};
  std::string user = is_for_git && !credential.git_user.empty() ? credential.git_user : credential.user;
  if (user.empty() && credential.header.empty() && (is_for_git || credential.git_user.empty()))
    user = secret.user;
  if (!user.empty()) {
    const std::string login = to_base64(user + ":" + secret.value);
    authorization.value = "Basic " + login;
    add_forms(authorization.forms, login.substr(0, login.find('=')));
  } else if (const size_t colon = credential.header.find(':'); !credential.header.empty()) {
    authorization.name = credential.header.substr(0, colon);
    authorization.value = colon == std::string::npos
                              ? secret.value
                              : replaced(trim(credential.header.substr(colon + 1)), "{}", secret.value);
  }
  add_forms(authorization.forms, secret.value);
  return authorization;
}

Result<> withhold_variables(const std::vector<Credential>& credentials, Fd& withheld) {
  for (const Credential& credential : credentials) {
    std::vector<std::string> names = credential.variables;
    if (credential.source.kind == Source::Kind::env) names.push_back(credential.source.value);
    for (const std::string& name : names) {
      char* value = std::getenv(name.c_str());
      if (value == nullptr) continue;
      if (!withheld) withheld.reset(::memfd_create("withheld", MFD_CLOEXEC));
      if (!withheld) return fail_errno("cannot set {} aside", name);
      TRY(write_all(withheld.get(), name + "="));
      TRY(write_all(withheld.get(), {value, std::strlen(value) + 1}));
      ::unsetenv(name.c_str());
      ::explicit_bzero(value, std::strlen(value));
    }
  }
  return {};
}

void restore_variables(int withheld, Variables& variables) {
  // Several processes share the file's position.
  std::string entries(mib, '\0');
  entries.resize(std::max<ssize_t>(::pread(withheld, entries.data(), entries.size(), 0), 0));
  for (const std::string_view entry : split(entries, '\0')) {
    if (const size_t equals = entry.find('='); equals != std::string_view::npos)
      variables[std::string(entry.substr(0, equals))] = entry.substr(equals + 1);
  }
}

}  // namespace cordon::proxy
