#include <algorithm>
#include <set>
#include <string>

#include "base/text.h"
#include "commands/layers/quarantine/config_rules.h"
#include "property.h"
#include "targets.h"
#include "workspace/git_data/config_syntax.h"
#include "workspace/git_data/index.h"

namespace cordon::fuzz {
namespace {

constexpr size_t sha1_size = 20;

void check_config_repair(std::string_view before, std::string_view now) {
  const auto old = git_data::parse_git_config(before);
  // No rule looks at the disk for a Git folder that is not a submodule's.
  const quarantine::ConfigPlace place{"/project", "/project/.git"};
  require(!old || before.contains('\0') || !quarantine::repair_config(before, before, place),
          "an unchanged configuration needs no repair");
  const auto repair = quarantine::repair_config(before, now, place);
  if (repair) require_printable(repair->what);
  const std::string_view left = repair ? repair->text : now;
  if (left == before) return;
  const auto settings = git_data::parse_git_config(left);
  require(settings.has_value(), "git can read what is left", left);
  for (const git_data::GitSetting& setting : *settings) {
    require(quarantine::is_harmless(setting, place) || (old && std::ranges::count(*old, setting) > 0),
            "each setting that is left is harmless or old", setting.key);
  }
  require(before.contains('\0') || !quarantine::repair_config(before, left, place), "one repair is enough",
          left);
}

void check_todo_repair(std::string_view before, std::string_view now) {
  const auto repair = quarantine::repair_todo(before, now);
  const auto old = split(before, '\n');
  for (std::string_view line : split(repair ? repair->text : now, '\n')) {
    if (std::ranges::count(old, line) > 0) continue;
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const std::string_view verb = line.substr(0, line.find_first_of(" \t"));
    require(verb != "exec" && verb != "x", "no new exec line is left", line);
  }
}

void check_index_bytes(std::string_view bytes, std::string_view shared) {
  for (const size_t hash_size : {sha1_size, size_t{32}}) {
    const auto index = git_data::GitIndex::parse(
        bytes, hash_size, [&](const std::string&) -> Result<std::string> { return std::string(shared); });
    const bool astray = git_data::index_may_leave_work_tree(bytes, hash_size) ||
                        git_data::index_may_leave_work_tree(shared, hash_size);
    if (!index) {
      require_printable(index.error().message);
      continue;
    }
    for (const char* folder : {"", "..", ".git", ".GIT", "a/..", "a/.git"})
      require(astray || !index->has_any_below(folder), "the quarantine sees what the reader sees", folder);
    require(index->object_id("a").size() == (index->has("a") ? hash_size : 0), "a path has one object");
  }
}

std::string big_endian(size_t value, size_t size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(value >> 8 * size);
  return bytes;
}

/// As gitformat-index(5) has it. Each object's name repeats the last byte of its path.
std::string index_of(const std::set<std::string_view>& paths, size_t version) {
  std::string bytes = "DIRC" + big_endian(version, 4) + big_endian(paths.size(), 4);
  std::string_view previous;
  for (const std::string_view path : paths) {
    std::string entry =
        std::string(40, '\0') + std::string(sha1_size, path.back()) + big_endian(path.size(), 2);
    if (version == 4) {
      const size_t shared = std::ranges::mismatch(path, previous).in1 - path.begin();
      const size_t dropped = previous.size() - shared;
      if (dropped >= 0x80) entry += static_cast<char>(0x80 | (dropped / 0x80 - 1));
      entry.append(1, static_cast<char>(dropped % 0x80)).append(path.substr(shared)).append(1, '\0');
    } else {
      entry += path;
      entry.append(8 - entry.size() % 8, '\0');
    }
    bytes += entry;
    previous = path;
  }
  return bytes + std::string(sha1_size, '\0');
}

void check_index_of_lines(std::string_view text) {
  std::set<std::string_view> paths;
  bool has_bad_path = false;
  for (const std::string_view path : split(text.substr(0, std::min<size_t>(text.find('\0'), 400)), '\n')) {
    if (path.empty()) continue;
    paths.insert(path);
    const std::string fenced = "/" + to_lower(path) + "/";
    has_bad_path |= path[0] == '/' || fenced.contains("/../") || fenced.contains("/.git/");
  }
  for (const size_t version : {2, 4}) {
    const std::string bytes = index_of(paths, version);
    const git_data::GitIndex index = git_data::GitIndex::parse(bytes, sha1_size, nullptr).value();
    for (const std::string_view path : paths) {
      require_same(index.object_id(path), std::string(sha1_size, path.back()), "a path keeps its object");
      const std::string_view start = path.substr(0, (path.size() + 1) / 2);
      require(index.has(start) == paths.contains(start), "an index has only its own paths", start);
    }
    require(git_data::index_may_leave_work_tree(bytes, sha1_size) == has_bad_path,
            "a well-formed index is refused just when it has a bad path");
  }
}

}  // namespace

/// The fields are a file before and after a command, or an index and its shared part.
void check_git(std::string_view input) {
  const std::string_view first = take_field(input);
  if (first.starts_with("DIRC")) return check_index_bytes(first, input);
  check_config_repair(first, input);
  check_todo_repair(first, input);
  check_index_of_lines(first);
}

}  // namespace cordon::fuzz
