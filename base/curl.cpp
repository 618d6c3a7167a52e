#include "base/curl.h"

#include <dlfcn.h>
#include <fcntl.h>

#include "base/io.h"

namespace cordon {
namespace {

Result<Curl> open_curl() {
  void* library = ::dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    return fail(Code::internal_error, "{}. Install libcurl and restart Cordon", ::dlerror());
  bool has_all = true;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(::dlsym(library, name));
    has_all = has_all && function != nullptr;
  };
  Curl curl;
  decltype(&::curl_global_init) global_init = nullptr;
  find(global_init, "curl_global_init");
  find(curl.init, "curl_easy_init");
  find(curl.set, "curl_easy_setopt");
  find(curl.perform, "curl_easy_perform");
  find(curl.get, "curl_easy_getinfo");
  find(curl.describe, "curl_easy_strerror");
  find(curl.cleanup, "curl_easy_cleanup");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_add, "curl_multi_add_handle");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_wake, "curl_multi_wakeup");
  find(curl.multi_read, "curl_multi_info_read");
  find(curl.multi_remove, "curl_multi_remove_handle");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  if (has_all && global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK) return curl;
  return fail(Code::internal_error, "libcurl.so.4 does not start");
}

}  // namespace

Result<> Curl::trust_only(CURL* handle, const std::string& file) const {
  // Once the file has been replaced, only the broker can open it, and libcurl would not ask there.
  std::string authorities = TRY(read_file_at(AT_FDCWD, file, 16 * mib));
  curl_blob blob{authorities.data(), authorities.size(), CURL_BLOB_COPY};
  if (set(handle, CURLOPT_CAINFO_BLOB, &blob) == CURLE_OK) return {};
  return fail(Code::internal_error, "libcurl lacks an option that Cordon needs");
}

Result<const Curl*> load_curl() {
  static const Result<Curl> curl = open_curl();
  if (!curl) return std::unexpected(curl.error());
  return &*curl;
}

}  // namespace cordon
