#include "policy/path_classes.h"

#include <algorithm>
#include <array>
#include <span>
#include <string>

#include "base/path.h"
#include "base/text.h"

namespace cordon::policy {
namespace {

// In these tables a name is in lower case, and may have one "*".

struct ProtectedName {
  /// Empty for any folder.
  std::string_view folder;
  std::string_view name;
};

constexpr auto protected_names = std::to_array<ProtectedName>({
    {"", ".mcp.json"},
    {"", ".envrc"},
    {".vscode", "mcp.json"},
    {".vscode", "tasks.json"},
    {".vscode", "settings.json"},
    {".github/hooks", "*.json"},
    {".cursor", "mcp.json"},
    {".cursor", "hooks.json"},
    {".claude", "settings*.json"},
    {".codex", "config.toml"},
    {".codex", "hooks.json"},
    {".gemini", "settings.json"},
});

constexpr auto secret_names = std::to_array<std::string_view>(
    {".env", ".env.*", ".netrc", "_netrc", "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519",
     "id_ed25519_sk", "*.p12", "*.pfx", "*.ppk"});
constexpr auto key_or_certificate_names = std::to_array<std::string_view>(
    {"*.pem", "*.key", "*.p8", "*.pk8", "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "ssh_host_*_key"});
constexpr auto secret_folder_names = std::to_array<std::string_view>({".ssh", ".gnupg"});

/// A word that makes `.env.*` a file to copy from.
constexpr auto example_words = std::to_array<std::string_view>(
    {"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"});

/// What a package manager put here is public, and must stay free to be replaced and removed.
constexpr auto package_folder_names =
    std::to_array<std::string_view>({"node_modules", "bower_components", "site-packages", "dist-packages"});

bool fits_name(std::string_view pattern, std::string_view name) {
  const size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == name;
  return name.size() + 1 >= pattern.size() && name.starts_with(pattern.substr(0, star)) &&
         name.ends_with(pattern.substr(star + 1));
}

bool ends_in_folder(std::string_view path, std::string_view folder) {
  return path.ends_with(folder) &&
         (path.size() == folder.size() || path[path.size() - folder.size() - 1] == '/');
}

bool fits_any_name(std::span<const std::string_view> patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return fits_name(pattern, name); });
}

bool lies_in_folder_named(std::span<const std::string_view> names, std::string_view path) {
  for (size_t slash = path.find('/'); slash != std::string_view::npos; slash = path.find('/')) {
    if (std::ranges::find(names, path.substr(0, slash)) != names.end()) return true;
    path.remove_prefix(slash + 1);
  }
  return false;
}

bool is_example_name(std::string_view name) {
  return name.starts_with(".env.") && std::ranges::any_of(split(name, '.'), [](std::string_view word) {
           return fits_any_name(example_words, word);
         });
}

/// PKCS #1, PKCS #8 and SEC 1 all start with a SEQUENCE whose first member is the version, 0 or 1. A
/// certificate's first member is another SEQUENCE.
bool is_der_private_key(std::string_view bytes) {
  using namespace std::string_view_literals;
  if (bytes.size() < 8 || bytes[0] != '\x30') return false;
  const std::string_view content = bytes.substr(bytes[1] == '\x82' ? 4 : bytes[1] == '\x81' ? 3 : 2);
  return content.starts_with("\x02\x01\x00"sv) || content.starts_with("\x02\x01\x01"sv);
}

}  // namespace

bool is_dot_git(std::string_view name) {
  return equals_ignoring_case(name, ".git");
}

bool is_protected_file(std::string_view path) {
  const std::string lower = to_lower(path);
  const std::string_view name = base_name(lower);
  const std::string_view folder = parent_path(lower);
  const auto fits = [&](const ProtectedName& rule) {
    return (rule.folder.empty() || ends_in_folder(folder, rule.folder)) && fits_name(rule.name, name);
  };
  return std::ranges::any_of(protected_names, fits) && !lies_in_folder_named(package_folder_names, lower);
}

std::string_view protected_place(std::string_view path) {
  for (const std::string_view folder : {path, parent_path(path)}) {
    if (holds_protected_files(folder) && base_name(folder) != ".github") return folder;
  }
  return is_protected_file(path) ? path : "";
}

std::vector<std::string_view> work_folders_in(std::string_view folder) {
  if (equals_ignoring_case(base_name(folder), ".claude")) return {"worktrees"};
  return {};
}

bool holds_protected_files(std::string_view path) {
  const std::string lower = to_lower(path);
  const auto leads_to = [&](const ProtectedName& rule) {
    return !rule.folder.empty() && (ends_in_folder(lower, rule.folder) ||
                                    base_name(lower) == rule.folder.substr(0, rule.folder.find('/')));
  };
  return std::ranges::any_of(protected_names, leads_to) && !lies_in_folder_named(package_folder_names, lower);
}

Secrecy secrecy_of(std::string_view path) {
  const std::string lower = to_lower(path);
  const std::string_view name = base_name(lower);
  if (lies_in_folder_named(package_folder_names, lower)) return Secrecy::none;
  if (lies_in_folder_named(secret_folder_names, lower)) return Secrecy::always;
  if (fits_any_name(secret_names, name)) return is_example_name(name) ? Secrecy::none : Secrecy::always;
  return fits_any_name(key_or_certificate_names, name) ? Secrecy::if_private_key : Secrecy::none;
}

bool holds_secret_files(std::string_view path) {
  const std::string lower = to_lower(path);
  return fits_any_name(secret_folder_names, base_name(lower)) &&
         !lies_in_folder_named(package_folder_names, lower);
}

bool has_private_key(std::string_view bytes) {
  if (is_der_private_key(bytes)) return true;
  // Windows tools save text as UTF-16, which for ASCII differs only by NULs.
  std::string narrow;
  if (bytes.contains('\0')) {
    narrow = bytes;
    std::erase(narrow, '\0');
    bytes = narrow;
  }
  return bytes.contains("PRIVATE KEY") || bytes.contains("PuTTY-User-Key-File");
}

}  // namespace cordon::policy
