#pragma once

inline constexpr int threads_a_row = 256;

__device__ inline float sum_over_warp(float value) {
  for (int distance = 16; distance > 0; distance /= 2) value += __shfl_down_sync(~0U, value, distance);
  return value;
}

/// One block for each row.
template <typename T>
__global__ void row_sums(const T* matrix, float* sums, long width) {
  __shared__ float by_warp[threads_a_row / 32];
  float sum = 0;
  for (long column = threadIdx.x; column < width; column += threads_a_row)
    sum += static_cast<float>(matrix[blockIdx.x * width + column]);
  sum = sum_over_warp(sum);
  if (threadIdx.x % 32 == 0) by_warp[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = sum_over_warp(threadIdx.x < threads_a_row / 32 ? by_warp[threadIdx.x] : 0);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}
