// What the proxy reads of Git's protocol and objects (gitprotocol-pack, gitformat-signature).

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/remote_actions.h"
#include "sandbox/proxy/formats/openings.h"

namespace cordon::proxy {

/// What a client of git-receive-pack sends before its pack.
struct Push {
  struct Update {
    std::string old_id;
    std::string new_id;
    std::string ref;
  };

  /// None where git only probes, or has nothing to push.
  std::vector<Update> updates;
  std::vector<std::string> options;
  bool wants_report = false;
  bool has_side_band = false;
};

inline constexpr size_t max_push_bytes = size_t{1} << 20;

Parsed<Push> parse_push(std::string_view bytes);

/// `default_branch` is a whole ref. Where it is unknown, any branch may be the default.
std::vector<policy::RemoteAction> actions_of(const Push& push, const std::string& remote,
                                             const std::optional<std::string>& default_branch);

/// The answer by which git shows `message`, and each ref as rejected.
std::string push_rejection(const Push& push, std::string_view message);

/// The ref that HEAD names, from the start of git-upload-pack's first words in protocol 0.
Parsed<std::string> parse_default_branch(std::string_view bytes);

/// Whether it is a commit or a tag, and so cannot pass for a login, a mail or a package.
bool is_git_object(std::string_view bytes);

}  // namespace cordon::proxy
