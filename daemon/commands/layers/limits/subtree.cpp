#include "commands/layers/limits/subtree.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <tuple>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::limits {
namespace {

constexpr const char* hierarchy = "/sys/fs/cgroup";
constexpr std::string_view daemon_leaf = "cordon-daemon";
constexpr std::string_view commands_prefix = "cordon-commands-";
/// Of all of one daemon's commands together, against the daemon's 100.
constexpr std::string_view commands_cpu_weight = "20";

constexpr auto controller_names = std::to_array<std::pair<std::string_view, bool Controllers::*>>(
    {{"memory", &Controllers::memory}, {"pids", &Controllers::pids}, {"cpu", &Controllers::cpu}});

/// Delegation to a user is write access. Root has that everywhere, so it needs the top of a cgroup namespace,
/// or the mark that systemd puts on a unit with Delegate=yes.
bool is_delegated(const Cgroup& cgroup) {
  const auto is_writable = [&](std::string_view file) {
    return ::access(join_path(cgroup.path(), file).c_str(), W_OK) == 0;
  };
  const auto is_marked = [&](const char* attribute) {
    char value = 0;
    return ::getxattr(cgroup.path().c_str(), attribute, &value, 1) == 1 && value == '1';
  };
  // The machine's own root cgroup has no type.
  if (!cgroup.has("cgroup.type") || !is_writable(".") || !is_writable("cgroup.procs") ||
      !is_writable("cgroup.subtree_control")) {
    return false;
  }
  return ::geteuid() != 0 || cgroup.path() == hierarchy || is_marked("user.delegate") ||
         is_marked("trusted.delegate");
}

/// 0 where there is none.
pid_t parent_process(pid_t process) {
  const std::string stat =
      read_file_at(AT_FDCWD, fmt::format("/proc/{}/stat", process), 4 * kib).value_or("");
  // "PID (NAME) STATE PARENT ...", where the name may hold anything.
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > 2 ? parse_integer<pid_t>(fields[2]).value_or(0) : 0;
}

/// The processes in a cgroup, provided that each is the daemon or descends from it.
Result<std::vector<std::string>> own_processes(const Cgroup& cgroup) {
  std::vector<std::string> processes;
  const std::string listed = TRY(cgroup.read("cgroup.procs"));
  for (const std::string_view line : split(trim(listed), '\n')) {
    // One from another PID namespace is listed as 0.
    pid_t ancestor = parse_integer<pid_t>(line).value_or(0);
    while (ancestor != 0 && ancestor != ::getpid()) ancestor = parent_process(ancestor);
    if (ancestor == 0) {
      return fail(Code::permission_denied, "the daemon shares its cgroup {} with other processes",
                  cgroup.path());
    }
    processes.emplace_back(line);
  }
  return processes;
}

Result<> move_processes(const std::vector<std::string>& processes, const Cgroup& target) {
  for (const std::string& process : processes) {
    const auto moved = target.write("cgroup.procs", process);
    if (!moved && moved.error().system_error != ESRCH) return moved;
  }
  return {};
}

/// For cgroup.subtree_control, such as "+memory +pids".
std::string switches(char sign, const Controllers& controllers) {
  std::vector<std::string> words;
  for (const auto& [name, member] : controller_names) {
    if (controllers.*member) words.push_back(sign + std::string(name));
  }
  return join(words, " ");
}

Result<Controllers> offered_controllers(const Cgroup& cgroup) {
  const std::string text = TRY(cgroup.read("cgroup.controllers"));
  const auto offered = split(trim(text), ' ');
  Controllers controllers;
  for (const auto& [name, member] : controller_names)
    controllers.*member = std::ranges::count(offered, name) > 0;
  if (controllers.memory || controllers.pids) return controllers;
  return fail(Code::not_found, "the cgroup {} has neither the memory nor the pids controller", cgroup.path());
}

void remove_with_children(const Cgroup& cgroup) {
  for (const Cgroup& child : cgroup.children()) child.remove();
  cgroup.remove();
}

}  // namespace

Result<Cgroup> find_own_cgroup() {
  // Beside version 1 hierarchies, version 2 is mounted elsewhere and has none of the controllers.
  struct statfs mounted{};
  if (::statfs(hierarchy, &mounted) != 0 || mounted.f_type != CGROUP2_SUPER_MAGIC)
    return fail(Code::not_found, "{} is not cgroup v2", hierarchy);
  const std::string memberships = TRY(read_file_at(AT_FDCWD, "/proc/self/cgroup", 64 * kib));
  for (const std::string_view line : split(memberships, '\n')) {
    if (line.starts_with("0::/") && !line.starts_with("0::/.."))
      return Cgroup(normalize_path(hierarchy + std::string(line.substr(3))));
  }
  return fail(Code::not_found, "the daemon's cgroup is not under {}", hierarchy);
}

