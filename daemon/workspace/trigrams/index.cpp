#include "workspace/trigrams/index.h"

#include <fcntl.h>
#include <malloc.h>

#include <algorithm>
#include <condition_variable>
#include <thread>

#include "base/file_lock.h"
#include "base/log.h"
#include "base/unicode.h"
#include "workspace/trigrams/builder.h"
#include "workspace/trigrams/catalog.h"

namespace cordon::trigrams {
namespace {

using Clock = std::chrono::steady_clock;

/// Where it must give way, the builder rests this many times as long as it has worked.
constexpr int rest_for_work = 9;

std::vector<Clause> clauses_of(const files::Matcher& matcher) {
  // Further trigrams would rule out next to nothing.
  constexpr size_t max_hashes = 32;
  std::vector<Clause> clauses;
  for (const std::vector<std::string>& texts : matcher.required_texts()) {
    Clause clause;
    for (const std::string& text : texts) {
      std::vector<uint32_t>& hashes = clause.emplace_back(hashes_of(text));
      std::ranges::sort(hashes);
      hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
      hashes.resize(std::min(hashes.size(), max_hashes));
    }
    if (std::ranges::none_of(clause, [](const auto& hashes) { return hashes.empty(); }))
      clauses.push_back(std::move(clause));
  }
  return clauses;
}

files::EntryType listed_type_of(const tree::Entry& entry) {
  if (entry.mode != 0) return files::type_of(entry.mode);
  if (entry.type == tree::Type::symlink) return files::EntryType::symlink;
  return entry.type == tree::Type::file ? files::EntryType::file : files::EntryType::folder;
}

/// What `folder` holds, as a walk would list it. `all` is sorted by path.
std::vector<files::Entry> entries_of_folder(const std::vector<tree::Entry>& all, std::string_view folder) {
  const auto first_from = [&](auto start, const std::string& path) {
    return std::ranges::lower_bound(start, all.end(), path, {}, &tree::Entry::path);
  };
  const std::string prefix = folder == "." ? "" : std::string(folder) + '/';
  std::vector<files::Entry> entries;
  for (auto each = first_from(all.begin(), prefix); each != all.end() && each->path.starts_with(prefix);) {
    if (const size_t slash = each->path.find('/', prefix.size()); slash != std::string::npos) {
      // "0" follows "/".
      each = first_from(each, each->path.substr(0, slash) + '0');
      continue;
    }
    files::Entry& entry =
        entries.emplace_back(files::Entry{each->path, listed_type_of(*each), each->is_ignored});
    if (entry.is_folder()) entry.key += '/';
    ++each;
  }
  // The slash after a folder seldom changes the order.
  if (!std::ranges::is_sorted(entries, {}, &files::Entry::key))
    std::ranges::sort(entries, {}, &files::Entry::key);
  return entries;
}

}  // namespace

/// The index's part in one search.
class Index::Lookup {
 public:
  Lookup(Index& index, const files::Query& query, const files::Matcher& matcher,
         std::vector<std::string> secrets)
      : index_(index),
        catalog_(index.catalog()),
        secrets_(std::move(secrets)),
        reported_traits_(trait::opaque | (query.regex ? trait::long_line : 0) |
                         (is_ascii(query.text) ? 0 : trait::stray_bytes)) {
    ++index_.searches_;
    const std::vector<Clause> clauses = clauses_of(matcher);
    if (clauses.empty()) return;
    for (const auto& segment : catalog_->segments()) {
      Result<RecordSet> selected = segment->select(clauses);
      if (!selected) discard_if_damaged(segment->path(), selected.error());
      selected_.push_back(selected ? std::optional(std::move(*selected)) : std::nullopt);
    }
  }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;

  ~Lookup() {
    --index_.searches_;
    if (has_missed_enough() || (!index_.knows_tree_ && !catalog_->segments().empty())) index_.build_soon();
  }

  /// The stamp is taken now, and not from the tree state, which does not hear of a write through a mapping or
  /// through a hard link elsewhere.
  files::Verdict judge(int folder, const files::Entry& entry) {
    using files::Verdict;
    if (selected_.empty() && (has_missed_enough() || !catalog_->segments().empty()))
      return Verdict::must_read;
    struct stat status{};
    const char* name = entry.key.c_str() + (entry.key.size() - entry.name().size());
    if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return Verdict::must_read;
    const tree::Stamp stamp = tree::Stamp::of(status);
    const Catalog::Place* place = catalog_->find(stamp);
    const RecordSet* selected = place != nullptr ? selected_in(place->segment) : nullptr;
    if (selected == nullptr) {
      missed_.fetch_add(cost_of_reading(stamp), std::memory_order_relaxed);
      return Verdict::must_read;
    }
    const uint64_t traits = place->record.traits;
    // A file can turn secret and keep its stamp. Leaving it out unmentioned would tell what it does not hold.
    if (selected->has(place->position) || (traits & reported_traits_) != 0 ||
        std::ranges::binary_search(secrets_, entry.key))
      return Verdict::must_read;
    return (traits & trait::binary) != 0 ? Verdict::binary : Verdict::no_match;
  }

