#pragma once

#include <cmark-gfm.h>

#include <functional>
#include <string>
#include <string_view>

namespace cordon::formats {

/// Parses Markdown with tables, and lends the tree to `use`, which must not call this again. Some inputs take
/// cmark-gfm quadratic time or memory, so both are metered. Gives false, without calling `use`, if they run
/// out.
bool with_markdown_tree(std::string_view text, const std::function<void(cmark_node* root)>& use);

/// Text from HTML with its entities, such as "&amp;", resolved.
std::string without_entities(std::string_view html);

}  // namespace cordon::formats
