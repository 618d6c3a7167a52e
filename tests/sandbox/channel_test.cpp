#include "sandbox/channel.h"

#include <map>
#include <set>
#include <thread>

#include <gtest/gtest.h>

#include "base/io.h"
#include "sandbox/launch.h"

namespace cordon::sandbox {
namespace {

TEST(Channel, AMessageDecodesOnlyWhenItIsWhole) {
  const Launch launch{
      .program = "/bin/sh", .argv = {"sh", std::string("a\0b", 3)}, .guards = {{Guard::Kind::hidden, "/x"}}};
  const std::string bytes = encode(launch);
  const auto decoded = decode<Launch>(bytes);
  ASSERT_TRUE(decoded);
  EXPECT_EQ(decoded->argv, launch.argv);
  EXPECT_EQ(decoded->guards.at(0).kind, Guard::Kind::hidden);
  for (size_t length = 0; length < bytes.size(); ++length)
    EXPECT_FALSE(decode<Launch>(bytes.substr(0, length))) << length;
  EXPECT_FALSE(decode<Launch>(bytes + "x"));
  EXPECT_FALSE(decode<Launch>(std::string(64, '\xff')));
}

TEST(Channel, AMapOrSetWithARepeatedOrMisplacedKeyIsRefused) {
  using Entries = std::vector<std::pair<int, int>>;
  using Map = std::map<int, int>;
  EXPECT_EQ(decode<Map>(encode(Entries{{1, 7}, {2, 8}})).value(), (Map{{1, 7}, {2, 8}}));
  EXPECT_FALSE(decode<Map>(encode(Entries{{1, 7}, {1, 8}})));
  EXPECT_FALSE(decode<Map>(encode(Entries{{2, 7}, {1, 8}})));
  EXPECT_EQ(decode<std::set<int>>(encode(std::vector{1, 2})).value(), (std::set{1, 2}));
  EXPECT_FALSE(decode<std::set<int>>(encode(std::vector{1, 1})));
}

TEST(Channel, APacketLargerThanTheSocketArrivesWithItsDescriptor) {
  auto channel = make_channel().value();
  const Pipe pipe = make_pipe().value();
  const std::string bytes = std::string(mib, 'x') + "end";
  const int sent = pipe.write.get();
  const std::jthread sender(
      [&] { EXPECT_TRUE(send_packet(channel.first.get(), bytes, std::span(&sent, 1))); });
  const Packet packet = receive_packet(channel.second.get()).value();
  EXPECT_TRUE(packet.bytes == bytes);
  ASSERT_EQ(packet.fds.size(), 1U);
  char through = 0;
  ASSERT_TRUE(write_all(packet.fds[0].get(), "!"));
  EXPECT_EQ(::read(pipe.read.get(), &through, 1), 1);
}

TEST(Channel, ThePeersLastWordsArriveEvenIfItLeftMessagesUnread) {
  auto channel = make_channel().value();
  ASSERT_TRUE(send_packet(channel.first.get(), "never read"));
  ASSERT_TRUE(send_packet(channel.second.get(), "exited"));
  channel.second.reset();
  EXPECT_EQ(receive_packet(channel.first.get()).value().bytes, "exited");
  EXPECT_EQ(receive_packet(channel.first.get()).error().system_error, EPIPE);
}

TEST(View, OnlySortedNormalPathsOutsideProcPass) {
  const auto passes = [](const std::vector<std::string>& targets) {
    View view;
    for (const std::string& target : targets) view.push_back({.target = target});
    return check_view(view).has_value();
  };
  EXPECT_TRUE(passes({"/a", "/a/b", "/b"}));
  for (const char* target : {"/", "a", "/a/../b", "/a/", "/proc", "/proc/sys"})
    EXPECT_FALSE(passes({target})) << target;
  EXPECT_FALSE(passes({"/b", "/a"}));
  EXPECT_FALSE(passes({"/a", "/a"}));
}

TEST(Channel, SendingToAPeerThatLeftMessagesUnreadIsTheSameErrorEachTime) {
  auto channel = make_channel().value();
  ASSERT_TRUE(send_packet(channel.first.get(), "unread"));
  channel.second.reset();
  for (int round = 0; round < 2; ++round)
    EXPECT_EQ(send_packet(channel.first.get(), "late").error().system_error, EPIPE);
}

}  // namespace
}  // namespace cordon::sandbox
