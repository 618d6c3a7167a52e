// skill_list, skill_load, skill_resource_load, skill_refresh and skill_validate.

#include <ranges>
#include <span>

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/skills/validation.h"
#include "ops/verify/check.h"
#include "tools/ops/catalog.h"
#include "tools/ops/findings.h"
#include "tools/ops/skill_access.h"
#include "workspace/root/patch_lock.h"

namespace cordon::tools {
namespace {

constexpr size_t max_loaded_items = 64;
constexpr size_t max_listed_problems = 100;
constexpr size_t max_listed_resources = 200;
constexpr size_t max_validated_paths = 256;

struct SkillListArgs {
  int64_t max_results = 200;
  int64_t skip = 0;
};

struct SkillLoadArgs {
  StringList items;
  int64_t offset = 0;
  int64_t max_bytes = default_page_bytes;
};

struct SkillValidateArgs : FindingsArgs {
  StringList paths;
};

struct SkillRefreshArgs {};

template <class T>
std::span<const T> first_of(const std::vector<T>& all, size_t most) {
  return std::span(all).first(std::min(all.size(), most));
}

std::string_view manual_note(const skills::Skill& skill) {
  return skill.is_manual ? " (use it only if the user asks for it by name)" : "";
}

/// A result about one catalog. It keeps that alive, so it may point to its skills.
struct CatalogResult : ToolResult {
  explicit CatalogResult(skills::CatalogCache::Snapshot snapshot) : catalog(std::move(snapshot)) {}

  skills::CatalogCache::Snapshot catalog;

  const std::string& digest() const { return catalog->digest(); }
  size_t total() const { return catalog->skills().size(); }
  auto problems() const { return first_of(catalog->problems(), max_listed_problems); }

  void warn_of_unlisted_problems() {
    if (catalog->problems().size() > max_listed_problems)
      warnings.emplace_back("More skills are not usable. skill_validate lists them all.");
  }

  std::string heading() const {
    return fmt::format("{} in the catalog {}.", counted_noun(total(), "skill"), digest());
  }

  std::string problem_lines() const {
    std::string text;
    for (const formats::Finding& problem : problems()) text += "\nNot usable: " + finding_text(problem);
    return text;
  }
};

void shadowed_skill_fields(Fields<skills::Catalog::Shadowed>& fields) {
  using Shadowed = skills::Catalog::Shadowed;
  fields.add("name", &Shadowed::name).add("source", &Shadowed::source).add("identical", &Shadowed::identical);
}

struct SkillList : CatalogResult {
  using CatalogResult::CatalogResult;

  std::vector<const skills::Skill*> page;
  int64_t skip = 0;

  bool shrink(double share, NextAction again) {
    if (!keep_share(page, share)) return false;
    next_action = std::move(again).with("skip", skip + std::ssize(page));
    return true;
  }

  auto shadowed() const { return first_of(catalog->shadowed(), max_listed_problems); }

  static void declare(Fields<SkillList>& fields) {
    fields.add("catalog_digest", &SkillList::digest)
        .add("total_skills", &SkillList::total)
        .add("truncated", [](const SkillList& list) { return list.next_action.has_value(); })
        .add("skills", &SkillList::page, skill_outline_fields)
        .add("problems", &SkillList::problems, finding_fields)
        .add("shadowed", &SkillList::shadowed, shadowed_skill_fields);
  }

  TextBlocks to_text() const {
    std::string text = heading();
    if (total() == 0) text += " Skills go in .agents/skills/NAME/SKILL.md, and skill_refresh finds new ones.";
    for (const skills::Skill* skill : page)
      text += fmt::format("\n{}{}: {}", skill->name, manual_note(*skill), visible(skill->description));
    text += problem_lines();
    for (const auto& skill : shadowed()) {
      if (!skill.identical)
        text += fmt::format("\nShadowed by an earlier {}: {}", skill.name, visible(skill.source));
    }
    return {text};
  }
};

Outcome<SkillList> run_skill_list(const SkillListArgs& args, const Call& call) {
  SkillList list(TRY(current_catalog(call)));
  for (const auto& [name, skill] :
       list.catalog->skills() | std::views::drop(args.skip) | std::views::take(args.max_results))
    list.page.push_back(&skill);
  list.skip = args.skip;
  list.warn_of_unlisted_problems();
  if (const size_t next = args.skip + list.page.size(); next < list.total())
    list.next_action = call.again().with("skip", next);
  return list;
}

/// Each item once, in the order given.
Result<std::vector<std::string_view>> items_to_load(const SkillLoadArgs& args) {
  if (args.items.empty() || args.items.size() > max_loaded_items)
    return fail(Code::invalid_argument, "The list takes 1 to {} entries.", max_loaded_items);
  constexpr std::string_view scheme = "skill://";
  std::vector<std::string_view> items;
  for (std::string_view item : args.items) {
    if (item.starts_with(scheme)) item.remove_prefix(scheme.size());
    if (std::ranges::count(items, item) == 0) items.push_back(item);
  }
  return items;
}

/// What the two tools that load share: texts that may be too long for one result.
struct LoadedTexts : CatalogResult {
  using CatalogResult::CatalogResult;

