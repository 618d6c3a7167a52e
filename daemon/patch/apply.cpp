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
  if (!request.encoding.empty()) add(request.encoding);
  for (const Edit& edit : request.edits ? std::span(*request.edits) : std::span<const Edit>()) {
    add(fmt::format("{} {} {}", edit.replace_all, edit.start_line.value_or(0), edit.end_line.value_or(0)));
    add(edit.path);
    add(edit.old_text.value_or(""));
    add(edit.new_text);
  }
  return digest.finish();
}

/// The paths in a request, as it spells them.
struct Names {
  std::vector<std::string> changed;
  /// What it copies, or gives a hash for.
  std::vector<std::string> read;
};

Names names_in(const Request& request, const Patch& patch) {
  Names names;
  for (const FileEdit& edit : patch.edits) {
    (edit.action == FileEdit::Action::copy ? names.read : names.changed).push_back(edit.path);
    if (!edit.destination.empty()) names.changed.push_back(edit.destination);
  }
  if (request.edits) std::ranges::transform(*request.edits, std::back_inserter(names.changed), &Edit::path);
  for (const auto& [path, sha256] : request.expected_sha256) names.read.push_back(path);
  return names;
}

/// A path that does not parse is left for planning to explain.
std::vector<std::string> changed_paths(const Names& names, const history::GuardedTree& tree) {
  std::set<std::string> paths;
  for (const std::string& text : names.changed) {
    if (auto path = tree.parse(text)) paths.insert(std::move(*path));
  }
  return {paths.begin(), paths.end()};
}

/// The contents alone cannot always show that a patch has been applied: one that removes a line fits again
/// wherever that line has a twin. The history can.
std::optional<Refusal> refuse_repeat(const history::Report& earlier, const history::ChangeSet& planned) {
  const auto is_as_left = [&](const history::Change& change) {
    const auto file = std::ranges::find(earlier.files, change.path, &history::FileReport::path);
    return change.before && file != earlier.files.end() && file->sha256 == sha256_hex(change.before->bytes);
  };
  if (planned.changes.empty() || !std::ranges::all_of(planned.changes, is_as_left)) return std::nullopt;
  return Refusal(
      std::vector<Problem>{{.error = {Code::patch_context_not_found,
                                      fmt::format("The change is there already: the same request was applied "
                                                  "as patch {}, and its files have not changed since.",
                                                  earlier.id)},
                            .path = planned.changes.front().path,
                            .retry_hint = "To apply it a second time, give it a new idempotency_key.",
                            .already_applied = true}});
}

std::optional<Refusal> refuse_for_permissions(const Names& names, const history::GuardedTree& tree) {
  std::vector<policy::Need> missing;
  std::vector<std::string> parts;
  const auto check = [&](const std::string& text) {
    for (policy::Need& need : tree.lacks(text)) {
      if (std::ranges::count(missing, need.permission, &policy::Need::permission) == 0)
        parts.push_back(fmt::format("{} ({})", policy::name_of(need.permission), need.reason));
      // A grant may be for some files only, so each counts.
      missing.push_back(std::move(need));
    }
  };
  std::ranges::for_each(names.changed, check);
  std::ranges::for_each(names.read, check);
  if (missing.empty()) return std::nullopt;
  Refusal refusal(Error{Code::permission_required,
                        fmt::format("Nothing was changed. This needs {}.", join(parts, " and "))});
  refusal.missing = std::move(missing);
  return refusal;
}

}  // namespace

Applied apply(const history::History& history, const Request& request) {
  Baseline baseline{request.expected_sha256};
  baseline.encoding = TRY(find_encoding(request.encoding));
  if (request.edits) TRY(check_edits(*request.edits));
  const Patch patch = request.edits ? Patch() : TRY(parse_patch(request.text, baseline.encoding));
  const Names names = names_in(request, patch);
  const std::string base = TRY(history.workspace().parse_path(request.base)).str();
  history::Idempotency idempotency{.request_digest = request_digest(request)};
  if (!request.idempotency_key.empty() && !request.dry_run)
    idempotency.key_digest = sha256_hex(request.idempotency_key);

  const history::History::Writer writer = TRY(history.lock(request.cancelled));
  if (std::optional<history::Report> earlier = TRY(writer.find_repeat(idempotency)))
    return std::move(*earlier);
  const history::GuardedTree tree = TRY(writer.files(request.permissions, base));
  // Claims come first, so that nobody mends a hunk or asks for a permission in vain.
  const history::ClaimCheck claim_check = TRY(writer.claims(request.claim_id));
  if (claim_check) TRY(claim_check(changed_paths(names, tree)));
  // Permissions come before planning, whose errors quote the files.
  if (auto refusal = refuse_for_permissions(names, tree)) return std::unexpected(std::move(*refusal));

  history::Plan plan =
      TRY(request.edits ? plan_edits(*request.edits, baseline, tree) : plan_patch(patch, baseline, tree));
  if (const auto earlier = TRY(writer.find_recent(idempotency.request_digest));
      earlier && request.idempotency_key.empty()) {
    if (auto refusal = refuse_repeat(*earlier, plan.change_set)) return std::unexpected(std::move(*refusal));
  }
  std::vector<std::string> warnings = TRY(history::check_claims(claim_check, plan.change_set));
  std::ranges::move(warnings, std::back_inserter(plan.report.warnings));
  for (const history::Change& change : plan.change_set.changes) {
    if (request.check) TRY(request.check(change));
  }
  // `base` is the current folder of the command that sent the patch, so it stays even if it is left empty.
  std::erase_if(plan.change_set.folders_to_prune,
                [&](const std::string& folder) { return is_within(base, folder); });
  return TRY(writer.commit(std::move(plan), request.dry_run, std::move(idempotency), request.caller));
}

}  // namespace cordon::patch
