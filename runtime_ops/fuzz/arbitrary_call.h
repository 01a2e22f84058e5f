// Calls an op with shapes, tables and attributes made up from a string of bytes, with no runtime around it.
#pragma once

#include <optional>
#include <string_view>

#include "ops/op.h"

namespace halfpixel::fuzz {

// The ops of the registry that take a file or a request, or else the others.
std::vector<const OpDefinition*> Ops(bool taking_a_file);

// Returns a digest of the output, or nothing if the op refused the call. Most bytes make a valid call, and
// the same bytes make the same call on every processor. All NaNs have the same digest.
std::optional<uint64_t> RunArbitraryCall(const OpDefinition& definition, const uint8_t* bytes, size_t size,
                                         std::string_view file = {});

}  // namespace halfpixel::fuzz
