#include "patch/claim_check.h"

#include <algorithm>
#include <set>

#include "base/clock.h"
#include "ops/claims/binding.h"

namespace cordon::patch {

std::expected<std::vector<std::string>, history::Refusal> ClaimCheck::judge(
    const std::vector<std::string>& paths) const {
  claims::Verdict verdict = claims::judge_patch(workspace_, claims_, claim_id_, paths);
  if (!verdict.holder) return std::move(verdict.warnings);
  const claims::Claim& claim = *verdict.holder;
  history::Refusal refusal(Error{Code::path_claimed, std::move(verdict.message)});
  refusal.holder = {verdict.path, claim.id, claim.agent, claim.task,
                    format_time(claim.hard_stop_ms / claims::second_ms)};
  return std::unexpected(std::move(refusal));
}

std::expected<void, history::Refusal> ClaimCheck::admit(const Patch& patch, const GuardedTree& tree) const {
  if (claims_.live.empty()) return {};
  std::set<std::string> paths;
  // Planning says what is wrong with a path that does not parse.
  const auto add = [&](const std::string& text) {
    if (auto path = tree.parse(text)) paths.insert(std::move(*path));
  };
  for (const FileEdit& edit : patch.edits) {
    if (edit.action != FileEdit::Action::copy) add(edit.path);
    if (!edit.destination.empty()) add(edit.destination);
  }
  TRY(judge({paths.begin(), paths.end()}));
  return {};
}

std::expected<void, history::Refusal> ClaimCheck::admit(const history::Transaction& transaction,
                                                        std::vector<std::string>& warnings) const {
  if (claims_.live.empty() && claim_id_.empty()) return {};
  std::vector<std::string> paths;
  std::ranges::transform(transaction.changes, std::back_inserter(paths), &history::Change::path);
  std::vector<std::string> more = TRY(judge(paths));
  std::ranges::move(more, std::back_inserter(warnings));
  return {};
}

}  // namespace cordon::patch
