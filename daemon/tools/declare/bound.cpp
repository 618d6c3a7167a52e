#include "tools/declare/bound.h"

#include <array>

#include <boost/json/serialize.hpp>

#include "base/text.h"

namespace cordon::tools {
namespace {

/// What each byte adds to a JSON string. A byte that continues a character adds nothing.
constexpr std::array<uint8_t, 256> escaped_sizes = [] {
  std::array<uint8_t, 256> sizes{};
  for (size_t byte = 0; byte < sizes.size(); ++byte)
    sizes.at(byte) = byte >= 0xF0                                  ? 12
                     : byte >= 0xC0 || byte < 0x20 || byte == 0x7F ? 6
                     : byte >= 0x80                                ? 0
                                                                   : 1;
  for (const char byte : {'\n', '\t', '\r', '"', '\\'}) sizes.at(byte) = 2;
  return sizes;
}();

size_t escaped_size(std::string_view text) {
  size_t size = 2;
  size_t high = 0;
  for (const char byte : text) {
    size += escaped_sizes[static_cast<unsigned char>(byte)];
    high |= static_cast<unsigned char>(byte);
  }
  return high < 0x80 || is_utf8(text) ? size : escaped_size(to_valid_utf8(text));
}

class SizeWriter final : public FieldWriter {
 public:
  /// Each value is counted with the ", " after it.
  void key(std::string_view name) override { size += name.size() + 4; }
  void text(std::string_view value) override { size += escaped_size(value) + 2; }
  void integer(int64_t value) override { size += fmt::formatted_size("{}", value) + 2; }
  void flag(bool /*value*/) override { size += 7; }
  void other(const boost::json::value& value) override {
    size += escaped_size(boost::json::serialize(value)) + 2;
  }
  void begin_object() override { size += 4; }
  void end_object() override {}
  void begin_list() override { size += 4; }
  void end_list() override {}

  size_t size = 2;
};

size_t fields_size(const Outcome<>& outcome) {
  SizeWriter out;
  fields_of_outcome(outcome)(out);
  return out.size;
}

size_t text_size(const Outcome<>& outcome) {
  constexpr size_t around_a_block = 30;
  size_t size = 2;
  for (const std::string& block : text_of(outcome))
    size += block.empty() ? 0 : escaped_size(block) + around_a_block;
  return size;
}

/// It aims a little lower, so that one round is usually enough.
double share_that_fits(size_t size) {
  return 0.97 * max_result_characters / static_cast<double>(size);
}

void clip_warnings(std::vector<std::string>& warnings) {
  constexpr size_t most = 10;
  constexpr size_t longest = 300;
  if (const size_t count = warnings.size(); count > most) {
    warnings.resize(most);
    warnings.push_back(fmt::format("{} more warnings are not shown.", count - most));
  }
  for (std::string& warning : warnings) {
    if (warning.size() > longest) warning = std::string(utf8_prefix(warning, longest)) + "[...]";
  }
}

void clip_outcome(Outcome<>& outcome, const KeepText& keep) {
  std::optional<NextAction>& next = outcome ? (*outcome)->next_action : outcome.error().next_action;
  // Such as the request for a permission that repeats a long patch. A part of it would be worse than none.
  if (next && escaped_size(next->to_text()) > max_result_characters / 2) {
    const std::string advice = fmt::format(
        "Next, call {} with this call's own arguments, which are too long to repeat here.", next->tool);
    next.reset();
    if (outcome) (*outcome)->warnings.push_back(advice);
    if (!outcome) outcome.error().error.message += " " + advice;
    if (serialized_size(outcome) <= max_result_characters) return;
  }

  const std::string whole = join(text_of(outcome), "\n");
  if (outcome) clip_warnings((*outcome)->warnings);
  Clip& clip = (outcome ? (*outcome)->clip : outcome.error().clip)
                   .emplace(Clip{1000, max_result_characters, whole.size()});
  constexpr size_t room_for_next_action = 300;
  constexpr size_t room = max_result_characters - room_for_next_action;
  while (clip.text_bytes > 0 && text_size(outcome) > room)
    clip.text_bytes = std::min(clip.text_bytes, room) * 9 / 10;
  // Lists go first, down to a few items, and then lists and strings together.
  constexpr size_t few = 8;
  while (clip.string_bytes > 0 && fields_size(outcome) > room) {
    if (clip.items <= few) clip.string_bytes = clip.string_bytes * 3 / 4;
    clip.items = std::max<size_t>(clip.items * 3 / 4, 1);
  }
  // The fields may be all that the model sees, and they need not hold the start of the text.
  if (keep && !next) next = keep(whole);
}

}  // namespace

size_t serialized_size(const Outcome<>& outcome) {
  return std::max(fields_size(outcome), text_size(outcome));
}

bool is_bounded(const Tool& tool, const boost::json::object& arguments) {
  return std::ranges::none_of(tool.parameters, [&](const Parameter& parameter) {
    const boost::json::value* given =
        parameter.rules.is_limit ? arguments.if_contains(parameter.name) : nullptr;
    return given != nullptr && given->as_int64() > parameter.default_value.as_int64();
  });
}

void bound(Outcome<>& outcome, const NextAction& again, const KeepText& keep) {
  for (size_t size = serialized_size(outcome); size > max_result_characters;
       size = serialized_size(outcome)) {
    if (!outcome || !outcome->shrink(share_that_fits(size), again)) return clip_outcome(outcome, keep);
  }
}

}  // namespace cordon::tools
