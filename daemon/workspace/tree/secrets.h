// Telling real secrets from files that only have a secret's name, such as a committed test key.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/path_classes.h"
#include "workspace/files/glob.h"
#include "workspace/root/workspace.h"
#include "workspace/tree/entry.h"

namespace cordon::tree {

/// Decides whether a file whose name suggests a secret is one. Paths are relative to the workspace and
/// resolved. Whatever cannot be found out counts as secret. Thread-safe.
class Secrets {
 public:
  Secrets(const workspace::Workspace& workspace, std::vector<files::Glob> exemptions);
  ~Secrets();

  bool is_exempt(std::string_view path) const;

  bool is_secret(const std::string& path, policy::Secrecy secrecy, std::string_view bytes);
  /// `file` is open for reading, or -1. Its offset stays.
  bool is_secret(const std::string& path, policy::Secrecy secrecy, int file);

  /// Whether the index of the workspace's own repository has the path, with whatever bytes.
  bool is_tracked(const std::string& path);

 private:
  struct Indexes;
  /// What the rules ask about a file's bytes.
  struct Content {
    /// That of the name under which they were judged.
    policy::Secrecy secrecy = policy::Secrecy::none;
    bool is_secret = false;
    /// Its possible names as a Git object.
    std::vector<std::string> object_ids;
  };

  static Content examine(policy::Secrecy secrecy, std::string_view bytes);
  bool judge(const std::string& path, const Content& content);

  const workspace::Workspace& workspace_;
  std::vector<files::Glob> exemptions_;
  std::mutex mutex_;
  std::unique_ptr<Indexes> indexes_;
  std::map<std::string, std::pair<Stamp, Content>> examined_;
};

}  // namespace cordon::tree
