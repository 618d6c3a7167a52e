// Copying skills: from a folder of the user's into Cordon's own, and from there to each client's.

#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "setup/edit/session.h"

namespace cordon::setup {

/// The files below a folder, except what running a skill's scripts leaves there. Empty if it is missing.
Result<SkillFiles> read_skill_files(EditSession& session, const std::string& folder);

/// Reads the skill in a folder into `session.skills`, without secret files and what lies outside the folder.
Result<Skill> read_skill(EditSession& session, const std::string& folder, std::vector<std::string>& left_out);
/// Puts those files below a folder of Cordon's own.
Result<> keep_skill(EditSession& session, const Skill& skill, const std::string& folder);
/// Where the record's skills are kept.
std::string store_of(const EditSession& session, const Skill& skill);

/// The ways in which a skill says that only the user may start it.
struct ManualMarks {
  bool in_front_matter = false;
  bool for_codex = false;

  bool any() const { return in_front_matter || for_codex; }
};
ManualMarks manual_marks(EditSession& session, const Skill& skill);

/// A skill that the repository has by itself.
struct NativeSkill {
  Skill skill;
  /// Where it is, from the workspace.
  std::string path;
  /// The skill folders that have one of that name.
  std::set<std::string> roots;
  /// The clients that find it in a folder of their own.
  std::set<std::string_view> clients;
};
/// By name.
std::map<std::string, NativeSkill> find_native_skills(EditSession& session, const std::string& workspace);

/// Makes `folder` a copy of the skill. `patch_conflict` if Cordon did not make it, or, without `replaces`, if
/// it has been edited.
Result<> write_copy(EditSession& session, const std::string& folder, const Skill& skill, bool replaces);
Result<> remove_copy(EditSession& session, const std::string& folder, bool replaces);
/// Saves a copy whose skill is neither in Cordon's folder nor among those that were read.
Result<> keep_if_last_copy(EditSession& session, const std::string& folder);

}  // namespace cordon::setup
