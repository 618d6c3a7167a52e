#include "patch/shell/layer.h"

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
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<Listener>& known = listeners_[command.patch_folder];
    std::shared_ptr<Listener> listener = known.lock();
    if (!listener) {
      listener = TRY(Listener::open(command.patch_folder, history_, audit_));
      known = latest_ = listener;
    }
    std::string key = listener->issue_key(command.allowance.permissions, command.command.caller);
    command.variables["CORDON_PATCH_KEY"] = key;
    return std::make_unique<CommandKey>(std::move(listener), std::move(key));
  }

  void assess(commands::Assessment& /*assessment*/) override {}

 private:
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
