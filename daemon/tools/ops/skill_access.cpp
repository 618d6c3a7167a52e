#include "tools/ops/skill_access.h"

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/formats/markdown.h"
#include "tools/ops/catalog.h"
#include "tools/ops/findings.h"
#include "workspace/root/patch_lock.h"

namespace cordon::tools {

Result<skills::CatalogCache::Snapshot> build_catalog(const Call& call) {
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const auto lock = TRY(workspace::PatchLock::shared(call.engines.workspace));
  const skills::Roots roots = skills::open_skill_roots(call.engines.workspace, call.engines.settings);
  return std::make_shared<const skills::Catalog>(TRY(skills::Catalog::build(roots, read_check_of(classes))));
}

Result<skills::CatalogCache::Snapshot> current_catalog(const Call& call) {
  return call.engines.ops.skills.current([&] { return build_catalog(call); });
}

void skill_outline_fields(Fields<skills::Skill>& fields) {
  using skills::Skill;
  fields.add("name", &Skill::name)
      .add("description", &Skill::description)
      .add_if_set("manual_only", &Skill::is_manual)
      .add("digest", &Skill::digest)
      .add("source", &Skill::source)
      .add("resource_count", [](const Skill& skill) { return skill.resources.size(); });
}

Result<LoadedFile> load_skill_file(const skills::Catalog& catalog, std::string_view request, size_t room,
                                   const Call& call) {
  const size_t slash = request.find('/');
  if (slash == 0 || slash == std::string_view::npos) {
    return fail(Code::invalid_argument,
                "\"{}\" must be a skill's name and a path, such as \"pdf/scripts/fill.py\".",
                excerpt(request));
  }
  const skills::Skill* skill = TRY(catalog.find(request.substr(0, slash)));
  const std::string_view path = request.substr(slash + 1);
  const bool is_main = normalize_path(path) == skills::skill_file_name;
  LoadedFile file{skill->name};
  file.resource = is_main ? skills::Resource{std::string(skills::skill_file_name), skill->text.size(),
                                             sha256_hex(skill->text)}
                          : *TRY(skills::find_resource(*skill, path));
  if (file.resource.bytes > room) {
    return fail(Code::output_too_large, "{} has {} bytes, and one call loads at most {} KiB in all.",
                excerpt(request), file.resource.bytes, max_loaded_bytes / kib);
  }
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  file.content =
      is_main ? skill->text : TRY(skills::read_resource(*skill, file.resource, read_check_of(classes)));
  // Prose is for a model to read. Anything else may be copied or run, so it keeps its bytes.
  if (formats::is_markdown_name(path) || path.ends_with(".txt"))
    file.content = formats::plain_text(file.content).value_or(file.content);
  file.is_base64 = !is_utf8(file.content) || file.content.contains('\0');
  if (file.is_base64) file.content = to_base64(file.content);
  return file;
}

}  // namespace cordon::tools
