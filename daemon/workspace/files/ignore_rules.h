#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "workspace/files/glob.h"

namespace cordon::files {

/// The rules of one ignore file, chained to those that it overrides. Immutable, so threads share it.
class IgnoreRules {
 public:
  using Chain = std::shared_ptr<const IgnoreRules>;

  /// Reads `text` as gitignore(5) describes. `folder_length` is the length of the path of the file's folder
  /// in its repository, with the final slash. Gives `weaker` itself where the text has no rule.
  static Chain parse(std::string_view text, size_t folder_length, Chain weaker);

  /// Whether the strongest rule that matches `path` excludes it. The path is relative to the repository and
  /// lies below the folder of each file in the chain. Its parents are not looked at.
  bool excludes(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    Glob glob;
    bool negated = false;
    bool folders_only = false;
    bool has_slash = false;
  };

  static constexpr size_t bucket_count = 32;
  static size_t bucket_of(char last_byte) { return static_cast<unsigned char>(last_byte) % bucket_count; }

  void add_line(std::string_view line);
  const Rule* last_match(std::string_view path, std::string_view name, bool is_folder) const;

  std::vector<Rule> rules_;
  /// Positions in `rules_`, by the byte that a match must end with, so that a path meets only a few rules.
  std::array<std::vector<uint32_t>, bucket_count> by_ending_;
  std::vector<uint32_t> any_ending_;
  size_t folder_length_ = 0;
  Chain weaker_;
};

}  // namespace cordon::files
