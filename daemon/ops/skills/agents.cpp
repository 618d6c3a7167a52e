#include "ops/skills/agents.h"

#include <algorithm>
#include <set>

#include "base/crypto.h"
#include "base/text.h"
#include "ops/skills/front_matter.h"

namespace cordon::skills {
namespace {

constexpr std::string_view agent_suffix = ".agent.md";
constexpr size_t max_agents = 256;
constexpr size_t max_agent_text_bytes = 4 * kib;
constexpr size_t max_agent_list_items = 512;

Result<std::string> agent_text(const std::string& file, const formats::YamlNode& value,
                               std::string_view key) {
  if (value.is_scalar() && !trim(value.text).empty() && value.text.size() <= max_agent_text_bytes)
    return std::string(trim(value.text));
  return fail(Code::invalid_argument, "{}:{}: `{}` needs text of 1 to {} bytes.", excerpt(file), value.line,
              key, max_agent_text_bytes);
}

/// A list, or one text with commas.
Result<std::vector<std::string>> agent_list(const std::string& file, const formats::YamlNode& fields,
                                            std::string_view key) {
  std::vector<std::string> items;
  const formats::YamlNode* value = fields.find(key);
  if (value == nullptr || value->type == formats::YamlType::null) return items;
  if (value->type == formats::YamlType::map || value->items().size() > max_agent_list_items) {
    return fail(Code::invalid_argument, "{}:{}: `{}` must be a list of at most {} names.", excerpt(file),
                value->line, key, max_agent_list_items);
  }
  for (const formats::YamlNode& item : value->items()) items.push_back(TRY(agent_text(file, item, key)));
  if (!value->is_scalar()) return items;
  const std::string text = TRY(agent_text(file, *value, key));
  for (const std::string_view item : split(text, ',')) {
    if (!trim(item).empty()) items.emplace_back(trim(item));
  }
  return items;
}

Result<std::vector<Agent>> read_agents(const Root& folder, const workspace::ReadCheck& read_check) {
  const workspace::Opened top = TRY(folder.open("."));
  const std::vector<std::string> names = TRY(Root::list(top));
  std::vector<Agent> agents;
  for (const std::string& name : names) {
    if (!name.ends_with(agent_suffix) || name.starts_with('.')) continue;
    if (agents.size() == max_agents)
      return fail(Code::output_too_large, "There are more than {} definitions.", max_agents);
    const auto file = folder.open(name);
    const auto bytes =
        file ? folder.read(*file, max_definition_bytes, read_check) : std::unexpected(file.error());
    if (!bytes) return fail(bytes.error().code, "{}: {}", excerpt(name), bytes.error().message);
    Agent agent = TRY(parse_agent(name, *bytes));
    if (const auto same = std::ranges::find(agents, agent.name, &Agent::name); same != agents.end()) {
      return fail(Code::invalid_argument, "{} and {} both define \"{}\".", excerpt(same->file), excerpt(name),
                  excerpt(agent.name));
    }
    agents.push_back(std::move(agent));
  }
  if (agents.empty()) return fail(Code::not_found, "It has no file that ends in {}.", agent_suffix);
  return agents;
}

Result<Agent> find_orchestrator(const std::vector<Agent>& agents) {
  std::set<std::string> called;
  for (const Agent& agent : agents) {
    for (const std::string& name : agent.agents) {
      if (name != "*" && std::ranges::count(agents, name, &Agent::name) == 0) {
        return fail(Code::not_found, "{} lists the agent \"{}\", which no file defines.", excerpt(agent.file),
                    excerpt(name));
      }
      if (name != agent.name) called.insert(name);
    }
  }
  const Agent* found = nullptr;
  for (const Agent& agent : agents) {
    if (agent.agents.empty() || called.contains(agent.name)) continue;
    if (found != nullptr) {
      return fail(Code::invalid_argument,
                  "{} and {} both define an orchestrator: each lists `agents`, and no agent lists them.",
                  excerpt(found->file), excerpt(agent.file));
    }
    found = &agent;
  }
  if (found != nullptr) return *found;
  return fail(Code::not_found,
              "There is no orchestrator: an agent that lists `agents`, and that no other lists.");
}

}  // namespace

Result<Agent> parse_agent(const std::string& file, std::string_view bytes) {
  const Definition definition = parse_definition(bytes);
  if (!definition.fields) {
    const formats::Finding& cause = definition.findings.front();
    return fail(Code::invalid_argument, "{}:{}: {}", excerpt(file), std::max<size_t>(cause.line, 1),
                cause.message);
  }
  const formats::YamlNode& fields = *definition.fields;
  Agent agent{file, sha256_hex(bytes), file.substr(0, file.rfind(agent_suffix))};
  if (const formats::YamlNode* name = fields.find("name")) agent.name = TRY(agent_text(file, *name, "name"));
  const formats::YamlNode* description = fields.find("description");
  if (description == nullptr)
    return fail(Code::invalid_argument, "{}:1: The front matter needs `description`.", excerpt(file));
  agent.description = TRY(agent_text(file, *description, "description"));
  agent.agents = TRY(agent_list(file, fields, "agents"));
  agent.tools = TRY(agent_list(file, fields, "tools"));
  return agent;
}

Result<AgentSystem> read_agent_system(const Root& folder, const workspace::ReadCheck& read_check) {
  AgentSystem system;
  system.all = TRY(read_agents(folder, read_check));
  system.orchestrator = TRY(find_orchestrator(system.all));
  std::set<std::string> taken{system.orchestrator.name};
  for (const std::string& name : system.orchestrator.agents) {
    for (const Agent& agent : system.all) {
      if ((name == "*" || name == agent.name) && taken.insert(agent.name).second)
        system.specialists.push_back(agent);
    }
  }
  return system;
}

}  // namespace cordon::skills
