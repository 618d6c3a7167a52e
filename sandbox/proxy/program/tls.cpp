#include "tls.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::proxy {
namespace {

constexpr long day_seconds = 86'400;
/// Some clients refuse a certificate that lasts longer.
constexpr long lifetime_days = 396;

/// The bundle takes their place in commands, so it must hold what they name.
constexpr auto authority_variables = std::to_array<const char*>(
    {"NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT",
     "NIX_SSL_CERT_FILE", "CARGO_HTTP_CAINFO", "npm_config_cafile"});

/// Where OpenSSL's own default is only a folder, Debian's, Fedora's and SUSE's.
constexpr auto system_bundles = std::to_array<const char*>(
    {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"});

using Bio = Owned<BIO, BIO_free>;

/// Each certificate in DER. Decoding them whole would take a hundred times as long.
std::vector<std::string> certificates_in(std::string_view pem) {
  const Bio input(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  std::vector<std::string> found;
  unsigned char* bytes = nullptr;
  for (long size = 0;
       PEM_bytes_read_bio(&bytes, &size, nullptr, PEM_STRING_X509, input.get(), nullptr, nullptr) == 1;) {
    found.emplace_back(reinterpret_cast<char*>(bytes), size);
    OPENSSL_free(bytes);
  }
  ERR_clear_error();
  return found;
}

std::string as_pem(std::string_view der) {
  constexpr size_t line_bytes = 48;
  std::string pem = "-----BEGIN CERTIFICATE-----\n";
  for (size_t at = 0; at < der.size(); at += line_bytes) pem += to_base64(der.substr(at, line_bytes)) + "\n";
  return pem + "-----END CERTIFICATE-----\n";
}

/// Only the certificates that are new, since commands get to read them and the file may hold a key too.
void add_file(const char* path, std::set<std::string>& seen, std::string& pem) {
  if (path == nullptr) return;
  for (const std::string& der : certificates_in(read_file_at(AT_FDCWD, path, 8 * mib).value_or(""))) {
    if (seen.insert(der).second) pem += as_pem(der);
  }
}

/// In the format JKS, since OpenSSL 3.0 cannot mark a certificate as trusted in PKCS #12.
std::string java_store_of(std::string_view pem) {
  std::string store;
  const auto add = [&](uint64_t number, int bytes) {
    while (bytes-- > 0) store += static_cast<char>(number >> (8 * bytes));
  };
  const auto add_text = [&](std::string_view text, int length_bytes) {
    add(text.size(), length_bytes);
    store += text;
  };
  constexpr uint64_t magic_and_version = 0xFEEDFEED'00000002;
  constexpr uint64_t trusted_certificate = 2;
  const std::vector<std::string> certificates = certificates_in(pem);
  add(magic_and_version, 8);
  add(certificates.size(), 4);
  for (size_t i = 0; i < certificates.size(); ++i) {
    add(trusted_certificate, 4);
    add_text(std::to_string(i), 2);
    add(0, 8);
    add_text("X.509", 2);
    add_text(certificates[i], 4);
  }
  // The check covers the usual password in UTF-16, and a phrase that the format fixes.
  std::string salt;
  for (const char c : std::string_view("changeit")) salt.append({'\0', c});
  return store + from_hex(sha1_hex(salt + "Mighty Aphrodite" + store));
}

using Extensions = std::vector<std::pair<int, std::string>>;

/// Null if a step fails. Without an issuer it signs itself. It has no common name, which GnuTLS would hold
/// against the limits on host names.
Certificate make_certificate(const std::string& name, EVP_PKEY* key, X509* issuer, EVP_PKEY* signer,
                             const Extensions& extensions) {
  Certificate made(X509_new());
  X509* const certificate = made.get();
  if (!made || key == nullptr) return nullptr;
  if (issuer == nullptr) issuer = certificate;
  bool is_whole =
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate),
                              parse_integer<uint64_t>("1" + random_hex(7), 16).value_or(1)) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -day_seconds) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), lifetime_days * day_seconds) != nullptr &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "O", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(issuer)) == 1 &&
      X509_set_pubkey(certificate, key) == 1;
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  for (const auto& [kind, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str()));
    is_whole = is_whole && extension && X509_add_ext(certificate, extension.get(), -1) == 1;
  }
  return is_whole && X509_sign(certificate, signer, EVP_sha256()) > 0 ? std::move(made) : nullptr;
}

std::string name_constraints(const std::vector<std::string>& hosts) {
  std::string constraints = "critical";
  for (const std::string& host : hosts) {
    const char* mask = host.contains(':') ? "/ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff" : "/255.255.255.255";
    constraints += policy::parse_address(host) ? ",permitted;IP:" + host + mask : ",permitted;DNS:" + host;
  }
  // A kind of name that is not listed would be free.
  if (!constraints.contains("DNS:")) constraints += ",permitted;DNS:invalid";
  if (!constraints.contains("IP:")) constraints += ",permitted;IP:0.0.0.0/255.255.255.255";
  return constraints;
}

constexpr std::string_view http_11 = "\x08http/1.1";

