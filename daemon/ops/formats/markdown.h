// Reads Markdown as GitHub does, for its links, the anchors that links can point to, and its front matter.

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/io.h"
#include "ops/formats/text.h"

namespace cordon::formats {

inline constexpr size_t max_markdown_bytes = 4 * mib;

/// A link or an image, in Markdown's syntax or in HTML.
struct Link {
  /// From 1. Where the link's text spans lines, the last of them.
  size_t line = 0;
  /// With escapes and entities resolved, and a reference replaced by its definition.
  std::string destination;

  bool operator==(const Link&) const = default;
};

struct MarkdownFile {
  /// In the order written. Code, comments and front matter have none.
  std::vector<Link> links;
  /// The anchor_key() of each heading and of each HTML `id` and `name`, sorted.
  std::vector<std::string> anchors;
  /// NOT_TEXT, FILE_TOO_LARGE or MARKDOWN_TOO_COMPLEX. The lists are then empty.
  std::optional<Finding> fault;
};

/// Reads a file's bytes as GitHub does, in any encoding and with any line endings.
MarkdownFile parse_markdown(std::string_view bytes);

/// By the extensions that GitHub renders as Markdown.
bool is_markdown_name(std::string_view path);

struct LocalTarget {
  /// Empty for the link's own file. It may start with "/" and hold "..", and any byte.
  std::string path;
  /// Empty where there is none, or where it names no place in the text.
  std::string fragment;
};

/// Takes a destination apart and undoes its percent-encoding. Gives nothing if it has a scheme or a host.
std::optional<LocalTarget> local_target(std::string_view destination);

struct FrontMatter {
  /// What lies between the two `---` lines. It starts on line 2: use `parse_yaml(yaml, 2)`.
  std::string_view yaml;
  std::string_view body;
  /// The number of the body's first line.
  size_t body_line = 1;
};

/// `text` comes from plain_text(). Gives nothing unless its first line is `---` and a later one is `---` or
/// `...`, with any blanks after them.
std::optional<FrontMatter> split_front_matter(std::string_view text);

}  // namespace cordon::formats
