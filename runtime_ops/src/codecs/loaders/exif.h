// Finds the orientation in EXIF and XMP data. The loaders agree on sound data, and differ on damage.
#pragma once

#include "codecs/decode.h"

namespace halfpixel::codecs {

// Whether Pillow gets past the header of this EXIF data.
bool PillowReadsExif(Bytes exif);

// Either may be empty. XMP counts if the EXIF data has no such tag. Throws unless PillowReadsExif.
int PillowOrientation(Bytes exif, Bytes xmp);

// `tiff` starts at the byte order mark. Damage ends the search, and gives nothing.
std::optional<int> OpenCvOrientation(Bytes tiff);

constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

}  // namespace halfpixel::codecs
