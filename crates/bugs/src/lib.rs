//! The BUGS language, as JAGS, WinBUGS and OpenBUGS speak it.

pub mod library;
