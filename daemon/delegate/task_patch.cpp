#include "delegate/task_patch.h"

#include "base/path.h"
#include "base/text.h"
#include "delegate/allowed_paths.h"
#include "tools/coding/patch_tools.h"

namespace cordon::delegate {
namespace {

Result<> check_change(const history::Change& change, const Task& task, const AllowedPaths& allowed,
                      const patch::Request& request) {
  const std::string_view path = relative_to(change.path, task.checkout);
  if (!allowed.allows(path)) {
    const std::vector<std::string> paths = task.order.paths.value_or(std::vector<std::string>());
    return fail(Code::permission_denied, "Nothing was changed. {} is outside what this task may change: {}.",
                excerpt(path), paths.empty() ? "nothing" : excerpt(join(paths, ", "), 1000));
  }
  const auto names_it = [&](const auto& expected) { return normalize_path(expected.first) == path; };
  if (!change.before || std::ranges::any_of(request.expected_sha256, names_it)) return {};
  return fail(
      Code::invalid_argument,
      R"(Nothing was changed. {0} exists, so the call needs expected_sha256: {{"{0}": "..."}}, with the )"
      "sha256 that workspace_read gives for it.",
      excerpt(path));
}

/// The engine names files from the workspace, and the model knows them from its checkout.
void name_from_checkout(std::string& text, const Task& task) {
  if (task.order.isolate) text = replaced(text, task.checkout + '/', "");
}

}  // namespace

std::string patch_key(const Task& task, size_t message, size_t call) {
  return fmt::format("{}:{}:{}", task.id, message, call);
}

tools::Outcome apply_task_patch(Site& site, const boost::json::object& arguments, const std::string& key) {
  const Task& task = site.task;
  const AllowedPaths allowed = TRY(AllowedPaths::compile(site.engines.workspace, task.order.paths));
  patch::Request request{.text = arguments.at("patch").as_string(),
                         .base = task.checkout,
                         .idempotency_key = key,
                         .claim_id = task.order.claim_id};
  if (const auto* dry_run = arguments.if_contains("dry_run")) request.dry_run = dry_run->as_bool();
  if (const auto* hashes = arguments.if_contains("expected_sha256"))
    tools::detail::read_into(request.expected_sha256, *hashes);
  request.check = [&](const history::Change& change) { return check_change(change, task, allowed, request); };

  TRY(site.ledger.store().note_patch(task.id, {.key = key}));
  site.watch().look();
  tools::Outcome outcome = tools::apply_with_grants(request, site.call_with(site.engines, arguments));
  if (outcome) site.watch().pass_over();
  // If this fails the note stays in doubt, and whoever reads it next asks the history.
  std::ignore = site.ledger.settle_patches(site.lease, task);
  if (!outcome) {
    name_from_checkout(outcome.error().error.message, task);
    return outcome;
  }
  for (auto* texts : {&outcome->text, &outcome->warnings}) {
    for (std::string& text : *texts) name_from_checkout(text, task);
  }
  return outcome;
}

}  // namespace cordon::delegate
