#include "patch/parse/syntax.h"

#include "base/encoding.h"
#include "base/text.h"

namespace cordon::patch {
namespace {

std::vector<std::string_view> side_of(const Hunk& hunk, char left_out) {
  std::vector<std::string_view> side;
  for (const HunkLine& line : hunk.lines) {
    if (line.kind != left_out) side.push_back(line.text);
  }
  return side;
}

/// Reads "12" or "12,3".
bool read_range(std::string_view text, size_t& start, size_t& count) {
  const size_t comma = text.find(',');
  const auto first = parse_integer<uint32_t>(text.substr(0, comma));
  const auto second = comma == std::string_view::npos ? 1 : parse_integer<uint32_t>(text.substr(comma + 1));
  start = first.value_or(0);
  count = second.value_or(0);
  return first && second;
}

/// Only a format's own lines say whether the patch was saved with CRLF: its text may hold real CRs.
void strip_saved_crlf(std::vector<std::string_view>& lines, size_t first) {
  if (!lines[first].ends_with('\r')) return;
  for (std::string_view& line : lines) {
    if (line.ends_with('\r')) line.remove_suffix(1);
  }
}

Result<Patch> parse_decoded(std::string_view text) {
  std::vector<std::string_view> lines = split(text, text.contains('\n') ? '\n' : '\r');
  if (lines.back().empty()) lines.pop_back();
  for (size_t at = 0; at < lines.size(); ++at) {
    const std::string_view line = trim(lines[at]);
    const bool envelope = begins_envelope(line);
    if (envelope || begins_unified_file(lines, at)) {
      strip_saved_crlf(lines, at);
      return envelope ? parse_envelope(lines, at)
                      : parse_unified(lines, at, text.ends_with('\n') || text.ends_with('\r'));
    }
    if (line.starts_with("cd ") && line.contains("<<")) {
      return syntax_error(lines, at, "a patch cannot change folder; put the folder in each path instead");
    }
    if (line.starts_with("*** Begin Patch\\n")) {
      return syntax_error(lines, at,
                          "its line breaks were escaped twice, and arrived as a backslash and an n");
    }
    if (line.starts_with("*** ") && line.contains(" File:")) {
      return syntax_error(lines, at, "\"*** Begin Patch\" must come first, on a line of its own");
    }
    if (lines[at].starts_with("@@ ")) return syntax_error(lines, at, "no line before this hunk names a file");
  }
  return fail(
      Code::patch_failed,
      "{} Send \"*** Begin Patch\", file blocks and \"*** End Patch\", each on lines of their own, or a "
      "unified diff.",
      trim(text).empty() ? "The patch is empty." : "This is not a patch.");
}

Result<Patch> parse_in_encoding(std::string_view text, const NamedEncoding& encoding) {
  auto decoded = decode_text(text, encoding);
  if (!decoded) return fail(decoded.error().code, "Cannot read the patch: {}.", decoded.error().message);
  if (const auto line = first_non_utf8_line(decoded->utf8)) {
    return fail(
        Code::unsupported_encoding,
        "Line {} of the patch is not {}. Save it as UTF-8, or name its encoding. Nothing was changed.", *line,
        to_upper(decoded->encoding.name));
  }
  auto owned = std::make_unique<std::string>(std::move(decoded->utf8));
  Patch patch = TRY(parse_decoded(*owned));
  patch.decoded = std::move(owned);
  return patch;
}

}  // namespace

size_t Hunk::context_before() const {
  return std::ranges::find_if(lines, [](const HunkLine& line) { return line.kind != ' '; }) - lines.begin();
}

size_t Hunk::context_after() const {
  return std::find_if(lines.rbegin(), lines.rend(), [](const HunkLine& line) { return line.kind != ' '; }) -
         lines.rbegin();
}

std::vector<std::string_view> Hunk::old_lines() const {
  return side_of(*this, '+');
}

std::vector<std::string_view> Hunk::new_lines() const {
  return side_of(*this, '-');
}

Result<Patch> parse_patch(std::string_view text, const NamedEncoding& encoding) {
  if (text.size() > max_patch_bytes) {
    return fail(Code::patch_failed, "The patch is over the limit of {} MiB.", max_patch_bytes / mib);
  }
  const Encoding announced = encoding_of(text);
  if (!announced.is_utf8()) return parse_in_encoding(text, {});
  auto patch = parse_decoded(text.substr(announced.mark.size()));
  // A unified diff may carry any bytes of its files. An envelope is text.
  const bool is_diff = patch && !patch->edits.empty() && patch->edits.front().unified;
  if (is_diff || (is_utf8(text) && (patch || !text.contains('\0')))) return patch;
  return parse_in_encoding(text, encoding);
}

Error cut_off_error(const FileEdit& edit) {
  return {
      Code::patch_failed,
      fmt::format("The diff seems to be cut off in {}: it stops short of what its headers announce. Send it "
                  "again whole. If it is whole, correct the line counts of its last hunk, or make that "
                  "hunk's header a bare \"@@\".",
                  excerpt(edit.path))};
}

std::optional<HunkHeader> parse_hunk_header(std::string_view line) {
  if (!line.starts_with("@@")) return std::nullopt;
  line.remove_prefix(2);
  const auto ranges = split(trim(line.substr(0, line.find("@@"))), ' ');
  if (ranges.size() != 2 || !ranges[0].starts_with('-') || !ranges[1].starts_with('+')) return std::nullopt;
  HunkHeader header;
  size_t new_start = 0;
  if (!read_range(ranges[0].substr(1), header.old_start, header.old_count)) return std::nullopt;
  if (!read_range(ranges[1].substr(1), new_start, header.new_count)) return std::nullopt;
  return header;
}

void read_hunk_start(std::string_view line, Hunk& hunk) {
  if (const auto header = parse_hunk_header(line)) {
    hunk.stated_start = header->start();
    if (const size_t end = line.find("@@", 2); end != std::string_view::npos)
      hunk.heading = trim(line.substr(end + 2));
    return;
  }
  line.remove_prefix(line.starts_with("@@ ") ? 3 : 2);
  line = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  // Such as "... @@" or "-X,Y +X,Y @@", in place of the numbers.
  const size_t end = line.find(" @@");
  const std::string_view numbers = line.substr(0, end);
  if (end != std::string_view::npos &&
      (numbers == "..." || (numbers.starts_with('-') && numbers.contains(" +"))))
    line = trim(line.substr(end + 3));
  if (line == "@@") return;
  if (line.ends_with(" @@")) line.remove_suffix(3);
  if (!trim(line).empty() && trim(line) != "...") hunk.anchors.push_back(line);
}

bool add_hunk_line(Hunk& hunk, std::string_view line) {
  if (line.empty() || line == "\r") {
    hunk.lines.push_back({' ', line});
  } else if (line[0] == ' ' || line[0] == '-' || line[0] == '+') {
    hunk.lines.push_back({line[0], line.substr(1)});
  } else if (line.starts_with("\\ ") && !hunk.lines.empty()) {
    hunk.old_unterminated |= hunk.lines.back().kind != '+';
    hunk.new_unterminated |= hunk.lines.back().kind != '-';
  } else {
    return false;
  }
  return true;
}

std::unexpected<Error> syntax_error(PatchLines lines, size_t at, std::string_view problem) {
  return fail(Code::patch_failed, "Line {} of the patch, \"{}\": {}. Nothing was changed.", at + 1,
              excerpt(lines[at], 120), problem);
}

std::unexpected<Error> hunk_line_error(PatchLines lines, size_t at) {
  return syntax_error(lines, at,
                      trim(lines[at]) == "..."
                          ? "a hunk cannot leave lines out; put \"@@\" here to start another"
                          : "each line of a hunk starts with a space (context), \"-\" or \"+\"");
}

}  // namespace cordon::patch
