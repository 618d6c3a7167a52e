#include "workspace/files/listing.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/text.h"
#include "workspace/files/passed_over.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

std::string rank_in(Order order, const Entry& entry, const timespec& modified) {
  if (order == Order::folders_first) return fmt::format("{}{}", static_cast<int>(entry.type), entry.key);
  if (order == Order::path) return "";
  // Both parts count down, so that the newest comes first.
  const uint64_t seconds = static_cast<uint64_t>(INT64_MAX) - static_cast<uint64_t>(modified.tv_sec);
  return fmt::format("{:016x}{:08x}{}", seconds, 999'999'999 - modified.tv_nsec, entry.key);
}

Result<ListItem> inspect(int folder, Entry& entry, Order order) {
  // A name is the end of its key, unless a slash follows.
  const std::string folder_name(entry.is_folder() ? entry.name() : "");
  const char* name =
      entry.is_folder() ? folder_name.c_str() : entry.key.c_str() + entry.key.size() - entry.name().size();
  struct stat status{};
  if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) {
    return fail_errno("cannot inspect {}", excerpt(entry.path()));
  }
  ListItem item{.size = entry.is_folder() ? 0 : status.st_size, .modified = status.st_mtim.tv_sec};
  if (order != Order::path || entry.type == EntryType::symlink) {
    item.rare = std::make_unique<ListItem::Rare>();
    item.rare->rank = rank_in(order, entry, status.st_mtim);
  }
  if (entry.type == EntryType::symlink) {
    std::array<char, PATH_MAX> target;
    const ssize_t length = ::readlinkat(folder, name, target.data(), target.size());
    if (length > 0) item.rare->symlink_target.assign(target.data(), length);
  }
  item.entry = entry.is_folder() ? Entry(entry) : std::move(entry);
  return item;
}

}  // namespace

Result<Page<ListItem>> list(const workspace::Workspace& workspace, const ListRequest& request,
                            const std::stop_token& cancelled) {
  const auto lock = TRY(request.max_depth == 1 ? workspace::PatchLock::shared_briefly(workspace)
                                               : workspace::PatchLock::shared(workspace, cancelled));
  const std::string start = TRY(workspace.open_folder(request.path)).resolved;
  const PathFilter filter = TRY(PathFilter::compile(from_workspace(request.globs, workspace), start));
  PassedOver passed(workspace, filter, start);
  PageCollector<ListItem> collector(request.page);
  Notes notes;

  // In any other order, a path says nothing about the page that it belongs to.
  const auto on_this_page = [&](std::string_view key) {
    return request.order != Order::path || collector.may_hold(key);
  };
  WalkPlan plan{.start = start, .max_depth = request.max_depth, .include_ignored = request.include_ignored};
  plan.wants = [&](const Entry& entry) {
    if (!on_this_page(entry.key) || !passed.admits(entry)) return false;
    if (request.include_hidden || !entry.is_hidden()) return true;
    passed.add(PassedOver::Why::hidden, entry.key);
    return false;
  };
  plan.on_ignored = [&](const Entry& entry) { passed.add_ignored(entry); };
  plan.visit = [&](size_t /*thread*/, int folder, std::span<Entry> batch) {
    std::vector<ListItem> run;
    run.reserve(batch.size());
    for (Entry& entry : batch) {
      if (request.files_only && entry.type != EntryType::file && entry.type != EntryType::symlink) continue;
      if (!plan.wants(entry)) {
        if (entry.type == EntryType::symlink) passed.add_link(entry);
        continue;
      }
      if (auto item = inspect(folder, entry, request.order)) {
        run.push_back(std::move(*item));
      } else if (item.error().system_error != ENOENT) {
        notes.add(entry.key, "Skipped: " + item.error().message);
      }
    }
    if (request.order != Order::path) std::ranges::sort(run, {}, &ListItem::key);
    if (!run.empty()) passed.stop();
    collector.add(std::move(run));
  };
  TRY(walk(workspace, plan, notes, cancelled));

  Page<ListItem> page = collector.finish();
  page.warnings = notes.summary(on_this_page);
  if (page.items.empty()) std::ranges::move(passed.explain(), std::back_inserter(page.warnings));
  return page;
}

}  // namespace cordon::files
