//! Expression graphs, optimised, differentiated and run on SIMD lanes.
