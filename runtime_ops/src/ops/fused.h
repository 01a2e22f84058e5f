// One of our resizes, with the rule of its tables before it, and a frame and levels after it.
#pragma once

#include <deque>
#include <mutex>

#include "kernels/levels.h"
#include "kernels/streamed_resize.h"
#include "ops/resize_bytes.h"
#include "ops/rule.h"

namespace halfpixel {

class FusedResize {
 public:
  explicit FusedResize(const Attributes& attributes);

  void Run(const Tensor& levels, const Tensor& image, Context& context) const;
  void Run(const Tensor& levels, RowReader& reader, Context& context) const;

 private:
  // All that follows from the size of an image.
  struct Plan;

  // `stored` is given for an image that is yet to be decoded.
  std::shared_ptr<const Plan> PlanFor(const Tensor& image, const StoredImage* stored) const;
  std::shared_ptr<const Plan> NewPlan(const Shape& key, const Tensor& image, const StoredImage* stored) const;
  void Resize(const Plan& plan, const Tensor& image, Context& context) const;
  // Has `resize` write the output, or what the levels are looked up for.
  void Finish(const Plan& plan, const Tensor& levels, ElementType image_type, Context& context,
              const std::function<void(Context&)>& resize) const;

  const Node resize_;
  const Layout layout_;
  const Rule rule_;
  const std::string input_axes_, output_axes_;
  mutable std::mutex mutex_;
  // The last used first.
  mutable std::deque<std::shared_ptr<const Plan>> plans_;
};

}  // namespace halfpixel
