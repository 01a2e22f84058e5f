// Any call of any op gives a result or an error.
#include "arbitrary_call.h"
#include "ops/registry.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  const auto& ops = halfpixel::AllOps();
  if (size > 0) halfpixel::fuzz::RunArbitraryCall(ops[bytes[0] % ops.size()], bytes + 1, size - 1);
  return 0;
}
