// Each documented limit, from both sides. HeavyLimit takes gigabytes or minutes, so only `./dev limits` runs
// it.

#include <list>
#include <thread>

#include "fixture.h"
#include "support/machine.h"

namespace cordon {
namespace {

namespace json = boost::json;
using namespace std::chrono_literals;

/// The kernel ends a daemon that takes more than 3 GiB or two minutes of CPU time.
void cap(pid_t pid) {
  if (!memory_is_measurable) return;
  set_soft_limit(pid, RLIMIT_DATA, 3072 * mib);
  set_soft_limit(pid, RLIMIT_CPU, 120);
}

std::string padded_ping(size_t bytes, std::string_view start, std::string_view unit, std::string_view end) {
  std::string text = fmt::format(R"({{"jsonrpc":"2.0","id":1,"method":"ping","padding":{})", start);
  text.reserve(bytes);
  while (text.size() + unit.size() + end.size() < bytes) text += unit;
  text += end;
  text.resize(bytes - 1, ' ');
  return text + "}";
}

class Limit : public Fault {
 protected:
  void SetUp() override { cap(pid()); }

  void finish(const std::string& cmd) {
    Reply reply = exec(cmd, {{"tty", false}, {"max_output_bytes", 16}});
    last_id = reply.str("command_id");
    while (reply.str("status") == "running")
      reply = call("write_stdin", {{"command_id", last_id}, {"max_output_bytes", 16}});
    ASSERT_EQ(reply.number("exit_code"), 0);
  }

  Reply output_of(const std::string& id) {
    return call("read_output", {{"output_ref", fmt::format("command:{}:stdout", id)}, {"limit", 1}});
  }

  std::string history() {
    return project.sh(support::cordon_program() +
                      " history --brief | awk '/^patch/ { print $2 }' | sort -n | xargs");
  }

