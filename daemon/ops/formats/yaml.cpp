// Splits a YAML file into documents and has yaml-cpp parse each. This is the only file that knows yaml-cpp,
// and it holds every correction to it. The README beside it says why no other parser is used.

#include "ops/formats/yaml.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <array>
#include <istream>
#include <optional>
#include <streambuf>
#include <utility>
#include <vector>

#include "base/text.h"
#include "base/unicode.h"
#include "ops/formats/text.h"
#include "ops/formats/yaml_tree.h"

namespace cordon::formats {
namespace {

/// yaml-cpp keeps every token of a [ ] or { } in memory until it knows that no colon follows. This bounds how
/// many brackets, quotes and separators it may read without reporting a value.
constexpr size_t max_pending_indicators = 200'000;
constexpr size_t max_kept_findings = 1'000;

/// Replaces a "?" inside a word while yaml-cpp reads, since it would end the scalar in [a?b] there. UTF-8
/// never has this byte.
constexpr char hidden_question_mark = '\xFF';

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
  MeteredInput(std::string& text, const YamlSize& file_size)
      : end_(text.data() + text.size()), file_size_(file_size) {
    setg(text.data(), text.data(), text.data());
  }
  bool was_cut() const { return cut_; }

 private:
  int_type underflow() override {
    if (std::exchange(nodes_seen_, file_size_.nodes) != file_size_.nodes) pending_ = 0;
    if (gptr() == end_) return traits_type::eof();
    cut_ = cut_ || pending_ > max_pending_indicators;
    if (cut_) return traits_type::eof();
    setg(eback(), gptr(), gptr() + std::min<ptrdiff_t>(end_ - gptr(), 4 * kib));
    pending_ +=
        std::count_if(gptr(), egptr(), [](char c) { return std::string_view("[{,:&!*?\"'").contains(c); });
    return traits_type::to_int_type(*gptr());
  }

