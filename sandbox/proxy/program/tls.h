// The proxy's two sides of TLS: the certificates that commands get, and the check of real servers.

#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <openssl/ssl.h>

#include "sandbox/proxy/messages.h"

namespace cordon::proxy {

template <auto Free>
struct Freeing {
  template <class T>
  void operator()(T* object) const {
    Free(object);
  }
};

template <class T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;
using Session = Owned<SSL, SSL_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

class Tls {
 public:
  /// Reads the authorities that the system and the user trust, so it comes before the proxy confines itself.
  Tls();

  /// Each batch of new hosts gets an authority that is limited to them, and whose key is thrown away once it
  /// has signed their certificates. Programs that are running thus keep trusting the earlier ones.
  Result<Trust> certify(const std::vector<std::string>& hosts);

  /// Null for a host that has no certificate.
  Session towards_client(const std::string& host);
  /// Its handshake fails unless the server has a valid certificate for `host`. Null if memory has run out.
  Session towards_server(const std::string& host);

 private:
  Result<> add_authority(const std::vector<std::string>& hosts);

  /// In PEM.
  std::string systems_;
  std::string users_;
  std::string own_;

  Key key_;
  std::map<std::string, Certificate> certificates_;
  Owned<SSL_CTX, SSL_CTX_free> as_server_;
  Owned<SSL_CTX, SSL_CTX_free> as_client_;
};

}  // namespace cordon::proxy
