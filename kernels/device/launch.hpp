// What the host hands to generated code. That code embeds this file, so it needs no library.
#pragma once

#include "core/arithmetic.hpp"

namespace ranvier::device {

using core::U64;

// Workers first_worker.. each own `tile` neurons of a group, with all their incoming synapses.
struct Tiling {
  int size;
  int tile;  // a multiple of 32, so that no two workers share a word of a raster
  int first_worker;
  int tiles;
  int first_id;  // spikes travel as numbers that run through all groups
};

// Where a variable with a value for each neuron lies.
struct Home {
  Tiling tiling;
  int width;
  int resident;  // [width][tile] in its worker's own memory during a launch; negative if it is not
  U64 offset;    // [width][size] in the state
};

// One group's way in and out.
struct Port {
  const int* feed;
  U64 rows_before;  // that were due before the feed's first
  U64 rows;
  // Zeroed rows of bits, one for each step. A spike sets its own bit, so silence costs nothing to record.
  unsigned* raster;
};

struct Tap {
  Home home;
  int* rows;
  U64 every;
  int as_bits;
};

struct Launch {
  int* state;
  unsigned char* synapses;
  U64* mail;
  unsigned* barrier;
  const Port* ports;
  const Tap* taps;  // those of groups first, and then those of connections
  int group_taps;
  int all_taps;
  U64 origin;  // the step after which feeds and taps begin
  U64 steps_done;
  int steps;
};

constexpr int barrier_words = 64;
constexpr int block_threads = 1024;

}  // namespace ranvier::device