  std::string last_id;
};
using HeavyLimit = Limit;

TEST_F(Limit, EveryNumericArgumentIsTakenAtItsBoundsAndRefusedPastThem) {
  // One transparent pixel.
  project.sh("base64 -d > dot.gif <<< R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7");
  finish("echo some");
  const json::object required{{"path", "src/a.txt"},
                              {"query", "alpha"},
                              {"cmd", "true"},
                              {"command_id", last_id},
                              {"output_ref", fmt::format("command:{}:stdout", last_id)},
                              {"tool_name", "exec_command"},
                              {"permission", "network"},
                              {"reason", "A test"},
                              {"arguments", {{"cmd", "true"}}}};
  const json::object listed = served().receive(served().send("tools/list"));
  int tried = 0;
  for (const json::value& tool : listed.at("result").at("tools").as_array()) {
    const std::string name(tool.at("name").as_string());
    json::object schema = tool.at("inputSchema").as_object();
    schema.emplace("required", json::array());
    for (const auto& [argument, property] : schema["properties"].as_object()) {
      if (property.at("type") != "integer") continue;
      const auto with = [&, key = argument](const json::value& value) {
        json::object arguments{{key, value}};
        for (const json::value& each : schema["required"].as_array())
          arguments[each.as_string()] = required.at(each.as_string());
        if (name == "view_image") arguments["path"] = "dot.gif";
        return call(name, arguments);
      };
      SCOPED_TRACE(fmt::format("{} {}", name, std::string_view(argument)));
      const json::value* minimum = property.as_object().if_contains("minimum");
      const json::value* maximum = property.as_object().if_contains("maximum");
      const int64_t low = minimum != nullptr ? minimum->as_int64() : 0;
      const int64_t high = maximum != nullptr ? maximum->as_int64() : INT64_MAX;
      const std::string rule = fmt::format("`{}` must be", std::string_view(argument));
      expect_refusal(with(low - 1), "INVALID_ARGUMENT", rule);
      expect_refusal(with(static_cast<uint64_t>(high) + 1), "INVALID_ARGUMENT", rule);
      for (const Reply& reply : {with(low), with(high)}) {
        EXPECT_THAT(reply.text(), testing::Not(HasSubstr(rule)));
        EXPECT_NE(reply.code(), "INTERNAL_ERROR") << reply;
      }
      ++tried;
    }
  }
  EXPECT_GE(tried, 40);
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(Limit, AnHttpMessageHas32MibAnd64Levels) {
  const HttpDaemon server(project);
  cap(server.process.pid());
  const auto post = [&](const std::string& body) { return http_client::Client(server.port).post(body); };
  const auto nested = [](size_t levels) {
    return padded_ping(256, std::string(levels - 1, '['), " ", std::string(levels - 1, ']'));
  };
  EXPECT_EQ(post(nested(64)).status, 200);
  EXPECT_THAT(post(nested(65)).body, HasSubstr("64"));
  EXPECT_EQ(post(padded_ping(32 * mib, "\"", "xxxxxxxxxxxxxxxx", "\"")).status, 200);
  const http_client::Response refused =
      http_client::Client(server.port).post("", {{"Content-Length", std::to_string(32 * mib + 1)}});
  EXPECT_EQ(refused.status, 413);
  EXPECT_THAT(refused.body, HasSubstr("32 MiB"));
  expect_peak_below(server.process.pid(), 200 * mib);
}

TEST_F(Limit, HttpHas1024Connections) {
  const rlim_t usual = set_soft_limit(0, RLIMIT_NOFILE, 4096);
  const HttpDaemon server(project);
  cap(server.process.pid());
  std::list<http_client::Client> clients;
  while (clients.size() < 1024) ASSERT_EQ(clients.emplace_back(server.port).post(http_ping).status, 200);
  const http_client::Response refused = http_client::Client(server.port).receive();
  EXPECT_EQ(refused.status, 503);
  EXPECT_THAT(refused.body, HasSubstr("1024 connections"));
  clients.pop_front();
  EXPECT_TRUE(eventually([&] { return server.ping("") == 200; }));
  expect_peak_below(server.process.pid(), 128 * mib);
  set_soft_limit(0, RLIMIT_NOFILE, usual);
}

TEST_F(Limit, ACommandLineHasOneMib) {
  const std::string line = "echo whole #" + std::string(mib - 12, 'x');
  EXPECT_EQ(exec(line).str("stdout"), "whole\n");
  EXPECT_THAT(exec(line + "x").text(), HasSubstr("1048576"));
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(Limit, AStreamKeeps64Mib) {
  for (const int64_t extra : {0, 1}) {
    finish(fmt::format("head -c {} /dev/zero", 64 * mib + extra));
    EXPECT_EQ(output_of(last_id).number("evicted_gap_bytes"), extra);
  }
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(Limit, HistoryLasts30Days) {
  constexpr int64_t month = int64_t{30} * 24 * 60 * 60;
  for (const char* name : {"a", "b"}) ASSERT_TRUE(call("apply_patch", adding(name)).ok());
  project.sh(
      fmt::format("python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.argv[2])' "
                  "~/.local/state/cordon/work-*/history/history.db 'UPDATE entries SET time = time - {} + "
                  "900 * id - 901'",
                  month));
  ASSERT_TRUE(call("apply_patch", adding("c")).ok());
  ASSERT_EQ(project.cordon({"gc"}).status, 0);
  EXPECT_EQ(history(), "2 3\n");
}

TEST_F(Limit, AMessageHasAMillionValues) {
  const auto answer_to = [&](const std::string& message) {
    served().process().write(message + "\n");
    return served().process().read_line();
  };
  const auto ping_of = [](size_t values) {
    // The message, its four members, and the first item, whose commas are text.
    std::string text = R"({"jsonrpc":"2.0","id":1,"method":"ping","padding":["\",[{\\")";
    for (size_t count = 6; count < values; ++count) text += ",0";
    return text + "]}";
  };
  EXPECT_THAT(answer_to(ping_of(1'000'000)), HasSubstr("result"));
  EXPECT_THAT(answer_to(ping_of(1'000'001)),
              testing::AllOf(HasSubstr(R"("id":1,)"), HasSubstr("limit of 1000000 values")));
  expect_peak_below(pid(), 128 * mib);
}

TEST_F(HeavyLimit, AMessageOfTheSmallestValuesIsRefusedBeforeItIsBuilt) {
  for (const char* unit : {"0,", "[[[[]]]],", "{\"\":0},"}) {
    served().process().write(padded_ping(32 * mib, "[", unit, "0]") + "\n");
    EXPECT_THAT(served().process().read_line(), HasSubstr("limit of 1000000 values"));
  }
  expect_peak_below(pid(), 128 * mib);
}

TEST_F(HeavyLimit, HttpBodiesHave256MibInAll) {
  const HttpDaemon server(project);
  cap(server.process.pid());
  const auto padded = [](size_t bytes) { return padded_ping(bytes, "\"", "xxxxxxxxxxxxxxxx", "\""); };
  const auto post = [&](size_t bytes) { return http_client::Client(server.port).post(padded(bytes)); };
  const std::string request = http_client::post_text(padded(32 * mib));
  const size_t all_but_one = request.size() - 1;
  std::list<http_client::Client> slow;
  while (slow.size() < 8) slow.emplace_back(server.port).send(request.substr(0, all_but_one));
  // Until then, the request below could take the room that the last of them needs.
  wait_until_quiet(server.process.pid());

  const http_client::Response refused = post(128 * kib);
  EXPECT_EQ(refused.status, 503);
  EXPECT_THAT(refused.body, HasSubstr("256 MiB"));
  EXPECT_EQ(post(64 * kib).status, 200);
  slow.front().send(request.substr(all_but_one));
  EXPECT_EQ(slow.front().receive().status, 200);
  slow.pop_back();
  EXPECT_EQ(post(32 * mib).status, 200);
  expect_peak_below(server.process.pid(), 512 * mib);
}

/// A call with an answer of over 4 MiB.
std::string large_read(const support::Project& project) {
  project.write("large", std::string(mib, '"'));
  return R"({"jsonrpc":"2.0","id":0,"method":"tools/call","params":{"name":"read_file",)"
         R"("arguments":{"path":"large","max_bytes":1048576}}})";
}

/// Of such answers, those that fill the budget were given, with at most one more for each worker.
void expect_budget_was_kept(size_t bytes) {
  EXPECT_GT(bytes, 128 * mib);
  EXPECT_LT(bytes, (128 + 17 * 5) * mib);
}

TEST_F(HeavyLimit, UnreadAnswersOnStdioHave128Mib) {
  constexpr size_t calls = 100;
  const std::vector<std::string> requests(calls, large_read(project));
  served().process().write(join(requests, "\n") + "\n");
  wait_until_quiet(pid());
  expect_peak_below(pid(), 640 * mib);
  size_t bytes = 0;
  for (size_t i = 0; i < calls; ++i) {
    const std::string answer = served().process().read_line();
    if (answer.size() < mib) {
      EXPECT_THAT(answer, HasSubstr("128 MiB of earlier answers wait to be read"));
    }
    bytes += answer.size();
  }
  expect_budget_was_kept(bytes);
  expect_all_works();
}

TEST_F(HeavyLimit, ABatchsAnswersHave128Mib) {
  const std::vector<std::string> requests(64, large_read(project));
  served().process().write("[" + join(requests, ",") + "]\n");
  const std::string answers = served().process().read_line();
  expect_budget_was_kept(answers.size());
  EXPECT_TRUE(answers.contains("or make a smaller batch"));
  expect_all_works();
}

TEST_F(HeavyLimit, APatchHas2000Files) {
  std::string blocks;
  for (int i = 0; i < 2000; ++i) blocks += fmt::format("*** Add File: many/{}\n+x\n", i);
  EXPECT_THAT(call("apply_patch", patch_of(blocks + "*** Add File: extra\n")).text(),
              HasSubstr("limit is 2000"));
  EXPECT_EQ(call("apply_patch", patch_of(blocks)).number("additions"), 2000);
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(HeavyLimit, APatchedFileHas64Mib) {
  for (const size_t width : {63, 0}) {
    project.sh(
        fmt::format("{{ echo old; yes '{}' | head -c {}; }} > big", std::string(width, 'x'), 64 * mib - 4));
    EXPECT_THAT(call("apply_patch", patch_of("*** Update File: big\n-old\n+four\n")).text(),
                HasSubstr("64 MiB"));
    EXPECT_EQ(call("apply_patch", patch_of("*** Update File: big\n-old\n+new\n")).code(), "ok");
    project.sh("echo >> big");
    EXPECT_THAT(call("apply_patch", patch_of("*** Update File: big\n-new\n+x\n")).text(),
                HasSubstr("64 MiB"));
    expect_peak_below(pid(), width == 0 ? 2048 * mib : 512 * mib);
  }
}

TEST_F(HeavyLimit, APatchHas512MibInAll) {
  std::string blocks;
  for (int i = 0; i < 8; ++i) blocks += fmt::format("*** Delete File: big{}\n", i);
  project.sh("truncate -s 64M big{0..7}");
  EXPECT_THAT(call("apply_patch", patch_of(blocks + "*** Delete File: src/a.txt\n")).text(),
              HasSubstr("512 MiB"));
  EXPECT_EQ(call("apply_patch", patch_of(blocks)).code(), "ok");
  expect_peak_below(pid(), 2048 * mib);
}

TEST_F(HeavyLimit, AnUndoMayBeLargerThanMemory) {
  project.sh("mkdir big; for i in 1 2 3 4; do head -c 400M /dev/urandom >big/$i; done");
  const std::string sums = project.sh("cksum big/*");
  finish("rm big/*");
  expect_peak_below(pid(), 64 * mib);
  project.sh("ulimit -d 200000; " + support::cordon_program() + " undo");
  EXPECT_EQ(project.sh("cksum big/*"), sums);
}

TEST_F(HeavyLimit, OutputKeepsOneGib) {
  std::vector<std::string> ids;
  for (int i = 0; i < 16; ++i) {
    finish("head -c 64M /dev/zero");
    ids.push_back(last_id);
  }
  EXPECT_EQ(output_of(ids[0]).code(), "ok");
  finish("head -c 1M /dev/zero");
  expect_refusal(output_of(ids[0]), "COMMAND_NOT_FOUND", "when room is needed");
  EXPECT_EQ(output_of(ids[1]).number("evicted_gap_bytes"), 0);
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(HeavyLimit, All128CommandsMayWriteAtOnce) {
  project.write("write.sh", "read; head -c 10M /dev/zero | tr '\\0' x; echo; echo written; exec sleep 600");
  std::vector<std::string> ids(128);
  for (std::string& id : ids)
    id = exec("bash write.sh", {{"yield_time_ms", 0}, {"tty", false}}).str("command_id");
  expect_refusal(exec("true"), "COMMAND_LIMIT_REACHED", "128");
  for (const std::string& id : ids)
    call("write_stdin", {{"command_id", id}, {"chars", "\n"}, {"yield_time_ms", 0}});
  int64_t kept = 0;
  for (const std::string& id : ids) {
    ASSERT_TRUE(eventually([&] { return output_of(id).number("total_stream_bytes") == 10 * mib + 9; }));
    kept += static_cast<int64_t>(10 * mib) - output_of(id).number("evicted_gap_bytes");
  }
  EXPECT_LE(kept, 1024 * mib + ids.size() * 64 * kib);
  expect_peak_below(pid(), 128 * mib);
}

TEST_F(HeavyLimit, AnImageHas100Megapixels) {
  project.write("draw.py", R"(
import struct, zlib
def chunk(kind, data):
    return struct.pack('>I', len(data)) + kind + data + struct.pack('>I', zlib.crc32(kind + data))
for height in 10000, 10001:
    open(f'{height}.png', 'wb').write(
        b'\x89PNG\r\n\x1a\n' + chunk(b'IHDR', struct.pack('>IIBBBBB', 10000, height, 1, 0, 0, 0, 0)) +
        chunk(b'IDAT', zlib.compress(bytes(1251 * height))) + chunk(b'IEND', b''))
)");
  project.sh("python3 draw.py");
  expect_refusal(call("view_image", {{"path", "10001.png"}}), "OUTPUT_TOO_LARGE", "100 megapixels");
  EXPECT_EQ(call("view_image", {{"path", "10000.png"}}).number("width"), 2000);
  expect_peak_below(pid(), 64 * mib);
}

TEST_F(HeavyLimit, HttpWaits10SecondsForHeaders120ForABodyAnd300BetweenRequests) {
  const HttpDaemon server(project);
  const std::string request = http_client::post_text(http_ping);
  struct Pause {
    size_t after_bytes;
    std::chrono::seconds limit;
  };
  std::vector<std::jthread> clients;
  for (const Pause pause : {Pause{20, 10s}, Pause{request.size() - 1, 120s}, Pause{request.size(), 300s}}) {
    for (const bool late : {false, true}) {
      clients.emplace_back([&, pause, late] {
        http_client::Client client(server.port);
        const bool idle = pause.after_bytes == request.size();
        client.send(request.substr(0, pause.after_bytes));
        if (idle) client.receive();
        std::this_thread::sleep_for(pause.limit + (late ? 1s : -2s));
        if (!late) client.send(request.substr(pause.after_bytes % request.size()));
        EXPECT_EQ(client.closed_by_server() ? 0 : client.receive().status, !late ? 200 : idle ? 0 : 408);
      });
    }
  }
}

}  // namespace
}  // namespace cordon
