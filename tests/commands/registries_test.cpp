#include <gmock/gmock.h>

#include "base/text.h"
#include "commands/cell/mirror_settings.h"

namespace cordon::cell {
namespace {

Result<MirrorSettings> settings_in(std::string_view copy, std::string_view text) {
  return mirror_settings(text, std::ranges::find(registry_files, copy, &RegistryFile::copy)->format);
}

struct MirrorSample {
  std::string_view copy;
  std::string_view text;
  std::string_view kept;
  /// With a * after one that has a login.
  std::string_view hosts;
};

constexpr auto mirror_samples = std::to_array<MirrorSample>({
    {".npmrc",
     "; registry=https://old.test\nregistry=https://a.test/npm/ ; "
     "hidden\n//a.test/npm/:_authToken=hidden\n_auth=hidden\n"
     "@acme:registry = http://b.test:4873/@acme/\nfund=false",
     "registry=https://a.test/npm/\n@acme:registry = http://b.test:4873/@acme/\n", "a.test:443* b.test:4873"},
    {".npmrc", "//registry.npmjs.org/:_authToken=hidden\n", "", ""},
    {".yarnrc", "\"@acme:registry\" \"https://a.test\"\nemail hidden\n",
     "\"@acme:registry\" \"https://a.test\"\n", "a.test:443"},
    {".yarnrc.yml",
     "npmAuthToken: hidden\nnpmScopes:\n  one:\n    npmAuthToken: hidden\n  two:\n    npmRegistryServer: "
     "\"https://a.test\"\n"
     "    npmAuthIdent:\n      hidden\nplugins:\n  - hidden\n",
     "npmScopes:\n  two:\n    npmRegistryServer: \"https://a.test\"\n", "a.test:443*"},
    {".config/pip/pip.conf",
     "[list]\nformat = columns\n[global]\nproxy = http://me:hidden@p.test\nindex-url = "
     "https://me@x.test:hid/d,en@a.test/simple\n"
     "extra-index-url =\n  https://b.test\n  https://hidden@c.test:8443/\ncert =\n  hidden\n",
     "[global]\nindex-url = https://a.test/simple\nextra-index-url =\n  https://b.test\n  "
     "https://c.test:8443/\n",
     "a.test:443* b.test:443 c.test:8443*"},
    {".config/uv/uv.toml",
     "index = [{url = \"https://b.test\", default = true}]\n[[dependency-metadata]]\nname = \"hidden\"\n",
     "index = [ { default = true, url = \"https://b.test\" } ]\n", "b.test:443"},
    {".cargo/config.toml",
     "[source.crates-io]\nreplace-with = \"a\"\n[registries]\na = {index = \"sparse+https://a.test/\", token "
     "= \"hidden\"}\n"
     "b.index = \"ssh://git@b.test/index.git\"\n",
     "[registries]\na = { index = \"sparse+https://a.test/\" }\n\n[registries.b]\nindex = "
     "\"ssh://git@b.test/index.git\"\n\n"
     "[source.crates-io]\nreplace-with = \"a\"\n",
     "a.test:443"},
    {".condarc", "channels: [acme]\ncustom_channels:\n  acme: https://a.test\nssl_verify: hidden\n",
     "channels: [acme]\ncustom_channels:\n  acme: https://a.test\n", "a.test:443"},
    {".config/go/env", "GOPROXY=https://a.test,https://me:hidden@b.test|direct\nGOFLAGS=hidden\n",
     "GOPROXY=https://a.test,https://b.test|direct\n", "a.test:443 b.test:443*"},
    {".condarc", "channels:\n  - https://a.test/main\nproxy_servers:\n  http: http://hidden@p.test\n",
     "channels:\n  - https://a.test/main\n", "a.test:443"},
    {".m2/settings.xml",
     "<settings><servers><password>hidden</password></servers>\n<!-- <mirrors>hidden</mirrors> "
     "-->\n<mirrors>\n<url>https://a.test/m2</url></mirrors></settings>",
     "<settings><mirrors>\n<url>https://a.test/m2</url></mirrors></settings>\n", "a.test:443*"},
});

TEST(MirrorSettings, KeepWherePackagesComeFromAndNoLoginHoweverTheFileWasSaved) {
  for (const MirrorSample& sample : mirror_samples) {
    for (const std::string& bytes : {std::string(sample.text), replaced(sample.text, "\n", "\r"),
                                     "\xEF\xBB\xBF" + replaced(sample.text, "\n", "\r\n")}) {
      const MirrorSettings settings = settings_in(sample.copy, bytes).value();
      EXPECT_EQ(settings.text, sample.kept);
      std::vector<std::string> hosts;
      hosts.reserve(settings.mirrors.size());
      for (const Mirror& mirror : settings.mirrors)
        hosts.push_back(mirror.place.text() + (mirror.has_login ? "*" : ""));
      EXPECT_EQ(join(hosts, " "), sample.hosts) << sample.text;
    }
  }
}

TEST(MirrorSettings, AreLeftOutWhereTheyWouldLeakOrMeanSomethingElse) {
  for (const char* url :
       {"https://a.test/mAdeUpTokenInThePath/simple", "https://a.test/0123456789abcdef0123/",
        "https://a.test/t/ab-12/main", "https://a.test/?key=x", "${REGISTRY}",
        "https://a.test/F/acme/0f8fad5b-d9cb-469f-a165-70867728950e/npm/"}) {
    const auto settings = settings_in(".npmrc", fmt::format("registry={}\n", url));
    ASSERT_FALSE(settings) << url;
    EXPECT_THAT(settings.error().message, testing::Not(testing::HasSubstr("a.test/")));
  }
  EXPECT_FALSE(settings_in(".cargo/config.toml",
                           "[source.crates-io]\nreplace-with = \"v\"\n[source.v]\ndirectory = \"/v\"\n"));
  EXPECT_TRUE(settings_in(
      ".npmrc",
      "registry=https://a.test/0f8fad5b-d9cb-469f-a165-70867728950e/_packaging/npm-virtual-all/\n"));
}

}  // namespace
}  // namespace cordon::cell
