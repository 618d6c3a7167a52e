#include "policy/path_classes.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <utility>

#include "base/path.h"
#include "base/text.h"

namespace cordon::policy {
namespace {

/// Text in lower case that may have one "*".
class NamePattern {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): the tables spell patterns as literals.
  constexpr NamePattern(const char* text) : NamePattern(std::string_view(text)) {}
  constexpr explicit NamePattern(std::string_view text)
      : head_(text.substr(0, text.find('*'))),
        tail_(text.substr(std::min(head_.size() + 1, text.size()))),
        has_star_(head_.size() < text.size()) {}

  constexpr std::string_view head() const { return head_; }

  bool fits(std::string_view text) const {
    if (!has_star_) return text == head_;
    // One byte rules out most names, and saves a call of memcmp.
    if (!tail_.empty() && !text.ends_with(tail_.back())) return false;
    return text.size() >= head_.size() + tail_.size() && text.starts_with(head_) && text.ends_with(tail_);
  }

  /// The whole names at the start of `path` that fit. The "*" stays within one name.
  std::string_view start_of(std::string_view path) const {
    if (!head_.empty() && (!path.starts_with(head_.front()) || !path.starts_with(head_))) return {};
    const std::string_view start = path.substr(0, path.find('/', head_.size()));
    return fits(start) ? start : std::string_view();
  }

