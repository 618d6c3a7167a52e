#include "workspace/files/ignore_rules.h"

#include "base/encoding.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::files {
namespace {

std::string_view without_unescaped_trailing_spaces(std::string_view line) {
  size_t end = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] == ' ') continue;
    if (line[at] == '\\') ++at;
    end = at + 1;
  }
  return line.substr(0, end);
}

}  // namespace

IgnoreRules::Chain IgnoreRules::parse(std::string_view text, size_t folder_length, Chain weaker) {
  if (announced_encoding(text) == Encoding::utf8_bom)
    text.remove_prefix(byte_order_mark(Encoding::utf8_bom).size());
  auto rules = std::make_shared<IgnoreRules>();
  for (const std::string_view line : split(text, '\n')) rules->add_line(line);
  if (rules->rules_.empty()) return weaker;
  rules->folder_length_ = folder_length;
  rules->weaker_ = std::move(weaker);
  return rules;
}

void IgnoreRules::add_line(std::string_view line) {
  if (line.starts_with('#')) return;
  if (line.ends_with('\r')) line.remove_suffix(1);
  line = without_unescaped_trailing_spaces(line.substr(0, line.find('\0')));

  const bool negated = line.starts_with('!');
  if (negated) line.remove_prefix(1);
  const bool folders_only = line.ends_with('/');
  if (folders_only) line.remove_suffix(1);
  const bool has_slash = line.contains('/');
  if (line.starts_with('/')) line.remove_prefix(1);

  // To Git, a malformed pattern matches nothing.
  auto glob = Glob::compile(line);
  if (line.empty() || !glob) return;
  const auto last_byte = glob->last_byte();
  (last_byte ? by_ending_[bucket_of(*last_byte)] : any_ending_)
      .push_back(static_cast<uint32_t>(rules_.size()));
  rules_.push_back({std::move(*glob), negated, folders_only, has_slash});
}

const IgnoreRules::Rule* IgnoreRules::last_match(std::string_view path, std::string_view name,
                                                 bool is_folder) const {
  const Rule* last = nullptr;
  for (const auto* positions : {&by_ending_[bucket_of(name.back())], &any_ending_}) {
    for (size_t i = positions->size(); i-- > 0;) {
      const Rule& rule = rules_[(*positions)[i]];
      if (last != nullptr && &rule < last) break;
      if ((is_folder || !rule.folders_only) && rule.glob.matches(rule.has_slash ? path : name)) last = &rule;
    }
  }
  return last;
}

bool IgnoreRules::excludes(std::string_view path, bool is_folder) const {
  const std::string_view name = base_name(path);
  for (const IgnoreRules* file = this; file != nullptr; file = file->weaker_.get()) {
    if (const Rule* rule = file->last_match(path.substr(file->folder_length_), name, is_folder))
      return !rule->negated;
  }
  return false;
}

}  // namespace cordon::files
