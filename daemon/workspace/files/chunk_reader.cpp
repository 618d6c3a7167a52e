#include "workspace/files/chunk_reader.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/io.h"
#include "base/text.h"

namespace cordon::files {
namespace {

/// The length of the whole lines at the start of `text`.
size_t whole_lines_length(std::string_view text) {
  const auto* newline = static_cast<const char*>(::memrchr(text.data(), '\n', text.size()));
  return newline == nullptr ? 0 : newline - text.data() + 1;
}

}  // namespace

void ChunkReader::start(int fd, const NamedEncoding& named, Sha256* hash) {
  file_ = {.fd = fd, .named = named, .hash = hash};
}

Result<size_t> ChunkReader::read_stored(char* into, size_t size) {
  const ssize_t count =
      retry_interrupted([&] { return ::pread(file_.fd, into, size, static_cast<off_t>(file_.offset)); });
  if (count < 0) return fail_errno("it cannot be read");
  file_.offset += count;
  if (file_.hash != nullptr) file_.hash->update(std::string_view(into, count));
  return count;
}

Result<size_t> ChunkReader::read_decoded(char* into, size_t size) {
  for (bool last = false; file_.decoded.empty() && !last;) {
    const size_t count = TRY(read_stored(into, size));
    last = count == 0;
    file_.undecoded.append(into, count);
    file_.undecoded.erase(0, file_.decoder->append(file_.undecoded, last, file_.decoded));
  }
  const size_t count = file_.decoded.copy(into, size);
  file_.decoded.erase(0, count);
  return count;
}

/// Reads until `size` bytes are unread or the file ends.
Result<> ChunkReader::fill(size_t size) {
  const std::string_view kept = unread();
  if (file_.at_end || kept.size() >= size) return {};
  if (size > capacity_) {
    auto larger = std::make_unique_for_overwrite<char[]>(size);
    kept.copy(larger.get(), kept.size());
    buffer_ = std::move(larger);
    capacity_ = size;
  } else {
    std::memmove(buffer_.get(), kept.data(), kept.size());
  }
  file_.begin = 0;
  file_.end = kept.size();
  while (file_.end < size && !file_.at_end) {
    char* into = buffer_.get() + file_.end;
    const size_t room = size - file_.end;
    const size_t count = TRY(file_.decoder ? read_decoded(into, room) : read_stored(into, room));
    file_.end += count;
    file_.at_end = count == 0;
  }
  return {};
}

Result<> ChunkReader::read_start() {
  TRY(fill(usual_size));
  file_.encoding = encoding_of(unread(), file_.named);
  file_.begin = file_.encoding.mark.size();
  if (!file_.encoding.is_utf8()) {
    file_.decoder = TRY(Decoder::open(file_.encoding));
    file_.undecoded = unread();
    file_.begin = file_.end;
    file_.at_end = false;
  }
  return {};
}

Result<Chunk> ChunkReader::next() {
  const bool is_first = file_.offset == 0;
  if (is_first) TRY(read_start());
  TRY(fill(usual_size));
  Chunk chunk{.starts_line = !file_.inside_line};
  size_t length = 0;
  for (;;) {
    const std::string_view text = unread();
    length = file_.inside_line ? text.find('\n') + 1 : file_.at_end ? text.size() : whole_lines_length(text);
    if (length == 0 && file_.at_end) length = text.size();
    if (length > 0 || file_.at_end) break;
    if (text.size() >= longest_line_ || text.contains('\0')) {
      // Holding back the last character keeps it whole, and keeps a CR with its LF.
      length = utf8_prefix(text, text.size() - 1).size();
      chunk.ends_line = false;
      break;
    }
    TRY(fill(std::min(2 * text.size(), longest_line_)));
  }
  chunk.text = unread().substr(0, length);
  chunk.kinds = find_byte_kinds(chunk.text);
  if (chunk.kinds.nul && is_binary(unread()))
    return std::unexpected(not_text_error(is_first ? unread() : ""));
  file_.begin += length;
  file_.inside_line = !chunk.ends_line;
  chunk.last = file_.at_end && file_.begin == file_.end;
  return chunk;
}

std::string stray_bytes_warning(std::string_view path, uint64_t line, const Encoding& encoding) {
  return fmt::format(
      "{} has bytes that are not {}, first in line {}, and they are shown as U+FFFD. If it is in "
      "another encoding, name that as `encoding`, such as windows-1252, gbk or shift_jis.",
      excerpt(path), to_upper(encoding.name), line);
}

}  // namespace cordon::files
