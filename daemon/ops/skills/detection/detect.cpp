#include "ops/skills/detection/detect.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::detection {
namespace {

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

/// A companion brings its own, and is required wherever a skill that brings it is.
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

Result<Verdict> judge(const Part& part, const verify::Place& place, const Registry& registry,
                      Survey& survey) {
  std::vector<Match> matches;
  for (const Rule& rule : registry.rules) {
    if (place.cancelled.stop_requested()) return files::cancelled_error();
    std::vector<Evidence> evidence = TRY(find_evidence(rule.activation, part, place.checkout, survey));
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
      verdict.blockers.push_back(
          fmt::format("The required skill {} is not in the catalog.", excerpt(choice.skill)));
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
  const auto lock = workspace::PatchLock::shared(place.workspace);
  Survey survey(place);
  Detection detection{.warnings = registry.warnings};
  std::set<std::string> seen;
  for (const std::string& given : scopes) {
    const workspace::Path path = TRY(verify::path_in_checkout(place, given));
    const workspace::Opened scope = TRY(place.workspace.open_file_or_folder(path));
    if (!seen.insert(scope.resolved).second) continue;
    const std::vector<Part> parts = TRY(survey.parts_of(scope.resolved, S_ISDIR(scope.status.st_mode)));
    for (const Part& part : parts) {
      Verdict verdict = TRY(judge(part, place, registry, survey));
      check_availability(verdict, is_available);
      const bool is_own = &part == &parts.front();
      verdict.scope = scope.resolved;
      verdict.path = is_own ? scope.resolved : part.project;
      if (is_own || verdict.status() != Status::no_variant) detection.verdicts.push_back(std::move(verdict));
    }
  }
  TRY(shortage.check());
  std::ranges::move(survey.warnings(), std::back_inserter(detection.warnings));
  return detection;
}

}  // namespace cordon::detection
