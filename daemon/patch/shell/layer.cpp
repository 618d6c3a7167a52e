#include "patch/shell/layer.h"

#include "patch/shell/mailbox.h"

namespace cordon::patch {
namespace {

class KeyHolder final : public cell::Companion {
 public:
  KeyHolder(std::shared_ptr<Mailbox> mailbox, std::string key)
      : mailbox_(std::move(mailbox)), key_(std::move(key)) {}
  ~KeyHolder() override { mailbox_->dismiss(key_); }
  std::vector<cell::Diagnostic> take_diagnostics() override { return {}; }

 private:
  std::shared_ptr<Mailbox> mailbox_;
  std::string key_;
};

class PatchMail final : public cell::Layer {
 public:
  PatchMail(const workspace::Workspace& workspace, Engine& engine, std::shared_ptr<audit::Log> audit)
      : workspace_(workspace), engine_(engine), audit_(std::move(audit)) {}

  Result<std::unique_ptr<cell::Companion>> prepare(cell::Preparation& command) override {
    if (!command.may_patch) return nullptr;
    const std::scoped_lock lock(mutex_);
    std::weak_ptr<Mailbox>& known = mailboxes_[command.mail_folder];
    std::shared_ptr<Mailbox> mailbox = known.lock();
    if (!mailbox) {
      mailbox = TRY(Mailbox::open(command.mail_folder, workspace_, engine_, audit_));
      known = latest_ = mailbox;
    }
    std::string key = mailbox->admit(command.allowance.permissions);
    command.variables["CORDON_PATCH_KEY"] = key;
    return std::make_unique<KeyHolder>(std::move(mailbox), std::move(key));
  }

  void assess(cell::Assessment& /*assessment*/) override {}

 private:
  const workspace::Workspace& workspace_;
  Engine& engine_;
  std::shared_ptr<audit::Log> audit_;
  std::mutex mutex_;
  /// By folder. That of a replaced cell lives only as long as its commands.
  std::map<std::string, std::weak_ptr<Mailbox>> mailboxes_;
  std::shared_ptr<Mailbox> latest_;
};

}  // namespace

std::unique_ptr<cell::Layer> make_layer(const workspace::Workspace& workspace, Engine& engine,
                                        std::shared_ptr<audit::Log> audit) {
  return std::make_unique<PatchMail>(workspace, engine, std::move(audit));
}

}  // namespace cordon::patch
