#include <gtest/gtest.h>

#include "policy/path_classes.h"

namespace cordon::policy {
namespace {

TEST(PathNames, TellSecrets) {
  for (const char* path :
       {".env", "api/.env.local", ".ENV", ".env.production", ".netrc", "deploy/id_ed25519", ".ssh/config",
        "a/.gnupg/private-keys-v1.d/x", "cert.p12", "my_node_modules/.env"}) {
    EXPECT_EQ(secrecy_of(path), Secrecy::always) << path;
  }
  for (const char* path : {"cacert.pem", "tls/server.key", "id_rsa_work", "id_rsa.pub"})
    EXPECT_EQ(secrecy_of(path), Secrecy::if_private_key) << path;
  for (const char* path : {".env.example", ".env.local.sample", ".envrc", "env", ".env/bin/python", "key.c",
                           "node_modules/a/.env", ".venv/lib/site-packages/a/test.pem", ".environment"}) {
    EXPECT_EQ(secrecy_of(path), Secrecy::none) << path;
  }
}

TEST(PathNames, TellProtectedFiles) {
  for (const char* path : {".mcp.json", "web/.envrc", ".vscode/tasks.json", ".VSCode/Settings.json",
                           ".claude/settings.json", ".claude/settings.local.json", "a/.codex/config.toml",
                           ".codex/hooks.json", ".cursor/hooks.json", "a/.github/hooks/any.json"}) {
    EXPECT_TRUE(is_protected_file(path)) << path;
  }
  for (const char* path :
       {"mcp.json", "settings.json", ".vscode/extensions.json", ".claude/a/settings.json", "src/hooks/a.json",
        "x.github/hooks/a.json", "node_modules/a/.vscode/settings.json"}) {
    EXPECT_FALSE(is_protected_file(path)) << path;
  }
}

TEST(PathNames, TellKeysFromCertificates) {
  using namespace std::string_view_literals;
  EXPECT_TRUE(has_private_key("-----BEGIN CERTIFICATE-----\r\n-----BEGIN EC PRIVATE KEY-----\r\n"));
  EXPECT_TRUE(has_private_key("\xFF\xFEP\0R\0I\0V\0A\0T\0\x45\0 \0K\0\x45\0Y\0"sv));
  EXPECT_TRUE(has_private_key("\x30\x82\x04\xBD\x02\x01\x00\x30\x0D"sv));
  EXPECT_FALSE(has_private_key("\x30\x82\x04\xBD\x30\x82\x03\x30\x0D"sv));
  EXPECT_FALSE(has_private_key("-----BEGIN PUBLIC KEY-----\n"));
  EXPECT_FALSE(has_private_key(""));
}

}  // namespace
}  // namespace cordon::policy
