// The real FFT on a CPU, by pocketfft, which takes O(n log n) at any length, primes included.
#define POCKETFFT_NO_MULTITHREADING
// Leaves out pocketfft's own batching, and with it a call of aligned_alloc that AddressSanitizer refuses.
#define POCKETFFT_NO_VECTORS
#include <gemmi/third_party/pocketfft_hdronly.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <numbers>
#include <utility>

#include "operators/algebra.hpp"

namespace ranvier::kernels {
namespace {

using Bin = std::complex<float>;
using Float4 [[gnu::vector_size(16)]] = float;

// pocketfft uses SIMD only across transforms, which leaves a single transform half as fast as it can be. So a
// length that 4 divides is transformed as four interleaved quarters, one in each lane, and one radix-4 pass
// joins their spectra.
class RealFft {
 public:
  explicit RealFft(int length)
      : length_(length),
        quarter_(length % 4 == 0 ? length / 4 : 0),
        plan_(quarter_ != 0 ? quarter_ : length) {
    for (int k = 0; quarter_ != 0 && k <= quarter_ / 2; ++k) {
      const auto root = [&](int lane) {
        return Bin(std::polar(1.0, -2 * std::numbers::pi * lane * k / length));
      };
      twiddles_.push_back(Bin4::of({root(0), root(1), root(2), root(3)}));
    }
  }

  void forward(const float* x, Bin* bins) const {
    if (quarter_ == 0) return to_spectrum(x, reinterpret_cast<float*>(bins));
    const auto spectra = std::make_unique_for_overwrite<Bin4[]>(twiddles_.size());
    to_spectrum(x, reinterpret_cast<Float4*>(spectra.get()));
    for (int k = 0; k <= quarter_ / 2; ++k) {
      const Bin4 turned = spectra[k].times(twiddles_[k].real, twiddles_[k].imag);
      const auto [a, b, c, d] = dft4(turned[0], turned[1], turned[2], turned[3]);
      bins[k] = a;
      bins[quarter_ + k] = b;
      bins[2 * quarter_ - k] = conj(c);
      bins[quarter_ - k] = conj(d);
    }
  }

  void inverse(const Bin* bins, float* out) const {
    if (quarter_ == 0) {
      std::memcpy(out, reinterpret_cast<const float*>(bins) + 1, length_ * sizeof(float));
      out[0] = bins[0].real();
      return plan_.exec(out, 1, false);
    }
    const auto spectra = std::make_unique_for_overwrite<Bin4[]>(twiddles_.size());
    for (int k = 0; k <= quarter_ / 2; ++k) {
      spectra[k] =
          Bin4::of(dft4(bins[k], conj(bins[quarter_ - k]), conj(bins[2 * quarter_ - k]), bins[quarter_ + k]))
              .times(twiddles_[k].real, -twiddles_[k].imag);
    }
    Float4* packed = reinterpret_cast<Float4*>(spectra.get()) + 1;
    packed[0] = spectra[0].real;
    plan_.exec(packed, 1, false);
    std::memcpy(out, packed, length_ * sizeof(float));
  }

 private:
  struct Bin4 {
    static Bin4 of(const std::array<Bin, 4>& z) {
      return {Float4{z[0].real(), z[1].real(), z[2].real(), z[3].real()},
              Float4{z[0].imag(), z[1].imag(), z[2].imag(), z[3].imag()}};
    }
    Bin operator[](int lane) const { return {real[lane], imag[lane]}; }
    [[nodiscard]] Bin4 times(Float4 x, Float4 y) const { return {real * x - imag * y, real * y + imag * x}; }

    Float4 real, imag;
  };

  // With b and d swapped, this is the inverse.
  static std::array<Bin, 4> dft4(Bin a, Bin b, Bin c, Bin d) {
    const Bin rotated((b - d).imag(), (d - b).real());
    return {(a + c) + (b + d), (a - c) + rotated, (a + c) - (b + d), (a - c) - rotated};
  }

  // pocketfft works in place, and leaves out the imaginary parts that are always 0: the first bin's, and the
  // last bin's at an even length.
  template <class Number>
  void to_spectrum(const float* x, Number* parts) const {
    std::memcpy(parts + 1, x, length_ * sizeof(float));
    plan_.exec(parts + 1, 1, true);
    parts[0] = std::exchange(parts[1], Number{});
    if (plan_.length() % 2 == 0) parts[plan_.length() + 1] = Number{};
  }

  int length_;
  int quarter_;  // 0 if 4 does not divide the length
  pocketfft::detail::pocketfft_r<float> plan_;
  std::vector<Bin4> twiddles_;
};

// Plans last until the last session with operators ends, which unloads this library.
const RealFft& plan_for(int length) {
  static std::mutex guard;
  static std::map<int, RealFft> plans;
  const std::lock_guard lock(guard);
  return plans.try_emplace(length, length).first->second;
}

}  // namespace

void fft(Team t, const float* x, float* bins, int length) {
  const std::ptrdiff_t row = t.number();
  plan_for(length).forward(x + row * length, reinterpret_cast<Bin*>(bins) + row * (length / 2 + 1));
}

void inverse_fft(Team /*t*/, float* bins, float* out, int length) {
  plan_for(length).inverse(reinterpret_cast<const Bin*>(bins), out);
}

}  // namespace ranvier::kernels
