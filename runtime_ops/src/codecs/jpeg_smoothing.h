// Estimates the low frequencies that the scans of a progressive JPEG left out, from the means of the blocks
// around. Releases of libjpeg-turbo do that differently, so here are TensorFlow's 2.1.4 and the loaders' 3.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "codecs/jpeg_library.h"

namespace halfpixel::codecs {

class BlockSmoother {
 public:
  // The mean and the nine lowest frequencies, in zigzag order.
  static constexpr int kCoefficients = 10;
  // How many low bits of each are unknown, or -1 for all.
  using MissingBits = std::array<int, kCoefficients>;

  // Which blocks stand in for those past the image's edges.
  enum class Edges { kRelease2, kRelease3 };

  explicit BlockSmoother(jpeg_decompress_struct& info) : info_(info) {}

  // The reader of the scans calls these as things happen.
  void OnScan();
  void OnRow();
  void OnOutOfData();
  void OnRestart() { out_of_data_ = false; }

  // Once the scans are read. It allocates, so it must not be called where libjpeg's errors jump.
  bool Prepare();
  // Changes the blocks in place. `first_unit` is the first column of MCUs that will be shown.
  void Smooth(jvirt_barray_ptr* planes, JDIMENSION first_unit, Edges edges);

 private:
  void SmoothPlane(const jpeg_component_info& component, jvirt_barray_ptr plane, int64_t first_column,
                   Edges edges);

  jpeg_decompress_struct& info_;
  // For each component: now, and before its latest scan.
  std::array<MissingBits, MAX_COMPONENTS> missing_{}, missing_before_{};
  bool out_of_data_ = false;
  // The last row of MCUs that the latest scan had data for.
  JDIMENSION last_reached_row_ = 0;
  std::vector<JCOEF> means_;
};

}  // namespace halfpixel::codecs
