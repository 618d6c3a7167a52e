#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "config/settings.h"
#include "confinement/launcher.h"
#include "confinement/layout.h"
#include "confinement/measure.h"
#include "confinement/programs.h"
#include "sandbox/cell.h"
#include "workspace/workspace.h"

namespace cordon::confinement {

/// One workspace's sandbox. It starts the cell on first need, and again if the helper has died.
class Confinement final : public Launcher {
 public:
  /// The arguments must outlive it. Raises this process's limit on open files, but not that of commands.
  static Result<std::unique_ptr<Confinement>> create(const workspace::Workspace& workspace,
                                                     const config::Settings& settings,
                                                     const Programs& programs);
  Confinement(const workspace::Workspace& workspace, const Programs& programs, Layout layout,
              uint64_t open_files);

  Result<Started> start(const permissions::ApprovedCommand& command,
                        const sandbox::Streams& streams) override;
  Result<JobResult> run(const Job& job) override;

  /// Before the first command. Measures prepare a command in the order in which they were added.
  void add(std::unique_ptr<Measure> measure);

  /// Starts the cell ahead of the first command.
  Result<> prepare();

  /// Runs `true` with every layer on.
  Assessment assess();

  const Layout& layout() const { return layout_; }
  /// The paths below which commands see something.
  std::vector<std::string> visible_paths() const;

 private:
  /// A live cell other than `stale`.
  Result<std::shared_ptr<const sandbox::Cell>> cell(const sandbox::Cell* stale = nullptr);
  /// Gives the caches that overlayfs refused.
  Result<std::vector<std::string>> probe();
  std::vector<std::string> hidden_paths();
  /// Calls `attempt` with the cell, and once more with a new one if the first has gone stale.
  template <class Attempt>
  auto with_cell(Attempt attempt);
  Result<sandbox::Process> launch(const sandbox::Cell& cell, sandbox::Launch launch,
                                  const sandbox::LaunchDescriptors& descriptors = {});

  const workspace::Workspace& workspace_;
  const Programs& programs_;
  const Layout layout_;
  const uint64_t open_files_;

  std::vector<std::unique_ptr<Measure>> measures_;
  std::mutex mutex_;
  std::shared_ptr<const sandbox::Cell> cell_;
  std::vector<std::string> private_files_;
  std::chrono::steady_clock::time_point private_files_expire_;
};

}  // namespace cordon::confinement
