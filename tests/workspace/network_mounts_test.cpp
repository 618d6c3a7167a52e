#include "workspace/root/network_mounts.h"

#include <sys/sysmacros.h>

#include <gmock/gmock.h>

namespace cordon::workspace {
namespace {

TEST(NetworkMounts, AreToldByTheTypeAfterTheOptionalFields) {
  EXPECT_THAT(network_devices_in("22 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                                 "30 22 0:41 / /work rw - 9p work rw,trans=virtio\n"
                                 "31 22 0:300 / /srv rw shared:4 master:2 - nfs4 files:/srv rw\n"
                                 "32 22 0:43 / /nfs rw - tmpfs 9p rw\n"),
              testing::ElementsAre(makedev(0, 41), makedev(0, 300)));
}

}  // namespace
}  // namespace cordon::workspace
