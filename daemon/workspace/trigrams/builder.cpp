#include "workspace/trigrams/builder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::trigrams {
namespace {

/// Each build leaves a part-filled segment for each size of signature, and each segment costs every search.
constexpr ptrdiff_t max_part_filled = 40;

/// Gathers signatures by their size, and writes a segment whenever one is full.
class SegmentWriter {
 public:
  explicit SegmentWriter(const std::string& folder) : folder_(folder) {}

  Result<> add(const tree::Stamp& stamp, Signature signature) {
    const uint32_t bits = signature.bits();
    Batch& batch = batches_[bits];
    batch.records.push_back({stamp, signature.traits});
    batch.signatures.push_back(std::move(signature));
    return batch.records.size() < Segment::capacity(bits) ? Result<>() : write(std::exchange(batch, {}));
  }

  Result<> finish() {
    for (const auto& [bits, batch] : batches_) {
      if (!batch.records.empty()) TRY(write(batch));
    }
    return {};
  }

 private:
  struct Batch {
    std::vector<Record> records;
    std::vector<Signature> signatures;
  };

  /// Nothing is synced: what a power cut spoils fails its checksum.
  Result<> write(const Batch& batch) const {
    const std::string draft = folder_ + "/draft";
    const Fd file(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!file) return fail_errno("cannot create {}", visible(draft));
    Result<> written = write_all(file.get(), Segment::encode(batch.records, batch.signatures));
    if (written && ::rename(draft.c_str(), join_path(folder_, Catalog::new_segment_name()).c_str()) != 0)
      written = fail_errno("cannot rename {}", visible(draft));
    if (!written) ::unlink(draft.c_str());
    return written;
  }

  const std::string& folder_;
  std::map<uint32_t, Batch> batches_;
};

struct BuildPlan {
  std::vector<const tree::Entry*> files;
  std::vector<std::string> outdated_segments;
};

BuildPlan plan_build(const Build& build) {
  const auto& segments = build.catalog.segments();
  const std::vector<std::string> secrets = build.classes.possible_secrets();
  BuildPlan plan;
  uint64_t cost = 0;
  std::vector<std::vector<const tree::Entry*>> current(segments.size());
  for (const tree::Entry& entry : build.entries) {
    if (!S_ISREG(entry.mode) || std::ranges::binary_search(secrets, entry.path)) continue;
    if (!build.go_on()) return {};
    // The entry's own stamp misses a write that made no event.
    const tree::Stamp stamp = tree::Stamp::at(join_path(build.workspace.path(), entry.path));
    const Catalog::Place* place = build.catalog.find(stamp);
    (place != nullptr ? current[place->segment] : plan.files).push_back(&entry);
    if (place == nullptr) cost += cost_of_reading(stamp);
  }
  if (cost < build.least_cost) return {};

  const bool is_scattered = std::ranges::count(segments, false, &Segment::is_full) > max_part_filled;
  for (size_t i = 0; i < segments.size(); ++i) {
    if (2 * current[i].size() > segments[i]->records().size() && (segments[i]->is_full() || !is_scattered))
      continue;
    plan.outdated_segments.push_back(segments[i]->path());
    plan.files.insert(plan.files.end(), current[i].begin(), current[i].end());
  }
  return plan;
}

/// A stamp that any later write to the file will change. Nothing where there can be no such promise.
std::optional<tree::Stamp> lasting_stamp(int file, struct stat& status) {
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || !tree::reports_every_change(file))
    return std::nullopt;
  const tree::Stamp stamp = tree::Stamp::of(status);
  if (tree::is_in_current_tick(stamp, tree::usual_tick)) return std::nullopt;
  // A write through a mapping sets the times only when it makes a clean page dirty. This cleans the pages.
  ::sync_file_range(file, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE);
  return stamp;
}

}  // namespace

Result<> build_segments(const Build& build) {
  const BuildPlan plan = plan_build(build);
  SegmentWriter writer(build.folder);
  Signer signer;
  std::set<std::pair<dev_t, ino_t>> linked;
  for (const tree::Entry* entry : plan.files) {
    if (!build.go_on()) return writer.finish();
    const Fd file =
        sandbox::open_beneath(build.workspace.root().fd(), entry->path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status{};
    const auto stamp = file ? lasting_stamp(file.get(), status) : std::nullopt;
    if (!stamp || !build.classes.check_read(entry->path, file.get())) continue;
    if (status.st_nlink > 1 && !linked.emplace(status.st_dev, status.st_ino).second) continue;
    // A file that is written meanwhile gets another stamp, so this record is then never found.
    if (auto signature = signer.sign(file.get(), stamp->size, build.go_on))
      TRY(writer.add(*stamp, std::move(*signature)));
  }
  TRY(writer.finish());
  for (const std::string& path : plan.outdated_segments) ::unlink(path.c_str());
  return {};
}

}  // namespace cordon::trigrams