 private:
  std::string_view head_;
  std::string_view tail_;
  bool has_star_;
};

/// A folder from which a client loads hooks, servers, plugins, agents, skills or tasks. Clients keep adding
/// such things, so everything in it is protected unless it is listed here. Lists are separated by spaces.
struct ClientFolder {
  NamePattern name;
  /// The files that run nothing unasked. Their "*" may span folders.
  std::string_view inert = {};
  /// The folders in it that only hold work.
  std::string_view work = {};
};

/// Inert in every client's folder.
constexpr std::string_view inert_everywhere =
    ".gitignore .gitkeep .ds_store readme.md rules/*.md rules/*.mdc";

// clang-format off
constexpr auto client_folders = std::to_array<ClientFolder>({
  // Agent clients.
  {".agent"},
  {".agents", "agents.md plans/*.md"},
  {".amazonq"},
  {".amp"},
  {".augment"},
  {".claude", "claude.md claude.local.md plans/*.md agent-memory/*.md agent-memory-local/*.md", "worktrees"},
  {".cline"},
  {".clinerules/hooks"},
  {".codebuddy"},
  {".codex", "agents.md"},
  {".continue"},
  {".crush"},
  {".cursor", "bugbot.md plans/*.md"},
  {".devin"},
  {".factory"},
  {".gemini", "gemini.md styleguide.md"},
  {".github/agents"},
  {".github/copilot"},
  {".github/extensions"},
  {".github/hooks"},
  {".github/skills"},
  {".goose"},
  {".junie", "guidelines.md agents.md"},
  {".kilo", "plans/*.md", "worktrees"},
  {".kilocode", "", "worktrees"},
  {".kiro", "steering/*.md", "specs"},
  {".opencode", "plans/*.md"},
  {".openhands"},
  {".pi"},
  {".qoder"},
  {".qwen", "qwen.md", "worktrees"},
  {".roo", "rules-*.md"},
  {".trae"},
  {".warp"},
  {".windsurf"},
  // Editors. A launch configuration runs only when someone starts it.
  {".devcontainer"},
  {".fleet"},
  {".helix"},
  {".idea", ".name *.iml modules.xml vcs.xml encodings.xml icon.svg icon.png codestyles/*.xml copyright/*.xml "
            "dictionaries/*.xml inspectionprofiles/*.xml libraries/*.xml"},
  {".theia"},
  {".vscode", "extensions.json launch.json *.code-snippets"},
  {".zed"},
  // mise runs hooks and templates when a shell enters the project, but a task only when asked.
  {".config/mise", "", "tasks"},
  {".mise", "", "tasks"},
  {"mise/conf.d"},
});

constexpr auto protected_files = std::to_array<NamePattern>({
  // Agent clients.
  ".mcp.json", ".github/mcp.json", ".github/lsp.json", ".aider.conf.yml", ".continuerc.json", ".crush.json",
  "crush.json", "kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc",
  // Editors.
  "*.code-workspace", "*.sublime-project", ".devcontainer.json", ".dir-locals.el", ".dir-locals-2.el",
  ".exrc", ".vimrc", ".gvimrc", ".lvimrc", ".nvimrc", ".nvim.lua", ".lazy.lua", ".neoconf.json",
  ".vim/coc-settings.json", ".ycm_extra_conf.py",
  // Shells. direnv asks again when `.envrc` changes, but not for what that loads.
  ".envrc", ".envrc.local", ".envrc.private", ".direnv/*.rc",
  "mise.toml", "mise.*.toml", ".mise.toml", ".mise.*.toml", ".miserc.toml", ".rtx.toml", "mise/config*.toml",
  ".config/mise.toml", ".config/mise.*.toml",
});

struct SecretName {
  NamePattern name;
  Secrecy secrecy;
  /// The name of the folder that it must be in, if any.
  std::string_view folder = {};
};

/// The first that fits decides.
constexpr auto secret_names = [] {
  using enum Secrecy;
  return std::to_array<SecretName>({
    {".env", always}, {".env.*", always}, {".dev.vars", always},
    // Keys.
    {"id_rsa", always}, {"id_dsa", always}, {"id_ecdsa", always}, {"id_ecdsa_sk", always},
    {"id_ed25519", always}, {"id_ed25519_sk", always}, {"*.p12", always}, {"*.pfx", always}, {"*.ppk", always},
    {"*.pem", if_private_key}, {"*.key", if_private_key}, {"*.p8", if_private_key}, {"*.pk8", if_private_key},
    {"id_rsa*", if_private_key}, {"id_dsa*", if_private_key}, {"id_ecdsa*", if_private_key},
    {"id_ed25519*", if_private_key}, {"ssh_host_*_key", if_private_key},
    // Git and other network clients.
    {".netrc", always}, {"_netrc", always}, {".authinfo", always}, {".git-credentials", always},
    {"hosts.yml", if_credential, "gh"}, {"rclone.conf", if_credential}, {".sentryclirc", if_credential},
    // Package managers.
    {".npmrc", if_credential}, {".yarnrc", if_credential}, {".yarnrc.yml", if_credential},
    {"bunfig.toml", if_credential}, {".bunfig.toml", if_credential},
    {".pypirc", if_credential}, {"pip.conf", if_credential}, {".condarc", if_credential},
    {"auth.toml", if_credential, "pypoetry"},
    {"credentials", always, ".cargo"}, {"credentials.toml", always, ".cargo"},
    {"config.toml", if_credential, ".cargo"},
    {"credentials", always, ".gem"}, {"config", if_credential, ".bundle"},
    {"gradle.properties", if_credential}, {"settings.xml", if_credential},
    {"settings-security.xml", always, ".m2"}, {"nuget.config", if_credential}, {"auth.json", if_login_record},
    // Databases.
    {".pgpass", always}, {"pgpass.conf", always}, {".pg_service.conf", if_credential},
    {".my.cnf", if_credential}, {".mylogin.cnf", always},
    // Containers and clouds.
    {"config.json", if_credential, ".docker"}, {".dockercfg", if_credential},
    {"config", if_credential, ".kube"}, {"kubeconfig", if_credential}, {"*.kubeconfig", if_credential},
    {"kubeconfig*.yaml", if_credential}, {"kubeconfig*.yml", if_credential},
    {"credentials", always, ".aws"}, {"config", if_credential, ".aws"}, {".s3cfg", if_credential},
    {".boto", if_credential}, {".databrickscfg", if_credential},
    {"credentials.db", always, "gcloud"}, {"access_tokens.db", always, "gcloud"},
    {"msal_token_cache.*", always, ".azure"}, {"accesstokens.json", always, ".azure"},
    {".terraformrc", if_credential}, {"terraform.rc", if_credential}, {"credentials.tfrc.json", always},
    {".vault-token", always}, {"token", always, "huggingface"}, {"token", always, ".huggingface"},
    {"*credentials.json", if_login_record}, {"*creds.json", if_login_record}, {"*key.json", if_login_record},
    {"token.json", if_login_record}, {"client_secret*.json", if_login_record},
    {"*account.json", if_login_record}, {"service-account*.json", if_login_record},
    {"service_account*.json", if_login_record},
  });
}();
// clang-format on

constexpr auto secret_folder_names = std::to_array<std::string_view>({".ssh", ".gnupg"});

/// A word that makes `.env.*` a file to copy from.
constexpr auto example_words = std::to_array<std::string_view>(
    {"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"});

/// What a package manager put here is public, and must stay free to be replaced and removed.
constexpr auto package_folder_names =
    std::to_array<std::string_view>({"node_modules", "bower_components", "site-packages", "dist-packages"});

/// The rows of a table whose names do not start with a dot. A walk meets few names that do, and every other
/// name is compared with these alone.
template <const auto& Table>
constexpr auto undotted = [] {
  constexpr auto is_undotted = [](const auto& row) {
    if constexpr (requires { row.name; }) {
      return !row.name.head().starts_with('.');
    } else {
      return !row.head().starts_with('.');
    }
  };
  // Rows have no default value, so the array starts as a copy and only its first `count` rows are used.
  auto rows = Table;
  const auto count =
      static_cast<size_t>(std::copy_if(Table.begin(), Table.end(), rows.begin(), is_undotted) - rows.begin());
  return std::pair(rows, count);
}();

template <const auto& Table>
auto rows_for(std::string_view name) {
  const auto& [rows, count] = undotted<Table>;
  return name.starts_with('.') ? std::span(Table.data(), Table.size()) : std::span(rows.data(), count);
}

bool is_one_of(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

std::string_view first_name(std::string_view path) {
  return path.substr(0, path.find('/'));
}

/// What follows the first `length` bytes of a path and the slash after them.
std::string_view after(std::string_view path, size_t length) {
  return path.substr(std::min(length + 1, path.size()));
}

bool fits_listed(std::string_view list, std::string_view text) {
  while (!list.empty()) {
    const std::string_view pattern = list.substr(0, list.find(' '));
    if (NamePattern(pattern).fits(text)) return true;
    list = after(list, pattern.size());
  }
  return false;
}

struct FoundPlace {
  /// Where the place ends in the path. 0 if there is none.
  size_t end = 0;
  /// Null for a lone file.
  const ClientFolder* folder = nullptr;
};

/// The outermost place in a path that is in lower case. A package folder ends the search only outside a
/// place, since a client would load a skill that is named `node_modules`.
FoundPlace find_place(std::string_view path) {
  for (std::string_view rest = path; !rest.empty(); rest = after(rest, first_name(rest).size())) {
    if (is_one_of(package_folder_names, first_name(rest))) break;
    for (const ClientFolder& folder : rows_for<client_folders>(rest)) {
      const size_t length = folder.name.start_of(rest).size();
      if (length > 0 && !fits_listed(folder.work, first_name(after(rest, length))))
        return {path.size() - rest.size() + length, &folder};
    }
    for (const NamePattern& file : rows_for<protected_files>(rest)) {
      if (file.start_of(rest).size() == rest.size()) return {path.size()};
    }
  }
  return {};
}

bool lies_in_folder_named(std::span<const std::string_view> names, std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (is_one_of(names, path.substr(0, slash))) return true;
    path.remove_prefix(slash + 1);
  }
  return false;
}

bool is_example_name(std::string_view name) {
  return name.starts_with(".env.") && std::ranges::any_of(split(name, '.'), [](std::string_view word) {
           return is_one_of(example_words, word);
         });
}

/// Google's consoles name a downloaded key after the project and the first 10 or 12 digits of the key's ID.
bool is_downloaded_key_name(std::string_view name) {
  constexpr std::string_view extension = ".json";
  if (!name.ends_with(extension) || !name.contains('-')) return false;
  name.remove_suffix(extension.size());
  const std::string_view id = name.substr(name.rfind('-') + 1);
  const bool is_timestamp = id.size() == 10 && parse_integer<uint64_t>(id);
  return (id.size() == 10 || id.size() == 12) && !is_timestamp && parse_integer<uint64_t>(id, 16);
}

}  // namespace

