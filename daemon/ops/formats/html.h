// Reads the HTML inside Markdown, far enough to find its links, anchors and headings.

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cordon::formats {

struct HtmlAttribute {
  /// In lower case.
  std::string name;
  /// Part of the input, without its quotes.
  std::string_view value;
};

/// The text up to the next tag, and that tag.
struct HtmlPiece {
  std::string_view text;
  /// In lower case, after a "/" if it closes. Empty for a comment and at the end.
  std::string tag;
  std::vector<HtmlAttribute> attributes;
};

/// Removes the next piece from the front of `html`, which must not be empty. It is as lenient as a browser.
/// The content of a <script> or <style> is skipped.
HtmlPiece take_html_piece(std::string_view& html);

/// Text from HTML with its entities, such as "&amp;", resolved.
std::string without_entities(std::string_view html);

}  // namespace cordon::formats
