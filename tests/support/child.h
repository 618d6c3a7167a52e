#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"

namespace cordon::support {

using Environment = std::map<std::string, std::string>;

/// How long a test waits for something that must happen. It bounds a hang; it does not measure speed.
inline constexpr std::chrono::seconds patience{120};

/// Polls until `condition` holds. False if it never did.
bool eventually(const std::function<bool()>& condition);

/// A process that the test started, with pipes on stdin and stdout. Its stderr is collected.
/// Destroying it closes stdin, sends SIGTERM and waits.
class Child {
 public:
  Child(const std::vector<std::string>& argv, const Environment& environment, const std::string& folder);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  void write(std::string_view bytes);
  void close_input() { input_.reset(); }
  /// The next line of stdout, without its newline. Throws at EOF and when patience runs out.
  std::string read_line();
  std::string read_to_end();
  /// All that it has written to stderr so far.
  std::string errors() const;
  /// The exit status, or 128 plus the signal.
  int wait();

 private:
  bool read_more();

  pid_t pid_ = -1;
  int status_ = -1;
  Fd input_;
  Fd output_;
  Fd errors_;
  std::string unread_;
};

struct Finished {
  int status = -1;
  std::string output;
  std::string errors;
};

/// Runs a program to its end, with `input` and then EOF on stdin.
Finished run(const std::vector<std::string>& argv, const Environment& environment, const std::string& folder,
             std::string_view input = "");

}  // namespace cordon::support
