#include "setup/service/install.h"

#include <fcntl.h>

#include <algorithm>
#include <ctime>
#include <iterator>
#include <memory>
#include <tuple>

#include "base/file_lock.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "server/tokens/store.h"
#include "setup/edit/file_transaction.h"
#include "setup/service/installed.h"
#include "setup/service/manager.h"

namespace cordon::service {
namespace {

/// The lock lasts as long as the transaction, since two installs at once could pick one port, or take back
/// each other's files. It is on the home folder if possible, so that a refused install creates nothing.
Result<std::unique_ptr<setup::FileTransaction>> begin_changes(const workspace::UserFolders& user) {
  std::string folder = TRY(setup::resolve_links(user.config + "/cordon/services"));
  Result<FileLock> on_home = FileLock::on_folder(user.home, {.timeout = no_deadline});
  FileLock lock =
      TRY(on_home ? std::move(on_home) : FileLock::on_file(folder + "/lock", {.timeout = no_deadline}));
  return setup::FileTransaction::begin(std::move(folder), std::move(lock), false);
}

std::string address_of(const Installation& installation) {
  return fmt::format("{}:{}", installation.host, installation.port);
}

std::vector<std::string> describe_changes(const Installation& before, const Plan& plan) {
  const Installation& after = plan.installation;
  std::vector<std::string> changes;
  const auto compare = [&](std::string_view what, const std::string& was, const std::string& is) {
    if (was != is) changes.push_back(fmt::format("{}: {} (was {})", what, is, was));
  };
  compare("program", before.program, after.program);
  compare("address", address_of(before), address_of(after));
  compare("flags", join(before.flags, " "), join(after.flags, " "));
  compare("umask", fmt::format("{:04o}", before.umask), fmt::format("{:04o}", after.umask));

  const cell::Variables old_variables =
      parse_environment_text(read_file_at(AT_FDCWD, before.environment_file, 16 * mib).value_or(""));
  cell::Variables differing;
  std::ranges::set_symmetric_difference(old_variables, plan.variables,
                                        std::inserter(differing, differing.end()));
  std::vector<std::string> names;
  for (const auto& [name, value] : differing) names.push_back(name);
  if (!names.empty()) changes.push_back("variables: " + join(names, ", "));
  return changes;
}

class Installer {
 public:
  Installer(const Request& request, Plan plan, std::optional<Installation> earlier, Manager manager,
            setup::FileTransaction& changes)
      : request_(request),
        plan_(std::move(plan)),
        earlier_(std::move(earlier)),
        manager_(std::move(manager)),
        files_(request.workspace.user(), plan_.installation),
        service_(plan_.installation.service_unit()),
        socket_(plan_.installation.socket_unit()),
        changes_(changes) {}

  Result<InstallReport> run() {
    InstallReport report{.installation = plan_.installation, .is_new = !earlier_, .warnings = plan_.warnings};
    if (earlier_) report.changes = describe_changes(*earlier_, plan_);
    const bool rewritten = TRY(write_files(report.warnings));
    if (earlier_ && rewritten && report.changes.empty()) report.changes.emplace_back("the units' text");
    TRY(load());
    report.restarted = earlier_ && rewritten;
    TRY(start(report.restarted));
    report.token = TRY(make_token());
    return report;
  }

  /// Any step may fail for the same reason that the installation did, so none depends on the one before.
  void take_back() {
    if (started_ && (!earlier_ || changes_address())) std::ignore = manager_.run({"stop", socket_, service_});
    if (started_ && !earlier_) {
      ::unlink(files_.enabled.c_str());
      ::rmdir(std::string(parent_path(files_.enabled)).c_str());
    }
    // The manager keeps a failed unit loaded, and would reload it from the bare template.
    if (started_) forget_failures();
    if (const Result<> restored = changes_.take_back(); !restored)
      log::warning("{}", restored.error().message);
    std::ignore = manager_.run({"daemon-reload"});
    if (started_ && earlier_) std::ignore = manager_.run({"restart", "--no-block", service_});
  }

 private:
  bool changes_address() const { return earlier_ && address_of(*earlier_) != address_of(plan_.installation); }

  Result<bool> write_files(std::vector<std::string>& warnings) {
    const std::string socket = TRY(socket_text(plan_.installation));
    const std::string service = TRY(service_text(plan_.installation));
    bool rewritten = TRY(changes_.replace_own(files_.socket, socket, 0644));
    rewritten |= TRY(changes_.replace_own(files_.environment, environment_text(plan_.variables), 0600));
    rewritten |= TRY(changes_.replace_own(files_.service, service, 0644));
    const setup::Committed done = TRY(changes_.commit());
    std::ranges::copy(done.warnings, std::back_inserter(warnings));
    return rewritten;
  }

