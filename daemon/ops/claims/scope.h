// What a claim holds, how a client's paths are resolved into that, and when two scopes overlap.

#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "workspace/root/workspace.h"

namespace cordon::claims {

inline constexpr size_t max_scope_entries = 2000;

using Names = std::set<std::string, std::less<>>;

/// What a claim holds. Paths start at the top of a work tree, and the tree "." is every file.
struct Scope {
  Names files;
  Names trees;
  Names resources;
  Names work_items;

  size_t size() const { return files.size() + trees.size() + resources.size() + work_items.size(); }
  bool has_paths() const { return !files.empty() || !trees.empty(); }
  /// Whether it has `path`, a folder above it, or something below it.
  bool meets(std::string_view path) const;
  void add(const Scope& more);
};

struct ScopePart {
  /// Its field name in results and in the journal.
  std::string_view key;
  /// The word before each name in a message.
  std::string_view label;
  Names Scope::* names;
};

inline constexpr auto scope_parts = std::to_array<ScopePart>({
    {"files", "file", &Scope::files},
    {"trees", "tree", &Scope::trees},
    {"resources", "resource", &Scope::resources},
    {"work_item_ids", "work item", &Scope::work_items},
});

/// What both scopes hold. Where one's path lies inside the other's, the result has the inner path.
Scope overlap(const Scope& one, const Scope& other);

/// Such as "file a.c, tree docs and 3 more". Safe for a terminal.
std::string scope_text(const Scope& scope, size_t most);

/// A scope as a client spells it.
struct WantedScope {
  std::vector<std::string> files;
  std::vector<std::string> trees;
  std::vector<std::string> resources;
  bool all_files = false;
  std::string work_item_id;
  /// The absolute path of the checkout that the paths start from. Empty for the workspace.
  std::string checkout;
};

/// Gives each path its one spelling. The files need not exist.
Result<Scope> resolve_scope(const workspace::Workspace& workspace, const WantedScope& wanted);

/// Refuses a name that is blank, longer than `limit`, or has a control character. `what` starts the message.
Result<> check_name(std::string_view what, std::string_view name, size_t limit = 200);

}  // namespace cordon::claims
