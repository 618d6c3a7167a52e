#include "sandbox/proxy/formats/git.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "policy/options.h"

namespace cordon::proxy {
namespace {

constexpr size_t length_digits = 4;
constexpr std::string_view flush_packet = "0000";

struct Line {
  bool is_flush = false;
  std::string_view text;
};

/// Takes one pkt-line off the front.
Parsed<Line> take_line(std::string_view& bytes) {
  if (bytes.size() < length_digits) return std::nullopt;
  const auto size = parse_integer<uint16_t>(bytes.substr(0, length_digits), 16);
  if (!size || (*size != 0 && *size <= length_digits))
    return std::unexpected("a pkt-line has no valid length");
  if (bytes.size() < *size) return std::nullopt;
  Line line{*size == 0, *size == 0 ? "" : bytes.substr(length_digits, *size - length_digits)};
  bytes.remove_prefix(std::max<size_t>(*size, length_digits));
  if (line.text.ends_with('\n')) line.text.remove_suffix(1);
  return line;
}

std::string as_line(std::string_view text) {
  return fmt::format("{:04x}{}", text.size() + length_digits, text);
}

bool is_object_id(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_null_id(std::string_view id) {
  return id.find_first_not_of('0') == std::string_view::npos;
}

/// It refuses what a server might read as another ref.
bool is_plain_ref(std::string_view ref) {
  return ref.starts_with("refs/") && ref.size() <= 1024 && visible(ref) == ref && !ref.ends_with('/') &&
         !ref.contains("..") && !ref.contains("//") && !ref.contains("/.") &&
         ref.find_first_of("~^:?*[\\") == std::string_view::npos;
}

Parsed<Push> read_push(std::string_view bytes) {
  Push push;
  bool has_options = false;
  for (;;) {
    const auto line = TRY(take_line(bytes));
    if (!line) return std::nullopt;
    if (line->is_flush) break;
    if (line->text.starts_with("shallow ") && is_object_id(line->text.substr(8))) continue;
    const size_t end = std::min(line->text.find('\0'), line->text.size());
    const auto words = split(line->text.substr(0, end), ' ');
    if (words[0] == "push-cert") return std::unexpected("a signed push is not supported");
    if (words.size() != 3 || !is_object_id(words[0]) || !is_object_id(words[1]) || !is_plain_ref(words[2]))
      return std::unexpected("an update of a ref is malformed");
    push.updates.push_back({std::string(words[0]), std::string(words[1]), std::string(words[2])});
    const std::string_view abilities = line->text.substr(end);
    has_options |= abilities.contains("push-options");
    push.wants_report |= abilities.contains("report-status");
    push.has_side_band |= abilities.contains("side-band-64k");
  }
  while (has_options) {
    const auto line = TRY(take_line(bytes));
    if (!line) return std::nullopt;
    if (line->is_flush) break;
    push.options.emplace_back(line->text);
  }
  return push;
}

}  // namespace

Parsed<Push> parse_push(std::string_view bytes) {
  auto push = read_push(bytes.substr(0, max_push_bytes));
  if (push && !*push && bytes.size() >= max_push_bytes) return std::unexpected("the push has too many refs");
  return push;
}

std::vector<policy::RemoteAction> actions_of(const Push& push, const std::string& remote,
                                             const std::optional<std::string>& default_branch) {
  using Kind = policy::RemoteAction::Kind;
  std::vector<policy::RemoteAction> actions;
  for (const Push::Update& update : push.updates) {
    const bool is_branch = update.ref.starts_with(policy::branch_prefix);
    const bool moves_tag = update.ref.starts_with("refs/tags/") && !is_null_id(update.old_id);
    // A server's filesystem may ignore case.
    const bool is_default =
        is_branch && (!default_branch || equals_ignoring_case(update.ref, *default_branch));
    actions.push_back({.kind = is_null_id(update.new_id) ? Kind::remove
                               : moves_tag               ? Kind::force
                                                         : Kind::push,
                       .place = remote,
                       .item = update.ref,
                       .change = (is_null_id(update.old_id) ? "" : update.old_id) + ".." + update.new_id,
                       .is_default_branch = is_default});
  }
  // One can have the server merge the branch.
  for (const std::string& option : push.options)
    actions.push_back({.kind = Kind::push_option, .place = remote, .item = option});
  return actions;
}

std::string push_rejection(const Push& push, std::string_view message) {
  constexpr size_t piece_bytes = 32'000;
  std::string report = as_line("unpack ok\n");
  for (const Push::Update& update : push.updates)
    report += as_line(fmt::format("ng {} refused by Cordon\n", update.ref));
  report += flush_packet;
  if (!push.wants_report) report.clear();
  if (!push.has_side_band) return report;
  std::string bands = as_line(fmt::format("\2{}\n", message.substr(0, piece_bytes)));
  for (size_t at = 0; at < report.size(); at += piece_bytes)
    bands += as_line("\1" + report.substr(at, piece_bytes));
  return bands.append(flush_packet);
}

Parsed<std::string> parse_default_branch(std::string_view bytes) {
  constexpr std::string_view mark = "symref=HEAD:";
  for (bool is_after_preamble = false;;) {
    const auto line = TRY(take_line(bytes));
    if (!line) return std::nullopt;
    if (line->is_flush && std::exchange(is_after_preamble, false)) continue;
    is_after_preamble = line->text.starts_with("# service=");
    if (is_after_preamble) continue;
    const size_t abilities = std::min(line->text.find('\0'), line->text.size());
    for (const std::string_view word :
         split(line->text.substr(std::min(abilities + 1, line->text.size())), ' ')) {
      if (word.starts_with(mark)) return std::string(word.substr(mark.size()));
    }
    return std::unexpected("the remote names no default branch");
  }
}

bool is_git_object(std::string_view bytes) {
  const size_t end = bytes.find("\n\n");
  if (end == std::string_view::npos || bytes.contains('\0')) return false;
  const auto lines = split(bytes.substr(0, end), '\n');
  size_t at = 0;
  const auto take = [&](std::string_view name, bool is_id = false) {
    const bool fits = at < lines.size() && lines[at].starts_with(name) &&
                      (!is_id || is_object_id(lines[at].substr(name.size())));
    at += fits ? 1 : 0;
    return fits;
  };
  if (take("object ", true)) return take("type ") && take("tag ") && take("tagger ");
  if (!take("tree ", true)) return false;
  while (take("parent ", true)) {
  }
  return take("author ") && take("committer ");
}

}  // namespace cordon::proxy
