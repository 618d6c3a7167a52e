// The user's credentials: where each secret comes from and where it may go. None of this is a secret.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "policy/hosts.h"

namespace cordon::proxy {

using policy::Destination;

struct Source {
  enum class Kind : uint8_t { file, env, command, git };

  Kind kind = Kind::git;
  /// An absolute path, a variable's name or a shell line. Empty for Git's credential helper.
  std::string value;
  /// Picks the secret out of a larger text: "NAME" or "[SECTION]NAME" for a line `NAME = SECRET`, or a JSON
  /// pointer. Empty where the text is the secret.
  std::string key;

  /// As --from spells it.
  std::string text() const;
  bool operator==(const Source&) const = default;
};

Result<Source> parse_source(std::string_view text);

/// "METHOD PATH", or a path alone for any method. In a path, `*` stands for any text.
struct RequestRule {
  /// Empty for any. GET covers all that only reads, a fetch included.
  std::string method;
  std::string path;

  std::string text() const;
  bool operator==(const RequestRule&) const = default;
};

Result<RequestRule> parse_request_rule(std::string_view text);

struct Credential {
  std::string name;
  /// At least one.
  std::vector<Destination> hosts;
  Source source;
  /// With a user it is sent as Basic. Otherwise it is Bearer, unless `header` is set.
  std::string user;
  /// The same, for Git's own requests alone. Forges want Basic there, and Bearer for their API.
  std::string git_user;
  /// "NAME", or "NAME: TEXT" with {} for the secret.
  std::string header;
  /// Where there are any, other requests go without it.
  std::vector<RequestRule> only;
  /// Requests that need no grant, whatever their method.
  std::vector<RequestRule> reads;
  /// Empty for every workspace.
  std::string workspace;
  /// What commands get in `variables` and in the files of `preset`. See make_placeholder().
  std::string placeholder;
  std::vector<std::string> variables;
  std::string preset;
  /// It goes to this machine's loopback without TLS.
  bool is_plain = false;

  bool operator==(const Credential&) const = default;
};

/// Refuses what could not be sent or stored. Each failure is `invalid_argument`.
Result<> check_credential(const Credential& credential);

/// As long as the secret, and with its prefix if that is a well-known one, since tools check both.
std::string make_placeholder(std::string_view secret);

/// Whether a header's value has one, plain or in Basic's encoding.
bool has_placeholder(std::string_view value);

/// `config_home` is the user's XDG_CONFIG_HOME.
std::string credentials_file(const std::string& config_home);

Result<std::vector<Credential>> parse_credentials(std::string_view bytes);
std::string credentials_text(const std::vector<Credential>& credentials);

/// A missing file has none.
Result<std::vector<Credential>> read_credentials(const std::string& file);

/// Those of the file that are for `workspace`.
Result<std::vector<Credential>> read_credentials_for(const std::string& file, const std::string& workspace);

/// Differs once the file has been written, replaced, made or removed.
std::string stamp_of(const std::string& file);

}  // namespace cordon::proxy