bool is_dot_git(std::string_view name) {
  return equals_ignoring_case(name, ".git");
}

bool is_protected_file(std::string_view path) {
  const std::string lower = to_lower(path);
  const FoundPlace place = find_place(lower);
  if (place.folder == nullptr) return place.end > 0;
  const std::string_view inside = after(lower, place.end);
  const bool is_inert = fits_listed(inert_everywhere, inside) || fits_listed(place.folder->inert, inside);
  // A client that is started among inert files would load its own folder from there.
  return !is_inert || is_protected_file(inside);
}

std::string_view protected_place(std::string_view path) {
  return path.substr(0, find_place(to_lower(path)).end);
}

std::vector<std::string_view> work_folders_in(std::string_view folder) {
  const FoundPlace place = find_place(to_lower(folder));
  if (place.folder == nullptr || place.end != folder.size() || place.folder->work.empty()) return {};
  return split(place.folder->work, ' ');
}

bool holds_protected_files(std::string_view path) {
  const std::string lower = to_lower(path);
  if (find_place(lower).folder != nullptr) return true;
  const std::string name = std::string(base_name(lower)) + '/';
  const auto is_below = [&](const NamePattern& pattern) { return pattern.head().starts_with(name); };
  return (std::ranges::any_of(rows_for<client_folders>(name), is_below, &ClientFolder::name) ||
          std::ranges::any_of(rows_for<protected_files>(name), is_below)) &&
         !lies_in_folder_named(package_folder_names, lower);
}

Secrecy secrecy_of(std::string_view path) {
  const std::string lower = to_lower(path);
  const std::string_view name = base_name(lower);
  if (lies_in_folder_named(package_folder_names, lower)) return Secrecy::none;
  if (lies_in_folder_named(secret_folder_names, lower)) return Secrecy::always;
  for (const SecretName& row : rows_for<secret_names>(name)) {
    if (row.name.fits(name) && (row.folder.empty() || row.folder == base_name(parent_path(lower))))
      return is_example_name(name) ? Secrecy::none : row.secrecy;
  }
  return is_downloaded_key_name(name) ? Secrecy::if_login_record : Secrecy::none;
}

bool holds_secret_files(std::string_view path) {
  const std::string lower = to_lower(path);
  return is_one_of(secret_folder_names, base_name(lower)) &&
         !lies_in_folder_named(package_folder_names, lower);
}

}  // namespace cordon::policy
