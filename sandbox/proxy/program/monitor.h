// The monitor: the parent of the proxy, which stays unconfined to do four things for it. It talks to no
// command and no server, and does not trust the proxy: what it runs comes from the user's own files.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/fd.h"
#include "sandbox/channel.h"
#include "sandbox/proxy/messages.h"

namespace cordon::proxy {

struct Errand {
  enum class Kind : uint8_t {
    /// The reply is the list of credentials.
    list,
    /// The reply is the Secret of `credential` for `host`.
    fetch_secret,
    /// Runs git-upload-pack or git-receive-pack at `remote`. The reply carries a socket for its stdin and
    /// stdout, and a file with its stderr. It is killed when the reply's channel closes.
    start_ssh,
    /// The reply is the signature of `object`.
    sign,
  };

  Kind kind = Kind::list;
  Credential credential;
  Destination host;
  policy::SshRemote remote;
  bool is_push = false;
  bool wants_protocol_2 = false;
  std::string object;
};

/// Serves each Errand in a child of its own, until the proxy's end of `channel` closes.
void run_monitor(const Plan& plan, const Fd& withheld, const Fd& channel);

}  // namespace cordon::proxy
