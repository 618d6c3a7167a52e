#include "ops/formats/markdown.h"

#include <algorithm>
#include <array>
#include <utility>

#include <re2/re2.h>

#include "base/text.h"
#include "ops/formats/anchors.h"
#include "ops/formats/html.h"
#include "ops/formats/markdown_tree.h"

namespace cordon::formats {
namespace {

/// The tags and attributes that GitHub keeps and that name a file.
constexpr auto linking_attributes = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"a", "href"},
    {"img", "src"},
    {"img", "srcset"},
    {"source", "src"},
    {"source", "srcset"},
    {"video", "src"},
});

bool is_heading_tag(std::string_view tag) {
  return tag.size() == 2 && tag[0] == 'h' && tag[1] >= '1' && tag[1] <= '6';
}

/// Turns each "[^note]: text" into a list item, which holds its text and later paragraphs in the same way.
/// cmark-gfm's own footnotes would drop the unused ones.
void make_footnotes_items(std::string& text) {
  for (size_t at = text.find("[^"); at != std::string::npos; at = text.find("[^", at + 2)) {
    if (at > 0 && text[at - 1] != '\n') continue;
    const size_t end = text.find_first_of("] \n", at);
    if (end != std::string::npos && text.compare(end, 2, "]:") == 0) text.replace(at, 2, "- ");
  }
}

/// A page may also start with a horizontal rule, so text between two "---" lines counts as front matter only
/// if it has a YAML field.
FrontMatter without_front_matter(std::string_view text) {
  static const RE2 field(R"((?m)^ *[^\s#\[<>*-][^:\n]*:(?:\s|$))");
  const auto parts = split_front_matter(text);
  return parts && RE2::PartialMatch(parts->yaml, field) ? *parts : FrontMatter{.body = text};
}

/// Whether the links take far more memory than their source. Each use of a reference copies its destination,
/// so a small file can yield a huge list.
bool outgrows(const MarkdownFile& file, size_t source_bytes) {
  size_t bytes = 0;
  for (const Link& link : file.links) bytes += link.destination.size();
  return bytes > 64 * kib + 32 * source_bytes;
}

/// Gathers links and anchors from a tree.
class TreeReader {
 public:
  TreeReader(std::string_view source, size_t first_line) : cursor_(source), lines_before_(first_line - 1) {}

  MarkdownFile read(cmark_node* root) {
    // The arena owns the iterator.
    cmark_iter* nodes = cmark_iter_new(root);
    for (cmark_event_type event{}; (event = cmark_iter_next(nodes)) != CMARK_EVENT_DONE;) {
      cmark_node* node = cmark_iter_get_node(nodes);
      event == CMARK_EVENT_ENTER ? enter(node) : leave(node);
    }
    end_heading();
    std::ranges::sort(file_.anchors);
    return std::move(file_);
  }

 private:
  void enter(cmark_node* node) {
    switch (cmark_node_get_type(node)) {
      case CMARK_NODE_HEADING:
        start_heading();
        [[fallthrough]];
      case CMARK_NODE_PARAGRAPH:
        enter_paragraph(node);
        break;
      case CMARK_NODE_HTML_BLOCK:
        read_html(cmark_node_get_literal(node), cmark_node_get_start_line(node));
        break;
      case CMARK_NODE_HTML_INLINE:
        read_inline_html(cmark_node_get_literal(node));
        break;
      case CMARK_NODE_TEXT:
      case CMARK_NODE_CODE:
        read_text(cmark_node_get_literal(node));
        break;
      case CMARK_NODE_SOFTBREAK:
      case CMARK_NODE_LINEBREAK:
        cursor_.pass_line_end();
        break;
      case CMARK_NODE_IMAGE:
        ++open_images_;
        break;
      case CMARK_NODE_LINK:
        in_autolink_ = is_autolink(node);
        break;
      default:
        enter_table_part(node);
    }
  }

