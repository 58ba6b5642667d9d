// Stands in for cuda/backend.cc in a build without nvcc.
#include "runtime/backend.h"
#include "runtime/capture.h"
#include "runtime/check.h"

namespace graph::detail {

Backend* CudaBackend(int index) {
  Fail<std::invalid_argument>("device is 'cuda:", index,
                              "', but graphloader was built without CUDA; "
                              "build it with nvcc on the PATH, or use 'cpu'");
}

RelaxedCapture::RelaxedCapture() = default;
RelaxedCapture::~RelaxedCapture() = default;

int CudaVersion() { return 0; }

void PushProfilerRange(const char*) {}
void PopProfilerRange() {}

}  // namespace graph::detail
