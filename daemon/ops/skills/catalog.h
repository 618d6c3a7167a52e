// The skills that the tools offer, by name, as one scan of the roots found them.

#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "ops/skills/places.h"
#include "ops/skills/scan.h"

namespace cordon::skills {

/// The skills of some roots at one moment. It never changes, so it is safe to share between threads.
class Catalog {
 public:
  struct Shadowed {
    std::string name;
    std::string source;
    /// Whether it is a copy of the skill that has the name.
    bool identical = false;
  };

  /// Fails only where the process ran out of descriptors, which would otherwise pass for unreadable skills.
  static Result<Catalog> build(const Roots& roots, const workspace::ReadCheck& read_check);

  const std::map<std::string, Skill, std::less<>>& skills() const { return skills_; }
  const std::vector<Shadowed>& shadowed() const { return shadowed_; }
  /// One for each skill, folder or root that could not be used.
  const std::vector<formats::Finding>& problems() const { return problems_; }
  /// Covers the name and digest of each skill.
  const std::string& digest() const { return digest_; }

  Result<const Skill*> find(std::string_view name) const;

 private:
  Catalog() = default;

  std::map<std::string, Skill, std::less<>> skills_;
  std::vector<Shadowed> shadowed_;
  std::vector<formats::Finding> problems_;
  std::string digest_;
};

Result<const Resource*> find_resource(const Skill& skill, std::string_view path);

/// The bytes that the catalog saw. They are not kept, so a file that has changed since is an error.
Result<std::string> read_resource(const Skill& skill, const Resource& resource,
                                  const workspace::ReadCheck& read_check);

}  // namespace cordon::skills
