#include <ranges>
#include <set>

#include "base/path.h"
#include "base/text.h"
#include "ops/skills/validation.h"
#include "ops/verify/tally.h"
#include "tools/ops/catalog.h"
#include "tools/ops/engines.h"
#include "tools/ops/findings.h"
#include "tools/ops/skill_access.h"
#include "workspace/root/patch_lock.h"

namespace cordon::ops {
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
  tools::StringList items;
};

struct SkillValidateArgs : FindingsArgs {
  tools::StringList paths;
};

struct SkillRefreshArgs {};

void add_catalog_problems(const skills::Catalog& catalog, tools::Success& success) {
  boost::json::array problems;
  for (const formats::Finding& problem : catalog.problems() | std::views::take(max_listed_problems)) {
    problems.push_back(to_json(problem));
    success.text.front() += "\nNot usable: " + to_text(problem);
  }
  success.fields["problems"] = std::move(problems);
  if (catalog.problems().size() > max_listed_problems)
    success.warnings.emplace_back("More skills are not usable. skill_validate lists them all.");
}

void add_shadowed_skills(const skills::Catalog& catalog, tools::Success& success) {
  boost::json::array shadowed;
  for (const auto& skill : catalog.shadowed() | std::views::take(max_listed_problems)) {
    shadowed.push_back(
        boost::json::object{{"name", skill.name}, {"source", skill.source}, {"identical", skill.identical}});
    if (!skill.identical)
      success.text.front() +=
          fmt::format("\nShadowed by an earlier {}: {}", skill.name, visible(skill.source));
  }
  success.fields["shadowed"] = std::move(shadowed);
}

tools::Outcome run_skill_list(const SkillListArgs& args, const tools::Call& call) {
  const auto catalog = TRY(current_catalog(call));
  const size_t total = catalog->skills().size();
  std::string text = fmt::format("{} in the catalog {}.", counted_noun(total, "skill"), catalog->digest());
  if (total == 0) text += " Skills go in .agents/skills/NAME/SKILL.md, and skill_refresh finds new ones.";
  boost::json::array listed;
  for (const auto& [name, skill] :
       catalog->skills() | std::views::drop(args.skip) | std::views::take(args.max_results)) {
    listed.push_back(outline_of(skill));
    text += fmt::format("\n{}: {}", name, visible(skill.description));
  }
  const size_t next = args.skip + listed.size();
  tools::Success success{
      .fields = {{"catalog_digest", catalog->digest()}, {"total_skills", total}, {"truncated", next < total}},
      .text = {std::move(text)}};
  success.fields["skills"] = std::move(listed);
  add_catalog_problems(*catalog, success);
  add_shadowed_skills(*catalog, success);
  if (next < total) {
    success.next_action = tools::NextAction{"skill_list", call.arguments};
    success.next_action->arguments["skip"] = next;
  }
  return success;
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

boost::json::object resource_fields(const skills::Resource& resource) {
  return {{"path", resource.path},
          {"bytes", resource.bytes},
          {"sha256", resource.sha256},
          {"executable", resource.executable}};
}

tools::Outcome run_skill_load(const SkillLoadArgs& args, const tools::Call& call) {
  const auto names = TRY(items_to_load(args));
  const auto catalog = TRY(current_catalog(call));
  tools::Success success{.fields = {{"catalog_digest", catalog->digest()}}};
  boost::json::array loaded;
  size_t bytes = 0;
  for (const std::string_view name : names) {
    const skills::Skill* skill = TRY(catalog->find(name));
    if (bytes += skill->text.size(); bytes > max_loaded_bytes) {
      return fail(Code::output_too_large,
                  "One call loads at most {} KiB. Load {} and what follows it in another.",
                  max_loaded_bytes / kib, skill->name);
    }
    std::string heading = fmt::format("Skill {}, digest {}.", skill->name, skill->digest);
    if (!skill->resources.empty()) heading += " Its files, for skill_resource_load:";
    boost::json::array resources;
    for (const skills::Resource& resource : skill->resources | std::views::take(max_listed_resources)) {
      resources.push_back(resource_fields(resource));
      heading += fmt::format("\n{}/{} ({} bytes)", skill->name, visible(resource.path), resource.bytes);
    }
    if (resources.size() < skill->resources.size()) {
      success.warnings.push_back(
          fmt::format("Only {} of the {} files of {} are listed. The others load as well.", resources.size(),
                      skill->resources.size(), skill->name));
    }
    if (!skill->left_out.empty()) {
      success.warnings.push_back(fmt::format("{} of {} cannot be loaded. The first is {}",
                                             counted_noun(skill->left_out.size(), "file"), skill->name,
                                             to_text(skill->left_out.front())));
    }
    boost::json::object fields = outline_of(*skill);
    fields["content"] = skill->text;
    fields["resources"] = std::move(resources);
    loaded.push_back(std::move(fields));
    success.text.push_back(std::move(heading));
    success.text.push_back(skill->text);
  }
  success.fields["skills"] = std::move(loaded);
  return success;
}

tools::Outcome run_skill_resource_load(const SkillLoadArgs& args, const tools::Call& call) {
  const auto requests = TRY(items_to_load(args));
  const auto catalog = TRY(current_catalog(call));
  tools::Success success{.fields = {{"catalog_digest", catalog->digest()}}};
  boost::json::array loaded;
  size_t room = max_loaded_bytes;
  for (const std::string_view request : requests) {
    const LoadedFile file = TRY(load_skill_file(*catalog, request, room, call));
    room -= file.resource.bytes;
    boost::json::object fields = resource_fields(file.resource);
    fields["skill"] = file.skill;
    fields["encoding"] = file.is_base64 ? "base64" : "utf-8";
    fields["content"] = file.content;
    loaded.push_back(std::move(fields));
    success.text.push_back(fmt::format("{}/{}, sha256 {}{}:\n{}", file.skill, visible(file.resource.path),
                                       file.resource.sha256, file.is_base64 ? ", in base64" : "",
                                       file.content));
  }
  success.fields["resources"] = std::move(loaded);
  return success;
}

tools::Outcome run_skill_refresh(const SkillRefreshArgs& /*args*/, const tools::Call& call) {
  const skills::Shelf::Change change =
      TRY(call.engines.ops.skills.refresh([&] { return build_catalog(call); }));
  const skills::Catalog& catalog = *change.after;
  std::map<std::string_view, tools::StringList> lists{{"added", {}}, {"changed", {}}, {"removed", {}}};
  for (const auto& [name, skill] : catalog.skills()) {
    if (!change.before || !change.before->skills().contains(name)) {
      lists["added"].push_back(name);
    } else if (change.before->skills().at(name).digest != skill.digest) {
      lists["changed"].push_back(name);
    }
  }
  if (change.before) {
    for (const auto& [name, skill] : change.before->skills()) {
      if (!catalog.skills().contains(name)) lists["removed"].push_back(name);
    }
  }
  tools::Success success{
      .fields = {{"catalog_digest", catalog.digest()}, {"total_skills", catalog.skills().size()}},
      .text = {fmt::format("{} in the catalog {}.", counted_noun(catalog.skills().size(), "skill"),
                           catalog.digest())}};
  for (const auto& [kind, names] : lists) {
    success.fields[kind] = boost::json::array(names.begin(), names.end());
    if (!names.empty()) success.text.front() += fmt::format("\n{}: {}", kind, join(names, ", "));
  }
  add_catalog_problems(catalog, success);
  return success;
}

tools::Outcome run_skill_validate(const SkillValidateArgs& args, const tools::Call& call) {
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

  const auto lock = workspace::PatchLock::shared(place.workspace);
  const skills::Roots roots = skills::open_skill_roots(place.workspace, call.engines.settings);
  skills::Scan scan = TRY(skills::validate(place.workspace, paths, roots, place.read_check));
  verify::Tally tally(args.request({}));
  for (formats::Finding& finding : scan.findings) tally.add(std::move(finding));
  return present_findings(tally.finish(scan.checked_files), args, "skill_validate", call);
}

tools::Tool declare_skill_validate() {
  tools::Declaration<SkillValidateArgs> tool(
      {.name = "skill_validate",
       .title = "Check skills",
       .description = "Check skills, as they are on disk now, against the Agent Skills specification.",
       .annotations = tools::reads_only});
  tool.arg("paths", &SkillValidateArgs::paths, "SKILL.md files, or folders with skills. Default: every root");
  return with_pages_of_findings(tool).handle(run_skill_validate);
}

}  // namespace

