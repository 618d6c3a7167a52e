#include "commands/layers/quarantine/layer.h"

#include <algorithm>
#include <list>
#include <mutex>
#include <utility>

#include "base/crypto.h"
#include "base/log.h"
#include "base/path.h"
#include "commands/layers/quarantine/watch.h"

namespace cordon::quarantine {
namespace {

constexpr size_t max_unreported_diagnostics = 12;

void add_diagnostics(Diagnostics& list, const Diagnostics& more) {
  for (const commands::Diagnostic& diagnostic : more) {
    const auto is_same = [&](const commands::Diagnostic& old) {
      return old.evidence == diagnostic.evidence && old.suggested_fix == diagnostic.suggested_fix;
    };
    if (list.size() > max_unreported_diagnostics || std::ranges::any_of(list, is_same)) continue;
    list.push_back(diagnostic);
    if (list.size() <= max_unreported_diagnostics) continue;
    list.back().evidence = "more files than are listed here";
    list.back().suggested_fix = "Cordon's log names each, and where it is kept.";
  }
}

Scope scope_of(const workspace::Workspace& workspace, Scope::Part part) {
  const auto git = workspace.git();
  return {part, workspace.path(), git ? git->common_dir : workspace.path() + "/.git"};
}

/// It goes by the repository, since each of its worktrees may be a workspace with daemons of its own.
std::string repository_ledger(const workspace::Workspace& workspace) {
  const std::string name = sha256_hex(scope_of(workspace, Scope::Part::repository).repository).substr(0, 32);
  return join_path(parent_path(workspace.state_folder()), "repositories/" + name);
}

class Quarantine final : public commands::Layer {
 public:
  Quarantine(const workspace::Workspace& workspace, tree::PathClasses& classes)
      : had_repository_(workspace.git().has_value()),
        repository_(scope_of(workspace, Scope::Part::repository), repository_ledger(workspace),
                    workspace.state_folder() + "/quarantine/kept", [] { return std::vector<std::string>(); }),
        nested_(scope_of(workspace, Scope::Part::nested), workspace.state_folder() + "/quarantine/nested",
                workspace.state_folder() + "/quarantine/kept", [&classes] { return classes.git_entries(); }) {
    repository_.recover(unclaimed_);
    nested_.recover(unclaimed_);
  }

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    const sandbox::Tier tier = command.cell->tier();
    if (tier == sandbox::Tier::off) return nullptr;
    // Where the kernel keeps a command out of the repository, a change there is the user's own.
    const bool can_write_repository = tier != sandbox::Tier::full || !had_repository_ ||
                                      command.allowance.permissions.contains(policy::Permission::git_write);
    auto participant = std::make_unique<Participant>(*this);
    Result<> entered = can_write_repository ? participant->enter(repository_) : Result<>();
    if (entered) entered = participant->enter(nested_);
    if (entered) return participant;
    const int cause = entered.error().system_error;
    const Code code = cause == ENOSPC || cause == EDQUOT ? Code::no_space
                      : cause == EROFS                   ? Code::runtime_dir_unwritable
                                                         : Code::sandbox_unavailable;
    return fail(code, "Nothing was run, because Cordon cannot record the state of Git's data first: {}.",
                entered.error().message);
  }

  void assess(commands::Assessment& assessment) override {
    if (assessment.tier == sandbox::Tier::off) {
      assessment.not_enforced.emplace_back("Changes to Git's configuration and hooks are not undone.");
    } else {
      assessment.layers.emplace_back("git_quarantine");
    }
  }

 private:
  /// One command's place in the watches that it has entered.
  class Participant final : public commands::Attachment {
   public:
    explicit Participant(Quarantine& owner) : owner_(owner) {
      const std::scoped_lock lock(owner_.mutex_);
      owner_.participants_.push_back(this);
    }
    Participant(const Participant&) = delete;
    Participant& operator=(const Participant&) = delete;

    ~Participant() override {
      try {
        leave_all();
      } catch (const std::exception& error) {
        // The baseline stays open, so the next start repeats the check.
        log::write(log::Level::error, error.what());
      }
      const std::scoped_lock lock(owner_.mutex_);
      owner_.participants_.remove(this);
    }

    Result<> enter(Watch& watch) {
      Diagnostics recovered;
      const Result<> entered = watch.enter(recovered);
      const std::scoped_lock lock(owner_.mutex_);
      add_diagnostics(owner_.unclaimed_, recovered);
      if (!entered) return entered;
      watches_.push_back(&watch);
      add_diagnostics(diagnostics_, std::exchange(owner_.unclaimed_, {}));
      return {};
    }

    /// The last check comes before the result. A later one would judge what the user or the next command has
    /// begun.
    void check(commands::Remaining remaining) override {
      if (remaining == commands::Remaining::nothing) return leave_all();
      for (Watch* watch : watches_) watch->check(report_to_all(watch));
    }

    Diagnostics take_diagnostics() override {
      const std::scoped_lock lock(owner_.mutex_);
      return std::exchange(diagnostics_, {});
    }

   private:
    void leave_all() {
      while (!watches_.empty()) {
        watches_.front()->leave(report_to_all(watches_.front()));
        const std::scoped_lock lock(owner_.mutex_);
        watches_.erase(watches_.begin());
      }
    }

    /// Nothing says which command made a change, so each that could have hears of it.
    Watch::Report report_to_all(const Watch* watch) const {
      return [this, watch](const Diagnostics& found) {
        if (found.empty()) return;
        const std::scoped_lock lock(owner_.mutex_);
        for (Participant* participant : owner_.participants_) {
          if (std::ranges::count(participant->watches_, watch) > 0)
            add_diagnostics(participant->diagnostics_, found);
        }
      };
    }

    Quarantine& owner_;
    std::vector<Watch*> watches_;
    Diagnostics diagnostics_;
  };

  bool had_repository_;
  Watch repository_;
  Watch nested_;
  /// Guards what follows, and each participant's lists. It is never held during a check.
  std::mutex mutex_;
  std::list<Participant*> participants_;
  /// From checks that no command was there for. The next one reports them.
  Diagnostics unclaimed_;
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const workspace::Workspace& workspace,
                                            tree::PathClasses& classes) {
  return std::make_unique<Quarantine>(workspace, classes);
}

}  // namespace cordon::quarantine
