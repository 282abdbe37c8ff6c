//! A compiler from Stan models to targets on SIMD lanes.
