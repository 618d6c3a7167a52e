#include "ops/skills/detection/detect.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "ops/skills/detection/projects.h"
#include "ops/skills/detection/source_text.h"
#include "workspace/files/walker.h"
#include "workspace/root/nearest.h"
#include "workspace/root/patch_lock.h"

namespace cordon::detection {
namespace {

using Found = std::vector<Evidence>;

/// Tests conditions on the files that one project has in a scope.
class EvidenceFinder {
 public:
  EvidenceFinder(const ProjectPart& part, std::string_view checkout, ProjectReader& reader)
      : part_(part), checkout_(checkout), reader_(reader) {}

  /// What shows that the condition holds. Empty if it does not.
  Result<Found> find(const Condition& condition) {
    switch (condition.kind) {
      case Condition::Kind::all_of:
      case Condition::Kind::any_of:
        return in_group(condition);
      case Condition::Kind::file:
        return by_name(condition, part_.files);
      case Condition::Kind::manifest:
        return by_name(condition, reader_.folder(part_.project).paths);
      case Condition::Kind::dependency:
        return by_dependency(condition);
      case Condition::Kind::content:
        return by_content(condition, part_.files);
      case Condition::Kind::owning_content:
        return by_content(condition, *TRY(reader_.files_of(part_.project)));
      case Condition::Kind::source_import:
        break;
    }
    return by_import(condition);
  }

 private:
  Result<Found> in_group(const Condition& group) {
    Found all;
    for (const Condition& condition : group.parts) {
      Found some = TRY(find(condition));
      if (some.empty() == (group.kind == Condition::Kind::all_of)) return some;
      std::ranges::move(some, std::back_inserter(all));
    }
    return all;
  }

  /// A glob is tried on the path from the project and on that from the checkout.
  bool admits(const Condition& condition, std::string_view path) const {
    const auto ends_it = [&](std::string_view extension) {
      return path.size() > extension.size() &&
             equals_ignoring_case(path.substr(path.size() - extension.size()), extension);
    };
    if (!condition.extensions.empty() && std::ranges::none_of(condition.extensions, ends_it)) return false;
    return !condition.glob || condition.glob->admits(relative_to(path, part_.project), false) ||
           (part_.project != checkout_ && is_within(path, checkout_) &&
            condition.glob->admits(relative_to(path, checkout_), false));
  }

  Found by_name(const Condition& condition, const std::vector<std::string>& paths) const {
    const auto found = std::ranges::find_if(paths, [&](const auto& path) { return admits(condition, path); });
    if (found == paths.end()) return {};
    return {
        {*found, 0, condition.kind == Condition::Kind::manifest ? "is at the top of the project" : "exists"}};
  }

  Found by_dependency(const Condition& condition) {
    for (const auto& [path, manifest] : reader_.folder(part_.project).manifests) {
      for (const Mention& listed : manifest.dependencies) {
        if (std::ranges::any_of(condition.values,
                                [&](const auto& name) { return is_dependency(listed.name, name); }))
          return {{path, listed.line, "depends on " + excerpt(listed.name)}};
      }
    }
    return {};
  }

  Found by_content(const Condition& condition, const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
      if (!admits(condition, path)) continue;
      const std::string text = reader_.text_of(path).value_or("");
      for (const std::string& wanted : condition.values) {
        const size_t at = text.find(wanted);
        if (at == std::string::npos) continue;
        const size_t line = std::ranges::count(std::string_view(text).substr(0, at), '\n') + 1;
        return {{path, line, fmt::format("contains \"{}\"", excerpt(wanted))}};
      }
    }
    return {};
  }

  Found by_import(const Condition& condition) {
    for (const std::string& path : part_.files) {
      if (!admits(condition, path)) continue;
      for (const Mention& imported : reader_.imports_of(path)) {
        if (std::ranges::any_of(condition.values, [&](const auto& module) {
              return is_part_of_module(imported.name, module);
            })) {
          return {{path, imported.line, "imports " + excerpt(imported.name)}};
        }
      }
    }
    return {};
  }