  void leave(cmark_node* node) {
    const cmark_node_type type = cmark_node_get_type(node);
    if (type == CMARK_NODE_HEADING) end_heading();
    if (type == CMARK_NODE_IMAGE) --open_images_;
    if (type != CMARK_NODE_IMAGE && type != CMARK_NODE_LINK) return;
    const std::string_view url = cmark_node_get_url(node);
    const bool bracketed = !std::exchange(in_autolink_, false);
    add_link(bracketed ? cursor_.pass_link_end(url, cmark_node_get_title(node)) : cursor_.line(), url);
  }

  void enter_paragraph(cmark_node* node) {
    // The lines just above a table become a paragraph with no place, and the table starts where they did.
    cmark_node* placed = cmark_node_get_start_line(node) == 0 ? cmark_node_next(node) : node;
    cursor_.enter(cmark_node_get_start_line(placed), cmark_node_get_end_line(placed));
    cursor_.pass_definitions();
  }

  void enter_table_part(cmark_node* node) {
    const std::string_view type = cmark_node_get_type_string(node);
    if (type == "table_row") cursor_.enter(cmark_node_get_start_line(node), cmark_node_get_start_line(node));
    if (type != "table_header") return;
    // The row of dashes lies between the header and the first row, or else ends the table.
    cmark_node* row = cmark_node_next(node);
    const int line = row != nullptr ? cmark_node_get_start_line(row) - 2
                                    : cmark_node_get_end_line(cmark_node_parent(node)) - 1;
    cursor_.enter(std::max(line, 1), std::max(line, 1));
  }

  bool is_autolink(cmark_node* link) {
    cmark_node* child = cmark_node_first_child(link);
    if (cmark_node_get_type(child) != CMARK_NODE_TEXT || cmark_node_next(child) != nullptr) return false;
    const std::string_view url = cmark_node_get_url(link);
    const std::string_view text = cmark_node_get_literal(child);
    const bool alike = url == text || (url.starts_with("mailto:") && url.substr(7) == text);
    return alike && url.contains(':') && cursor_.is_at_autolink(text);
  }

  void read_text(std::string_view text) {
    cursor_.pass_brackets_of(text);
    if (heading_ && open_images_ == 0) *heading_ += text;
  }

  void read_inline_html(std::string_view html) {
    cursor_.find(html);
    read_html(html, cursor_.line());
    for (const std::string_view line : split(html, '\n')) {
      if (line.data() != html.data()) cursor_.pass_line_end();
      cursor_.pass_brackets_of(line);
    }
  }

  void read_html(std::string_view html, size_t line) {
    const char* counted = html.data();
    while (!html.empty() && open_images_ == 0) {
      const HtmlPiece piece = take_html_piece(html);
      if (heading_) *heading_ += without_entities(piece.text);
      if (is_heading_tag(piece.tag)) start_heading();
      if (piece.tag.starts_with('/') && is_heading_tag(piece.tag.substr(1))) end_heading();
      for (const HtmlAttribute& attribute : piece.attributes) {
        line += std::count(counted, attribute.value.begin(), '\n');
        counted = attribute.value.begin();
        read_attribute(piece.tag, attribute, line);
      }
    }
  }

  void read_attribute(std::string_view tag, const HtmlAttribute& attribute, size_t line) {
    const std::string_view name = attribute.name;
    if (name == "id" || name == "name")
      file_.anchors.push_back(anchor_key(without_entities(attribute.value)));
    if (std::ranges::count(linking_attributes, std::pair(tag, name)) == 0) return;
    const std::string value = without_entities(attribute.value);
    if (name != "srcset") {
      add_link(line, trim(value));
      return;
    }
    // "a.png 1x, b.png 2x". A comma inside an address belongs to it.
    for (std::string_view rest = trim(value); !rest.empty();) {
      const std::string_view address = rest.substr(0, rest.find_first_of(" \t\n"));
      add_link(line, address.substr(0, address.find_last_not_of(',') + 1));
      const size_t comma = rest.find(',', address.size() - 1);
      rest = comma == std::string_view::npos ? "" : trim(rest.substr(comma + 1));
    }
  }

