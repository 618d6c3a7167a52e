#include "permissions/answers.h"

#include <algorithm>

#include "base/clock.h"
#include "permissions/grant_store.h"
#include "permissions/terminal_approvals.h"

namespace cordon::permissions {

Result<Record> answer_in_terminal(const workspace::Workspace& workspace, const Record& shown,
                                  const Decision& decision, bool only_if_pending) {
  Record stored =
      TRY(GrantStore(workspace.state_folder())
              .answer(shown.id, decision, {.is_in_terminal = true, .only_if_pending = only_if_pending}));
  if (only_if_pending && !stored.was_answered_in_terminal) return stored;
  // The daemon can write the store, so only the person's own words may widen the note.
  Record noted = shown;
  noted.status = stored.status;
  noted.writable = decision.writable;
  noted.expires_at =
      decision.answer == Decision::Answer::always || shown.request.scope == Scope::always
          ? never
          : std::min(stored.expires_at, unix_seconds_now() + GrantStore::longest_session_seconds);
  TRY(note_terminal_answer(workspace, noted));
  return stored;
}

bool guards_nothing(const Record& record) {
  return std::ranges::all_of(record.request.rights, [](const Right& right) {
    return right.permission == policy::Permission::shell_expansion ||
           right.permission == policy::Permission::inline_script;
  });
}

bool wants_to_write(const Record& record) {
  return std::ranges::any_of(record.request.rights,
                             [](const Right& right) { return right.writes && !right.path.empty(); });
}

}  // namespace cordon::permissions
