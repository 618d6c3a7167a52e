// Running the user's own programs outside the sandbox: a credential's command, git's helper, ssh and gpg.

#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::proxy {

using Variables = std::map<std::string, std::string>;

struct Invocation {
  std::vector<std::string> argv;
  /// On top of the account's.
  Variables variables;
};

/// A program and all that it has started. Destroying it kills them, unless the program has ended.
class Child {
 public:
  Child(pid_t pid, Fd process) : pid_(pid), process_(std::move(process)) {}
  Child(Child&&) noexcept = default;
  Child& operator=(Child&&) = delete;
  ~Child();

  /// Readable once it has ended.
  int ended_fd() const { return process_.get(); }
  /// Waits. A signal gives 128 and its number.
  int status();

 private:
  pid_t pid_;
  Fd process_;
};

/// The user's surroundings, less what commands could change.
struct Account {
  /// Programs start here, and not in the workspace.
  std::string home;
  Variables variables;
  /// The folders that commands can write. No program is looked for there.
  std::vector<std::string> writable;

  /// Whether an absolute path leads into one of those, or through one.
  bool can_be_changed(std::string_view path) const;

  /// In a session of its own, so it has no terminal to ask on. `streams` are stdin, stdout and stderr.
  Result<Child> start(const Invocation& invocation, std::array<int, 3> streams) const;

  /// Gives what it printed, unless it fails or takes over a minute. The error has the end of its stderr.
  Result<std::string> run(const Invocation& invocation, std::string_view input = "") const;
};

}  // namespace cordon::proxy