  Result<> load() const {
    TRY(manager_.run({"daemon-reload"}));
    auto properties = TRY(manager_.properties(socket_, "FragmentPath"));
    const auto loaded = real_path(properties["FragmentPath"]);
    if (loaded && loaded == real_path(files_.socket).value_or("")) return {};
    return fail(Code::invalid_argument,
                "The user manager does not read {}. Run this with the HOME and XDG_CONFIG_HOME that "
                "`systemctl --user show-environment` gives.",
                parent_path(files_.socket));
  }

  /// A unit that has failed too often refuses to start. This itself fails for one that is not loaded.
  void forget_failures() const { std::ignore = manager_.run({"reset-failed", socket_, service_}); }

  /// The service tells the manager when it is ready, so success means that it serves.
  Result<> start(bool again) {
    const time_t now = std::time(nullptr);
    started_ = true;
    if (changes_address()) TRY(manager_.run({"stop", socket_, service_}));
    forget_failures();
    TRY(manager_.run({"enable", socket_}));
    const auto started = manager_.run({again ? "restart" : "start", service_});
    if (started) return {};
    const std::string log = manager_.log_since({socket_, service_}, now);
    return fail(Code::internal_error, "The service did not start, so {}.\n{}",
                earlier_ ? "it keeps its earlier settings" : "nothing is installed",
                log.empty() ? started.error().message : log);
  }

  Result<std::string> make_token() const {
    if (earlier_ && !request_.new_token && TRY(has_token(plan_.installation))) return "";
    tokens::Store store(plan_.installation.state_folder);
    // Without an installation, a token of this name is one that the operator made.
    auto issued = store.create({.name = std::string(token_name), .replace = earlier_ || request_.new_token});
    if (issued) return std::move(issued->secret);
    if (has_token(plan_.installation).value_or(false)) {
      return fail(Code::invalid_argument,
                  "The workspace has a token named \"{}\". Add --new-token to replace it.", token_name);
    }
    return std::unexpected(std::move(issued.error()));
  }

  const Request& request_;
  Plan plan_;
  std::optional<Installation> earlier_;
  Manager manager_;
  ServiceFiles files_;
  std::string service_;
  std::string socket_;
  setup::FileTransaction& changes_;
  bool started_ = false;
};

}  // namespace

Result<InstallReport> install(const Request& request) {
  const workspace::UserFolders& user = request.workspace.user();
  const auto changes = TRY(begin_changes(user));
  Plan plan = TRY(make_plan(request, find_installed(user).services));
  const ServiceFiles files(user, plan.installation);
  std::optional<Installation> earlier = TRY(read_installation(files.socket));
  if (!earlier && ::faccessat(AT_FDCWD, files.socket.c_str(), F_OK, AT_SYMLINK_NOFOLLOW) == 0)
    return fail(Code::invalid_argument, "Cordon did not write {}, and leaves it alone. Move it away first.",
                files.socket);
  if (earlier && earlier->state_folder != plan.installation.state_folder) {
    return fail(Code::invalid_argument,
                "The service keeps its tokens in {}. Set XDG_STATE_HOME as it was, or uninstall it first.",
                earlier->state_folder);
  }
  Manager manager = TRY(Manager::connect(plan.installation.writable));

  Installer installer(request, std::move(plan), std::move(earlier), std::move(manager), *changes);
  auto report = installer.run();
  if (!report) installer.take_back();
  return report;
}

Result<> recover(const workspace::UserFolders& user) {
  const auto changes = TRY(begin_changes(user));
  const setup::Committed done = TRY(changes->commit());
  for (const std::string& note : done.warnings) log::warning("{}", note);
  return {};
}

Result<UninstallReport> uninstall(const workspace::UserFolders& user, const Installation& installation) {
  const auto changes = TRY(begin_changes(user));
  const std::string socket = installation.socket_unit();
  const std::string service = installation.service_unit();
  UninstallReport report;
  // First, so that whatever fails below, the token opens nothing.
  if (TRY(has_token(installation))) {
    TRY(tokens::Store(installation.state_folder).revoke(token_name));
    report.revoked = true;
  }

  const auto manager = Manager::connect(installation.writable);
  if (!manager) {
    report.warnings.push_back(fmt::format(
        "No user manager answers here. If the service is running, end it: systemctl --user stop {} {}",
        socket, service));
  } else if (const auto stopped = manager->run({"stop", socket, service}); !stopped) {
    // A unit that the manager never loaded cannot be stopped, and need not be.
    if (TRY(find_activity(*manager, installation)).is_up()) return std::unexpected(stopped.error());
  }

  if (manager) std::ignore = manager->run({"reset-failed", socket, service});

  const ServiceFiles files(user, installation);
  for (const std::string& path : {files.enabled, files.service, files.environment, files.socket}) {
    if (TRY(changes->remove_own(path))) report.removed.push_back(path);
  }
  const setup::Committed done = TRY(changes->commit());
  std::ranges::copy(done.warnings, std::back_inserter(report.warnings));
  ::rmdir(std::string(parent_path(files.enabled)).c_str());
  if (manager) TRY(manager->run({"daemon-reload"}));
  return report;
}

}  // namespace cordon::service
