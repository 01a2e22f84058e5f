// Prints a digest of each op's outputs over seeded calls. Every processor and vector path prints the same.
#include <cinttypes>
#include <cstdio>

#include "arbitrary_call.h"
#include "kernels/vector_path.h"
#include "ops/registry.h"

int main() {
  constexpr int kCalls = 600;
  try {
    halfpixel::ActiveVectorPath();
  } catch (const std::invalid_argument& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 2;
  }
  bool all_ran = true;
  for (const halfpixel::OpDefinition& definition : halfpixel::AllOps()) {
    uint64_t digest = 0;
    int results = 0;
    for (int call = 0; call < kCalls; ++call) {
      const uint8_t seed[] = {static_cast<uint8_t>(call), static_cast<uint8_t>(call / 3)};
      if (const auto result = halfpixel::fuzz::RunArbitraryCall(definition, seed, sizeof seed)) {
        digest = digest * 1099511628211u + *result;
        ++results;
      }
    }
    std::printf("%-32s %3d results  %016" PRIx64 "\n", definition.name, results, digest);
    all_ran &= results > 0;
  }
  if (!all_ran)
    std::fprintf(stderr, "An op refused every call: teach arbitrary_call.cc its inputs and attributes.\n");
  return all_ran ? 0 : 1;
}