  /// An image's description is shown as plain text, so nothing in it is a link.
  void add_link(size_t line, std::string_view destination) {
    if (open_images_ > 0) return;
    // A cursor that has lost its place in one block must not disorder the rest.
    last_line_ = std::clamp(line, last_line_, cursor_.line_count());
    file_.links.push_back({lines_before_ + last_line_, std::string(destination)});
  }

  void start_heading() {
    end_heading();
    heading_.emplace();
  }

  void end_heading() {
    if (heading_) file_.anchors.push_back(anchor_key(names_.next(*heading_)));
    heading_.reset();
  }

  SourceCursor cursor_;
  size_t lines_before_;
  size_t last_line_ = 1;
  MarkdownFile file_;
  HeadingNames names_;
  /// The text so far of the heading that is open.
  std::optional<std::string> heading_;
  size_t open_images_ = 0;
  bool in_autolink_ = false;
};

constexpr auto markdown_extensions = std::to_array<std::string_view>(
    {".md", ".markdown", ".mdown", ".mdwn", ".mkd", ".mkdn", ".mkdown", ".mdx"});

bool has_scheme(std::string_view url) {
  const auto is_letter = [](char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; };
  const auto* const end = std::ranges::find_if_not(url, [&](char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '+' || c == '-' || c == '.';
  });
  return end != url.end() && *end == ':' && is_letter(url[0]);
}

}  // namespace

MarkdownFile parse_markdown(std::string_view bytes) {
  if (bytes.size() > max_markdown_bytes) return {.fault = too_large(max_markdown_bytes)};
  auto text = plain_text(bytes);
  if (!text) return {.fault = std::move(text.error())};
  make_footnotes_items(*text);
  const FrontMatter parts = without_front_matter(*text);
  MarkdownFile file;
  const auto read = [&](cmark_node* root) { file = TreeReader(parts.body, parts.body_line).read(root); };
  if (parts.body.empty() || (with_markdown_tree(parts.body, read) && !outgrows(file, text->size())))
    return file;
  return {.fault =
              Finding{.code = "MARKDOWN_TOO_COMPLEX",
                      .message = "The file takes too much time or memory to parse, so it was not checked."}};
}

bool is_markdown_name(std::string_view path) {
  const std::string_view extension = path.substr(std::min(path.rfind('.'), path.size()));
  return std::ranges::any_of(markdown_extensions,
                             [&](std::string_view known) { return equals_ignoring_case(extension, known); });
}

std::optional<LocalTarget> local_target(std::string_view destination) {
  destination = trim(destination);
  if (destination.starts_with("//") || has_scheme(destination)) return std::nullopt;
  const std::string_view address = destination.substr(0, destination.find('#'));
  const std::string_view path = address.substr(0, address.find('?'));
  std::string_view fragment = destination.substr(std::min(address.size() + 1, destination.size()));
  // What follows ":~:" is text for the browser to find, and ?plain=1 shows numbered lines with no headings.
  fragment = fragment.substr(0, fragment.find(":~:"));
  if (address.substr(path.size()).contains("plain=1")) fragment = {};
  return LocalTarget{percent_decode(path), percent_decode(fragment)};
}

std::optional<FrontMatter> split_front_matter(std::string_view text) {
  size_t yaml_start = 0;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const size_t next = std::min(text.find('\n', start), text.size() - 1) + 1;
    std::string_view line = text.substr(start, next - start);
    line = line.substr(0, line.find_last_not_of(" \t\n") + 1);
    if (number == 1) {
      if (line != "---") break;
      yaml_start = next;
    } else if (line == "---" || line == "...") {
      return FrontMatter{text.substr(yaml_start, start - yaml_start), text.substr(next), number + 1};
    }
    start = next;
  }
  return std::nullopt;
}

}  // namespace cordon::formats
