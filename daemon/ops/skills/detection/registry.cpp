#include "ops/skills/detection/registry.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "ops/formats/yaml.h"

namespace cordon::detection {
namespace {

using formats::YamlNode;
using formats::YamlType;
using Kind = Condition::Kind;

/// Counts conditions and their texts together, since aliases can make a small file hold very many.
constexpr size_t max_registry_items = 20'000;
constexpr size_t max_registry_text_bytes = 1024;
constexpr size_t max_registry_warnings = 10;

/// The member of Condition that a field's texts are stored in.
enum class Member { globs, extensions, values };

struct Field {
  /// Empty where the condition's value is the field itself.
  std::string_view key;
  Member member;
};

struct ConditionSyntax {
  std::string_view name;
  Kind kind;
  Field first;
  std::optional<Field> second;
};

constexpr auto condition_syntaxes = std::to_array<ConditionSyntax>({
    {"fileExtension", Kind::file, {"", Member::extensions}},
    {"fileGlob", Kind::file, {"", Member::globs}},
    {"fileMatch", Kind::file, {"glob", Member::globs}, Field{"extensions", Member::extensions}},
    {"manifestFile", Kind::manifest, {"", Member::globs}},
    {"owningDependency", Kind::dependency, {"", Member::values}},
    {"contentPattern", Kind::content, {"glob", Member::globs}, Field{"contains", Member::values}},
    {"owningContentPattern",
     Kind::owning_content,
     {"glob", Member::globs},
     Field{"contains", Member::values}},
    {"sourceImport",
     Kind::source_import,
     {"module", Member::values},
     Field{"extensions", Member::extensions}},
});

constexpr auto rule_keys = std::to_array<std::string_view>(
    {"skill", "activation", "companions", "priority", "selection", "exclusiveGroup", "requiredWhenDetected"});

std::unexpected<Error> refuse_at(size_t line, std::string_view why) {
  return fail(Code::invalid_argument, "line {}: {}", std::max<size_t>(line, 1), why);
}

class RegistryReader {
 public:
  /// The documents of a file make one registry.
  Result<Registry> read(std::span<const YamlNode> documents) {
    for (const YamlNode& document : documents) {
      if (document.type != YamlType::null) TRY(read_document(document));
    }
    if (registry_.rules.empty()) return refuse_at(1, "The file needs `skills`, a list of entries.");
    return std::move(registry_);
  }

 private:
  Result<> read_document(const YamlNode& top) {
    const YamlNode* entries = top.find("skills");
    if (entries == nullptr || entries->type != YamlType::sequence)
      return refuse_at(top.line, "The file needs `skills`, a list of entries.");
    for (const YamlNode& entry : entries->items()) {
      Rule rule = TRY(read_rule(entry));
      if (!skills_.insert(rule.skill).second) {
        return refuse_at(entry.line, fmt::format("\"{}\" has an entry already. Join the two with anyOf.",
                                                 excerpt(rule.skill)));
      }
      registry_.rules.push_back(std::move(rule));
    }
    return {};
  }

  Result<> count_item(const YamlNode& node) {
    if (++items_ <= max_registry_items) return {};
    return refuse_at(node.line,
                     fmt::format("There are more than {} conditions and texts.", max_registry_items));
  }

  Result<std::string> read_text(const YamlNode& node, std::string_view key) {
    TRY(count_item(node));
    if (node.is_scalar() && !node.text.empty() && node.text.size() <= max_registry_text_bytes)
      return node.text;
    return refuse_at(node.line,
                     fmt::format("`{}` needs text of 1 to {} bytes.", key, max_registry_text_bytes));
  }

  /// One text, or a list of them.
  Result<std::vector<std::string>> read_texts(const YamlNode& node, std::string_view key) {
    std::vector<std::string> texts;
    for (const YamlNode& item : node.items()) texts.push_back(TRY(read_text(item, key)));
    if (texts.empty()) texts.push_back(TRY(read_text(node, key)));
    return texts;
  }

  Result<> read_field(const YamlNode& value, const ConditionSyntax& syntax, const Field& field,
                      Condition& condition) {
    const YamlNode* node = field.key.empty() ? &value : value.find(field.key);
    if (node == nullptr)
      return refuse_at(value.line, fmt::format("`{}` needs `{}`.", syntax.name, field.key));
    std::vector<std::string> texts = TRY(read_texts(*node, field.key.empty() ? syntax.name : field.key));
    if (field.member == Member::values) {
      condition.values = std::move(texts);
    } else if (field.member == Member::extensions) {
      for (const std::string& text : texts)
        condition.extensions.push_back((text.starts_with('.') ? "" : ".") + to_lower(text));
    } else {
      auto glob = files::PathFilter::compile({.include = std::move(texts)}, ".");
      if (!glob) return refuse_at(node->line, glob.error().message);
      condition.glob = std::move(*glob);
    }
    return {};
  }