int choose_http_11(SSL* /*session*/, const unsigned char** chosen, unsigned char* size,
                   const unsigned char* offered, unsigned offered_size, void* /*data*/) {
  if (!std::string_view(reinterpret_cast<const char*>(offered), offered_size).contains(http_11))
    return SSL_TLSEXT_ERR_NOACK;
  *chosen = reinterpret_cast<const unsigned char*>(http_11.data() + 1);
  *size = http_11[0];
  return SSL_TLSEXT_ERR_OK;
}

SSL_CTX* make_context(const SSL_METHOD* method) {
  SSL_CTX* context = SSL_CTX_new(method);
  if (context == nullptr) throw std::bad_alloc();
  SSL_CTX_set_min_proto_version(context, TLS1_2_VERSION);
  // HTTP's framing shows whether a message is whole.
  SSL_CTX_set_options(context, SSL_OP_IGNORE_UNEXPECTED_EOF | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_read_ahead(context, 1);
  return context;
}

}  // namespace

Tls::Tls() {
  std::set<std::string> seen;
  const char* chosen = std::getenv(X509_get_default_cert_file_env());
  add_file(chosen != nullptr ? chosen : X509_get_default_cert_file(), seen, systems_);
  for (const char* path : system_bundles)
    add_file(chosen == nullptr && systems_.empty() ? path : nullptr, seen, systems_);
  seen.clear();
  for (const char* variable : authority_variables) add_file(std::getenv(variable), seen, users_);
}

Result<> Tls::add_authority(const std::vector<std::string>& hosts) {
  if (!key_) key_.reset(EVP_EC_gen("P-256"));
  const Key signer(EVP_EC_gen("P-256"));
  const Certificate authority =
      make_certificate("Cordon proxy " + random_hex(6), signer.get(), nullptr, signer.get(),
                       {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                        {NID_key_usage, "critical,keyCertSign"},
                        {NID_subject_key_identifier, "hash"},
                        {NID_name_constraints, name_constraints(hosts)}});
  unsigned char* der = nullptr;
  const int size = authority ? i2d_X509(authority.get(), &der) : 0;
  if (size <= 0) return fail(Code::internal_error, "OpenSSL cannot make the proxy's authority");
  own_ += as_pem({reinterpret_cast<char*>(der), static_cast<size_t>(size)});
  OPENSSL_free(der);
  for (const std::string& host : hosts) {
    Certificate made =
        make_certificate("Cordon proxy", key_.get(), authority.get(), signer.get(),
                         {{NID_basic_constraints, "critical,CA:FALSE"},
                          {NID_key_usage, "critical,digitalSignature"},
                          {NID_ext_key_usage, "serverAuth"},
                          {NID_subject_key_identifier, "hash"},
                          {NID_authority_key_identifier, "keyid"},
                          {NID_subject_alt_name, (policy::parse_address(host) ? "IP:" : "DNS:") + host}});
    if (!made) return fail(Code::internal_error, "OpenSSL cannot make a certificate for {}", host);
    certificates_[host] = std::move(made);
  }
  return {};
}

Result<Trust> Tls::certify(const std::vector<std::string>& hosts) {
  std::vector<std::string> fresh;
  std::ranges::copy_if(hosts, std::back_inserter(fresh), [&](const std::string& host) {
    return !certificates_.contains(host) && policy::parse_host(host) == host;
  });
  if (!fresh.empty()) TRY(add_authority(fresh));
  const std::string bundle = own_ + users_ + systems_;
  return Trust{own_ + users_, bundle, java_store_of(bundle)};
}

Session Tls::towards_client(const std::string& host) {
  const auto found = certificates_.find(host);
  if (found == certificates_.end()) return nullptr;
  if (!as_server_) {
    as_server_.reset(make_context(TLS_server_method()));
    SSL_CTX_set_alpn_select_cb(as_server_.get(), choose_http_11, nullptr);
  }
  Session session(SSL_new(as_server_.get()));
  if (!session || SSL_use_cert_and_key(session.get(), found->second.get(), key_.get(), nullptr, 1) != 1)
    return nullptr;
  SSL_set_accept_state(session.get());
  return session;
}

Session Tls::towards_server(const std::string& host) {
  if (!as_client_) {
    as_client_.reset(make_context(TLS_client_method()));
    SSL_CTX_set_verify(as_client_.get(), SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_default_verify_dir(as_client_.get());
    for (const std::string& der : certificates_in(users_ + systems_)) {
      const auto* bytes = reinterpret_cast<const unsigned char*>(der.data());
      const Certificate authority(d2i_X509(nullptr, &bytes, static_cast<long>(der.size())));
      if (authority) X509_STORE_add_cert(SSL_CTX_get_cert_store(as_client_.get()), authority.get());
    }
  }
  Session session(SSL_new(as_client_.get()));
  if (!session) return nullptr;
  SSL_set_connect_state(session.get());
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_named = policy::parse_address(host)
                            ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1
                            : SSL_set1_host(session.get(), host.c_str()) == 1 &&
                                  SSL_set_tlsext_host_name(session.get(), host.c_str()) == 1;
  return is_named ? std::move(session) : nullptr;
}

}  // namespace cordon::proxy
