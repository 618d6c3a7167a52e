// Builds YAML documents from a parser's events. It gives scalars their types, resolves aliases, finds
// duplicate keys and enforces the limits in yaml.h. Nothing here depends on which parser is used.

#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ops/formats/yaml.h"

namespace cordon::formats {

/// Thrown to abandon a document, since a parser that calls back has no other way to be stopped.
struct YamlRefusal {
  Finding finding;
};

/// How much a value or a file holds, with every alias counted as a copy.
struct YamlSize {
  size_t nodes = 0;
  size_t bytes = 0;

  void add(YamlSize more) {
    nodes += more.nodes;
    bytes += more.bytes;
  }
};

/// Builds one document. A call that would pass a limit throws YamlRefusal.
class YamlTreeBuilder {
 public:
  /// The parser's number for an anchor, or 0 for a value without one.
  using Anchor = size_t;

  /// The limits hold for a whole file, so its documents share `file_size`. Duplicate keys go to `report`.
  YamlTreeBuilder(YamlSize& file_size, const FindingSink& report) : file_size_(file_size), report_(report) {}

  /// A scalar that comes as a string gets the type that its tag or its text calls for.
  void add_scalar(YamlNode scalar, Anchor anchor);
  void add_alias(size_t line, Anchor anchor);
  /// Starts a sequence or a map, which takes every value that is added until the matching close().
  void open(YamlNode collection, Anchor anchor);
  void close();

  /// The key whose value comes next, or null if the next value is not a map's.
  const YamlNode* pending_key() const;
  /// The document, once it is whole.
  const std::optional<YamlNode>& root() const { return root_; }

 private:
  struct Subtree {
    YamlNode node;
    YamlSize size;
    size_t height = 0;
  };
  struct OpenCollection {
    Subtree tree;
    Anchor anchor = 0;
    std::vector<YamlNode> keys;
    std::vector<YamlNode> values;
    /// The line on which each key first appeared.
    std::unordered_map<std::string, size_t> key_lines;
  };

  Subtree count(YamlNode&& node);
  void attach(Subtree&& tree, Anchor anchor);
  void check_for_duplicate(OpenCollection& map, const YamlNode& key);

  YamlSize& file_size_;
  const FindingSink& report_;
  std::vector<OpenCollection> open_;
  std::map<Anchor, Subtree> anchors_;
  std::optional<YamlNode> root_;
};

}  // namespace cordon::formats