 private:
  bool has_missed_enough() const {
    return missed_.load(std::memory_order_relaxed) >= index_.options_.least_cost;
  }

  const RecordSet* selected_in(size_t segment) const {
    const std::optional<RecordSet>& selected = selected_[segment];
    return selected ? &*selected : nullptr;
  }

  Index& index_;
  const std::shared_ptr<const Catalog> catalog_;
  const std::vector<std::string> secrets_;
  const uint64_t reported_traits_;
  /// For each segment, unless it could not be read. Empty where the query rules nothing out.
  std::vector<std::optional<RecordSet>> selected_;
  std::atomic<uint64_t> missed_ = 0;
};

Index::Index(const workspace::Workspace& workspace, tree::PathClasses& classes, Options options)
    : workspace_(workspace),
      classes_(classes),
      options_(std::move(options)),
      folder_(workspace.state_folder() + "/search"),
      tree_(workspace, {.skips_ignored = true, .names_ignored = true}) {}

Index::~Index() {
  ending_.request_stop();
}

files::Shortcuts Index::shortcuts(const files::SearchRequest& request, const files::Matcher& matcher,
                                  std::vector<std::string> secrets) {
  if (request.include_ignored || request.encoding) return {};
  const auto lookup = std::make_shared<Lookup>(*this, request.query, matcher, std::move(secrets));
  files::Shortcuts shortcuts;
  shortcuts.judge = [lookup](int folder, const files::Entry& entry) { return lookup->judge(folder, entry); };
  // A search of one folder is not made to wait for the state of all the others.
  if (!knows_tree_ || request.path.str() != ".") return shortcuts;
  // Only a real walk tells the client what it could not read.
  if (const auto tree = tree_.snapshot(); tree && !tree->had_trouble) {
    shortcuts.recall = [entries = tree->entries](std::string_view folder) {
      return entries_of_folder(*entries, folder);
    };
  }
  return shortcuts;
}

std::shared_ptr<const Catalog> Index::catalog() {
  const std::scoped_lock lock(catalog_mutex_);
  catalog_ = Catalog::read(folder_, catalog_);
  return catalog_;
}

Result<> Index::build(const std::stop_token& stop) {
  if (!tree::reports_every_change(workspace_.root().fd())) return {};
  TRY(tree_.mark(stop));
  const auto entries = TRY(tree_.snapshot()).entries;
  knows_tree_ = true;

  TRY(make_private_folders(folder_));
  const FileLock turn = TRY(FileLock::on_folder(folder_, {.timeout = no_wait}));
  const tree::Classes classes = TRY(classes_.for_reading());
  auto rested = Clock::now();
  const auto go_on = [&] {
    using namespace std::chrono_literals;
    if (const auto worked = Clock::now() - rested; worked > 2ms) {
      if (searches_ > 0 || (options_.has_commands && options_.has_commands()))
        std::this_thread::sleep_for(std::min<Clock::duration>(rest_for_work * worked, 100ms));
      rested = Clock::now();
    }
    return !stop.stop_requested();
  };
  TRY(build_segments({workspace_, folder_, *catalog(), *entries, classes, options_.least_cost, go_on}));
  // So that the next search need not load the new segments.
  catalog();
  return {};
}

void Index::build_soon() {
  if (!is_build_posted_.exchange(true) && !builder_.post([this] { build_when_due(); }))
    is_build_posted_ = false;
}

/// Files that cannot be indexed, or that keep changing, make every search ask for a build. So builds rest
/// too.
void Index::build_when_due() {
  const std::stop_token stop = ending_.get_token();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_until(lock, stop, next_build_, [] { return false; });
  is_build_posted_ = false;
  const auto began = Clock::now();
  try {
    if (const Result<> built = stop.stop_requested() ? Result<>() : build(stop); !built)
      log::debug("the search index was not built: {}", built.error().message);
  } catch (const std::exception& fault) {
    log::warning("the search index was not built: {}", fault.what());
  }
  ::malloc_trim(0);
  const auto ended = Clock::now();
  next_build_ = ended + std::min<Clock::duration>(rest_for_work * (ended - began), std::chrono::minutes(1));
}

}  // namespace cordon::trigrams
