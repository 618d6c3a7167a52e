// What is known of where a guarded file or a repository came from.

#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::tree {

/// Each fact is an empty file in the state folder, named by its hash, so every Cordon process shares
/// them without a lock. A fact that is lost only makes Cordon more careful. Paths are absolute.
class Provenance {
 public:
  explicit Provenance(const workspace::UserFolders& user) : folder_(user.state + "/cordon/provenance-1") {}

  enum class Fact {
    /// The user, or someone with their permission, has had these bytes at this path.
    approved,
    /// The agent wrote these bytes there without reading a secret.
    agents_own,
    /// The user's answer is putting a new file with these bytes there.
    put_back,
  };
  Result<> note(Fact fact, std::string_view path, std::string_view bytes) const;
  bool knows(Fact fact, std::string_view path, std::string_view bytes) const;
  /// Only if it was noted within the last moments.
  bool has_just_noted(Fact fact, std::string_view path, std::string_view bytes) const;
  /// False where knows() is false for all bytes.
  bool knows_any(Fact fact, std::string_view path) const;

  /// For a `.git` that a command made. It goes by the inode, and so survives a move.
  Result<> note_made(const std::string& dot_git) const;
  bool is_made(const std::string& dot_git) const;

  const std::string& folder() const { return folder_; }

 private:
  std::string file_for(Fact fact, std::string_view path) const;
  std::string file_for_made(const std::string& dot_git) const;
  Result<> create(const std::string& file) const;

  std::string folder_;
};

}  // namespace cordon::tree
