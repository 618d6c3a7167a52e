// verify_yaml, verify_markdown_links and capture_repository_state.

#include <limits>
#include <set>

#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "git/status.h"
#include "ops/verify/checkpoints.h"
#include "settings/settings.h"
#include "tools/ops/catalog.h"
#include "tools/ops/findings.h"
#include "workspace/root/checkout.h"

namespace cordon::tools {
namespace {

struct VerifyYamlArgs : FindingsArgs {
  StringList paths;
};

struct VerifyLinksArgs : FindingsArgs {
  StringList patterns{"**/*.md"};
  std::optional<std::string> scope;
  std::optional<std::string> checkpoint_id;
};

struct LinkFindings : Findings {
  using Findings::Findings;

  std::string scope;
  /// The scope is what has changed, and nothing has.
  bool is_unchanged = false;

  static void declare(Fields<LinkFindings>& fields) {
    fields.include(Findings::declare).add("scope", &LinkFindings::scope);
  }

  TextBlocks to_text() const {
    TextBlocks text = Findings::to_text();
    if (is_unchanged) text.emplace_back("Nothing has changed.");
    return text;
  }
};

struct CapturedState : ToolResult {
  std::string checkpoint_id;
  size_t files = 0;

  static void declare(Fields<CapturedState>& fields) {
    fields.add("checkpoint_id", &CapturedState::checkpoint_id).add("captured_files", &CapturedState::files);
  }

  TextBlocks to_text() const {
    return {fmt::format("Captured {}. The checkpoint_id is {}.", counted_noun(files, "file"), checkpoint_id)};
  }
};

Outcome<Findings> run_verify_yaml(const VerifyYamlArgs& args, const Call& call) {
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const verify::Place place = TRY(place_to_read(args, call, classes));
  verify::Report report = TRY(verify::check_yaml(place, args.request(args.paths)));
  return Findings(std::move(report), args, call);
}

Result<verify::ChangedPaths> changed_since_head(const verify::Place& place, const Call& call,
                                                const tree::Classes& classes) {
  constexpr std::string_view remedy = "Use the scope changed_since_checkpoint or all.";
  if (call.engines.settings.git == settings::GitAccess::hidden)
    return fail(Code::permission_denied, "The operator has hidden the repository with --git hidden. {}",
                remedy);
  const ShortageWatch shortage;
  const auto main = git::Repository::open(
      place.workspace, git::confined(call.engines.gate, call.engines.launcher), classes, call.cancelled);
  if (!main) {
    return fail(Code::git_error, "{} {}",
                main.error().empty() ? "The workspace is not in a Git repository." : main.error(), remedy);
  }
  const git::Repository repository = TRY(main->in_worktree(place.checkout));
  const git::Status status =
      TRY(git::read_status(repository, {.max_entries = std::numeric_limits<int64_t>::max()}));
  TRY(shortage.check());
  verify::ChangedPaths changed;
  for (const git::StatusEntry& entry : status.entries) {
    changed.insert(normalize_path(join_path(place.checkout, entry.path)));
    if (!entry.original_path.empty()) changed.insert(join_path(place.checkout, entry.original_path));
  }
  return changed;
}

/// What has changed and where "/" leads differ between checkouts, so patterns in a worktree choose that one.
Result<std::string> checkout_of_patterns(const workspace::Workspace& workspace, const StringList& patterns) {
  const workspace::Checkouts checkouts(workspace);
  std::set<std::string> found;
  for (const std::string& pattern : patterns) {
    const auto path = workspace.parse_path(pattern);
    if (!path || pattern.starts_with('!')) continue;
    const std::string top = checkouts.locate(path->str()).checkout;
    found.emplace(is_within(top, workspace.path()) ? relative_to(top, workspace.path()) : ".");
  }
  if (found.size() <= 1) return found.empty() ? "." : *found.begin();
  return fail(Code::invalid_argument,
              "The patterns lie in the checkouts {} and {}. Check each in a call of its own.",
              excerpt(*found.begin()), excerpt(*found.rbegin()));
}

Outcome<LinkFindings> run_verify_links(const VerifyLinksArgs& args, const Call& call) {
  const std::string scope = args.scope.value_or(args.checkpoint_id ? "changed_since_checkpoint" : "all");
  if (args.checkpoint_id.has_value() != (scope == "changed_since_checkpoint")) {
    return fail(Code::invalid_argument,
                "The scope changed_since_checkpoint, and no other, takes the checkpoint_id that "
                "capture_repository_state gives.");
  }
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  verify::Place place = TRY(place_to_read(args, call, classes));
  if (place.checkout == ".") place.checkout = TRY(checkout_of_patterns(place.workspace, args.patterns));
  std::optional<verify::ChangedPaths> changed;
  if (scope == "git_changed") changed = TRY(changed_since_head(place, call, classes));
  if (args.checkpoint_id) changed = TRY(verify::changed_since(place, *args.checkpoint_id));
  verify::Report report = TRY(verify::check_links(place, args.request(args.patterns), changed));
  LinkFindings result(std::move(report), args, call);
  result.scope = scope;
  result.is_unchanged = changed && changed->empty();
  return result;
}

Outcome<CapturedState> run_capture_state(const InCheckout& args, const Call& call) {
  const tree::Classes classes = TRY(call.engines.classes.for_reading());
  const verify::Place place = TRY(place_to_read(args, call, classes));
  verify::Checkpoint checkpoint = TRY(verify::capture_checkpoint(place));
  CapturedState result{.checkpoint_id = checkpoint.id, .files = checkpoint.files};
  result.warnings = std::move(checkpoint.warnings);
  return result;
}

Tool declare_verify_yaml() {
  Declaration<VerifyYamlArgs> tool(
      {.name = "verify_yaml",
       .title = "Check YAML",
       .description = "Find syntax errors and duplicate keys in every document of YAML files.",
       .annotations = reads_only});
  tool.arg("paths", &VerifyYamlArgs::paths, "Files, folders or globs; \"!glob\" excludes",
           {.required = true});
  return with_pages_of_findings(tool).handle(run_verify_yaml);
}

Tool declare_verify_links() {
  Declaration<VerifyLinksArgs> tool(
      {.name = "verify_markdown_links",
       .title = "Check Markdown links",
       .description =
           "Check that local links and images lead to files and headings that exist, as on GitHub. "
           "URLs are not fetched. A changed scope checks what changed, and the links elsewhere to "
           "deleted or renamed files and headings.",
       .annotations = reads_only});
  tool.arg("patterns", &VerifyLinksArgs::patterns, "As verify_yaml's paths. Default **/*.md")
      .arg("scope", &VerifyLinksArgs::scope, "Default all. git_changed is what is not committed",
           {.choices = {"all", "git_changed", "changed_since_checkpoint"}})
      .arg("checkpoint_id", &VerifyLinksArgs::checkpoint_id, "From capture_repository_state");
  return with_pages_of_findings(tool).handle(run_verify_links);
}

Tool declare_capture_state() {
  Declaration<InCheckout> tool(
      {.name = "capture_repository_state",
       .title = "Take a checkpoint",
       .description = "Note the state of the files before you edit. With its checkpoint_id, "
                      "verify_markdown_links checks only what changed since. It is not a backup.",
       .annotations = reads_only});
  return in_checkout(tool).handle(run_capture_state);
}

}  // namespace

std::vector<Tool> verify_tools() {
  return {declare_verify_yaml(), declare_verify_links(), declare_capture_state()};
}

}  // namespace cordon::tools
