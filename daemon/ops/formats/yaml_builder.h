#pragma once

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ops/formats/yaml.h"

namespace cordon::formats {

/// Stands for a "?" inside a word, at which yaml-cpp would end a scalar in [a?b]. No UTF-8 text has it.
inline constexpr char hidden_question_mark = '\xFF';

/// Thrown through yaml-cpp, which has no other way to be stopped.
struct YamlRefusal {
  Finding finding;
};

/// What the documents of one file have used, with aliases counted as copies.
struct YamlUsage {
  size_t nodes = 0;
  size_t bytes = 0;
};

/// Makes trees from yaml-cpp's events, and refuses the mistakes that yaml-cpp lets through.
class YamlBuilder : public YAML::EventHandler {
 public:
  /// `source` is what yaml-cpp reads: at most one document, whose line 0 is the file's `line_offset`.
  YamlBuilder(std::string_view source, size_t line_offset, YamlUsage& usage, YamlFile& file)
      : source_(source), line_offset_(line_offset), usage_(usage), file_(file) {}

  /// The document, once it is whole.
  const std::optional<YamlNode>& root() const { return root_; }
  size_t line_of(const YAML::Mark& mark) const;

  void OnDocumentStart(const YAML::Mark& mark) override;
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override;
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override;
  void OnSequenceStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override;
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override;
  void OnMapEnd() override { close(); }

 private:
  struct Built {
    YamlNode node;
    YamlUsage size;
    size_t height = 0;
  };
  struct Open {
    Built built;
    YAML::anchor_t anchor = YAML::NullAnchor;
    bool flow = false;
    int start = 0;
    /// Where the last key began.
    int key_start = -1;
    std::vector<YamlNode> keys;
    std::vector<YamlNode> values;
    std::unordered_map<std::string, size_t> key_lines;

    bool awaits_value() const { return keys.size() > values.size(); }
  };

  [[noreturn]] void refuse(const YAML::Mark& mark, std::string code, std::string message) const;
  std::string_view source_at(const YAML::Mark& mark) const;
  void check_indentation(const YAML::Mark& mark) const;
  Built begin(YamlType type, const YAML::Mark& mark, const std::string& tag, size_t bytes);
  void open(YamlType type, const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor, bool flow);
  void close();
  void add(Built built, YAML::anchor_t anchor, int start);
  void note_key(Open& map, const YamlNode& key);

  std::string_view source_;
  size_t line_offset_;
  YamlUsage& usage_;
  YamlFile& file_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, Built> anchors_;
  std::optional<YamlNode> root_;
};

}  // namespace cordon::formats
