#pragma once

#include <string>

#include "ops/skills/catalog.h"
#include "ops/skills/catalog_cache.h"
#include "tools/declare/tool.h"

// What the skill tools, the skill resources and detection share.
namespace cordon::tools {

/// Of the texts and files in one answer.
inline constexpr size_t max_loaded_bytes = 1 * mib;

Result<skills::CatalogCache::Snapshot> build_catalog(const Call& call);
/// Builds the first one.
Result<skills::CatalogCache::Snapshot> current_catalog(const Call& call);

/// A skill's entry in a list.
void skill_outline_fields(Fields<skills::Skill>& fields);

/// A file of a skill, in a form that JSON can carry.
struct LoadedFile {
  std::string skill;
  skills::Resource resource;
  std::string content;
  bool is_base64 = false;
};

/// `request` is "NAME/PATH". A file larger than `room` is refused unread.
Result<LoadedFile> load_skill_file(const skills::Catalog& catalog, std::string_view request, size_t room,
                                   const Call& call);

}  // namespace cordon::tools
