// Device arrays of any of cuBLAS's real types. They hold small integers, so that most results are exact.
#pragma once
#include "../../cuda/programs/show.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <library_types.h>
#include <vector>

// Calls `act` with a value of the type.
template <class Act> void with_type(cudaDataType type, Act act) {
  switch (type) {
  case CUDA_R_16F: return act(__half());
  case CUDA_R_16BF: return act(__nv_bfloat16());
  case CUDA_R_64F: return act(double());
  case CUDA_R_8I: return act((signed char)0);
  case CUDA_R_32I: return act(int());
  default: return act(float());
  }
}

inline const char *type_name(cudaDataType type) {
  return type == CUDA_R_16F ? "f16" : type == CUDA_R_16BF ? "bf16" : type == CUDA_R_32F ? "f32" : type == CUDA_R_64F ? "f64"
       : type == CUDA_R_8I ? "i8" : type == CUDA_R_32I ? "i32" : "other";
}
const cudaDataType TYPES[] = {CUDA_R_16F, CUDA_R_16BF, CUDA_R_32F, CUDA_R_64F, CUDA_R_8I, CUDA_R_32I};

struct Scalar {
  alignas(16) char bytes[16] = {};
  Scalar(cudaDataType type, float value) {
    with_type(type, [&](auto zero) { zero = (decltype(zero))value, memcpy(bytes, &zero, sizeof zero); });
  }
};

struct Buffer {
  cudaDataType type;
  size_t count;
  char *all;
  size_t size = 0; // of an element
  Buffer(cudaDataType type, size_t count, unsigned seed) : type(type), count(count) {
    with_type(type, [&](auto zero) { size = sizeof zero; });
    cudaMalloc(&all, count * size);
    fill(seed);
  }
  Buffer(const Buffer &) = delete;
  ~Buffer() { cudaFree(all); }

  // With -2, -1, 1 and 2, by which dividing is exact too.
  void fill(unsigned seed) {
    with_type(type, [&](auto zero) {
      std::vector<decltype(zero)> values(count);
      for (auto &value : values) {
        seed = seed * 1664525 + 1013904223;
        value = (decltype(zero))(float)((seed >> 31 ? -1 : 1) * (int)(1 + (seed >> 24 & 1)));
      }
      cudaMemcpy(all, values.data(), count * size, cudaMemcpyHostToDevice);
    });
  }
  template <class T = void> T *at(size_t index = 0) const { return (T *)(all + index * size); }
  std::vector<double> values() const {
    std::vector<double> result;
    with_type(type, [&](auto zero) {
      std::vector<decltype(zero)> held(count);
      cudaMemcpy(held.data(), all, count * size, cudaMemcpyDeviceToHost);
      for (auto value : held) result.push_back(size == 2 ? (double)(float)value : (double)value);
    });
    return result;
  }
  // Every element counts, and so does its place.
  double digest() const {
    double sum = 0;
    size_t index = 0;
    for (double value : values()) sum += value * (double)(1 + index++ * 37 % 101);
    return sum;
  }
};
