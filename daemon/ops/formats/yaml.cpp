#include "ops/formats/yaml.h"

#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <streambuf>
#include <utility>

#include "base/text.h"
#include "base/unicode.h"
#include "ops/formats/text.h"
#include "ops/formats/yaml_builder.h"

namespace cordon::formats {
namespace {

/// yaml-cpp keeps every token of a [ ] or { } in memory until it knows that no colon follows.
constexpr size_t max_pending_indicators = 200'000;
constexpr size_t max_broken_documents = 1'000;

/// The start of a message of yaml-cpp's, and what it means to the file's author.
constexpr auto yaml_explanations = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"end of map not found", "Expected another key of the map. Check the indentation and the quotes."},
    {"end of sequence not found", "Expected another \"- \" item of the list. Check the indentation."},
    {"end of map flow not found", "Expected a comma or the } that closes an earlier {."},
    {"end of sequence flow not found", "Expected a comma or the ] that closes an earlier [."},
    {"illegal map value",
     "A colon is not allowed here. Check the indentation of this line and the one before, or quote the "
     "value."},
    {"illegal block entry", "A \"- \" item is not allowed here. Start it on a line of its own."},
    {"illegal flow end", "The closing bracket matches no opening one."},
    {"illegal EOF in scalar", "A quote is never closed."},
    {"illegal document indicator", "A quote is still open at the end of the document."},
    {"illegal tab", "The line is indented with a tab. YAML allows only spaces."},
    {"unknown token", "A value cannot start with this character. Put it in quotes."},
    {"unknown escape", "Unknown escape in double quotes. Double the backslash, or use single quotes."},
    {"bad character found while scanning hex",
     "\\x, \\u and \\U need hex digits. Double the backslash, or use single quotes."},
    {"the referenced anchor", "The alias names no earlier anchor. Quote a value that starts with *."},
    {"alias not found", "The alias has no name. Quote a value that starts with *."},
});

/// Hands yaml-cpp its input, and ends it early if too much is read without a value coming out.
class MeteredInput : public std::streambuf {
 public:
  MeteredInput(std::string& text, const YamlUsage& usage) : end_(text.data() + text.size()), usage_(usage) {
    setg(text.data(), text.data(), text.data());
  }
  bool was_cut() const { return cut_; }

 private:
  int_type underflow() override {
    if (std::exchange(nodes_seen_, usage_.nodes) != usage_.nodes) pending_ = 0;
    if (gptr() == end_) return traits_type::eof();
    cut_ = cut_ || pending_ > max_pending_indicators;
    if (cut_) return traits_type::eof();
    setg(eback(), gptr(), gptr() + std::min<ptrdiff_t>(end_ - gptr(), 4 * kib));
    pending_ +=
        std::count_if(gptr(), egptr(), [](char c) { return std::string_view("[{,:&!*?\"'").contains(c); });
    return traits_type::to_int_type(*gptr());
  }

  char* end_;
  const YamlUsage& usage_;
  size_t nodes_seen_ = 0;
  size_t pending_ = 0;
  bool cut_ = false;
};

/// One document's lines, after an empty line that keeps yaml-cpp from guessing at an encoding.
struct YamlPiece {
  std::string source = "\n";
  size_t line_offset = 0;
  bool has_content = false;
  bool has_directive = false;
  std::optional<Finding> fault;
};

Finding syntax_finding(size_t line, std::string message) {
  return {.line = line, .code = "YAML_SYNTAX", .message = std::move(message)};
}

std::optional<char32_t> unprintable_in(std::string_view line) {
  while (!line.empty()) {
    const size_t length = (line[0] & 0x80) == 0 ? 1 : std::max<size_t>(utf8_sequence_length(line), 1);
    const char32_t point = code_point_of(line.substr(0, length));
    const bool control = point < 0x20 ? point != '\t' : point >= 0x7F && point < 0xA0 && point != 0x85;
    if (control || point == 0xFFFE || point == 0xFFFF) return point;
    line.remove_prefix(length);
  }
  return std::nullopt;
}

void append_line(YamlPiece& piece, std::string_view line, size_t number) {
  if (const auto point = unprintable_in(line); point && !piece.fault) {
    piece.fault =
        syntax_finding(number, fmt::format("YAML does not allow the character U+{:04X}.", uint32_t{*point}));
  }
  for (const char c : line) {
    const bool in_word = c == '?' && !std::string_view(" \t\n[{,").contains(piece.source.back());
    piece.source += in_word ? hidden_question_mark : c;
  }
  piece.source += '\n';
}

