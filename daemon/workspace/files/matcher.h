// A search query, compiled: an RE2 regex, and a quick scan for text that every match must contain.

#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/files/class_run.h"
#include "workspace/files/scan.h"

namespace re2 {
class FilteredRE2;
}

namespace cordon::files {

/// What any match of a regex must contain, found far faster than the regex can run.
struct Prefilter {
  /// Every match holds one of these. Empty where nothing of the kind is known.
  std::vector<Needle> needles;
  /// Every match holds this. It is looked for only where there are no needles worth having.
  std::optional<ClassRun> run;
  /// No match is all ASCII.
  bool needs_non_ascii = false;
  /// A needle has a "k" or an "s", which Unicode also spells with the Kelvin sign and the long s.
  bool has_unicode_twin = false;

  /// Whether the needles can be relied on in `text`.
  bool applies_to(std::string_view text, bool non_ascii) const;
};

struct Query {
  std::string text;
  bool regex = false;
  bool case_sensitive = false;
};

/// Finds the lines that match a query, in time that is linear in the text. Safe to share between threads.
class Matcher {
 public:
  static Result<Matcher> compile(const Query& query);

  /// Takes a line without its newline and where in it the first match starts. False ends the search.
  using Found = std::function<bool(std::string_view line, size_t start)>;

  /// `lines` is UTF-8 with LF line ends. `non_ascii` is whether it has any such byte.
  void each_match(std::string_view lines, bool non_ascii, const Found& found) const;

  /// The start of the first match that lies within `from` and `to` in a piece of one line. Anchors see the
  /// text outside those bounds.
  std::optional<size_t> find_within(std::string_view piece, size_t from, size_t to) const;

  /// Every match holds, in some letter case, one text from each of these lists. The texts are in lower case.
  const std::vector<std::vector<std::string>>& required_texts() const { return required_texts_; }

  /// How much text may be matched at once, so that even the slowest regex can be cancelled within seconds.
  size_t longest_line() const;

 private:
  Matcher() = default;
  std::optional<size_t> run_regex(std::string_view text, size_t from, size_t to) const;

  std::shared_ptr<re2::FilteredRE2> regex_;
  std::vector<std::vector<std::string>> required_texts_;
  Prefilter prefilter_;
  /// The pattern can tell the ends of a line from the ends of the text, so it must see one line at a time.
  bool line_by_line_ = false;
};

}  // namespace cordon::files
