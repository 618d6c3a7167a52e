#include "sandbox/proxy/formats/masking.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "base/io.h"
#include "sandbox/proxy/credentials.h"

namespace cordon::proxy {
namespace {

/// The length of the longest end of `text` that is a start of `form`, but not all of it.
size_t overlap(std::string_view text, std::string_view form) {
  for (size_t size = std::min(text.size(), form.size() - 1); size > 0; --size) {
    if (text.ends_with(form.substr(0, size))) return size;
  }
  return 0;
}

void end_inflating(z_stream* stream) {
  ::inflateEnd(stream);
  delete stream;
}

}  // namespace

Mask::Mask(std::vector<std::string> forms) : forms_(std::move(forms)) {
  std::erase(forms_, "");
}

void Mask::apply(std::string& piece, bool last) {
  piece.insert(0, kept_);
  for (const std::string& form : forms_) {
    const auto find_from = [&](char* from) {
      return static_cast<char*>(::memmem(from, piece.data() + piece.size() - from, form.data(), form.size()));
    };
    for (char* found = find_from(piece.data()); found != nullptr; found = find_from(found + form.size()))
      make_placeholder(form).copy(found, form.size());
  }
  size_t held = 0;
  for (const std::string& form : forms_) held = std::max(held, last ? 0 : overlap(piece, form));
  kept_ = piece.substr(piece.size() - held);
  piece.erase(piece.size() - held);
}

Gunzip::Gunzip() : stream_(new z_stream{}, end_inflating) {
  constexpr int gzip_with_largest_window = 16 + MAX_WBITS;
  // If this fails, so does the first inflate().
  ::inflateInit2(stream_.get(), gzip_with_largest_window);
}

Result<std::string> Gunzip::unpack(std::string_view& packed) {
  std::string plain(64 * kib, '\0');
  stream_->next_out = reinterpret_cast<Bytef*>(plain.data());
  stream_->avail_out = static_cast<uInt>(plain.size());
  while (stream_->avail_out > 0 && !(is_complete_ && packed.empty())) {
    // One member may follow another.
    if (std::exchange(is_complete_, false)) ::inflateReset(stream_.get());
    stream_->next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream_->avail_in = static_cast<uInt>(packed.size());
    const int status = ::inflate(stream_.get(), Z_NO_FLUSH);
    packed.remove_prefix(packed.size() - stream_->avail_in);
    if (status == Z_BUF_ERROR) break;
    if (status != Z_OK && status != Z_STREAM_END)
      return fail(Code::invalid_argument, "the answer's gzip is damaged");
    is_complete_ = status == Z_STREAM_END;
  }
  plain.erase(plain.size() - stream_->avail_out);
  return plain;
}

}  // namespace cordon::proxy