  char* end_;
  const YamlSize& file_size_;
  size_t nodes_seen_ = 0;
  size_t pending_ = 0;
  bool cut_ = false;
};

/// One document's lines, after an empty line that keeps yaml-cpp from guessing at an encoding.
struct DocumentText {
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

void append_line(DocumentText& document, std::string_view line, size_t number) {
  if (const auto point = unprintable_in(line); point && !document.fault) {
    document.fault =
        syntax_finding(number, fmt::format("YAML does not allow the character U+{:04X}.", uint32_t{*point}));
  }
  for (const char c : line) {
    const bool in_word = c == '?' && !std::string_view(" \t\n[{,").contains(document.source.back());
    document.source += in_word ? hidden_question_mark : c;
  }
  document.source += '\n';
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

/// `source` without the anchor, tag and comments that come before a node's content.
std::string_view after_properties(std::string_view source) {
  while (!source.empty() && std::string_view("&!# \t\n").contains(source[0])) {
    const size_t end = source[0] == '#' ? source.find('\n') : source.find_first_of(" \t\n,]}");
    source.remove_prefix(std::clamp<size_t>(end, 1, source.size()));
  }
  return source;
}

bool quote_is_closed(std::string_view source) {
  const char quote = source[0];
  for (size_t i = 1; i < source.size(); ++i) {
    const bool escapes = quote == '"' ? source[i] == '\\' : source.substr(i).starts_with("''");
    if (escapes) {
      ++i;
    } else if (source[i] == quote) {
      return true;
    }
  }
  return false;
}

/// A scalar in UTF-8. yaml-cpp gives the escapes \_ and \N as single Latin-1 bytes, and hidden question marks
/// must be put back.
std::string mended_scalar(std::string_view value) {
  if (is_ascii(value)) return std::string(value);
  std::string text;
  while (!value.empty()) {
    const size_t length = utf8_sequence_length(value);
    text += value.substr(0, length);
    if (length == 0) {
      append_code_point(value[0] == hidden_question_mark ? '?' : value[0] & 0xFF, text);
    }
    value.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

/// Passes yaml-cpp's events for one document to the tree, and refuses the mistakes that yaml-cpp accepts.
class YamlEvents : public YAML::EventHandler {
 public:
  YamlEvents(const DocumentText& document, YamlTreeBuilder& tree)
      : source_(document.source), line_offset_(document.line_offset), tree_(tree) {}

  size_t line_of(const YAML::Mark& mark) const {
    // A mark at the very end is on the line after the last.
    return line_offset_ + std::max(mark.line - (source_at(mark).empty() ? 1 : 0), 1);
  }

  void OnDocumentStart(const YAML::Mark& mark) override {
    // yaml-cpp takes whatever follows a whole value for another document, and a stray comma for endless ones.
    if (!tree_.root()) return;
    refuse(mark,
           "Unexpected text after the document's value. Check the indentation, or start a new document with "
           "---.");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const YamlNode* key = tree_.pending_key();
    if (key == nullptr && in_flow() && source_at(mark).starts_with(','))
      refuse(mark, "A comma has no value before it.");
    // For a key with no colon, yaml-cpp makes up a null value at the key's own position.
    if (key != nullptr && key->type != YamlType::null && !in_flow() && mark.pos == open_.back().child_start &&
        !source_at(mark).starts_with('?')) {
      refuse(mark, "Expected \"key: value\", with a space after the colon.");
    }
    if (!open_.empty()) open_.back().child_start = mark.pos;
    tree_.add_scalar({.line = key != nullptr ? key->line : line_of(mark)}, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    start_value(mark);
    tree_.add_alias(line_of(mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    start_value(mark);
    const std::string_view content = after_properties(source_at(mark));
    const bool in_quotes = content.starts_with('"') || content.starts_with('\'');
    if (in_quotes && !quote_is_closed(content)) refuse(mark, "The quote that opens here is never closed.");
    YamlNode scalar = node_at(mark, YamlType::string, tag);
    scalar.quoted = tag == "!" || in_quotes || content.starts_with('|') || content.starts_with('>');
    scalar.text = mended_scalar(value);
    tree_.add_scalar(std::move(scalar), anchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(mark, node_at(mark, YamlType::sequence, tag), anchor, style);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(mark, node_at(mark, YamlType::map, tag), anchor, style);
  }
  void OnSequenceEnd() override { OnMapEnd(); }
  void OnMapEnd() override {
    open_.pop_back();
    tree_.close();
  }

 private:
  struct Collection {
    /// Written in [ ] or { }.
    bool flow = false;
    /// Where its latest key or value began in the source.
    int child_start = -1;
  };

  bool in_flow() const { return !open_.empty() && open_.back().flow; }

  std::string_view source_at(const YAML::Mark& mark) const {
    return source_.substr(std::min(static_cast<size_t>(mark.pos), source_.size()));
  }

  [[noreturn]] void refuse(const YAML::Mark& mark, std::string message) const {
    throw YamlRefusal{syntax_finding(line_of(mark), std::move(message))};
  }

  /// yaml-cpp gives "?" or "!" as the tag of a value that has none.
  YamlNode node_at(const YAML::Mark& mark, YamlType type, const std::string& tag) const {
    return {.type = type, .line = line_of(mark), .tag = tag == "?" || tag == "!" ? std::string() : tag};
  }

  void start_value(const YAML::Mark& mark) {
    if (open_.empty()) return;
    open_.back().child_start = mark.pos;
    if (in_flow() || mark.column <= 0 || mark.column > mark.pos || source_at(mark).empty()) return;
    if (source_[mark.pos - mark.column] == '\t')
      refuse(mark, "The line is indented with a tab. YAML allows only spaces.");
  }

  void open(const YAML::Mark& mark, YamlNode collection, YAML::anchor_t anchor,
            YAML::EmitterStyle::value style) {
    start_value(mark);
    tree_.open(std::move(collection), anchor);
    open_.push_back({.flow = style != YAML::EmitterStyle::Block});
  }

  std::string_view source_;
  size_t line_offset_;
  YamlTreeBuilder& tree_;
  std::vector<Collection> open_;
};

/// Where a file's findings and documents go.
struct YamlOutput {
  const FindingSink& report;
  /// Null if they are not wanted.
  std::vector<YamlNode>* documents;
};

/// Hands on the document, or its fault. Gives false if a limit was reached, so that reading must stop.
bool read_document(DocumentText document, YamlSize& file_size, const YamlOutput& output) {
  if (!document.fault && document.has_content) {
    MeteredInput input(document.source, file_size);
    std::istream stream(&input);
    YamlTreeBuilder tree(file_size, output.report);
    YamlEvents events(document, tree);
    try {
      YAML::Parser parser(stream);
      // YamlEvents refuses a second document, so this ends.
      while (parser.HandleNextDocument(events)) {
      }
    } catch (const YamlRefusal& refusal) {
      document.fault = refusal.finding;
    } catch (const YAML::Exception& error) {
      document.fault = syntax_finding(events.line_of(error.mark), explain(error, document.source));
    }
    if (input.was_cut() && (!document.fault || document.fault->code == "YAML_SYNTAX")) {
      document.fault = {
          .line = document.line_offset + 1,
          .code = "YAML_TOO_COMPLEX",
          .message = fmt::format("One value holds more than {} brackets, quotes and separators, so "
                                 "the rest was not checked.",
                                 max_pending_indicators)};
    }
    if (!document.fault && tree.root() && output.documents != nullptr)
      output.documents->push_back(*tree.root());
  } else if (!document.fault && document.has_directive) {
    document.fault = syntax_finding(document.line_offset + 1, "A % directive must be followed by ---.");
  }
  if (!document.fault) return true;
  output.report(*document.fault);
  return document.fault->code == "YAML_SYNTAX";
}

void read_documents(std::string_view bytes, size_t first_line, const YamlOutput& output) {
  if (bytes.size() > max_yaml_bytes) return output.report(too_large(max_yaml_bytes));
  const auto text = plain_text(bytes, StrayBytes::refuse);
  if (!text) return output.report(text.error());

  // No scalar may hold "---" or "..." at the start of a line, so documents can be told apart before parsing.
  // A syntax error then costs only its own document.
  YamlSize file_size;
  DocumentText document{.line_offset = first_line - 1};
  size_t number = first_line;
  for (std::string_view rest = *text; !rest.empty(); ++number) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    // Files that were joined keep a byte order mark before each document.
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (is_marker(line, "...")) {
      if (!is_blank_or_comment(line.substr(3)))
        document.fault = syntax_finding(number, "Only a comment may follow \"...\".");
      if (!read_document(std::exchange(document, {.line_offset = number}), file_size, output)) return;
      continue;
    }
    if (is_marker(line, "---") && document.has_content) {
      if (!read_document(std::exchange(document, {.line_offset = number - 1}), file_size, output)) return;
    }
    if (!document.has_content && line.starts_with('%')) {
      document.has_directive = true;
    } else if (!document.has_content && !is_blank_or_comment(line)) {
      document.has_content = true;
      if (document.has_directive && !is_marker(line, "---")) {
        document.fault = syntax_finding(number, "A % directive must be followed by ---.");
      }
    }
    append_line(document, line, number);
  }
  read_document(std::move(document), file_size, output);
}

}  // namespace

YamlFile parse_yaml(std::string_view bytes, size_t first_line) {
  YamlFile file;
  const FindingSink keep = [&](Finding finding) {
    if (file.findings.size() < max_kept_findings) file.findings.push_back(std::move(finding));
  };
  read_documents(bytes, first_line, {keep, &file.documents});
  return file;
}

void report_yaml_findings(std::string_view bytes, const FindingSink& report) {
  read_documents(bytes, 1, {report, nullptr});
}

}  // namespace cordon::formats
