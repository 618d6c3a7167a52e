#include "ops/formats/html.h"

#include <cmark-gfm.h>

#include <algorithm>
#include <memory>

#include "base/text.h"

namespace cordon::formats {
namespace {

std::string_view take_front(std::string_view& html, size_t count) {
  const std::string_view front = html.substr(0, count);
  html.remove_prefix(front.size());
  return front;
}

void skip_html_blanks(std::string_view& html) {
  take_front(html, html.find_first_not_of(" \t\n"));
}

std::string_view take_attribute_value(std::string_view& html) {
  skip_html_blanks(html);
  if (!html.starts_with('"') && !html.starts_with('\''))
    return take_front(html, html.find_first_of(" \t\n>"));
  const char quote = take_front(html, 1)[0];
  const std::string_view value = take_front(html, html.find(quote));
  take_front(html, 1);
  return value;
}

void skip_to_closing_tag(std::string_view& html, std::string_view name) {
  while (!html.empty() &&
         !(html.starts_with("</") && equals_ignoring_case(html.substr(2, name.size()), name)))
    take_front(html, html.find("</", 1));
}

}  // namespace

HtmlPiece take_html_piece(std::string_view& html) {
  HtmlPiece piece{.text = take_front(html, html.find('<'))};
  if (html.starts_with("<!--")) {
    take_front(html, html.find("-->", 2));
    take_front(html, 3);
    return piece;
  }
  take_front(html, 1);
  const size_t first = html.starts_with('/') ? 1 : 0;
  if (html.size() <= first || (html[first] | 0x20) < 'a' || (html[first] | 0x20) > 'z') return piece;
  piece.tag = to_lower(take_front(html, html.find_first_of(" \t\n/>", 1)));
  for (;;) {
    take_front(html, html.find_first_not_of(" \t\n/"));
    if (html.empty() || html[0] == '>') break;
    std::string name = to_lower(take_front(html, html.find_first_of(" \t\n/>=", 1)));
    skip_html_blanks(html);
    if (!html.starts_with('=')) continue;
    take_front(html, 1);
    piece.attributes.push_back({std::move(name), take_attribute_value(html)});
  }
  take_front(html, 1);
  if (piece.tag == "script" || piece.tag == "style") skip_to_closing_tag(html, piece.tag);
  return piece;
}

std::string without_entities(std::string_view html) {
  constexpr size_t longest_entity = 34;
  std::string text;
  for (size_t at = html.find('&'); at != std::string_view::npos; at = html.find('&')) {
    text += html.substr(0, at);
    html.remove_prefix(at);
    const std::string_view start = html.substr(0, longest_entity);
    const size_t end =
        start.find_first_not_of("#0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz", 1);
    if (end == std::string_view::npos || start[end] != ';') {
      text += '&';
      html.remove_prefix(1);
      continue;
    }
    // cmark-gfm has the table of names, and this is the only public way to it.
    const std::string_view entity = html.substr(0, end + 1);
    const std::unique_ptr<cmark_node, void (*)(cmark_node*)> root(
        cmark_parse_document(entity.data(), entity.size(), CMARK_OPT_DEFAULT), cmark_node_free);
    const char* resolved = cmark_node_get_literal(cmark_node_first_child(cmark_node_first_child(root.get())));
    if (resolved != nullptr) text += resolved;
    html.remove_prefix(end + 1);
  }
  return text += html;
}

}  // namespace cordon::formats