bool is_marker(std::string_view line, std::string_view marker) {
  return line.starts_with(marker) && (line.size() == 3 || line[3] == ' ' || line[3] == '\t');
}

bool is_blank_or_comment(std::string_view line) {
  return trim(line).empty() || trim(line).starts_with('#');
}

std::string explain(const YAML::Exception& error, std::string_view source) {
  const size_t at = std::min(static_cast<size_t>(error.mark.pos), source.size() - 1);
  const std::string_view line = source.substr(source.rfind('\n', std::max<size_t>(at, 1) - 1) + 1);
  const bool tabbed = line.substr(0, line.find_first_not_of(" \t")).contains('\t');
  const std::string_view cause =
      tabbed && error.msg.starts_with("illegal") ? "illegal tab" : error.msg.c_str();
  if (line.starts_with("<<<<<<< ") || source.substr(0, at).contains("\n<<<<<<< ")) {
    return "The document holds the markers of a merge conflict.";
  }
  for (const auto& [start, explanation] : yaml_explanations) {
    if (cause.starts_with(start)) return std::string(explanation);
  }
  return "Not valid YAML: " + excerpt(error.msg, 100) + ".";
}

/// Gives false when the rest of the file is not worth reading.
bool read_piece(YamlPiece piece, YamlUsage& usage, YamlFile& file) {
  if (!piece.fault && piece.has_content) {
    MeteredInput input(piece.source, usage);
    std::istream stream(&input);
    YamlBuilder builder(piece.source, piece.line_offset, usage, file);
    try {
      YAML::Parser parser(stream);
      // The builder refuses a second document, so this ends.
      while (parser.HandleNextDocument(builder)) {
      }
    } catch (const YamlRefusal& refusal) {
      piece.fault = refusal.finding;
    } catch (const YAML::Exception& error) {
      piece.fault = syntax_finding(builder.line_of(error.mark), explain(error, piece.source));
    }
    if (input.was_cut() && (!piece.fault || piece.fault->code == "YAML_SYNTAX")) {
      piece.fault = {
          .line = piece.line_offset + 1,
          .code = "YAML_TOO_COMPLEX",
          .message = fmt::format("One value holds more than {} brackets, quotes and separators, so "
                                 "the rest was not checked.",
                                 max_pending_indicators)};
    }
    if (!piece.fault && builder.root()) file.documents.push_back(*builder.root());
  } else if (!piece.fault && piece.has_directive) {
    piece.fault = syntax_finding(piece.line_offset + 1, "A % directive must be followed by ---.");
  }
  if (!piece.fault) return true;
  file.findings.push_back(*piece.fault);
  return piece.fault->code == "YAML_SYNTAX" && file.findings.size() < max_broken_documents;
}

}  // namespace

YamlFile parse_yaml(std::string_view bytes, size_t first_line) {
  if (bytes.size() > max_yaml_bytes) return {.findings = {too_large(max_yaml_bytes)}};
  const auto text = plain_text(bytes);
  if (!text) return {.findings = {text.error()}};

  // No scalar may hold a marker at the start of a line, so documents can be told apart before parsing.
  YamlFile file;
  YamlUsage usage;
  YamlPiece piece{.line_offset = first_line - 1};
  size_t number = first_line;
  for (std::string_view rest = *text; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    // Files that were joined keep a byte order mark before each document.
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (is_marker(line, "...")) {
      if (!is_blank_or_comment(line.substr(3)))
        piece.fault = syntax_finding(number, "Only a comment may follow \"...\".");
      if (!read_piece(std::exchange(piece, {.line_offset = number}), usage, file)) return file;
      continue;
    }
    if (is_marker(line, "---") && piece.has_content) {
      if (!read_piece(std::exchange(piece, {.line_offset = number - 1}), usage, file)) return file;
    }
    if (!piece.has_content && line.starts_with('%')) {
      piece.has_directive = true;
    } else if (!piece.has_content && !is_blank_or_comment(line)) {
      piece.has_content = true;
      if (piece.has_directive && !is_marker(line, "---")) {
        piece.fault = syntax_finding(number, "A % directive must be followed by ---.");
      }
    }
    append_line(piece, line, number);
  }
  read_piece(std::move(piece), usage, file);
  return file;
}

}  // namespace cordon::formats
