#include "ops/verify/check.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/text.h"
#include "base/thread_pool.h"
#include "ops/formats/yaml.h"
#include "ops/verify/selection.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::verify {
namespace {

constexpr size_t least_files_for_a_thread = 8;

bool is_yaml_name(std::string_view path) {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  return equals_ignoring_case(extension, ".yaml") || equals_ignoring_case(extension, ".yml");
}

constexpr FileKind yaml_kind{"YAML", is_yaml_name, formats::max_yaml_bytes};

}  // namespace

void Tally::add(formats::Finding finding) {
  const std::scoped_lock lock(mutex_);
  ++total_;
  kept_.push_back(std::move(finding));
  if (kept_.size() > 2 * end_) drop_later_pages();
}

void Tally::drop_later_pages() {
  std::ranges::sort(kept_);
  kept_.resize(std::min(kept_.size(), end_));
}

Report Tally::finish(size_t checked_files) {
  drop_later_pages();
  kept_.erase(kept_.begin(), kept_.begin() + static_cast<ptrdiff_t>(std::min(skip_, kept_.size())));
  return {checked_files, std::move(kept_), total_, warnings_.summary()};
}

Result<> in_parallel(size_t count, const std::stop_token& cancelled, const std::function<void(size_t)>& work,
                     size_t max_threads) {
  std::atomic<size_t> next = 0;
  run_on_threads(std::min(max_threads, count / least_files_for_a_thread), [&](size_t /*thread*/) {
    for (size_t index = next++; index < count && !cancelled.stop_requested(); index = next++) work(index);
  });
  if (cancelled.stop_requested()) return files::cancelled_error();
  return {};
}

Result<Report> check_yaml(const Place& place, const Request& request) {
  const auto lock = TRY(workspace::PatchLock::shared(place.workspace));
  Tally tally(request);
  const auto selected = TRY(select_files(place, request.patterns, yaml_kind, tally));
  std::atomic<size_t> checked = 0;
  TRY(in_parallel(selected.size(), place.cancelled, [&](size_t index) {
    const SelectedFile& file = selected[index];
    auto bytes = read_checked(place, file.path, yaml_kind.max_bytes);
    if (!bytes) return note_unchecked(file, std::move(bytes.error()), tally);
    ++checked;
    formats::report_yaml_findings(*bytes, [&](formats::Finding finding) {
      finding.path = file.path;
      tally.add(std::move(finding));
    });
  }));
  return tally.finish(checked);
}

}  // namespace cordon::verify
