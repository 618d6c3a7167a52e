#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "ops/formats/markdown.h"
#include "tools/ops/catalog.h"
#include "tools/ops/skill_access.h"

namespace cordon::ops {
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

tools::Outcome list_skill_resources(const ResourceArgs& /*args*/, const tools::Call& call) {
  const auto catalog = TRY(current_catalog(call));
  tools::Success success;
  boost::json::array& listed = success.fields["resources"].emplace_array();
  for (const auto& [name, skill] : catalog->skills()) {
    listed.push_back(boost::json::object{{"uri", uri_of(skill)},
                                         {"name", name},
                                         {"description", skill.description},
                                         {"mimeType", "text/markdown"},
                                         {"size", skill.text.size()}});
  }
  return success;
}

boost::json::object catalog_contents(const skills::Catalog& catalog) {
  boost::json::array listed;
  for (const auto& [name, skill] : catalog.skills()) {
    boost::json::object entry = outline_of(skill);
    entry["source"] = to_valid_utf8(skill.source());
    entry["uri"] = uri_of(skill);
    listed.push_back(std::move(entry));
  }
  const boost::json::object whole{{"catalog_digest", catalog.digest()}, {"skills", std::move(listed)}};
  return {{"mimeType", "application/json"}, {"text", boost::json::serialize(whole)}};
}

Result<boost::json::object> file_contents(const skills::Catalog& catalog, std::string_view uri,
                                          const tools::Call& call) {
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
    return boost::json::object{{"mimeType", "application/octet-stream"}, {"blob", file->content}};
  return boost::json::object{
      {"mimeType", formats::is_markdown_name(request) ? "text/markdown" : "text/plain"},
      {"text", file->content}};
}

tools::Outcome read_skill_resource(const ResourceArgs& args, const tools::Call& call) {
  const auto catalog = TRY(current_catalog(call));
  boost::json::object contents =
      args.uri == catalog_uri ? catalog_contents(*catalog) : TRY(file_contents(*catalog, args.uri, call));
  contents["uri"] = args.uri;
  tools::Success success;
  success.fields["contents"].emplace_array().push_back(std::move(contents));
  return success;
}

}  // namespace

tools::Resources skill_resources() {
  tools::Resources resources;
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
  resources.handlers = {
      tools::Declaration<ResourceArgs>({.name = "resources/list", .annotations = tools::reads_only})
          .handle(list_skill_resources),
      tools::Declaration<ResourceArgs>({.name = "resources/read", .annotations = tools::reads_only})
          .arg("uri", &ResourceArgs::uri)
          .handle(read_skill_resource)};
  return resources;
}

}  // namespace cordon::ops