  const ProjectPart& part_;
  std::string_view checkout_;
  ProjectReader& reader_;
};

constexpr size_t max_scopes = 100;
constexpr size_t max_evidence_of_skill = 8;

struct Match {
  const Rule* rule;
  std::vector<Evidence> evidence;
};

/// Leaves the best of each exclusive group, or none of it where the best are tied. `matches` is sorted.
void settle_groups(std::vector<Match>& matches, std::vector<std::string>& blockers) {
  std::map<std::string_view, std::vector<const Rule*>> best;
  for (const Match& match : matches) {
    if (match.rule->exclusive_group.empty()) continue;
    auto& rules = best[match.rule->exclusive_group];
    if (rules.empty() || rules.front()->priority == match.rule->priority) rules.push_back(match.rule);
  }
  std::erase_if(matches, [&](const Match& match) {
    const auto group = best.find(match.rule->exclusive_group);
    return group != best.end() && group->second != std::vector{match.rule};
  });
  for (const auto& [group, rules] : best) {
    if (rules.size() == 1) continue;
    std::vector<std::string> names;
    names.reserve(rules.size());
    for (const Rule* rule : rules) names.push_back(excerpt(rule->skill));
    blockers.push_back(fmt::format("{} tie at priority {} in the exclusive group {}.", join(names, " and "),
                                   rules.front()->priority, excerpt(group)));
  }
}

/// Adds the companions of the chosen skills, and theirs in turn. A companion of a required skill is required.
void add_companions(std::vector<Choice>& chosen, const Registry& registry) {
  std::map<std::string, size_t> places;
  std::vector<size_t> pending;
  pending.reserve(chosen.size());
  for (const Choice& choice : chosen) pending.push_back(places[choice.skill] = pending.size());
  for (size_t next = 0; next < pending.size(); ++next) {
    const auto rule = std::ranges::find(registry.rules, chosen[pending[next]].skill, &Rule::skill);
    if (rule == registry.rules.end()) continue;
    const bool required = chosen[pending[next]].required;
    for (const std::string& name : rule->companions) {
      const auto [place, is_new] = places.try_emplace(name, chosen.size());
      if (is_new) chosen.push_back({.skill = name, .companion_of = rule->skill});
      if (is_new || (required && !chosen[place->second].required)) pending.push_back(place->second);
      chosen[place->second].required |= required;
    }
  }
}

Result<Verdict> judge(const ProjectPart& part, const verify::Place& place, const Registry& registry,
                      ProjectReader& reader) {
  EvidenceFinder finder(part, place.checkout, reader);
  std::vector<Match> matches;
  for (const Rule& rule : registry.rules) {
    if (place.cancelled.stop_requested()) return files::cancelled_error();
    std::vector<Evidence> evidence = TRY(finder.find(rule.activation));
    evidence.resize(std::min(evidence.size(), max_evidence_of_skill));
    if (!evidence.empty()) matches.push_back({&rule, std::move(evidence)});
  }
  std::ranges::sort(matches, {},
                    [](const Match& match) { return std::tie(match.rule->priority, match.rule->skill); });
  Verdict verdict;
  settle_groups(matches, verdict.blockers);
  for (Match& match : matches) {
    verdict.skills.push_back({.skill = match.rule->skill,
                              .required = match.rule->required,
                              .evidence = std::move(match.evidence)});
  }
  add_companions(verdict.skills, registry);
  return verdict;
}

void check_availability(Verdict& verdict, const std::function<bool(std::string_view)>& is_available) {
  for (Choice& choice : verdict.skills) {
    choice.available = is_available(choice.skill);
    if (choice.required && !choice.available)
      verdict.blockers.push_back(fmt::format(
          "The required skill {} is not in the catalog, or is manual-only.", excerpt(choice.skill)));
  }
}

}  // namespace

Status Verdict::status() const {
  if (!blockers.empty()) return Status::blocked;
  return skills.empty() ? Status::no_variant : Status::ready;
}

Result<Detection> detect(const verify::Place& place, std::span<const std::string> scopes,
                         const Registry& registry,
                         const std::function<bool(std::string_view skill)>& is_available) {
  if (scopes.empty() || scopes.size() > max_scopes)
    return fail(Code::invalid_argument, "`scopes` takes 1 to {} folders or files.", max_scopes);
  const ShortageWatch shortage;
  const auto lock = TRY(workspace::PatchLock::shared(place.workspace));
  ProjectReader reader(place);
  Detection detection{.warnings = registry.warnings};
  std::set<std::string> seen;
  for (const std::string& given : scopes) {
    const workspace::Path path = TRY(verify::path_in_checkout(place, given));
    auto opened = place.workspace.open_file_or_folder(path);
    if (!opened) workspace::add_nearest_path(opened.error(), place.workspace, path.str());
    const workspace::Opened scope = TRY(std::move(opened));
    if (!seen.insert(scope.resolved).second) continue;
    const std::vector<ProjectPart> parts =
        TRY(reader.parts_of(scope.resolved, S_ISDIR(scope.status.st_mode)));
    for (const ProjectPart& part : parts) {
      Verdict verdict = TRY(judge(part, place, registry, reader));
      check_availability(verdict, is_available);
      const bool is_own = &part == &parts.front();
      verdict.scope = scope.resolved;
      verdict.path = is_own ? scope.resolved : part.project;
      if (is_own || verdict.status() != Status::no_variant) detection.verdicts.push_back(std::move(verdict));
    }
  }
  TRY(shortage.check());
  std::ranges::move(reader.warnings(), std::back_inserter(detection.warnings));
  return detection;
}

}  // namespace cordon::detection
