// Reading a text file piece by piece, for read_file and search_text.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/error.h"
#include "workspace/files/scan.h"

namespace cordon::files {

/// Whole lines, or one piece of a line that is too long for the reader. It never splits a UTF-8 sequence or a
/// CRLF, and lasts until the reader's next call.
struct Chunk {
  std::string_view text;
  ByteKinds kinds;
  bool starts_line = true;
  bool ends_line = true;
  bool last = false;
};

/// Reads a text file of any size in bounded memory, and keeps its buffer for the next file. It drops the byte
/// order mark and decodes to UTF-8; bytes that are not valid stay invalid. It uses pread, since a mapped file
/// that shrinks kills the process, and since pread refuses a FIFO.
class ChunkReader {
 public:
  static constexpr size_t usual_size = size_t{128} * 1024;

  /// A line of more than `longest_line` bytes, at least `usual_size`, comes in pieces.
  explicit ChunkReader(size_t longest_line = usual_size) : longest_line_(longest_line) {}

  /// `named` holds where there is no byte order mark. Each stored byte goes to `hash`.
  void start(int fd, const NamedEncoding& named = {}, Sha256* hash = nullptr);
  /// Binary data gives not_text_error(). A message is a clause to put after the file's name.
  Result<Chunk> next();

  /// Known after the first chunk.
  const Encoding& encoding() const { return file_.encoding; }
  uint64_t bytes_read() const { return file_.offset; }

 private:
  Result<size_t> read_stored(char* into, size_t size);
  Result<size_t> read_decoded(char* into, size_t size);
  Result<> fill(size_t size);
  Result<> read_start();
  std::string_view unread() const { return {buffer_.get() + file_.begin, file_.end - file_.begin}; }

  struct File {
    int fd = -1;
    NamedEncoding named;
    Sha256* hash = nullptr;
    uint64_t offset = 0;
    bool at_end = false;
    bool inside_line = false;
    size_t begin = 0;
    size_t end = 0;
    Encoding encoding;
    /// For any encoding but UTF-8, with the bytes on their way through it.
    std::optional<Decoder> decoder;
    std::string undecoded;
    std::string decoded;
  };

  size_t longest_line_;
  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  File file_;
};

/// For a file whose `line` is the first with a byte that is not in its encoding.
std::string stray_bytes_warning(std::string_view path, uint64_t line, const Encoding& encoding);

}  // namespace cordon::files
