//! The Stan language from source text to numbers and messages, through the public interface.

mod branches;
mod complex;
mod doses;
mod factors;
mod faithful;
mod functions;
mod generated;
mod harness;
mod includes;
mod large;
mod library;
mod limits;
mod loops;
mod mistakes;
mod old_syntax;
mod truncation;
mod values;
mod work;
