extern __shared__ __align__(16) float s[];
__global__ void k(int n) { float *b = &s[n], &c = s[0]; b[0] = (s[1]); }
