#include "ops/skills/detection/manifests.h"

#include <algorithm>
#include <array>

#include <boost/json/parse.hpp>
#include <fmt/core.h>
#include <re2/re2.h>
#include <toml++/toml.h>

#include "base/text.h"
#include "ops/formats/json_comments.h"

namespace cordon::detection {
namespace {

/// toml++ recurses once for each part of a dotted key, with no limit.
constexpr ptrdiff_t max_toml_dots = 10'000;

/// The name in a Python requirement, such as "Django[argon2]>=4".
void add_requirement(std::string_view requirement, size_t line, Manifest& manifest) {
  static const RE2 named(R"(\s*([A-Za-z0-9][\w.-]*)\s*(?:[\[(<>=!~;@].*)?)");
  std::string name;
  if (RE2::FullMatch(requirement, named, &name)) manifest.dependencies.push_back({std::move(name), line});
}

Manifest read_json_manifest(std::string_view text) {
  boost::json::error_code error;
  const boost::json::value top =
      boost::json::parse(formats::with_comments_blanked(text), error, {}, {.allow_trailing_commas = true});
  if (error || !top.is_object()) return {.fault = "it is not a JSON object"};
  // A subfolder's package.json may only tell Node and bundlers how to load its files.
  const auto is_about_loading = [](const auto& member) {
    return std::ranges::count(split("type main module browser types typings sideEffects", ' '),
                              std::string_view(member.key())) > 0;
  };
  Manifest manifest{.marks_project =
                        top.get_object().empty() || !std::ranges::all_of(top.get_object(), is_about_loading)};
  for (const char* key : {"dependencies", "devDependencies", "peerDependencies", "optionalDependencies",
                          "require", "require-dev"}) {
    const boost::json::value* listed = top.get_object().if_contains(key);
    if (listed != nullptr && listed->is_object()) {
      for (const auto& member : listed->get_object()) manifest.dependencies.push_back({member.key()});
    } else if (listed != nullptr && listed->is_array()) {
      for (const boost::json::value& item : listed->get_array()) {
        const boost::json::value* name = item.is_object() ? item.get_object().if_contains("name") : &item;
        if (name != nullptr && name->is_string())
          manifest.dependencies.push_back({std::string(name->get_string())});
      }
    }
  }
  return manifest;
}

/// `path` has dots between its keys, and "*" for any key. It leads to a list of requirements, or to a table
/// with a key for each dependency.
void add_toml_dependencies(const toml::node& node, std::span<const std::string_view> path,
                           Manifest& manifest) {
  if (const toml::array* list = node.as_array(); list != nullptr && path.empty()) {
    for (const toml::node& item : *list)
      add_requirement(item.value_or(""), item.source().begin.line, manifest);
  }
  const toml::table* table = node.as_table();
  if (table == nullptr) return;
  for (const auto& [key, value] : *table) {
    if (path.empty()) {
      // Cargo lets the key be a local name for the package.
      const std::string name = toml::node_view(value)["package"].value_or(std::string(key.str()));
      manifest.dependencies.push_back({name, key.source().begin.line});
    } else if (path.front() == "*" || path.front() == key.str()) {
      add_toml_dependencies(value, path.subspan(1), manifest);
    }
  }
}

Manifest read_toml_manifest(std::string_view text) {
  if (std::ranges::count(text, '.') > max_toml_dots) return {.fault = "it has too many dotted keys"};
  Manifest manifest;
  try {
    const toml::table top = toml::parse(text);
    for (const char* path :
         {"dependencies", "dev-dependencies", "build-dependencies", "workspace.dependencies",
          "target.*.dependencies", "target.*.dev-dependencies", "project.dependencies",
          "project.optional-dependencies.*", "dependency-groups.*", "tool.uv.dev-dependencies",
          "tool.poetry.dependencies", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies",
          "packages", "dev-packages"}) {
      add_toml_dependencies(top, split(path, '.'), manifest);
    }
  } catch (const toml::parse_error& error) {
    manifest.fault = fmt::format("line {} is not valid TOML", error.source().begin.line);
  }
  return manifest;
}

Manifest read_requirements(std::string_view text) {
  Manifest manifest;
  size_t line = 0;
  for (const std::string_view entry : split(text, '\n'))
    add_requirement(entry.substr(0, entry.find_first_of("#\\")), ++line, manifest);
  return manifest;
}

/// A folder called "requirements" may as well hold prose, which pins no version.
Manifest read_requirements_in_folder(std::string_view text) {
  static const RE2 pinned(R"((?m)^[\w.\[\],-]+ *[=~>]= *\d)");
  Manifest manifest = read_requirements(text);
  manifest.marks_project = RE2::PartialMatch(text, pinned);
  return manifest;
}

Manifest read_setup_py(std::string_view text) {
  static const RE2 list(R"((?:install_requires|tests_require)\s*=\s*\[((?:"[^"\n]*"|'[^'\n]*'|[^\]"'])*))");
  static const RE2 name(R"("([\w.-]+)[^"]*"|'([\w.-]+)[^']*')");
  const std::string code = without_comments(text, Comments::hash);
  return {.marks_project = code.contains("setup("), .dependencies = find_within(code, list, name)};
}

