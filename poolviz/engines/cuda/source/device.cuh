// All that only a GPU can run. The tests put the host's stand-ins in its place.

#if __CUDA_ARCH__ >= 700
#define JOB const __grid_constant__ Job job  // or each thread would copy the job
#else
#define JOB const Job job
#endif
#define KERNEL extern "C" __global__ void __launch_bounds__(BLOCK, 1024 / BLOCK)  // so at most 64 registers

template <class T> using Buffer = T* __restrict__;

// CuPy always compiles with -ftz=true, which takes subnormal float32 values for 0. Instructions written out keep them.
#define INSTRUCTION(type, kind, text, ...) \
  type result; \
  asm(text : "=" kind(result) : __VA_ARGS__); \
  return result
#define COMPARISON(name) INSTRUCTION(int, "r", "{.reg .pred p; setp." name ".f32 p, %1, %2; selp.s32 %0, 1, 0, p;}", "f"(a), "f"(b))

__device__ inline bool exceeds(float a, float b) { COMPARISON("gt"); }
__device__ inline bool equals(float a, float b) { COMPARISON("eq"); }
__device__ inline float plus(float a, float b) { INSTRUCTION(float, "f", "add.rn.f32 %0, %1, %2;", "f"(a), "f"(b)); }
__device__ inline float times(float a, float b) { INSTRUCTION(float, "f", "mul.rn.f32 %0, %1, %2;", "f"(a), "f"(b)); }
__device__ inline float over(float a, float b) { INSTRUCTION(float, "f", "div.rn.f32 %0, %1, %2;", "f"(a), "f"(b)); }
__device__ inline float times_plus(float a, float b, float c) { INSTRUCTION(float, "f", "fma.rn.f32 %0, %1, %2, %3;", "f"(a), "f"(b), "f"(c)); }
__device__ inline double float_to_double(float a) { INSTRUCTION(double, "d", "cvt.f64.f32 %0, %1;", "f"(a)); }
__device__ inline float double_to_float(double a) { INSTRUCTION(float, "f", "cvt.rn.f32.f64 %0, %1;", "d"(a)); }
__device__ inline float half_to_float(unsigned short a) { INSTRUCTION(float, "f", "cvt.f32.f16 %0, %1;", "h"(a)); }
__device__ inline unsigned short float_to_half(float a) { INSTRUCTION(unsigned short, "h", "cvt.rn.f16.f32 %0, %1;", "f"(a)); }

// Calls `move` with a word as wide as `bytes`, up to 16, and each offset for it.
template <class Move> __device__ inline void in_words(int bytes, Move move) {
  if (bytes == 1) move(char(), 0);
  else if (bytes == 2) move(short(), 0);
  else if (bytes == 4) move(int(), 0);
  else if (bytes == 8) move(int2(), 0);
  else
#pragma unroll
    for (int offset = 0; offset < bytes; offset += 16) move(int4(), offset);
}

// A pack is a power of two of neighbouring cells, aligned to its size. `count` must be known when compiling.
template <class T> __device__ inline void load_pack(T* cells, Buffer<const T> from, Index at, int count) {
  in_words(count * sizeof(T), [&](auto word, int offset) {
    word = __ldg((const decltype(word)*)((const char*)(from + at) + offset));
    memcpy((char*)cells + offset, &word, sizeof word);
  });
}

template <class T> __device__ inline void store_pack(const T* cells, Buffer<T> to, Index at, int count) {
  in_words(count * sizeof(T), [&](auto word, int offset) {
    memcpy(&word, (const char*)cells + offset, sizeof word);
    *(decltype(word)*)((char*)(to + at) + offset) = word;
  });
}

// The value that the thread `distance` further on in the warp holds.
template <class T> __device__ inline T from_neighbour(T value, int distance) { return (T)__shfl_down_sync(~0u, +value, distance); }
