#include "overview/waiting.h"

#include "base/text.h"
#include "permissions/answers.h"
#include "permissions/grant_store.h"
#include "permissions/wording.h"

namespace cordon::overview {

Result<Decisions> list_decisions(const workspace::Workspace& workspace) {
  Decisions decisions;
  const std::vector<permissions::Record> records =
      TRY(permissions::GrantStore(workspace.state_folder()).list());
  for (const permissions::Record& record : records) {
    if (record.status == permissions::Status::granted) decisions.grants.push_back(record);
    if (record.status == permissions::Status::pending)
      decisions.waiting.push_back({record.id, headline(record), gain_of(record), record});
  }
  const std::vector<quarantine::HeldItem> held = TRY(quarantine::Held(workspace).list());
  for (const quarantine::HeldItem& item : held) {
    const size_t others = item.changes.size() - 1;
    const std::string line = fmt::format("Put back {}{}", visible(item.changes.front().correction.path),
                                         others == 0 ? "" : fmt::format(" and {} more", others));
    decisions.waiting.push_back({item.id, line, std::string(quarantine::held_notice), item});
  }
  return decisions;
}

std::string details_of(const Waiting& waiting, const workspace::Workspace& workspace) {
  if (waiting.is_held()) return describe(std::get<quarantine::HeldItem>(waiting.source), workspace.path());
  const std::string whole = describe(std::get<permissions::Record>(waiting.source));
  std::string text;
  for (const std::string_view line : split(whole, '\n')) {
    if (!line.empty() && !line.starts_with("  gains ")) text.append(line).append("\n");
  }
  return text.append(permissions::shared_grant_notice);
}

Result<std::string> answer(const workspace::Workspace& workspace, const Waiting& shown,
                           permissions::Decision decision) {
  const bool is_no = decision.answer == permissions::Decision::Answer::no;
  if (shown.is_held()) {
    const quarantine::Held held(workspace);
    TRY(is_no ? held.discard(shown.id) : held.put_back(shown.id));
    return is_no ? "Discarded it." : "Put it back.";
  }
  const auto& record = std::get<permissions::Record>(shown.source);
  // The consequence that was shown says whether it would change files.
  decision.writable = !is_no && wants_to_write(record);
  const permissions::Record stored = TRY(answer_in_terminal(workspace, record, decision));
  return fmt::format("{} is {}.", stored.id, name_of(stored.status));
}

}  // namespace cordon::overview
