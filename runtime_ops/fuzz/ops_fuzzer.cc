// Any call of any op gives a result or an error, and the same on every vector path of this processor.
// The ops that take a file get none here: codecs_fuzzer.cc has those.
#include <cstdlib>

#include "arbitrary_call.h"
#include "kernels/vector_path.h"

namespace halfpixel {

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  static const std::vector<const OpDefinition*> ops = fuzz::Ops(/*taking_a_file=*/false);
  static const std::vector<std::string> paths = VectorPaths();
  if (size == 0) return 0;
  std::vector<std::optional<uint64_t>> digests;
  for (const std::string& path : paths) {
    UseVectorPath(path);
    digests.push_back(fuzz::RunArbitraryCall(*ops[bytes[0] % ops.size()], bytes + 1, size - 1));
    if (digests.back() != digests.front()) std::abort();
  }
  return 0;
}

}  // namespace halfpixel
