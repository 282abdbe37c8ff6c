//! Run directories, checkpoints and other samplers' files.
