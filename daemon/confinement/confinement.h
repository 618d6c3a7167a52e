#pragma once
#include <memory>

#include "config/settings.h"
#include "confinement/launcher.h"
#include "confinement/programs.h"
#include "workspace/workspace.h"
namespace cordon::confinement {
class Confinement final : public Launcher {
 public:
  static Result<std::unique_ptr<Confinement>> create(const workspace::Workspace&, const config::Settings&,
                                                     const Programs&) {
    return std::make_unique<Confinement>();
  }
  Result<sandbox::Process> start(const permissions::ApprovedCommand&, const sandbox::Streams&) override {
    return fail(Code::sandbox_unavailable, "not built yet");
  }
  Result<JobResult> run(const Job&) override { return fail(Code::sandbox_unavailable, "not built yet"); }
  std::vector<std::string> visible_paths() const { return {}; }
  Result<> prepare() { return {}; }
};
}  // namespace cordon::confinement
