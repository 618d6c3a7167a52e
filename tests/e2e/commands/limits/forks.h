#pragma once

namespace cordon {

/// For `python3 -S`. Tries for 40 children at once, and prints how many it got. They end when it does.
inline constexpr const char* forty_forks = R"(import os
hold, release = os.pipe()
started = 0
try:
    while started < 40:
        if os.fork() == 0:
            os.close(release)
            os.read(hold, 1)
            os._exit(0)
        started += 1
except BlockingIOError:
    pass
os.close(release)
for _ in range(started):
    os.wait()
print(started)
)";

}  // namespace cordon
