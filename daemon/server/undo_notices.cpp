#include "server/undo_notices.h"

#include "history/history.h"

namespace cordon::server {

UndoNotices::UndoNotices(const history::History& history)
    : history_(history), at_start_(history.last_users_undo()) {}

void UndoNotices::add_to(tools::Outcome<>& outcome, const std::string& caller) {
  const int64_t last = history_.last_users_undo();
  if (last == at_start_) return;
  const std::scoped_lock lock(mutex_);
  int64_t& told = told_.try_emplace(caller, at_start_).first->second;
  // Ids start over when the history is deleted.
  const int64_t after = told < last ? told : 0;
  if (std::exchange(told, last) == last) return;

  history::Outline changed;
  for (const history::Entry& undo : history_.users_undos_after(after).value_or(std::vector<history::Entry>()))
    changed.add(undo.outline);
  if (changed.count() == 0) return;
  std::string notice = fmt::format(
      "The user undid earlier work with `cordon undo`, which changed: {}. Read those files again, and do not "
      "redo "
      "that work unless the user asks.",
      history::outline_text(changed));
  if (outcome)
    (*outcome)->warnings.insert((*outcome)->warnings.begin(), std::move(notice));
  else
    outcome.error().error.message += "\n" + notice;
}

}  // namespace cordon::server
