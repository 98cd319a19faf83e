#include "plot/picture.hpp"

#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_easy_font.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <span>

namespace ranvier::plot {

void Picture::fill(Box box, Color color) {
  for (int y = std::max(0, box.top); y < std::min(height_, box.top + box.height); ++y) {
    for (int x = std::max(0, box.left); x < std::min(width_, box.left + box.width); ++x)
      pixels_[y * width_ + x] = color;
  }
}

void Picture::write(std::string text, int x, int top, double anchor, Color color) {
  constexpr int scale = 2;
  struct Vertex {
    float x, y, z, color;
  };
  std::erase_if(text, [](unsigned char c) { return (c & 0xc0) == 0x80; });
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, '?');
  std::vector<std::array<Vertex, 4>> strokes(16 * text.size());
  strokes.resize(stb_easy_font_print(0, 0, text.data(), nullptr, strokes.data(),
                                     static_cast<int>(std::span(strokes).size_bytes())));
  x -= static_cast<int>(anchor * scale * stb_easy_font_width(text.data()));
  const auto scaled = [](float length) { return static_cast<int>(length * scale); };
  for (const auto& corners : strokes) {
    fill({x + scaled(corners[0].x), top + scaled(corners[0].y), scaled(corners[2].x - corners[0].x),
          scaled(corners[2].y - corners[0].y)},
         color);
  }
}

std::string Picture::png() const {
  std::string bytes;
  const auto append = [](void* out, void* data, int size) {
    static_cast<std::string*>(out)->append(static_cast<char*>(data), size);
  };
  if (stbi_write_png_to_func(append, &bytes, width_, height_, 3, pixels_.data(), 3 * width_) == 0)
    throw std::bad_alloc();
  return bytes;
}

}  // namespace ranvier::plot
