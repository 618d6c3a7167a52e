// Reads the NAME.agent.md files of a folder, and works out which agent directs the others.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ops/skills/root.h"

namespace cordon::skills {

/// What a NAME.agent.md says of its agent.
struct Agent {
  std::string file;
  /// Of the file's bytes.
  std::string sha256;
  std::string name;
  std::string description;
  /// The agents that it may call. "*" stands for all.
  std::vector<std::string> agents;
  std::vector<std::string> tools;
};

struct AgentSystem {
  /// The one agent that calls others, and that no other calls by name.
  Agent orchestrator;
  /// In the order that the orchestrator names them.
  std::vector<Agent> specialists;
  /// Every definition, sorted by file.
  std::vector<Agent> all;
};

Result<Agent> parse_agent(const std::string& file, std::string_view bytes);

/// Any definition that is invalid, repeated or missing is an error.
Result<AgentSystem> read_agent_system(const Root& folder, const workspace::ReadCheck& read_check);

}  // namespace cordon::skills
