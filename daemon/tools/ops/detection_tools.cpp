// detect_technology_skills and describe_agent_system.

#include <array>
#include <ranges>
#include <set>

#include "base/text.h"
#include "ops/skills/agents.h"
#include "ops/skills/detection/detect.h"
#include "settings/settings.h"
#include "tools/ops/catalog.h"
#include "tools/ops/findings.h"
#include "tools/ops/skill_access.h"

namespace cordon::tools {
namespace {

struct DetectArgs : InCheckout {
  StringList scopes{"."};
  int64_t max_results = 100;
  int64_t skip = 0;
};

struct AgentSystemArgs {};

std::string_view detection_status_name(detection::Status status) {
  constexpr auto names = std::to_array<std::string_view>({"NO_VARIANT", "READY", "BLOCKED"});
  return names.at(static_cast<size_t>(status));
}

Result<detection::Registry> configured_registry(const verify::Place& place,
                                                const settings::Settings& settings) {
  if (settings.detection_registry.empty()) return detection::builtin_registry();
  const auto bytes = skills::read_registry_file(place.workspace, settings, place.read_check);
  if (!bytes) return fail(bytes.error().code, "The file of --detection-registry: {}", bytes.error().message);
  auto registry = detection::parse_registry(*bytes);
  if (!registry)
    return fail(registry.error().code, "The file of --detection-registry, {}", registry.error().message);
  return registry;
}

void evidence_fields(Fields<detection::Evidence>& fields) {
  using detection::Evidence;
  fields.add("path", &Evidence::path).add_or_null("line", &Evidence::line).add("reason", &Evidence::reason);
}

void choice_fields(Fields<detection::Choice>& fields) {
  using detection::Choice;
  fields.add("skill", &Choice::skill)
      .add("required", &Choice::required)
      .add("available", &Choice::available)
      .add("evidence", &Choice::evidence, evidence_fields)
      .add_if_set("companion_of", &Choice::companion_of);
}

std::string choice_text(const detection::Choice& choice) {
  std::vector<std::string> reasons;
  reasons.reserve(choice.evidence.size() + 1);
  for (const detection::Evidence& each : choice.evidence)
    reasons.push_back(fmt::format("{} {}", place_in_text(each.path, each.line), each.reason));
  if (!choice.companion_of.empty()) reasons.push_back("a companion of " + visible(choice.companion_of));
  return fmt::format("{}{}: {}", visible(choice.skill), choice.required ? " (required)" : "",
                     join(reasons, "; "));
}

void verdict_fields(Fields<detection::Verdict>& fields) {
  using detection::Verdict;
  fields.add("scope", &Verdict::scope)
      .add("path", &Verdict::path)
      .add("status", [](const Verdict& verdict) { return detection_status_name(verdict.status()); })
      .add("skills", &Verdict::skills, choice_fields)
      .add("blockers", &Verdict::blockers);
}

struct DetectedSkills : ToolResult {
  std::string catalog_digest;
  /// These three cover every verdict, also those on other pages.
  size_t total = 0;
  detection::Status status = detection::Status::no_variant;
  std::set<std::string> available;
  std::vector<detection::Verdict> page;
  int64_t skip = 0;

  bool shrink(double share, NextAction again) {
    if (!keep_share(page, share)) return false;
    next_action = std::move(again).with("skip", skip + std::ssize(page));
    return true;
  }

  static void declare(Fields<DetectedSkills>& fields) {
    fields.add("status", [](const DetectedSkills& found) { return detection_status_name(found.status); })
        .add("catalog_digest", &DetectedSkills::catalog_digest)
        .add("total_results", &DetectedSkills::total)
        .add("truncated", [](const DetectedSkills& found) { return found.next_action.has_value(); })
        .add("available_skills", &DetectedSkills::available)
        .add("results", &DetectedSkills::page, verdict_fields);
  }