  Result<Condition> read_condition(const YamlNode& key, const YamlNode& value) {
    TRY(count_item(key));
    if (key.text == "allOf" || key.text == "anyOf") {
      Condition group{.kind = key.text == "allOf" ? Kind::all_of : Kind::any_of};
      for (const YamlNode& item : value.items()) group.parts.push_back(TRY(read_activation(item)));
      if (!group.parts.empty()) return group;
      return refuse_at(key.line, fmt::format("`{}` needs a list of conditions.", key.text));
    }
    const auto* syntax = std::ranges::find(condition_syntaxes, key.text, &ConditionSyntax::name);
    if (syntax == condition_syntaxes.end()) {
      std::string known = "allOf, anyOf";
      for (const ConditionSyntax& each : condition_syntaxes) known.append(", ").append(each.name);
      return refuse_at(
          key.line, fmt::format("There is no condition `{}`. There are {}.", excerpt(key.text, 80), known));
    }
    Condition condition{.kind = syntax->kind};
    TRY(read_field(value, *syntax, syntax->first, condition));
    if (const std::optional<Field> second = syntax->second)
      TRY(read_field(value, *syntax, *second, condition));
    return condition;
  }

  /// Every condition of the map must hold.
  Result<Condition> read_activation(const YamlNode& node) {
    if (node.keys().empty())
      return refuse_at(node.line, "A condition is a map, such as \"fileExtension: .py\".");
    Condition all;
    for (size_t i = 0; i < node.keys().size(); ++i)
      all.parts.push_back(TRY(read_condition(node.keys()[i], node.values()[i])));
    return all;
  }

  Result<std::string> read_exclusive_group(const YamlNode& entry) {
    const YamlNode* selection = entry.find("selection");
    const YamlNode* group = entry.find("exclusiveGroup");
    if (selection != nullptr && selection->text == "additive") return "";
    if (selection != nullptr && selection->text != "exclusive")
      return refuse_at(selection->line, "`selection` must be additive or exclusive.");
    if (group != nullptr) return read_text(*group, "exclusiveGroup");
    if (selection != nullptr) return refuse_at(selection->line, "An exclusive skill needs `exclusiveGroup`.");
    return "";
  }

  Result<Rule> read_rule(const YamlNode& entry) {
    const YamlNode* skill = entry.find("skill");
    const YamlNode* activation = entry.find("activation");
    if (skill == nullptr || activation == nullptr)
      return refuse_at(entry.line, "An entry needs `skill` and `activation`.");
    Rule rule;
    rule.skill = TRY(read_text(*skill, "skill"));
    rule.activation = TRY(read_activation(*activation));
    rule.exclusive_group = TRY(read_exclusive_group(entry));
    if (const YamlNode* companions = entry.find("companions");
        companions != nullptr && (companions->type != YamlType::sequence || !companions->items().empty())) {
      rule.companions = TRY(read_texts(*companions, "companions"));
    }
    if (const YamlNode* priority = entry.find("priority")) {
      const auto number = parse_integer<int64_t>(priority->text);
      if (!number) return refuse_at(priority->line, "`priority` must be a whole number.");
      rule.priority = *number;
    }
    if (const YamlNode* required = entry.find("requiredWhenDetected")) {
      if (required->type != YamlType::boolean)
        return refuse_at(required->line, "`requiredWhenDetected` must be true or false.");
      rule.required = equals_ignoring_case(required->text, "true");
    }
    warn_of_other_keys(entry);
    return rule;
  }

  void warn_of_other_keys(const YamlNode& entry) {
    for (const YamlNode& key : entry.keys()) {
      if (registry_.warnings.size() == max_registry_warnings) return;
      if (key.text == "<<" || std::ranges::count(rule_keys, key.text) > 0) continue;
      registry_.warnings.push_back(
          fmt::format("Line {} of the detection registry: the field `{}` has no effect.", key.line,
                      excerpt(key.text, 80)));
    }
  }

  Registry registry_;
  std::set<std::string> skills_;
  size_t items_ = 0;
};

}  // namespace

Result<Registry> parse_registry(std::string_view bytes) {
  const formats::YamlFile file = formats::parse_yaml(bytes);
  if (!file.findings.empty()) return refuse_at(file.findings.front().line, file.findings.front().message);
  return RegistryReader().read(file.documents);
}

}  // namespace cordon::detection
