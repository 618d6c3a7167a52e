// Parses a URL with Boost.URL, and closes a gap in its reading of hosts.

#pragma once

#include <optional>
#include <string_view>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

namespace cordon::protocol {

/// An absolute URI, as a view of `text`. Boost 1.81 ends a host after an IP address and takes the rest for a
/// path, so that http://127.0.0.1.example/ would pass for the loopback. This refuses such a URL.
inline std::optional<boost::urls::url_view> parse_url(std::string_view text) {
  const auto url = boost::urls::parse_uri(text);
  if (!url || (url->has_authority() && !url->encoded_path().empty() && !url->is_path_absolute()))
    return std::nullopt;
  return *url;
}

}  // namespace cordon::protocol