  TextBlocks to_text() const {
    std::string text =
        fmt::format("{}. Of these skills, the catalog has {}.", detection_status_name(status),
                    available.empty() ? "none" : join(StringList(available.begin(), available.end()), ", "));
    for (const detection::Verdict& verdict : page) {
      text += fmt::format("\n{}: {}", visible(verdict.path), detection_status_name(verdict.status()));
      for (const detection::Choice& choice : verdict.skills) text += "\n  " + choice_text(choice);
      for (const std::string& blocker : verdict.blockers) text += "\n  " + blocker;
    }
    return {text};
  }
};

Outcome<DetectedSkills> run_detect(const DetectArgs& args, const Call& call) {
  const auto catalog = TRY(current_catalog(call));
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const verify::Place place = TRY(place_to_read(args, call, classes));
  const detection::Registry registry = TRY(configured_registry(place, call.engines.settings));
  detection::Detection found =
      TRY(detection::detect(place, args.scopes, registry, [&](std::string_view name) {
        const auto skill = catalog->skills().find(name);
        return skill != catalog->skills().end() && !skill->second.is_manual;
      }));

  DetectedSkills result{
      .catalog_digest = catalog->digest(), .total = found.verdicts.size(), .skip = args.skip};
  result.warnings = std::move(found.warnings);
  for (const detection::Verdict& verdict : found.verdicts) {
    result.status = std::max(result.status, verdict.status());
    for (const detection::Choice& choice : verdict.skills) {
      if (choice.available) result.available.insert(choice.skill);
    }
  }
  for (auto& verdict : found.verdicts | std::views::drop(args.skip) | std::views::take(args.max_results))
    result.page.push_back(std::move(verdict));
  if (const size_t next = args.skip + result.page.size(); next < result.total)
    result.next_action = call.again().with("skip", next);
  return result;
}

Result<skills::AgentSystem> read_own_agents(const Call& call) {
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const skills::Root folder = TRY(skills::open_agents_folder(call.engines.workspace, call.engines.settings));
  return skills::read_agent_system(folder, read_check_of(classes));
}

void specialist_fields(Fields<skills::Agent>& fields) {
  using skills::Agent;
  fields.add("name", &Agent::name).add("description", &Agent::description).add("file", &Agent::file);
}

void orchestrator_fields(Fields<skills::Agent>& fields) {
  fields.include(specialist_fields).add("tools", &skills::Agent::tools);
}

void agent_file_fields(Fields<skills::Agent>& fields) {
  using skills::Agent;
  fields.add("file", &Agent::file).add("name", &Agent::name).add("sha256", &Agent::sha256);
}

struct DescribedAgents : ToolResult, skills::AgentSystem {
  static void declare(Fields<DescribedAgents>& fields) {
    fields.add("orchestrator", &AgentSystem::orchestrator, orchestrator_fields)
        .add("specialists", &AgentSystem::specialists, specialist_fields)
        .add("files", &AgentSystem::all, agent_file_fields);
  }

  TextBlocks to_text() const {
    std::string text = fmt::format(
        "Orchestrator {}: {}\nIts tools: {}", visible(orchestrator.name), visible(orchestrator.description),
        orchestrator.tools.empty() ? "not stated" : visible(join(orchestrator.tools, ", ")));
    for (const skills::Agent& agent : specialists)
      text += fmt::format("\nSpecialist {}: {}", visible(agent.name), visible(agent.description));
    for (const skills::Agent& agent : all) text += fmt::format("\n{}  {}", agent.sha256, visible(agent.file));
    return {text};
  }
};

Outcome<DescribedAgents> run_describe_agents(const AgentSystemArgs& /*args*/, const Call& call) {
  auto system = read_own_agents(call);
  if (!system) return fail(system.error().code, "~/.agents: {}", system.error().message);
  return DescribedAgents{{}, std::move(*system)};
}

Tool declare_detect() {
  Declaration<DetectArgs> tool(
      {.name = "detect_technology_skills",
       .title = "Find the skills that folders call for",
       .description = "Say which languages, frameworks and skills a folder calls for, with the evidence. "
                      "Each project below a scope gets its own answer.",
       .annotations = reads_only});
  tool.arg("scopes", &DetectArgs::scopes, "Folders or files. Default: the whole checkout")
      .arg("max_results", &DetectArgs::max_results, "", {.min = 1, .max = 1'000, .is_limit = true})
      .arg("skip", &DetectArgs::skip, "From next_action", {.max = max_skipped_findings});
  return in_checkout(tool).handle(run_detect);
}

}  // namespace

std::vector<Tool> detection_tools() {
  return {declare_detect(),
          Declaration<AgentSystemArgs>({.name = "describe_agent_system",
                                        .title = "Describe the agents",
                                        .description = "Give the orchestrator that ~/.agents defines, "
                                                       "and the specialists that it may call.",
                                        .annotations = reads_only})
              .handle(run_describe_agents)};
}

}  // namespace cordon::tools
