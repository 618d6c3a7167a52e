// The skills as MCP resources, under skill://.

#include <array>
#include <ranges>

#include "base/text.h"
#include "ops/formats/markdown.h"
#include "tools/ops/catalog.h"
#include "tools/ops/skill_access.h"

namespace cordon::tools {
namespace {

constexpr std::string_view skill_scheme = "skill://";
constexpr std::string_view catalog_uri = "skill://catalog";

struct ResourceArgs {
  std::string uri;
};

std::string uri_of(const skills::Skill& skill) {
  std::string uri(skill_scheme);
  for (const unsigned char byte : skill.name)
    uri += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  return uri == catalog_uri ? fmt::format("{}/{}", uri, skills::skill_file_name) : uri;
}

void listed_resource_fields(Fields<skills::Skill>& fields) {
  using skills::Skill;
  fields.add("uri", uri_of)
      .add("name", &Skill::name)
      .add("description", &Skill::description)
      .add("mimeType", [](const Skill& /*skill*/) { return "text/markdown"; })
      .add("size", [](const Skill& skill) { return skill.text.size(); });
}

auto skills_in(const skills::Catalog& catalog) {
  return catalog.skills() | std::views::values;
}

struct ResourceList : ToolResult {
  skills::CatalogCache::Snapshot catalog;

  static void declare(Fields<ResourceList>& fields) {
    fields.add(
        "resources", [](const ResourceList& list) { return skills_in(*list.catalog); },
        listed_resource_fields);
  }
  static TextBlocks to_text() { return {}; }
};

Outcome<ResourceList> list_skill_resources(const ResourceArgs& /*args*/, const Call& call) {
  auto catalog = TRY(current_catalog(call));
  return ResourceList{.catalog = std::move(catalog)};
}

struct ResourceContents : ToolResult {
  std::string uri;
  std::string_view mime_type;
  /// One of these is set. The second is in base64.
  std::optional<std::string> text;
  std::optional<std::string> blob;

  static void item_fields(Fields<ResourceContents>& fields) {
    fields.add("mimeType", &ResourceContents::mime_type)
        .add_if_set("text", &ResourceContents::text)
        .add_if_set("blob", &ResourceContents::blob)
        .add("uri", &ResourceContents::uri);
  }

  /// MCP has a list here, and a skill's resource is always one item.
  static void declare(Fields<ResourceContents>& fields) {
    fields.add("contents", [](const ResourceContents& item) { return std::array{&item}; }, item_fields);
  }
  static TextBlocks to_text() { return {}; }
};

void catalog_entry_fields(Fields<skills::Skill>& fields) {
  fields.include(skill_outline_fields).add("uri", uri_of);
}

void catalog_fields(Fields<skills::Catalog>& fields) {
  fields.add("catalog_digest", &skills::Catalog::digest).add("skills", skills_in, catalog_entry_fields);
}

ResourceContents catalog_contents(const skills::Catalog& catalog) {
  return {.mime_type = "application/json",
          .text = std::string(to_json_text(fields_of(&catalog, catalog_fields)))};
}

Result<ResourceContents> file_contents(const skills::Catalog& catalog, std::string_view uri,
                                       const Call& call) {
  const auto target =
      uri.starts_with(skill_scheme) ? formats::local_target(uri.substr(skill_scheme.size())) : std::nullopt;
  if (!target)
    return fail(Code::not_found, "There is no resource {}. Each starts with skill://.", excerpt(uri));
  const std::string request =
      target->path.contains('/') ? target->path : fmt::format("{}/{}", target->path, skills::skill_file_name);
  const auto file = load_skill_file(catalog, request, max_loaded_bytes, call);
  if (!file) {
    // A path that leaves its skill names no resource.
    const bool is_absent =
        file.error().code == Code::invalid_argument || file.error().code == Code::symlink_escape;
    return fail(is_absent ? Code::not_found : file.error().code, "{}", file.error().message);
  }
  if (file->is_base64)
    return ResourceContents{.mime_type = "application/octet-stream", .blob = file->content};
  return ResourceContents{.mime_type = formats::is_markdown_name(request) ? "text/markdown" : "text/plain",
                          .text = file->content};
}

Outcome<ResourceContents> read_skill_resource(const ResourceArgs& args, const Call& call) {
  const auto catalog = TRY(current_catalog(call));
  ResourceContents contents =
      args.uri == catalog_uri ? catalog_contents(*catalog) : TRY(file_contents(*catalog, args.uri, call));
  contents.uri = args.uri;
  return contents;
}

}  // namespace

Resources skill_resources() {
  Resources resources;
  resources.fixed.push_back(
      boost::json::object{{"uri", catalog_uri},
                          {"name", "catalog"},
                          {"description", "The name, description and digest of each skill"},
                          {"mimeType", "application/json"}});
  resources.templates.push_back(boost::json::object{{"uriTemplate", "skill://{name}"},
                                                    {"name", "skill"},
                                                    {"description", "A skill's SKILL.md"},
                                                    {"mimeType", "text/markdown"}});
  resources.templates.push_back(boost::json::object{{"uriTemplate", "skill://{name}/{+path}"},
                                                    {"name", "skill-file"},
                                                    {"description", "A file that comes with a skill"}});
  resources.handlers = {Declaration<ResourceArgs>({.name = "resources/list", .annotations = reads_only})
                            .handle(list_skill_resources),
                        Declaration<ResourceArgs>({.name = "resources/read", .annotations = reads_only})
                            .arg("uri", &ResourceArgs::uri)
                            .handle(read_skill_resource)};
  return resources;
}

}  // namespace cordon::tools
