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

namespace cordon::ops {
namespace {

struct DetectArgs : InCheckout {
  tools::StringList scopes{"."};
  int64_t max_results = 100;
  int64_t skip = 0;
};

struct AgentSystemArgs {};

std::string_view name_of(detection::Status status) {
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

boost::json::object present_choice(const detection::Choice& choice, std::string& text) {
  std::vector<std::string> reasons;
  boost::json::array evidence;
  for (const detection::Evidence& each : choice.evidence) {
    evidence.push_back(
        boost::json::object{{"path", each.path}, {"line", line_or_null(each.line)}, {"reason", each.reason}});
    reasons.push_back(fmt::format("{} {}", place_in_text(each.path, each.line), each.reason));
  }
  boost::json::object fields{
      {"skill", choice.skill}, {"required", choice.required}, {"available", choice.available}};
  fields["evidence"] = std::move(evidence);
  if (!choice.companion_of.empty()) {
    fields["companion_of"] = choice.companion_of;
    reasons.push_back("a companion of " + visible(choice.companion_of));
  }
  text += fmt::format("\n  {}{}: {}", visible(choice.skill), choice.required ? " (required)" : "",
                      join(reasons, "; "));
  return fields;
}

boost::json::object present_verdict(const detection::Verdict& verdict, std::string& text) {
  text += fmt::format("\n{}: {}", visible(verdict.path), name_of(verdict.status()));
  boost::json::object fields{
      {"scope", verdict.scope}, {"path", verdict.path}, {"status", name_of(verdict.status())}};
  boost::json::array chosen;
  for (const detection::Choice& choice : verdict.skills) chosen.push_back(present_choice(choice, text));
  fields["skills"] = std::move(chosen);
  for (const std::string& blocker : verdict.blockers) text += "\n  " + blocker;
  fields["blockers"] = boost::json::array(verdict.blockers.begin(), verdict.blockers.end());
  return fields;
}

tools::Outcome run_detect(const DetectArgs& args, const tools::Call& call) {
  const auto catalog = TRY(current_catalog(call));
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const verify::Place place = TRY(place_to_read(args, call, classes));
  const detection::Registry registry = TRY(configured_registry(place, call.engines.settings));
  detection::Detection found = TRY(detection::detect(
      place, args.scopes, registry, [&](std::string_view name) { return catalog->skills().contains(name); }));

  auto status = detection::Status::no_variant;
  std::set<std::string> loadable;
  for (const detection::Verdict& verdict : found.verdicts) {
    status = std::max(status, verdict.status());
    for (const detection::Choice& choice : verdict.skills) {
      if (choice.available) loadable.insert(choice.skill);
    }
  }
  std::string text = fmt::format(
      "{}. Of these skills, the catalog has {}.", name_of(status),
      loadable.empty() ? "none" : join(tools::StringList(loadable.begin(), loadable.end()), ", "));
  boost::json::array results;
  for (const auto& verdict :
       found.verdicts | std::views::drop(args.skip) | std::views::take(args.max_results))
    results.push_back(present_verdict(verdict, text));
  const size_t next = args.skip + results.size();
  tools::Success success{.fields = {{"status", name_of(status)},
                                    {"catalog_digest", catalog->digest()},
                                    {"total_results", found.verdicts.size()},
                                    {"truncated", next < found.verdicts.size()}},
                         .text = {std::move(text)},
                         .warnings = std::move(found.warnings)};
  success.fields["available_skills"] = boost::json::array(loadable.begin(), loadable.end());
  success.fields["results"] = std::move(results);
  if (next < found.verdicts.size()) {
    success.next_action = tools::NextAction{"detect_technology_skills", call.arguments};
    success.next_action->arguments["skip"] = next;
  }
  return success;
}

Result<skills::AgentSystem> read_own_agents(const tools::Call& call) {
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const skills::Root folder = TRY(skills::open_agents_folder(call.engines.workspace, call.engines.settings));
  return skills::read_agent_system(folder, read_check_of(classes));
}

tools::Outcome run_describe_agents(const AgentSystemArgs& /*args*/, const tools::Call& call) {
  const auto system = read_own_agents(call);
  if (!system) return fail(system.error().code, "~/.agents: {}", system.error().message);
  const auto outline = [](const skills::Agent& agent) {
    return boost::json::object{
        {"name", agent.name}, {"description", agent.description}, {"file", agent.file}};
  };
  const skills::Agent& lead = system->orchestrator;
  std::string text =
      fmt::format("Orchestrator {}: {}\nIts tools: {}", visible(lead.name), visible(lead.description),
                  lead.tools.empty() ? "not stated" : visible(join(lead.tools, ", ")));
  boost::json::object orchestrator = outline(lead);
  orchestrator["tools"] = boost::json::array(lead.tools.begin(), lead.tools.end());
  boost::json::array specialists;
  for (const skills::Agent& agent : system->specialists) {
    specialists.push_back(outline(agent));
    text += fmt::format("\nSpecialist {}: {}", visible(agent.name), visible(agent.description));
  }
  boost::json::array files;
  for (const skills::Agent& agent : system->all) {
    files.push_back(
        boost::json::object{{"file", agent.file}, {"name", agent.name}, {"sha256", agent.sha256}});
    text += fmt::format("\n{}  {}", agent.sha256, visible(agent.file));
  }
  tools::Success success{.text = {std::move(text)}};
  success.fields["orchestrator"] = std::move(orchestrator);
  success.fields["specialists"] = std::move(specialists);
  success.fields["files"] = std::move(files);
  return success;
}

tools::Tool declare_detect() {
  tools::Declaration<DetectArgs> tool(
      {.name = "detect_technology_skills",
       .title = "Find the skills that folders call for",
       .description = "Say which languages, frameworks and skills a folder calls for, with the evidence. "
                      "Each project below a scope gets its own answer.",
       .annotations = tools::reads_only});
  tool.arg("scopes", &DetectArgs::scopes, "Folders or files. Default: the whole checkout")
      .arg("max_results", &DetectArgs::max_results, "", {.min = 1, .max = 1'000})
      .arg("skip", &DetectArgs::skip, "From next_action", {.max = max_skipped_findings});
  return in_checkout(tool).handle(run_detect);
}

}  // namespace

std::vector<tools::Tool> detection_tools() {
  return {declare_detect(),
          tools::Declaration<AgentSystemArgs>({.name = "describe_agent_system",
                                               .title = "Describe the agents",
                                               .description = "Give the orchestrator that ~/.agents defines, "
                                                              "and the specialists that it may call.",
                                               .annotations = tools::reads_only})
              .handle(run_describe_agents)};
}

}  // namespace cordon::ops
