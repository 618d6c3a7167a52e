#include "patch/apply.h"

#include <algorithm>
#include <iterator>
#include <set>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "patch/plan.h"

namespace cordon::patch {
namespace {

std::string request_digest(const Request& request) {
  Sha256 digest;
  const auto add = [&](std::string_view field) {
    digest.update(fmt::format("{}:", field.size()));
    digest.update(field);
  };
  add(request.text);
  add(request.base);
  for (const auto& [path, sha256] : request.expected_sha256) {
    add(path);
    add(sha256);
  }
  return digest.finish();
}

/// The paths that a patch says it changes. One that does not parse is left for planning to explain.
std::vector<std::string> named_paths(const Patch& patch, const history::GuardedTree& tree) {
  std::set<std::string> paths;
  const auto add = [&](const std::string& text) {
    if (auto path = tree.parse(text)) paths.insert(std::move(*path));
  };
  for (const FileEdit& edit : patch.edits) {
    if (edit.action != FileEdit::Action::copy) add(edit.path);
    if (!edit.destination.empty()) add(edit.destination);
  }
  return {paths.begin(), paths.end()};
}

std::optional<Refusal> refuse_for_permissions(const Patch& patch, const Request& request,
                                              const history::GuardedTree& tree) {
  std::vector<policy::Need> missing;
  std::vector<std::string> parts;
  const auto check = [&](const std::string& text) {
    for (policy::Need& need : tree.lacks(text)) {
      if (std::ranges::count(missing, need.permission, &policy::Need::permission) > 0) continue;
      parts.push_back(fmt::format("{} ({})", policy::name_of(need.permission), need.reason));
      missing.push_back(std::move(need));
    }
  };
  for (const FileEdit& edit : patch.edits) {
    check(edit.path);
    if (!edit.destination.empty()) check(edit.destination);
  }
  for (const auto& [path, sha256] : request.expected_sha256) check(path);
  if (missing.empty()) return std::nullopt;
  Refusal refusal(Error{Code::permission_required,
                        fmt::format("Nothing was changed. This needs {}.", join(parts, " and "))});
  refusal.missing = std::move(missing);
  return refusal;
}

}  // namespace

Applied apply(const history::History& history, const Request& request) {
  const Patch patch = TRY(parse_patch(request.text));
  const std::string base = TRY(history.workspace().parse_path(request.base)).str();
  history::Idempotency idempotency;
  if (!request.idempotency_key.empty() && !request.dry_run)
    idempotency = {sha256_hex(request.idempotency_key), request_digest(request)};

  const history::History::Writer writer = TRY(history.lock());
  if (std::optional<history::Report> earlier = TRY(writer.find_repeat(idempotency)))
    return std::move(*earlier);
  const history::GuardedTree tree = TRY(writer.files(request.permissions, base));
  // Claims come first, so that nobody mends a hunk or asks for a permission in vain.
  const history::ClaimCheck claim_check = TRY(writer.claims(request.claim_id));
  if (claim_check) TRY(claim_check(named_paths(patch, tree)));
  // Permissions come before planning, whose errors quote the files.
  if (auto refusal = refuse_for_permissions(patch, request, tree))
    return std::unexpected(std::move(*refusal));

  history::Plan plan = TRY(plan_patch(patch, request.expected_sha256, tree));
  std::vector<std::string> warnings = TRY(history::check_claims(claim_check, plan.change_set));
  std::ranges::move(warnings, std::back_inserter(plan.report.warnings));
  for (const history::Change& change : plan.change_set.changes) {
    if (request.check) TRY(request.check(change));
  }
  // `base` is the current folder of the command that sent the patch, so it stays even if it is left empty.
  std::erase_if(plan.change_set.folders_to_prune,
                [&](const std::string& folder) { return is_within(base, folder); });
  return TRY(writer.commit(std::move(plan), request.dry_run, std::move(idempotency)));
}

}  // namespace cordon::patch