  /// The argument that lists the items, and the items from the first on this page.
  std::string_view argument;
  StringList items;
  /// The part of each item that is on this page. Only the first may start past its beginning.
  std::vector<std::string> parts;
  size_t offset = 0;

  Result<> add(std::string_view text) {
    if (parts.empty() && offset > text.size())
      return fail(Code::invalid_argument, "`offset` is past the end. The text has {} bytes.", text.size());
    parts.emplace_back(text.substr(parts.empty() ? offset : 0));
    return {};
  }

  size_t bytes() const {
    size_t sum = 0;
    for (const std::string& part : parts) sum += part.size();
    return sum;
  }

  /// Whole items go first. False where nothing can.
  bool cut_to(size_t max_bytes, NextAction again) {
    const size_t before = bytes();
    while (parts.size() > 1 && bytes() > max_bytes) parts.pop_back();
    const bool is_within_one = parts.size() == 1 && bytes() > std::max<size_t>(max_bytes, 4);
    // A multiple of four keeps each piece of Base64 valid alone.
    if (is_within_one) parts[0].resize(utf8_prefix(parts[0], std::max<size_t>(max_bytes / 4, 1) * 4).size());
    if (bytes() == before) return false;
    const auto rest = items.begin() + (is_within_one ? 0 : std::ssize(parts));
    next_action = std::move(again)
                      .with(argument, boost::json::array(rest, items.end()))
                      .with("offset", is_within_one ? offset + bytes() : 0);
    return true;
  }

  bool shrink(double share, NextAction again) { return cut_to(share_of(bytes(), share), std::move(again)); }

  static void declare(Fields<LoadedTexts>& fields) {
    fields.add("catalog_digest", &LoadedTexts::digest).add("truncated", [](const LoadedTexts& texts) {
      return texts.next_action.has_value();
    });
  }
};

void resource_fields(Fields<skills::Resource>& fields) {
  using skills::Resource;
  fields.add("path", &Resource::path)
      .add("bytes", &Resource::bytes)
      .add("sha256", &Resource::sha256)
      .add("executable", &Resource::executable);
}

std::span<const skills::Resource> listed_resources(const skills::Skill& skill) {
  return first_of(skill.resources, max_listed_resources);
}

struct LoadedSkill {
  const skills::Skill* skill;
  std::string_view content;
};

void loaded_skill_fields(Fields<LoadedSkill>& fields) {
  fields.include(&LoadedSkill::skill, skill_outline_fields)
      .add("content", &LoadedSkill::content)
      .add(
          "resources", [](const LoadedSkill& loaded) { return listed_resources(*loaded.skill); },
          resource_fields);
}

struct LoadedSkills : LoadedTexts {
  using LoadedTexts::LoadedTexts;

  std::vector<const skills::Skill*> loaded;

  std::vector<LoadedSkill> page() const {
    std::vector<LoadedSkill> shown;
    shown.reserve(parts.size());
    for (size_t i = 0; i < parts.size(); ++i) shown.push_back({loaded[i], parts[i]});
    return shown;
  }

  static void declare(Fields<LoadedSkills>& fields) {
    fields.include(LoadedTexts::declare).add("skills", &LoadedSkills::page, loaded_skill_fields);
  }

