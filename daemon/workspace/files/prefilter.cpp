#include "workspace/files/prefilter.h"

#include <algorithm>
#include <numeric>

#include <re2/filtered_re2.h>

#include "base/unicode.h"

namespace cordon::files {
namespace {

/// Each needle costs a pass over the text, so more would be slower than the regex.
constexpr size_t max_needles = 10;
constexpr size_t max_atoms = 128;
/// A longer needle rules out little more, and costs more at each false start.
constexpr size_t max_needle_length = 24;

/// RE2 gives lower-case "atoms", and tells whether a text that has only some of them could match. This
/// assumes one after another to be present, shortest first, as long as that is not enough for a match. One
/// of those that remain must then be in every match.
std::vector<std::string> necessary_atoms(re2::FilteredRE2& regex) {
  std::vector<std::string> atoms;
  regex.Compile(&atoms);
  std::vector<int> present;
  const auto could_match = [&] {
    std::vector<int> patterns;
    regex.AllPotentials(present, &patterns);
    return !patterns.empty();
  };
  if (atoms.size() > max_atoms || could_match()) return {};

  std::vector<int> by_length(atoms.size());
  std::iota(by_length.begin(), by_length.end(), 0);
  std::ranges::sort(by_length, {}, [&](int atom) { return atoms[atom].size(); });
  std::vector<std::string> necessary;
  for (const int atom : by_length) {
    present.push_back(atom);
    if (!could_match()) continue;
    present.pop_back();
    necessary.push_back(atoms[atom]);
  }
  return necessary;
}

std::string_view longest_ascii_run(std::string_view text) {
  std::string_view longest;
  for (size_t start = 0, end = 0; end <= text.size(); ++end) {
    if (end < text.size() && is_ascii(text.substr(end, 1))) continue;
    if (end - start > longest.size()) longest = text.substr(start, end - start);
    start = end + 1;
  }
  return longest;
}

}  // namespace

bool Prefilter::applies_to(std::string_view text, bool non_ascii) const {
  if (needles.empty()) return false;
  return !non_ascii || !has_unicode_twin || !(text.contains("\u212A") || text.contains("\u017F"));
}

Prefilter derive_prefilter(re2::FilteredRE2& regex) {
  const std::vector<std::string> atoms = necessary_atoms(regex);
  Prefilter prefilter{.needs_non_ascii = !atoms.empty() && std::ranges::none_of(atoms, is_ascii)};
  if (atoms.size() > max_needles) return prefilter;
  for (const std::string& atom : atoms) {
    const std::string_view run = longest_ascii_run(atom).substr(0, max_needle_length);
    if (run.empty()) return {.needs_non_ascii = prefilter.needs_non_ascii};
    prefilter.needles.emplace_back(std::string(run));
    prefilter.has_unicode_twin |= run.find_first_of("ks") != std::string_view::npos;
  }
  return prefilter;
}

}  // namespace cordon::files