std::vector<tools::Tool> skill_tools() {
  return {
      tools::Declaration<SkillListArgs>({.name = "skill_list",
                                         .title = "List skills",
                                         .description =
                                             "List the names and descriptions of the Agent Skills, "
                                             "and those that cannot be used.",
                                         .annotations = tools::reads_only})
          .arg("max_results", &SkillListArgs::max_results, "", {.min = 1, .max = 1'000})
          .arg("skip", &SkillListArgs::skip, "From next_action", {.max = max_skipped_findings})
          .handle(run_skill_list),
      tools::Declaration<SkillLoadArgs>({.name = "skill_load",
                                         .title = "Load skills",
                                         .description = "Give the instructions of skills and list their "
                                                        "other files. It loads all or none.",
                                         .annotations = tools::reads_only})
          .arg("names", &SkillLoadArgs::items, "From skill_list", {.required = true})
          .handle(run_skill_load),
      tools::Declaration<SkillLoadArgs>({.name = "skill_resource_load",
                                         .title = "Load files of skills",
                                         .description =
                                             "Give files that come with skills, such as references "
                                             "and scripts. It loads all or none.",
                                         .annotations = tools::reads_only})
          .arg("requests", &SkillLoadArgs::items, "Each is NAME/PATH, such as pdf/scripts/fill.py",
               {.required = true})
          .handle(run_skill_resource_load),
      tools::Declaration<SkillRefreshArgs>({.name = "skill_refresh",
                                            .title = "Read the skills again",
                                            .description = "Replace the catalog with what is on disk now, "
                                                           "and say what changed.",
                                            .annotations = tools::reads_only})
          .handle(run_skill_refresh),
      declare_skill_validate(),
  };
}

}  // namespace cordon::ops
