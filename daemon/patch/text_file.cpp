#include "patch/text_file.h"

#include "base/text.h"
#include "base/unicode.h"

namespace cordon::patch {
namespace {

/// Where each line starts in encoded text, and where the last one ends. `ending` is the encoded character
/// that ends a line, whose length is also that of the encoding's code unit.
std::vector<size_t> encoded_line_starts(std::string_view bytes, std::string_view ending) {
  std::vector<size_t> starts{0};
  for (size_t at = bytes.find(ending); at != std::string_view::npos; at = bytes.find(ending, at + 1)) {
    if (at % ending.size() == 0) starts.push_back(at + ending.size());
  }
  if (starts.back() < bytes.size()) starts.push_back(bytes.size());
  return starts;
}

}  // namespace

Result<TextFile> TextFile::open(std::string_view bytes, const NamedEncoding& named) {
  Text decoded = TRY(decode_text(bytes, named));
  TextFile file(bytes, named.has_value());
  file.encoding_ = std::move(decoded.encoding);
  file.stray_line_ = first_non_utf8_line(decoded.utf8);
  file.text_ = file.stray_line_ ? to_valid_utf8(decoded.utf8) : std::move(decoded.utf8);
  return file;
}

Result<> TextFile::check_new_lines(std::string_view added) const {
  if (is_ascii(added)) return {};
  if (stray_line_ && added.contains(replacement_character)) {
    return fail(
        Code::unsupported_encoding,
        "the new lines have U+FFFD, which only stands for bytes that are not {}, as in line {}. Read and "
        "edit the file with `encoding` set to its own, or leave those lines as they are",
        to_upper(encoding_.name), *stray_line_);
  }
  // A real diff of a file in a legacy encoding carries that file's own bytes.
  if (!is_utf8(added)) {
    if (stray_line_ || (is_ascii(bytes_) && encoding_.is_utf8())) return {};
    return fail(Code::unsupported_encoding, "the new lines are not UTF-8, and the file is {}",
                encoding_.label());
  }
  const bool is_known = !encoding_.mark.empty() || (is_named_ && encoding_.is_utf8());
  if (stray_line_ && !is_known) {
    return fail(
        Code::unsupported_encoding,
        "line {} is not {}, so new lines that are not ASCII would mix two encodings. Set `encoding` to "
        "the file's own, such as windows-1252 or gbk, or to utf-8 if that line is the only flaw",
        *stray_line_, to_upper(encoding_.name));
  }
  // Bytes in another encoding are hardly ever valid UTF-8 by chance.
  if (!encoding_.is_utf8() && !is_known && !is_ascii(bytes_) && is_utf8(bytes_)) {
    return fail(
        Code::unsupported_encoding,
        "it is UTF-8, so new lines in {} would mix two encodings. Change it in a call without `encoding`",
        encoding_.name);
  }
  return {};
}

/// Copies the bytes of untouched lines, since encoding them again need not give the same.
Result<std::string> TextFile::encode_lines(const Rewritten& edited) const {
  const Encoding unmarked{encoding_.name};
  const history::Lines old_lines(text_);
  const history::Lines lines(edited.bytes);
  const std::string_view body = bytes_.substr(encoding_.mark.size());
  const std::vector<size_t> starts =
      encoded_line_starts(body, TRY(encode_text(old_lines.ending_near(0) == "\r" ? "\r" : "\n", unmarked)));
  if (starts.size() != old_lines.size() + 1)
    return fail(Code::unsupported_encoding, "its lines cannot be told apart in {}", encoding_.name);

  std::string bytes(encoding_.mark);
  size_t copied = 0;
  size_t written = 0;
  const auto copy_until = [&](size_t end) -> Result<> {
    if (end == copied) return {};
    bytes += body.substr(starts[copied], starts[end] - starts[copied]);
    written += end - std::exchange(copied, end);
    // The line that is or was the last may have gained or lost its ending.
    const std::string_view had = old_lines.ending(end - 1);
    const std::string_view has = written <= lines.size() ? lines.ending(written - 1) : "";
    if (had == has) return {};
    bytes.resize(bytes.size() - TRY(encode_text(had, unmarked)).size());
    bytes += TRY(encode_text(has, unmarked));
    return {};
  };
  for (const history::Range& range : edited.ranges) {
    TRY(copy_until(range.old_start));
    written = range.new_end();
    const std::string_view added =
        lines.bytes(std::min(range.new_start, lines.size()), std::min(written, lines.size()));
    TRY(check_new_lines(added));
    bytes += TRY(encode_text(added, unmarked, range.new_start + 1));
    copied = range.old_end();
  }
  TRY(copy_until(old_lines.size()));
  return bytes;
}

Result<> TextFile::encode(Rewritten& edited) const {
  if (encoding_.is_utf8() && !stray_line_ && is_utf8(edited.bytes)) {
    edited.bytes.insert(0, encoding_.mark);
    return {};
  }
  std::string bytes = TRY(encode_lines(edited));
  // An encoding with shift states, or one that takes a character for another, could read back otherwise.
  if (!encoding_.is_utf8() && to_valid_utf8(TRY(decode_text(bytes, encoding_)).utf8) != edited.bytes)
    return fail(Code::unsupported_encoding, "the new lines would not read back the same in {}{}",
                encoding_.name,
                to_lower(encoding_.name).contains("jis")
                    ? ", which has no backslash or tilde. Source code is usually cp932"
                    : "");
  edited.bytes = std::move(bytes);
  return {};
}

Rewrite TextFile::with_advice(Rewrite edited) const {
  if (edited || !is_undecoded()) return edited;
  for (Problem& problem : edited.error()) {
    if (problem.error.code != Code::patch_context_not_found) continue;
    problem.retry_hint += fmt::format(
        " Line {} is not UTF-8, so the file may need its `encoding`, such as windows-1252 or gbk.",
        *stray_line_);
  }
  return edited;
}

Result<std::string> TextFile::replace(std::string_view text, FinalNewline final_newline) const {
  if (text.starts_with(utf8_mark) && !encoding_.mark.empty()) text.remove_prefix(utf8_mark.size());
  TRY(check_new_lines(text));
  const history::Lines old_lines(text_);
  const history::Lines lines(text);
  const bool may_end_line = final_newline == FinalNewline::as_given || old_lines.terminated();
  std::string styled;
  for (size_t line = 0; line < lines.size(); ++line) {
    styled += lines[line];
    if (line + 1 < lines.size() || (lines.terminated() && may_end_line)) styled += old_lines.ending_near(0);
  }
  return encode_text(styled, encoding_);
}

std::unexpected<std::vector<Problem>> cannot_change(const std::string& path, const Error& cause) {
  const std::string message = fmt::format("Cannot change {}: {}.", visible(path), cause.message);
  return std::unexpected(std::vector<Problem>{{.error = {cause.code, message}, .path = path}});
}

}  // namespace cordon::patch
