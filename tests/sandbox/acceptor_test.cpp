#include "sandbox/proxy/acceptor.h"

#include <sys/socket.h>

#include <atomic>

#include <gmock/gmock.h>

#include "sandbox/proxy/sockets.h"
#include "support/child.h"

namespace cordon::proxy {
namespace {

class Listening : public testing::Test {
 protected:
  void serve(Acceptor::Handler handler) {
    service = acceptor.serve(listener.get(), std::move(handler)).value();
  }
  Fd connect() const { return connect_to({&ipv4_loopback, 1}, port, open_host_socket, deadline).value(); }

  std::string read_to_end(const Fd& socket) const {
    std::string bytes;
    Result<> more;
    while (more) more = receive_more(socket.get(), bytes, deadline);
    EXPECT_EQ(more.error().system_error, ECONNRESET);
    return bytes;
  }

  const Deadline deadline{-1, support::patience};
  Fd listener = open_host_socket(AF_INET).value();
  uint16_t port = listen_on_loopback(listener.get(), 0).value();
  std::atomic<size_t> arrived = 0;
  Acceptor acceptor;
  std::unique_ptr<Acceptor::Service> service;
};

TEST_F(Listening, ClientsOverTheLimitWaitTheirTurnAndAllEndWithTheService) {
  serve([&](int client, int stop) {
    ++arrived;
    std::string bytes;
    EXPECT_FALSE(receive_more(client, bytes, {stop, 2 * support::patience}));
  });
  std::vector<Fd> clients(Acceptor::max_connections_each + 2);
  for (Fd& client : clients) client = connect();
  ASSERT_TRUE(support::eventually([&] { return arrived == Acceptor::max_connections_each; }));
  clients[0].reset();
  ASSERT_TRUE(support::eventually([&] { return arrived == Acceptor::max_connections_each + 1; }));

  service.reset();
  ASSERT_TRUE(stop_listening(listener.get()));
  EXPECT_EQ(read_to_end(clients[1]), "");
  EXPECT_EQ(read_to_end(clients.back()), "");
  EXPECT_EQ(arrived, Acceptor::max_connections_each + 1);
  EXPECT_TRUE(listen_on_loopback(listener.get(), 0));
}

TEST_F(Listening, TheProcessKnowsItsOwnPorts) {
  EXPECT_TRUE(is_listening_on(port).value());
  listener.reset();
  EXPECT_FALSE(is_listening_on(port).value());
}

}  // namespace
}  // namespace cordon::proxy
