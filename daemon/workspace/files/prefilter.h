#pragma once

#include <string_view>
#include <vector>

#include "workspace/files/scan.h"

namespace re2 {
class FilteredRE2;
}

namespace cordon::files {

/// What any match of a regex must contain, found far faster than the regex can run.
struct Prefilter {
  /// Every match holds one of these. Empty where nothing of the kind is known.
  std::vector<Needle> needles;
  /// No match is all ASCII.
  bool needs_non_ascii = false;
  /// A needle has a "k" or an "s", which Unicode also spells with the Kelvin sign and the long s.
  bool has_unicode_twin = false;

  /// Whether the needles can be relied on in `text`.
  bool applies_to(std::string_view text, bool non_ascii) const;
};

/// `regex` holds one pattern and has not been compiled.
Prefilter derive_prefilter(re2::FilteredRE2& regex);

}  // namespace cordon::files
