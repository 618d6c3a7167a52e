// libcurl, loaded on first use.

#pragma once

#include <curl/curl.h>

#include <string>

#include "base/error.h"

namespace cordon {

/// libcurl brings some thirty libraries, which would slow every start, so it is loaded on first use.
struct Curl {
  decltype(&::curl_easy_init) init = nullptr;
  decltype(&::curl_easy_setopt) set = nullptr;
  decltype(&::curl_easy_perform) perform = nullptr;
  decltype(&::curl_easy_getinfo) get = nullptr;
  decltype(&::curl_easy_strerror) describe = nullptr;
  decltype(&::curl_easy_cleanup) cleanup = nullptr;
  decltype(&::curl_multi_init) multi_init = nullptr;
  decltype(&::curl_multi_add_handle) multi_add = nullptr;
  decltype(&::curl_multi_perform) multi_perform = nullptr;
  decltype(&::curl_multi_poll) multi_poll = nullptr;
  decltype(&::curl_multi_wakeup) multi_wake = nullptr;
  decltype(&::curl_multi_info_read) multi_read = nullptr;
  decltype(&::curl_multi_remove_handle) multi_remove = nullptr;
  decltype(&::curl_multi_cleanup) multi_cleanup = nullptr;

  /// Has the transfer trust the authorities in this PEM file, in place of the system's.
  Result<> trust_only(CURL* handle, const std::string& file) const;
};

/// Thread-safe. The result lasts as long as the process.
Result<const Curl*> load_curl();

}  // namespace cordon
