#include "commands/terminal/spool.h"

#include <fcntl.h>

#include <algorithm>
#include <utility>

#include "base/broker.h"
#include "base/io.h"

namespace cordon::commands {
namespace {

/// How much was written. If that is not all, errno says why.
size_t write_at(const Fd& file, uint64_t place, std::string_view bytes) {
  size_t done = 0;
  while (done < bytes.size()) {
    const ssize_t count = retry_interrupted([&] {
      return ::pwrite(file.get(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(place + done));
    });
    if (count <= 0) break;
    done += count;
  }
  return done;
}

bool read_at(const Fd& file, uint64_t place, char* bytes, size_t count) {
  return std::cmp_equal(
      retry_interrupted([&] { return ::pread(file.get(), bytes, count, static_cast<off_t>(place)); }), count);
}

std::string all_used(const SpoolSpace& space) {
  return fmt::format("running commands have reached the limit of {} MiB of output in all",
                     space.max_bytes / mib);
}

}  // namespace

Spool::~Spool() {
  space_.used_bytes -= file_bytes_;
  if (file_ && space_.close_file) space_.close_file(std::move(file_));
}

void Spool::append(std::string_view bytes) {
  // Before taking the lock: making room looks at every spool.
  const size_t growth =
      ring_ == 0 && size_ + bytes.size() > max_spool_memory ? memory_.size() + bytes.size() : 0;
  while (growth > 0 && space_.used_bytes + growth > space_.max_bytes) {
    if (!space_.make_room || !space_.make_room()) break;
  }
  const std::scoped_lock lock(mutex_);
  if (ring_ == 0) bytes.remove_prefix(grow(bytes));
  write_ring(bytes);
}

/// Takes as much as there is room for, and makes the ring if that is not all.
size_t Spool::grow(std::string_view bytes) {
  if (file_) return grow_file(bytes);
  const size_t taken = std::min(bytes.size(), max_spool_memory - memory_.size());
  memory_ += bytes.substr(0, taken);
  size_ += taken;
  if (taken == bytes.size()) return taken;
  if (const Result<> moved = move_to_file(); !moved) {
    stop_growing(moved.error().message);
    return taken;
  }
  return taken + grow_file(bytes.substr(taken));
}

Result<> Spool::move_to_file() {
  if (space_.used_bytes + memory_.size() > space_.max_bytes)
    return fail(Code::no_space, "{}", all_used(space_));
  Fd file = TRY(open_unnamed_file(space_.folder));
  if (write_at(file, 0, memory_) < memory_.size()) return fail_errno("cannot write to {}", space_.folder);
  file_ = std::move(file);
  file_bytes_ = memory_.size();
  space_.used_bytes += file_bytes_;
  std::string().swap(memory_);
  return {};
}

size_t Spool::grow_file(std::string_view bytes) {
  const size_t own_room = space_.max_stream_bytes - file_bytes_;
  const size_t shared_room = space_.max_bytes - space_.used_bytes;
  const size_t wanted = std::min({bytes.size(), own_room, shared_room});
  const size_t written = write_at(file_, size_, bytes.substr(0, wanted));
  const int failure = errno;
  size_ += written;
  file_bytes_ += written;
  space_.used_bytes += written;
  if (written < wanted) {
    stop_growing(system_error(failure, "cannot write to " + space_.folder).message);
  } else if (written < bytes.size()) {
    stop_growing(written == own_room ? "" : all_used(space_));
  }
  return written;
}

void Spool::stop_growing(std::string problem) {
  problem_ = std::move(problem);
  head_ = ring_since_ = size_ / 4;
  ring_ = size_ - head_;
}

uint64_t Spool::place_of(uint64_t offset) const {
  return ring_ == 0 || offset < head_ ? offset : head_ + (offset - head_) % ring_;
}

void Spool::write_ring(std::string_view bytes) {
  while (!bytes.empty()) {
    const uint64_t place = place_of(size_);
    const std::string_view part = bytes.substr(0, head_ + ring_ - place);
    if (!file_) {
      memory_.replace(place, part.size(), part);
    } else if (write_at(file_, place, part) < part.size()) {
      abandon_file();
      continue;
    }
    size_ += part.size();
    bytes.remove_prefix(part.size());
  }
}

/// On a full copy-on-write filesystem even overwriting fails. The end of the output matters most, so it goes
/// on in memory.
void Spool::abandon_file() {
  problem_ = system_error(errno, "cannot write to " + space_.folder).message;
  memory_.assign(max_spool_memory, '\0');
  head_ = read_at(file_, 0, memory_.data(), max_spool_memory / 4) ? max_spool_memory / 4 : 0;
  ring_ = max_spool_memory - head_;
  ring_since_ = size_;
  file_.reset();
  space_.used_bytes -= std::exchange(file_bytes_, 0);
}

Extent Spool::current_extent() const {
  const uint64_t tail_start = std::max(ring_since_, size_ - ring_);
  if (ring_ == 0 || tail_start == head_) return {size_, size_, size_};
  return {size_, head_, tail_start};
}

Extent Spool::extent() const {
  const std::scoped_lock lock(mutex_);
  return current_extent();
}

Result<Piece> Spool::read(uint64_t offset, size_t limit) const {
  const std::scoped_lock lock(mutex_);
  const Extent kept = current_extent();
  const bool in_head = offset < kept.head_end;
  Piece piece{.offset = in_head ? offset : std::clamp(offset, kept.tail_start, kept.size)};
  piece.bytes.resize(std::min<uint64_t>(limit, (in_head ? kept.head_end : kept.size) - piece.offset));
  for (size_t done = 0; done < piece.bytes.size();) {
    const uint64_t place = place_of(piece.offset + done);
    const size_t count =
        std::min<uint64_t>(piece.bytes.size() - done, (file_ ? file_bytes_ : memory_.size()) - place);
    if (!file_) {
      memory_.copy(piece.bytes.data() + done, count, place);
    } else if (!read_at(file_, place, piece.bytes.data() + done, count)) {
      return fail_errno("cannot read the output back from {}", space_.folder);
    }
    done += count;
  }
  return piece;
}

std::string Spool::problem() const {
  const std::scoped_lock lock(mutex_);
  return problem_;
}

size_t Spool::memory_bytes() const {
  const std::scoped_lock lock(mutex_);
  return memory_.capacity();
}

bool Spool::on_disk() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<bool>(file_);
}

}  // namespace cordon::commands
