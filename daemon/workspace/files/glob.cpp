#include "workspace/files/glob.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace cordon::files {
namespace {

using ByteSet = std::bitset<256>;

struct NamedClass {
  std::string_view name;
  int (*holds)(int);
};

int is_space_to_git(int byte) {
  return byte == '\v' || byte == '\f' ? 0 : ::isspace(byte);
}

const auto named_classes = std::to_array<NamedClass>({
    {"alnum", ::isalnum},
    {"alpha", ::isalpha},
    {"blank", ::isblank},
    {"cntrl", ::iscntrl},
    {"digit", ::isdigit},
    {"graph", ::isgraph},
    {"lower", ::islower},
    {"print", ::isprint},
    {"punct", ::ispunct},
    {"space", is_space_to_git},
    {"upper", ::isupper},
    {"xdigit", ::isxdigit},
});

bool consume(std::string_view& rest, std::string_view start) {
  if (!rest.starts_with(start)) return false;
  rest.remove_prefix(start.size());
  return true;
}

/// The next byte, or the one that a backslash escapes.
Result<unsigned char> take_byte(std::string_view& rest) {
  const bool escaped = consume(rest, "\\");
  if (rest.empty())
    return fail(Code::invalid_argument, "{}", escaped ? "it ends in a backslash" : "a [ is not closed");
  const auto byte = static_cast<unsigned char>(rest.front());
  rest.remove_prefix(1);
  return byte;
}

/// Reads a name such as "[:digit:]", if one comes next.
Result<bool> take_named_class(std::string_view& rest, ByteSet& set) {
  if (!rest.starts_with("[:")) return false;
  const size_t end = rest.find(']');
  if (end == std::string_view::npos) return fail(Code::invalid_argument, "a [ is not closed");
  if (end < 3 || rest[end - 1] != ':') return false;
  const std::string_view name = rest.substr(2, end - 3);
  const auto* named = std::ranges::find(named_classes, name, &NamedClass::name);
  if (named == named_classes.end())
    return fail(Code::invalid_argument, "there is no class [:{}:]", excerpt(name));
  for (int byte = 0; byte < 0x80; ++byte) {
    if (named->holds(byte) != 0) set.set(byte);
  }
  rest.remove_prefix(end + 1);
  return true;
}

/// Reads what follows a "[", up to and with its "]".
Result<ByteSet> take_class(std::string_view& rest) {
  const bool negated = consume(rest, "!") || consume(rest, "^");
  ByteSet set;
  do {
    if (TRY(take_named_class(rest, set))) continue;
    const unsigned low = TRY(take_byte(rest));
    set.set(low);
    if (rest.starts_with("-]") || !consume(rest, "-")) continue;
    const unsigned high = TRY(take_byte(rest));
    for (unsigned byte = low; byte <= high; ++byte) set.set(byte);
  } while (!consume(rest, "]"));
  return negated ? ~set : set;
}

/// The places of the first group's "{", its commas and its "}". As in a shell, braces with no comma are text.
std::vector<size_t> find_brace_group(std::string_view pattern) {
  std::vector<std::vector<size_t>> open;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    if (c == '\\') {
      ++at;
    } else if (std::string_view rest = pattern.substr(at + 1); c == '[' && take_class(rest)) {
      at = pattern.size() - rest.size() - 1;
    } else if (c == '{') {
      open.push_back({at});
    } else if (!open.empty() && (c == ',' || c == '}')) {
      open.back().push_back(at);
      if (c == '}' && open.back().size() > 2) return open.back();
      if (c == '}') open.pop_back();
    }
  }
  return {};
}

}  // namespace

Result<Glob> Glob::compile(std::string_view pattern) {
  Glob glob;
  while (!pattern.empty()) {
    if (const size_t stars = std::min(pattern.find_first_not_of('*'), pattern.size()); stars > 0) {
      pattern.remove_prefix(stars);
      glob.add_stars(stars, pattern);
    } else if (consume(pattern, "?")) {
      glob.tokens_.push_back(any_byte);
    } else if (consume(pattern, "[")) {
      glob.tokens_.push_back(first_class + static_cast<uint32_t>(glob.classes_.size()));
      glob.classes_.push_back(TRY(take_class(pattern)));
    } else {
      glob.tokens_.push_back(TRY(take_byte(pattern)));
    }
  }
  return glob;
}

void Glob::add_stars(size_t count, std::string_view& rest) {
  const bool starts_name = tokens_.empty() || tokens_.back() == '/' || tokens_.back() == any_folders;
  if (count > 1 && starts_name && (rest.empty() || rest.starts_with('/'))) {
    if (tokens_.empty() || tokens_.back() != any_folders) tokens_.push_back(any_folders);
    if (consume(rest, "/")) return;
  }
  tokens_.push_back(any_name_part);
}

bool Glob::accepts(uint32_t token, unsigned char byte) const {
  if (token < any_byte) return token == byte;
  return byte != '/' && (token == any_byte || classes_[token - first_class][byte]);
}

bool Glob::matches(std::string_view path) const {
  struct Place {
    size_t token = 0;
    size_t byte = 0;
  };
  Place at;
  // After a mismatch, only the latest `*` or `**` takes more of the path. Going back further is needless,
  // since the latest can take whatever an earlier one of its kind could.
  std::optional<Place> after_star;
  std::optional<Place> after_folders;
  for (;;) {
    if (at.token == tokens_.size()) {
      if (at.byte == path.size()) return true;
    } else if (const uint32_t token = tokens_[at.token++]; token == any_name_part) {
      after_star = at;
      continue;
    } else if (token == any_folders) {
      after_folders = at;
      continue;
    } else if (at.byte < path.size() && accepts(token, path[at.byte])) {
      ++at.byte;
      if (token == '/') after_star.reset();
      continue;
    }

    if (after_star && after_star->byte < path.size() && path[after_star->byte] != '/') {
      ++after_star->byte;
      at = *after_star;
      continue;
    }
    const size_t slash = after_folders ? path.find('/', after_folders->byte) : std::string_view::npos;
    if (slash == std::string_view::npos) return false;
    after_star.reset();
    after_folders->byte = slash + 1;
    at = *after_folders;
  }
}

std::optional<char> Glob::last_byte() const {
  if (tokens_.empty() || tokens_.back() >= any_byte) return std::nullopt;
  return static_cast<char>(tokens_.back());
}

Result<std::vector<std::string>> expand_braces(std::string_view pattern, size_t limit) {
  std::vector<std::string> done;
  std::vector<std::string> pending{std::string(pattern)};
  while (!pending.empty()) {
    if (done.size() + pending.size() > limit)
      return fail(Code::invalid_argument, "there are too many alternatives");
    std::string next = std::move(pending.back());
    pending.pop_back();
    const std::vector<size_t> marks = find_brace_group(next);
    for (size_t i = 1; i < marks.size(); ++i) {
      pending.push_back(next.substr(0, marks.front()) +
                        next.substr(marks[i - 1] + 1, marks[i] - marks[i - 1] - 1) +
                        next.substr(marks.back() + 1));
    }
    if (marks.empty()) done.push_back(std::move(next));
  }
  return done;
}

}  // namespace cordon::files
