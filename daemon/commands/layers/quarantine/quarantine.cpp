#include "commands/layers/quarantine/quarantine.h"

#include <limits>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "commands/cell/end_note.h"

namespace cordon::quarantine {
namespace {

constexpr int max_daemons = 1024;

std::string baselines_of(const workspace::Workspace& workspace, int number) {
  return fmt::format("{}/baselines/{}", workspace.state_folder(), number);
}

std::string end_note_in(const std::string& baselines) {
  return baselines + "/ended";
}

/// When a dead daemon's commands were all gone, or 0 if its broker was killed too.
int64_t noted_end(const std::string& baselines) {
  const std::string note = end_note_in(baselines);
  const Result<bool> is_written = cell::await_end_note(note);
  if (is_written) return *is_written ? tree::Stamp::at(note).changed_ns : 0;
  log::warning(
      "the commands of a daemon that crashed may be alive still, so every change counts as theirs: {}",
      is_written.error().message);
  return std::numeric_limits<int64_t>::max();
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

Quarantine::Quarantine(const workspace::Workspace& workspace, cell::Confinement& confinement,
                       tree::Wakeup& wakeup)
    : workspace_(workspace),
      confinement_(confinement),
      folders_(wakeup),
      commits_(workspace, confinement, folders_),
      evidence_(workspace, confinement.writable_paths(), commits_),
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

Result<> Quarantine::recover(const Look& look, Findings& findings) {
  for (int number = 0; path_exists(baselines_of(workspace_, number)); ++number) {
    const std::string folder = baselines_of(workspace_, number);
    const auto lock = FileLock::on_folder(folder, {.timeout = no_wait});
    if (!lock) continue;
    Watches watches;
    make_watches(watches, folder);
    std::optional<int64_t> noted_ns;
    const auto time_of_death = [&](int64_t last_beat_ns) {
      if (!noted_ns) noted_ns = noted_end(folder);
      return *noted_ns >= last_beat_ns ? *noted_ns
                                       : last_beat_ns + std::chrono::nanoseconds(4 * pulse).count();
    };
    for (const Part part : all_parts) {
      const auto assignment = [&](const Guarded& guarded) -> Result<Assignment> {
        const auto sight = TRY(look());
        return assign(part, sight->subjects, guarded);
      };
      TRY(watches.at(static_cast<size_t>(part))->recover(assignment, time_of_death, findings));
    }
  }
  return {};
}

Result<> Quarantine::take_folder() {
  for (int number = 0; !own_folder_; ++number) {
    const std::string folder = baselines_of(workspace_, number);
    TRY(make_private_folders(folder));
    auto lock = FileLock::on_folder(folder, {.timeout = no_wait});
    if (!lock && is_busy(lock.error()) && number < max_daemons) continue;
    FileLock taken = TRY(std::move(lock));
    TRY(confinement_.note_end_in(end_note_in(folder)));
    own_folder_ = std::move(taken);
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
