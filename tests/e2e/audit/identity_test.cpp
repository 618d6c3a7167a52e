#include "fixture.h"

namespace cordon {
namespace {

using testing::HasSubstr;

class Identity : public testing::Test {
 protected:
  void SetUp() override {
    project.sh(fmt::format("cd {}; cp cordon cordon-image cordon-proxy cordon-sandbox {}",
                           support::programs_folder(), project.outside()));
  }

  support::Finished run_copy(std::vector<std::string> words) const {
    words.insert(words.begin(), project.outside() + "/cordon");
    return support::run(words, project.environment, project.workspace);
  }

  std::string digest() const {
    return boost::json::parse(project.cordon({"--identity-json"}).output)
        .at("runtime_sha256")
        .as_string()
        .c_str();
  }

  support::Project project;
};

TEST_F(Identity, IsWhatSha256sumGivesWhereverTheProgramsAre) {
  EXPECT_EQ(
      project.sh(fmt::format("cd {}; sha256sum cordon cordon-image cordon-proxy cordon-sandbox | sha256sum",
                             project.outside())),
      digest() + "  -\n");
  const std::string identity = run_copy({"--identity-json"}).output;
  EXPECT_EQ(identity, project.cordon({"--identity-json"}).output);
  EXPECT_EQ(fmt::format("cordon {}\n", boost::json::parse(identity).at("version").as_string().c_str()),
            project.cordon({"--version"}).output);
}

TEST_F(Identity, AChangeToAnyProgramStopsEveryKindOfStart) {
  project.environment["CORDON_REQUIRE_DIGEST"] = "SHA256:" + to_upper(digest());
  const std::vector<std::vector<std::string>> starts{
      {"--stdio"}, {"--stdio", "--workspace", "."}, {"run", "--", "true"}};
  for (const auto& words : starts) EXPECT_EQ(run_copy(words).status, 0) << words.back();
  for (const char* program : {"cordon", "cordon-image", "cordon-proxy", "cordon-sandbox"}) {
    project.sh(fmt::format("cd {0}; mv {1} kept; cp kept {1}; echo >>{1}", project.outside(), program));
    for (const auto& words : starts) {
      const support::Finished finished = run_copy(words);
      EXPECT_EQ(finished.status, 1) << program;
      EXPECT_THAT(finished.errors, HasSubstr("required: " + digest())) << program;
    }
    project.sh(fmt::format("cd {}; mv kept {}", project.outside(), program));
  }
}

TEST_F(Identity, AMissingProgramAndAMalformedDigestAreNamed) {
  project.sh(fmt::format("rm {}/cordon-image", project.outside()));
  EXPECT_THAT(run_copy({"--identity-json"}).errors, HasSubstr("cordon-image is missing"));
  EXPECT_EQ(run_copy({"--stdio", "--require-digest", digest()}).status, 1);
  for (const std::string& malformed : {std::string(), digest().substr(1), "g" + digest().substr(1)})
    EXPECT_THAT(project.cordon({"--stdio", "--require-digest", malformed}).errors,
                HasSubstr("64 hex digits"));
}

}  // namespace
}  // namespace cordon
