// An image as its file stores it: row after row, and perhaps on its side.
#pragma once

#include "kernels/shape.h"

namespace halfpixel {

// What sets a stored image upright: its flips, and then a transposition.
struct Orientation {
  // Any value but 2 to 8 leaves the image as it is.
  Orientation(int exif = 1)
      : flips_rows(exif == 3 || exif == 4 || exif == 6 || exif == 7),
        flips_columns(exif == 2 || exif == 3 || exif == 7 || exif == 8),
        transposes(exif >= 5 && exif <= 8) {}

  // Zero for an image that is upright.
  int Code() const { return flips_rows | flips_columns << 1 | transposes << 2; }

  bool flips_rows, flips_columns, transposes;
};

// Of uint8, with one to four channels.
struct StoredImage {
  Shape UprightShape() const {
    return orientation.transposes ? Shape{width, height, channels} : Shape{height, width, channels};
  }

  // Writes the stored rows from `top` on to their places in the upright image.
  void Turn(const uint8_t* strip, int64_t top, int64_t rows, uint8_t* upright) const;

  int64_t height = 0, width = 0;
  int channels = 0;
  Orientation orientation;
};

// Decodes no more than is asked for. Each call throws if the file is damaged.
class RowReader {
 public:
  virtual ~RowReader() = default;

  virtual const StoredImage& image() const = 0;
  // Once, before the first row: the columns that are wanted.
  virtual void Start(int64_t first_column, int64_t columns) = 0;
  // Each row lies below the one before.
  virtual void Read(int64_t row, uint8_t* target) = 0;
  // Makes sure that the rest of the file is whole.
  virtual void Finish() = 0;
};

}  // namespace halfpixel
