// What a path's spelling says about its class: Git's own, protected or secret. Paths are relative to the
// workspace, and any letter case matches, since some filesystems fold it.

#pragma once

#include <string_view>
#include <vector>

namespace cordon::policy {

bool is_dot_git(std::string_view name);

/// A file that an editor or an agent client runs unasked.
bool is_protected_file(std::string_view path);
/// The start of `path` that is guarded as one: a client's folder such as `.vscode`, or else a protected file.
/// Empty for any other path, and for what lies in one of work_folders_in().
std::string_view protected_place(std::string_view path);
/// The names in a client's folder that only hold work, such as `worktrees` in `.claude`.
std::vector<std::string_view> work_folders_in(std::string_view folder);
/// A folder such as `.vscode`, in which some names are protected.
bool holds_protected_files(std::string_view path);

enum class Secrecy {
  none,
  /// The name suits a certificate too, so the bytes decide.
  if_private_key,
  always,
};

/// For anything but a folder: a `.env` folder is a Python environment.
Secrecy secrecy_of(std::string_view path);
/// A folder such as `.ssh`, in which every file is secret.
bool holds_secret_files(std::string_view path);

/// Whether text has a private key in PEM, OpenSSH, PGP or PuTTY form, or bytes are one in DER.
bool has_private_key(std::string_view bytes);

}  // namespace cordon::policy