bool has_delegated_cgroup() {
  const Result<Cgroup> own = find_own_cgroup();
  return own && (own->name() == daemon_leaf || (is_delegated(*own) && own_processes(*own)));
}

Machine own_share_of(Machine machine) {
  for (Cgroup cgroup = find_own_cgroup().value_or(Cgroup("/")); cgroup.path().starts_with(hierarchy);
       cgroup = cgroup.parent()) {
    machine.memory = std::min(machine.memory, cgroup.number("memory.max").value_or(machine.memory));
    machine.swap = std::min(machine.swap, cgroup.number("memory.swap.max").value_or(machine.swap));
    machine.tasks = std::min(machine.tasks, cgroup.number("pids.max").value_or(machine.tasks));
  }
  return machine;
}

Result<std::shared_ptr<Subtree>> Subtree::claim() {
  const Cgroup own = TRY(find_own_cgroup());
  const bool is_arranged = own.name() == daemon_leaf;
  const Cgroup top = is_arranged ? own.parent() : own;
  if (!is_delegated(top))
    return fail(Code::permission_denied, "the cgroup {} is not delegated to the daemon", top.path());

  // After a failure its destructor undoes the steps so far.
  auto subtree = std::make_shared<Subtree>(top);
  subtree->controllers_ = TRY(offered_controllers(top));
  if (!is_arranged) TRY(subtree->leave_top());
  subtree->clear_stale();
  TRY(subtree->create_commands());
  return subtree;
}

Subtree::Subtree(Cgroup top)
    : top_(std::move(top)), commands_(top_.child(std::string(commands_prefix) + random_hex(6))) {}

Subtree::~Subtree() {
  remove_with_children(commands_);
  if (left_top_) restore_top();
}

Result<> Subtree::leave_top() {
  const auto processes = TRY(own_processes(top_));
  const Cgroup leaf = top_.child(daemon_leaf);
  TRY(leaf.create());
  left_top_ = true;
  return move_processes(processes, leaf);
}

Result<> Subtree::create_commands() {
  const std::string enable = switches('+', controllers_);
  TRY(top_.write("cgroup.subtree_control", enable));
  // Until it is locked, a daemon that starts at the same moment may clear it as stale.
  for (int attempt = 0; attempt < 100 && !(lock_ && commands_.has("cgroup.procs")); ++attempt) {
    if (attempt > 0) ::usleep(1000);
    TRY(commands_.create());
    lock_ = commands_.try_lock();
  }
  if (!lock_) return fail(Code::internal_error, "cannot lock {}", commands_.path());
  if (controllers_.cpu) TRY(commands_.write("cpu.weight", commands_cpu_weight));
  return commands_.write("cgroup.subtree_control", enable);
}

void Subtree::clear_stale() const {
  for (const Cgroup& child : top_.children()) {
    if (!child.name().starts_with(commands_prefix)) continue;
    if (const FileLock abandoned = child.try_lock()) remove_with_children(child);
  }
}

// While its controllers are on, no process can be started in the top again.
void Subtree::restore_top() const {
  clear_stale();
  const Cgroup leaf = top_.child(daemon_leaf);
  const auto processes = own_processes(leaf);
  if (!processes || top_.children().size() != 1) return;
  std::ignore = top_.write("cgroup.subtree_control", switches('-', controllers_));
  if (move_processes(*processes, top_)) leaf.remove();
}

bool Subtree::limits_swap() const {
  return commands_.has("memory.swap.max");
}

Result<> Subtree::limit_all_commands(const Budget& budget) const {
  if (controllers_.memory) TRY(commands_.write("memory.max", std::to_string(budget.total_memory)));
  if (limits_swap()) TRY(commands_.write("memory.swap.max", std::to_string(budget.total_swap)));
  return {};
}

Result<Cgroup> Subtree::add_command(const Budget& budget) {
  std::unique_lock lock(mutex_);
  Cgroup command = commands_.child(std::to_string(++commands_added_));
  lock.unlock();
  TRY(command.create());
  if (auto applied = apply(command, budget); !applied) {
    command.remove();
    return std::unexpected(std::move(applied.error()));
  }
  return command;
}

Result<> Subtree::apply(const Cgroup& command, const Budget& budget) const {
  if (controllers_.pids) TRY(command.write("pids.max", std::to_string(budget.tasks)));
  if (controllers_.memory) TRY(command.write("memory.max", std::to_string(budget.memory)));
  if (limits_swap()) TRY(command.write("memory.swap.max", std::to_string(budget.swap)));
  return {};
}

void Subtree::remove_command(Cgroup command) {
  const std::scoped_lock lock(mutex_);
  lingering_.push_back(std::move(command));
  std::erase_if(lingering_, [](const Cgroup& cgroup) { return cgroup.remove(); });
}

}  // namespace cordon::limits
