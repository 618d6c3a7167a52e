#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

TEST_F(Sandbox, AGrantInsideAPrivateSystemFolderRevealsNothingBesideIt) {
  // Cordon runs in namespaces of the test's own, where a scratch folder covers /etc/default.
  for (const char* name : {"granted", "beside"})
    support::write_file(fmt::format("{}/keys/{}", project.outside(), name), "key\n");
  project.sh(fmt::format("chmod 700 {}/keys", project.outside()));
  project.write("script.sh", "cat /etc/default/keys/granted /etc/default/keys/beside\n");
  support::Daemon covered(project, {},
                          {"unshare", "-Urm", "sh", "-c", R"(mount --bind "$0" /etc/default && exec "$@")",
                           project.outside(), support::cordon_program()});
  EXPECT_EQ(covered.exec("sh script.sh").str("stdout"), "");

  const support::Reply asked =
      covered.call("request_permissions", {{"tool_name", "exec_command"},
                                           {"permission", "filesystem_escape"},
                                           {"reason", "test"},
                                           {"arguments", boost::json::object{{"cmd", "sh script.sh"}}},
                                           {"path", "/etc/default/keys/granted"}});
  ASSERT_EQ(project.cordon({"permissions", "approve", asked.str("request_id")}).status, 0);
  const support::Reply granted = covered.exec("sh script.sh");
  EXPECT_EQ(granted.str("stdout"), "key\n");
  EXPECT_THAT(granted.str("stderr"), testing::HasSubstr("beside: Permission denied"));
}

}  // namespace
}  // namespace cordon
