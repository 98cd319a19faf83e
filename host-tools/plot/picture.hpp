// A canvas for rectangles and text, which is written as PNG.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

namespace ranvier::plot {

using Color = std::array<unsigned char, 3>;

struct Box {
  int left;
  int top;
  int width;
  int height;
};

// An RGB image. It starts white, and what is drawn outside it is cut off.
class Picture {
 public:
  static constexpr int text_height = 14;

  Picture(int width, int height)
      : width_(width), height_(height), pixels_(std::size_t{1} * width * height, {255, 255, 255}) {}

  void fill(Box box, Color color);
  // `anchor` is the fraction of the text that lies left of x. The font has only ASCII.
  void write(std::string text, int x, int top, double anchor = 0, Color color = {40, 46, 58});
  [[nodiscard]] std::string png() const;

 private:
  int width_;
  int height_;
  std::vector<Color> pixels_;
};

}  // namespace ranvier::plot
