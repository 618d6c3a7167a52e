#include "patch/shell/layer.h"

#include <sys/stat.h>

#include "patch/shell/listener.h"

namespace cordon::patch {
namespace {

class CommandKey final : public commands::Attachment {
 public:
  CommandKey(std::shared_ptr<Listener> listener, std::string key)
      : listener_(std::move(listener)), key_(std::move(key)) {}
  ~CommandKey() override { listener_->revoke_key(key_); }

 private:
  std::shared_ptr<Listener> listener_;
  std::string key_;
};

class ShellPatchLayer final : public commands::Layer {
 public:
  ShellPatchLayer(const history::History& history, std::shared_ptr<audit::Log> audit)
      : history_(history), audit_(std::move(audit)) {}

  Result<std::unique_ptr<commands::Attachment>> prepare(commands::Preparation& command) override {
    if (!command.may_patch) return nullptr;
    const bool is_private = command.allowance.has_grant && command.private_folder;
    std::shared_ptr<Listener> listener =
        TRY(is_private ? open_private(command) : open_shared(command.patch_folder));
    std::string key = listener->issue_key(command.allowance.permissions, command.command.caller);
    command.variables["CORDON_PATCH_KEY"] = key;
    return std::make_unique<CommandKey>(std::move(listener), std::move(key));
  }

  void assess(commands::Assessment& /*assessment*/) override {}

 private:
  /// In the shared folder, another command could read this one's key or change its patch, and so use its
  /// grants.
  Result<std::shared_ptr<Listener>> open_private(commands::Preparation& command) const {
    const commands::PrivateFolder& folder = *command.private_folder;
    if (::mkfifoat(folder.fd(), "requests", 0600) != 0)
      return fail_errno("cannot create a FIFO in {}", folder.path());
    command.variables["CORDON_PATCH_MAIL"] = folder.inner_path();
    return Listener::open(folder.path(), history_, audit_);
  }

  Result<std::shared_ptr<Listener>> open_shared(const std::string& folder) {
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<Listener>& known = listeners_[folder];
    if (std::shared_ptr<Listener> listener = known.lock()) return listener;
    latest_ = TRY(Listener::open(folder, history_, audit_));
    known = latest_;
    return latest_;
  }

  const history::History& history_;
  std::shared_ptr<audit::Log> audit_;
  std::mutex mutex_;
  /// By folder. The listener of a cell that has been replaced lives only as long as that cell's commands.
  std::map<std::string, std::weak_ptr<Listener>> listeners_;
  std::shared_ptr<Listener> latest_;
};

}  // namespace

std::unique_ptr<commands::Layer> make_layer(const history::History& history,
                                            std::shared_ptr<audit::Log> audit) {
  return std::make_unique<ShellPatchLayer>(history, std::move(audit));
}

}  // namespace cordon::patch