Manifest read_setup_cfg(std::string_view text) {
  static const RE2 list(R"((?m)^install_requires[ \t]*=(.*(?:\n[ \t].*)*))");
  static const RE2 name(R"((?m)^[ \t]*([\w.-]+))");
  return {.marks_project = text.contains("[metadata]") || text.contains("[options]"),
          .dependencies = find_within(text, list, name)};
}

Manifest read_go_mod(std::string_view text) {
  static const RE2 list(R"((?m)^require[ \t]*(\([^)]*\)|.*))");
  static const RE2 direct(R"((?m)^.*//[ \t]*indirect|^[ \t(]*([\w.~-][\w.~/-]*)[ \t]+v)");
  return {.dependencies = find_within(text, list, direct)};
}

Manifest read_pom(std::string_view text) {
  // dependencyManagement only fixes versions, and exclusions name what is not used.
  static const RE2 element(
      R"((?s)<dependencyManagement>.*?</dependencyManagement>|<exclusions>.*?</exclusions>|)"
      R"(<(?:dependency|parent|plugin)>((?:\s*<\w+>[^<]*</\w+>)+))");
  static const RE2 group(R"(<groupId>\s*([^<\s]+))");
  static const RE2 artifact(R"(<artifactId>\s*([^<\s]+))");
  Manifest manifest;
  for (const Mention& part : find_mentions(without_comments(text, Comments::xml), element)) {
    std::string group_id;
    std::string artifact_id;
    RE2::PartialMatch(part.name, group, &group_id);
    if (RE2::PartialMatch(part.name, artifact, &artifact_id))
      manifest.dependencies.push_back({fmt::format("{}:{}", group_id, artifact_id), part.line});
  }
  return manifest;
}

Manifest read_gradle(std::string_view text) {
  static const RE2 named(R"(["']([\w.-]+:[\w.-]+)[:"']|\bid[ \t(]*["']([\w.-]+)["'])");
  return {.dependencies = find_mentions(without_comments(text, Comments::slashes), named)};
}

Manifest read_cmake(std::string_view text) {
  static const RE2 project(R"((?im)^[ \t]*project[ \t]*\()");
  static const RE2 package(R"((?i)\b(?:find_package|FetchContent_Declare)\s*\(\s*([\w.+-]+))");
  const std::string code = without_comments(text, Comments::hash);
  return {.marks_project = RE2::PartialMatch(code, project), .dependencies = find_mentions(code, package)};
}

Manifest read_conanfile(std::string_view text) {
  static const RE2 reference(R"((?m)^[ \t]*([\w.+-]+)/)");
  return {.dependencies = find_mentions(text, reference)};
}

Manifest read_gemfile(std::string_view text) {
  static const RE2 gem(R"((?m)^[ \t]*gem[ \t(]+["']([\w.-]+))");
  return {.dependencies = find_mentions(text, gem)};
}

struct ManifestKind {
  /// With at most one "*".
  std::string_view name;
  Manifest (*read)(std::string_view text);
};

constexpr auto manifest_kinds = std::to_array<ManifestKind>({
    {"package.json", read_json_manifest},
    {"composer.json", read_json_manifest},
    {"vcpkg.json", read_json_manifest},
    {"Cargo.toml", read_toml_manifest},
    {"pyproject.toml", read_toml_manifest},
    {"Pipfile", read_toml_manifest},
    {"requirements/*.txt", read_requirements_in_folder},
    {"requirements*.txt", read_requirements},
    {"*-requirements.txt", read_requirements},
    {"setup.py", read_setup_py},
    {"setup.cfg", read_setup_cfg},
    {"go.mod", read_go_mod},
    {"pom.xml", read_pom},
    {"build.gradle", read_gradle},
    {"build.gradle.kts", read_gradle},
    {"CMakeLists.txt", read_cmake},
    {"conanfile.txt", read_conanfile},
    {"Gemfile", read_gemfile},
});

const ManifestKind* kind_of_manifest(std::string_view name) {
  for (const ManifestKind& kind : manifest_kinds) {
    const size_t star = kind.name.find('*');
    if (star == std::string_view::npos
            ? name == kind.name
            : name.starts_with(kind.name.substr(0, star)) && name.ends_with(kind.name.substr(star + 1))) {
      return &kind;
    }
  }
  return nullptr;
}

std::string comparable(std::string_view name) {
  std::string plain = to_lower(name);
  std::ranges::replace_if(plain, [](char c) { return c == '_' || c == '.'; }, '-');
  return plain;
}

}  // namespace

bool is_manifest_name(std::string_view name) {
  return kind_of_manifest(name) != nullptr;
}

Manifest parse_manifest(std::string_view name, std::string_view text) {
  return kind_of_manifest(name)->read(text);
}

bool is_dependency(std::string_view listed, std::string_view wanted) {
  const std::string whole = comparable(listed);
  const std::string pattern = comparable(wanted);
  std::vector<std::string_view> names = split(whole, ':');
  names.emplace_back(whole);
  if (const size_t major = whole.rfind("/v");
      major != std::string::npos && parse_integer<unsigned>(std::string_view(whole).substr(major + 2))) {
    names.push_back(std::string_view(whole).substr(0, major));
  }
  return std::ranges::any_of(names, [&](std::string_view name) {
    return pattern.ends_with('*') ? name.starts_with(std::string_view(pattern).substr(0, pattern.size() - 1))
                                  : name == pattern;
  });
}

}  // namespace cordon::detection
