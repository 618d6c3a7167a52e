// What the broker, the daemon and the proxy say to each other. No secret passes here.
//
// The broker sends a Plan, and hands its end of the channel to the daemon. The daemon sends Orders and gets
// Questions. What needs a reply carries a channel for it, as send_question() makes one. The proxy ends when
// the daemon's end closes.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "policy/egress.h"
#include "policy/remote_actions.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/users_programs.h"

namespace cordon::proxy {

/// It decides where secrets come from and go, so the daemon has no say in it. Its packet carries the withheld
/// variables, if there are any.
struct Plan {
  Account account;
  std::string workspace;
  std::string credentials_file;
  /// They come before those of the file.
  std::vector<Credential> more_credentials;
};

/// What holds for one connection of a command.
struct Admission {
  policy::EgressRules rules;
  /// The hosts for which the command trusts the proxy's certificates.
  std::vector<std::string> certified;
  /// Where the client believes that it has connected, if it knows of no proxy.
  std::optional<Destination> direct;
  /// The connection is not the command's own, and is turned away.
  bool is_foreign = false;
  /// It comes back in each Use.
  std::string caller;
};

inline constexpr std::string_view foreign_connection =
    "this port is only for the processes of the command that was granted the network. If a server from an "
    "earlier command made this request, stop it, so that this command starts its own.";

struct Order {
  enum class Kind : uint8_t {
    /// Its packet carries a client.
    serve,
    /// Its packet carries two connected sockets.
    relay,
    /// Ends every connection of the owner.
    close,
    /// Makes certificates for those of `admission.certified` that have none, and replies with the Trust.
    certify,
  };

  Kind kind = Kind::serve;
  /// A command or a bridge.
  uint64_t owner = 0;
  Admission admission;
};

/// The files that make programs trust the proxy.
struct Trust {
  /// In PEM: the proxy's authorities and those that the user has added.
  std::string extra;
  /// The same, with the system's.
  std::string bundle;
  /// The bundle, as a Java key store.
  std::string java_store;
};

/// What a command's result should say.
struct Notice {
  std::string code;
  std::string evidence;
  std::string fix;
};

/// One use of a credential, for the activity log.
struct Use {
  std::string credential;
  /// Such as "GET https://example.com/path", without the query.
  std::string subject;
  /// "ok", "refused" or "error", and perhaps why.
  std::string outcome;
  std::string reason;
  std::string caller;
};

struct Question {
  enum class Kind : uint8_t {
    /// The reply is empty, and shows that the command's result will have it.
    notice,
    /// The same, for a `destination` that a grant would open.
    blocked,
    /// It takes no reply.
    use,
    /// The reply carries a socket of `family` in the command's network.
    socket_inside,
    /// The reply is whether the port of `destination` is Cordon's own.
    is_own_port,
    /// These two carry the client's socket. The reply is an error, in words for the client, unless it may.
    may_act,
    may_sign,
  };

  Kind kind = Kind::notice;
  uint64_t owner = 0;
  Notice notice;
  Destination destination;
  Use use;
  int32_t family = 0;
  /// A push that may be a force comes as a plain one, since only the daemon can tell.
  std::vector<policy::RemoteAction> actions;
  /// The start of the request's body, for the person to see.
  std::string body;
};

}  // namespace cordon::proxy
