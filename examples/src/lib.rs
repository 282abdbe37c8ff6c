//! Example programs. Those of the manual are run from its pages, as documentation tests.

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../README.md")]
    struct Readme;

    #[doc = include_str!("../../docs/kernels.md")]
    struct Kernels;

    #[doc = include_str!("../../docs/programs.md")]
    struct Programs;
}
