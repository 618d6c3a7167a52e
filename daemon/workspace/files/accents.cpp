#include "workspace/files/accents.h"

#include <utf8proc.h>

#include <algorithm>
#include <set>
#include <vector>

#include "base/encoding.h"
#include "base/text.h"
#include "base/unicode.h"

namespace cordon::files {
namespace {

/// The character at the start of `text`, with the accents that follow it.
std::string_view first_cluster(std::string_view text) {
  const auto point_at = [&](size_t at, size_t length) {
    return static_cast<utf8proc_int32_t>(code_point_of(text.substr(at, length)));
  };
  size_t last = 0;
  size_t end = std::max<size_t>(utf8_sequence_length(text), 1);
  const bool is_syntax = end == 1 && std::isalnum(static_cast<unsigned char>(text[0])) == 0;
  for (size_t next = 0;
       !is_syntax && end < text.size() && (next = utf8_sequence_length(text.substr(end))) > 1; end += next) {
    if (::utf8proc_grapheme_break(point_at(last, end - last), point_at(end, next))) break;
    last = end;
  }
  return text.substr(0, end);
}

/// The forms of a cluster other than the one given.
std::vector<std::string> other_forms(std::string_view cluster) {
  std::set<std::string> forms{composed(cluster), decomposed(cluster)};
  forms.erase(std::string(cluster));
  return {forms.begin(), forms.end()};
}

std::string with_alternatives(std::string_view piece, const std::vector<std::string>& others) {
  return others.empty() ? std::string(piece) : fmt::format("(?:{}|{})", join(others, "|"), piece);
}

/// The length of the escape, such as `\.`, `\p{Greek}` or `\Q...\E`, at the start of `text`.
size_t escape_length(std::string_view text) {
  if (text.starts_with("\\Q")) return std::min(text.find("\\E"), text.size() - 2) + 2;
  return std::min(text.size(), 1 + std::max<size_t>(utf8_sequence_length(text.substr(1)), 1));
}

/// Takes the class at the start of `rest`.
std::string rewrite_class(std::string_view& rest) {
  const bool is_negated = rest.starts_with("[^");
  std::vector<std::string> others;
  size_t end = is_negated ? 2 : 1;
  for (const size_t first = end; end < rest.size() && (rest[end] != ']' || end == first);) {
    const std::string_view next = rest.substr(end);
    const size_t named_end = next.starts_with("[:") ? next.find(":]") : std::string_view::npos;
    const std::string_view item = named_end != std::string_view::npos ? next.substr(0, named_end + 2)
                                  : next.starts_with('\\')            ? next.substr(0, escape_length(next))
                                                                      : first_cluster(next);
    if (!is_negated && !item.starts_with('\\'))
      std::ranges::move(other_forms(item), std::back_inserter(others));
    end += item.size();
  }
  const std::string_view whole = rest.substr(0, end + 1);
  rest.remove_prefix(whole.size());
  return with_alternatives(whole, others);
}

}  // namespace

std::string in_either_form(std::string_view regex) {
  std::string rewritten;
  while (!regex.empty()) {
    if (regex.starts_with('[')) {
      rewritten += rewrite_class(regex);
      continue;
    }
    const bool is_escape = regex.starts_with('\\');
    const std::string_view piece = is_escape ? regex.substr(0, escape_length(regex)) : first_cluster(regex);
    rewritten += with_alternatives(piece, is_escape ? std::vector<std::string>() : other_forms(piece));
    regex.remove_prefix(piece.size());
  }
  return rewritten;
}

}  // namespace cordon::files
