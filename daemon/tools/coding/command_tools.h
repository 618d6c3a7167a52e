#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/io.h"
#include "tools/coding/command_result.h"
#include "tools/declare/bound.h"
#include "tools/declare/tool.h"

// exec_command, write_stdin and kill_command as typed functions. A delegated task calls them directly.
namespace cordon::tools {

struct OutputArgs {
  int64_t max_output_bytes = default_page_bytes;
  std::string verbosity;
  int64_t preview_bytes = 4 * kib;
};

struct WaitArgs : OutputArgs {
  int64_t yield_time_ms = 10'000;
  std::string wait_for;
};

struct ExecArgs : WaitArgs {
  std::string cmd;
  std::string workdir;
  std::string cwd;
  int64_t timeout_ms = 30 * 60 * 1000;
  std::string input;
  std::optional<bool> keep_stdin_open;
  std::optional<bool> tty;
  StringMap env;
  int64_t rows = 40;
  int64_t cols = 120;
  StringList permissions;
};

struct WriteStdinArgs : WaitArgs {
  std::string command_id;
  std::string chars;
  bool close_stdin = false;
  bool screen = false;
};

struct KillArgs : OutputArgs {
  std::string command_id;
  std::string signal = "TERM";
  int64_t wait_ms = 5000;
  int64_t kill_wait_ms = 2000;
};

/// The arguments have passed check_arguments().
ExecArgs read_exec_args(const boost::json::object& arguments);

void exec_command(const ExecArgs& args, const Call& call, Respond<CommandResult> respond);
void write_stdin(const WriteStdinArgs& args, const Call& call, Respond<CommandResult> respond);
void kill_command(const KillArgs& args, const Call& call, Respond<CommandResult> respond);

}  // namespace cordon::tools
