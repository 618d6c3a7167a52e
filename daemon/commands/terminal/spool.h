// Keeping a stream's output within bounds on memory and disk.

#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/fd.h"

namespace cordon::commands {

inline constexpr size_t max_spool_memory = size_t{64} << 10;

/// The disk space that all spools share. It must outlive them.
struct SpoolSpace {
  /// Created on first need.
  std::string folder;
  size_t max_stream_bytes = 0;
  size_t max_bytes = 0;
  /// Frees some space, or returns false. Called by a spool that is being appended to.
  std::function<bool()> make_room;
  /// If set, it closes the file of a spool that is destroyed. Freeing a large file takes the kernel a while.
  std::function<void(Fd)> close_file;
  std::atomic<size_t> used_bytes = 0;
};

/// Which of a stream's bytes are kept: those before `head_end`, and those from `tail_start` to `size`.
struct Extent {
  uint64_t size = 0;
  uint64_t head_end = 0;
  uint64_t tail_start = 0;

  uint64_t gap() const { return tail_start - head_end; }
};

/// Bytes that follow each other in a stream, and where they start.
struct Piece {
  uint64_t offset = 0;
  std::string bytes;

  uint64_t end() const { return offset + bytes.size(); }
};

/// One stream's output: in memory while it is small, then in a file with no name. When it can grow no
/// further, at a limit or on a full disk, the first quarter stays and the rest becomes a ring that holds the
/// newest bytes. One thread may append while others read.
class Spool {
 public:
  explicit Spool(SpoolSpace& space) : space_(space) {}
  Spool(const Spool&) = delete;
  Spool& operator=(const Spool&) = delete;
  ~Spool();

  void append(std::string_view bytes);

  Extent extent() const;
  /// Up to `limit` bytes from `offset`, or from the tail's start if that lies in the gap. Stops at the gap.
  Result<Piece> read(uint64_t offset, size_t limit) const;

  /// Why less is kept than the limit for a stream allows. Empty otherwise.
  std::string problem() const;
  size_t memory_bytes() const;
  bool on_disk() const;

 private:
  size_t grow(std::string_view bytes);
  Result<> move_to_file();
  size_t grow_file(std::string_view bytes);
  void stop_growing(std::string problem);
  void write_ring(std::string_view bytes);
  void abandon_file();
  Extent current_extent() const;
  uint64_t place_of(uint64_t offset) const;

  SpoolSpace& space_;
  mutable std::mutex mutex_;
  std::string memory_;
  Fd file_;
  size_t file_bytes_ = 0;
  uint64_t size_ = 0;
  /// Both are 0 while the spool grows.
  uint64_t head_ = 0;
  uint64_t ring_ = 0;
  /// The ring holds nothing from before this offset.
  uint64_t ring_since_ = 0;
  std::string problem_;
};

}  // namespace cordon::commands
