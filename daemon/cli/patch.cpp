// `cordon patch`: the patch engine, from a terminal.

#include <fcntl.h>

#include <cstddef>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/applied.h"
#include "cli/subcommand.h"
#include "history/history.h"
#include "ops/claims/binding.h"
#include "patch/apply.h"
#include "patch/parse/syntax.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {
namespace {

struct PatchCommand {
  /// "-" is stdin.
  std::string file = "-";
  bool dry_run = false;
  std::map<std::string, std::string> expected_sha256;
  std::string idempotency_key;
  std::string encoding;
  std::string claim_id;
};

/// Any kind of file, so that `cordon patch <(git diff)` works.
Result<std::string> read_patch_text(const std::string& name) {
  Fd file;
  if (name != "-") {
    file = Fd(::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) return fail_errno("cannot open {}", name);
  } else if (::isatty(STDIN_FILENO) != 0) {
    fmt::print(stderr, "Reading a patch from the terminal. End it with Ctrl-D.\n");
  }
  auto text = read_all(file ? file.get() : STDIN_FILENO, patch::max_patch_bytes);
  if (!text) text.error().message = fmt::format("{}: {}", file ? name : "stdin", text.error().message);
  return text;
}

Result<int> run_patch(const workspace::Workspace& workspace, const PatchCommand& command, bool json) {
  const std::string text = TRY(read_patch_text(command.file));
  return print_applied(
      patch::apply(history::History(workspace, claims::reader_for(workspace)),
                   {.text = text,
                    .encoding = command.encoding,
                    .dry_run = command.dry_run,
                    .expected_sha256 = command.expected_sha256,
                    .idempotency_key = command.idempotency_key,
                    .claim_id = command.claim_id,
                    .caller = std::string(history::user_caller),
                    .permissions = {policy::Permission::secret_files, policy::Permission::protected_path}}),
      json);
}

}  // namespace

void add_patch_subcommand(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<PatchCommand>();
  const auto action = [command, &invocation](const server::Setup& setup) {
    return run_patch(setup.workspace, *command, invocation.json);
  };
  CLI::App& app =
      add_subcommand(parent, invocation, "patch", "Apply a patch or a unified diff: all of it, or none",
                     "cordon patch fix.diff\n  git diff main topic | cordon patch --dry-run",
                     settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  app.add_option("FILE", command->file, "The patch; stdin if left out or -")->type_name("");
  app.add_flag("--dry-run", command->dry_run, "Check without writing");
  const auto expect = [command](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const size_t sign = value.rfind('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--expected-sha256", "give PATH=HASH");
      command->expected_sha256[value.substr(0, sign)] = value.substr(sign + 1);
    }
    return true;
  };
  app.add_option("--expected-sha256", CLI::callback_t(expect),
                 "Refuse unless the file has this hash; lets the patch replace it")
      ->type_name("PATH=HASH")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_option("--idempotency-key", command->idempotency_key, "Apply only once for this key")
      ->type_name("KEY");
  app.add_option("--encoding", command->encoding,
                 "The encoding of files that are not UTF-8, as iconv names it")
      ->type_name("NAME");
  add_claim_option(app, command->claim_id);
}

}  // namespace cordon::cli
