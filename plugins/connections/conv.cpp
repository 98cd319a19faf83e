// A true convolution over [x, y, channel], stored once on each core and never unrolled.
#include "loihi.hpp"

using namespace ranvier;

namespace {

constexpr int max_extent = 32767;

struct Conv : loihi::Messaging {
  Array<int> kernel{
      this, "weights", {.min = -128, .max = 127, .doc = "[target channels, x, y, source channels / groups]"}};
  Array<int> stride{
      this, "stride", {.min = 1, .max = max_extent, .fallback = 1, .doc = "One number, or [x, y]"}};
  Array<int> padding{
      this,
      "padding",
      {.min = 0, .max = max_extent, .fallback = 0, .doc = "Zeros on both sides: one number, or [x, y]"}};
  Array<int> dilation{
      this, "dilation", {.min = 1, .max = max_extent, .fallback = 1, .doc = "One number, or [x, y]"}};
  Param groups{this, "groups", {.min = 1, .fallback = 1, .doc = "Separate runs of channels"}};
  Field weights{this, "weights", Signed{8}};

  Conv() { rows = Rows::kernel; }

  void check(Check& c) const override {
    if (pre.rank() != 3 || post.rank() != 3) {
      c.fail("a conv joins shapes of [x, y, channels], but 'from' has {} and 'to' has {}", pre, post);
    }
    for (const Array<int>* pair : {&stride, &padding, &dilation}) {
      if (!pair->is_scalar() && !pair->shape().is({2})) {
        c.fail(*pair, "its shape is {}, but it is one number or [x, y]", pair->shape());
      }
    }
    if (pre[2] % *groups != 0 || post[2] % *groups != 0) {
      c.fail(groups, "{} does not divide both {} source channels and {} target channels", *groups, pre[2],
             post[2]);
    }
    const Shape shape = kernel.shape();
    if (shape.rank() != 4 || shape.size() == 0 || shape[0] != post[2] || shape[3] != pre[2] / *groups) {
      c.fail(kernel, "its shape is {}, but these channels need [{}, x, y, {}]", shape, post[2],
             pre[2] / *groups);
    }
    if (shape[1] > max_extent || shape[2] > max_extent) {
      c.fail(kernel, "its shape is {}, but a kernel has at most {} taps along an axis", shape, max_extent);
    }
    if (!post.is({output_size(0), output_size(1), post[2]})) {
      c.fail("this kernel maps {} to [{}, {}, {}], but 'to' has shape {}", pre, output_size(0),
             output_size(1), post[2], post);
    }
  }

  [[nodiscard]] std::uint64_t output_size(int axis) const {
    const std::uint64_t padded = pre[axis] + std::uint64_t{2} * padding[axis];
    const std::uint64_t span = dilation[axis] * (kernel.shape()[axis + 1] - 1) + 1;
    return padded < span ? 0 : (padded - span) / stride[axis] + 1;
  }

  [[nodiscard]] ranvier_kernel_axis axis(int index) const {
    const auto pitch = [&](const Shape& shape) {
      return static_cast<int>(index == 0 ? shape[1] * shape[2] : shape[2]);
    };
    return {static_cast<int>(pre[index]),
            static_cast<int>(post[index]),
            static_cast<int>(kernel.shape()[index + 1]),
            stride[index],
            padding[index],
            dilation[index],
            pitch(pre),
            pitch(post)};
  }

  void prepare(Check& c) override {
    Messaging::prepare(c);
    geometry = {axis(0), axis(1), static_cast<int>(pre[2]), static_cast<int>(post[2]), 1, 1, *groups, 0};
  }

  void row(Index kernel_row, Row& r) const override {
    const std::uint64_t taps = kernel.shape()[1] * kernel.shape()[2];
    const std::uint64_t inputs = pre[2] / *groups;
    const std::uint64_t outputs = post[2] / *groups;
    const std::uint64_t channel = kernel_row / taps;
    const std::uint64_t flipped_tap = taps - 1 - kernel_row % taps;
    const std::uint64_t first = channel / inputs * outputs;
    for (std::uint64_t output = first; output < first + outputs; ++output) {
      r.add(weights(kernel[(output * taps + flipped_tap) * inputs + channel % inputs]));
    }
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Conv>("conv", "A convolution with a flipped kernel, channels last"))
