// Every setting as a typed value, with its default.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/log.h"
#include "policy/permission.h"

namespace cordon::settings {

enum class Inherit { core, all, none };

/// `automatic` is the full tier, or the landlock tier where that fails.
enum class SandboxChoice { full, automatic, landlock, off };

/// `automatic` needs a token once one is configured or the workspace has ever had a named one.
enum class AuthMode { automatic, none, bearer, oauth };

enum class GitAccess { write, read_only, hidden };

enum class Toolset { coding, ops, delegate };

/// Which of the daemon's environment variables commands get.
struct EnvironmentRules {
  Inherit inherit = Inherit::core;
  /// --env NAME: passed on even if the name looks secret.
  std::vector<std::string> pass;
  /// --env NAME=VALUE and SHELL_ENV_SET.
  std::map<std::string, std::string> set;
  /// Globs over names, in any letter case.
  std::vector<std::string> exclude;
  std::vector<std::string> include_only;
};

struct OAuthSettings {
  std::string password;
  /// Where `password` came from, if from a file.
  std::string password_file;
  /// A pre-registered client.
  std::string client_id;
  std::string client_secret;
  std::vector<std::string> redirect_uris;
  /// In seconds. Nothing means the default.
  std::optional<int64_t> token_ttl;
  std::optional<int64_t> refresh_grace;
};

/// The chat-completions endpoint behind the delegate toolset. There is no default one.
struct ModelSettings {
  std::string api_base;
  std::string api_key;
  std::string name;
  /// A JSON object of further fields for each request.
  std::string extra_fields = "{}";
  /// What a request may take of the model's context.
  uint32_t context_tokens = 100'000;
  /// For one attempt at a request.
  uint32_t timeout_seconds = 600;
};

/// What the operator chose, from flags, the environment and config.toml.
struct Settings {
  std::string workspace = ".";
  /// Whether the operator named the workspace. If not, it is the current folder.
  bool workspace_named = false;
  /// The file that was read. Empty where there is none.
  std::string config_file;
  bool stdio = false;
  /// What stdio and /mcp serve.
  Toolset toolset = Toolset::coding;
  /// Searched after the workspace's own.
  std::vector<std::string> skill_roots;
  /// Empty for the built-in one.
  std::string detection_registry;
  ModelSettings model;
  std::string host = "127.0.0.1";
  uint16_t port = 8765;
  /// How long a client has to answer a question for its user. 0 means that it is asked none.
  uint16_t ask_timeout_seconds = 45;
  /// No desktop notification tells of a request that waits.
  bool no_notifications = false;
  /// 0 means that the HTTP server never exits for lack of work.
  uint32_t idle_exit_seconds = 0;
  /// After SIGTERM, for the HTTP calls under way. Kubernetes and the systemd unit kill after 30 seconds.
  uint16_t drain_timeout_seconds = 20;
  AuthMode auth_mode = AuthMode::automatic;
  std::string auth_token;
  /// Where `auth_token` came from, if from a file.
  std::string auth_token_file;
  /// Opens only /metrics.
  std::string metrics_token;
  std::string metrics_token_file;
  std::string server_url;
  bool trust_proxy_headers = false;
  /// Whether an HTTP client's prompt can also grant what reaches outside the sandbox.
  bool trust_http_prompts = false;
  std::string tls_cert;
  std::string tls_key;
  std::vector<std::string> allowed_origins;
  OAuthSettings oauth;

  policy::Mode mode = policy::Mode::safe;
  SandboxChoice sandbox = SandboxChoice::full;
  GitAccess git = GitAccess::write;
  bool read_only_workspace = false;
  /// Whether the history holds what commands change. It always holds patches.
  bool records_commands = true;
  bool allow_network = false;
  /// Host patterns, as given. When there are any, they narrow what `network` reaches.
  std::vector<std::string> allow_hosts;
  /// Ports of the cell that the host can reach, and ports of the host that the cell can, as given.
  std::vector<std::string> publish;
  std::vector<std::string> forward;
  /// Globs of files that do not count as secret.
  std::vector<std::string> allow_secrets;
  std::vector<std::string> more_secrets;
  std::vector<std::string> more_protected;
  std::vector<std::string> allow_devices;
  /// For each command. Nothing means the default.
  std::optional<uint64_t> memory_max;
  std::optional<uint64_t> memory_total;
  std::optional<uint64_t> pids_max;
  std::vector<std::string> allow_read;
  std::vector<std::string> allow_write;
  std::optional<uint64_t> history_quota;
  /// Those of `allow_write` that lie in a read-only workspace and are made if missing, by their paths in it.
  std::vector<std::string> write_paths;
  EnvironmentRules environment;

  /// An absolute path. Empty where calls are not recorded.
  std::string audit_log;
  /// Lower-case hex. Empty where any build may run.
  std::string required_digest;

  log::Level log_level = log::Level::info;
  /// Only the server's. Subcommands write for a person.
  log::Format log_format = log::Format::text;

  /// About what the operator set in vain.
  std::vector<std::string> warnings;
};

}  // namespace cordon::settings
