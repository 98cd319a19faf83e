/* The driver extensions with which `ranvier explain` and `ranvier bench` look into a compiled step. */
#pragma once

#include <ranvier/abi/driver.h>

#define RANVIER_GPU_LIMITS "ranvier.gpu-limits/draft-1"

typedef struct ranvier_gpu_limits {
  uint32_t size;
  /* `shared_bytes` is what one thread block may have. */
  int32_t (*get)(ranvier_device*, uint32_t* multiprocessors, uint32_t* shared_bytes);
} ranvier_gpu_limits;

#define RANVIER_STAGE_TIMES "ranvier.stage-times/draft-1"

typedef struct ranvier_stage_times {
  uint32_t size;
  /* Makes later loads read a clock after every stage, which slows the step. */
  int32_t (*enable)(ranvier_device*);
  /* Visits each stage in order, with its fraction of the time since the last call: the mean over all workers,
   * and that of the worker which spent longest. An engine that interprets has no stages to visit. */
  int32_t (*take)(ranvier_device*, void* context,
                  void (*visit)(void* context, const char* title, double mean, double most));
} ranvier_stage_times;
