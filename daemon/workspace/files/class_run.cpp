#include "workspace/files/class_run.h"

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include <re2/re2.h>

#include "base/text.h"
#include "base/unicode.h"

namespace cordon::files {
namespace {

/// One character of a regex, with its repeat count.
struct Term {
  /// Such as `a`, `\d` or `[^x]`. Empty for a group or an anchor.
  std::string_view text;
  size_t least = 1;
  bool may_have_more = false;
};

constexpr size_t unusual = std::string_view::npos;

size_t regex_class_length(std::string_view rest) {
  size_t at = rest.starts_with("[^") ? 2 : 1;
  for (const size_t first = at; at < rest.size(); ++at) {
    if (rest[at] == ']' && at > first) return at + 1;
    if (rest[at] == '\\') {
      ++at;
    } else if (rest.substr(at).starts_with("[:")) {
      const size_t end = rest.find(":]", at + 2);
      if (end == unusual || rest[at - 1] == '-') return unusual;
      at = end + 1;
    }
  }
  return unusual;
}

size_t regex_escape_length(std::string_view rest) {
  if (rest.size() < 2 || std::string_view("Q0123456789").contains(rest[1])) return unusual;
  if (!std::string_view("pPx").contains(rest[1])) return 2;
  if (rest.substr(2).starts_with('{')) return rest.find('}') + 1;
  return rest[1] == 'x' ? 4 : 3;
}

/// Takes a repeat count off the front, if there is one. False for braces that may be plain text.
bool take_repeat(std::string_view& rest, Term& term) {
  if (rest.empty() || !std::string_view("*+?{").contains(rest[0])) return true;
  size_t length = 1;
  term.least = rest[0] == '+' ? 1 : 0;
  term.may_have_more = true;
  if (rest[0] == '{') {
    static const RE2 counts(R"(\{(0|[1-9]\d{0,3})(,(?:0|[1-9]\d{0,3})?)?\})");
    re2::StringPiece after(rest.data(), rest.size());
    std::string upper;
    if (!RE2::Consume(&after, counts, &term.least, &upper)) return false;
    term.may_have_more = !upper.empty();
    length = rest.size() - after.size();
  }
  rest.remove_prefix(length + (rest.substr(length).starts_with('?') ? 1 : 0));
  return true;
}

/// The terms outside any group. None where the regex has alternatives there, or sets flags.
std::vector<Term> outer_terms(std::string_view rest) {
  std::vector<Term> terms;
  for (int depth = 0; !rest.empty();) {
    const char first = rest[0];
    size_t length = first == '[' ? regex_class_length(rest) : first == '\\' ? regex_escape_length(rest) : 1;
    if (rest.starts_with("(?")) {
      length = rest.find_first_not_of("imsU-", 2);
      if (length != unusual && rest[length] == ')') return {};
    }
    if (length == 0 || length > rest.size() || (first == '|' && depth == 0)) return {};
    Term term{.text = rest.substr(0, length)};
    rest.remove_prefix(length);
    depth += first == '(' ? 1 : first == ')' ? -1 : 0;
    if (depth > 0) continue;
    const bool is_anchor = first == '\\' && std::string_view("bBAzC").contains(term.text[1]);
    if (is_anchor || std::string_view(")^$").contains(first)) term.text = {};
    if (std::string_view("*+?{").contains(first) || !take_repeat(rest, term)) return {};
    terms.push_back(term);
  }
  return terms;
}

struct TermClass {
  ByteClass members;
  bool is_always_ascii = false;
};

/// RE2 itself says what a term matches.
TermClass class_of(std::string_view term, bool case_sensitive) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_case_sensitive(case_sensitive);
  const RE2 regex(term, options);
  TermClass found;
  for (size_t byte = 0; byte < 0x80; ++byte)
    found.members[byte] = !regex.ok() || RE2::FullMatch(std::string(1, static_cast<char>(byte)), regex);
  std::string least;
  std::string most;
  found.is_always_ascii = regex.PossibleMatchRange(&least, &most, 8) && !most.empty() && is_ascii(most);
  return found;
}

}  // namespace

std::optional<ClassRun> find_class_run(std::string_view regex, bool case_sensitive) {
  constexpr size_t max_regex_bytes = 256;
  constexpr size_t max_run_length = 64;
  if (regex.size() > max_regex_bytes || !is_ascii(regex)) return std::nullopt;

  std::map<std::string_view, TermClass> classes;
  std::optional<ClassRun> best;
  // A run that is found at more places than this saves the regex too little.
  double best_share = 0.001;
  std::vector<const TermClass*> run;
  const auto end_run = [&] {
    std::vector<ByteClass> members;
    double share = 1;
    bool is_always_ascii = true;
    for (const TermClass* each : std::span(run).first(std::min(run.size(), max_run_length))) {
      members.push_back(each->members);
      share *= usual_share(each->members);
      is_always_ascii &= each->is_always_ascii;
    }
    run.clear();
    if (share >= best_share) return;
    best_share = share;
    best = ClassRun{ClassNeedle(std::move(members)), is_always_ascii};
  };
  for (const Term& term : outer_terms(regex)) {
    if (term.text.empty()) {
      end_run();
      continue;
    }
    const auto [known, is_new] = classes.try_emplace(term.text);
    if (is_new) known->second = class_of(term.text, case_sensitive);
    run.insert(run.end(), term.least, &known->second);
    if (!term.may_have_more) continue;
    // The first repeats end one run, and the last ones start the next.
    end_run();
    run.assign(term.least, &known->second);
  }
  end_run();
  return best;
}

}  // namespace cordon::files
