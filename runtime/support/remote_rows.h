/* The driver extension with which a host works on a *metadata image*: an image without axons and SynMem,
 * which stay on the device. The host fetches only the rows that it reads or writes. */
#pragma once

#include <ranvier/abi/driver.h>

#define RANVIER_REMOTE_ROWS "ranvier.remote-rows/draft-1"

typedef struct ranvier_remote_rows {
  uint32_t size;
  /* Searches one segment of indexed rows, as core/row_search.hpp describes. `submatrices` are core::Submatrix
   * records, and `axons` core::Axon records that live until the next call. */
  int32_t (*find_rows)(ranvier_device*, uint32_t connection, uint32_t segment, const void* submatrices,
                       uint32_t count, const void** axons, uint64_t* axon_count);
  /* As a driver's `read`, but of SynMem as it was loaded or wired. */
  int32_t (*read_loaded)(ranvier_device*, const ranvier_piece* regions, uint32_t count, uint64_t* words);

  /* The rest is null unless the device is a board. As a driver's `attach`, but gives a verified metadata
   * image. Of a checkpoint that the image carries, that keeps only the step. */
  int32_t (*attach)(ranvier_device*, uint32_t to_control, const void** metadata, uint64_t* bytes,
                    uint64_t* steps_done);
  /* Downloads the image whose metadata `attach` gave. It lives until the next load or attach. */
  int32_t (*whole_image)(ranvier_device*, const void** image, uint64_t* bytes);
} ranvier_remote_rows;
