#include "workspace/files/matcher.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include <re2/filtered_re2.h>

#include "base/encoding.h"
#include "base/io.h"
#include "base/text.h"
#include "base/unicode.h"
#include "workspace/files/accents.h"
#include "workspace/files/chunk_reader.h"

namespace cordon::files {
namespace {

/// Each needle costs a pass over the text, so more would be slower than the regex.
constexpr size_t max_needles = 10;
constexpr size_t max_atoms = 128;
constexpr size_t max_atom_lists = 4;
/// A longer needle rules out little more, and costs more at each false start.
constexpr size_t max_needle_length = 24;

/// RE2 gives lower-case "atoms", and tells whether a text that has only some of them could match. This
/// assumes one after another to be present, shortest first, as long as that is not enough for a match. One
/// of those that remain must then be in every match. For the next list, those are taken as present too.
std::vector<std::vector<std::string>> necessary_atoms(re2::FilteredRE2& regex) {
  std::vector<std::string> atoms;
  regex.Compile(&atoms);
  if (atoms.size() > max_atoms) return {};
  const auto could_match = [&](const std::vector<int>& present) {
    std::vector<int> patterns;
    regex.AllPotentials(present, &patterns);
    return !patterns.empty();
  };
  std::vector<int> by_length(atoms.size());
  std::iota(by_length.begin(), by_length.end(), 0);
  std::ranges::sort(by_length, {}, [&](int atom) { return atoms[atom].size(); });

  std::vector<std::vector<std::string>> lists;
  for (std::vector<int> listed; lists.size() < max_atom_lists && !could_match(listed);) {
    std::vector<int> present = listed;
    std::vector<std::string> necessary;
    for (const int atom : by_length) {
      if (std::ranges::count(present, atom) > 0) continue;
      present.push_back(atom);
      if (!could_match(present)) continue;
      present.pop_back();
      listed.push_back(atom);
      necessary.push_back(atoms[atom]);
    }
    if (necessary.empty()) break;
    lists.push_back(std::move(necessary));
  }
  return lists;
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

constexpr size_t max_query_bytes = 8 * kib;
/// At worst RE2 takes a step for each instruction and each byte.
constexpr int max_regex_instructions = 10'000;
constexpr size_t max_steps_at_once = size_t{1} << 29;
constexpr size_t max_line_at_once = 8 * mib;

/// Parts of a regex that tell the ends of a line from the ends of the text.
constexpr auto sees_past_a_line = std::to_array<std::string_view>({"\\A", "\\z", "\\C", "-m", "m:", "m)"});

/// The line of `lines` that holds the place `at`, without its newline.
std::string_view line_around(std::string_view lines, size_t at) {
  const auto* newline = static_cast<const char*>(::memrchr(lines.data(), '\n', at));
  const size_t start = newline == nullptr ? 0 : newline - lines.data() + 1;
  return lines.substr(start, std::min(lines.find('\n', at), lines.size()) - start);
}

/// Finds the earliest of several needles, and searches no text twice for any of them.
class NeedleCursor {
 public:
  NeedleCursor(const std::vector<Needle>& needles, std::string_view text) : needles_(needles), text_(text) {
    places_.reserve(needles.size());
    for (const Needle& needle : needles) places_.push_back(needle.find(text, 0));
  }

  size_t next(size_t from) {
    for (size_t i = 0; i < places_.size(); ++i) {
      if (places_[i] < from) places_[i] = needles_[i].find(text_, from);
    }
    return std::ranges::min(places_);
  }

 private:
  const std::vector<Needle>& needles_;
  std::string_view text_;
  std::vector<size_t> places_;
};

Error bad_regex(const Query& query, const RE2::Options& options) {
  const RE2 alone(query.text, options);
  const bool unsupported = alone.error_code() == RE2::ErrorBadPerlOp ||
                           alone.error_code() == RE2::ErrorBadEscape ||
                           alone.error_code() == RE2::ErrorBadNamedCapture;
  return {
      Code::invalid_argument,
      fmt::format("The regex is not valid: {}. {}To search for the text as it is, set regex to false.",
                  excerpt(alone.error()),
                  unsupported ? "The syntax is RE2's, which has no lookaround and no backreferences. " : "")};
}

/// Every match holds one of `atoms`, unless there are none.
Prefilter derive_prefilter(const std::vector<std::string>& atoms) {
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

}  // namespace

bool Prefilter::applies_to(std::string_view text, bool non_ascii) const {
  if (needles.empty()) return false;
  return !non_ascii || !has_unicode_twin || !(text.contains("\u212A") || text.contains("\u017F"));
}

Result<Matcher> Matcher::compile(const Query& query) {
  if (query.text.empty())
    return fail(Code::invalid_argument, "`query` is empty. To list files, use list_files.");
  if (query.text.size() > max_query_bytes) {
    return fail(Code::invalid_argument, "`query` is longer than {} bytes.", max_query_bytes);
  }
  if (query.text.contains('\n')) {
    return fail(Code::invalid_argument,
                "`query` has a line break, but a match lies within one line. Search for one of its lines, "
                "with context_lines.");
  }
  RE2::Options options;
  options.set_log_errors(false);
  options.set_never_nl(true);
  options.set_never_capture(true);
  options.set_case_sensitive(query.case_sensitive);
  const bool has_two_forms = composed(query.text) != decomposed(query.text);
  options.set_literal(!query.regex && !has_two_forms);
  std::string pattern = query.regex ? "(?m)" + query.text : query.text;
  if (has_two_forms) pattern = in_either_form(query.regex ? pattern : RE2::QuoteMeta(pattern));

  Matcher matcher;
  matcher.regex_ = std::make_shared<re2::FilteredRE2>();
  int id = 0;
  const auto status = matcher.regex_->Add(pattern, options, &id);
  if (status != RE2::NoError && status != RE2::ErrorPatternTooLarge)
    return std::unexpected(bad_regex(query, options));
  if (status != RE2::NoError ||
      (query.regex && matcher.regex_->GetRE2(id).ProgramSize() > max_regex_instructions)) {
    return fail(
        Code::invalid_argument,
        "The regex compiles to more than {} instructions. Use smaller repeat counts or fewer alternatives.",
        max_regex_instructions);
  }
  matcher.required_texts_ = necessary_atoms(*matcher.regex_);
  const auto atoms =
      matcher.required_texts_.empty() ? std::vector<std::string>() : matcher.required_texts_.front();
  matcher.prefilter_ = derive_prefilter(atoms);
  const bool has_weak_needle = std::ranges::count(atoms, size_t{1}, &std::string::size) > 0;
  if (query.regex && (matcher.prefilter_.needles.empty() || has_weak_needle))
    matcher.prefilter_.run = find_class_run(query.text, query.case_sensitive);
  matcher.line_by_line_ = query.regex && std::ranges::any_of(sees_past_a_line, [&](auto part) {
                            return query.text.contains(part);
                          });
  return matcher;
}

std::optional<size_t> Matcher::run_regex(std::string_view text, size_t from, size_t to) const {
  re2::StringPiece match;
  if (!regex_->GetRE2(0).Match(text, from, to, RE2::UNANCHORED, &match, 1)) return std::nullopt;
  return match.data() - text.data();
}

void Matcher::each_match(std::string_view lines, bool non_ascii, const Found& found) const {
  if (lines.empty() || (prefilter_.needs_non_ascii && !non_ascii)) return;
  // No line follows the last newline.
  if (lines.ends_with('\n')) lines.remove_suffix(1);
  std::optional<NeedleCursor> needles;
  const ClassNeedle* run =
      prefilter_.run && (!non_ascii || prefilter_.run->is_always_ascii) ? &prefilter_.run->needle : nullptr;
  if (run == nullptr && prefilter_.applies_to(lines, non_ascii)) needles.emplace(prefilter_.needles, lines);
  const bool regex_leads = run == nullptr && !needles && !line_by_line_;

  for (size_t from = 0; from <= lines.size();) {
    size_t place = from;
    if (run != nullptr) place = run->find(lines, from);
    if (needles) place = needles->next(from);
    if (regex_leads) place = run_regex(lines, from, lines.size()).value_or(std::string_view::npos);
    if (place == std::string_view::npos) return;
    const std::string_view line = line_around(lines, place);
    const size_t line_start = line.data() - lines.data();
    const auto start = regex_leads ? std::optional(place - line_start) : run_regex(line, 0, line.size());
    if (start && !found(line, *start)) return;
    from = line_start + line.size() + 1;
  }
}

std::optional<size_t> Matcher::find_within(std::string_view piece, size_t from, size_t to) const {
  if (prefilter_.applies_to(piece, true) &&
      NeedleCursor(prefilter_.needles, piece).next(0) == std::string_view::npos) {
    return std::nullopt;
  }
  return run_regex(piece, from, to);
}

size_t Matcher::longest_line() const {
  return std::clamp(max_steps_at_once / std::max(regex_->GetRE2(0).ProgramSize(), 1), ChunkReader::usual_size,
                    max_line_at_once);
}

}  // namespace cordon::files
