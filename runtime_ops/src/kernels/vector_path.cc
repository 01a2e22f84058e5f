#include "kernels/vector_path.h"

#include <stdexcept>

#include "host/process.h"
#include "kernels/row_kernels.h"

namespace halfpixel {

// One for each build of vector/row_kernels.cc and of vector/dot_kernels.cc.
extern const RowKernels kBaselineRowKernels, kAvx2RowKernels, kAvx512RowKernels;
extern const DotKernels kVnniDotKernels;

namespace {

struct Target {
  const char* name;
  const RowKernels* kernels;
  const DotKernels* dots = nullptr;
};

// Narrowest first.
std::vector<Target> AvailableTargets() {
  std::vector<Target> targets{{"baseline", &kBaselineRowKernels}};
#if defined(__aarch64__)
  targets.push_back({"neon", &kBaselineRowKernels});
#elif HALFPIXEL_X86_TARGETS
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return targets;
  targets.push_back({"avx2", &kAvx2RowKernels});
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    targets.push_back({"avx512", &kAvx512RowKernels});
    if (__builtin_cpu_supports("avx512vnni"))
      targets.push_back({"vnni", &kAvx512RowKernels, &kVnniDotKernels});
  }
#endif
  return targets;
}

Target FindTarget(const std::string& wanted) {
  const std::vector<Target> targets = AvailableTargets();
  if (wanted.empty()) return targets.back();
  std::string names;
  for (const Target& target : targets) {
    if (wanted == target.name) return target;
    names += (names.empty() ? "" : ", ") + std::string(target.name);
  }
  throw std::invalid_argument("HALFPIXEL_VECTOR_PATH is \"" + wanted +
                              "\", but this processor has only: " + names);
}

Target& ActiveTarget() {
  static Target target = FindTarget(host::Variable("HALFPIXEL_VECTOR_PATH"));
  return target;
}

}  // namespace

std::vector<std::string> VectorPaths() {
  std::vector<std::string> names;
  for (const Target& target : AvailableTargets()) names.push_back(target.name);
  return names;
}

const char* ActiveVectorPath() { return ActiveTarget().name; }

void UseVectorPath(const std::string& name) { ActiveTarget() = FindTarget(name); }

const RowKernels& ActiveRowKernels() { return *ActiveTarget().kernels; }

const DotKernels* ActiveDotKernels() { return ActiveTarget().dots; }

}  // namespace halfpixel
