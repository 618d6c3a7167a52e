#include "activity/redact.h"

#include <gmock/gmock.h>

namespace cordon::activity {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Redact, TakesOutWhatIsPlacedAsASecret) {
  for (const char* line : {
           "API_KEY=hunter2 npm start",
           "export DB_PASSWORD='two words hunter2'; make",
           "PGPASSWORD=\"a \\\" hunter2\" psql",
           "env GITHUB_TOKEN=a'b'hunter2 gh pr list",
           "SECRET_KEY_BASE=hunter2 rails s",
           "tool --password hunter2",
           "tool --api-key=hunter2 run",
           "aws configure set aws_secret_access_key hunter2",
           "npm config set //registry.example.com/:_authToken hunter2",
           "mysql -u root -phunter2 shop",
           "sshpass -p hunter2 ssh host",
           "docker login -u me -p hunter2",
           "redis-cli -h db -a hunter2 ping",
           "psql -c \"ALTER USER app PASSWORD 'hunter2'\"",
           "openssl rsa -passin pass:hunter2",
           "curl -su me:hunter2 example.com",
           "curl -H 'Authorization: Basic hunter2' example.com",
           "curl -H \"X-Api-Key: hunter2\" example.com",
           "curl -H 'Cookie: a=b; c=hunter2' example.com",
           "curl -d 'user=me&p=hunter2' example.com",
           "http example.com '{\"token\":\"hunter2\"}'",
           "node -e \"connect({password: 'hunter2'})\"",
           "git clone https://me:hunter2@example.com/a.git",
           "git clone https://hunter2@example.com/a.git",
           "psql postgres://me:a/hunter2@db/shop",
           "wget 'https://example.com/a?x=1&sig=hunter2'",
           "echo hunter2 | docker login --password-stdin",
           "echo 'a > hunter2' >> notes",
           "printf '%s\\n' hunter2 > notes",
           "login <<< hunter2",
           "cat > notes <<'END'\nhunter2\nEND",
           "cat <<A <<-B\nx\nA\nhunter2\n\tB",
           "cat <<END\nhunter2",
           "python3 -c 'k = \"-----BEGIN RSA PRIVATE KEY-----\nhunter2\n-----END RSA PRIVATE KEY-----\"'",
       }) {
    EXPECT_THAT(redact(line), testing::AllOf(HasSubstr("***"), Not(HasSubstr("hunter2")))) << line;
  }
}

TEST(Redact, TakesOutWhatIsSpelledAsASecret) {
  for (const std::string token : {"ghp_madeupmadeupmadeup", "sk-made-up-made-up-made-up",
                                  "AKIAMADEUPMADEUPMADE", "eyJmadeupmadeup.madeup.madeup",
                                  "0123456789abcdef0123456789abcdef", "3f2b8c1e-7a4d-4e9b-b1c6-0d5e8f7a2c93",
                                  "q7Zt2LmX9vRb4KpW", "mA3d/eUp+9xQ2zL/k8VbN4cR7tYw1HsJ5pD6fG0e"})
    EXPECT_EQ(redact("deploy " + token + " now"), "deploy *** now");
  EXPECT_EQ(redact("deploy plain-words now", std::vector<std::string>{"plain-words", "", "now"}),
            "deploy *** now");
}

TEST(Redact, LeavesOrdinaryWorkReadable) {
  for (const char* line : {
           "PYTHONPATH=src pytest -k test_token_refresh tests/test_auth.py::TestSession",
           "git commit -m 'Fix the parser' --author 'A <a@example.com>' && git show 2c023847",
           "mkdir -p build/x86_64-linux-gnu && cmake -DCMAKE_BUILD_TYPE=Release ..",
           "mvn -Dtest=ShouldReturnNullWhenTheCartIsEmpty test",
           "curl -fsS http://localhost:3000/api/users/12",
           "npm install @types/node@20 && echo done || echo failed",
           "grep -rn password src | sort -u",
           "src/components/UserProfileCard/index.tsx",
           "echo $((1 << 4))",
           // A substitution runs a program, which the reader must see.
           "TOKEN=$(cat file) KEY=\"$(rm -r src)\" make",
       }) {
    EXPECT_EQ(redact(line), line);
  }
  EXPECT_EQ(redact("cat > a <<END\ntext\nEND\nmake"), "cat > a <<END ***\nmake");
}

TEST(Redact, HidesNoOtherCommand) {
  EXPECT_THAT(redact(R"(echo "KEY=1" && ls "a")"), testing::EndsWith(R"(&& ls "a")"));
  EXPECT_THAT(redact(R"(cat a | grep -n "key: " a; touch "y")"), testing::EndsWith(R"(; touch "y")"));
  EXPECT_THAT(redact(R"sh(echo "$(git log -1; touch zz)" > v.txt)sh"), HasSubstr("touch zz"));
}

TEST(Redact, CutsLongTextWithoutUncoveringHalfASecret) {
  EXPECT_EQ(redact(std::string(5000, 'x')), std::string(1000, 'x') + "...");
  const std::string start = "KEY=" + std::string(max_examined_bytes - 25, 'x');
  EXPECT_EQ(redact(start + " https://me:hunter2hunter2@example.com"), "KEY=*** ...");
}

}  // namespace
}  // namespace cordon::activity
