// Says which permissions a command line plainly needs, before it runs. This lets Cordon ask first and explain
// a refusal. The sandbox enforces the limits whatever is decided here.
//
// Nothing in this folder does I/O: what it needs to know of the machine, it asks of Surroundings.

#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/fields.h"
#include "policy/permission.h"

namespace cordon::policy {

/// What the rules may ask about the machine. The answers can be stale by the time that a command runs.
class Surroundings {
 public:
  struct Entry {
    enum class Kind { missing, file, folder, symlink };
    Kind kind = Kind::missing;
    /// What a symlink holds.
    std::string target;
  };
  struct Remote {
    std::string name;
    std::string url;
    /// It has been taken out of `url`.
    bool has_password = false;
  };

  virtual ~Surroundings() = default;

  /// Absolute and free of symlinks.
  virtual const std::string& workspace() const = 0;
  /// What the host has at an absolute path, without following a symlink there.
  virtual Entry inspect(const std::string& path) const = 0;
  /// The names in a folder of the workspace, given by its absolute path. Nothing if it cannot be read.
  virtual std::optional<std::vector<std::string>> names_in(const std::string& folder) const = 0;
  /// Whether every command sees the host's file at this absolute path.
  virtual bool is_visible(const std::string& path) const = 0;
  /// The home folder of commands.
  virtual std::string home() const = 0;
  /// Whether all that commands see at and below this absolute path is the sandbox's own, and none the host's.
  virtual bool is_private(const std::string& path) const = 0;
  /// Whether this path, relative to the workspace, is or lies in a folder of dependencies or build output, or
  /// is a single file that Git ignores.
  virtual bool is_rebuildable(std::string_view path) const = 0;
  /// Whether this path, relative to the workspace, is a file of which the history can keep no copy.
  virtual bool is_too_large_to_keep(std::string_view path) const = 0;
  /// One entry for each fetch or push URL of the workspace's repository.
  virtual std::vector<Remote> git_remotes() const = 0;
};

/// The last may be `further_words`.
using Words = std::vector<std::string>;
/// Stands for what is worked out as the line runs, or was too long to keep.
inline constexpr std::string_view further_words = "...";

/// A permission that a command plainly needs.
struct Need {
  Permission permission = Permission::network;
  /// What in the command needs it, for a model or a person to read.
  std::string reason;
  /// For `filesystem_escape`: absolute and free of symlinks.
  std::string path;
  /// For `network`.
  std::string host;
  /// With `path` or `file`: the call would change what is there.
  bool writes = false;
  /// What it would do, as in "delete src", where that says more than the permission's meaning does.
  std::string effect;
  /// The first words of the command that needs it, and the folder that it runs in if that is known. They are
  /// empty where no one command does.
  Words command;
  std::string folder;
  /// For a tool that is no command: the file that it is for, from the workspace.
  std::string file;
};

struct Verdict {
  /// In the order met, whatever the mode. A command may turn out to need more; the kernel decides then.
  std::vector<Need> needs;
  /// The arguments of each plain call of git that writes. See git_calls.h.
  std::vector<std::vector<Field>> git_calls;
  /// Those calls are all that needs `git_write`, so nobody has to be asked for it.
  bool git_is_plain = false;
  /// The line has a program other than git that writes `.git`.
  bool writes_git_itself = false;
  /// The last names of the files that the line plainly writes.
  std::vector<std::string> outputs;
  /// The first words of each command in the line. One that a wrapper runs comes before the wrapper.
  std::vector<Words> commands;
};

struct CommandLine {
  std::string_view text;
  /// Relative to the workspace and free of symlinks.
  std::string_view workdir = ".";
  /// Each is NAME=VALUE.
  std::vector<std::string> variables;
  /// What the caller feeds to stdin.
  std::string_view input;
};

/// Says what a command line would need. Takes linear time, and asks a bounded number of questions.
Verdict judge(const CommandLine& line, const Surroundings& surroundings);

/// Whether the program, as `cat` or `cd`, says nothing of what a line is for.
bool is_incidental(std::string_view program);

/// The words that say what kind of work the line is, such as "npm install". Where all of its programs are
/// incidental, this gives the first command after any `cd`.
Words prefix_of(const Verdict& verdict);

}  // namespace cordon::policy
