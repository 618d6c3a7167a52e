#include "ops/formats/yaml.h"

namespace cordon::formats {

std::span<const YamlNode> YamlNode::items() const {
  if (type != YamlType::sequence || !children) return {};
  return *children;
}

std::span<const YamlNode> YamlNode::keys() const {
  if (type != YamlType::map || !children) return {};
  return std::span(*children).first(children->size() / 2);
}

std::span<const YamlNode> YamlNode::values() const {
  if (type != YamlType::map || !children) return {};
  return std::span(*children).last(children->size() / 2);
}

const YamlNode* YamlNode::find(std::string_view key) const {
  const YamlNode* merged = nullptr;
  for (size_t i = 0; i < keys().size(); ++i) {
    const YamlNode& candidate = keys()[i];
    if (candidate.is_scalar() && candidate.text == key) return &values()[i];
    if (candidate.text == "<<" && !candidate.quoted) merged = &values()[i];
  }
  if (merged == nullptr) return nullptr;
  for (const YamlNode& source : merged->items()) {
    if (const YamlNode* value = source.find(key)) return value;
  }
  return merged->find(key);
}

}  // namespace cordon::formats
