#include "setup/clients/client_files.h"

#include <cctype>

#include "base/path.h"

namespace cordon::setup {
namespace {

/// Whether a file holds no more than Cordon needed around its entries, or than OpenCode adds by itself.
bool is_bare(std::string text) {
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  return text.empty() || text == "{}" || text == R"({"version":1})" ||
         text == R"({"$schema":"https://opencode.ai/config.json"})";
}

}  // namespace

Result<std::string> ClientFiles::locate(const std::string& file) const {
  return target.scope.empty() ? resolve_links(file)
                              : resolve_links_in(target.scope, relative_to(file, target.scope));
}

Result<> ClientFiles::write(const Document& document, std::string_view text) const {
  const auto earlier = installation.traces.find(document.path);
  const auto trace = earlier != installation.traces.end() ? std::optional(earlier->second) : std::nullopt;
  installation.traces[document.path] =
      TRY(session.write(document, text, trace, target.scope.empty() ? 0600 : 0666));
  return {};
}

Result<> ClientFiles::erase(const Document& document, const ConfigFormat& format, Keys keys,
                            size_t found_keys) const {
  std::string text = TRY(format.erase(document.text.utf8, keys));
  for (keys = keys.first(keys.size() - 1); keys.size() > found_keys; keys = keys.first(keys.size() - 1)) {
    const std::optional<boost::json::value> holder = TRY(format.find(text, keys));
    if (holder != boost::json::value(boost::json::object()) &&
        holder != boost::json::value(boost::json::array()))
      break;
    text = TRY(format.erase(text, keys));
  }
  const auto trace = installation.traces.find(document.path);
  if (trace != installation.traces.end() && trace->second.created && is_bare(text))
    return session.remove(document.path);
  return write(document, text);
}

Result<size_t> count_found_keys(const ConfigFormat& format, std::string_view text, Keys keys) {
  size_t found = 0;
  while (found < keys.size() && TRY(format.find(text, keys.first(found + 1)))) ++found;
  return found;
}

}  // namespace cordon::setup
