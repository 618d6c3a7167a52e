#pragma once

// The engines that a tool can call. They are only declared here, so that each tool compiles against only the
// ones that it uses.
namespace cordon::commands {
class Commands;
}
namespace cordon::settings {
struct Settings;
}
namespace cordon::cell {
class Confinement;
class Launcher;
}  // namespace cordon::cell
namespace cordon::delegate {
class Engine;
}
namespace cordon::git {
class StatusMemory;
}
namespace cordon::trigrams {
class Index;
}
namespace cordon::tree {
class PathClasses;
}
namespace cordon::history {
class History;
}
namespace cordon::permissions {
class Gate;
}
namespace cordon::workspace {
class Workspace;
}

namespace cordon::tools {

class KeptTexts;
struct OpsEngines;

/// What the tools of one workspace work with.
struct Engines {
  const settings::Settings& settings;
  const workspace::Workspace& workspace;
  cell::Confinement& confinement;
  cell::Launcher& launcher;
  permissions::Gate& gate;
  tree::PathClasses& classes;
  history::History& history;
  commands::Commands& commands;
  KeptTexts& kept_texts;
  OpsEngines& ops;
  delegate::Engine& tasks;
  /// These only save time, and may be null.
  trigrams::Index* search_index = nullptr;
  git::StatusMemory* status_memory = nullptr;
};

}  // namespace cordon::tools
