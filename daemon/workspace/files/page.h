// Cutting one page, in order, out of results that several threads find in any order.

#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/io.h"
#include "base/memory.h"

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
  std::vector<std::string> warnings;
};

/// Keeps the first items in the order of their keys, whichever threads add them in whichever order. Its
/// memory is bounded by the page, and once it is full it tells a walk what is no longer worth a visit.
/// An Item has `key()` and `bytes()`.
template <class Item>
class PageCollector {
 public:
  explicit PageCollector(PageRequest request) : request_(std::move(request)), trim_above_(request_.limit) {}

  /// Whether an item whose key starts with `prefix` could still be on this page.
  bool may_hold(std::string_view prefix) const {
    if (prefix < request_.after && !request_.after.starts_with(prefix)) return false;
    if (!full_) return true;
    const std::scoped_lock lock(mutex_);
    return prefix < first_dropped_;
  }

  /// `run` is in the order of its keys.
  void add(std::vector<Item> run) {
    run.erase(run.begin(), std::ranges::upper_bound(run, std::string_view(request_.after), {}, &Item::key));
    const std::scoped_lock lock(mutex_);
    if (full_)
      run.erase(std::ranges::lower_bound(run, std::string_view(first_dropped_), {}, &Item::key), run.end());
    if (run.empty()) return;
    // Room for items that were left out would count against no bound.
    if (run.capacity() > 2 * run.size()) run.shrink_to_fit();
    count_ += run.size();
    for (const Item& item : run) bytes_ += item.bytes();
    runs_.push_back(std::move(run));
    if (count_ > trim_above_ || bytes_ > 2 * max_page_bytes) runs_.push_back(take_page());
  }

  /// Call it once, when nothing adds any more.
  Page<Item> finish() {
    Page<Item> page{.items = take_page()};
    if (full_) page.next = page.items.back().key();
    return page;
  }

 private:
  /// Merges the runs until the page is full, and drops the rest. Runs seldom overlap, so most items take no
  /// comparison of their own, where sorting them would take more than a dozen.
  std::vector<Item> take_page() {
    const auto starts_later = [](std::span<Item> a, std::span<Item> b) { return a[0].key() > b[0].key(); };
    std::vector<std::span<Item>> heap(runs_.begin(), runs_.end());
    std::ranges::make_heap(heap, starts_later);
    std::vector<Item> page;
    page.reserve(std::min(count_, request_.limit));
    prefault(page.data(), page.capacity() * sizeof(Item));
    bytes_ = 0;
    const auto has_room = [&] { return page.size() < request_.limit && bytes_ < max_page_bytes; };
    while (!heap.empty() && has_room()) {
      std::ranges::pop_heap(heap, starts_later);
      std::span<Item>& run = heap.back();
      const bool all_next = !starts_later(run.last(1), heap.front());
      do {
        bytes_ += run[0].bytes();
        page.push_back(std::move(run[0]));
        run = run.subspan(1);
      } while (!run.empty() && has_room() && (all_next || !starts_later(run, heap.front())));
      if (run.empty()) {
        heap.pop_back();
      } else {
        std::ranges::push_heap(heap, starts_later);
      }
    }
    if (!heap.empty()) {
      first_dropped_ = heap.front()[0].key();
      full_ = true;
    }
    runs_.clear();
    count_ = page.size();
    trim_above_ = 2 * request_.limit;
    return page;
  }

  PageRequest request_;
  /// Whether anything was dropped. Until then may_hold() needs no lock.
  std::atomic<bool> full_ = false;
  alignas(64) mutable std::mutex mutex_;
  std::vector<std::vector<Item>> runs_;
  size_t count_ = 0;
  size_t bytes_ = 0;
  size_t trim_above_;
  std::string first_dropped_;
};

}  // namespace cordon::files
