// What a path's spelling says about its class: Git's own, protected or secret. Paths are relative to the
// workspace, and any letter case matches, since some filesystems fold it. Where a name leaves it open whether
// a file is secret, secret_content.cpp judges the bytes.

#pragma once

#include <string_view>
#include <vector>

namespace cordon::policy {

bool is_dot_git(std::string_view name);
/// A file of this name can make its folder a bare repository.
inline bool is_head(std::string_view name) {
  return name == "HEAD";
}

/// Whether an editor or an agent client may run the file, or what it names, unasked. In a client's folder
/// that is every name but those known to run nothing. Not for folders: the path of a client's folder counts,
/// since a symlink there would stand for all of it.
bool is_protected_file(std::string_view path);
/// The start of `path` that is guarded as one: a client's folder such as `.vscode`, or else a protected file.
/// Empty for any other path. One of work_folders_in() is no place, and a path below it is judged afresh.
std::string_view protected_place(std::string_view path);
/// The names in a client's folder that only hold work, such as `worktrees` in `.claude`.
std::vector<std::string_view> work_folders_in(std::string_view folder);
/// Whether a folder's own name would make files below it protected: a client's folder, a folder in one, or
/// the folder above one, such as `.github`.
bool holds_protected_files(std::string_view path);

/// What makes a file with some name secret. Each value covers those before it.
enum class Secrecy {
  none,
  /// The name suits a certificate too, so the bytes decide.
  if_private_key,
  /// The name suits any JSON, as `auth.json` suits a translation, so only a tool's record of a login counts.
  if_login_record,
  /// A tool's settings, such as `.npmrc`, which often hold no credential.
  if_credential,
  always,
};

/// For anything but a folder: a `.env` folder is a Python environment.
Secrecy secrecy_of(std::string_view path);
/// A folder such as `.ssh`, in which every file is secret.
bool holds_secret_files(std::string_view path);

/// Whether these bytes make a file secret whose name has that `secrecy`.
bool is_secret_content(Secrecy secrecy, std::string_view bytes);
/// Whether text has a private key in PEM, OpenSSH, PGP or PuTTY form, or bytes are one in DER.
bool has_private_key(std::string_view bytes);
/// Whether a file in the form of `.env` surely holds no secret: each value is empty, a small number, a
/// boolean, a loopback address or a word such as `test`, and each comment is such a setting or plain prose.
bool is_plain_settings(std::string_view bytes);
/// Each `user:password@` in the URLs of `text`, and each `token@` in its HTTP URLs. They are parts of `text`.
std::vector<std::string_view> url_credentials(std::string_view text);

}  // namespace cordon::policy
