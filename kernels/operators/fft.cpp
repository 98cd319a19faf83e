#include "factory/algebra.hpp"

#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <numbers>
#include <optional>
#include <ranvier/sdk/modes.hpp>
#include <unsupported/Eigen/FFT>

#include "factory/quartered_fft.hpp"

namespace ranvier::kernels {
namespace {

using Bin = std::complex<float>;
using Wide = std::complex<double>;

// The DFT of reals of one length. A length with a large prime factor is made a convolution, as Bluestein
// showed.
class Transform {
 public:
  explicit Transform(int length) : length_(length) {
    quick_.SetFlag(Eigen::FFT<float>::HalfSpectrum);
    quick_.SetFlag(Eigen::FFT<float>::Unscaled);
    if (is_quick_length(length)) {
      if (length % 4 == 0 && length >= 8) quartered_.emplace(length);
      return;
    }
    padded_.resize(std::bit_ceil(2U * length));
    for (std::int64_t i = 0; i < length; ++i) {
      chirp_.push_back(
          std::polar(1.0, -std::numbers::pi * static_cast<double>(i * i % (2LL * length)) / length));
      padded_[i] = padded_[(padded_.size() - i) % padded_.size()] = std::conj(chirp_[i]);
    }
    wide_.fwd(filter_, padded_);
  }

  void forward(const float* x, Bin* bins) {
    const std::lock_guard alone(in_use_);
    if (length_ == 1) {
      bins[0] = x[0];
    } else if (quartered_) {
      quartered_->forward(x, bins);
    } else if (chirp_.empty()) {
      quick_.fwd(bins, x, length_);
    } else {
      convolve([&](int i) { return Wide(x[i]); });
      for (int i = 0; i <= length_ / 2; ++i) bins[i] = padded_[i] * chirp_[i];
    }
  }

  void inverse(const Bin* bins, float* out) {
    const std::lock_guard alone(in_use_);
    if (length_ == 1) {
      out[0] = bins[0].real();
    } else if (quartered_) {
      quartered_->inverse(bins, out);
    } else if (chirp_.empty()) {
      quick_.inv(out, bins, length_);
    } else {
      convolve([&](int i) { return Wide(i <= length_ / 2 ? std::conj(bins[i]) : bins[length_ - i]); });
      for (int i = 0; i < length_; ++i) out[i] = static_cast<float>((padded_[i] * chirp_[i]).real());
    }
  }

 private:
  template <class Element>
  void convolve(Element element) {
    std::ranges::fill(padded_, 0);
    for (int i = 0; i < length_; ++i) padded_[i] = element(i) * chirp_[i];
    wide_.fwd(spectrum_, padded_);
    for (std::size_t i = 0; i < spectrum_.size(); ++i) spectrum_[i] *= filter_[i];
    wide_.inv(padded_, spectrum_);
  }

  int length_;
  std::mutex in_use_;  // Eigen's plans hold their work space
  std::optional<QuarteredFft> quartered_;
  Eigen::FFT<float> quick_;
  Eigen::FFT<double> wide_;
  std::vector<Wide> chirp_, filter_, padded_, spectrum_;
};

// Plans last until the last session with operators ends, which unloads this library.
Transform& transform_of(int length) {
  static std::mutex guard;
  static std::map<int, Transform> plans;
  const std::lock_guard alone(guard);
  return plans.try_emplace(length, length).first->second;
}

}  // namespace

void matmul(Team /*t*/, const float* a, const float* b, float* out, int m, int k, int n) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, m, n).noalias() =
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

void fft(Team t, const float* x, float* bins, int length) {
  const std::ptrdiff_t row = t.number();
  transform_of(length).forward(x + row * length, reinterpret_cast<Bin*>(bins) + row * (length / 2 + 1));
}

void inverse_fft(Team /*t*/, float* bins, float* out, int length) {
  transform_of(length).inverse(reinterpret_cast<const Bin*>(bins), out);
}

}  // namespace ranvier::kernels
