#include "ops/claims/binding.h"

#include <map>
#include <memory>

#include "base/clock.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/claims/registry.h"
#include "workspace/root/checkout.h"

namespace cordon::claims {
namespace {

bool holds_place(const Claim& claim, const workspace::CheckoutPath& place) {
  return claim.worktree == place.checkout || claim.scope.meets(place.path);
}

/// The claim that keeps `carried` from a place. Of a parent and a child that both hold it, the child has it.
const Claim* find_holder(const Snapshot& claims, const Claim* carried, const workspace::CheckoutPath& place) {
  const bool is_own = carried != nullptr && holds_place(*carried, place);
  const Claim* holder = nullptr;
  for (const auto& [id, claim] : claims.live) {
    if (&claim == carried || !holds_place(claim, place)) continue;
    if (is_own && claims.is_ancestor(id, *carried)) continue;
    if (holder == nullptr || claims.is_ancestor(holder->id, claim)) holder = &claim;
  }
  return holder;
}

std::string first_and_count(const std::vector<std::string>& paths) {
  const std::string first = excerpt(paths.front());
  return paths.size() == 1 ? first + " is" : fmt::format("{} and {} more are", first, paths.size() - 1);
}

std::vector<std::string> warn_holder(const Claim& carried, const workspace::Workspace& workspace,
                                     const workspace::Checkouts& checkouts,
                                     std::span<const std::string> paths) {
  std::vector<std::string> unclaimed;
  std::vector<std::string> astray;
  for (const std::string& path : paths) {
    const workspace::CheckoutPath place = checkouts.locate(path);
    if (carried.scope.has_paths() && !carried.scope.meets(place.path)) unclaimed.push_back(path);
    if (!carried.worktree.empty() && carried.worktree != place.checkout) astray.push_back(path);
  }
  std::vector<std::string> warnings;
  if (!unclaimed.empty()) {
    warnings.push_back(fmt::format("{} outside the scope of claim {}. claim_extend adds to it.",
                                   first_and_count(unclaimed), visible(carried.id)));
  }
  if (!astray.empty()) {
    const std::string_view worktree = carried.worktree;
    warnings.push_back(fmt::format(
        "{} not in {}, the worktree of claim {}.", first_and_count(astray),
        visible(is_within(worktree, workspace.path()) ? relative_to(worktree, workspace.path()) : worktree),
        visible(carried.id)));
  }
  return warnings;
}

/// `paths` are relative to the workspace. `claim_id` is the one that the patch carries, or empty.
std::expected<std::vector<std::string>, history::Refusal> judge_patch(const workspace::Workspace& workspace,
                                                                      const Snapshot& claims,
                                                                      std::string_view claim_id,
                                                                      std::span<const std::string> paths) {
  constexpr size_t most_holders = 10;
  const Claim* carried = claims.find(claim_id);
  const std::string lapsed = carried != nullptr || claim_id.empty() ? "" : claims.why_missing(claim_id);
  std::vector<std::string> warnings;
  if (!lapsed.empty()) warnings.push_back(lapsed);
  if (claims.live.empty()) return warnings;

  const workspace::Checkouts checkouts(workspace);
  std::map<std::string_view, std::vector<std::string>> held;
  history::Refusal refusal(Error{Code::path_claimed, "Nothing was changed."});
  for (const std::string& path : paths) {
    const Claim* holder = find_holder(claims, carried, checkouts.locate(path));
    if (holder == nullptr || (held.size() == most_holders && !held.contains(holder->id))) continue;
    if (held.empty()) {
      refusal.holder = {path, holder->id, holder->agent, holder->task,
                        format_time(holder->hard_stop_ms / second_ms)};
    }
    held[holder->id].push_back(path);
  }
  if (held.empty()) return carried != nullptr ? warn_holder(*carried, workspace, checkouts, paths) : warnings;
  std::string& message = refusal.error.message;
  for (const auto& [id, its_paths] : held) {
    message += fmt::format(" {} held by {}.", first_and_count(its_paths),
                           claim_text(*claims.find(id), claims.now_ms));
  }
  if (!lapsed.empty()) message += " " + lapsed;
  message +=
      " If that claim is yours, pass its claim_id (in a shell: --claim ID). If not, work on something else "
      "until it is released.";
  return std::unexpected(std::move(refusal));
}

}  // namespace

history::ReadClaims reader_for(const workspace::Workspace& workspace) {
  return [&workspace, registry = std::make_shared<Registry>(workspace)](
             std::string_view claim_id) -> Result<history::ClaimCheck> {
    Snapshot claims = TRY(registry->read());
    if (claims.live.empty() && claim_id.empty()) return history::ClaimCheck();
    return [&workspace, claims = std::move(claims), id = std::string(claim_id)](
               std::span<const std::string> paths) { return judge_patch(workspace, claims, id, paths); };
  };
}

}  // namespace cordon::claims
