#include "base/text.h"
#include "history/diff.h"
#include "patch/plan.h"

namespace cordon::patch {
namespace {

Result<> take_back(const history::Change& change, history::Draft& draft) {
  history::Draft::File* file = TRY(draft.open(change.path));
  const auto conflict = [&](std::string_view what) {
    return fail(Code::patch_conflict, "{} {} since that patch.", excerpt(change.path), what);
  };
  file->ranges.reset();
  if (!change.after) {
    if (file->now && file->now->bytes != change.before->bytes) return conflict("has been created again");
    if (!file->now) file->now = change.before;
    return {};
  }
  if (!change.before) {
    if (file->now && file->now->bytes != change.after->bytes) return conflict("has been edited");
    file->now.reset();
    return {};
  }
  if (!file->now) return conflict("has been deleted");
  auto merged = history::merge_files(change.after->bytes, change.before->bytes, file->now->bytes);
  if (!merged) return conflict("has been edited in the same lines");
  file->now->bytes = std::move(*merged);
  mode_t& mode = file->now->attributes.mode;
  if (mode == change.after->attributes.mode) mode = change.before->attributes.mode;
  return {};
}

}  // namespace

history::Planned plan_undo(const history::Transaction& done, const history::Report& report,
                           const history::Tree& tree) {
  history::Draft draft(tree);
  std::vector<history::Problem> problems;
  for (const history::Change& change : done.changes) {
    Result<> result = take_back(change, draft);
    if (!result) problems.push_back({.error = std::move(result.error()), .path = change.path});
  }
  if (!problems.empty()) {
    history::Refusal refusal(problems);
    refusal.error.message = "Nothing was undone.";
    for (const history::Problem& problem : problems) refusal.error.message += "\n" + problem.error.message;
    return std::unexpected(std::move(refusal));
  }
  for (const history::FileReport& file : report.files) {
    if (file.operation == history::Operation::move) TRY(draft.open(file.old_path))->origin = file.path;
  }
  for (const std::string& folder : done.new_folders) draft.tidy(folder);
  history::Plan plan = TRY(draft.finish());
  plan.transaction.folder_modes.insert(done.folder_modes.begin(), done.folder_modes.end());
  plan.transaction.folder_modes.insert(done.replaced_folders.begin(), done.replaced_folders.end());
  return plan;
}

}  // namespace cordon::patch
