#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"

namespace cordon::files {

/// The most text in one page, which keeps a reply within the size of a message.
inline constexpr size_t max_page_bytes = 6 * mib;

struct PageRequest {
  /// The key of the last item of the page before. Empty for the first page.
  std::string after;
  size_t limit = 1;
};

template <class Item>
struct Page {
  std::vector<Item> items;
  /// Set if there is more: the `after` of the next page.
  std::optional<std::string> next;
  /// Whether ignore rules left anything out.
  bool skipped_ignored = false;
  std::vector<std::string> warnings;
};

/// Keeps the first items in the order of their keys, whichever threads add them in whichever order. Its
/// memory is bounded by the page, and once it is full it tells a walk what is no longer worth a visit.
/// An Item has `key` and `bytes()`.
template <class Item>
class PageCollector {
 public:
  explicit PageCollector(PageRequest request) : request_(std::move(request)), trim_above_(request_.limit) {}

  /// Whether an item whose key starts with `prefix` could still be on this page.
  bool may_hold(std::string_view prefix) const {
    if (prefix < request_.after && !request_.after.starts_with(prefix)) return false;
    const std::scoped_lock lock(mutex_);
    return !first_dropped_ || prefix < *first_dropped_;
  }

  void add(Item item) {
    if (item.key <= request_.after) return;
    const std::scoped_lock lock(mutex_);
    if (first_dropped_ && item.key >= *first_dropped_) return;
    bytes_ += item.bytes();
    items_.push_back(std::move(item));
    if (items_.size() > trim_above_ || bytes_ > 2 * max_page_bytes) trim();
  }

  /// Call it once, when nothing adds any more.
  Page<Item> finish() {
    trim();
    Page<Item> page{.items = std::move(items_)};
    if (first_dropped_) page.next = page.items.back().key;
    return page;
  }

 private:
  void trim() {
    std::ranges::sort(items_, {}, &Item::key);
    size_t kept = 0;
    for (bytes_ = 0; kept < std::min(items_.size(), request_.limit) && bytes_ < max_page_bytes; ++kept) {
      bytes_ += items_[kept].bytes();
    }
    if (kept < items_.size()) first_dropped_ = std::move(items_[kept].key);
    items_.resize(kept);
    trim_above_ = 2 * request_.limit;
  }

  PageRequest request_;
  mutable std::mutex mutex_;
  std::vector<Item> items_;
  size_t bytes_ = 0;
  size_t trim_above_;
  std::optional<std::string> first_dropped_;
};

}  // namespace cordon::files
