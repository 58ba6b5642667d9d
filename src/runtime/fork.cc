#include "runtime/fork.h"

#include <pthread.h>

namespace graph::detail {
namespace {

constinit std::mutex shared_mutex;
constinit int fork_depth = 0;

[[gnu::constructor]] void InstallForkHandlers() {
  pthread_atfork([] { shared_mutex.lock(); }, [] { shared_mutex.unlock(); },
                 [] {
                   ++fork_depth;
                   shared_mutex.unlock();
                 });
}

}  // namespace

std::unique_lock<std::mutex> LockShared() {
  return std::unique_lock(shared_mutex);
}

int ForkDepth() { return fork_depth; }

}  // namespace graph::detail
