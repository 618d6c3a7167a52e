// The part of path_classes.h that judges a file's bytes.

#include <algorithm>
#include <string>

#include "base/text.h"
#include "policy/path_classes.h"

namespace cordon::policy {
namespace {

// Lists of words are in lower case, and separated by spaces.

/// How the name of a setting that holds a credential ends.
constexpr std::string_view credential_endings =
    "password passwd passphrase pwd _pass .pass -pass token secret auth authident key key-data";
/// What holds the logins in Composer's and Docker's JSON.
constexpr std::string_view login_sections =
    "http-basic bearer github-oauth gitlab-oauth gitlab-token bitbucket-oauth forgejo-token auths "
    "accesstokens";
/// What holds a token in the JSON that OAuth clients and agent clients save.
constexpr std::string_view token_fields =
    "access_token refresh_token client_secret accesstoken refreshtoken clientsecret secretaccesskey "
    "openai_api_key";
constexpr std::string_view token_prefixes = "ghp_ gho_ ghs_ ghu_ github_pat_ glpat- gldt- hf_";
constexpr std::string_view switch_words = "true false yes no on off null none";
constexpr std::string_view plain_words =
    "test testing development dev local staging production prod ci trace debug info warn warning error "
    "silent "
    "json text utc";
constexpr std::string_view loopback_hosts = "localhost 127.0.0.1 0.0.0.0 [::1] ::1";
/// With one of these nearby, even a short number or an ordinary word may be a secret.
constexpr std::string_view telling_words =
    "pass pw secret token key pin auth login credential seed phrase code";

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view small_letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view name_characters = "abcdefghijklmnopqrstuvwxyz0123456789_.-";
constexpr std::string_view white_space = " \t\r\n";
constexpr size_t shortest_token = 16;

template <class Test>
bool any_word(std::string_view list, Test test) {
  return std::ranges::any_of(split(list, ' '), test);
}

bool is_listed_word(std::string_view word, std::string_view list) {
  return any_word(list, [&](std::string_view listed) { return listed == word; });
}

bool has_only(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

std::string_view skip_any(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

std::string_view up_to_any(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_first_of(characters));
}

/// Without a byte order mark. Windows tools save text as UTF-16, which for ASCII differs only by NULs.
std::string narrow_text(std::string_view bytes) {
  std::string text(bytes);
  std::erase(text, '\0');
  for (const std::string_view mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (text.starts_with(mark)) return text.substr(mark.size());
  }
  return text;
}

/// PKCS #1, PKCS #8 and SEC 1 all start with a SEQUENCE whose first member is the version, 0 or 1. A
/// certificate's first member is another SEQUENCE.
bool is_der_private_key(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 8 || bytes[0] != '\x30') return false;
  const std::string_view content = bytes.substr(bytes[1] == '\x82' ? 4 : bytes[1] == '\x81' ? 3 : 2);
  return content.starts_with("\x02\x01\x00"sv) || content.starts_with("\x02\x01\x01"sv);
}

/// `${NAME}`, `$NAME` or `%NAME%`. A default, as in `${NAME:-text}`, would be a value.
bool is_variable_reference(std::string_view value) {
  if (value.starts_with("${") && value.ends_with('}')) {
    const std::string_view name = value.substr(2, value.size() - 3);
    return has_only(name, "abcdefghijklmnopqrstuvwxyz0123456789_.:-?") &&
           has_only(name.substr(up_to_any(name, ":-?").size()), ":-?");
  }
  if (value.size() > 2 && value.starts_with('%') && value.ends_with('%'))
    return has_only(value.substr(1, value.size() - 2), name_characters);
  return value.starts_with('$') && has_only(value.substr(1), "abcdefghijklmnopqrstuvwxyz_");
}

/// The value that `rest` gives to the name before it, in INI, TOML, YAML, JSON or XML. Empty if it gives
/// none.
std::string_view assigned_value(std::string_view rest, bool is_tag) {
  if (is_tag) {
    if (!rest.starts_with('>')) return {};
    rest = skip_any(rest.substr(1), white_space);
    return rest.starts_with("<![cdata[") ? rest.substr(0, 1) : trim(up_to_any(rest, "<"));
  }
  const bool is_quoted = rest.starts_with('"') || rest.starts_with('\'');
  rest = skip_any(rest.substr(is_quoted ? 1 : 0), is_quoted ? white_space : " \t");
  // NuGet writes <add key="Password" value="...">, and Yarn 1 puts only a space before a quoted value.
  if (is_quoted && rest.starts_with("value")) rest = skip_any(rest.substr(5), white_space);
  if (rest.starts_with('=') || rest.starts_with(':')) {
    rest = skip_any(rest.substr(1), is_quoted ? white_space : " \t");
  } else if (!rest.starts_with('"')) {
    return {};
  }
  if (rest.starts_with("\"\"\"") || rest.starts_with("'''")) return rest.substr(0, 3);
  if (rest.starts_with('"') || rest.starts_with('\'')) return up_to_any(rest.substr(1), rest.substr(0, 1));
  return up_to_any(rest, white_space);
}

/// Bundler names a source's login after its host, as in BUNDLE_GEMS__EXAMPLE__COM.
bool is_bundler_login(std::string_view name) {
  return name.starts_with("bundle_") && name.contains("__") &&
         !is_listed_word(name.substr(0, name.find("__")),
                         "bundle_build bundle_mirror bundle_local bundle_gem");
}

/// Whether `test` holds for any name in the text and the value that follows it. Comments count, since a
/// credential that was commented out still works.
template <class Test>
bool has_setting(std::string_view text, Test test) {
  for (size_t at = text.find_first_of(name_characters); at != std::string_view::npos;) {
    const size_t end = std::min(text.find_first_not_of(name_characters, at), text.size());
    const std::string_view before = text.substr(0, at);
    if (!before.ends_with("${") && test(text.substr(at, end - at), text.substr(end), before.ends_with('<')))
      return true;
    at = text.find_first_of(name_characters, end);
  }
  return false;
}

bool has_login_record(std::string_view text) {
  return has_setting(text, [](std::string_view name, std::string_view rest, bool /*is_tag*/) {
    if (!rest.starts_with('"')) return false;
    if (is_listed_word(name, login_sections)) {
      rest = skip_any(rest.substr(1), ": \t\r\n");
      return rest.starts_with('{') && skip_any(rest.substr(1), white_space).starts_with('"');
    }
    if (!is_listed_word(name, token_fields)) return false;
    // A translation of "access token" is short, or has a space, or is not ASCII.
    const std::string_view value = assigned_value(rest, false);
    return value.size() >= shortest_token && !is_variable_reference(value) &&
           std::ranges::all_of(value, [](unsigned char c) { return c > ' ' && c < 0x7F; });
  });
}

bool has_credential(std::string_view text) {
  const auto is_literal = [](std::string_view credential) {
    credential.remove_suffix(1);
    return !is_variable_reference(credential.substr(credential.find(':') + 1));
  };
  if (std::ranges::any_of(url_credentials(text), is_literal) || text.contains("<apikeys>")) return true;
  return has_setting(text, [](std::string_view name, std::string_view rest, bool is_tag) {
    const auto ends_name = [&](std::string_view ending) { return name.ends_with(ending); };
    // In XML, `key` alone introduces the name of any setting.
    if (name == "key" ||
        (name != "pass" && !any_word(credential_endings, ends_name) && !is_bundler_login(name)))
      return false;
    const std::string_view value = assigned_value(rest, is_tag);
    return !has_only(value, "{}[],") && !is_listed_word(value, switch_words) && !is_variable_reference(value);
  });
}

/// A user name that is long, or starts as a forge's tokens do. An address has "%40" for its "@".
bool is_token_as_user(std::string_view user) {
  return (user.size() >= shortest_token && !user.contains("%40")) ||
         any_word(token_prefixes, [&](std::string_view prefix) { return user.starts_with(prefix); });
}

bool is_small_number(std::string_view text) {
  return text.size() <= 5 && has_only(text, decimal_digits);
}

/// Words such as `api/v1` or `DB_PORT`, which are too short and regular to be a token.
bool has_only_short_words(std::string_view text, std::string_view separators) {
  constexpr size_t longest_word = 14;
  const auto is_capital = [](char c) { return c >= 'A' && c <= 'Z'; };
  while (!(text = skip_any(text, separators)).empty()) {
    const std::string_view word = up_to_any(text, separators);
    const auto digits = std::ranges::count_if(word, [](char c) { return decimal_digits.contains(c); });
    const bool mixes_case = std::ranges::any_of(word.substr(1), is_capital) && word != to_upper(word);
    if (word.size() > longest_word || digits > 2 || mixes_case || !has_only(to_lower(word), name_characters))
      return false;
    text.remove_prefix(word.size());
  }
  return true;
}

/// `[scheme://[user@]]host[:port][/path]`.
bool is_loopback_address(std::string_view text) {
  if (const size_t scheme = text.find("://"); scheme != std::string_view::npos) {
    if (!has_only_short_words(text.substr(0, scheme), "+")) return false;
    text.remove_prefix(scheme + 3);
    if (const size_t at = text.find('@'); at != std::string_view::npos) {
      if (!has_only(text.substr(0, at), small_letters) || at >= shortest_token) return false;
      text.remove_prefix(at + 1);
    }
  }
  const std::string_view authority = up_to_any(text, "/");
  const auto is_host = [&](std::string_view host) {
    if (!authority.starts_with(host)) return false;
    const std::string_view port = authority.substr(host.size());
    return port.empty() || (port.starts_with(':') && is_small_number(port.substr(1)));
  };
  const std::string_view path = text.substr(authority.size());
  return any_word(loopback_hosts, is_host) && path.size() <= 2 * shortest_token &&
         has_only_short_words(path, "/_-");
}

bool has_telling_word(std::string_view text) {
  const std::string lower = to_lower(text);
  return any_word(telling_words, [&](std::string_view word) { return lower.contains(word); });
}

bool is_plain_assignment(std::string_view line) {
  if (line.starts_with("export ")) line = trim(line.substr(7));
  const size_t equals = line.find('=');
  if (equals == std::string_view::npos) return false;
  // The last line of a value in Base64 looks like a name with no value.
  const std::string_view name = trim(line.substr(0, equals));
  if (name.empty() || !has_only_short_words(name, "_.")) return false;
  std::string_view value = trim(line.substr(equals + 1));
  if (value.size() >= 2 && (value.starts_with('"') || value.starts_with('\'')) &&
      value.back() == value.front())
    value = value.substr(1, value.size() - 2);
  const std::string word = to_lower(value);
  if (is_small_number(value)) return value.size() <= 1 || !has_telling_word(name);
  return is_listed_word(word, switch_words) || is_listed_word(word, plain_words) ||
         is_loopback_address(value);
}

bool is_plain_comment(std::string_view comment) {
  comment = trim(skip_any(comment, "#"));
  const bool is_prose = comment.find_first_of(decimal_digits) == std::string_view::npos &&
                        !has_telling_word(comment) && has_only_short_words(comment, " \t,.-'()#");
  return is_prose || is_plain_assignment(comment);
}

}  // namespace

bool has_private_key(std::string_view bytes) {
  if (is_der_private_key(bytes)) return true;
  const std::string text = narrow_text(bytes);
  return text.contains("PRIVATE KEY") || text.contains("PuTTY-User-Key-File");
}

bool is_secret_content(Secrecy secrecy, std::string_view bytes) {
  if (secrecy == Secrecy::none) return false;
  if (secrecy == Secrecy::always || has_private_key(bytes)) return true;
  if (secrecy == Secrecy::if_private_key) return false;
  const std::string text = to_lower(narrow_text(bytes));
  return has_login_record(text) || (secrecy == Secrecy::if_credential && has_credential(text));
}

bool is_plain_settings(std::string_view bytes) {
  const std::string text = narrow_text(bytes);
  return std::ranges::all_of(split(text, '\n'), [](std::string_view line) {
    // A "#" within a value starts no comment.
    line = trim(line);
    const size_t comment = line.starts_with('#') ? 0 : std::min(line.find(" #"), line.size());
    return (comment == 0 || is_plain_assignment(line.substr(0, comment))) &&
           is_plain_comment(trim(line.substr(comment)));
  });
}

std::vector<std::string_view> url_credentials(std::string_view text) {
  constexpr std::string_view mark = "://";
  std::vector<std::string_view> found;
  for (size_t at = text.find(mark); at != std::string_view::npos;) {
    const size_t start = at + mark.size();
    const size_t next = text.find(mark, start);
    const std::string_view url = up_to_any(text.substr(start, next - start), " \t\r\n\"<>");
    std::string_view authority = up_to_any(url, "/");
    // What follows a colon and is no port is a password, even if a slash in it was not escaped.
    const size_t colon = authority.find(':');
    if (colon != std::string_view::npos && !authority.contains('@') && !authority.starts_with('[') &&
        !has_only(authority.substr(colon + 1), decimal_digits))
      authority = url;
    if (const size_t end = authority.rfind('@'); end != std::string_view::npos) {
      const std::string scheme = to_lower(text.substr(at - std::min<size_t>(at, 5), std::min<size_t>(at, 5)));
      const std::string_view user = authority.substr(0, end);
      if (user.contains(':') || (scheme.contains("http") && is_token_as_user(user)))
        found.push_back(authority.substr(0, end + 1));
    }
    at = next;
  }
  return found;
}

}  // namespace cordon::policy