  TextBlocks to_text() const {
    TextBlocks text;
    for (const auto& [skill, content] : page()) {
      std::string title =
          fmt::format("Skill {}{}, digest {}.", skill->name, manual_note(*skill), skill->digest);
      if (!skill->resources.empty()) title += " Its files, for skill_resource_load:";
      for (const skills::Resource& resource : listed_resources(*skill))
        title += fmt::format("\n{}/{} ({} bytes)", skill->name, visible(resource.path), resource.bytes);
      text.push_back(std::move(title));
      text.emplace_back(content);
    }
    return text;
  }
};

Outcome<LoadedSkills> run_skill_load(const SkillLoadArgs& args, const Call& call) {
  const auto names = TRY(items_to_load(args));
  LoadedSkills result(TRY(current_catalog(call)));
  result.argument = "names";
  result.items.assign(names.begin(), names.end());
  result.offset = args.offset;
  size_t bytes = 0;
  for (const std::string_view name : names) {
    const skills::Skill* skill = TRY(result.catalog->find(name));
    if (bytes += skill->text.size(); bytes > max_loaded_bytes) {
      return fail(Code::output_too_large,
                  "One call loads at most {} KiB. Load {} and what follows it in another.",
                  max_loaded_bytes / kib, skill->name);
    }
    if (skill->resources.size() > max_listed_resources) {
      result.warnings.push_back(
          fmt::format("Only {} of the {} files of {} are listed. The others load as well.",
                      max_listed_resources, skill->resources.size(), skill->name));
    }
    if (!skill->left_out.empty()) {
      result.warnings.push_back(fmt::format("{} of {} cannot be loaded. The first is {}",
                                            counted_noun(skill->left_out.size(), "file"), skill->name,
                                            finding_text(skill->left_out.front())));
    }
    if (skill->text.contains(replacement_character))
      result.warnings.push_back(
          fmt::format("{} has bytes that are not UTF-8, shown as U+FFFD. Save it as UTF-8.", skill->name));
    result.loaded.push_back(skill);
    TRY(result.add(skill->text));
  }
  result.cut_to(args.max_bytes, call.again());
  return result;
}

void loaded_file_fields(Fields<LoadedFile>& fields) {
  fields.include(&LoadedFile::resource, resource_fields)
      .add("skill", &LoadedFile::skill)
      .add("encoding", [](const LoadedFile& file) { return file.is_base64 ? "base64" : "utf-8"; })
      .add("content", &LoadedFile::content);
}

struct LoadedFiles : LoadedTexts {
  using LoadedTexts::LoadedTexts;

  /// Their contents have been moved to `parts`.
  std::vector<LoadedFile> loaded;

  std::vector<LoadedFile> page() const {
    std::vector<LoadedFile> shown(loaded.begin(), loaded.begin() + std::ssize(parts));
    for (size_t i = 0; i < parts.size(); ++i) shown[i].content = parts[i];
    return shown;
  }

  static void declare(Fields<LoadedFiles>& fields) {
    fields.include(LoadedTexts::declare).add("resources", &LoadedFiles::page, loaded_file_fields);
  }

  TextBlocks to_text() const {
    TextBlocks text;
    for (const LoadedFile& file : page()) {
      text.push_back(fmt::format("{}/{}, sha256 {}{}:\n{}", file.skill, visible(file.resource.path),
                                 file.resource.sha256, file.is_base64 ? ", in base64" : "", file.content));
    }
    return text;
  }
};

Outcome<LoadedFiles> run_skill_resource_load(const SkillLoadArgs& args, const Call& call) {
  const auto requests = TRY(items_to_load(args));
  LoadedFiles result(TRY(current_catalog(call)));
  result.argument = "requests";
  result.items.assign(requests.begin(), requests.end());
  result.offset = args.offset;
  size_t room = max_loaded_bytes;
  for (const std::string_view request : requests) {
    result.loaded.push_back(TRY(load_skill_file(*result.catalog, request, room, call)));
    room -= result.loaded.back().resource.bytes;
    TRY(result.add(std::exchange(result.loaded.back().content, {})));
  }
  result.cut_to(args.max_bytes, call.again());
  return result;
}

struct SkillRefresh : CatalogResult {
  using CatalogResult::CatalogResult;

  StringList added;
  StringList changed;
  StringList removed;

  static void declare(Fields<SkillRefresh>& fields) {
    fields.add("catalog_digest", &SkillRefresh::digest)
        .add("total_skills", &SkillRefresh::total)
        .add("added", &SkillRefresh::added)
        .add("changed", &SkillRefresh::changed)
        .add("removed", &SkillRefresh::removed)
        .add("problems", &SkillRefresh::problems, finding_fields);
  }

