// What the ICC profile of a colour PNG means to TensorFlow.
#pragma once

#include "codecs/decode.h"

namespace halfpixel::codecs {

enum class Profile {
  kInvalid,
  kSrgb,  // byte for byte one of the seven published sRGB profiles
  kOther,
};

// `content` is that of an iCCP chunk.
Profile ClassifyProfile(Bytes content);

}  // namespace halfpixel::codecs
