#include "commands/layers/quarantine/quarantine.h"

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "commands/cell/broker.h"

namespace cordon::quarantine {
namespace {

constexpr int max_daemons = 1024;

std::string baselines_of(const workspace::Workspace& workspace, int number) {
  return fmt::format("{}/{}", cell::baselines_folder(workspace), number);
}

Assignment assign(Part part, const std::vector<Subject>& subjects, const Guarded& guarded) {
  Assignment assignment;
  if (part == Part::repository) return assignment;
  assignment.guarded = guarded;
  for (const Subject& subject : subjects) {
    const Part own = !guarded->contains(subject.place) ? Part::unguarded
                     : subject.kind == Subject::Kind::dot_git || subject.kind == Subject::Kind::head
                         ? Part::nested
                         : Part::checked_out;
    if (own == part) assignment.subjects.push_back(subject);
  }
  return assignment;
}

}  // namespace

Quarantine::Quarantine(const workspace::Workspace& workspace, std::vector<std::string> writable,
                       cell::Launcher& launcher, tree::Wakeup& wakeup)
    : workspace_(workspace),
      folders_(wakeup),
      commits_(workspace, launcher, folders_),
      evidence_(workspace, std::move(writable), commits_),
      held_(workspace) {}

void Quarantine::make_watches(Watches& watches, const std::string& folder) {
  for (const Part part : all_parts) {
    const Scope scope{.part = part == Part::repository  ? Scope::Part::repository
                              : part == Part::unguarded ? Scope::Part::unguarded
                                                        : Scope::Part::guarded,
                      .workspace = workspace_.path(),
                      .repository = workspace_.git_or_default().common_dir,
                      .home = workspace_.user().home};
    watches.at(static_cast<size_t>(part))
        .emplace(scope, fmt::format("{}/{}", folder, static_cast<int>(part)),
                 Watch::Tools{folders_, evidence_, held_});
  }
}

/// The broker outlives its daemon by a moment, and leaves the time. If it was killed too, the pulse must do.
int64_t Quarantine::time_of_death(int64_t last_beat_ns) const {
  const int64_t latest = last_beat_ns + std::chrono::nanoseconds(4 * pulse).count();
  const int64_t noted = tree::Stamp::at(cell::baselines_folder(workspace_)).changed_ns;
  return noted >= last_beat_ns && noted < latest ? noted : latest;
}

Result<> Quarantine::recover(const Look& look, Findings& findings) {
  for (int number = 0; !has_recovered_ && path_exists(baselines_of(workspace_, number)); ++number) {
    const std::string folder = baselines_of(workspace_, number);
    const auto lock = FileLock::on_folder(folder, {.timeout = no_wait});
    if (!lock) continue;
    Watches watches;
    make_watches(watches, folder);
    for (const Part part : all_parts) {
      const auto assignment = [&](const Guarded& guarded) -> Result<Assignment> {
        const auto sight = TRY(look());
        return assign(part, sight->subjects, guarded);
      };
      TRY(watches.at(static_cast<size_t>(part))
              ->recover(assignment, [this](int64_t beat) { return time_of_death(beat); }, findings));
    }
  }
  has_recovered_ = true;
  return {};
}

Result<> Quarantine::take_folder() {
  for (int number = 0; !own_folder_; ++number) {
    const std::string folder = baselines_of(workspace_, number);
    TRY(make_private_folders(folder));
    auto lock = FileLock::on_folder(folder, {.timeout = no_wait});
    if (!lock && is_busy(lock.error()) && number < max_daemons) continue;
    own_folder_ = TRY(std::move(lock));
    make_watches(watches_, folder);
    // This tells `cordon install` that what it writes could be held.
    TRY(make_private_folders(evidence_.provenance().folder()));
  }
  return {};
}

bool Quarantine::is_open(Part part) const {
  const std::optional<Watch>& watch = watches_.at(static_cast<size_t>(part));
  return watch && watch->is_open();
}

Result<> Quarantine::open(Part part, const Sight& sight) {
  TRY(take_folder());
  TRY(watches_.at(static_cast<size_t>(part))->open(assign(part, sight.subjects, sight.guarded)));
  if (part == Part::repository) commits_.before_writers();
  return {};
}

bool Quarantine::check(Part part, const Look& look, const Watch::Occasion& occasion, Findings& findings) {
  if (part == Part::repository && occasion.command_has_ended) {
    if (const Result<> noted = commits_.after_writer(); !noted) log::warning("{}", noted.error().message);
  }
  const auto assignment = [&]() -> Result<Assignment> {
    if (part == Part::repository) return Assignment();
    const auto sight = TRY(look());
    return assign(part, sight->subjects, sight->guarded);
  };
  return watches_.at(static_cast<size_t>(part))->check(assignment, occasion, findings);
}

void Quarantine::close(Part part) {
  if (part == Part::repository) commits_.after_last_writer();
  watches_.at(static_cast<size_t>(part))->close();
}

void Quarantine::beat() {
  for (std::optional<Watch>& watch : watches_) {
    if (watch && watch->is_open()) watch->beat();
  }
}

}  // namespace cordon::quarantine
