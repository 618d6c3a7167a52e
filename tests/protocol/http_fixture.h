#pragma once

#include <atomic>
#include <csignal>
#include <thread>

#include <gtest/gtest.h>

#include "fake_service.h"
#include "http_client/client.h"
#include "protocol/serve.h"

namespace cordon::protocol {

/// Serves the fake service on a thread, from the first connect().
class Http : public testing::Test {
 protected:
  http_client::Client connect() {
    if (!server_.joinable()) {
      options.on_listening = [this](const std::string& url) { port_ = http_client::port_in(url); };
      server_ = std::thread([this] {
        EXPECT_TRUE(serve_http(service, options));
        ended = true;
      });
      EXPECT_TRUE(support::eventually([&] { return port_ != 0; }));
    }
    return http_client::Client(port_);
  }

  void stop() {
    if (!server_.joinable()) return;
    if (!ended) std::raise(SIGTERM);
    server_.join();
  }

  void TearDown() override { stop(); }

  FakeService service;
  HttpOptions options{.port = 0};
  std::atomic<bool> ended = false;
  const std::string ping = request_text(1, "ping");

 private:
  std::atomic<uint16_t> port_ = 0;
  std::thread server_;
};

}  // namespace cordon::protocol