  TextBlocks to_text() const {
    const auto line = [](std::string_view kind, const StringList& names) {
      return names.empty() ? "" : fmt::format("\n{}: {}", kind, join(names, ", "));
    };
    return {heading() + line("added", added) + line("changed", changed) + line("removed", removed) +
            problem_lines()};
  }
};

Outcome<SkillRefresh> run_skill_refresh(const SkillRefreshArgs& /*args*/, const Call& call) {
  const skills::CatalogCache::Change change =
      TRY(call.engines.ops.skills.refresh([&] { return build_catalog(call); }));
  SkillRefresh result(change.after);
  for (const auto& [name, skill] : change.after->skills()) {
    if (!change.before || !change.before->skills().contains(name)) {
      result.added.push_back(name);
    } else if (change.before->skills().at(name).digest != skill.digest) {
      result.changed.push_back(name);
    }
  }
  if (change.before) {
    for (const auto& [name, skill] : change.before->skills()) {
      if (!change.after->skills().contains(name)) result.removed.push_back(name);
    }
  }
  result.warn_of_unlisted_problems();
  return result;
}

Outcome<Findings> run_skill_validate(const SkillValidateArgs& args, const Call& call) {
  if (args.paths.size() > max_validated_paths)
    return fail(Code::invalid_argument, "A call takes at most {} paths. Name their folder.",
                max_validated_paths);
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const verify::Place place = TRY(place_to_read(args, call, classes));
  std::vector<workspace::Path> paths;
  for (const std::string& given : args.paths) paths.push_back(TRY(verify::path_in_checkout(place, given)));
  if (paths.empty() && place.checkout != ".")
    return fail(Code::invalid_argument,
                "The catalog is the workspace's. For a worktree's skills, give `paths`.");

  const auto lock = TRY(workspace::PatchLock::shared(place.workspace));
  const skills::Roots roots = skills::open_skill_roots(place.workspace, call.engines.settings);
  skills::Scan scan = TRY(skills::validate(place.workspace, paths, roots, place.read_check));
  verify::Tally tally(args.request({}));
  for (formats::Finding& finding : scan.findings) tally.add(std::move(finding));
  return Findings(tally.finish(scan.checked_files), args, call);
}

Tool declare_skill_validate() {
  Declaration<SkillValidateArgs> tool(
      {.name = "skill_validate",
       .title = "Check skills",
       .description = "Check skills, as they are on disk now, against the Agent Skills specification.",
       .annotations = reads_only});
  tool.arg("paths", &SkillValidateArgs::paths, "SKILL.md files, or folders with skills. Default: every root");
  return with_pages_of_findings(tool).handle(run_skill_validate);
}

}  // namespace

std::vector<Tool> skill_tools() {
  return {
      Declaration<SkillListArgs>(
          {.name = "skill_list",
           .title = "List skills",
           .description = "List the names and descriptions of the Agent Skills, "
                          "and those that cannot be used. Use a manual_only skill only if the user names it.",
           .annotations = reads_only})
          .arg("max_results", &SkillListArgs::max_results, "", {.min = 1, .max = 1'000, .is_limit = true})
          .arg("skip", &SkillListArgs::skip, "From next_action", {.max = max_skipped_findings})
          .handle(run_skill_list),
      Declaration<SkillLoadArgs>({.name = "skill_load",
                                  .title = "Load skills",
                                  .description = "Give the instructions of skills and list their "
                                                 "other files. If truncated, run next_action.",
                                  .annotations = reads_only})
          .arg("names", &SkillLoadArgs::items, "From skill_list", {.required = true})
          .arg("offset", &SkillLoadArgs::offset, "From next_action")
          .arg("max_bytes", &SkillLoadArgs::max_bytes, "",
               {.min = 4, .max = 2 * max_loaded_bytes, .is_limit = true})
          .handle(run_skill_load),
      Declaration<SkillLoadArgs>({.name = "skill_resource_load",
                                  .title = "Load files of skills",
                                  .description = "Give files that come with skills, such as references "
                                                 "and scripts. If truncated, run next_action.",
                                  .annotations = reads_only})
          .arg("requests", &SkillLoadArgs::items, "Each is NAME/PATH, such as pdf/scripts/fill.py",
               {.required = true})
          .arg("offset", &SkillLoadArgs::offset, "From next_action")
          .arg("max_bytes", &SkillLoadArgs::max_bytes, "",
               {.min = 4, .max = 2 * max_loaded_bytes, .is_limit = true})
          .handle(run_skill_resource_load),
      Declaration<SkillRefreshArgs>({.name = "skill_refresh",
                                     .title = "Read the skills again",
                                     .description = "Replace the catalog with what is on disk now, "
                                                    "and say what changed.",
                                     .annotations = reads_only})
          .handle(run_skill_refresh),
      declare_skill_validate(),
  };
}

}  // namespace cordon::tools
