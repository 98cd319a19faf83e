// The kernels of attention.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

// The statistics of a set of pixels, and of a cluster its importance.
struct Blob {
  [[nodiscard]] double scatter() const { return double{sx} * sy; }

  float weight, x, y, sx, sy, importance;
};
constexpr int blob_floats = sizeof(Blob) / sizeof(float);

inline double davies_bouldin(const Blob& a, const Blob& b) {
  return (a.scatter() + b.scatter()) / (2 * std::hypot(double{a.x} - b.x, double{a.y} - b.y));
}

struct Map {
  [[nodiscard]] double x(int pixel) const { return 2.0 * (pixel % width) / width - 1; }
  [[nodiscard]] double y(int pixel) const {
    const int row = pixel / width;
    return 2.0 * row / height - 1;
  }

  template <class Belongs>
  [[nodiscard]] Blob measure(Belongs belongs) const {
    const auto total = [&](auto of) {
      return t.sum(width * height,
                   [&](int i) { return values[i] > 0 && belongs(i) ? values[i] * of(i) : 0.0; });
    };
    const double weight = total([](int) { return 1.0; });
    if (weight == 0) return {};
    const double mean_x = total([&](int i) { return x(i); }) / weight;
    const double mean_y = total([&](int i) { return y(i); }) / weight;
    const auto deviation = [&](double squares) {
      return squares / weight < 1e-10 ? 0 : static_cast<float>(std::sqrt(squares / weight));
    };
    return {static_cast<float>(weight),
            static_cast<float>(mean_x),
            static_cast<float>(mean_y),
            deviation(total([&](int i) { return (x(i) - mean_x) * (x(i) - mean_x); })),
            deviation(total([&](int i) { return (y(i) - mean_y) * (y(i) - mean_y); })),
            0};
  }

  void show(float* out, float across, float down, float scale) const {
    if (!t.leads()) return;
    out[0] = across;
    out[1] = down;
    out[2] = scale;
  }

  Team t;
  const float* values;
  int width, height;
};

inline void on_mean(Team t, const float* values, float* out, int width, int height, float move_factor,
                    float scale_factor, float scale_base) {
  const Map map{t, values, width, height};
  const Blob all = map.measure([](int) { return true; });
  if (all.weight == 0) return map.show(out, 0, 0, 1);
  const float scale = scale_factor * std::sqrt((all.sx * all.sx + all.sy * all.sy) / 2) + scale_base;
  map.show(out, std::clamp(move_factor * all.x, -1.0F, 1.0F), std::clamp(move_factor * all.y, -1.0F, 1.0F),
           std::clamp(scale, 0.0F, 1.0F));
}

struct Counters {
  int steps, count, focused, countdown;
};

// All threads take the same branches, each with its own copy of the counters. Only the leader writes the
// list.
class Scene {
 public:
  Scene(const Map& map, Blob* list, int* labels, Counters& counters)
      : map_(map), list_(list), labels_(labels), now_(counters) {}

  void follow(double total_weight) {
    for (const int pixel : map_.t.each(map_.width * map_.height)) {
      double best = HUGE_VAL;
      for (int i = 0; i < now_.count && map_.values[pixel] > 0; ++i) {
        const double x = map_.x(pixel) - list_[i].x, y = map_.y(pixel) - list_[i].y;
        if (x * x + y * y < best) labels_[pixel] = i;
        best = std::min(best, x * x + y * y);
      }
    }
    map_.t.sync();
    for (int i = 0; i < now_.count; ++i) {
      Blob found = map_.measure([&](int pixel) { return labels_[pixel] == i; });
      if (found.weight == 0) found = {0, list_[i].x, list_[i].y};
      put(i, found, found.scatter() == 0 ? 0 : list_[i].importance + found.weight / total_weight);
    }
  }

  const Blob& attend(int interval) {
    if (--now_.countdown <= 0) {
      now_.focused = map_.t.greatest(now_.count, [&](int i) { return list_[i].importance; });
      now_.countdown = interval;
      put(now_.focused, list_[now_.focused], 0);
    }
    return list_[now_.focused];
  }

