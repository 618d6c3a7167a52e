#include <algorithm>
#include <string>

#include "base/text.h"
#include "ops/formats/markdown.h"
#include "ops/formats/text.h"
#include "property.h"
#include "saved_forms.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

void check_destination(std::string_view bytes) {
  std::string encoded;
  for (const char c : bytes) encoded += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  const auto target = formats::local_target(encoded + "?q#" + encoded);
  require(target && target->path == bytes && target->fragment == bytes, "percent-encoding reads back");
}

void check_code_block(std::string_view text) {
  const std::string fence(std::ranges::count(text, '`') + 3, '`');
  const formats::MarkdownFile file =
      formats::parse_markdown(fence + "\n" + std::string(text) + "\n" + fence + "\n[a](after)\n");
  const formats::Link after{.line = static_cast<size_t>(std::ranges::count(text, '\n')) + 4,
                            .destination = "after"};
  require(file.links == std::vector{after} && file.anchors.empty(), "code has no link and no anchor");
}

}  // namespace

void check_markdown(std::string_view input) {
  check_destination(input.substr(0, 64));
  const formats::MarkdownFile file = formats::parse_markdown(input);
  if (file.fault) {
    require(file.links.empty() && file.anchors.empty(), "a refused file gives nothing");
    return require_printable(file.fault->message);
  }
  const std::string text = formats::plain_text(input).value();
  const size_t lines = std::ranges::count(text, '\n') + 1;
  for (const formats::Link& link : file.links) {
    require(link.line >= 1 && link.line <= lines, "a link's line exists", link.destination);
    if (const auto target = formats::local_target(link.destination)) {
      require(target->path.size() + target->fragment.size() <= link.destination.size(),
              "decoding makes nothing longer", link.destination);
    }
  }
  require(std::ranges::is_sorted(file.links, {}, &formats::Link::line), "links come in order");
  require(std::ranges::is_sorted(file.anchors), "anchors are sorted");
  for (const std::string& anchor : file.anchors) require(is_utf8(anchor), "an anchor is UTF-8", anchor);
  for (const std::string& form : saved_forms(text)) {
    const formats::MarkdownFile same = formats::parse_markdown(form);
    require(same.links == file.links && same.anchors == file.anchors, "the way it was saved changes nothing");
  }
  check_code_block(text);
}

}  // namespace cordon::fuzz