  void delete_empty() {
    for (int i = now_.count; i-- > 0;) {
      if (list_[i].weight != 0) continue;
      if (now_.focused == i) now_.countdown = 0;
      remove(i);
    }
  }

  void split(int most) {
    for (int i = 0, before = now_.count; i < before && now_.count < most; ++i) {
      const Blob parent = list_[i];
      const double angle = 2.4 * (static_cast<double>(now_.steps) + i);
      const double across = parent.sx * std::cos(angle), down = parent.sy * std::sin(angle);
      const auto half = [&](bool is_first) {
        return map_.measure([&](int pixel) {
          return labels_[pixel] == i &&
                 ((map_.x(pixel) - parent.x) * across + (map_.y(pixel) - parent.y) * down >= 0) == is_first;
        });
      };
      const Blob first = half(true), second = half(false);
      if (first.weight == 0 || second.weight == 0 || !(davies_bouldin(first, second) < parent.scatter()))
        continue;
      put(i, first, parent.importance);
      put(now_.count++, second, 0);
    }
  }

  void join() {
    double best_gain = 0;
    int kept = 0, gone = 0;
    Blob joined{};
    for (int i = 0; i < now_.count; ++i) {
      for (int j = i + 1; j < now_.count; ++j) {
        const Blob &a = list_[i], &b = list_[j];
        const bool overlap = std::abs(a.x - b.x) / 2 < a.sx + b.sx && std::abs(a.y - b.y) / 2 < a.sy + b.sy;
        if (a.weight == 0 || b.weight == 0 || !overlap) continue;
        const Blob both = map_.measure([&](int pixel) { return labels_[pixel] == i || labels_[pixel] == j; });
        const double gain = davies_bouldin(a, b) - both.scatter();
        if (!(gain > best_gain)) continue;
        best_gain = gain;
        kept = i;
        gone = j;
        joined = both;
      }
    }
    if (gone == 0) return;
    put(kept, joined, list_[kept].importance + list_[gone].importance);
    if (now_.focused == gone) now_.focused = kept;
    remove(gone);
  }

 private:
  void put(int place, Blob blob, double importance) {
    blob.importance = static_cast<float>(importance);
    map_.t.sync();
    if (map_.t.leads()) list_[place] = blob;
    map_.t.sync();
  }

  void remove(int place) {
    for (int i = place + 1; i < now_.count; ++i) put(i - 1, list_[i], list_[i].importance);
    --now_.count;
    if (now_.focused > place) --now_.focused;
  }

  const Map& map_;
  Blob* list_;
  int* labels_;
  Counters& now_;
};

inline void on_clusters(Team t, const float* values, float* out, float* count, float* list, int* labels,
                        int* state, int width, int height, int most, int interval, float scale_base) {
  const Map map{t, values, width, height};
  // A checkpoint is not trusted with indices.
  Counters now{std::max(state[0], 0), std::clamp(state[1], 1, most), std::clamp(state[2], 0, most - 1),
               std::max(state[3], 0)};
  const float total = map.measure([](int) { return true; }).weight;
  if (now.steps == 0 || total == 0) {
    map.show(out, 0, 0, now.steps == 0 ? 0 : 0.5F);
  } else {
    Scene scene(map, reinterpret_cast<Blob*>(list), labels, now);
    scene.follow(total);
    const Blob& focused = scene.attend(interval);
    map.show(out, focused.x, focused.y, focused.sx + focused.sy + scale_base);
    if (now.steps % 2 == 0) {
      scene.delete_empty();
    } else if (now.steps % 4 == 1) {
      scene.split(most);
    } else if (now.steps % 10 == 3) {
      scene.join();
    }
  }
  if (!t.leads()) return;
  state[0] = now.steps % 2'000'000'000 + 1;  // wraps at a multiple of 20, the period of the schedule above
  state[1] = now.count;
  state[2] = now.focused;
  state[3] = now.countdown;
  count[0] = static_cast<float>(now.count);
}
